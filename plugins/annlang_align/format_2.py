"""The alignment of models that were saved in format 2, which must keep their votes. Nothing new is trained with it.

It reads a cohort's mix of classes from a reference, or else a lone sample's class and unit from its own levels.
"""

from dataclasses import dataclass
from math import comb, log
from typing import NamedTuple, Self

import numpy as np

from annlang.plugin import Aligned, Alignment, Fitted, Floats, Mask, Scale
from annlang.plugin.aligning import BY_ITSELF, BY_REFERENCE, UNALIGNED
from annlang.plugin.matrices import gene_means
from annlang.plugin.scales import CYCLES

TINY = 1e-12
UNITS = np.arange(-6, 5) * np.log(2) / 2  # logs of a lone sample's possible units, beside the training cohorts'
STRAYS = 0.1 * 2.0 ** np.arange(8)  # how far a gene's level may stray between laboratories
STEPS = np.arange(-2.0, 3)  # in standard deviations of two log-normal factors: the classes' gap, and their spread
USUAL_GAP = 0.75
GAPS, SPREADS = USUAL_GAP * np.exp(0.35 * STEPS), 1.15 * np.exp(0.3 * STEPS)


@dataclass(frozen=True, eq=False)
class Pattern(Fitted):
    effects: Floats  # classes x genes: the class means of standard values, about their plain mean
    covariance: Floats  # of standard values, within classes
    within_class_sd: Floats  # in a cohort's unit
    breadths: Floats  # how widely each class's scores spread, beside the others'
    profiles: Floats  # genes x genes: the mean product of the training cohorts' levels, each in its own unit

    def take(self, genes: Mask) -> Self:
        square = np.ix_(genes, genes)
        return type(self)(
            self.effects[:, genes],
            self.covariance[square],
            self.within_class_sd[genes],
            self.breadths,
            self.profiles[square],
        )

    @property
    def between(self) -> Floats:
        """The covariance between classes of equal size."""
        return self.effects.T @ self.effects / len(self.effects)

    def axes(self) -> tuple[Floats, Floats]:
        """Two maps from standard values to uncorrelated ones: the scores that part the classes, and the rest."""
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance)).T
        turned = whitening @ np.linalg.svd(self.effects @ whitening)[2].T
        return turned[:, : len(self.effects) - 1], turned[:, len(self.effects) - 1 :]

    def offsets(self, centred: Floats, scales: Floats) -> tuple[Floats, float]:
        """A rough guess at what was added to all of each sample's log values, and the variance of its error."""
        weights = np.linalg.solve(self.covariance + 2 * self.between, 1 / scales)
        error = 1 / float(np.sum(weights / scales))
        return np.nan_to_num(centred / scales) @ weights * error, error

    def weights(self, standard: Floats) -> Floats:
        """How well each gene works in a cohort, 1 being usual. One that fails there no longer moves with the others."""
        softened = np.tanh(np.nan_to_num(standard) / 2)
        softened -= softened.mean(axis=0)
        products, usual = softened.T @ softened, self.covariance + self.between
        others = self.between - np.diag(np.diag(self.between))
        weights = np.ones(len(others))
        for _ in range(3):
            found, expected = (_correlations(matrix, others * weights[:, None]) for matrix in (products, usual))
            expected *= max(float(found @ expected), 0) / (expected @ expected + TINY)
            evidence = (len(standard) - 1) * expected
            weights = np.clip((1 + evidence * found) / (1 + evidence * expected), 0, 1.5)
        return weights

    def read_levels(self, levels: Floats, size: int, guesses: Floats) -> tuple[Floats, Floats]:
        """For each guess at the mean standard values of `size` samples: its log likelihood, and the guess mended."""
        misses = levels - levels.mean() - guesses * self.within_class_sd
        sampling = self.covariance * self.within_class_sd / size
        logs, pulls = [], []
        for drift in (0.05, 0.2):
            standard = self.covariance / size + (2 * drift) ** 2 * self.between
            covariance = standard * np.outer(self.within_class_sd, self.within_class_sd) + self.profiles + 1e4
            variances, axes = np.linalg.eigh(covariance)
            variances = variances + STRAYS[:, None, None] ** 2
            turned = misses @ axes
            logs.append(-(turned**2 / variances + np.log(variances)).sum(axis=2) / 2)
            pulls.append(turned / variances @ (sampling @ axes).T)
        total = np.logaddexp.reduce(np.concatenate(logs))
        chances = np.exp(np.concatenate(logs) - total)
        means = guesses + np.einsum("hg,hgi->gi", chances, np.concatenate(pulls))
        return total, means


def _correlations(covariance: Floats, sums: Floats) -> Floats:
    """Of each gene with the weighted sum in its column."""
    shared = covariance @ sums
    return np.diag(shared) / np.sqrt(np.diag(covariance) * (shared * sums).sum(axis=0) + TINY**2)


def _chances(logs: Floats) -> Floats:
    return np.exp(logs - np.logaddexp.reduce(logs, axis=None))


