"""What a model keeps of its training values, to tell whether a new sample is fit to be predicted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annlang.model.levels import Scale, medians
from annlang.model.likeness import MOST_WITNESSES, Likeness, evenly, sentinels_among
from annlang.model.predictor import Predictor
from annlang.plugin import Fitted, Floats, Indices, Keep, Mask

_MOST_SAMPLES, _MOST_CANDIDATES = 300, 1500


class TrainingValues(NamedTuple):
    matrix: Floats  # as it was read
    genes: Sequence[str]
    rows: Indices  # the training samples
    groups: Indices  # for each row of the matrix
    cohorts: Indices
    repeated: Collection[str] = ()  # ids that another file may give to another copy


@dataclass(frozen=True, eq=False)
class Screen(Fitted):
    typical: Floats  # each input's training median, which fills in for an absent gene
    panel_values: float  # how many a training sample had, on average
    input_values: float
    flat_is_normal: bool  # some training sample had one value for all inputs, as with a single gene
    likeness: Likeness

    @classmethod
    def fit(cls, training: TrainingValues, needed: Indices, predictor: Predictor) -> "Screen":
        """`needed` are the columns that the predictor reads."""
        inputs = training.matrix[np.ix_(training.rows, needed)]
        measured = (~np.isnan(inputs)).mean(axis=0)
        typical = np.where(measured > 0, medians(inputs), np.nan)
        return cls(
            typical=typical,
            panel_values=float(measured[predictor.input_columns()].sum()),
            input_values=float(measured.sum()),
            flat_is_normal=bool(_flat(inputs, floor_of(predictor)).any()),
            likeness=fit_likeness(training, needed, typical, predictor),
        )

    def is_flat(self, matrix: Floats, floor: float = -np.inf) -> Mask:
        """As a failed array or an empty library is; or with a floor, as logs are to a model that takes its own."""
        return _flat(matrix, floor) & (not self.flat_is_normal)


def fit_likeness(training: TrainingValues, needed: Indices, typical: Floats, predictor: Predictor) -> Likeness:
    rows, genes = evenly(training.rows, _MOST_SAMPLES), training.genes
    watched = evenly(predictor.input_columns(), MOST_WITNESSES)
    panel = needed[watched]
    # A file is surest to have the genes that the model needs.
    pool = needed if len(needed) > MOST_WITNESSES else np.arange(len(genes))
    others = evenly(np.setdiff1d(pool, panel), _MOST_CANDIDATES)
    columns = np.array([*panel, *(column for column in others if genes[column] not in training.repeated)])
    values = training.matrix[np.ix_(rows, columns)]
    bright = typical.copy()  # a panel gene at its floor would not answer to a change of level
    bright[watched] = np.fmax(typical[watched], np.fmax.reduce(values[:, : len(panel)]))
    scale = None if predictor.alignment else Scale.for_model(values, bright, predictor)
    kept = np.flatnonzero(~np.isnan(values[:, : len(panel)]).all(axis=0))
    in_panel = len(kept)
    if len(columns) > len(panel):
        kept = np.append(kept, len(panel) + sentinels_among(values[:, len(panel) :]))
    names = [genes[column] for column in columns[kept]]
    return Likeness.fit(values[:, kept], names, in_panel, scale, training.groups[rows], training.cohorts[rows])


def floor_of(predictor: Predictor) -> float:
    """That of a leading `log2`, below which all values are the same to the model."""
    for part in [part for part in predictor.preparation if not isinstance(part.fitted, Keep)][:1]:
        with part.author.guarded():
            if (step := part.fitted.formula()) and step.logged:
                return step.logged[0]
    return -np.inf


def _flat(matrix: Floats, floor: float) -> Mask:
    return np.fmax.reduce(matrix, axis=1) <= np.maximum(np.fmin.reduce(matrix, axis=1), floor)
