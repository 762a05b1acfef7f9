"""Are new samples like the training data? A model's vote on data of the wrong kind can look perfectly sure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from annlang.model.factor_model import LEVEL, PATTERN, SPREAD, FactorModel
from annlang.plugin import Fitted, Floats, Indices, Mask
from annlang.plugin.matrices import blocks, gene_means
from annlang.reading.gene_ids import locate

ENOUGH_WITNESSES = 50  # with fewer, wrong gene ids would often pass
_SMALLEST_COHORT = 5
_KEPT_ELSEWHERE = 0.8  # the share of the genes' correlations that another platform is taken to keep
# The doubt that no number of samples removes, as all of them may share a class or a batch. Aligning removes a batch.
_LEAST_DOUBT, _LEAST_DOUBT_ALIGNED = 0.65, 0.3
_PLATFORM_LEEWAY = 1.25  # times the 95th percentile of a training cohort's own misfits
_PLATFORM_UNIT = 1.5  # a cohort that spreads so many times more or less than the typical one is in another unit
_GROSS = 1.5  # the doubt for the panel's genes by themselves, once the sentinels have passed: a rare class is no fault


@dataclass(frozen=True, eq=False)
class LogMap(Fitted):
    """How values become like logarithms."""

    knee: float  # 0 for logs; for other values, a low one, above which they are compared as logs
    level_is_free: bool = False  # the model ignores a sample's level, as under `normalize` or `panel N alone`

    @classmethod
    def fit(cls, values: Floats, logged: bool, level_is_free: bool) -> "LogMap":
        sizes = np.abs(values[np.abs(values) > 0])
        return cls(0.0 if logged else float(np.quantile(sizes, 0.1)) if len(sizes) else 1.0, level_is_free)

    def apply(self, values: Floats, typical: Floats) -> Floats:
        if not self.knee:
            return values.astype(np.float64)
        return np.arcsinh(values / np.float64(self.knee) / self._levels(values, typical))

    def expected(self, values: Floats, typical: Floats) -> Floats:
        """The typical values, at each sample's own level if the model lets that vary."""
        levels = self._levels(values, typical)
        return typical * levels if self.knee else typical + levels

    def _levels(self, values: Floats, typical: Floats) -> Floats:
        if not self.level_is_free:
            return np.full((len(values), 1), 1.0 if self.knee else 0.0)
        if not self.knee:
            return medians((values - typical).T)[:, None]
        high = (typical > 0) & (typical >= medians(typical[:, None]))  # low values are mostly noise, or 0
        ratios = medians((values[:, high] / typical[high]).T) if high.any() else np.ones(len(values))
        return np.where(ratios > 0, ratios, 1)[:, None]


@dataclass(frozen=True, eq=False)
class Platform(Fitted):
    """One training cohort's log values. A sample that fits them was measured in the same way."""

    levels: Floats
    deviations: Floats
    least_spread: float  # values in a smaller unit can lie near any levels
    most_misfit: float

    @classmethod
    def fit(cls, logs: Floats) -> "Platform":
        levels = medians(logs)
        departures = logs - levels
        variances = gene_means(np.square(departures - medians(departures.T)[:, None]))[0]
        unlimited = cls(levels, np.sqrt(variances + 0.1 * (variances.mean() or 1)), float(_spreads(logs).min()) / 2, 0)
        return replace(unlimited, most_misfit=_PLATFORM_LEEWAY * float(np.quantile(unlimited.misfits(logs), 0.95)))

    def fits(self, logs: Floats, one_file: bool) -> Mask:
        """A shift that one sample's noise would hide stands out in the medians of a whole file."""
        each = (self.misfits(logs) <= self.most_misfit) & (_spreads(logs) >= self.least_spread)
        if one_file and len(logs) >= _SMALLEST_COHORT:
            each &= self.misfits(medians(logs)[None]) <= self.most_misfit * _doubt(_LEAST_DOUBT_ALIGNED, len(logs))
        return each

    def misfits(self, logs: Floats) -> Floats:
        """The median departure, so that neither the genes of an outcome nor a few wild ones count."""
        departures = logs - self.levels
        return medians((np.abs(departures - medians(departures.T)[:, None]) / self.deviations).T)