class Mix(NamedTuple):
    shares: Floats  # of each class
    alone: Floats  # for each class, the chance that nearly all samples are of it
    position: Floats  # times the class effects, the cohort's mean standard values
    between: Floats  # classes x classes: the covariance of the samples' such positions


def _refined(mix: Mix, pattern: Pattern, standard: Floats, levels: Floats) -> Mix:
    """`standard` is centred on the cohort's mean, and `levels` are in its unit."""
    size = len(standard)
    to_scores, to_rest = pattern.axes()
    # What does not part the classes gives the scores a unit that is the same for any mix.
    unit = np.sqrt((np.square(standard @ to_rest).sum() + size) / ((size - 1) * to_rest.shape[1] + size))
    scores, centres = standard @ to_scores / unit, pattern.effects @ to_scores
    if size > 200:
        scores = scores[np.lexsort(scores.T)[np.linspace(0, size - 1, 200).round().astype(int)]]

    mixes, log_priors = _candidates(mix.shares, min(size, 20))
    shapes, found = zip(*(_shapes(scores, gap * centres, pattern.breadths, mixes, size) for gap in GAPS), strict=True)
    positions = unit * GAPS[:, None, None] * mixes
    logs = np.array(shapes) - (STEPS[:, None] ** 2) / 2 + log_priors
    # Levels that lie nearer to 0 than sampling allows were centred, and say nothing.
    if size * np.square(levels / pattern.within_class_sd).mean() > 1:
        logs += pattern.read_levels(levels, size, np.vstack(positions) @ pattern.effects)[0].reshape(logs.shape)
    chances = _chances(logs)
    weights = (unit * GAPS) ** 2 @ chances
    return Mix(
        np.einsum("gm,gmc->c", chances, np.array(found)),
        chances.sum(axis=0) @ (mixes >= 0.9),
        np.einsum("gm,gmc->c", chances, positions),
        np.diag(weights @ mixes) - (mixes.T * weights) @ mixes,
    )


def _candidates(shares: Floats, steps: int) -> tuple[Floats, Floats]:
    """Mixes in which one class has each share from none to all, while the others keep their proportions."""
    classes = np.eye(len(shares))[: 1 if len(shares) == 2 else None]
    others = (shares + 0.01) * (1 - classes)
    others /= others.sum(axis=1, keepdims=True)
    parts = np.linspace(0, 1, steps + 1)
    mixes = parts[:, None, None] * classes + (1 - parts[:, None, None]) * others
    # A mix here is the cohort's exact make-up. Samples drawn at random would have it only by this chance.
    exact = [comb(steps, count) * part**count * (1 - part) ** (steps - count) for count, part in enumerate(parts)]
    return mixes.reshape(-1, len(shares)), np.repeat([-log(chance) for chance in exact], len(classes))


def _shapes(scores: Floats, centres: Floats, breadths: Floats, mixes: Floats, size: int) -> tuple[Floats, Floats]:
    """For each mix, the log likelihood of the centred scores, and the share of them that each class then claims."""
    axes = scores.shape[1]
    moved = scores[:, None] + mixes @ centres
    distances = np.square(moved).sum(axis=2, keepdims=True) - 2 * moved @ centres.T + np.square(centres).sum(axis=1)
    logs, claims = [], []
    for spread in SPREADS:
        widths = spread * breadths
        densities = (1 + distances / (6 * widths**2)) ** (-(8 + axes) / 2) * (mixes / breadths**axes)
        totals = densities.sum(axis=2, keepdims=True) + TINY**20
        logs.append(size * np.log(totals).mean(axis=(0, 2)) - (size - 1) * axes * np.log(spread))
        claims.append((densities / totals).mean(axis=0))
    weighed = np.array(logs) * 100 / (100 + size) - (STEPS[:, None] ** 2) / 2
    total = np.logaddexp.reduce(weighed)
    return total, np.einsum("sm,smc->mc", np.exp(weighed - total), np.array(claims))


