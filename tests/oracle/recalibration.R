# Cox models are fitted to the first 200 patients of truncated_cohort.csv, which is simulated, and
# recalibrated in the others. Run from this folder: Rscript recalibration.R.
suppressMessages(library(survival))
d <- read.csv("truncated_cohort.csv")
old <- d[1:200, ]
new <- d[-(1:200), ]
times <- c(1, 2, 3.6, 8)
out <- list(times = times, survival = format(packageVersion("survival")))

# `x` has the old model's linear predictor as `lp`. A slope of 1 is a fit with no iteration.
update_both <- function(formula, x, ties) list(
  baseline = coxph(formula, x, ties = ties, init = 1, iter.max = 0, model = TRUE),
  slope = coxph(formula, x, ties = ties, model = TRUE))
slope_of <- function(fit) list(slope = unname(coef(fit)), se = sqrt(vcov(fit)[1, 1]))

for (ties in c("breslow", "efron")) {
  first <- coxph(Surv(entry, years, event) ~ g1 + g2 + age + grade + strata(er), old, ties = ties)
  new$lp <- predict(first, new, reference = "zero")
  fits <- update_both(Surv(entry, years, event) ~ lp + strata(er), new, ties)
  out[[ties]] <- lapply(fits, function(fit) c(slope_of(fit), list(risk = t(sapply(1:6, function(i)
    1 - summary(survfit(fit, new[i, ]), times = times)$surv)))))
}

# By cause: the slopes, and the risk of any event from the sum of the cumulative hazards.
hazard <- 0
for (k in 1:2) {
  first <- coxph(Surv(entry, years, cause == k) ~ g1 + g2 + age + grade, old, ties = "breslow")
  new$lp <- predict(first, new, reference = "zero")
  fit <- coxph(Surv(entry, years, cause == k) ~ lp, new, ties = "breslow")
  out$causes$slopes[[k]] <- slope_of(fit)
  hazard <- hazard + t(summary(survfit(fit, new[1:6, ]), times = times)$cumhaz)
}
out$causes$risk <- 1 - exp(-hazard)

# With periods, the score changes with time, and one slope scales it.
episodes <- function(x) survSplit(Surv(entry, years, event) ~ ., x, cut = 3, episode = "period")
by_period <- lapply(1:2, function(k) coxph(Surv(entry, years, event) ~ g1 + g2 + age + grade,
                                           subset(episodes(old), period == k), ties = "breslow"))
split <- episodes(new)
scores <- sapply(by_period, predict, newdata = split, reference = "zero")
split$lp <- scores[cbind(seq_len(nrow(split)), split$period)]
out$periods <- slope_of(coxph(Surv(entry, years, event) ~ lp, split, ties = "breslow"))

jsonlite::write_json(out, "recalibration.json", digits = 10, auto_unbox = TRUE)