class Verdict(NamedTuple):
    unlike: Mask
    other_scale: Mask  # of those, the samples whose level or spread is wrong; the others' ids may be
    checked: bool  # there were enough values to notice wrong gene ids


@dataclass(frozen=True, eq=False)
class InputCheck(Fitted):
    """A few panel genes tell little, so it also watches some sentinels, in the files that have them."""

    witnesses: tuple[str, ...]  # panel genes, and then sentinels
    typical: Floats  # under `align`: the cohorts' mean log levels
    log_map: LogMap | None  # None under `align`, which takes any scale, so that only correlations can be compared
    models: tuple[FactorModel, ...]  # of the panel genes, and of all the witnesses
    platforms: tuple[Platform, ...] = ()  # under `align`, for a number or a risk

    @classmethod
    def fit(cls, values: Floats, genes: Sequence[str], in_panel: int, log_map: LogMap, groups: Indices) -> "InputCheck":
        typical = medians(values)
        sizes = sorted({in_panel, len(genes)} - {0})
        models = [FactorModel.fit(log_map.apply(values[:, :size], typical[:size]), groups) for size in sizes]
        return cls(tuple(genes), typical, log_map, tuple(models))

    @classmethod
    def fit_aligned(
        cls, logs: Floats, genes: Sequence[str], groups: Indices, cohorts: Indices, with_platforms: bool
    ) -> "InputCheck":
        members = [cohorts == cohort for cohort in np.unique(cohorts)]
        standard = np.full(logs.shape, np.nan)
        for rows in members:
            standard[rows] = _standardised(logs[rows])
        levels = np.mean([medians(logs[rows]) for rows in members], axis=0)
        platforms = [Platform.fit(logs[rows]) for rows in members if with_platforms and rows.sum() >= _SMALLEST_COHORT]
        units = np.log([np.sqrt(np.mean(np.square(one.deviations))) for one in platforms])
        usual = [abs(unit - np.quantile(units, 0.5, method="lower")) < np.log(_PLATFORM_UNIT) for unit in units]
        model = FactorModel.fit(standard, groups, _KEPT_ELSEWHERE)
        return cls(tuple(genes), levels, None, (model,), tuple(compress(platforms, usual)))

    def on_known_platform(self, logs: Floats, one_file: bool) -> Mask:
        """For each sample. A panel's few genes cannot show that, so it takes many of the witnesses."""
        enough = (~np.isnan(logs)).sum(axis=1) >= min(ENOUGH_WITNESSES, len(self.witnesses) * 3 // 4)
        return enough & np.any([one.fits(logs, one_file) for one in self.platforms], axis=0)

    def witnessed(self, matrix: Floats, ids: Sequence[str]) -> Floats:
        """3 x samples x witnesses: their values in a file, and those one row before and after. NaN is absent."""
        columns = locate(self.witnesses, ids)
        own = np.where(columns < 0, np.nan, matrix[:, columns])
        beside = [matrix[:, (columns + step) % len(ids)] for step in (-1, 1)]
        return np.stack([own, *(np.where(np.isnan(own) | np.isnan(other), own, other) for other in beside)])

    def judge(self, witnessed: Floats, judged: Mask, one_file: bool) -> Verdict:
        """Each sample is judged by itself. The evidence of `one_file` adds up, and may condemn it as a whole."""
        unlike, other_scale, seen = np.zeros((3, len(judged)), bool)
        enough = bool((~np.isnan(witnessed[0])).any(axis=0).sum() >= ENOUGH_WITNESSES)
        if self.log_map is None:
            return self._judge_cohort(witnessed, judged, one_file and enough)
        for model in reversed(self.models):  # the wider one knows best
            size = len(model.means)
            counts = (~np.isnan(witnessed[0, :, :size])).sum(axis=1)
            rows = judged & (3 * counts > size)
            if not rows.any():
                continue
            values = [self.log_map.apply(one[rows, :size], self.typical[:size]) for one in witnessed]
            doubts = 1, _GROSS, _doubt(_LEAST_DOUBT, rows.sum())
            alone, grossly, together = _strays(model, self.log_map, values, counts[rows], doubts)
            in_order = model.keeps_order(values[0])
            strays = np.where(seen[rows, None], grossly, alone)
            if one_file and not seen.any() and 2 * rows.sum() > judged.sum() and together.any(axis=1).mean() > 0.5:
                rescaled = (together[:, [LEVEL, SPREAD]].any(axis=1) & in_order).mean() > 0.5
                return Verdict(np.ones(len(judged), bool), np.full(len(judged), rescaled), enough)
            other_scale[rows] |= strays[:, [LEVEL, SPREAD]].any(axis=1) & in_order & ~unlike[rows]
            unlike[rows] |= strays.any(axis=1)
            seen |= rows
        return Verdict(unlike, other_scale, enough)

    def _judge_cohort(self, logs: Floats, judged: Mask, possible: bool) -> Verdict:
        """Whether the genes rise and fall together as they did in training. The panel's alone are too few to tell."""
        model, nobody = self.models[-1], np.zeros(len(judged), bool)
        counts = (~np.isnan(logs[0, judged])).sum(axis=1)
        if not possible or judged.sum() < _SMALLEST_COHORT or 3 * np.median(counts) <= len(model.means):
            return Verdict(nobody, nobody, False)
        values, doubt = [_standardised(one[judged]) for one in logs], _doubt(_LEAST_DOUBT_ALIGNED, judged.sum())
        (strays,) = _strays(model, None, values, np.maximum(counts, 1), [doubt])
        return Verdict(np.full(len(judged), strays[:, PATTERN].mean() > 0.5), nobody, True)

    def is_reversed(self, logs: Floats) -> bool:
        """Whether the genes that were high in training are clearly the low ones here, as among delta Ct values."""
        levels, counts = gene_means(logs)
        pairs = np.array([levels, self.typical])[:, counts > 0]
        if pairs.shape[1] < 4 or not np.ptp(pairs, axis=1).all():
            return False
        correlation = np.min(np.corrcoef(np.argsort(np.argsort(pairs))))  # Spearman's
        errors = 1.645 if len(logs) >= _SMALLEST_COHORT else 2.5  # a lone sample's own class can bend its levels
        return bool(correlation < -0.3 and correlation * np.sqrt(pairs.shape[1] - 1) < -errors)


def _strays(
    model: FactorModel, log_map: LogMap | None, values: list[Floats], counts: Indices, doubts: Sequence[float]
) -> Iterator[Mask]:
    """For each doubt, samples x measures. `values` are the samples' own, and then those of the rows beside them."""
    measures, *beside = map(model.measures, values)
    for doubt in doubts:
        strays = model.strays(measures, beside, counts, doubt)
        strays[:, LEVEL] &= log_map is not None and not log_map.level_is_free
        if log_map and not log_map.knee:
            strays[:, SPREAD] |= model.lacks_logarithm(values[0], measures, counts, doubt)
        yield strays


def _spreads(logs: Floats) -> Floats:
    """Each sample's median absolute deviation."""
    return medians(np.abs(logs.T - medians(logs.T)))


def _doubt(least: float, samples: int) -> float:
    return least + (1 - least) / np.sqrt(samples)


def _standardised(logs: Floats) -> Floats:
    """One cohort's values, without its genes' levels and spreads or its samples' offsets."""
    if len(logs) < _SMALLEST_COHORT:
        return np.full(logs.shape, np.nan)
    centred = logs - gene_means(logs)[0]
    centred -= medians(centred.T)[:, None]
    return centred / np.sqrt(gene_means(np.square(centred))[0] + 1e-12)


def medians(matrix: Floats) -> Floats:
    """Of each column, as np.nanmedian, which is many times slower; 0 for a column with no value."""
    found = []
    for columns in blocks(matrix.shape[1], len(matrix)):
        ordered = np.sort(matrix[:, columns].T.copy(), axis=1)  # NaN sorts last
        last = np.maximum(np.sum(~np.isnan(ordered), axis=1) - 1, 0)
        rows = np.arange(len(ordered))
        found.append(ordered[rows, last // 2] / 2 + ordered[rows, (last + 1) // 2] / 2)
    return np.nan_to_num(np.concatenate(found))