@dataclass(frozen=True, eq=False)
class PanelAlignment(Alignment):
    effects: Floats  # classes x genes
    middle: Floats  # halfway between the classes, as the models saw them
    within_class_sd: Floats
    unit: float  # of the typical training cohort
    guides: Mask  # the genes of the pattern: all, unless the panel is very large
    pattern: Pattern

    def apply(self, matrix: Floats, cohort: int | None, reference: Floats | None) -> Aligned:
        if reference is None:
            standard = np.array([self._lone(sample) for sample in matrix]).reshape(matrix.shape)
        else:
            standard = self._by_reference(matrix, reference[~np.isnan(reference).all(axis=1)])
        route = BY_ITSELF if reference is None else BY_REFERENCE
        routes = np.where(np.isnan(standard).all(axis=1), UNALIGNED, route)
        return Aligned(((self.middle + standard) * self.within_class_sd).astype(np.float32), routes)

    def apply_to_each(self, matrix: Floats, scale: Scale | None, reference: Floats | None) -> Aligned:
        if scale == "ct":
            matrix, reference = CYCLES - matrix, None if reference is None else CYCLES - reference
        return self.apply(matrix, None, reference)

    def _guided(self, values: Floats) -> tuple[Mask, Pattern]:
        """The guides that have a value here, and their pattern."""
        known = ~np.isnan(values)
        return self.guides & known, self.pattern.take(known[self.guides])

    def _lone(self, sample: Floats) -> Floats:
        logs = _logs(sample[None], like=sample[None])[0].astype(np.float64)
        guides, pattern = self._guided(logs)
        if guides.sum() < 3 or not np.ptp(logs[guides]):
            return np.full(len(sample), np.nan)
        guesses = USUAL_GAP * pattern.effects
        readings = [pattern.read_levels(logs[guides] / unit, 1, guesses) for unit in self.unit * np.exp(UNITS)]
        likelihoods, means = map(np.array, zip(*readings, strict=True))
        chances = _chances(likelihoods - ((guides.sum() - 1) * UNITS + (UNITS / 0.7) ** 2 / 2)[:, None])
        standard = USUAL_GAP * chances.sum(axis=0) @ self.effects
        standard[guides] = np.einsum("uc,ucg->g", chances, means)
        return np.where(np.isnan(sample), np.nan, standard)

    def _by_reference(self, matrix: Floats, reference: Floats) -> Floats:
        levels, scales, offset_variance, weights, alone = self._frame(_logs(reference, like=reference))
        if alone.sum() > 0.8 and alone.max() < 0.7 * alone.sum():  # it holds one class, and it is not clear which
            return np.full(matrix.shape, np.nan)
        centred = _logs(matrix, like=reference) - levels
        guides, pattern = self._guided(levels)
        if guides.any():
            offsets, error = pattern.offsets(centred[:, guides], scales[guides])
            centred -= offsets[:, None] * offset_variance / (offset_variance + error)
        standard = centred / scales
        standard[(np.abs(standard) > 6).sum(axis=1) > matrix.shape[1] / 2] = np.nan  # on another scale
        standard *= weights
        if len(self.effects) == 1:
            return standard
        parting = np.nan_to_num(standard) @ np.linalg.pinv(self.effects, rcond=1e-4) @ self.effects
        return (parting + standard) / 2

    def _frame(self, logs: Floats) -> tuple[Floats, Floats, float, Floats, Floats]:
        """A cohort's levels, scales, variance of offsets, weights of genes, and each class's chance of being alone."""
        means, counts = gene_means(logs)
        centred, means = logs - means, np.where(counts > 0, means, np.nan)
        guides, pattern = self._guided(means)
        even, weights = np.full(len(self.effects), 1 / len(self.effects)), np.ones(len(means))
        mix = Mix(even, 0 * even, even, USUAL_GAP**2 * (np.diag(even) - np.outer(even, even)))

        def spreads() -> tuple[Floats, float]:
            """The scales within classes, given the mix, and the cohort's unit."""
            between = (self.effects * (mix.between @ self.effects)).sum(axis=0)
            squares, freedom = np.nansum(np.square(centred), axis=0) / (1 + between), np.maximum(counts - 1, 0)
            unit = np.sqrt((squares / self.within_class_sd**2).sum() / max(freedom.sum(), 1)) or self.unit
            return np.sqrt((squares + 6 * (unit * self.within_class_sd) ** 2) / (freedom + 6)), unit

        scales, unit = spreads()
        offset_variance = 0.0
        if guides.any():
            offsets, error = pattern.offsets(centred[:, guides], scales[guides])
            offset_variance = max(offsets.var(ddof=1) - error, 0)
            centred -= offsets[:, None] * offset_variance / (offset_variance + error)
            scales, unit = spreads()
        if guides.any() and len(self.effects) > 1:
            weights[guides] = pattern.weights((centred / scales)[:, guides])
            for _ in range(2 if len(self.effects) == 2 else 4):
                mix = _refined(mix, pattern, np.nan_to_num(centred / scales)[:, guides], means[guides] / unit)
                scales, unit = spreads()
        position = mix.position + 0.5 * mix.alone * len(logs) / (len(logs) + 20)
        return means - scales * (position @ self.effects) * weights, scales, offset_variance, weights, mix.alone


def _logs(matrix: Floats, like: Floats) -> Floats:
    """The values on a log scale, which format 2 judged by the look of `like`."""
    values = like[:, :: 1 + like.size // 50_000]
    values = values[~np.isnan(values)]
    if not values.any():
        return matrix
    middle, high, highest = np.quantile(values[values != 0], [0.5, 0.99, 1])
    are_counts = values.min() >= 0 and (values == values.round()).all()
    has_long_tail = values.min() > 0 and high > 3 * middle and highest > 1.75 * high
    if not (high > 32 or are_counts or has_long_tail):
        return matrix
    return np.log2(np.maximum(matrix, 0) + min(1.0, float(np.median(values[values > 0])) / 16))
