# ---- What looks wrong with each single patient. Each function gives one text per patient. ----

join_notes <- function(...) {
  apply(cbind(...), 1, function(notes) paste(notes[nzchar(notes)], collapse = "; "))
}

# One of the model's messages, with these values for its {name}, {value} and so on.
worded <- function(message, ...) {
  values <- c(...)
  found <- gregexpr(paste0("[{](", paste(names(values), collapse = "|"), ")[}]"), message)
  regmatches(message, found) <- list(values[gsub("[{}]", "", regmatches(message, found)[[1]])])
  message
}

# The median, and the SD of the central 95% around it, since the plain SD would hide a wild value.
centre_and_spread <- function(values) {
  centre <- stats::median(values, na.rm = TRUE)
  away <- sort(abs(values - centre))
  if (length(away) <= 2) return(c(0, Inf))
  spread <- sqrt(mean(away[away <= away[floor(0.95 * (length(away) - 1)) + 1]]^2))
  c(centre, if (spread > 0) spread else Inf)
}

limits_for <- function(values, block, standardise) {
  if (!identical(standardise, "cohort") || block$kind != "continuous") return(block$limits)
  own <- apply(values, 2, centre_and_spread)
  utils::modifyList(block$limits_within, list(centre = own[1, ], spread = own[2, ]))
}

# Why each patient's z-scores are on another scale. Mostly empty.
profile_findings <- function(z, limits) {
  apply(z, 1, function(own) {
    own <- own[!is.na(own)]
    medians <- c(distance = stats::median(abs(own)), shift = stats::median(own))
    for (check in limits$profile) {
      value <- medians[[check$median]]
      if (length(own) >= check$fewest && (value < check$low || value > check$high)) {
        return(worded(check$message, value = rounded(value, 2)))
      }
    }
    ""
  })
}

block_flags <- function(values, block, limits, model) {
  z <- standardised(values, limits$centre, limits$spread)
  findings <- profile_findings(z, limits)
  vapply(seq_len(nrow(values)), function(row) {
    own <- values[row, ]
    if (length(own) >= limits$fewest_alike && isTRUE(all(own == own[1]))) {
      return(worded(limits$alike, value = sprintf("%g", own[1])))
    }
    if (nzchar(findings[row])) return(paste0(model$words$another_scale, findings[row]))
    wild <- which(z[row, ] < limits$low | z[row, ] > limits$high)
    named <- utils::head(wild[order(-abs(z[row, wild]))], model$limits$most_named)
    notes <- vapply(named, function(j) {
      ends <- limits$centre[j] + limits$spread[j] * c(limits$low[j], limits$high[j])
      ends <- sprintf("%g", signif(ends, 3))
      worded(limits$message, name = block$terms[j], value = sprintf("%g", own[j]), low = ends[1],
             high = ends[2])
    }, "")
    more <- length(wild) - length(named)
    paste(c(notes, if (more) worded(limits$more, value = rounded(more))), collapse = "; ")
  }, "")
}

# A mask of the features that have one value for everyone, as a probe that failed does.
failed_features <- function(values, limits) {
  several <- nrow(unique(values)) >= limits$fewest_constant
  vapply(seq_len(ncol(values)), function(j) {
    own <- values[!is.na(values[, j]), j]
    several && length(own) >= limits$fewest_constant && all(own == own[1]) &&
      abs(own[1] - limits$centre[j]) / limits$spread[j] >= limits$constant_beyond[j]
  }, TRUE)
}

is_outside <- function(values, range) !is.na(values) & (values < range[1] | values > range[2])

# What a number's unusual values say of its whole column. Mostly empty.
column_finding <- function(values, variable) {
  if (length(variable$levels)) return("")
  limits <- variable$limits
  counts <- c(sum(is_outside(values, limits$usual)), sum(!is.na(values)))
  if (counts[1] < limits$fewest_unusual || counts[1] <= limits$most_unusual * counts[2]) return("")
  worded(limits$batch_message, name = variable$name,
         value = paste(rounded(counts), collapse = " of "))
}

variable_flags <- function(values, variable) {
  flags <- rep(column_finding(values, variable), length(values))
  if (length(variable$levels)) return(flags)
  for (row in which(is_outside(values, variable$limits$usual))) {
    flags[row] <- worded(variable$limits$message, name = variable$name,
                         value = sprintf("%g", values[row]))
  }
  flags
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

# Why patients of these strata, one for each cause, have no risk on that day.
time_flag <- function(strata, day, model) {
  late <- character()
  years <- sprintf("%g years", day / DAYS_PER_YEAR)
  for (k in seq_along(strata)) {
    cause <- model$causes[[k]]
    own <- baseline_of(cause, strata[k])
    name <- stratum_name(cause, strata[k], model)
    where <- if (nzchar(name)) paste(" in the stratum", name) else ""
    event <- if (cause$cause == "all") "an event" else paste("an event of the cause", cause$cause)
    if (is.null(own)) {
      late <- c(late, sprintf("no risk is given, since no training patient%s had %s", where, event))
    } else if (day > own$last_day) {
      late <- c(late, sprintf(
        "%s is beyond the training follow-up of %s%s, so no risk is given from there",
        years, own$follow_up, where
      ))
    }
  }
  paste(unique(late), collapse = "; ")
}
