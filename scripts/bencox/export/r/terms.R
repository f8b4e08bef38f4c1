# ---- From patients' values to the model's terms. The model counts its positions from 0. ----

by_column <- function(values, rows) rep(as.double(values), each = rows)

standardised <- function(values, centre, scale) {
  (values - by_column(centre, nrow(values))) / by_column(scale, nrow(values))
}

# Through the points (from, to), and flat beyond them.
broken_line <- function(x, from, to) {
  y <- to[1] + 0 * x
  for (k in which(diff(from) > 0)) {
    y <- y + (to[k + 1] - to[k]) * pmin(pmax((x - from[k]) / (from[k + 1] - from[k]), 0), 1)
  }
  y
}

has_ranks <- function(block) is.matrix(block$rank_values)

feature_terms <- function(values, block) {
  if (has_ranks(block)) {
    for (j in seq_len(ncol(values))) {
      values[, j] <- broken_line(values[, j], block$rank_values[j, ], block$rank_scores[j, ])
    }
  } else {
    values <- standardised(values, block$mean, block$sd)
  }
  replace(values, is.na(values), 0)
}

restricted_cubic <- function(x, knots) {
  last <- knots[length(knots)]
  before_last <- knots[length(knots) - 1]
  cube <- function(knot) pmax(x - knot, 0)^3 / (last - knots[1])^2
  curved <- lapply(utils::head(knots, -2), function(knot) {
    cube(knot) + (cube(last) * (before_last - knot) - cube(before_last) * (last - knot)) /
      (last - before_last)
  })
  matrix(c(x, unlist(curved)), length(x))
}

basis <- function(values, variable) {
  if (length(variable$levels)) return(1 * outer(values, seq_along(variable$levels)[-1], "=="))
  if (length(variable$knots)) return(restricted_cubic(values, variable$knots))
  matrix(if (variable$logged) log(values + variable$shift) else values)
}

encoded <- function(values, variable) {
  standardised(basis(values, variable), variable$centre, variable$scale)
}

# What a rule expects of a variable, from the patients' other variables.
expected_values <- function(rule, variables, model) {
  count <- length(variables[[1]])
  scores <- matrix(by_column(rule$intercept, count), count)
  for (k in seq_along(rule$inputs)) {
    other <- model$variables[[rule$inputs[k] + 1]]
    values <- variables[[rule$inputs[k] + 1]]
    inputs <- if (length(other$levels)) {
      outer(values, seq_along(other$levels), "==")
    } else {
      encoded(values, other)[, 1, drop = FALSE]
    }
    scores <- scores + replace(inputs, is.na(inputs), 0) %*% rule$weights[[k]]
  }
  if (length(rule$levels)) return(rule$levels[max.col(scores, "first")] + 1)
  variable <- model$variables[[rule$variable + 1]]
  z <- pmin(pmax(scores[, 1], -model$limits$imputed), model$limits$imputed)
  term <- z * variable$scale[1] + variable$centre[1]
  if (variable$logged) exp(term) - variable$shift else term
}

filled <- function(variables, cause, model) {
  fills <- lapply(model$variables, function(own) own$fill + (length(own$levels) > 0))
  for (rule in cause$imputation) {
    fills[[rule$variable + 1]] <- expected_values(rule, variables, model)
  }
  Map(function(values, fill) ifelse(is.na(values), fill, values), variables, fills)
}

interaction_terms <- function(interaction, variables, model) {
  factors <- lapply(c(interaction$first, interaction$second) + 1, function(k) {
    variable <- model$variables[[k]]
    (if (length(variable$levels)) basis else encoded)(variables[[k]], variable)
  })
  widths <- vapply(factors, ncol, 0L)
  products <- factors[[1]][, rep(seq_len(widths[1]), each = widths[2]), drop = FALSE] *
    factors[[2]][, rep(seq_len(widths[2]), widths[1]), drop = FALSE]
  products - by_column(interaction$centre, nrow(products))
}

# One cause's matrix of patients x terms, and each patient's stratum.
design <- function(cause, patients, model) {
  variables <- filled(patients$variables, cause, model)
  count <- length(patients$ids)
  parts <- c(
    lapply(cause$blocks + 1, function(k) {
      feature_terms(patients$blocks[[k]], model$blocks[[k]])[, cause$features[[k]] + 1]
    }),
    lapply(cause$covariates + 1, function(k) encoded(variables[[k]], model$variables[[k]])),
    lapply(cause$interactions, interaction_terms, variables, model)
  )
  stratum <- numeric(count)
  for (k in cause$strata + 1) {
    stratum <- stratum * length(model$variables[[k]]$levels) + variables[[k]] - 1
  }
  list(x = matrix(as.double(unlist(parts)), count), stratum = stratum)
}
