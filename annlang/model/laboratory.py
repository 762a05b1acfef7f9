"""One laboratory's levels and unit for a panel's genes, from a few of its samples."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annlang.plugin import Classes, Covariance, Fitted, Floats, Scale, Target
from annlang.plugin.aligning import responses_of
from annlang.plugin.matrices import gene_means
from annlang.plugin.scales import LOG_SCALES
from annlang.plugin.voting import softmax
from annlang.targets.predictions import Rule

USUAL_GAP = 0.75  # effects in a new laboratory, as a share of those in training
GAIN_PRIOR = 20  # a gene's gain leans towards the usual one, as if on so many samples
COHORT_DRIFT = 0.3  # of the variance between classes: a whole laboratory can lean towards one of them
MIX_PRIOR = 2  # an unlabelled cohort's mix leans towards equal classes, as if on so many samples
EM_STEPS = 20
MOST_GENES = 1000  # of a model without `align`; a larger one is no panel for a laboratory to measure
FREE = 1e4  # the standard deviation of a sample's offset, in genes' standard deviations
TINY = 1e-12


@dataclass(frozen=True, eq=False)
class TrainingProfile(Fitted):
    """The panel's training values, as the encoder got them: centres + (responses - neutral) @ effects + noise."""

    centres: Floats
    neutral: Floats  # equal shares of the classes, or the mean response
    effects: Floats  # responses x genes
    between: Floats  # factors x genes: the variation that the effects give, with classes equally common
    within: Covariance
    drift: Covariance | None  # under `align`
    reversed: bool  # the values fall as the amount rises, as Ct values do
    rule: Rule | None = None  # learnt from adapted scores, where training had several cohorts to adapt to

    @classmethod
    def fit(
        cls, values: Floats, target: Target, scale: Scale | None, drift: Covariance | None
    ) -> "TrainingProfile | None":
        """None where the values are not logarithms, so that another laboratory's would not differ by a constant."""
        if scale not in LOG_SCALES or values.shape[1] < 2 or (drift is None and values.shape[1] > MOST_GENES):
            return None
        means, responses = gene_means(values)[0], responses_of(target)
        centred, contrasts = np.nan_to_num(values - means), responses - responses.mean(axis=0)
        effects = np.linalg.pinv(contrasts, rcond=1e-6) @ centred
        within = Covariance.of(centred - contrasts @ effects, len(values) - responses.shape[1])
        neutral, between = responses.mean(axis=0), contrasts.std() * effects
        if isinstance(target, Classes):
            neutral, between = np.full(len(effects), 1 / len(effects)), effects / np.sqrt(len(effects))
        centres = means + (neutral - responses.mean(axis=0)) @ effects
        return cls(centres, neutral, effects, between, within, drift, scale == "ct")

    @property
    def total(self) -> Covariance:
        return self.within + Covariance(np.zeros(len(self.centres)), self.between)

    @property
    def offset(self) -> Covariance:
        genes = len(self.centres)
        return Covariance(np.zeros(genes), np.full((1, genes), FREE * np.sqrt(self.within.variances.mean())))

    @property
    def level_weights(self) -> Floats:
        """The generalised least-squares estimate of what was added to all of a sample's values."""
        weights = _shrunk(self.total).solve(np.ones((1, len(self.centres))))[0]
        return weights / weights.sum()

    @property
    def signal_without_level(self) -> float:
        """The share of the outcome's signal (a squared distance) that is left when a sample's level is unknown."""
        noise = _shrunk(self.within)
        return float(
            np.sum((noise + self.offset).solve(self.between) * self.between)
            / (np.sum(noise.solve(self.between) * self.between) + TINY)
        )

    def axes(self) -> Floats:
        """Genes x axes: discriminant scores that ignore a sample's level, each with a variance of 1 within classes."""
        noise = _shrunk(self.within) + (self.drift or self.offset)
        weights = noise.solve(self.effects)
        weights -= weights.mean(axis=1, keepdims=True)
        variances, turn = np.linalg.eigh(self.within.times(weights) @ weights.T)
        real = variances > 1e-9 * variances.max()
        return weights.T @ turn[:, real] / np.sqrt(variances[real])

    def turned_logs(self, matrix: Floats, scale: Scale, pseudocount: float) -> tuple[Floats, int]:
        """A laboratory's log values in the direction of training's, and the sign that made them so."""
        direction = -1 if (scale == "ct") != self.reversed else 1
        return direction * in_log_units(matrix, scale, pseudocount), direction


