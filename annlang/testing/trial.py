"""One use of a word, through the same calls as the engine makes."""

from dataclasses import replace
from typing import Any

import numpy as np

from annlang.engine.fit import fit
from annlang.engine.samples import Samples
from annlang.engine.steps import Runner
from annlang.language.check import compile_study
from annlang.language.plan import Choice, Select, Step
from annlang.language.registry import default_registry
from annlang.model.predictor import Part, align, encode, prepare, take, vote
from annlang.plugin import (
    AlignedTraining,
    Aligner,
    Alignment,
    Backend,
    Cohorts,
    Committee,
    Encoder,
    Encoding,
    Floats,
    Indices,
    Keep,
    Prepare,
    Selector,
    Training,
    Transform,
)
from annlang.plugin.guard import Author, frozen
from annlang.stats.seeds import Place
from annlang.targets import task_for
from annlang.testing.cases import Case

MODELS = 3


class Trial:
    """A word, fitted on a case's training samples. The keywords go to a backend's Training."""

    def __init__(self, word: Prepare | Aligner | Encoder | Backend | Selector, case: Case, **training: Any) -> None:
        self.word, self.case, self.author = word, case, Author.of(word)
        # A backend comes after an encoder, which leaves no value missing.
        self.matrix = np.nan_to_num(case.matrix) if isinstance(word, Backend) else case.matrix
        self.covariates = frozen(np.random.default_rng(2).normal(size=(len(case.matrix), case.covariates)))
        if isinstance(word, Backend):
            self.matrix = np.hstack([self.matrix, self.covariates])
        self.task = task_for(case.target.take(case.training))
        self._panel = self._aligned_genes = np.arange(case.matrix.shape[1])[:8]  # for an aligner
        self._lent: list[tuple[np.ndarray, np.ndarray]] = []
        self.part = Part(self.author, self._fit(training))

    def result(self, rows: Indices | None = None, fitted: Any = None) -> Floats:
        """What the samples become, one in each row. A selector's result is the genes that it kept."""
        part = self.part if fitted is None else replace(self.part, fitted=fitted)
        matrix = self.lend(frozen(self.matrix if rows is None else self.matrix[rows]))
        if isinstance(self.word, Selector):
            return part.fitted
        if isinstance(self.word, Aligner):
            return align(part, self.lend(take(matrix, self._aligned_genes)), len(self._panel), None).values.copy()
        if isinstance(self.word, Backend):
            return vote(part, matrix, len(self.task.classes.names), MODELS).swapaxes(0, 1).copy()
        return (encode(part, matrix) if isinstance(self.word, Encoder) else prepare([part], matrix)).copy()

    def lend(self, array: np.ndarray) -> np.ndarray:
        """A read-only copy, which is watched for changes."""
        lent = array.copy()
        lent.flags.writeable = False
        self._lent.append((lent, array))
        return lent

    @property
    def inputs_untouched(self) -> bool:
        return all(np.array_equal(lent, original, equal_nan=True) for lent, original in self._lent)

    def _fit(self, training: dict[str, Any]) -> Any:
        word, author, rows = self.word, self.author, self.case.training
        matrix, labels = self.lend(frozen(self.matrix[rows])), self.lend(self.task.classes.labels)
        if isinstance(word, Selector):
            return self._select(word, matrix)
        with author.guarded():
            if isinstance(word, Backend):
                train = self.lend(np.arange(len(rows)) * MODELS // len(rows) != np.arange(MODELS)[:, None])
                training |= {"target": self.task.target, "covariates": self.case.covariates}
                job = Training(matrix, labels, len(self.task.classes.names), train, seed=1, **training)
                return author.instance(word.fit(job), Committee, "fit")
            if isinstance(word, Aligner):
                cohorts = Cohorts(matrix, self.lend(self.case.cohorts[rows]), self.task.target)
                aligned = author.instance(word.fit(cohorts), AlignedTraining, "fit")
                columns, alignment = aligned.carry(self.lend(self._panel))
                self._aligned_genes = author.columns(columns, matrix.shape[1], "the genes to align")
                return author.instance(alignment, Alignment, "carry")
            if isinstance(word, Encoder):
                word.check(matrix)
                return author.instance(word.fit(matrix), Encoding, "fit")
            fitted = author.instance(word.fit(matrix), (Transform, Keep), "fit")
        if isinstance(fitted, Keep):
            return Keep(np.sort(author.columns(fitted.genes, matrix.shape[1], "a Keep")))
        return fitted

    def _select(self, word: Selector, matrix: Floats) -> Indices:
        """As in an outer fold, between two stages of the default backend."""
        target = {"classes": "", "number": "target number y;", "survival": "target survival t e;"}[self.case.kind]
        recipe = compile_study(f"{target} roundrobin {MODELS}; retrain", default_registry()).recipe
        *first, retrain = recipe.steps
        steps = (*first, Step(word.word, None, (Choice(Select(word, None)),)), retrain)
        samples = Samples.plain(matrix, self.task.target, np.arange(len(matrix)))
        samples = replace(samples, covariates=self.covariates[self.case.training])
        return fit(Runner(replace(recipe, steps=steps), samples, Place(1))).last.narrowings[0].genes
