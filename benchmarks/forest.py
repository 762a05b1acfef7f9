"""`backend forest` beside R's ranger, with the same trees: their number, genes for each split, and pure leaves.

Both use one core and are timed by processor time, without starting or reading. The data is simulated.
It needs Rscript with ranger.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import heading, row, seconds, simulated

from annlang.plugin import Training
from annlang_baselines import Forest

TREES = 500
SIZES = [(60, 2_000), (1_000, 20), (400, 20_000), (2_000, 500)]  # within these, a tree draws all of its samples
RANGER = """
a <- commandArgs(TRUE); n <- as.integer(a[2]); p <- as.integer(a[3])
all <- matrix(readBin(a[1], "double", n * (p + 1)), n, byrow = TRUE, dimnames = list(NULL, 0:p))
train <- seq_len(n) %% 5 != 1; x <- all[train, -1]; y <- factor(all[train, 1]); new <- all[!train, -1]
loadNamespace("ranger")
used <- system.time({
  forest <- ranger::ranger(x = x, y = y, num.trees = as.integer(a[4]), importance = "impurity", oob.error = FALSE,
                           num.threads = 1, seed = 1, verbose = FALSE)
  called <- predict(forest, new, num.threads = 1)$predictions
})
cat("\\n", used[1] + used[2], mean(called != all[!train, 1]), mean(lengths(forest$forest$split.varIDs)))
"""


def compare(name: str, inputs: np.ndarray, labels: np.ndarray) -> None:
    train = np.arange(len(labels)) % 5 != 0
    training = Training(inputs[train], labels[train], labels.max() + 1, np.ones((1, train.sum()), bool), seed=0)
    forest = Forest(trees=TREES).fit(training)
    error = (forest.votes(inputs[~train])[0].argmax(axis=1) != labels[~train]).mean()
    ours = seconds(lambda: Forest(trees=TREES).fit(training).votes(inputs[~train]), 2, time.process_time)
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([labels, inputs]).astype(np.float64).tofile(file := Path(folder, "values"))
        printed = subprocess.check_output(["Rscript", "-e", RANGER, *map(str, [file, *inputs.shape, TREES])], text=True)
    theirs, their_error, their_nodes = map(float, printed.split()[-3:])
    times = f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}"
    row([name, *times, f"{error:.1%}, {their_error:.1%}", f"{len(forest.tested) / TREES:.0f}, {their_nodes:.0f}"])


def main() -> None:
    heading("Fit and predict", "annlang: seconds", "ranger", "Ratio", "Held-out errors", "Nodes in a tree")
    for samples, genes in SIZES:
        matrix, classes = simulated(samples, genes)
        compare(f"{samples:,} x {genes:,}", np.ascontiguousarray(matrix), classes.factorize()[0])
        if samples == 400:
            counts = np.floor(2 ** np.ascontiguousarray(matrix))
            compare("the same as sparse counts", counts, classes.factorize()[0])


if __name__ == "__main__":
    main()