def _shrunk(covariance: Covariance) -> Covariance:
    """With the correlations halved, since laboratories differ in them."""
    return covariance + Covariance(covariance.totals, covariance.directions[:0])


@dataclass(frozen=True, eq=False)
class Laboratory(Fitted):
    """Makes one laboratory's values of the panel's genes like the training values."""

    scale: Scale
    pseudocount: float  # for counts and other unlogged amounts
    levels: Floats  # each gene's log value in a neutral sample
    level_weights: Floats  # of a sample's own offset
    unit: float  # the laboratory's log units for one of training's; negative where the two run in opposite directions
    gains: Floats  # how far each gene is heeded, where 1 is usual
    centres: Floats  # of the training values

    def logs(self, matrix: Floats) -> Floats:
        return in_log_units(matrix, self.scale, self.pseudocount)

    def apply(self, matrix: Floats) -> Floats:
        departures = without_offsets(self.logs(matrix) - self.levels, self.level_weights)
        return self.centres + departures * self.gains / self.unit


def in_log_units(matrix: Floats, scale: Scale, pseudocount: float) -> Floats:
    values = matrix.astype(np.float64)
    return values if scale in LOG_SCALES else np.log2(np.maximum(values, 0) + pseudocount)


def without_offsets(departures: Floats, weights: Floats) -> Floats:
    """Each row less its weighted mean, in which a gap counts as the row's plain mean."""
    filled = np.where(np.isnan(departures), gene_means(departures.T)[0][:, None], departures)
    return departures - (filled @ weights)[:, None]


class Slope(NamedTuple):
    """How far known samples differ with their outcome, as a share of how far the training samples did."""

    value: float
    error: float  # standard


@dataclass(frozen=True, eq=False)
class LaboratoryFit:
    laboratory: Laboratory
    gap: Slope | None  # None where the samples all have one outcome
    gene_gaps: Floats  # the same for each gene: 2 x genes, of values and standard errors
    score_error: float  # of the laboratory's mean score, in standard deviations within a class


