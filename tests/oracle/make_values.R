# Writes a simulated cohort and R's results on it, which the tests compare with ours.
# Run from this folder: Rscript make_values.R. Needs survival, riskRegression and jsonlite.
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(splines)})
set.seed(1)
n <- 400
d <- data.frame(patient_id = seq_len(n), g1 = rnorm(n), g2 = rnorm(n), g3 = rnorm(n),
                age = rnorm(n, 60, 10), er = sample(c("neg", "pos"), n, TRUE),
                grade = sample(c("a", "b", "c"), n, TRUE))
first <- rexp(n, exp(0.7 * d$g1 - 0.4 * d$g2 + 0.6 * (d$er == "neg")) / 90)
second <- rexp(n, exp(0.05 * (d$age - 60)) / 200)
lost <- runif(n, 5, 180)
d$days <- ceiling(pmin(first, second, lost)) # whole days, so events and censorings tie
d$cause <- ifelse(lost < pmin(first, second), 0, ifelse(first < second, 1, 2))
d$event <- as.integer(d$cause > 0)
d$risk <- round(plogis(0.5 * d$g1 + 0.5 * d$g3 + 0.2), 3) # rounded, so risks tie too
d[c("g1", "g2", "g3", "age")] <- round(d[c("g1", "g2", "g3", "age")], 3)
write.csv(d, "simulated_cohort.csv", row.names = FALSE, quote = FALSE)

day <- 60
times <- c(10, 60, 120)
new <- d[1:8, ]
out <- list(day = day, times = times, versions = sapply(c("survival", "riskRegression"),
            function(p) format(packageVersion(p)), simplify = FALSE))

knots <- quantile(d$age, c(0.1, 0.5, 0.9))
spline <- coxph(Surv(days, event) ~ ns(age, knots = knots[2], Boundary.knots = knots[-2]), d, ties = "breslow")
out$spline_contrast <- diff(predict(spline, data.frame(age = quantile(d$age, c(0.25, 0.75)))))

stratified <- coxph(Surv(days, event) ~ g1 + g2 + g3 + age + grade + strata(er), d, ties = "breslow", x = TRUE)
out$stratified <- list(coef = coef(stratified), se = sqrt(diag(vcov(stratified))),
  risk = 1 - predictCox(stratified, newdata = new, times = times)$survival)
check <- cox.zph(coxph(Surv(days, event) ~ age + grade + strata(er), d, ties = "breslow"))$table
out$schoenfeld <- list(chi_square = check[, "chisq"], p = check[, "p"])
out$ridge <- coef(coxph(Surv(days, event) ~ ridge(g1, g2, g3, theta = 50, scale = FALSE) + age + strata(er),
                        d, ties = "breslow"))

states <- coxph(Surv(days, factor(cause)) ~ age + grade, d, id = patient_id, ties = "breslow")
incidence <- summary(survfit(states, new), times = times)$pstate
out$same_predictors <- list(first = t(incidence[, , 2]), second = t(incidence[, , 3]))
causes <- CSC(list(Hist(days, cause) ~ g1 + g2 + g3 + age + strata(er), Hist(days, cause) ~ age), d, ties = "breslow")
hazards <- lapply(causes$models, function(m) predictCox(m, newdata = new, times = times)$cumhazard)
steps <- lapply(causes$models, function(m) predictCox(m, newdata = new, times = 0:120)$cumhazard)
exact_incidence <- function(i) { # the product of each day's matrix exponential, as survfit takes it
  step <- function(state, t) {
    h <- sapply(steps, function(s) s[i, t + 1] - s[i, t])
    as.vector(state %*% Matrix::expm(rbind(c(-sum(h), h), 0, 0)))
  }
  sapply(Reduce(step, 1:120, c(1, 0, 0), accumulate = TRUE)[times + 1], `[`, 2)
}
out$own_predictors <- list(all = 1 - exp(-hazards[[1]] - hazards[[2]]),
  first = t(sapply(1:8, exact_incidence)))

scores <- function(formula) {
  s <- Score(list(ours = d$risk), formula, d, times = day, cause = 1, summary = "ipa", se.fit = FALSE)
  list(auc = s$AUC$score$AUC, brier = s$Brier$score$Brier[2], scaled_brier = s$Brier$score$IPA[2])
}
censoring <- prodlim(Hist(days, event) ~ 1, d, reverse = TRUE)
uncensored <- stepfun(censoring$time, c(1, censoring$surv))
weight <- ifelse(d$days <= day, d$event / uncensored(d$days - 0.5), 1 / uncensored(day))
observed <- function(rows, by_cause) {
  fit <- survfit(Surv(days, factor(if (by_cause) cause else event, 0:2)) ~ 1, d[rows, ])
  summary(fit, times = day, extend = TRUE)$pstate[2]
}
calibration <- function(cause) {
  y <- d$days <= day & (if (cause) d$cause == 1 else d$event == 1)
  x <- qlogis(d$risk)
  k <- quantile(x, c(0.1, 0.5, 0.9))
  line <- coef(glm(y ~ x, quasibinomial, weights = weight))
  smooth <- fitted(glm(y ~ ns(x, knots = k[2], Boundary.knots = k[-2]), quasibinomial, weights = weight))
  treated <- d$risk >= 0.4
  share <- observed(treated, cause)
  list(calibration_intercept = line[1], calibration_slope = line[2], ici = mean(abs(smooth - d$risk)),
       observed_expected = observed(rep(TRUE, n), cause) / mean(d$risk),
       net_benefit = mean(treated) * (share - (1 - share) * 0.4 / 0.6))
}
decile <- cut(d$risk, quantile(d$risk, 0:10 / 10), include.lowest = TRUE)
case <- d$days <= day & d$event == 1
stopifnot(all(tapply(case, decile, sum) >= 5), all(tapply(d$days > day, decile, any))) # none merges
groups <- summary(survfit(Surv(days, event) ~ decile, d), times = day, extend = TRUE)
expected <- tapply(d$risk, decile, mean)
variance <- groups$std.err^2 * expected * (1 - expected) / (groups$surv * (1 - groups$surv))
gnd <- sum((1 - groups$surv - expected)^2 / variance)
expected <- table(decile) * mean(case)
out$all <- c(scores(Hist(days, event) ~ 1), calibration(FALSE), list(
  c_index = concordance(Surv(days, event) ~ risk, d, reverse = TRUE)$concordance,
  uno_c = concordance(Surv(days, event) ~ risk, d, reverse = TRUE, timewt = "n/G2", ymax = day)$concordance,
  gnd = gnd, gnd_df = 10, gnd_p = pchisq(gnd, 10, lower.tail = FALSE),
  gnd_paper = sum((tapply(case, decile, sum) - expected)^2 / expected)))
out$first <- c(scores(Hist(days, cause) ~ 1), calibration(TRUE), list(
  c_index = concordance(Surv(ifelse(cause == 2, 1e6, days), cause == 1) ~ risk, d, reverse = TRUE)$concordance))
out$median_follow_up <- summary(survfit(Surv(days, 1 - event) ~ 1, d))$table[["median"]]
jsonlite::write_json(out, "values.json", digits = 10, auto_unbox = TRUE, pretty = TRUE)
