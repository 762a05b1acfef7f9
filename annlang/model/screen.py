"""What a model keeps of its training values, to tell whether a new sample is fit to be predicted."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from annlang.model.input_check import InputCheck, LogMap, medians
from annlang.model.predictor import Predictor
from annlang.plugin import Fitted, Floats, Indices, Mask, Scale
from annlang.plugin.aligning import log_values
from annlang.plugin.matrices import gene_means, varies
from annlang.plugin.scales import LOG_SCALES, possible_scales

_MOST_SAMPLES, _MOST_CANDIDATES = 300, 1500
_MOST_WITNESSES = 400  # of the panel, and again of other genes
_RANKED_WITNESSES = 40  # their order is one sample's own, whatever its scale
_FEWEST_DIGITS = 12  # in all, for a sample's rounded values to be its own
FAR = 4.0  # the root mean square of a sample's genes, in standard deviations, beyond which it is out of range
FAR_ALONE = 8.0  # the same for any one gene: a failed well could decide a weighted sum by itself
MOST_LEVEL = 6.0  # on a log2 scale: 64 times more or less material than usual


class TrainingValues(NamedTuple):
    matrix: Floats  # as it was read
    genes: Sequence[str]
    rows: Indices  # the training samples
    groups: Indices  # for each row of the matrix
    cohorts: Indices
    scales: Sequence[Scale | None]  # for each cohort
    repeated: Collection[str] = ()  # ids that another file may give to another copy


@dataclass(frozen=True, eq=False)
class Ranges(Fitted):
    """A test of the panel's values, after any logarithm, that is simple enough for a calculator's cells."""

    centres: Floats
    deviations: Floats
    most_level: float  # of the mean departure from the centres; 0 where the model minds the level, so that it counts
    most_distance: float  # of the root mean square of the departures, in deviations
    most_departure: float  # of any one gene
    least_spread: float  # of a sample's values: those of the logarithms of logarithms hardly differ

    @classmethod
    def around(cls, centres: Floats, deviations: Floats, level_is_free: bool, seen: Floats) -> "Ranges":
        """The limits are widened until the samples that were `seen` lie well within them."""
        spread = np.sqrt(np.var(centres) + np.mean(np.square(deviations)))
        least_spread = 0.4 * spread * 0.01 ** (1 / max(len(centres) - 1, 1))  # a few values can agree by chance
        levels, distances, departures, spreads = cls(centres, deviations, float(level_is_free), 0, 0, 0).measures(seen)
        return cls(
            centres,
            deviations,
            max(MOST_LEVEL, 1.5 * float(np.abs(levels).max())) if level_is_free else 0.0,
            max(FAR, 1.5 * float(distances.max())),
            max(FAR_ALONE, 1.5 * float(departures.max())),
            min(float(least_spread), float(spreads.min()) / 2),
        )

    @classmethod
    def fit(cls, values: Floats, level_is_free: bool) -> "Ranges":
        centres = gene_means(values)[0]
        departures = values - centres
        if level_is_free:
            departures -= gene_means(departures.T)[0][:, None]
        variances = gene_means(np.square(departures))[0]
        return cls.around(centres, np.sqrt(variances + 0.1 * (variances.mean() or 1)), level_is_free, values)

    def measures(self, values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each sample's level, distance, largest departure and spread."""
        departures = values - self.centres
        levels = gene_means(departures.T)[0] if self.most_level else np.zeros(len(values))
        squares = np.square((departures - levels[:, None]) / self.deviations).T
        spreads = np.sqrt(gene_means(np.square(values.T - gene_means(values.T)[0]))[0])
        return levels, np.sqrt(gene_means(squares)[0]), np.sqrt(np.fmax.reduce(squares, initial=0)), spreads

    def exceeded(self, values: Floats) -> Mask:
        levels, distances, departures, spreads = self.measures(values)
        far = (np.abs(levels) > self.most_level) | (distances > self.most_distance)
        return far | (departures > self.most_departure) | (spreads < self.least_spread)


@dataclass(frozen=True, eq=False)
class Screen(Fitted):
    typical: Floats  # each input's training median, which fills in for an absent gene
    panel_values: float  # how many a training sample had, on average
    input_values: float
    flat_is_normal: bool  # some training sample had one value for all inputs, as with a single gene
    check: InputCheck | None  # None once a model without `align` is adapted to a laboratory
    ranges: Ranges | None = None  # for the calculator, and for an adapted model
    fingerprints: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # of the samples that it learnt from

    @classmethod
    def fit(cls, training: TrainingValues, needed: Indices, predictor: Predictor) -> "Screen":
        """`needed` are the columns that the predictor reads."""
        inputs = training.matrix[np.ix_(training.rows, needed)]
        measured, panel = (~np.isnan(inputs)).mean(axis=0), predictor.input_columns()
        check = _input_check(training, needed, predictor)
        own = np.flatnonzero(np.isin(training.genes, check.witnesses))
        witnessed = check.witnessed(training.matrix[np.ix_(training.rows, own)], np.take(training.genes, own).tolist())
        values = predictor.leading_logarithm().apply(inputs[:, panel]) if len(panel) <= _MOST_WITNESSES else None
        return cls(
            typical=np.where(measured > 0, medians(inputs), np.nan),
            panel_values=float(measured[panel].sum()),
            input_values=float(measured.sum()),
            flat_is_normal=bool(_flat(inputs, predictor.floor).any()),
            check=check,
            ranges=None if predictor.alignment or values is None else Ranges.fit(values, bool(predictor.transform)),
            fingerprints=np.unique(fingerprints(inputs[:, panel], witnessed)),
        )

    @property
    def log_map(self) -> LogMap | None:
        return self.check.log_map if self.check else None

    def is_flat(self, matrix: Floats, floor: float = -np.inf) -> Mask:
        """As a failed array or an empty library is; or with a floor, as logs are to a model that takes its own."""
        return _flat(matrix, floor) & (not self.flat_is_normal)

    def recognises(self, panel: Floats, witnessed: Floats | None) -> Mask:
        """Whether each sample is one that the model learnt from."""
        found = fingerprints(panel, witnessed)
        return (np.isin(found, self.fingerprints) & (found != 0)).any(axis=1)


