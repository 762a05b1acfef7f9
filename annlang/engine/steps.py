"""What each kind of step does to the state of a recipe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from annlang.engine.samples import Samples
from annlang.engine.stage import Stage, StageSetup, train_stage
from annlang.language.plan import Action, GeneSet, Recipe, Select, Step, Train
from annlang.language.statements import with_options
from annlang.model.covariates import CovariateScaling
from annlang.model.predictor import Part, Predictor, prepare, take
from annlang.plugin import (
    AlignedTraining,
    Aligner,
    Alignment,
    Backend,
    Cohorts,
    Context,
    Covariance,
    Encoder,
    Floats,
    Indices,
    Keep,
    Mask,
    Mistake,
    Monitor,
    Prepare,
    Scale,
    Selection,
    Transform,
)
from annlang.plugin.guard import Author, read_only
from annlang.plugin.scales import common_scale, meaning
from annlang.plugin.training import Map
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.stats.splines import choose_knots
from annlang.stats.splits import draw_folds
from annlang.targets import AnyTask

NEAREST_GENES = 5  # what an empty selection keeps, outside the final fit
_LATEST = object()  # a key of State.memo
_SET_OPERATIONS: dict[str, Callable[..., Any]] = {"+": np.union1d, "&": np.intersect1d, "-": np.setdiff1d}


class Objection(Mistake):
    """A selection that the final fit cannot go on with."""


@dataclass(frozen=True, eq=False)
class Narrowing:
    """What one selection or `genes` statement did."""

    statement: str
    genes: Indices  # columns of the prepared matrix
    ranked: bool  # a selector chose them, and they stand best first
    note: str
    forced: bool  # it went on despite an objection


@dataclass(frozen=True, eq=False)
class State:
    """The training samples, part of the way through a recipe."""

    matrix: Floats  # prepared and aligned
    columns: Indices  # where each prepared gene stands in the data
    genes: Indices  # the current genes, as ascending columns of `matrix`
    scales: tuple[Scale | None, ...]  # of `matrix`, for each cohort
    spared: tuple[int, ...]  # columns of the data that no filter drops
    preparation: tuple[Part, ...] = ()
    aligned: Part | None = None  # what the aligner made of the training cohorts
    aligned_from: Scale | None = None  # as in Predictor
    transform: Part | None = None  # of the current genes, from the selector that chose them
    selected: tuple[Author, Selection, Indices] | None = None  # its answer, and the genes that it chose among
    sets: Mapping[str, Indices] = field(default_factory=dict)
    narrowings: tuple[Narrowing, ...] = ()
    encoder: Any = None  # the plan sets these three before they are used
    backend: Any = None
    scheme: Any = None
    stage: Stage | None = None  # the last that was trained
    position: int = 0  # of the next stage
    memo: dict[Any, Any] = field(default_factory=dict, init=False)  # work on this very state; `replace` starts anew

    def recall(self, key: Any, compute: Callable[[], Any]) -> Any:
        if key not in self.memo:
            self.memo[key] = compute()
        return self.memo[key]

    @property
    def scale(self) -> Scale | None:
        return common_scale(self.scales)

    @property
    def drift(self) -> Covariance | None:
        """Of the current genes."""
        drift = self.aligned.fitted.drift if self.aligned and not self.transform else None
        return drift and drift.take(self.genes)

    @property
    def values(self) -> Floats:
        """Of the current genes."""
        return prepare([self.transform] if self.transform else [], take(self.matrix, self.genes))


class Runner:
    """Applies steps to one set of training samples.

    The `final` fit is monitored, and stops at a selector's objection; any other fit must give an answer.
    """

    def __init__(
        self, recipe: Recipe, samples: Samples, place: Place, *, final: bool = False, parallel_map: Map = map
    ) -> None:
        self.recipe, self.samples, self.place = recipe, samples, place
        self.final, self.parallel_map = final, parallel_map
        strata = Design(samples.groups, cohorts=samples.cohorts if recipe.aligner else None).strata
        knots = choose_knots(samples.covariates, samples.target, strata)
        self.scaling = CovariateScaling.fit(samples.covariates, knots)
        self.covariates = self.scaling.apply(samples.covariates)
        every_gene = np.arange(samples.matrix.shape[1])
        self.start = State(samples.matrix, every_gene, every_gene, samples.scales, samples.spared)

    def on(self, rows: Mask, place: Place) -> "Runner":
        """For some of the samples. It shares no work with this one."""
        return Runner(self.recipe, self.samples.subset(rows), place, parallel_map=self.parallel_map)

    def apply(self, state: State, step: Step, action: Action) -> State:
        """Each state remembers its latest successor, so recipes that begin alike do their common steps once."""
        if state.memo.get(_LATEST, (None,))[0] is not action:
            state.memo.pop(_LATEST, None)  # frees its memory first
            state.memo[_LATEST] = action, self._apply(state, step, action)
        return state.memo[_LATEST][1]

    def forget(self) -> None:
        self.start.memo.clear()

    def predictor(self, state: State) -> Predictor:
        """All that the state's last stage needs to answer for a new sample."""
        assert state.stage is not None
        predictor = state.stage.predictor(self.scaling, self.samples.matrix.shape[1], state.genes)
        predictor = replace(predictor, preparation=state.preparation, transform=state.transform)
        if state.aligned is None:
            return predictor
        author = state.aligned.author
        with author.guarded():
            columns, carried = state.aligned.fitted.carry(state.genes)
        alignment = Part(author, author.instance(carried, Alignment, "carry"))
        genes = author.columns(columns, len(state.columns), "the genes to align")
        if not np.array_equal(genes, np.union1d(genes, state.genes)):
            raise author.fault("returned columns from `carry` that do not ascend, or that lack a gene of the panel")
        return replace(predictor, alignment=alignment, aligned_genes=genes, aligned_from=state.aligned_from)

    def _apply(self, state: State, step: Step, action: Action) -> State:
        match action:
            case Prepare():
                return self._prepare(state, action)
            case Aligner():
                return self._align(state, action)
            case Encoder():
                return replace(state, encoder=action)
            case Backend():
                return replace(state, backend=action)
            case Train():
                return self._train(state, action)
            case Select():
                return self._select(state, step, action)
            case GeneSet():
                return self._combine(state, step, action)

    def _task(self, state: State) -> AnyTask:
        task, cohorts = self.samples.task, self.samples.cohorts
        return task.within(cohorts) if state.aligned and np.ptp(cohorts) else task

    def _place(self, state: State, *steps: int | str) -> Place:
        return self.place.at("stage", state.position, *steps)

    def _prepare(self, state: State, word: Prepare) -> State:
        if waiting := self.samples.prepared_by[len(state.preparation) :]:
            return replace(state, preparation=(*state.preparation, waiting[0]))
        part, scales = fit_prepare(word, state.matrix, state.scales)
        columns = state.columns
        if isinstance(part.fitted, Keep):
            kept = part.fitted.genes
            if state.spared:
                kept = np.union1d(kept, np.flatnonzero(np.isin(columns, state.spared)))
            part, columns = replace(part, fitted=Keep(kept)), columns[kept]
        matrix, preparation = prepare([part], state.matrix), (*state.preparation, part)
        genes = np.arange(len(columns))
        return replace(state, matrix=matrix, columns=columns, genes=genes, scales=scales, preparation=preparation)

    def _align(self, state: State, word: Aligner) -> State:
        author, samples = Author.of(word), self.samples
        training = Cohorts(state.matrix, read_only(samples.cohorts), samples.target, state.scales)
        with author.guarded():
            aligned = author.instance(word.fit(training), AlignedTraining, "fit")
            values = aligned.values
        matrix = author.array(values, "fit", finite=False, samples=len(state.matrix), genes=len(state.columns))
        prepared = any(not isinstance(part.fitted, Keep) for part in state.preparation)
        state = replace(state, aligned=Part(author, aligned), aligned_from=state.scale if prepared else None)
        return replace(state, matrix=matrix, scales=("log",))

    def _train(self, state: State, action: Train) -> State:
        scheme, task, groups = action.scheme or state.scheme, self._task(state), self.samples.groups

        def round_robin() -> Design:
            random = self._place(state, "splits").random()
            return Design(groups, draw_folds(scheme.folds, scheme.repeats, task.strata, groups, random))

        design = self.start.recall(("splits", state.position, scheme), round_robin)
        backend = with_options(state.backend, action.options)
        candidates = len(state.columns) if any(narrowing.ranked for narrowing in state.narrowings) else 0
        setup = StageSetup(
            state.values, self.covariates, task, design, state.encoder, backend, candidates, state.scale, state.drift
        )
        stage = self._stage(state, setup, "models", Monitor() if self.final else None)
        return replace(state, scheme=scheme, backend=backend, stage=stage, position=state.position + 1)

    def _stage(self, state: State, setup: StageSetup, role: str, monitor: Monitor | None) -> Stage:
        if self.final:
            with Author.of(setup.encoder).guarded():
                setup.encoder.check(setup.values if state.transform else state.matrix)
        return train_stage(setup, self._place(state, role), self.parallel_map, monitor)

    def _twin(
        self, state: State, word: str, /, *, genes: Indices | None = None, encoder: str | None = None, **options: Any
    ) -> Stage:
        """A selector's `context.train`."""
        last = state.stage
        if last is None:
            raise Mistake(f"`{word}` needs an earlier stage.", "Put `roundrobin 10` before it.")
        if encoder is not None and encoder not in self.recipe.encoders:
            raise Mistake(f"`{word}` needs the encoder `{encoder}`.", "See `annlang words`.")
        values, drift = state.values, state.drift
        if genes is not None:
            values, drift = take(values, np.sort(genes)), drift and drift.take(np.sort(genes))
        chosen = last.setup.encoder if encoder is None else self.recipe.encoders[encoder]()
        backend = with_options(last.backend, options)
        setup = replace(last.setup, values=values, drift=drift, encoder=chosen, backend=backend)
        return self._stage(state, setup, "twin", None)

    def _select(self, state: State, step: Step, action: Select) -> State:
        samples, classes, selector, shared = self.samples, self.samples.task.classes, action.selector, state.recall
        required: Indices = np.empty(0, np.intp)
        if selector.required or selector.excluded:
            required, excluded = self._listed(state, selector.required), self._listed(state, selector.excluded)
            state = replace(state, genes=np.setdiff1d(np.union1d(state.genes, required), excluded))
            if not len(state.genes):
                raise Mistake("`without` leaves no gene to choose from.", "Shorten its list.")
        context = Context(
            matrix=take(state.matrix, state.genes),
            labels=read_only(classes.labels),
            classes=classes.names,
            groups=read_only(samples.groups),
            random=self._place(state, "select", len(state.narrowings)).random(),
            stage=state.stage if selector.needs else None,
            train=partial(self._twin, state, selector.word),
            shared=shared,
            target=self._task(state).target,
            covariates=self.covariates if self.covariates.shape[1] else None,
            cohorts=read_only(samples.cohorts) if state.aligned and np.ptp(samples.cohorts) else None,
            required=tuple(np.searchsorted(state.genes, required).tolist()),
            scale=state.scale,
            drift=state.drift,
        )
        author = Author.of(selector)
        with author.guarded():
            selection = author.instance(selector.select(context), Selection, "select")
        ranking = state.genes[author.columns(selection.ranking, len(state.genes), "a ranking")]
        if not isinstance(selection.keep, int | np.integer) or selection.keep < 0:
            raise author.fault(f"returned keep={selection.keep!r}, where a count is expected")
        selected = author, selection, state.genes
        state = replace(self._narrow(state, step, action, replace(selection, ranking=ranking)), selected=selected)
        if selection.transform is None or not selection.keep:
            return state
        return replace(state, transform=Part(author, author.instance(selection.transform, Transform, "select")))

    def substitutes(self, state: State) -> dict[int, Indices]:
        """For those of the current genes that have any, in the selector's order. All are columns of the matrix."""
        if state.selected is None:
            return {}
        author, selection, genes = state.selected
        with author.guarded():
            found = selection.substitutes() if selection.substitutes else {}
            return {int(genes[gene]): genes[list(others)] for gene, others in found.items() if len(others)}

    def substituted(self, state: State, gene: int, substitute: int) -> State:
        """The stage again, with one gene in the place of another."""
        assert state.selected is not None
        author, selection, offered = state.selected
        genes, transform = np.sort(np.where(state.genes == gene, substitute, state.genes)), None
        if selection.transform_for:
            with author.guarded():
                transform = Part(author, selection.transform_for(np.searchsorted(offered, genes)))
        again = replace(state, genes=genes, transform=transform, position=state.position - 1)
        return self._train(again, Train(None, {}))

    def _listed(self, state: State, named: Path | tuple[str, ...]) -> Indices:
        return np.flatnonzero(np.isin(state.columns, self.samples.gene_lists[named]))

    def _combine(self, state: State, step: Step, action: GeneSet) -> State:
        genes = nearest = np.empty(0, np.intp)
        for operator, term in action.terms:
            genes = _SET_OPERATIONS[operator](genes, self._members(state, term))
            nearest = genes if len(genes) else nearest
        selection = Selection(nearest if len(nearest) else state.genes, len(genes))
        return self._narrow(state, step, action, selection)

    def _members(self, state: State, term: str | Path) -> Indices:
        if isinstance(term, Path):
            return self._listed(state, term)
        built_in = {"all": np.arange(len(state.columns)), "odd": state.genes[::2], "even": state.genes[1::2]}
        return built_in[term] if term in built_in else state.sets[term]

    def _narrow(self, state: State, step: Step, action: Select | GeneSet, selection: Selection) -> State:
        objection = selection.objection
        if objection is None and selection.keep == 0:
            objection = Mistake("This step leaves no gene.", "Loosen it, or the steps before it.")
        if objection and self.final:
            raise Objection(objection.message, objection.hint, step.span)
        kept = selection.ranking[: selection.keep or NEAREST_GENES]
        genes = np.sort(kept)
        narrowing = Narrowing(step.text, kept, isinstance(action, Select), selection.note, objection is not None)
        sets = {**state.sets, action.name: genes} if action.name else state.sets
        narrowings = (*state.narrowings, narrowing)
        return replace(state, genes=genes, transform=None, selected=None, sets=sets, narrowings=narrowings)


def fit_prepare(
    word: Prepare, matrix: Floats, scales: tuple[Scale | None, ...]
) -> tuple[Part, tuple[Scale | None, ...]]:
    """The fitted step, and each cohort's scale after it."""
    author = Author.of(word)
    for scale in scales:
        if scale and word.takes and scale not in word.takes:
            raise Mistake(
                f"`{word.word}` needs {meaning(word.takes[0])}, but here the values are {meaning(scale)}.",
                "Leave the step out or move it, or correct `values` after the file's name.",
            )
    with author.guarded():
        fitted = author.instance(word.fit_on(matrix, common_scale(scales)), (Transform, Keep), "fit")
        scales = scales if isinstance(fitted, Keep) else tuple(map(word.gives, scales))
    if isinstance(fitted, Keep):
        fitted = Keep(np.sort(author.columns(fitted.genes, matrix.shape[1], "a Keep")))
    return Part(author, fitted), scales
