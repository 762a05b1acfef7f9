"""A covariance matrix of genes, in a form that stays small however many genes there are."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin.values import Fitted, Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Covariance(Fitted):
    """The matrix diag(variances) + directions.T @ directions, as in a factor model."""

    variances: Floats  # of each gene by itself
    directions: Floats  # factors x genes: how far one standard deviation of each factor moves each gene

    @classmethod
    def of(cls, centred: Floats, freedom: int) -> "Covariance":
        """By ten principal components of the rows. They leave a tenth, so that no direction seems noiseless."""
        scaled = centred / np.sqrt(max(1, freedom))
        if len(scaled) < scaled.shape[1]:
            components = np.linalg.eigh(scaled @ scaled.T)[1].T[-10:] @ scaled
        else:
            squares, axes = np.linalg.eigh(scaled.T @ scaled)
            components = (axes * np.sqrt(np.abs(squares))).T[-10:]
        totals, directions = np.square(scaled).sum(axis=0), np.sqrt(0.9) * components
        return cls(totals - np.square(directions).sum(axis=0) + 1e-3 * (totals.mean() or 1), directions)

    @property
    def totals(self) -> Floats:
        """Each gene's whole variance."""
        return self.variances + np.square(self.directions).sum(axis=0)

    def take(self, genes: Indices | Mask) -> "Covariance":
        return Covariance(self.variances[genes], self.directions[:, genes])

    def scaled(self, factors: Floats | float) -> "Covariance":
        """Of the genes' values times these factors."""
        return Covariance(self.variances * np.square(factors), self.directions * factors)

    def __add__(self, other: "Covariance") -> "Covariance":
        return Covariance(self.variances + other.variances, np.vstack([self.directions, other.directions]))

    def times(self, rows: Floats) -> Floats:
        return rows * self.variances + (rows @ self.directions.T) @ self.directions

    def solve(self, rows: Floats) -> Floats:
        """The rows times the inverse matrix, by Woodbury's identity."""
        return self.without_factors(rows) / self.variances

    def without_factors(self, rows: Floats) -> Floats:
        """Each row less what the factors are expected to have added to it, given its values that are not NaN."""
        directions, known = self.directions.astype(np.float64), ~np.isnan(rows)
        precisions = (known[:1] if known.all() else known) / self.variances  # complete rows share one matrix
        information = (precisions[:, None] * directions) @ directions.T + np.eye(len(directions))
        evidence = (np.nan_to_num(rows) * precisions) @ directions.T
        factors = (np.linalg.inv(information) @ evidence[..., None])[..., 0]
        return rows - factors @ directions
