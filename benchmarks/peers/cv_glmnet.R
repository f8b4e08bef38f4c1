# Rscript cv_glmnet.R FOLDER ALPHA: Cox with 5-fold cross-validation of the deviance over 40 penalties.
# Writes the coefficients at the best penalty, and prints the CPU seconds that fitting took.
folder <- commandArgs(TRUE)[1]
outcome <- read.csv(file.path(folder, "outcome.csv"))
x <- readBin(file.path(folder, "x.f32"), "numeric", file.size(file.path(folder, "x.f32")) / 4, 4)
x <- matrix(x, nrow(outcome), byrow = TRUE)
y <- survival::Surv(outcome$time, outcome$event)
suppressMessages(library(glmnet))
if (length(unique(outcome$baseline)) > 1) y <- stratifySurv(y, outcome$baseline)
alpha <- as.numeric(commandArgs(TRUE)[2])
# Below a tenth of its largest penalty, the lasso saturates on wide data and takes a minute.
smallest <- if (nrow(x) > ncol(x)) 1e-4 else if (alpha == 1) 0.1 else 0.01
set.seed(1)
took <- system.time(
  fit <- cv.glmnet(x, y,
    family = "cox", alpha = alpha, nfolds = 5, nlambda = 40, lambda.min.ratio = smallest,
    cox.ties = "breslow"
  )
)
writeBin(as.numeric(coef(fit, s = "lambda.min")), file.path(folder, "beta.f64"))
cat("\n", took[["user.self"]] + took[["sys.self"]])
