# glmnet and pamr on given folds, each with its own model at the weakest penalty that keeps to the panel size.
# Usage: Rscript rivals.R FOLDER SIZE...
suppressMessages({
  library(glmnet)
  library(pamr)
})
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
sizes <- as.integer(arguments[-1])

samples <- read.table(file.path(folder, "samples.txt"))
labels <- factor(samples[[1]])
path <- file.path(folder, "values.bin")
all_values <- matrix(readBin(path, "numeric", file.size(path) / 4, size = 4), length(labels), byrow = TRUE)

row <- function(method, size, predicted, truth, genes) {
  wrong <- sum(as.character(predicted) != as.character(truth))
  data.frame(method, size, wrong, genes = paste(genes, collapse = " "))
}

with_glmnet <- function(method, values, test, standardize) {
  family <- if (nlevels(labels) == 2) "binomial" else "multinomial"
  fit <- suppressWarnings(glmnet(
    values[!test, ], labels[!test],
    family = family, type.multinomial = "grouped", standardize = standardize,
    nlambda = 300, lambda.min.ratio = 0.001, dfmax = max(sizes)
  ))
  weights <- if (family == "binomial") fit$beta else fit$beta[[1]]
  predicted <- predict(fit, values[test, ], type = "class")
  lapply(sizes, function(size) {
    step <- max(which(fit$df <= size))
    row(method, size, predicted[, step], labels[test], which(weights[, step] != 0))
  })
}

with_pamr <- function(values, test) {
  fit <- pamr.train(list(x = t(values[!test, ]), y = labels[!test]), n.threshold = 2)
  # A gene drops out once the threshold reaches its largest standardised difference.
  differences <- abs(scale((fit$centroids - fit$centroid.overall) / fit$sd, FALSE, fit$se.scale))
  exits <- c(sort(apply(differences, 1, max), decreasing = TRUE), 0)
  lapply(sizes, function(size) {
    threshold <- exits[min(size + 1, length(exits))]
    genes <- pamr.predict(fit, t(values[test, ]), threshold, type = "nonzero")
    row("pamr", size, pamr.predict(fit, t(values[test, ]), threshold), labels[test], genes)
  })
}

rows <- list()
for (fold in samples[-1]) {
  test <- fold == 1
  values <- sweep(all_values, 2, colMeans(all_values[!test, ], na.rm = TRUE))
  values[is.na(values)] <- 0
  rows <- c(
    rows,
    with_glmnet("glmnet", values, test, TRUE),
    with_glmnet("glmnet, unscaled", values, test, FALSE),
    with_pamr(values, test)
  )
}
write.table(do.call(rbind, rows), file.path(folder, "rows.tsv"), sep = "\t", row.names = FALSE)
