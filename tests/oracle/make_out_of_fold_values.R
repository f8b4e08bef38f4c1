# R's subgroup and treatment analyses of the simulated cohort that make_design_values.R writes.
# Two made-up repeats stand for out-of-fold scores. Run from this folder, with survival and jsonlite.
suppressMessages(library(survival))
d <- read.csv("truncated_cohort.csv")
scores <- cbind(0.6 * d$g1 - 0.3 * d$g2, 0.5 * d$g1)
folds <- cbind(d$patient_id %% 3, (d$patient_id %/% 3) %% 3)
out <- list(survival = format(packageVersion("survival")))

c_index <- function(level, k) {
  own <- cbind(d, score = round(scores[, k], 10), fold = folds[, k])[d$grade == level, ]
  concordance(Surv(entry, years, event) ~ score + strata(fold), own, reverse = TRUE)$concordance
}
out$c_index <- sapply(c("a", "b", "c"), function(level) mean(sapply(1:2, c_index, level = level)))

# The first repeat's score per SD, alone and adjusted, with the variance doubled.
d$z <- as.numeric(scale(round(scores[, 1], 10)))
per_sd <- function(terms) {
  fit <- coxph(update(Surv(entry, years, cause == 1) ~ z, terms), d, ties = "efron")
  unname(exp(coef(fit)["z"] + sqrt(2 * vcov(fit)["z", "z"]) * qnorm(c(0.5, 0.025, 0.975))))
}
out$per_sd <- rbind(per_sd(~.), per_sd(~ . + age + strata(er)))

# Every tenth patient lacks the treatment, which is `grade`.
d$score <- rowMeans(scores)
d <- d[d$patient_id %% 10 != 0, ]
d$z <- as.numeric(scale(d$score))
d$grade <- relevel(factor(d$grade), "b")
slopes <- coxph(Surv(entry, years, cause == 1) ~ grade + grade:z + age + strata(er), d, ties = "efron")
ratios <- coxph(Surv(entry, years, cause == 1) ~ grade * z + age + strata(er), d, ties = "efron")
limits <- function(fit, terms) unname(exp(cbind(coef(fit), confint(fit))[terms, ]))
terms <- c("gradea:z", "gradec:z")
out$hazard_ratios <- limits(slopes, paste0("grade", c("a", "b", "c"), ":z"))
# Each level's variance gains that of the slopes' precision-weighted mean.
own <- paste0("grade", c("a", "b", "c"), ":z")
covariance <- vcov(slopes)[own, own]
weights <- solve(covariance, rep(1, 3))
weights <- weights / sum(weights)
se <- sqrt(diag(covariance) + drop(weights %*% covariance %*% weights))
out$widened_hazard_ratios <- unname(exp(coef(slopes)[own] + outer(se, qnorm(c(0.5, 0.025, 0.975)))))
out$ratios <- limits(ratios, terms)
wald <- coef(ratios)[terms] %*% solve(vcov(ratios)[terms, terms], coef(ratios)[terms])
out$p_value <- pchisq(drop(wald), 2, lower.tail = FALSE)
jsonlite::write_json(out, "out_of_fold_values.json", digits = 10, auto_unbox = TRUE)
