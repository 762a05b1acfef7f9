# Writes reference.json: a small synthetic count matrix, and what edgeR and limma make of it. Run: Rscript reference.R
suppressMessages(library(edgeR))
set.seed(1)
counts <- matrix(rnbinom(60 * 5, mu = exp(rnorm(60, 2.5, 2)) %o% c(1, 2, 0.5, 3, 1), size = 4), 60)
counts[1:3, 2] <- counts[1:3, 2] * 50
counts[60, ] <- 0
gappy <- replace(counts, c(5, 70, 71, 200), NA)
sparse <- counts * (matrix(runif(300), 60) < 0.15 | row(counts) <= 6 | col(counts) == 4)
tmm <- function(x) cpm(calcNormFactors(DGEList(x)))
tables <- list(
  counts = counts, gappy = gappy, sparse = sparse, cpm = cpm(counts), tmm = tmm(counts), sparse_tmm = tmm(sparse),
  quantile = normalizeQuantiles(counts), gappy_quantile = normalizeQuantiles(gappy)
)
row_text <- function(x) paste0("[", gsub("NA", "null", paste(signif(x, 7), collapse = ",")), "]")
table_text <- function(x) paste0("[\n", paste(apply(x, 2, row_text), collapse = ",\n"), "]")
versions <- sprintf('"versions": "edgeR %s, limma %s"', packageVersion("edgeR"), packageVersion("limma"))
entries <- c(versions, sprintf('"%s": %s', names(tables), sapply(tables, table_text)))
writeLines(paste0("{", paste(entries, collapse = ",\n"), "}"), "reference.json")
