"""Steps that treat each gene by its own training values: `center`, `scale` and `impute`."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Arithmetic, Floats, Indices, Prepare, Scale, Transform
from annlang.plugin.matrices import gene_means
from annlang_prepare.summaries import gene_variances


@dataclass(frozen=True, eq=False)
class Centering(Transform):
    means: Floats

    def apply(self, matrix: Floats) -> Floats:
        return matrix - self.means

    def restrict(self, genes: Indices) -> "Centering":
        return Centering(self.means[genes])

    def formula(self) -> Arithmetic:
        return Arithmetic(shifts=-self.means)


@dataclass(frozen=True)
class Center(Prepare):
    """Subtract from each gene its mean over the training samples.

    After `log2` this turns intensities into log ratios, which `encode 3bit` and `differentiate` need.
    """

    word = "center"

    def gives(self, scale: Scale | None) -> Scale | None:
        return "ratio" if scale == "log" else _no_longer_counts(scale)

    def methods(self) -> str:
        return "Each gene was centred on its training mean."

    def fit(self, matrix: Floats) -> Centering:
        return Centering(gene_means(matrix)[0].astype(np.float32))


@dataclass(frozen=True, eq=False)
class Scaling(Transform):
    deviations: Floats

    def apply(self, matrix: Floats) -> Floats:
        return matrix / self.deviations

    def restrict(self, genes: Indices) -> "Scaling":
        return Scaling(self.deviations[genes])

    def formula(self) -> Arithmetic:
        return Arithmetic(factors=1 / self.deviations.astype(np.float64))


@dataclass(frozen=True)
class Standardize(Prepare):
    """Divide each gene by its standard deviation over the training samples.

    Quiet genes then weigh as much as loud ones. A constant gene is left as it is. For z-scores, write `center; scale`.
    """

    word = "scale"
    spoils_alone = True

    def gives(self, scale: Scale | None) -> Scale | None:
        return _no_longer_counts(scale)

    def methods(self) -> str:
        return "Each gene was divided by its standard deviation in the training samples."

    def fit(self, matrix: Floats) -> Scaling:
        deviations = np.sqrt(gene_variances(matrix)).astype(np.float32)
        return Scaling(np.where(deviations > 0, deviations, 1))


@dataclass(frozen=True, eq=False)
class Imputation(Transform):
    means: Floats

    def apply(self, matrix: Floats) -> Floats:
        filled = matrix.copy()
        np.copyto(filled, self.means, where=np.isnan(matrix))
        return filled

    def restrict(self, genes: Indices) -> "Imputation":
        return Imputation(self.means[genes])

    def formula(self) -> Arithmetic:
        return Arithmetic()


@dataclass(frozen=True)
class Impute(Prepare):
    """Fill each missing value with the gene's mean over the training samples.

    A gene with no training values is filled with 0. Every step copes with missing values, so this one is optional.
    Put it after `log2` and `filter missing`.
    """

    word = "impute"
    spoils_alone = True

    def gives(self, scale: Scale | None) -> Scale | None:
        return scale

    def methods(self) -> str:
        return "Missing values were replaced by the gene's training mean."

    def fit(self, matrix: Floats) -> Imputation:
        return Imputation(gene_means(matrix)[0].astype(np.float32))


def _no_longer_counts(scale: Scale | None) -> Scale | None:
    return "linear" if scale == "counts" else scale
