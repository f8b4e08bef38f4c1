# Cox fits to four made-up completions of the simulated cohort, pooled by mice.
# Run from this folder: Rscript rubin.R. Needs survival, mice and jsonlite.
suppressMessages({library(survival); library(mice)})
d <- read.csv("simulated_cohort.csv")
gaps <- 1:120
donors <- function(k) gaps + 70 * k # the tests fill the gaps from the same rows
fits <- lapply(1:4, function(k) {
  d[gaps, c("g1", "grade")] <- d[donors(k), c("g1", "grade")]
  coxph(Surv(days, event) ~ g1 + age + grade, d, ties = "breslow")
})
pooled <- summary(pool(as.mira(fits)), conf.int = TRUE)

# The pooled coefficients' cumulative hazard in each completion, for the last patient.
hazards <- sapply(1:4, function(k) {
  d[gaps, c("g1", "grade")] <- d[donors(k), c("g1", "grade")]
  fixed <- coxph(Surv(days, event) ~ g1 + age + grade, d, ties = "breslow",
                 init = pooled$estimate, iter.max = 0)
  summary(survfit(fixed, newdata = d[400, ]), times = c(30, 90))$cumhaz
})
values <- list(mean = pooled$estimate, sd = pooled$std.error, lower = pooled[["2.5 %"]],
               upper = pooled[["97.5 %"]], risk = 1 - exp(-rowMeans(hazards)))
jsonlite::write_json(values, "rubin.json", digits = 10, pretty = TRUE)
