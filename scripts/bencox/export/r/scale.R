# ---- Whether the patients are on the training scale, and bringing them onto it ----

column_sds <- function(values) apply(values, 2, stats::sd, na.rm = TRUE)

# Why these z-scores cannot be on the training scale, or NULL. The limits allow for chance.
scale_mismatch <- function(z, limits, model) {
  findings <- profile_findings(z, limits)
  wild <- nzchar(findings)
  if (mean(wild) > 0.5) {
    return(paste("in", rounded(sum(wild)), "of", rounded(nrow(z)),
                 "profiles, and in the first of those", findings[wild][1]))
  }
  z <- z[!wild, , drop = FALSE]
  typical <- stats::median(abs(z), na.rm = TRUE)
  too_far <- typical > 1.5 + 3 / sqrt(nrow(z)) / min(ncol(z), 3)
  can_tell <- sum(!is.na(z)) >= model$limits$fewest_to_tell_spread
  if (too_far || (can_tell && typical < model$limits$least_spread)) {
    return(sprintf(paste("the typical value lies %.2g training SDs from its gene's training mean,",
                         "where 0.7 is usual"), typical))
  }
  if (nrow(z) < model$limits$fewest_to_standardise) return(NULL)
  z <- z[, colSums(!is.na(z)) > 1, drop = FALSE]
  shift <- stats::median(abs(colMeans(z, na.rm = TRUE)))
  spread <- stats::median(column_sds(z))
  if (ncol(z) && (shift > 1 || spread <= 0.5 || spread >= 2)) {
    sprintf(paste("the typical gene's mean is %.2g training SDs off, and its SD is %.2g times the",
                  "training's"), shift, spread)
  }
}

# Robust scaling, learned anew from one gene's values in these patients.
own_rank_scores <- function(values, model) {
  count <- length(values)
  per_knot <- model$limits$patients_per_knot
  knots <- min(max(count %/% per_knot, 2), model$limits$most_knots)
  least <- min(per_knot, count %/% knots)
  bell <- sin(pi * (seq_len(knots) - 1) / (knots - 1))^2 + 1e-9
  spare <- floor(cumsum(bell)[-knots] / sum(bell) * (count - least * knots) + 1e-6)
  group <- findInterval(seq_len(count) - 1, c(0, least * seq_len(knots - 1) + spare))
  ordered <- sort(replace(values, is.na(values), stats::median(values, na.rm = TRUE)))
  normal <- stats::qnorm((rank(ordered) - 0.5) / count)
  inner <- pmin(pmax(ordered, ordered[3]), ordered[count - 2])
  if (inner[1] == inner[count]) inner <- ordered
  group_means <- function(x) as.vector(tapply(x, group, mean))
  as.vector(scale(broken_line(values, group_means(inner), group_means(normal))))
}

standardised_within <- function(values, block, model, origin) {
  if (nrow(values) < model$limits$fewest_to_standardise) {
    refuse(origin, " has ", nrow(values), " patients, too few to standardise within: that needs ",
           model$limits$fewest_to_standardise, ". Score them together with more patients measured ",
           "the same way.")
  }
  varies <- which(column_sds(values) > 0)
  matched <- values * NA
  for (j in varies) {
    matched[, j] <- if (has_ranks(block)) {
      scores <- own_rank_scores(values[, j], model)
      broken_line(scores, block$rank_scores[j, ], block$rank_values[j, ])
    } else {
      scale(values[, j]) * block$sd[j] + block$mean[j]
    }
  }
  matched
}

# Two copies, read as the call 2, would make every normal gene an amplified one.
coding_mismatch <- function(values, block, model) {
  known <- values[!is.na(values)]
  counts <- table(c(known, 0))
  found <- if (any(known %% 1 > 0)) {
    "ratios"
  } else if (length(known) < model$limits$fewest_to_tell_coding) {
    NA
  } else if (min(known) >= 0 && as.numeric(names(which.max(counts))) >= 2) {
    "copies"
  } else if (max(abs(known)) <= 2) {
    "calls"
  } else {
    NA
  }
  if (isTRUE(found != block$coding)) {
    paste0(" seems to give ", block$name, " as ", model$words$codings[[found]],
           ", where the training data had ", model$words$codings[[block$coding]], ".")
  }
}

