"""What each kind of step does to the state of a recipe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from annlang.engine.samples import Samples
from annlang.engine.stage import Lesson, Stage, train_stage
from annlang.language.core_words import RoundRobin
from annlang.language.plan import Action, GeneSet, Recipe, Select, Step, Train
from annlang.language.statements import with_options
from annlang.model.predictor import Part, prepare, take
from annlang.plugin import (
    Aligner,
    Backend,
    Cohorts,
    Context,
    Covariance,
    Encoder,
    Floats,
    Footing,
    Indices,
    Keep,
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
from annlang.stats.splits import draw_folds
from annlang.targets import AnyTask

NEAREST_GENES = 5  # what an empty selection keeps, outside the final fit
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
    matrix: Floats  # prepared and aligned
    columns: Indices  # where each prepared gene stands in the data
    genes: Indices  # the current genes, as ascending columns of `matrix`
    scales: tuple[Scale | None, ...]  # of `matrix`, for each cohort
    preparation: tuple[Part, ...] = ()
    footing: tuple[Author, Footing] | None = None
    aligned_from: Scale | None = None  # as in Predictor
    transform: Part | None = None  # of the current genes, from the selector that chose them
    selected: tuple[Author, Selection, Indices] | None = None  # its answer, and the genes that it chose among
    sets: Mapping[str, Indices] = field(default_factory=dict)
    narrowings: tuple[Narrowing, ...] = ()
    encoder: Any = None  # the plan sets these three before they are used
    backend: Any = None
    scheme: Any = None
    stage: Stage | None = None

    @property
    def scale(self) -> Scale | None:
        return common_scale(self.scales)

    @property
    def drift(self) -> Covariance | None:
        """Of the current genes."""
        drift = self.footing[1].drift if self.footing and not self.transform else None
        return drift and drift.take(self.genes)

    @property
    def values(self) -> Floats:
        """Of the current genes."""
        return prepare([self.transform] if self.transform else [], take(self.matrix, self.genes))


@dataclass(frozen=True)
class Runner:
    """Applies the steps of one stage."""

    recipe: Recipe
    samples: Samples
    covariates: Floats  # standardised
    place: Place
    final: bool
    parallel_map: Map
    _computed: dict[Any, Any] = field(default_factory=dict)

    def apply(self, state: State, step: Step, action: Action, shared: dict[Any, Any]) -> State:
        """`shared` lasts for all the choices of the step."""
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
                return self._select(state, step, action, shared)
            case GeneSet():
                return self._combine(state, step, action)

    def _task(self, state: State) -> AnyTask:
        task, cohorts = self.samples.task, self.samples.cohorts
        return task.within(cohorts) if state.footing and np.ptp(cohorts) else task

    def _prepare(self, state: State, word: Prepare) -> State:
        if waiting := self.samples.prepared_by[len(state.preparation) :]:
            return replace(state, preparation=(*state.preparation, waiting[0]))
        part, scales = fit_prepare(word, state.matrix, state.scales)
        columns = state.columns
        if isinstance(part.fitted, Keep):
            kept = np.union1d(part.fitted.genes, np.flatnonzero(np.isin(columns, self.samples.spared)))
            part, columns = replace(part, fitted=Keep(kept)), columns[kept]
        matrix, preparation = prepare([part], state.matrix), (*state.preparation, part)
        genes = np.arange(len(columns))
        return replace(state, matrix=matrix, columns=columns, genes=genes, scales=scales, preparation=preparation)

    def _align(self, state: State, word: Aligner) -> State:
        author, samples = Author.of(word), self.samples
        training = Cohorts(state.matrix, read_only(samples.cohorts), samples.target, state.scales)
        with author.guarded():
            footing = author.instance(word.fit(training), Footing, "fit")
            values = footing.values
        matrix = author.array(values, "fit", finite=False, samples=len(state.matrix), genes=len(state.columns))
        prepared = any(not isinstance(part.fitted, Keep) for part in state.preparation)
        state = replace(state, footing=(author, footing), aligned_from=state.scale if prepared else None)
        return replace(state, matrix=matrix, scales=("log",))

    def _train(self, state: State, action: Train) -> State:
        scheme: RoundRobin = action.scheme or state.scheme
        backend, task, groups = with_options(state.backend, action.options), self._task(state), self.samples.groups
        if scheme not in self._computed:
            random = self.place.at("splits").random()
            self._computed[scheme] = Design(
                groups, draw_folds(scheme.folds, scheme.repeats, task.strata, groups, random)
            )
        candidates = len(state.columns) if any(narrowing.ranked for narrowing in state.narrowings) else 0
        lesson = Lesson(state.values, self.covariates, task, self._computed[scheme], state.encoder, backend, candidates)
        lesson = replace(lesson, scale=state.scale, drift=state.drift)
        stage = self._stage(state, lesson, "models", Monitor() if self.final else None)
        return replace(state, scheme=scheme, backend=backend, stage=stage)

    def _stage(self, state: State, lesson: Lesson, role: str, monitor: Monitor | None) -> Stage:
        if self.final:
            with Author.of(lesson.encoder).guarded():
                lesson.encoder.check(lesson.values if state.transform else state.matrix)
        return train_stage(lesson, self.place.at(role), self.parallel_map, monitor)

    def _select(self, state: State, step: Step, action: Select, shared: dict[Any, Any]) -> State:
        def train(*, genes: Indices | None = None, encoder: str | None = None, **options: Any) -> Stage:
            last = state.stage
            if last is None:
                raise Mistake(f"`{action.selector.word}` needs an earlier stage.", "Put `roundrobin 10` before it.")
            if encoder is not None and encoder not in self.recipe.encoders:
                raise Mistake(f"`{action.selector.word}` needs the encoder `{encoder}`.", "See `annlang words`.")
            chosen = last.lesson.encoder if encoder is None else self.recipe.encoders[encoder]()
            values = state.values if genes is None else take(state.values, np.sort(genes))
            lesson = replace(last.lesson, values=values, encoder=chosen, backend=with_options(last.backend, options))
            drift = state.drift if genes is None else state.drift and state.drift.take(np.sort(genes))
            return self._stage(state, replace(lesson, drift=drift), "twin", None)

        def share(key: Any, compute: Callable[[], Any]) -> Any:
            if key not in shared:
                shared[key] = compute()
            return shared[key]

        samples, classes = self.samples, self.samples.task.classes
        required: Indices = np.empty(0, np.intp)
        if action.selector.required or action.selector.excluded:
            required, excluded = (
                self._listed(state, one) for one in (action.selector.required, action.selector.excluded)
            )
            state = replace(state, genes=np.setdiff1d(np.union1d(state.genes, required), excluded))
            if not len(state.genes):
                raise Mistake("`without` leaves no gene to choose from.", "Shorten its list.")
        context = Context(
            take(state.matrix, state.genes),
            read_only(classes.labels),
            classes.names,
            read_only(samples.groups),
            self.place.at("select", len(state.narrowings)).random(),
            state.stage if action.selector.needs else None,
            train,
            share,
            self._task(state).target,
            self.covariates if self.covariates.shape[1] else None,
            read_only(samples.cohorts) if state.footing and np.ptp(samples.cohorts) else None,
            required=tuple(np.searchsorted(state.genes, required).tolist()),
            scale=state.scale,
            drift=state.drift,
        )
        author = Author.of(action.selector)
        with author.guarded():
            selection = author.instance(action.selector.select(context), Selection, "select")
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
        return self._train(replace(state, genes=genes, transform=transform), Train(None, {}))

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