def fingerprints(panel: Floats, witnessed: Floats | None) -> Indices:
    """For each sample, one-way hashes of the panel's rounded values, and of the order of the last witnesses.

    No value can be read back from them. They are 0 where there is too little to tell one sample from another.
    """

    def hashed(rows: Indices, telling: Mask) -> Indices:
        digests = b"".join(hashlib.blake2b(row.astype("<i8").tobytes(), digest_size=8).digest() for row in rows)
        return np.where(telling, np.frombuffer(digests, "<i8"), 0)

    values = np.nan_to_num(panel[:, :_RANKED_WITNESSES].astype(np.float32)).astype(np.float64)
    powers = np.floor(np.log10(np.where(values == 0, 1, np.abs(values))))
    rounded = np.round(values * 10 ** (3 - powers)).astype(np.int64)  # to four significant digits
    digits = (rounded[..., None] % [10, 100, 1000, 10_000] != 0).sum(axis=(1, 2))
    by_value = hashed(np.hstack([rounded, powers.astype(np.int64)]), digits >= _FEWEST_DIGITS)
    if witnessed is None or witnessed.shape[2] < _RANKED_WITNESSES:
        return by_value[:, None]
    last = witnessed[0, :, -_RANKED_WITNESSES:]
    different = (np.diff(np.sort(last)) > 0).sum(axis=1)
    return np.column_stack([by_value, hashed(np.argsort(last, kind="stable"), different >= 0.75 * _RANKED_WITNESSES)])


def _input_check(training: TrainingValues, needed: Indices, predictor: Predictor) -> InputCheck:
    rows, genes = _evenly(training.rows, _MOST_SAMPLES), training.genes
    panel = needed[_evenly(predictor.input_columns(), _MOST_WITNESSES)]
    # A file is surest to have the genes that the model needs.
    pool = needed if len(needed) > _MOST_WITNESSES else np.arange(len(genes))
    others = _evenly(np.setdiff1d(pool, panel), _MOST_CANDIDATES)
    columns = np.array([*panel, *(column for column in others if genes[column] not in training.repeated)])
    values, cohorts = training.matrix[np.ix_(rows, columns)], training.cohorts[rows]
    scales = [training.scales[cohort] or possible_scales(values[cohorts == cohort])[0] for cohort in np.unique(cohorts)]
    logged = bool(predictor.alignment) or scales[0] in LOG_SCALES
    for cohort, scale in zip(np.unique(cohorts), scales, strict=True) if predictor.alignment else ():
        values[cohorts == cohort] = log_values(values[cohorts == cohort], scale)

    kept = np.flatnonzero(~np.isnan(values[:, : len(panel)]).all(axis=0))
    in_panel = len(kept)
    if len(columns) > len(panel):
        kept = np.append(kept, len(panel) + _sentinels(values[:, len(panel) :], logged))
    names, groups = [genes[column] for column in columns[kept]], training.groups[rows]
    if predictor.alignment:
        return InputCheck.fit_aligned(values[:, kept], names, groups, cohorts, with_platforms=predictor.outputs == 1)
    log_map = LogMap.fit(values, logged, level_is_free=bool(predictor.transform) or predictor.normalizes)
    return InputCheck.fit(values[:, kept], names, in_panel, log_map, groups)


def _sentinels(values: Floats, logged: bool) -> Indices:
    """The columns that are best measured: seldom missing, and seldom at a floor such as 0 reads."""
    floor = np.fmin.reduce(values, axis=None)
    poor = (~(values > (floor if logged else max(floor, 0)))).mean(axis=0)
    return _evenly(np.flatnonzero(varies(values) & (poor <= max(0.1, np.quantile(poor, 0.2)))), _MOST_WITNESSES)


def _evenly(items: Indices, most: int) -> Indices:
    return items[np.linspace(0, len(items) - 1, min(len(items), most)).astype(np.intp)]


def _flat(matrix: Floats, floor: float) -> Mask:
    return np.fmax.reduce(matrix, axis=1) <= np.maximum(np.fmin.reduce(matrix, axis=1), floor)
