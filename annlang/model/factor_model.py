"""What some genes looked like in training, and how far new samples stray from that."""

from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Fitted, Floats, Indices, Mask
from annlang.plugin.matrices import gene_means, slices

# A sample's measures: how high its values lie; how widely they spread; how badly each is foretold by the others;
# and how much better that is than a guess that does not know which gene is which.
LEVEL, SPREAD, MISFIT, PATTERN = range(4)
_FEWEST_GENES = 3  # for any measure but the level
_FACTORS, _FOLDS = 20, 4
_SHRINKAGE = 25  # correlations lean towards none, as if on this many samples
_FREE = 30  # how far a sample's level may move, in a typical gene's standard deviations
_TAIL = 0.03  # not the very extremes: one freak training sample must not switch the test off
_LEEWAY = np.array([0.35, 0.15, 0.3, 0])  # new samples are never quite like the old ones
_FAINT = 0.05  # a measure that differs by less than this tells nothing
_CHANCE_GAIN = 0.7  # over the root of their number: how much better other genes' values can fit by chance
_MARGIN = 4.5  # by how much, in log-likelihood, a blind guess at a lone sample must be the better one


@dataclass(frozen=True, eq=False)
class FactorModel(Fitted):
    """A factor model of values that are logs, or like logs."""

    means: Floats
    deviations: Floats
    loadings: Floats  # genes x factors, in deviations
    usual: Floats  # each measure's low, middle and high value, in training samples that the model had not seen

    @classmethod
    def fit(cls, values: Floats, groups: Indices, trust: float = 1) -> "FactorModel":
        """`trust` is the share of the genes' correlations that new samples are expected to keep."""
        numbers = np.unique(groups, return_inverse=True)[1]
        folds = (numbers if numbers.max() >= _FOLDS else np.arange(len(values))) % _FOLDS
        unseen = [cls._of(values[folds != fold], trust).measures(values[folds == fold]) for fold in np.unique(folds)]
        usual = np.quantile(np.vstack(unseen), [_TAIL, 0.5, 1 - _TAIL], axis=0)
        # A few samples seldom show the whole range.
        return replace(cls._of(values, trust), usual=usual + (usual - usual[1]) * 6 / len(values))

    @classmethod
    def _of(cls, values: Floats, trust: float) -> "FactorModel":
        means, counts = gene_means(values)
        centred = np.nan_to_num(values - means)
        squares = np.square(centred).sum(axis=0)
        deviations = np.sqrt((squares + 3 * (squares.sum() / max(counts.sum(), 1) or 1)) / (counts + 2))
        softened = np.clip(centred / deviations, -3, 3)
        softened /= np.sqrt(np.maximum(np.square(softened).sum(axis=0), len(values)) + _SHRINKAGE)
        wide = len(values) < len(means)
        variances, axes = np.linalg.eigh(softened @ softened.T if wide else softened.T @ softened)
        kept = slice(-1 - min(_FACTORS, len(values) // 4), None)
        loadings = softened.T @ axes[:, kept] if wide else axes[:, kept] * np.sqrt(np.abs(variances[kept]))
        return cls(means, deviations, (loadings * np.sqrt(trust)).astype(np.float32), np.zeros((3, 4)))

    def measures(self, values: Floats) -> Floats:
        """Samples x measures, from the values that each sample has."""
        return np.vstack([self._measures(values[rows]) for rows in slices(len(values), 512)])

    def _measures(self, values: Floats) -> Floats:
        known = ~np.isnan(values)
        known = known[:1] if (known == known[0]).all() else known  # then one inverse serves all
        counts = np.maximum(known.sum(axis=1), 1)

        def mean(matrix: Floats) -> Floats:
            return np.where(known, matrix, 0).sum(axis=1) / counts

        # Each gene's miss when it is foretold from the others, by the leave-one-out rule of ridge regression.
        unit, precisions = self.deviations.mean(), 1 / (1 - np.square(self.loadings).sum(axis=1))
        loadings, weights = np.column_stack([_FREE * unit / self.deviations, self.loadings]), known * precisions
        size = loadings.shape[1]
        products = (loadings[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)
        inverses = np.linalg.inv((weights @ products).reshape(-1, size, size) + np.eye(size))
        standard = np.where(known, values - self.means, 0) / self.deviations
        factors = (inverses @ ((weights * standard) @ loadings)[..., None])[..., 0]
        freedom = np.maximum(1 - weights * (inverses.reshape(len(known), -1) @ products.T), 1e-9)
        misses = mean(np.abs(standard - factors @ loadings.T) * np.sqrt(precisions / freedom))
        widths = mean(np.log(self.deviations / unit / np.sqrt(precisions * freedom)))

        # The small constants keep a few values that agree by chance from looking extreme.
        own = values - mean(values)[:, None]
        blind = mean(np.abs(own)) / unit * counts / np.maximum(counts - 1, 1)
        expected = mean(np.square(self.means - mean(self.means)[:, None]) + np.square(self.deviations))
        spread = np.log(mean(np.square(own)) / np.maximum(expected, 1e-30) + 1 / counts) / 2
        pattern = np.log(blind + 1 / counts) - np.log(misses + 1 / counts) - widths
        shape = np.column_stack([spread, np.log(misses + 1 / counts), pattern])
        return np.column_stack([factors[:, 0] * _FREE, np.where(counts[:, None] < _FEWEST_GENES, 0, shape)])

    def strays(self, measures: Floats, beside: list[Floats], counts: Indices, doubt: float) -> Mask:
        """Samples x measures: whether each lies where no training sample would, given its number of values.

        A doubt of 1 suits a lone sample, and a lower one draws the limits closer. `beside` has the measures of the
        file's neighbouring rows: in a sorted file a gene is much like the next, and only those show a slip of the ids.
        """
        low, middle, high = self.usual
        reach = (1.4 * doubt * np.sqrt(len(self.means) / counts))[:, None]
        below = measures < middle - reach * (middle - low) - _LEEWAY
        above = measures > middle + reach * (high - middle) + _LEEWAY
        strays = below | above
        strays[:, MISFIT] = above[:, MISFIT]
        # A sample that fits closely, as one with all its genes at a floor may, needs no pattern.
        blind_is_better = (measures[:, PATTERN] < -_MARGIN * doubt**2 / counts) & (measures[:, MISFIT] > low[MISFIT])
        strays[:, PATTERN] = below[:, PATTERN] & blind_is_better
        for other in beside:
            gains = np.minimum(other[:, PATTERN] - measures[:, PATTERN], measures[:, MISFIT] - other[:, MISFIT])
            strays[:, PATTERN] |= gains > 2 * _MARGIN * doubt**2 / counts + _CHANCE_GAIN / np.sqrt(counts)
        strays[:, PATTERN] &= middle[PATTERN] > _FAINT  # else every alarm would be a false one
        strays[counts < _FEWEST_GENES, SPREAD:] = False
        return strays

    def keeps_order(self, values: Floats) -> Mask:
        """Whether the high genes are still mostly high, as they are on any scale. Ratios have no such order to lose."""
        if self.means.std() < self.deviations.mean():
            return np.ones(len(values), bool)
        agrees = (values > np.nanmedian(values, axis=1)[:, None]) == (self.means > np.median(self.means))
        return agrees.mean(axis=1, where=~np.isnan(values)) > 0.65

    def lacks_logarithm(self, values: Floats, measures: Floats, counts: Indices, doubt: float) -> Mask:
        """Whether each sample's logs fit clearly better. Ratios near 1 are much like their logs plus a constant."""
        positive = ~(values <= 0).any(axis=1) & (counts >= _FEWEST_GENES)
        if not positive.any():
            return positive
        values = np.where(positive[:, None], values, 1)
        jacobians = np.nansum(np.log(values * np.log(2)), axis=1) / counts
        gains = measures[:, MISFIT] - self.measures(np.log2(values))[:, MISFIT] - jacobians
        return positive & (gains > _MARGIN * doubt**2 / counts + _FAINT)
