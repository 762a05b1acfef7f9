"""The `align` word.

A log value is its sample's offset, plus its cohort's unit times the sum of the gene's level in that cohort, the effect
of the outcome, and noise. Training takes off each cohort's levels and unit. A new sample's are unknown, so the model is
told how levels differ between cohorts (their drift), and takes genes and weights in which the drift cancels.
"""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import (
    Aligned,
    AlignedTraining,
    Aligner,
    Alignment,
    Classes,
    Cohorts,
    Covariance,
    Floats,
    Indices,
    Mistake,
    Projection,
    Scale,
)
from annlang.plugin.aligning import BY_ITSELF, UNALIGNED, log_values, responses_of
from annlang.plugin.matrices import gene_means, varies
from annlang.plugin.scales import possible_scales, scale_needed
from annlang.plugin.targets import TARGET_KINDS

# Variances are in units of the mean gene's variance within a cohort.
LEVEL_DRIFT = 1.0  # of a gene's level between laboratories, before any two have been compared
DISAGREEMENT = 20.0  # times the variance of a gene's effect between cohorts
FAINTNESS = 3.0  # times the variance of the least expressed gene: faint genes are the first to fail on another platform
OFFSET_SD = 30  # of what is added to all of a sample's values; so large that only differences between genes count
MOST_PROFILES = 10  # principal components of the cohorts' levels
GENES_FOR_OFFSETS = 50, 2000  # the median of fewer is more biology than offset, and more add nothing
NARROW = 0.1  # a new sample is stretched if its values spread less than those of this share of the training samples
TINY = 1e-12


@dataclass(frozen=True)
class Align(Aligner):
    """Train one model on cohorts or batches that were measured differently, for use in any laboratory.

    They may hold counts, intensities, logs, ratios or Ct values, and need no `log2`, `normalize` or `scale`. The
    model scores each new sample by itself, from the panel's genes alone. `panel` and its backends choose genes and
    weights so that the differences between laboratories cancel, and the backend's `balance` is turned on.
    `annlang adapt` then fits the model to one laboratory.
    """

    word = "align"
    targets = TARGET_KINDS

    def methods(self) -> str:
        one, several = ("batch", "batches") if self.by else ("cohort", "cohorts")
        return (
            f"Log values were centred on each gene's level in their {one}, allowing for that {one}'s outcomes, and "
            f"divided by its mean standard deviation. The variation of levels between {several} was treated as noise. "
            "Each test sample was scored by itself, from the panel's genes alone."
        )

    def fit(self, training: Cohorts) -> AlignedTraining:
        return CentredCohorts(training)


@dataclass(frozen=True, eq=False)
class SampleAlignment(Alignment):
    """Takes a sample's offset, and any blend of the training cohorts' levels, off its log values."""

    unit: float  # of the typical training cohort
    noise: Covariance  # the genes' own variances, with the offset and the cohorts' levels as factors
    least_spread: float  # a sample whose log values spread less is in a smaller unit, such as log10, and is stretched

    def apply(self, matrix: Floats, cohort: int | None, reference: Floats | None) -> Aligned:
        return self.apply_to_each(matrix, None, None)

    def apply_to_each(self, matrix: Floats, scale: Scale | None, reference: Floats | None) -> Aligned:
        logs = log_values(matrix, scale).astype(np.float64)
        means, counts = gene_means(logs.T)
        centred = logs - means[:, None]
        spreads = np.sqrt(gene_means(np.square(centred).T)[0])
        stretches = np.maximum(1, self.least_spread / np.maximum(spreads, TINY))
        values = self.noise.without_factors(centred * stretches[:, None] / self.unit)
        return Aligned(values, np.where(counts < 2, UNALIGNED, BY_ITSELF))

    def formula(self) -> Projection | None:
        genes = len(self.noise.variances)
        return Projection(self.noise.without_factors(np.eye(genes) - 1 / genes) / self.unit, self.least_spread)


