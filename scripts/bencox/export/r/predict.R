# ---- From a table of patients to a table of risks ----

check_options <- function(years, choices) {
  if (!is.numeric(years) || !length(years) || !all(is.finite(years) & years >= 0)) {
    refuse("years must be numbers of zero or more, not ", listing(years), ".")
  }
  allowed <- list(standardise = c("cohort", "model"), transform = c("none", "log2", "log_cpm"),
                  decimal = c(".", ","))
  for (name in names(allowed)) {
    given <- choices[[name]]
    if (!is.null(given) && !isTRUE(given %in% allowed[[name]])) {
      refuse(name, " must be one of ", listing(allowed[[name]]), ", not ", listing(given), ".")
    }
  }
}

has_values <- function(values) rowSums(!is.na(values)) > 0

# Beside other blocks, a patient may lack the expression.
without_unmeasured <- function(patients, origin) {
  if (!patients$only_expression) return(patients)
  measured <- has_values(patients$blocks[[1]])
  if (!any(measured)) refuse(origin, " has no value for any of the model's genes. Add them.")
  if (!all(measured)) {
    caution(origin, " has no values for ", sum(!measured), " patients, who get no risk: ",
            listing(patients$ids[!measured]), ".")
  }
  take_patients(patients, measured)
}

# The patients on the model's scale, with `flags` for their values and for the blocks they lack,
# and why they get `no_interval`.
aligned <- function(patients, model, standardise, allow_missing_genes, origin) {
  odd <- lacking <- character(length(patients$ids))
  incomplete <- Reduce(`|`, lapply(patients$variables, is.na), logical(length(odd)))
  for (k in seq_along(model$blocks)) {
    block <- model$blocks[[k]]
    values <- patients$blocks[[k]]
    measured <- has_values(values)
    check_missing_features(values[measured, , drop = FALSE], patients$has_column[[k]], block, model,
                           allow_missing_genes, origin)
    limits <- limits_for(values, block, standardise)
    values <- without_failed_features(values, block, limits, allow_missing_genes, origin)
    odd <- join_notes(odd, block_flags(values, block, limits, model))
    own <- values[measured, , drop = FALSE]
    patients$blocks[[k]][measured, ] <- onto_training_scale(own, block, model, standardise, origin)
    lost <- drop(is.na(patients$blocks[[k]]) %*% block$gap_weight)
    incomplete <- incomplete | lost > model$limits$most_missing
    note <- paste("the block", block$name, "is missing, so it counts as the training average")
    lacking <- join_notes(lacking, ifelse(measured, "", note))
  }
  for (k in seq_along(model$variables)) {
    check_variable(patients$variables[[k]], model$variables[[k]], standardise, origin)
    odd <- join_notes(odd, variable_flags(patients$variables[[k]], model$variables[[k]]))
  }
  patients$no_interval <- ifelse(incomplete & model$posterior, model$words$for_gaps, "")
  if (nzchar(model$no_intervals)) patients$no_interval[] <- model$no_intervals
  patients$flags <- join_notes(odd, tissue_flags(patients$ids, model), lacking,
                               patients$no_interval)
  patients
}

risk_table <- function(patients, years, model) {
  days <- years * DAYS_PER_YEAR
  count <- length(patients$ids)
  predicted <- predict_risks(patients, days, model)
  flags <- matrix("", count, length(days))
  for (rows in predicted$groups) {
    for (day in seq_along(days)) {
      note <- time_flag(predicted$strata[rows[1], ], days[day], model)
      flags[rows, day] <- join_notes(patients$flags[rows], note)
    }
  }
  gaps <- matrix(is.na(unlist(patients$blocks)), count)
  weights <- as.double(unlist(lapply(model$blocks, function(block) block$weight)))
  at <- as.matrix(expand.grid(day = seq_along(days), cause = seq_along(cause_names(model)),
                              patient = seq_len(count)))
  patient <- at[, "patient"]
  risk <- function(which) predicted$risks[cbind(patient, at[, "day"], at[, "cause"], which)]
  patient_and_cause <- at[, c("patient", "cause"), drop = FALSE]
  data.frame(
    patient_id = patients$ids[patient],
    cause = cause_names(model)[at[, "cause"]],
    years = years[at[, "day"]],
    risk_score = predicted$scores[patient_and_cause],
    risk = risk(1), risk_lower = risk(2), risk_upper = risk(3),
    missing_genes = rowSums(gaps)[patient],
    missing_weight = (gaps %*% weights)[patient],
    imputed_covariates = rowSums(matrix(is.na(unlist(patients$variables)), count))[patient],
    warnings = flags[at[, c("patient", "day"), drop = FALSE]],
    risk_group = risk_groups(patients, predicted, days, model)[patient_and_cause],
    stringsAsFactors = FALSE, row.names = NULL
  )
}

# The function holds its own model, so that several scripts can be sourced in one session.
predictor <- function(model) {
  force(model)
  function(data, years = model$usual_years, id = NULL, allow_missing_genes = FALSE,
           standardise = if (model$needs_a_scale) "cohort", transform = NULL, decimal = NULL) {
    check_options(years, list(standardise = standardise, transform = transform, decimal = decimal))
    table <- table_of(data)
    if (!is.null(decimal)) table$decimal <- decimal
    patients <- read_patients(table, model, id, c(transform, model$transform)[1])
    patients <- without_unmeasured(patients, table$origin)
    patients <- aligned(patients, model, standardise, allow_missing_genes, table$origin)
    risks <- risk_table(patients, years, model)
    for (note in model$cautions) caution(note)
    if (length(flagged <- which(nzchar(risks$warnings)))) {
      caution("The column `warnings` has notes on ", length(unique(risks$patient_id[flagged])),
              " of ", length(patients$ids), " patients. The first, for '",
              risks$patient_id[flagged[1]], "': ", risks$warnings[flagged[1]], ".")
    }
    risks
  }
}
