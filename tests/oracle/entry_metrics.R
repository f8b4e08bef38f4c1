# Writes a simulated cohort with delayed entry, and R's curves, concordances and checks on it.
# Run from this folder: Rscript entry_metrics.R. Needs survival and jsonlite.
library(survival)
set.seed(1)
n <- 450
d <- data.frame(g1 = round(rnorm(n), 3), age = round(rnorm(n, 60, 10)),
                er = sample(c("neg", "pos"), n, TRUE), grade = sample(c("a", "b", "c"), n, TRUE))
first <- rexp(n, exp(0.7 * d$g1 + 0.6 * (d$er == "neg")) / 90)
second <- rexp(n, exp(0.05 * (d$age - 60)) / 200)
entry <- floor(runif(n, 0, 40)) * (runif(n) < 0.8)
lost <- entry + runif(n, 5, 150)
# Whole months of 30 days, so that entries, events and censorings tie.
d$entry <- 30 * entry
d$days <- 30 * ceiling(pmin(first, second, lost))
d$cause <- ifelse(lost < pmin(first, second), 0, ifelse(first < second, 1, 2))
d$event <- as.integer(d$cause > 0)
d$score <- round(d$g1, 1)
d <- d[d$days > d$entry, ]
d <- cbind(patient_id = seq_len(nrow(d)), d)
write.csv(d, "entry_metrics.csv", row.names = FALSE, quote = FALSE)

out <- list(days = c(300, 900, 1800, 3000))
curve <- summary(survfit(Surv(entry, days, event) ~ 1, d, conf.type = "log-log"), times = out$days)
out$kaplan_meier <- curve[c("surv", "lower", "upper", "n.risk")]
states <- survfit(Surv(entry, days, factor(cause)) ~ 1, d, id = patient_id)
out$aalen_johansen <- summary(states, times = out$days)$pstate[, 2]
out$median_follow_up <- median(survfit(Surv(days - entry, 1 - event) ~ 1, d))[[1]]

c_of <- function(formula) concordance(formula, d, reverse = TRUE)$concordance
out$c_index <- c_of(Surv(entry, days, event) ~ score)
out$c_within_strata <- c_of(Surv(entry, days, event) ~ score + strata(er))
# Without ties, since finegray() has its own convention for them.
untied <- transform(d, days = days + patient_id / 100, entry = entry + 10 * (entry > 0))
weighted <- finegray(Surv(entry, days, factor(cause)) ~ ., untied, etype = "1", id = patient_id)
out$c_of_a_cause <- concordance(Surv(fgstart, fgstop, fgstatus) ~ score, weighted, weights = fgwt,
                                reverse = TRUE)$concordance

zph <- function(formula, data = d, ties = "breslow") {
  cox.zph(coxph(formula, data, ties = ties, model = TRUE))$table[, "chisq"]
}
plain <- Surv(entry, days, event) ~ age + grade + strata(er)
episodes <- survSplit(Surv(entry, days, event) ~ ., d, cut = 3 * 365.25, episode = "period")
episodes <- transform(episodes, late_age = age * (period == 2),
                      late_b = (grade == "b") * (period == 2), late_c = (grade == "c") * (period == 2))
out$cox_zph <- list(
  breslow = zph(plain),
  efron = zph(plain, ties = "efron"),
  interactions = zph(Surv(entry, days, event) ~ I(age - mean(age)) * grade + strata(er)),
  periods = zph(update(plain, ~ . + late_age + late_b + late_c), episodes, "efron")[1:2])
jsonlite::write_json(out, "entry_metrics.json", digits = 10, auto_unbox = TRUE, pretty = TRUE)