class CentredCohorts(AlignedTraining):
    def __init__(self, training: Cohorts) -> None:
        numbers, cohorts, sizes = np.unique(training.cohorts, return_inverse=True, return_counts=True)
        if sizes.max() < 2:
            raise Mistake(
                "No cohort or batch has two training samples, so none can be aligned.",
                "`align by` needs a column whose values are shared by several samples.",
            )
        self.has_classes = isinstance(training.target, Classes)
        members: list[Indices] = [np.flatnonzero(cohorts == cohort) for cohort in range(len(numbers))]
        responses = responses_of(training.target)
        responses = responses[:, responses.any(axis=0)] if self.has_classes else responses
        mixes = np.array([responses[rows].mean(axis=0) for rows in members])

        # Each cohort loses its genes' means, its samples' offsets and its unit.
        self.values = np.empty(training.matrix.shape, np.float32)
        means, units = np.empty((len(numbers), training.matrix.shape[1])), np.empty(len(numbers))
        for cohort, rows in enumerate(members):
            logs = _logs(training.matrix[rows], training.scales[numbers[cohort]] if training.scales else None)
            means[cohort], self.values[rows], units[cohort] = _centred(logs, responses[rows])
        self.unit = float(np.quantile(units[units > 0], 0.5, method="lower")) if units.any() else 1.0
        units[units == 0] = self.unit
        self.values /= units[cohorts, None]

        # Its levels are those means, less what its outcomes added to them.
        effects, shares, disagreement = _effects(self.values, responses - mixes[cohorts], members)
        levels, has_levels = means / units[:, None], sizes > 1
        if self.has_classes:
            # They come from its own classes' means, and a cohort of one class has none. Otherwise the model could
            # learn to tell a class by its batch.
            present = np.count_nonzero(mixes, axis=1)
            levels += shares * np.array([_midpoint(self.values[rows], responses[rows]) for rows in members])
            levels -= ((mixes > 0) / present[:, None] - 1 / mixes.shape[1]) @ effects
            has_levels = present > 1 if present.max() > 1 else has_levels
            self.values += ((mixes - 1 / mixes.shape[1]) @ effects).astype(np.float32)[cohorts]
        else:  # the engine takes the cohorts' differences off the outcome, so the values stay centred
            levels -= (mixes - responses.mean(axis=0)) @ effects
        self.levels = np.nan_to_num(levels - gene_means(levels.T)[0][:, None])[has_levels]
        self.variances = gene_means(np.square(self.values))[0] + 1e-3
        self.drift = self._drift(disagreement)

    def _drift(self, disagreement: Floats) -> Covariance:
        cohorts, genes = self.levels.shape
        profiles = self.levels / np.sqrt(cohorts)
        if cohorts > MOST_PROFILES:
            profiles = np.linalg.eigh(profiles @ profiles.T)[1].T[-MOST_PROFILES:] @ profiles
        directions = np.vstack([np.full(genes, float(OFFSET_SD)), profiles])
        if not self.has_classes:  # a number or a risk is not read against a cut-off until `adapt` has set its level
            return Covariance(np.zeros(genes), directions)
        squares = cohorts * self.levels.var(axis=0)
        level_drifts = (LEVEL_DRIFT + (squares + squares.mean()) / 2) / cohorts
        faintness = 1 - np.argsort(np.argsort(self.levels.mean(axis=0))) / genes
        variances = level_drifts + DISAGREEMENT * disagreement + FAINTNESS * faintness**2 * self.variances
        return Covariance(variances, directions)

    def carry(self, panel: Indices) -> tuple[Indices, Alignment]:
        assert self.drift is not None
        genes = np.sort(panel)
        drift = self.drift.take(genes)
        noise = Covariance(drift.variances + self.variances[genes], drift.directions)
        # A number or a risk has a level only on a training cohort's platform, so it needs no stretching.
        spread = np.quantile(_filled(self.values[:, genes]).std(axis=1), NARROW) if self.has_classes else 0
        return genes, SampleAlignment(self.unit, noise, self.unit * float(spread))


