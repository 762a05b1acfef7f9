"""The fitted parts that take a sample from its values to its votes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Any

import numpy as np

from annlang.model.covariates import CovariateScaling
from annlang.plugin import Aligned, Floats, Indices, Keep, Linear
from annlang.plugin.aligning import UNALIGNED
from annlang.plugin.guard import Author, frozen
from annlang.plugin.matrices import slices
from annlang.targets.ballot import Ballot, Rule, winners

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


def align(part: Part, matrix: Floats, panel: int, cohort: int | None, reference: Floats | None) -> Aligned:
    with part.author.guarded():
        found = part.author.instance(part.fitted.apply(matrix, cohort, reference), Aligned, "apply")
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
    cohorts: Indices | None = None  # only an aligner looks at these; without them, all samples are of one new cohort
    in_study: bool = False  # the cohorts have the study's numbers, so that a fit may know some of them
    reference: Floats | None = None  # other samples from the same laboratory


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

    @property
    def parts(self) -> list[Part]:
        return list(filter(None, (*self.preparation, self.alignment, self.transform, self.encoding, self.committee)))

    def prepared(self, unseen: Unseen, done: int = 0) -> Unseen:
        """`done` counts the Prepare steps that the samples have been through."""
        steps = self.preparation[done:]
        reference = None if unseen.reference is None else prepare(steps, frozen(unseen.reference))
        return replace(unseen, matrix=prepare(steps, frozen(unseen.matrix)), reference=reference)

    def panel_values(self, prepared: Unseen) -> PanelValues:
        found = (
            self._aligned(self.alignment, prepared)
            if self.alignment
            else PanelValues(take(prepared.matrix, self.genes))
        )
        return replace(found, values=prepare([self.transform], found.values)) if self.transform else found

    def ballot(self, panel: PanelValues, covariates: Floats | None) -> Ballot:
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
        ballot = self.rule.decide(Ballot.of(means, polls, scores if formula else None))
        return ballot if panel.routes is None else ballot.withholding(panel.routes == UNALIGNED, NOT_ALIGNED)

    def predict(self, unseen: Unseen, done: int = 0) -> Ballot:
        return self.ballot(self.panel_values(self.prepared(unseen, done)), unseen.covariates)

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
            rows = cohorts == cohort
            found = align(part, frozen(matrix[rows]), len(self.genes), cohort if prepared.in_study else None, reference)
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
