# R's risks, hazard ratios and log-rank tests by group, on the simulated entry_metrics.csv.
# Run from this folder: Rscript risk_groups.R. Needs survival and jsonlite.
library(survival)
d <- read.csv("entry_metrics.csv")
d$group <- cut(d$score, c(-Inf, -0.45, 0.45, Inf), labels = 1:3)
day <- 5 * 365.25

values <- function(late, competing) {
  d$start <- if (late) d$entry else 0
  d$state <- factor(if (competing) d$cause else d$event)
  d$case <- d$state == 1
  risks <- lapply(split(d, d$group), function(own) {
    if (competing) {
      at <- summary(survfit(Surv(start, days, state) ~ 1, own, id = patient_id), times = day)
      list(risk = at$pstate[, 2], se = at$std.err[, 2])
    } else {
      curve <- survfit(Surv(start, days, case) ~ 1, own, conf.type = "log-log")
      at <- summary(curve, times = day)
      list(risk = 1 - at$surv, se = at$std.err, lower = 1 - at$upper, upper = 1 - at$lower)
    }
  })
  # survdiff takes no entry times. Stratified by event time, with everyone then at risk, it is
  # the same test.
  sets <- do.call(rbind, lapply(unique(d$days[d$case]), function(time) {
    own <- d[d$start < time & d$days >= time, ]
    data.frame(time, group = own$group, case = own$case & own$days == time)
  }))
  test <- if (late) {
    survdiff(Surv(time, case) ~ group + strata(time), sets)
  } else {
    survdiff(Surv(days, case) ~ group, d)
  }
  cox <- summary(coxph(Surv(start, days, case) ~ group, d))$conf.int
  list(late = late, competing = competing, groups = unname(risks),
       hazard_ratios = unname(cox[, c(1, 3, 4)]), chi_square = test$chisq, p_value = test$pvalue)
}

cases <- Map(values, c(FALSE, FALSE, TRUE, TRUE), c(FALSE, TRUE, FALSE, TRUE))
jsonlite::write_json(cases, "risk_groups.json", auto_unbox = TRUE, digits = 10)