# `values` are those of the patients who have this block.
onto_training_scale <- function(values, block, model, standardise, origin) {
  if (block$kind == "mutation" || !nrow(values)) return(values)
  if (block$kind == "copy_number") {
    finding <- coding_mismatch(values, block, model)
    fix <- " Give it as in training, or set `standardise` to model if it is already."
  } else if (identical(standardise, "cohort")) {
    return(standardised_within(values, block, model, origin))
  } else {
    reason <- scale_mismatch(standardised(values, block$mean, block$sd), block$limits, model)
    finding <- if (length(reason)) {
      paste0(" has ", block$name, " on another scale than the training data: ", reason, ".")
    }
    fix <- paste(" Set `standardise` to cohort, to z-score each gene within these patients, or to",
                 "model, to use the training means and SDs all the same.")
  }
  if (length(finding) && !identical(standardise, "model")) refuse(origin, finding, fix)
  if (length(finding)) caution(origin, finding)
  values
}

# They count as missing.
without_failed_features <- function(values, block, limits, allowed, origin) {
  failed <- failed_features(values[has_values(values), , drop = FALSE], limits)
  if (!any(failed)) return(values)
  finding <- paste0(origin, " has one value for every patient in ", sum(failed), " of the model's ",
                    "features in ", block$name, ", as if the measurement had failed: ",
                    listing(block$terms[failed]), ".")
  if (!allowed) {
    refuse(finding, " Correct them, or set `allow_missing_genes` (--allow-missing-genes) to use ",
           "their training means.")
  }
  caution(finding, " They are held at their training means.")
  values[, failed] <- NA
  values
}

check_missing_features <- function(values, has_column, block, model, allowed, origin) {
  gaps <- colSums(is.na(values))
  lacking <- if (block$kind != "continuous" || !nrow(values)) {
    !has_column  # an empty cell is a gene that was not sequenced
  } else if (model$takes_missing_genes) {
    gaps == nrow(values)
  } else {
    gaps > 0
  }
  if (any(lacking) && !allowed) {
    refuse(origin, " lacks values for ", sum(lacking), " of the model's ", length(lacking),
           " features in ", block$name, ": ", listing(block$terms[lacking], 50), ". Add them, or ",
           "set `allow_missing_genes` (--allow-missing-genes) to use their training means.")
  }
  if (sum(gaps)) {
    caution(origin, " lacks ", rounded(sum(gaps)), " of its values in ", block$name,
            ", which are held at their training means. See the column missing_weight.")
  }
}

# Age in days, or size in centimetres for millimetres, would silently skew every risk.
check_variable <- function(values, variable, standardise, origin) {
  where <- paste0(origin, ", column '", variable$column, "': ")
  known <- values[!is.na(values)]
  if (!length(variable$levels) && length(known)) {
    distance <- abs(stats::median(encoded(known, variable)[, 1]))
    if (distance > 3 + 5 / length(known)) {
      refuse(where, "the typical value is ", rounded(distance), " SDs from the mean, far outside ",
             "the training patients', whose median was ",
             trimws(sprintf("%g %s", variable$fill, variable$unit)), ". Check its unit.")
    }
  }
  if (nzchar(finding <- column_finding(values, variable)) && !identical(standardise, "model")) {
    refuse(where, finding, ". Give it as in training. If the values are right, set `standardise` ",
           "to model.")
  }
  if (anyNA(values)) {
    caution(origin, ": ", variable$name, " is missing for ", sum(is.na(values)), " of ",
            length(values), " patients, and is imputed as in training.")
  }
}
