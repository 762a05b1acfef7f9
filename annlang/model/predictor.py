"""The fitted parts that take a sample from its values to its votes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Any

import numpy as np

from annlang.model.covariates import CovariateScaling
from annlang.model.laboratory import Laboratory
from annlang.plugin import Aligned, Arithmetic, Floats, Indices, Keep, Linear, Scale
from annlang.plugin.aligning import BY_REFERENCE, UNALIGNED
from annlang.plugin.guard import Author, frozen
from annlang.plugin.matrices import slices
from annlang.plugin.voting import softmax
from annlang.targets.predictions import Predictions, Rule, winners

NOT_ALIGNED = "it could not be aligned with the training cohorts"
_SAMPLES_AT_ONCE = 512  # so that thousands of models times thousands of samples fit in memory


@dataclass(frozen=True, eq=False)
class Part:
    author: Author
    fitted: Any  # a Transform, Keep, Alignment, Encoding or Committee


def take(matrix: Floats, genes: Indices) -> Floats:
    """Some columns, which must be ascending."""
    return matrix if len(genes) == matrix.shape[1] else frozen(matrix.take(genes, axis=1))


def prepare(parts: Sequence[Part], matrix: Floats) -> Floats:
    for part in parts:
        if isinstance(part.fitted, Keep):
            matrix = take(matrix, part.fitted.genes)
        else:
            with part.author.guarded():
                values = part.fitted.apply(matrix)
            matrix = part.author.array(values, "apply", finite=False, samples=len(matrix), genes=matrix.shape[1])
    return matrix


def align(part: Part, matrix: Floats, panel: int, scale: Scale | None, reference: Floats | None = None) -> Aligned:
    with part.author.guarded():
        found = part.author.instance(part.fitted.apply_to_each(matrix, scale, reference), Aligned, "apply")
        routes = np.broadcast_to(found.routes, len(matrix))
    values = part.author.array(found.values, "apply", finite=False, samples=len(matrix), genes=panel)
    return Aligned(values, routes, found.note)


def encode(part: Part, matrix: Floats) -> Floats:
    """Samples x inputs, with each gene's inputs side by side."""
    with part.author.guarded():
        values = part.fitted.apply(matrix)
    inputs = part.author.array(values, "apply", samples=len(matrix), genes=matrix.shape[1], width=None)
    return inputs.reshape(len(matrix), -1)


def vote(part: Part, inputs: Floats, classes: int, models: int | None = None) -> Floats:
    with part.author.guarded():
        votes = part.fitted.votes(inputs)
    return part.author.array(votes, "votes", models=models, samples=len(inputs), classes=classes)


def model_inputs(encoding: Part | None, values: Floats, covariates: Floats) -> Floats:
    """The encoded genes, if there are any, and then the covariates."""
    if encoding is None:
        return frozen(covariates)
    inputs = encode(encoding, values)
    return frozen(np.hstack([inputs, covariates])) if covariates.shape[1] else inputs


@dataclass(frozen=True, eq=False)
class Unseen:
    """Samples to predict. Nothing here tells their target."""

    matrix: Floats
    covariates: Floats | None = None
    cohorts: Indices | None = None  # without them, all samples are of cohort 0
    in_study: bool = False  # the cohorts have the study's numbers, so that a fit may know some of them
    scales: tuple[Scale | None, ...] = (None,)  # of the matrix, for each cohort's number
    reference: Floats | None = None  # other samples of the laboratory, for an aligned model of format 2


