"""Forward selection for a ridge-penalised linear discriminant.

Two classes lie a squared distance d' (W + P)^-1 d apart, where d is the difference of their means, W the covariance
within classes and P a diagonal of penalties. Each step adds the gene that most lowers the sum, over pairs of classes,
of exp(-STEEPNESS * distance): a stand-in for the error, which turns the search to the pairs that are still confused.
One new row of the Cholesky factor of W + P updates every gene's gain, so a step is one pass over the matrix.
"""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Indices
from annlang_panel.agreement import agreement
from annlang_panel.softening import caution, fit_softening

STEEPNESS = 0.4
LEADERS = 200  # the best single genes, which set the scale of the penalties
SAME_GENE = 0.95  # a correlation within classes above which a gene only repeats another
MOST_STEPS = 200  # later genes are ranked by what they add to these
MOST_PAIRS = 100  # with many classes, a step looks at the most confused pairs alone


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that the search needs, whatever the size of the panel."""

    values: Floats  # samples x genes, softened
    labels: Indices  # from 0, with no class absent
    means: Floats  # classes x genes
    within: Floats  # each gene's variance within classes
    penalties: Floats  # infinite for a gene that does not vary


def gather_evidence(matrix: Floats, labels: Indices, cohorts: Indices | None = None) -> Evidence:
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    softening = fit_softening(matrix)
    values = softening.apply(matrix)
    members = labels == np.arange(len(counts))[:, None]
    means = (members / counts[:, None]).astype(np.float32) @ values
    shares = (counts / len(labels)).astype(np.float32)
    between = shares @ np.square(means - shares @ means)
    within = np.maximum(np.einsum("ij,ij->j", values, values) / len(labels) - shares @ np.square(means), 0)

    penalties = np.full(len(within), np.inf, np.float32)
    varies = softening.deviations > 0
    if varies.any():
        total = (between + within)[varies]
        explained = between[varies] / total
        trust = _trust(softening.deviations[varies] * np.sqrt(total), explained, len(labels), len(counts))
        if cohorts is not None:
            trust *= agreement(values, labels, cohorts)[varies]
        leaders = np.argsort(-explained * trust, kind="stable")[:LEADERS]
        penalties[varies] = caution(len(labels)) * total * trust[leaders].mean() / trust
    return Evidence(values, labels, means, within, penalties)


def _trust(deviations: Floats, explained: Floats, samples: int, classes: int) -> Floats:
    """From 0 to 1 for each gene. Large changes recur in new samples more often than small ones of equal p-value."""
    genes = len(deviations)
    loudness = deviations.astype(np.float64) / np.median(deviations)
    # A quiet gene that parts the classes far better than the luckiest gene could is trusted like the median gene.
    likelihood_ratio = -samples * np.log(np.maximum(1 - explained, 1e-6))
    luckiest = max(2 * np.log(genes) + classes - 1, 1)
    loudness = np.maximum(loudness, np.clip(likelihood_ratio / luckiest - 1, 1e-6, 1))
    # The more genes there are, the more of them look good by chance, and the more loudness counts.
    return np.square(loudness / (loudness + genes**0.5 / 20))


def rank_genes(evidence: Evidence, keep: int) -> Indices:
    """All genes: up to `keep` in the order of their choice, and then the others by what each would add to those."""
    values, labels, means = evidence.values, evidence.labels, evidence.means
    samples, genes = values.shape
    counts = np.bincount(labels)
    first, second = np.triu_indices(len(counts), 1)
    log_confusions = np.log(counts[first] * counts[second]) / 2

    # Both are what is left of each gene once the chosen genes have explained what they can.
    offsets, variances = means.copy(), evidence.within + evidence.penalties
    steps = min(keep, MOST_STEPS, int(np.isfinite(variances).sum()))
    factor = np.empty((steps, genes), np.float32)
    spreads = np.sqrt(evidence.within)
    # Genes of a lower tier go first: fresh ones, repeats of a chosen gene, constant ones, and the chosen themselves.
    tiers = np.where(np.isfinite(variances), 0, 2).astype(np.float32)
    chosen = np.empty(steps, np.intp)

    def confusion_left() -> Floats:
        """From 0 to 1 for each gene, were it the next."""
        pairs = np.argsort(-log_confusions, kind="stable")[:MOST_PAIRS]
        weights = np.exp(log_confusions[pairs] - log_confusions.max(initial=-np.inf))
        gaps = offsets[first[pairs]]
        gaps -= offsets[second[pairs]]
        gaps *= gaps
        gaps *= -STEEPNESS / variances
        return (weights / weights.sum()).astype(np.float32) @ np.exp(gaps, out=gaps)

    for step in range(steps):
        gene = chosen[step] = np.argmin(confusion_left() + 2 * tiers)
        covariances = (values[:, gene] - means[labels, gene]) @ values / samples
        tiers[(np.abs(covariances) > SAME_GENE * spreads[gene] * spreads + 1e-6) & (tiers == 0)] = 1
        tiers[gene] = 3
        deviation = np.sqrt(variances[gene])
        factor[step] = (covariances - factor[:step, gene] @ factor[:step]) / deviation
        places = offsets[:, gene] / deviation
        log_confusions -= STEEPNESS * np.square(places[first] - places[second])
        offsets -= places[:, None] * factor[step]
        variances = np.maximum(variances - np.square(factor[step]), evidence.penalties)
    others = np.lexsort((confusion_left(), tiers))[: genes - steps]
    return np.concatenate([chosen, others])
