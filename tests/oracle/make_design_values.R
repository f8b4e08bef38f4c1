# Writes a simulated cohort with delayed entry and heavy ties, and R's Cox fits to it.
# Run from this folder: Rscript make_design_values.R. Needs survival and jsonlite.
suppressMessages(library(survival))
set.seed(1)
n <- 500
d <- data.frame(g1 = round(rnorm(n), 2), g2 = round(rnorm(n), 2), age = round(rnorm(n, 60, 10)),
                grade = sample(c("a", "b", "c"), n, TRUE), er = sample(c("neg", "pos"), n, TRUE))
first <- rexp(n, exp(0.6 * d$g1 - 0.3 * d$g2 + 0.04 * (d$age - 60) * (d$grade == "c")) / 8)
second <- rexp(n, exp(0.05 * (d$age - 60)) / 20)
lost <- runif(n, 1, 15)
d$years <- ceiling(4 * pmin(first, second, lost)) / 4 # quarters, so events tie with entries and cuts
d$entry <- floor(4 * pmax(runif(n, -2, 4), 0)) / 4
d$cause <- ifelse(lost < pmin(first, second), 0, ifelse(first < second, 1, 2))
d$event <- as.integer(d$cause > 0)
d <- d[d$entry < d$years, ]
d <- cbind(patient_id = seq_len(nrow(d)), d)
write.csv(d, "truncated_cohort.csv", row.names = FALSE, quote = FALSE)

times <- c(1, 2, 3.6, 8)
new <- d[1:6, ]
cuts <- c(2, 5)
out <- list(times = times, survival = format(packageVersion("survival")))
numbers <- function(fit) list(coef = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))),
                              gain = diff(fit$loglik))
risks <- function(fit) t(sapply(1:6, function(i)
  1 - summary(survfit(fit, new[i, ]), times = times)$surv))
both <- function(fit) c(numbers(fit), list(risk = risks(fit)))

out$entry <- both(coxph(Surv(entry, years, event) ~ g1 + g2 + age + grade + strata(er), d, ties = "breslow"))
out$efron <- both(coxph(Surv(years, event) ~ g1 + g2 + age + grade + strata(er), d, ties = "efron"))
d$centred <- d$age - mean(d$age)
new$centred <- d$centred[1:6]
out$interactions <- both(coxph(
  Surv(entry, years, event) ~ g1 + g2 + centred + grade + centred:grade + I(centred * (er == "pos")) + strata(er),
  d, ties = "efron"))

# One coefficient per term and period, and each patient's hazard at each quarter.
by_period <- function(event) {
  d$y <- event
  split <- survSplit(Surv(entry, years, y) ~ ., d, cut = cuts, episode = "period")
  columns <- function(rows, period) {
    x <- model.matrix(~ g1 + g2 + age + factor(grade, c("a", "b", "c")), rows)[, -1, drop = FALSE]
    do.call(cbind, lapply(1:3, function(k) x * (period == k)))
  }
  split$x <- columns(split, split$period)
  fit <- coxph(Surv(entry, years, y) ~ x, split, ties = "efron")
  baseline <- basehaz(fit, centered = FALSE)
  quarters <- seq(0.25, 8, 0.25)
  steps <- diff(c(0, stepfun(baseline$time, c(0, baseline$hazard))(quarters)))
  period <- findInterval(quarters, cuts, left.open = TRUE) + 1
  eta <- sapply(period, function(k) columns(new, k) %*% coef(fit))
  list(fit = fit, hazard = sweep(exp(eta), 2, steps, "*"))
}
at_times <- function(steps) t(apply(steps, 1, cumsum))[, floor(4 * times)]
all <- by_period(d$event)
out$periods <- c(numbers(all$fit), list(risk = 1 - exp(-at_times(all$hazard))))
one <- by_period(as.integer(d$cause == 1))$hazard
total <- one + by_period(as.integer(d$cause == 2))$hazard
before <- exp(-(t(apply(total, 1, cumsum)) - total))
out$incidence <- at_times(before * (1 - exp(-total)) * ifelse(total > 0, one / total, 0))
jsonlite::write_json(out, "design_values.json", digits = 10, auto_unbox = TRUE)
