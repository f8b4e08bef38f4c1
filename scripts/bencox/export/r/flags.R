# ---- What looks wrong with each single patient. Each function gives one text per patient. ----

MOST_NAMED <- 3

join_notes <- function(...) {
  apply(cbind(...), 1, function(notes) paste(notes[nzchar(notes)], collapse = "; "))
}

# In SDs of the central 95% of patients, since the plain SD would hide a wild value.
distances_from_the_rest <- function(values) {
  away <- abs(values - stats::median(values, na.rm = TRUE))
  known <- sort(away)
  spread <- sqrt(mean(known[known <= known[floor(0.95 * (length(known) - 1)) + 1]]^2))
  if (length(known) <= 2 || spread == 0) return(numeric(length(away)))
  replace(away / spread, is.na(away), 0)
}

continuous_flags <- function(values, block, model, among_themselves) {
  limits <- model$limits
  if (among_themselves) {
    z <- matrix(apply(values, 2, distances_from_the_rest), nrow(values))
    limit <- limits$gene_among_themselves
  } else {
    z <- abs(standardised(values, block$mean, block$sd))
    limit <- limits$gene
  }
  if (has_ranks(block)) limit <- limits$robust_gene
  noun <- if (block$name == "expression") "gene" else paste(block$name, "feature")
  typical <- typical_distances(z, model)
  vapply(seq_len(nrow(values)), function(row) {
    own <- values[row, ]
    # A failed sample, filled with zeros, would pass for an average patient among z-scores.
    if (length(own) >= 3 * limits$genes_for_typical && isTRUE(all(own == own[1]))) {
      return(sprintf("every %s has the value %g", noun, own[1]))
    }
    if (typical[row] > limits$typical) {
      worst <- which.max(z[row, ])
      return(sprintf(
        "the whole profile is on another scale: its typical %s is %s SDs out, as in %s = %g",
        noun, rounded(typical[row], 1), block$terms[worst], own[worst]
      ))
    }
    wild <- which(z[row, ] > limit)
    named <- utils::head(wild[order(-z[row, wild])], MOST_NAMED)
    notes <- sprintf("%s = %g is %s SDs out", block$terms[named], own[named],
                     rounded(z[row, named]))
    more <- length(wild) - MOST_NAMED
    if (more > 0) notes <- c(notes, sprintf("%s more %ss are far out", rounded(more), noun))
    paste(notes, collapse = "; ")
  }, "")
}

# Such as -9 or 99 for a missing value.
copy_number_flags <- function(values, block, model) {
  if (is.na(block$coding)) return(character(nrow(values)))
  away <- abs(values - by_column(block$mean, nrow(values)))
  impossible <- switch(block$coding,
                       calls = abs(values) > 2,
                       copies = values < 0,
                       ratios = away > model$limits$ratio)
  vapply(seq_len(nrow(values)), function(row) {
    named <- utils::head(which(impossible[row, ]), MOST_NAMED)
    paste(sprintf("%s = %g is out of range for %s", block$terms[named], values[row, named],
                  model$words$codings[[block$coding]]), collapse = "; ")
  }, "")
}

block_flags <- function(values, block, model, among_themselves) {
  switch(block$kind,
         continuous = continuous_flags(values, block, model, among_themselves),
         copy_number = copy_number_flags(values, block, model),
         mutation = character(nrow(values)))
}

variable_flags <- function(values, variable, model) {
  flags <- character(length(values))
  if (length(variable$levels)) return(flags)
  z <- abs(encoded(values, variable)[, 1])
  far <- which(z > model$limits$covariate)
  replace(flags, far, sprintf("%s = %g is %s SDs out", variable$name, values[far], rounded(z[far])))
}

# A TCGA barcode says whether its sample is a tumour.
tissue_flags <- function(ids, model) {
  barcode <- "^(TCGA|TARGET)[-._ ][A-Z0-9]{2}[-._ ][A-Z0-9]{4,6}[-._ ][12][0-9]([^0-9]|$)"
  normal <- length(model$blocks) > 0 & grepl(barcode, ids, ignore.case = TRUE, perl = TRUE)
  ifelse(normal, "the barcode is that of normal tissue", "")
}

stratum_name <- function(cause, stratum, model) {
  names <- character()
  for (variable in model$variables[rev(cause$strata + 1)]) {
    count <- length(variable$levels)
    names <- c(paste(variable$name, "=", variable$levels[stratum %% count + 1]), names)
    stratum <- stratum %/% count
  }
  paste(names, collapse = ", ")
}

# Why patients of these strata, one for each cause, have no risk on that day, or a doubtful one.
time_flag <- function(strata, day, model) {
  late <- early <- character()
  years <- sprintf("%g years", day / DAYS_PER_YEAR)
  for (k in seq_along(strata)) {
    cause <- model$causes[[k]]
    own <- baseline_of(cause, strata[k])
    name <- stratum_name(cause, strata[k], model)
    where <- if (nzchar(name)) paste(" in the stratum", name) else ""
    event <- if (cause$cause == "all") "an event" else paste("an event of the cause", cause$cause)
    if (is.null(own)) {
      late <- c(late, sprintf("no risk is given, since no training patient%s had %s", where, event))
      next
    }
    last_event <- own$time[length(own$time)]
    if (day > own$last_day) {
      late <- c(late, sprintf(
        "%s is beyond the training follow-up of %.1f years%s, so no risk is given from there",
        years, own$follow_up_days / DAYS_PER_YEAR, if (own$follow_up_known) where else ""
      ))
    } else if (!own$follow_up_known && last_event < day * 365 / DAYS_PER_YEAR) {
      late <- c(late, sprintf(paste(
        "the last training event%s was at %.1f years, and this model predates the record of each",
        "stratum's follow-up, so its risk at %s may be too low"
      ), where, last_event / DAYS_PER_YEAR, years))
    }
    if (day > 0 && day < own$time[1]) {
      early <- c(early, sprintf(
        "no training patient%s had %s by %s, so a risk of zero then only means a low one",
        where, event, years
      ))
    }
  }
  paste(c(unique(late), early), collapse = "; ")
}
