"""Each gene's ridge penalty, from its evidence beyond what the luck of selection explains.

All genes share a small prior variance, and a few strong ones have a large one on top. Every such account of the data
is weighed by its marginal likelihood, less the price of having picked its genes from all the candidates.
"""

import numpy as np

from annlang.plugin import Floats, Indices, Numbers, Survival
from annlang.plugin.matrices import running_sums
from annlang_panel.residuals import left_by, unexplained
from annlang_panel.softening import median

MOST_STRONG = 20
# The prior variances that are tried, for standardised genes, as multiples of the noise.
SHARED = 2.0 ** np.arange(-12, 8)  # of all the genes together
STRONG = np.array([0.1, 0.5, 4])  # of one strong gene
LUCKY_FACTOR = 0.1  # beside covariates: what a gene that may be merely lucky keeps of its prior variance


def gene_penalties(genes: Floats, covariates: Floats, target: Numbers | Survival, candidates: int) -> Floats:
    """For standardised genes. Survival is judged by a regression of its martingale residuals."""
    residuals, (samples, count) = left_by(covariates, target), genes.shape
    weights = np.full(samples, residuals.weights.mean())  # each sample's own would let early events decide
    left = unexplained(np.column_stack([genes, residuals.slopes]), covariates, weights)
    columns, response = left[:, :count], left[:, count]
    strong = _strongest(columns, response, min(MOST_STRONG, count, residuals.outcomes // 4))
    shared = SHARED / count
    products, kept = _beyond_shared(columns, np.column_stack([columns[:, strong], response]), shared)
    misfits, volumes = _beyond_strong(products)
    spare = max(1, samples - 1 - covariates.shape[1])
    costs = (spare * np.log(misfits) + volumes - np.log1p(-kept).sum(axis=1)[:, None]) / 2
    costs += np.log1p(SHARED)[:, None]  # thousands of genes can pass for the noise, so a near perfect fit needs proof

    candidates, sizes = max(candidates, count), np.arange(len(strong) + 1)
    # The ways to pick so many strong genes; and for the others, Foster and George's inflation of their variance.
    costs += running_sums(np.log((candidates - sizes[:-1]) / sizes[1:]))
    costs += np.log(candidates / count) * np.square(kept).sum(axis=1)[:, None] * (1 - sizes / count)
    chances = np.exp(costs.min() - costs)
    chances /= chances.sum()

    # It is the shrinkage that is averaged: in a mean of variances, a faint chance of a large one would decide.
    information = weights.sum()
    if_weak, if_strong = (1 / (1 + information * prior) for prior in (shared, shared + STRONG[:, None]))
    lost = np.full(count, chances.sum(axis=(0, 2)) @ if_weak)
    lost[strong] += np.einsum("vsk,vs->k", chances, if_strong - if_weak)[:0:-1].cumsum()[::-1]
    return information * lost / (1 - lost)


def _strongest(columns: Floats, response: Floats, most: int) -> Indices:
    """The order in which genes are tried as strong ones: forward selection, with a slight penalty."""
    penalty = 1 / STRONG[1]
    pulls, squares = response @ columns, np.einsum("ij,ij->j", columns, columns) + penalty
    factor, taken = np.empty((most, len(pulls))), np.empty(most, np.intp)
    for step in range(most):
        best = taken[step] = (pulls * pulls / squares).argmax()
        length = squares[best] ** 0.5
        row = factor[step] = (columns[:, best] @ columns - factor[:step, best] @ factor[:step]) / length
        pulls -= pulls[best] / length * row
        squares -= row * row
        squares[best] = -np.inf
    return taken


def _beyond_shared(columns: Floats, studied: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """For each variance: the products of `studied` that a ridge fit leaves, and the share that each axis keeps."""
    wide = columns.shape[1] > len(columns)
    squares, axes = np.linalg.eigh(columns @ columns.T if wide else columns.T @ columns)
    squares = np.maximum(squares, 0)
    places = (axes * np.sqrt(squares)).T @ studied if wide else axes.T @ (columns.T @ studied)
    posteriors = 1 / (1 / variances[:, None] + squares)
    return studied.T @ studied - (places.T * posteriors[:, None]) @ places, posteriors * squares


def _beyond_strong(products: Floats) -> tuple[Floats, Floats]:
    """Strong variances x shared variances x numbers of strong genes: the squares left, and the log determinant."""
    genes = products.shape[1] - 1
    ridges = np.full((len(STRONG), 1, 1, genes + 1), 1e-6)
    ridges[..., :genes] = 1 / STRONG[:, None, None, None]
    squares = np.square(np.linalg.cholesky(products + ridges * np.eye(genes + 1)))
    pivots = np.einsum("vsii->vsi", squares)[..., :genes]
    left = squares[..., -1, ::-1].cumsum(axis=-1)[..., ::-1]
    return left, running_sums(np.log(pivots * STRONG[:, None, None]))


def standing_out(genes: Floats, covariates: Floats, labels: Indices, candidates: int) -> Floats:
    """For classes: a factor for each gene's prior variance.

    Genes that part the classes repeat each other, and are best averaged. So all factors are 1, unless the panel's
    median gene does little better than luck. Then those that beat the luckiest candidate gain, and the others lose.
    """
    samples, count = genes.shape
    members = (labels == np.unique(labels)[:, None]).T.astype(float)
    left = unexplained(np.hstack([genes, members]), covariates, np.ones(samples))
    axes, lengths, _ = np.linalg.svd(left[:, count:], full_matrices=False)
    columns, axes = left[:, :count], axes[:, lengths > 1e-3]
    explained = np.square(axes.T @ columns).sum(axis=0) / (np.einsum("ij,ij->j", columns, columns) + 1e-6)
    evidence = -samples * np.log(np.maximum(1 - explained, 1e-6)) + 1e-6  # likelihood ratios
    freedom, typical = max(1, axes.shape[1]), median(evidence)
    luckiest = 2 * np.log(max(2, candidates)) + freedom - 1
    lucky = 2 * np.log(max(1, candidates / count)) + freedom  # a panel's gene, if all candidates were noise
    doubt = min(max(2 - typical / lucky, 0), 1)
    factors = 1 + 2 * doubt * np.maximum(evidence - max(luckiest, typical), 0) / luckiest
    if covariates.size:  # lucky genes must not drown them
        return factors - doubt * (1 - LUCKY_FACTOR)
    return factors * evidence.sum() / (factors @ evidence)
