"""`panel N alone`: a search that knows that a sample's level is unknown, and the transform that removes the level."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from annlang.plugin import Arithmetic, Context, Floats, Indices, Mask, Transform
from annlang.plugin.matrices import blocks, gene_means, varies
from annlang_panel.evidence import gene_statistics, leaders
from annlang_panel.search import Search

SHORTLIST = 1500  # the genes that the search looks at
LEVEL_VARIANCE = 10  # as a multiple of a leading gene's own: so large that only differences between genes count
BEARABLE_ERROR = 0.01  # as a share of a gene's variance: a little noise changes the calls near the boundary
OVERLAP = 0.6  # where the best gene has less of its variance within classes, few calls lie near the boundary
LEVEL_GENES = 1000  # enough to tell a sample's level
SHALLOW = 1 / 4  # the share of the usual depth at which counts must still serve


@dataclass(frozen=True, eq=False)
class OwnLevel(Transform):
    """Each value less the weighted mean of the sample's values."""

    weights: Floats  # they sum to 1
    profile: Floats  # each gene's usual distance from that mean, so that a gap in one gene does not shift the others

    def apply(self, matrix: Floats) -> Floats:
        weights = np.where(np.isnan(matrix), 0, self.weights)
        totals = np.maximum(weights.sum(axis=1), np.finfo(float).tiny)
        levels = np.nansum(weights * (matrix - self.profile), axis=1) / totals
        return (matrix - levels[:, None]).astype(np.float32)

    def formula(self) -> Arithmetic:
        return Arithmetic(shifts=float(self.weights @ self.profile), level_weights=self.weights)


class SearchAlone:
    """It studies the genes with each sample's level removed, and then adds a large variance common to all of them."""

    def __init__(self, context: Context) -> None:
        matrix = context.matrix
        levelled, stuck_errors = without_levels(matrix)
        statistics = gene_statistics(context, levelled)
        genes = matrix.shape[1]
        within, means = statistics.within[:genes], statistics.means[:, :genes]
        squares = within + np.bincount(statistics.labels, statistics.shares).astype(np.float32) @ np.square(means)
        responses = statistics.scaler.slopes * (1 - squares)  # of a scaled value to a change in level
        squared_responses = np.square(responses)
        penalties = statistics.penalties[:genes] + stuck_errors * squared_responses
        overlap = np.min((within + 1e-6) / (within + means.var(axis=0) + 1e-6))
        noise_weights = min(1, overlap / OVERLAP) ** 2 / BEARABLE_ERROR * squared_responses / np.sqrt(squares + 1e-6)

        # A gene's mean count tells enough of its error to draw up the shortlist.
        counted = are_log_counts(matrix)
        thinned = np.square(noise_weights * thinning_errors(_means(matrix)[None])) if counted else np.zeros_like(within)
        self._merits = _merits(statistics.centroids[:, :genes], within + penalties + thinned)
        self._merits[list(context.required)] = np.inf
        short = self._shortlist = np.sort(np.argpartition(-self._merits, min(SHORTLIST, genes) - 1)[:SHORTLIST])
        if counted:
            thinned[short] = np.square(noise_weights[short] * thinning_errors(matrix.take(short, axis=1)))
        penalties += thinned

        variances = within + penalties
        self._means = statistics.scaler.means
        self._precisions = squared_responses.astype(np.float64) / variances + np.finfo(np.float32).tiny
        typical = self._precisions[leaders(statistics.centroids[:, :genes].var(axis=0) / variances)].mean()
        statistics = statistics.of(short)
        statistics.penalties[: len(short)] = penalties[short]
        drifts = np.zeros_like(statistics.penalties)[None]
        drifts[0, : len(short)] = responses[short] * np.sqrt(LEVEL_VARIANCE / typical)
        self._search = Search(
            replace(statistics, drifts=drifts), np.flatnonzero(np.isin(short, context.required)).tolist()
        )

    def best(self, keep: int) -> Indices:
        genes = self._shortlist[self._search.best(keep)]
        if keep <= len(genes):
            return genes
        others = np.argsort(-self._merits, kind="stable")
        return np.append(genes, others[~np.isin(others, genes)])[:keep]

    def substitutes(self, panel: Indices) -> dict[int, Indices]:
        found = self._search.substitutes(self._search.best(len(panel)))
        return {self._shortlist[gene]: self._shortlist[others] for gene, others in found.items()}

    def transform(self, genes: Indices) -> OwnLevel:
        genes = np.sort(genes)
        weights = self._precisions[genes] / self._precisions[genes].sum()
        means = self._means[genes]
        return OwnLevel(weights, means - weights @ means)


def _means(matrix: Floats) -> Floats:
    return np.full(len(matrix), 1 / len(matrix), np.float32) @ matrix


