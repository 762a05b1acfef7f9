"""What a model is compared with: published scores, gene lists, random panels, and the covariates alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from annlang.model.predictor import PanelValues, Part, Predictor, Unseen, prepare
from annlang.plugin import Fitted, Floats, Indices, Keep, Scale
from annlang.plugin.guard import frozen
from annlang.plugin.matrices import gene_means
from annlang.plugin.scales import LOG_SCALES, converted, plain_scale, scale_needed
from annlang.targets.predictions import Predictions
from annlang.targets.rivals import Rival

FEWEST_TO_CENTRE = 5  # samples of a new cohort


@dataclass(frozen=True, eq=False)
class LogValues(Fitted):
    """Some genes in log2 units, as a published score expects them. A missing value takes its gene's mean."""

    columns: Indices  # of the training data
    genes: Indices  # the same, as columns of the prepared matrix
    scales: Mapping[str, Scale | None]  # what the Prepare steps make of each scale, and of "None"
    aligned: bool  # each cohort has means of its own
    means: Mapping[str, Floats] = field(default_factory=dict)  # of the training samples, by cohort

    def by_cohort(self, prepared: Unseen) -> dict[str, tuple[Indices, Floats]]:
        """Each cohort's rows and values."""
        matrix = prepared.matrix
        cohorts = np.zeros(len(matrix), np.intp) if prepared.cohorts is None else prepared.cohorts
        logs = np.empty((len(matrix), len(self.genes)))
        for cohort in np.unique(cohorts):
            rows = cohorts == cohort
            logs[rows] = _log2(matrix[rows], self.genes, self.scales[str(prepared.scales[cohort])])
        if not self.aligned:
            return {"all": (np.arange(len(logs)), logs)}
        prefix = "" if prepared.in_study else "new "
        return {f"{prefix}{one}": (np.flatnonzero(cohorts == one), logs[cohorts == one]) for one in np.unique(cohorts)}

    def apply(self, prepared: Unseen) -> tuple[Floats, Floats]:
        """The values, and the same less their cohort's means. A new cohort supplies its own."""
        values, centred = np.empty((2, len(prepared.matrix), len(self.genes)))
        for cohort, (rows, logs) in self.by_cohort(prepared).items():
            own = gene_means(logs)[0] if len(rows) >= FEWEST_TO_CENTRE else np.mean(list(self.means.values()), axis=0)
            means = self.means.get(cohort, own)
            values[rows] = np.where(np.isnan(logs), means, logs)
            centred[rows] = values[rows] - means
        return values, centred

    def inputs(self, values: Floats, rival: Rival) -> Floats:
        """From either result of `apply`: a score as one column, or else the rival's genes."""
        own = values[:, np.searchsorted(self.columns, rival.columns)]
        return own if rival.weights is None else own @ rival.weights[:, None]


def _log2(matrix: Floats, genes: Indices, scale: Scale | None) -> Floats:
    """Of some genes, on a scale where more is higher. Counts are taken per million."""
    if not (scale := scale or plain_scale(matrix)):
        raise scale_needed(matrix, "`against`")
    values = matrix[:, genes].astype(np.float64)
    if scale in LOG_SCALES:
        return -values if scale == "ct" else values
    if scale == "counts":
        return np.log2(1 + 1e6 * values / np.maximum(np.nansum(matrix, axis=1, keepdims=True), 1))
    exact = converted(values, scale, "log")
    return np.log2(1 + np.maximum(values, 0)) if exact is None else exact


@dataclass(frozen=True, eq=False)
class Rivals:
    """They read a matrix with all the training data's genes, in which any that they do not use may be missing."""

    entries: tuple[Rival, ...] = ()
    predictors: tuple[Predictor | None, ...] = ()  # for each entry that was trained; each reads its own genes alone
    preparation: tuple[Part, ...] = ()  # of the lists and the random panels, without an aligner
    log_preparation: tuple[Part, ...] = ()  # the study's steps that leave each gene in its own unit
    logs: LogValues | None = None  # for the scores, and under an aligner for all
    genes: tuple[str, ...] = ()
    covariates_alone: Predictor | None = None

    @property
    def parts(self) -> list[Part]:
        trained = filter(None, (*self.predictors, self.covariates_alone))
        return [*self.preparation, *self.log_preparation, *(part for one in trained for part in one.parts)]

    def variants(self, unseen: Unseen) -> dict[str, Predictions]:
        """For an Evaluation."""
        if self.covariates_alone is None:
            return {}
        return {"covariates": self.covariates_alone.predict(replace(unseen, reference=None)).as_repeat()}

    def votes(self, unseen: Unseen, done: int = 0) -> list[Floats]:
        """For each entry, samples x outputs; NaN where it has none.

        `done` counts the Prepare steps that the samples have been through.
        """
        found = []
        for rival, predictor, inputs in zip(self.entries, self.predictors, self.inputs(unseen, done), strict=True):
            if predictor and inputs is not None:
                found.append(predictor.predictions(PanelValues(frozen(inputs)), unseen.covariates).votes)
            elif rival.kind == "score" and inputs is not None:
                found.append(inputs)
            else:
                found.append(np.full((len(unseen.matrix), 1), np.nan))
        return found

    def inputs(self, unseen: Unseen, done: int) -> Iterator[Floats | None]:
        """For each entry, what its model reads, or a fixed score itself."""
        prepared = prepare(self.preparation[done:], frozen(unseen.matrix))
        columns, logs = kept_columns(self.preparation, unseen.matrix.shape[1]), self.logs
        if logs:
            matrix = prepare(self.log_preparation[done:], frozen(unseen.matrix))
            values, centred = logs.apply(replace(unseen, matrix=matrix))
        for rival in self.entries:
            if rival.excuse:
                yield None
            elif logs and (logs.aligned or rival.weights is not None):
                yield logs.inputs(values if rival.kind == "score" else centred, rival)
            else:
                yield prepared[:, np.searchsorted(columns, rival.columns)]


def kept_columns(preparation: Sequence[Part], genes: int) -> Indices:
    """Those of the data's columns that pass the filters."""
    columns: Indices = np.arange(genes)
    for part in preparation:
        columns = columns[part.fitted.genes] if isinstance(part.fitted, Keep) else columns
    return columns
