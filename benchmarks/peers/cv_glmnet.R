# Rscript cv_glmnet.R FOLDER: prints the seconds that ridge Cox takes with 5-fold cross-validation.
folder <- commandArgs(TRUE)[1]
outcome <- read.csv(file.path(folder, "outcome.csv"))
x <- readBin(file.path(folder, "x.f32"), "numeric", file.size(file.path(folder, "x.f32")) / 4, 4)
x <- matrix(x, nrow(outcome), byrow = TRUE)
y <- survival::Surv(outcome$time, outcome$event)
suppressMessages(library(glmnet))
set.seed(1)
took <- system.time(cv.glmnet(x, y, family = "cox", alpha = 0, nfolds = 5, type.measure = "C"))
cat(took[["elapsed"]])