def _merits(centroids: Floats, variances: Floats) -> Floats:
    """How far each gene sets one class apart, beside the other genes that move in its direction in that class.

    So a class with faint markers has its share of the shortlist, and so have the few genes that fall where most rise.
    """
    moves = (centroids - centroids.mean(axis=0)) / np.sqrt(variances)
    moves = np.vstack([moves, -moves] if len(centroids) > 2 else moves)
    usual = np.sort(moves, axis=1)[:, -min(SHORTLIST // len(moves) + 1, moves.shape[1])]
    return (moves - usual[:, None]).max(axis=0)


def without_levels(matrix: Floats) -> tuple[Floats, Floats]:
    """The values less their sample's level and a constant, and each gene's variance for want of following the level.

    A value at a limit of detection, such as 0 reads or 40 cycles, stays there whatever the level. Less the level, it
    would be a gauge of the loading, so it is given one value in all samples.
    """
    limits = [limit for extreme in (np.fmin, np.fmax) if (limit := _limit(matrix, extreme))]
    unmeasured = sum(limit.shares for limit in limits) + np.zeros(matrix.shape[1], np.float32)
    if np.isnan(np.ones(len(matrix), np.float32) @ matrix).any():
        unmeasured += _shares(np.isnan(matrix))
    levels = _levels(matrix, unmeasured)
    places = [(limit.ends - levels)[limit.rows] for limit in limits]
    origin = places[0].mean() if limits else 0
    levelled, errors = matrix - (levels + origin)[:, None], np.zeros(matrix.shape[1], np.float32)
    for limit, seen_at in zip(limits, places, strict=True):
        if seen_at.mean() != origin:  # the limit goes to 0, as a product with a mask is far quicker than a masked copy
            levelled -= seen_at.mean() - origin
        levelled *= limit.free
        errors += limit.shares * seen_at.var()
    levelled[:, _constant(matrix, unmeasured < 1)] = 0
    return levelled, errors


class _Limit(NamedTuple):
    ends: Floats  # each sample's most extreme value
    rows: Mask  # the samples in which that is a limit
    free: Mask  # the values that are not at it
    shares: Floats  # of each gene's values, those that are


def _limit(matrix: Floats, extreme: np.ufunc) -> _Limit | None:
    """A sample's most extreme value is a limit if several genes share it, or if no sample passes it."""
    ends = extreme.reduce(matrix, axis=1)
    free = matrix != ends[:, None]
    rows = ends == extreme.reduce(ends)
    if not rows.all() and free.size - np.count_nonzero(free) > len(free):
        rows |= [len(row) - np.count_nonzero(row) > 1 for row in free]
    if rows.sum() < 2:
        return None
    free[~rows] = True
    return _Limit(ends, rows, free, 1 - _shares(free))


def _constant(matrix: Floats, among: Mask) -> Indices:
    suspects = np.flatnonzero(among & ~varies(matrix[::5]))
    return suspects[~varies(matrix.take(suspects, axis=1))]


def _shares(marks: Mask) -> Floats:
    return marks.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(marks))) / np.float32(len(marks))


def _levels(matrix: Floats, unmeasured: Floats) -> Floats:
    """Each sample's median distance from the genes' means, over genes that are nearly always measured."""
    usable = np.flatnonzero(unmeasured <= max(0.1, np.sort(unmeasured)[len(unmeasured) // 10]))
    values = matrix.take(usable[:: -(-len(usable) // LEVEL_GENES)], axis=1)
    gaps = np.sort(values - gene_means(values)[0].astype(np.float32), axis=1)  # NaN goes last
    rows, known = np.arange(len(gaps)), (~np.isnan(gaps)).sum(axis=1, dtype=np.int16)
    return np.where(known, gaps[rows, (known - 1) // 2] + gaps[rows, known // 2], 0) / 2


def thinning_errors(matrix: Floats) -> Floats:
    """For log2(count + 1): each gene's mean squared error in a shallow run."""
    errors = np.zeros(matrix.shape[1], np.float32)
    for rows in blocks(*matrix.shape):
        logs = np.fmax(np.fmin(matrix[rows], np.float32(30)), np.float32(0))  # a gap counts as a high count
        logs *= np.log(np.float32(2))  # natural ones, as numpy has no vectorised log2 or exp2 for AVX2
        counts = np.exp(logs) - 1
        padded = counts + 1 / SHALLOW  # the + 1 does not shrink with the depth, so a low count lags behind the level
        lags, scatters = np.log(padded) - logs, counts / np.square(padded)
        errors += (1 / SHALLOW - 1) * scatters.sum(axis=0)
        errors += np.einsum("ij,ij->j", lags, lags) / 9  # lags partly cancel between rising and falling genes
    return errors / np.log(np.float32(2)) ** 2 / len(matrix)


def are_log_counts(matrix: Floats) -> bool:
    """Whether many of the values were whole. Estimated counts pass too, and so do whole intensities."""
    values = _some_values(matrix)
    small = values[(values > 0) & (values < 10)]
    return bool((np.abs(np.log2(np.exp2(small).round()) - small) < 1e-4).sum() > len(small) / 4)


def _some_values(matrix: Floats) -> Floats:
    """A thousand or fewer that have the distribution of all, and include the highest that was seen."""
    values = np.sort(matrix[:: max(1, matrix.size // 30_000)], axis=None)
    known = np.searchsorted(values, np.inf, side="right")  # NaN goes last
    return values[:known][:: -1 - known // 1000]
