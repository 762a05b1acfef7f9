# Nested cross-validation of the lasso, as an R user would write it: Rscript everyday.R VALUES SHEET FLOOR REPEATS
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
values <- t(as.matrix(read.delim(arguments[1], row.names = 1, check.names = FALSE)))
if (arguments[3] != "none") values <- log2(pmax(values, as.numeric(arguments[3])))
values[is.na(values)] <- 0
sheet <- read.delim(arguments[2], colClasses = "character")
classes <- factor(sheet$class[match(rownames(values), sheet$sample)])
values <- values[!is.na(classes) & classes != "", ]
classes <- droplevels(classes[!is.na(classes) & classes != ""])

set.seed(1)
family <- if (nlevels(classes) > 2) "multinomial" else "binomial"
lasso <- function(rows) cv.glmnet(values[rows, ], classes[rows], family = family, nfolds = 5)
for (repetition in seq_len(as.integer(arguments[4]))) {
  folds <- sample(rep_len(1:10, length(classes)))
  for (fold in 1:10) predict(lasso(folds != fold), values[folds == fold, ], s = "lambda.min")
}
invisible(lasso(folds > 0))
