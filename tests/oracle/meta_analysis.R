# Random-effects summaries of made-up studies, by metafor.
# Run from this folder: Rscript meta_analysis.R. Needs metafor and jsonlite.
suppressMessages(library(metafor))
set.seed(1)
cases <- Map(function(studies, tau) {
  se <- round(runif(studies, 0.05, 0.4), 3)
  y <- round(rnorm(studies, 0.5, sqrt(se^2 + tau^2)), 3)
  control <- list(threshold = 1e-12, maxiter = 1000)
  fit <- rma(y, sei = se, method = "REML", test = "adhoc", control = control)
  new <- predict(fit, pi.type = "riley")
  list(y = y, se = se, estimate = fit$b[1], interval = c(fit$ci.lb, fit$ci.ub),
       prediction = c(new$pi.lb, new$pi.ub), tau = sqrt(fit$tau2), i_squared = fit$I2 / 100)
}, c(3, 4, 6, 10, 10, 13, 30), c(0.5, 0, 0.1, 0, 0.3, 0.15, 0.2))
jsonlite::write_json(cases, "meta_analysis.json", auto_unbox = TRUE, digits = 10)