def fit_laboratory(
    profile: TrainingProfile, matrix: Floats, responses: Floats, scale: Scale, pseudocount: float
) -> LaboratoryFit:
    """`matrix` has two or more samples of the panel's genes, and `responses` their outcomes, as `responses_of` does."""
    logs, direction = profile.turned_logs(matrix, scale, pseudocount)
    means, counts = gene_means(logs)
    weights, samples = profile.level_weights, len(logs)

    # The samples' departures from their mean, and those that their outcomes would give in training.
    expected = (responses - responses.mean(axis=0)) @ profile.effects
    unit = _unit(profile, logs - means, USUAL_GAP * expected)
    found = np.nan_to_num(without_offsets(logs - means, weights)) / unit
    expected = without_offsets(expected, weights)

    # Each gene's slope on what was expected, which leans towards the usual one.
    squares, products = np.square(expected).sum(axis=0) + TINY, (expected * found).sum(axis=0)
    prior = GAIN_PRIOR * np.square(without_offsets(profile.between, weights)).sum(axis=0) + TINY
    gains = np.clip((products / USUAL_GAP + prior) / (squares + prior), 0.01, 2)
    gains /= np.average(gains, weights=prior / profile.within.totals)

    # Each gene's level in a neutral sample.
    levels = means / unit - USUAL_GAP * (responses.mean(axis=0) - profile.neutral) @ profile.effects
    if profile.drift and len(profile.neutral) > 1:  # a few samples' levels lean towards those that training foresaw
        sampling = profile.within.scaled(samples**-0.5)
        foreseen = profile.drift + Covariance(np.zeros(len(means)), np.sqrt(COHORT_DRIFT) * profile.between)
        departures = np.where(counts > 0, levels - profile.centres, np.nan)
        departures -= np.nanmean(departures)
        levels -= sampling.times(np.nan_to_num((foreseen + sampling).solve(departures[None])))[0]
    levels = np.where(counts > 0, direction * unit * levels, np.nan)
    laboratory = Laboratory(scale, pseudocount, levels, weights, direction * unit, gains, profile.centres)

    # How far the samples bear the model out.
    axes = profile.axes()
    scores, expected_scores = found @ axes, expected @ axes
    information = np.square(expected_scores).sum()
    gap = (scores * expected_scores).sum() / (information + TINY)
    # The variances about the fitted slopes lean on training's, as if on two samples.
    variance = (np.square(scores - gap * expected_scores).sum() + 2) / (max(samples - 2, 0) * axes.shape[1] + 2)
    gene_variances = (
        np.square(found - products / squares * expected).sum(axis=0) + 2 * profile.within.totals
    ) / samples
    return LaboratoryFit(
        laboratory,
        Slope(float(gap), float(np.sqrt(variance / information))) if information > 1e-6 else None,
        np.array([products / squares, np.sqrt(gene_variances / squares)]),
        float(np.sqrt(variance / samples)),
    )


def _unit(profile: TrainingProfile, centred: Floats, expected: Floats) -> float:
    """The root of the mean, over genes, of their variance here over that in training, both without offsets."""
    genes = centred.shape[1]
    even = np.full(genes, 1 / genes)
    own, shared = profile.within.variances, without_offsets(profile.within.directions, even)
    noise = own * (1 - 2 / genes) + own.mean() / genes + np.square(shared).sum(axis=0)
    freedom = np.maximum((~np.isnan(centred)).sum(axis=0) - 1, 0)
    usual = freedom * noise + np.square(without_offsets(expected, even)).sum(axis=0)
    ratios = np.nansum(np.square(without_offsets(centred, even)), axis=0)[freedom > 0] / usual[freedom > 0]
    return float(np.sqrt(ratios.mean())) if ratios.any() else 1.0


def guess_classes(profile: TrainingProfile, matrix: Floats, scale: Scale, pseudocount: float) -> tuple[Floats, float]:
    """Samples x classes, for an unlabelled cohort; and the distance between its groups, as a share of training's.

    It fits a mixture of normal distributions to the discriminant scores, by EM. Their centres are those of the
    training classes, but for one shift and one factor.
    """
    logs = profile.turned_logs(matrix, scale, pseudocount)[0]
    centred, axes = logs - gene_means(logs)[0], profile.axes()
    scores, centres = np.nan_to_num(without_offsets(centred, profile.level_weights)) @ axes, profile.effects @ axes
    gap = np.sqrt(np.square(scores).mean() / (1 + np.square(centres).mean()))
    means, variance, mix = gap * centres, gap**2, profile.neutral
    for _ in range(EM_STEPS):
        distances = np.square(means).sum(axis=1) - 2 * scores @ means.T
        chances = softmax(np.log(mix) - distances / (2 * variance + TINY))
        sizes = chances.sum(axis=0)
        moved = centres - sizes @ centres / len(scores)
        explained = (chances @ moved * scores).sum()
        gap = explained / (sizes @ np.square(moved).sum(axis=1) + TINY)
        means, variance = gap * moved, (np.square(scores).sum() - gap * explained) / scores.size
        mix = (sizes + MIX_PRIOR * profile.neutral) / (len(scores) + MIX_PRIOR)
    unit = _unit(profile, centred, USUAL_GAP * (chances - chances.mean(axis=0)) @ profile.effects)
    return chances, float(gap / unit)
