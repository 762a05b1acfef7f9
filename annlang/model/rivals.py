"""What a model is compared with: published scores, gene lists, random panels, and the covariates alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from annlang.model.predictor import Part, Predictor, Unseen, prepare
from annlang.plugin import Fitted, Floats, Indices, Scale
from annlang.plugin.guard import frozen
from annlang.plugin.matrices import gene_means
from annlang.plugin.scales import LOG_SCALES, converted, plain_scale, scale_needed
from annlang.targets.ballot import Ballot
from annlang.targets.rivals import Rival

Scales = Sequence[Scale | None]  # for each cohort's number


@dataclass(frozen=True, eq=False)
class FixedScores(Fitted):
    """Weighted sums of log2 values. A missing value takes its gene's mean."""

    scales: Mapping[str, Scale | None]  # what the Prepare steps make of each scale, and of "None"
    genes: Indices  # columns of the prepared matrix
    weights: Floats  # genes x scores
    aligned: bool  # each cohort has levels of its own
    levels: Mapping[str, Floats] = field(default_factory=dict)  # the genes' training means, by cohort

    def logs(self, prepared: Unseen, scales: Scales) -> dict[str, tuple[Indices, Floats]]:
        """Each cohort's rows and values."""
        matrix = prepared.matrix
        cohorts = np.zeros(len(matrix), np.intp) if prepared.cohorts is None else prepared.cohorts
        logs = np.empty((len(matrix), len(self.genes)))
        for cohort in np.unique(cohorts):
            rows = cohorts == cohort
            logs[rows] = _log2(matrix[rows], self.genes, self.scales[str(scales[cohort])])
        if not self.aligned:
            return {"all": (np.arange(len(logs)), logs)}
        prefix = "" if prepared.in_study else "new "
        return {f"{prefix}{one}": (np.flatnonzero(cohorts == one), logs[cohorts == one]) for one in np.unique(cohorts)}

    def apply(self, prepared: Unseen, scales: Scales) -> tuple[Floats, Floats]:
        """Samples x scores: as published, and less their cohort's mean. A new cohort supplies its own means."""
        published, centred = np.empty((2, len(prepared.matrix), self.weights.shape[1]))
        for cohort, (rows, logs) in self.logs(prepared, scales).items():
            levels = self.levels[cohort] if cohort in self.levels else gene_means(logs)[0]
            published[rows] = np.where(np.isnan(logs), levels, logs) @ self.weights
            centred[rows] = published[rows] - levels @ self.weights
        return published, centred


def _log2(matrix: Floats, genes: Indices, scale: Scale | None) -> Floats:
    """Of some genes, on a scale where more is higher. Counts are taken per million."""
    if not (scale := scale or plain_scale(matrix)):
        raise scale_needed(matrix, "A fixed score")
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
    predictors: tuple[Predictor | None, ...] = ()  # for each entry that was trained; none has Prepare steps of its own
    preparation: tuple[Part, ...] = ()  # of the lists and the random panels
    scores: FixedScores | None = None  # with a column for each entry that has weights
    score_preparation: tuple[Part, ...] = ()  # the study's steps that leave each gene in its own unit
    genes: tuple[str, ...] = ()
    covariates_alone: Predictor | None = None

    @property
    def parts(self) -> list[Part]:
        trained = filter(None, (*self.predictors, self.covariates_alone))
        return [*self.preparation, *self.score_preparation, *(part for one in trained for part in one.parts)]

    def variants(self, unseen: Unseen) -> dict[str, Ballot]:
        """For an Evaluation."""
        if self.covariates_alone is None:
            return {}
        return {"covariates": self.covariates_alone.predict(replace(unseen, reference=None)).as_repeat()}

    def votes(self, unseen: Unseen, scales: Scales, done: int = 0) -> list[Floats]:
        """For each entry, samples x outputs; NaN where it has none.

        `done` counts the Prepare steps that the samples have been through.
        """

        def prepared(steps: Sequence[Part]) -> Unseen:
            return replace(unseen, matrix=prepare(steps[done:], frozen(unseen.matrix)), scales=tuple(scales))

        none = np.empty((2, len(unseen.matrix), 0))
        published, centred = self.scores.apply(prepared(self.score_preparation), scales) if self.scores else none
        genes, scores = prepared(self.preparation), replace(unseen, matrix=centred)
        each_score, found = iter(published.T), []
        for rival, predictor in zip(self.entries, self.predictors, strict=True):
            score = None if rival.weights is None or rival.excuse else next(each_score)
            if predictor:
                found.append(predictor.predict(genes if score is None else scores).votes)
            elif score is not None and rival.kind == "score":
                found.append(score[:, None])
            else:
                found.append(np.full((len(published), 1), np.nan))
        return found
