"""How the covariates' values become a model's inputs."""

from dataclasses import dataclass, field

import numpy as np

from annlang.plugin import Fitted, Floats, Mask
from annlang.plugin.guard import frozen
from annlang.plugin.matrices import gene_means
from annlang.stats.splines import Knot, with_hinges


@dataclass(frozen=True, eq=False)
class CovariateScaling(Fitted):
    """The inputs are the covariates' columns and then a hinge for each knot, all standardised."""

    means: Floats = field(default_factory=lambda: np.empty(0))
    deviations: Floats = field(default_factory=lambda: np.empty(0))
    credible: Floats = field(default_factory=lambda: np.empty((2, 0)))  # each column's lowest and highest
    knots: tuple[Knot, ...] = ()

    @classmethod
    def fit(cls, covariates: Floats, knots: tuple[Knot, ...] = ()) -> "CovariateScaling":
        inputs = with_hinges(covariates, knots)
        means = gene_means(inputs)[0]
        deviations = np.sqrt(gene_means(np.square(inputs - means))[0])
        deviations[deviations <= 1e-9 * np.abs(means)] = np.inf
        low, high = (extreme.reduce(covariates, axis=0) for extreme in (np.fmin, np.fmax))
        leeway = np.where(high > low, high - low, np.inf)
        # A quantity such as age, which stays within one order of magnitude, cannot fall to a quarter either.
        lowest = np.where((low > 0) & (low < high) & (high < 10 * low), np.fmax(low - leeway, low / 4), low - leeway)
        return cls(means, deviations, np.array([lowest, high + leeway]), knots)

    def is_incredible(self, covariates: Floats) -> Mask:
        """For each sample: another unit, or a code for a gap, is likelier than so extreme a value."""
        return ((covariates < self.credible[0]) | (covariates > self.credible[1])).any(axis=1)

    def apply(self, covariates: Floats) -> Floats:
        """A gap gets the mean."""
        return frozen(np.nan_to_num((with_hinges(covariates, self.knots) - self.means) / self.deviations))