def _logs(matrix: Floats, scale: Scale | None) -> Floats:
    if scale is None and "ct" in possible_scales(matrix):  # it is not enough to know that they are logarithms
        raise scale_needed(matrix, "`align`")
    return log_values(matrix, scale, one_cohort=True)


def _centred(logs: Floats, responses: Floats) -> tuple[Floats, Floats, float]:
    """One cohort's mean for each gene, its values less those means and each sample's offset, and its unit."""
    means, counts = gene_means(logs)
    centred, varying = logs - means.astype(np.float32), varies(logs)
    fewest, most = GENES_FOR_OFFSETS
    if varying.sum() >= fewest:
        ordered = np.sort(centred[:, np.flatnonzero(varying)[:: 1 + varying.sum() // most]], axis=1)  # NaN goes last
        middles = (np.isfinite(ordered).sum(axis=1, keepdims=True) - [1, 0]) // 2
        offsets = np.nan_to_num(np.take_along_axis(ordered, middles, axis=1).mean(axis=1))
        centred -= np.outer(offsets - offsets.mean(), varying)
    filled = _filled(centred)
    axes = _axes(responses - responses.mean(axis=0))
    left = np.einsum("ij,ij->", filled, filled, dtype=np.float64) - np.square(axes.T @ filled).sum()
    freedom = np.maximum(counts[varying] - 1 - axes.shape[1], 0).sum()
    return np.where(counts > 0, means, np.nan), centred, float(np.sqrt(max(left, 0) / freedom)) if freedom else 0.0


def _midpoint(centred: Floats, classes: Floats) -> Floats:
    """The mean of a cohort's class means."""
    sizes = classes.sum(axis=0)
    shares = classes @ (1 / np.maximum(sizes, 1)) / np.count_nonzero(sizes)
    return shares.astype(np.float32) @ _filled(centred)


def _filled(centred: Floats) -> Floats:
    """With 0 for a gap. A complete matrix is not copied."""
    return np.nan_to_num(centred) if np.isnan(centred.min()) else centred


def _axes(contrasts: Floats) -> Floats:
    """Orthonormal columns that span these."""
    axes, lengths, _ = np.linalg.svd(contrasts, full_matrices=False)
    return axes[:, lengths > 1e-6].astype(np.float32)


def _effects(values: Floats, contrasts: Floats, members: list[Indices]) -> tuple[Floats, Floats, Floats]:
    """The outcome's effects within cohorts (responses x genes), the share kept of each, and their variance.

    The effects are shrunk by what chance would give a gene of that rank. A cohort's levels are its means less its mix
    of outcomes times the effects, so a lucky gene's full effect would carry a batch's mix into its test samples' calls.
    """
    filled, genes = _filled(values), values.shape[1]
    axes = _axes(contrasts)
    rank, explained = axes.shape[1], np.square(axes.T @ filled).sum(axis=0)
    totals = np.einsum("ij,ij->j", filled, filled) + TINY
    ratios = -max(len(values) - len(members) - rank, 0) * np.log(np.maximum(1 - explained / totals, 1e-6))
    luck = 2 * np.log(genes / (1 + np.argsort(np.argsort(-ratios)))) + rank
    effects = np.linalg.pinv(contrasts, rcond=1e-6).astype(np.float32) @ filled
    shares = np.maximum(0, 1 - luck / (ratios + TINY))

    # The squares that each cohort's own effects explain beyond the common ones, for one sample.
    own = [_axes(contrasts[rows]) for rows in members]
    beyond = (
        sum(np.square(one.T @ filled[rows]).sum(axis=0) for one, rows in zip(own, members, strict=True)) - explained
    )
    return effects * shares, shares, np.maximum(beyond, 0) / len(values)
