# ---- Risks, for each draw of the posterior ----

DAYS_PER_YEAR <- 365.25
CELLS_AT_ONCE <- 200000

cause_names <- function(model) unique(c("all", vapply(model$causes, function(own) own$cause, "")))

baseline_of <- function(cause, stratum) Find(function(own) own$stratum == stratum, cause$baselines)

# Each draw's log baseline hazard after day `from`, up to day `to`. NULL if there is none.
log_hazard_between <- function(baseline, from, to) {
  starts <- c(0, utils::head(baseline$time, -1))
  total <- NULL
  for (span in which(pmin(baseline$time, to) > pmax(starts, from))) {
    elapsed <- (c(from, to) - starts[span]) / (baseline$time[span] - starts[span])
    elapsed <- pmin(pmax(elapsed, 0), 1)
    tilt <- replace(baseline$tilt[span, ], baseline$tilt[span, ] == 0, 1e-12)
    own <- baseline$log_hazard[span, ] + tilt * elapsed[1] +
      log(expm1(tilt * diff(elapsed)) / expm1(tilt))
    total <- if (is.null(total)) own else pmax(total, own) + log1p(exp(-abs(total - own)))
  }
  total
}

step_between <- function(from, to, baselines, model) {
  list(log_hazards = lapply(baselines, log_hazard_between, from, to),
       periods = vapply(model$causes, function(cause) sum(cause$cut_days < to) + 1, 0))
}

# Those who leave in a step are shared among its causes. Each matrix is draws x patients.
advance <- function(incidence, step, etas) {
  active <- which(lengths(step$log_hazards) > 0)
  if (!length(active)) return(incidence)
  hazards <- lapply(active, function(k) {
    log_hazard <- etas[[k]][[step$periods[k]]] + step$log_hazards[[k]]
    if (max(abs(range(log_hazard))) > 80) log_hazard <- pmin(pmax(log_hazard, -80), 80)
    exp(log_hazard)
  })
  total <- Reduce(`+`, hazards)
  per_hazard <- (1 - Reduce(`+`, incidence)) * -expm1(-total) / total
  incidence[active] <- Map(function(so_far, own) so_far + per_hazard * own,
                           incidence[active], hazards)
  incidence
}

# For each period, the linear predictors as draws x patients.
linear_predictors <- function(draws_by_period, x) lapply(draws_by_period, tcrossprod, x)

# Patients x days x causes x (mean, lower, upper), for patients who share their strata.
risks_within_strata <- function(xs, strata, days, model) {
  count <- nrow(xs[[1]])
  found <- array(NA_real_, c(count, length(days), length(cause_names(model)), 3))
  baselines <- Map(baseline_of, model$causes, strata)
  if (any(vapply(baselines, is.null, TRUE))) return(found)
  supported <- which(days <= min(vapply(baselines, function(own) own$last_day, 0)))
  supported <- supported[order(days[supported])]
  early_days <- vapply(baselines, function(own) own$early_day, 0)
  ends <- model$causes[[1]]$cut_days
  if (length(baselines) > 1) {
    ends <- Find(function(own) all(own$strata == strata), model$steps)$ends
    early_days <- c(min(early_days), early_days)
  }
  ends <- c(-1, ends[ends <= max(days[supported], 0)])
  between <- function(from, to) step_between(from, to, baselines, model)
  steps <- Map(between, utils::head(ends, -1), ends[-1])
  steps_before <- findInterval(days, ends) - 1
  remainders <- Map(between, ends[steps_before + 1], days)
  draws <- lapply(model$causes, function(cause) asplit(cause$draws, 1))
  draw_count <- dim(model$causes[[1]]$draws)[2]

  for (rows in split(seq_len(count), (seq_len(count) * draw_count) %/% CELLS_AT_ONCE)) {
    etas <- Map(linear_predictors, draws, lapply(xs, function(x) x[rows, , drop = FALSE]))
    incidence <- rep(list(matrix(0, draw_count, length(rows))), length(baselines))
    done <- 0
    for (day in supported) {
      while (done < steps_before[day]) {
        done <- done + 1
        incidence <- advance(incidence, steps[[done]], etas)
      }
      risks <- advance(incidence, remainders[[day]], etas)
      if (length(risks) > 1) risks <- c(list(pmin(Reduce(`+`, risks), 1)), risks)
      for (k in seq_along(risks)) {
        found[rows, day, k, 1] <- colMeans(risks[[k]])
        if (model$posterior) {
          limits <- apply(risks[[k]], 2, stats::quantile, c(0.025, 0.975), names = FALSE)
          if (days[day] < early_days[k]) limits[1, ] <- 0
          found[rows, day, k, 2:3] <- t(limits)
        }
      }
    }
  }
  found
}

# `scores` is patients x causes, and `groups` holds the rows that share each set of `strata`.
predict_risks <- function(patients, days, model) {
  count <- length(patients$ids)
  designs <- lapply(model$causes, design, patients, model)
  strata <- matrix(vapply(designs, function(own) own$stratum, numeric(count)), count)
  groups <- unname(split(seq_len(count), apply(strata, 1, paste, collapse = " ")))
  risks <- array(NA_real_, c(count, length(days), length(cause_names(model)), 3))
  for (rows in groups) {
    xs <- lapply(designs, function(own) own$x[rows, , drop = FALSE])
    risks[rows, , , ] <- risks_within_strata(xs, strata[rows[1], ], days, model)
  }
  risks[nzchar(patients$no_interval), , , 2:3] <- NA
  scores <- do.call(cbind, Map(function(own, cause) own$x %*% cause$mean, designs, model$causes))
  if (ncol(scores) > 1) scores <- cbind(NA, scores)
  list(risks = risks, scores = round(scores, 10), strata = strata, groups = groups)
}

# Patients x causes. `predicted` is what `predict_risks` gave for these `days`.
risk_groups <- function(patients, predicted, days, model) {
  groups <- matrix(NA_integer_, length(patients$ids), length(cause_names(model)))
  years <- unique(unlist(lapply(model$risk_groups, function(own) own$years[own$of == "risk"])))
  # A recalibrated model keeps the groups of its original.
  if (is.list(model$grouped_by) || !all((years * DAYS_PER_YEAR) %in% days)) {
    days <- c(years * DAYS_PER_YEAR, if (!length(years)) 0)
    source <- model
    if (is.list(model$grouped_by)) source[names(model$grouped_by)] <- model$grouped_by
    predicted <- predict_risks(patients, days, source)
  }
  for (rule in model$risk_groups) {
    k <- match(rule$cause, cause_names(model))
    values <- switch(rule$of,
                     risk = predicted$risks[, match(rule$years * DAYS_PER_YEAR, days), k, 1],
                     risk_score = predicted$scores[, k],
                     given_score = patients$variables[[1]])
    groups[, k] <- findInterval(values, rule$cuts, left.open = TRUE) + 1L
  }
  groups
}