@dataclass(frozen=True, eq=False)
class PanelValues:
    """Samples x panel genes, as the encoder gets them."""

    values: Floats
    routes: np.ndarray | None = None  # under an aligner, how each sample was aligned
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Predictor:
    """Prepare steps, an aligner, a selector's transform, an encoder, a committee and a rule, in this order."""

    inputs: int  # the number of genes that it reads
    preparation: tuple[Part, ...]
    genes: Indices  # the panel, as columns of the prepared matrix
    encoding: Part | None  # None for a model of covariates alone
    committee: Part
    outputs: int
    rule: Rule
    alignment: Part | None = None
    aligned_genes: Indices | None = None  # the columns of the prepared matrix that the alignment reads
    transform: Part | None = None
    scaling: CovariateScaling = field(default_factory=CovariateScaling)
    aligned_from: Scale | None = None  # what Prepare steps give the aligner; without any, it takes each scale
    laboratory: Laboratory | None = None  # after `adapt`, in place of all that comes before the encoder
    as_one: bool = False  # a linear committee votes as one model, with the mean of its members' weights

    @property
    def parts(self) -> list[Part]:
        return list(filter(None, (*self.preparation, self.alignment, self.transform, self.encoding, self.committee)))

    @property
    def normalizes(self) -> bool:
        """Whether a Prepare step looks across genes. Only after such a step has a final model genes left to drop."""
        return any(isinstance(part.fitted, Keep) for part in self.preparation)

    @property
    def takes_any_scale(self) -> bool:
        return self.alignment is not None and self.aligned_from is None

    def leading_logarithm(self) -> Arithmetic:
        """That of a first step such as `log2`, or else no change."""
        for part in [part for part in self.preparation if not isinstance(part.fitted, Keep)][:1]:
            with part.author.guarded():
                if step := part.fitted.formula():
                    return Arithmetic(step.logged)
        return Arithmetic()

    @property
    def floor(self) -> float:
        """Below it, all values are the same to the model."""
        logged = self.leading_logarithm().logged
        return logged[0] if logged else -np.inf

    def in_laboratory(self, laboratory: Laboratory, rule: Rule) -> "Predictor":
        """The same committee, for one laboratory's values of the panel's genes."""
        genes = np.arange(len(self.genes))
        shared = self.encoding, self.committee, self.outputs, rule
        return Predictor(len(genes), (), genes, *shared, scaling=self.scaling, laboratory=laboratory, as_one=True)

    def prepared(self, unseen: Unseen, done: int = 0) -> Unseen:
        """`done` counts the Prepare steps that the samples have been through."""
        steps = self.preparation[done:]
        reference = None if unseen.reference is None else prepare(steps, frozen(unseen.reference))
        return replace(unseen, matrix=prepare(steps, frozen(unseen.matrix)), reference=reference)

    def panel_values(self, prepared: Unseen) -> PanelValues:
        if self.laboratory:
            values = frozen(self.laboratory.apply(prepared.matrix))
            return PanelValues(values, np.full(len(values), BY_REFERENCE, object))
        found = (
            self._aligned(self.alignment, prepared)
            if self.alignment
            else PanelValues(take(prepared.matrix, self.genes))
        )
        return replace(found, values=prepare([self.transform], found.values)) if self.transform else found

    def predictions(self, panel: PanelValues, covariates: Floats | None) -> Predictions:
        count = len(panel.values)
        scaled = self.scaling.apply(np.empty((count, 0)) if covariates is None else covariates)
        formula = self.formula()
        means, polls, scores = np.empty((3, count, self.outputs))
        for rows in slices(count, _SAMPLES_AT_ONCE):
            inputs = model_inputs(self.encoding, panel.values[rows], scaled[rows])
            votes = vote(self.committee, inputs, self.outputs)
            means[rows] = votes.mean(axis=0, dtype=np.float64)
            polls[rows] = (winners(votes)[..., None] == np.arange(self.outputs)).mean(axis=0)
            if formula:
                scores[rows] = formula.scores(inputs)
        if formula and self.as_one and self.outputs > 1:
            means[:] = softmax(scores)
        predictions = self.rule.decide(Predictions.of(means, polls, scores if formula else None))
        return predictions if panel.routes is None else predictions.withholding(panel.routes == UNALIGNED, NOT_ALIGNED)

    def predict(self, unseen: Unseen, done: int = 0) -> Predictions:
        return self.predictions(self.panel_values(self.prepared(unseen, done)), unseen.covariates)

    def formula(self) -> Linear | None:
        with self.committee.author.guarded():
            return self.committee.author.instance(self.committee.fitted.formula(), (Linear, NoneType), "formula")

    def _aligned(self, part: Part, prepared: Unseen) -> PanelValues:
        assert self.aligned_genes is not None
        matrix = take(prepared.matrix, self.aligned_genes)
        reference = None if prepared.reference is None else take(prepared.reference, self.aligned_genes)
        cohorts = np.zeros(len(matrix), np.intp) if prepared.cohorts is None else prepared.cohorts
        values, routes, notes = np.empty((len(matrix), len(self.genes))), np.empty(len(matrix), object), []
        for cohort in np.unique(cohorts).tolist():
            rows, scale = cohorts == cohort, self.aligned_from or prepared.scales[cohort]
            found = align(part, frozen(matrix[rows]), len(self.genes), scale, reference)
            values[rows], routes[rows] = found.values, found.routes
            notes.append(found.note)
        return PanelValues(frozen(values), routes, tuple(dict.fromkeys(filter(None, notes))))

    def input_columns(self) -> Indices:
        """The panel, as columns of the matrix that it reads."""
        columns = self.genes
        for part in reversed(self.preparation):
            if isinstance(part.fitted, Keep):
                columns = part.fitted.genes[columns]
        return columns

    def restricted(self) -> tuple[Indices, "Predictor"]:
        """The fewest input columns that give the same votes, and the predictor that reads those alone."""
        needed = read = self.genes if self.aligned_genes is None else self.aligned_genes
        later: list[Part] = []
        for position in reversed(range(len(self.preparation))):
            part = self.preparation[position]
            if isinstance(part.fitted, Keep):
                needed = part.fitted.genes[needed]
                continue
            with part.author.guarded():
                narrow = part.fitted.restrict(needed)
            if narrow is None:
                # This step needs every gene that reaches it, and the later ones only the panel.
                filters = [earlier for earlier in self.preparation[:position] if isinstance(earlier.fitted, Keep)]
                width = len(filters[-1].fitted.genes) if filters else self.inputs
                later[:0] = [part, Part(part.author, Keep(needed))]
                needed = np.arange(width)
            else:
                later.insert(0, Part(part.author, narrow))
        aligned_genes = None if self.aligned_genes is None else np.arange(len(read))
        genes = np.searchsorted(read, self.genes)
        return needed, replace(
            self, inputs=len(needed), preparation=tuple(later), genes=genes, aligned_genes=aligned_genes
        )
