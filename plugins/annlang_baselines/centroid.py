"""Nearest shrunken centroids (Tibshirani et al. 2002)."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Indices, Mask, Training, option
from annlang.plugin.matrices import blocks
from annlang.plugin.voting import NEVER, TYPICAL_LEAD
from annlang_baselines.baseline import Baseline, typical_deviation
from annlang_baselines.linear import LinearCommittee

FEW_GENES = 100


@dataclass(frozen=True)
class Centroid(Baseline):
    """Nearest shrunken centroids (PAM): a sample goes to the class whose mean profile it is closest to.

    Each gene's difference between a class and all samples is measured in standard errors and shrunk towards 0, so
    genes that differ little drop out. The default shrinkage grows with the number of genes, and never takes more than
    half of a class's largest difference. Votes are softened so that they order the samples; they are not
    probabilities. It is the fastest backend, and a good first comparison.
    """

    word = "centroid"

    shrink: float | None = option(None, least=0, help="The shrinkage (PAM's threshold); 0 keeps every gene.")

    def methods(self) -> str:
        threshold = "set from the training data" if self.shrink is None else f"of {self.shrink:g}"
        return self.described(f"nearest shrunken centroids (Tibshirani et al. 2002) with a threshold {threshold}")

    def fit(self, training: Training) -> LinearCommittee:
        models, width = len(training.train), training.inputs.shape[1]
        means = training.inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
        weights = np.empty((models, training.classes, width), np.float32)
        biases = np.empty((models, training.classes), np.float32)

        def fit_some(some: slice) -> LinearCommittee:
            return self.fit_models(training, training.train[some], means)

        batches = blocks(models, training.classes * width, 2**20)
        for some, part in zip(batches, training.map(fit_some, batches), strict=True):
            weights[some], biases[some] = part.weights, part.biases
        if training.monitor and self.shrink and not weights.any():
            training.monitor.notes.append(f"`shrink {self.shrink:g}` leaves no gene, so the models guess. Lower it.")
        return LinearCommittee(means, weights, biases)

    def fit_models(self, training: Training, train: Mask, means: Floats) -> LinearCommittee:
        members = train[:, None] & (training.labels == np.arange(training.classes)[:, None])
        counts = members.sum(axis=2)
        overall, offsets, spread = class_profiles(training.inputs, means, members)
        errors = np.sqrt(1 / np.maximum(counts, 1) - 1 / counts.sum(axis=1, keepdims=True))[:, :, None]
        differences = offsets / spread / np.where(errors > 0, errors, 1)
        sizes = np.abs(differences)
        shrink = default_shrinkage(sizes, counts) if self.shrink is None else self.shrink
        shrunken = np.copysign(np.maximum(sizes - shrink, 0), differences) * errors
        weights = shrunken / spread
        priors = 0 if self.balance else np.log(np.maximum(counts, 1))
        biases = priors - (weights * overall + shrunken**2 / 2).sum(axis=2)
        biases[counts == 0] = NEVER
        committee = LinearCommittee(means, weights.astype(np.float32), biases.astype(np.float32))
        return softened(committee, training.inputs, train)


def class_profiles(inputs: Floats, means: Floats, members: Mask) -> tuple[Floats, Floats, Floats]:
    """For each model: its mean profile (less `means`), each class's offset from that, and the spread within classes.

    `members` is models x classes x samples; the results are models x (1 or classes) x inputs.
    """
    models, classes, samples = members.shape
    membership, train = members.reshape(-1, samples).astype(np.float64), members.sum(axis=1, dtype=np.float64)
    sums, squares = np.empty((models, classes, len(means))), np.empty((models, 1, len(means)))
    for columns in blocks(len(means), samples, 2**19):
        centred = (inputs[:, columns] - means[columns]).astype(np.float64)
        sums[:, :, columns] = (membership @ centred).reshape(models, classes, -1)
        squares[:, 0, columns] = train @ np.square(centred, out=centred)
    counts = members.sum(axis=2, keepdims=True)
    total = counts.sum(axis=1, keepdims=True)
    centroids, overall = sums / np.maximum(counts, 1), sums.sum(axis=1, keepdims=True) / total
    within = squares - (sums * centroids).sum(axis=1, keepdims=True)
    within[within < 1e-10 * squares] = 0  # rounding, in a gene that is constant within each class
    spread = np.sqrt(within / np.maximum(total - (counts > 0).sum(axis=1, keepdims=True), 1))
    for deviations in spread:
        deviations += typical_deviation(deviations)
    return overall, (centroids - overall) * (counts > 0), spread


def default_shrinkage(sizes: Floats, counts: Indices) -> Floats:
    """Up to half of the weakest class's largest difference. A few genes are a chosen panel, and are hardly shrunk."""
    genes = sizes.shape[2]
    weakest_class = sizes.max(axis=2).min(axis=1, where=counts > 0, initial=np.inf)
    return weakest_class[:, None, None] / 2 * genes / (genes + FEW_GENES)


def softened(committee: LinearCommittee, inputs: Floats, train: Mask) -> LinearCommittee:
    """The same decisions with graded votes. Summing over correlated genes would make every vote 0 or 1."""
    ordered = np.sort(committee.scores(inputs), axis=2)
    leads = np.where(ordered[:, :, -2] > NEVER, ordered[:, :, -1] - ordered[:, :, -2], 0)
    typical = np.nanmedian(np.where(train, leads, np.nan), axis=1, keepdims=True)
    softness = np.maximum(typical / TYPICAL_LEAD, 1)
    return LinearCommittee(committee.means, committee.weights / softness[:, :, None], committee.biases / softness)
