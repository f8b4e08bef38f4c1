# Rscript brms_model.R FOLDER: brms's Stan program and data for a Cox model with a horseshoe prior.
# They then run under the same CmdStan as everything else, as with brms's cmdstanr backend.
folder <- commandArgs(TRUE)[1]
outcome <- read.csv(file.path(folder, "outcome.csv"))
x <- readBin(file.path(folder, "x.f32"), "numeric", file.size(file.path(folder, "x.f32")) / 4, 4)
data <- data.frame(years = outcome$time / 365.25, censored = 1 - outcome$event,
                   matrix(x, nrow(outcome), byrow = TRUE))
formula <- reformulate(names(data)[-(1:2)], quote(years | cens(censored)))
prior <- brms::set_prior("horseshoe(par_ratio = 0.1)", class = "b")
writeLines(brms::stancode(formula, data, family = brms::cox(), prior = prior),
           file.path(folder, "brms.stan"))
jsonlite::write_json(unclass(brms::standata(formula, data, family = brms::cox(), prior = prior)),
                     file.path(folder, "brms.json"), auto_unbox = TRUE, digits = NA)
