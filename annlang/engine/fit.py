"""The one function that runs a recipe: samples in, fitted stages out.

The final model, every outer and inner fold, every permutation and the scikit-learn classifier all call it, each with
its own training samples and no others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from annlang.engine.samples import Samples
from annlang.engine.stage import Stage, train_stage
from annlang.engine.steps import Narrowing, Runner, State
from annlang.engine.tuning import Candidate, Memory, best_candidate, label_of
from annlang.language.core_words import RoundRobin
from annlang.language.plan import Choice, Recipe
from annlang.model.covariates import CovariateScaling
from annlang.model.predictor import Part, Predictor
from annlang.plugin import Alignment
from annlang.plugin.training import Map
from annlang.stats.seeds import Place
from annlang.stats.splits import inner_folds
from annlang.targets.ballot import Ballot, Rule
from annlang.targets.task import RuleInputs


@dataclass(frozen=True, eq=False)
class FittedStage:
    statement: str
    stage: Stage
    predictor: Predictor
    scheme: RoundRobin
    narrowings: tuple[Narrowing, ...]  # those since the stage before
    choices: tuple[Choice, ...]  # the one that won, for each step
    candidates: tuple[Candidate, ...]  # none without lists

    @property
    def chosen(self) -> str:
        return label_of(self.choices)


@dataclass(frozen=True, eq=False)
class Fit:
    stages: tuple[FittedStage, ...]

    @property
    def last(self) -> FittedStage:
        return self.stages[-1]

    @property
    def forced(self) -> bool:
        """Whether a selection went on despite an objection."""
        return any(narrowing.forced for stage in self.stages for narrowing in stage.narrowings)


def fit(
    recipe: Recipe,
    samples: Samples,
    place: Place,
    *,
    final: bool = True,
    parallel_map: Map = map,
    memory: Memory | None = None,
) -> Fit:
    """The final fit is monitored, and stops at a selector's objection; any other fit must give an answer.

    Fits of like recipes on the same samples, at the same place, share their work through one `memory`.
    """
    *stages, last = _stages(recipe, samples, place, final, parallel_map, memory)

    def honest_votes() -> Ballot:
        if memory:
            memory.clear()  # it holds copies of the matrix, as the inner fits will
        return inner_loop(recipe, samples, place, parallel_map)

    inputs = RuleInputs(
        recipe.decisions, final, bool(getattr(last.stage.backend, "balance", False)), last.stage.held_out, honest_votes
    )
    rule = samples.task.last_rule(last.predictor.rule, inputs)
    return Fit((*stages, replace(last, predictor=replace(last.predictor, rule=rule))))


def _stages(
    recipe: Recipe, samples: Samples, place: Place, final: bool, parallel_map: Map, memory: Memory | None
) -> Iterator[FittedStage]:
    every_gene = np.arange(samples.matrix.shape[1])
    state = State(samples.matrix, every_gene, every_gene, samples.scales)
    if memory is not None:
        state = memory.setdefault("start", state)
    scaling = CovariateScaling.fit(samples.covariates)
    covariates = scaling.apply(samples.covariates)
    for position, steps in enumerate(recipe.segments):
        runner = Runner(recipe, samples, covariates, place.at("stage", position), final, parallel_map)
        earlier_narrowings = len(state.narrowings)
        state, choices, candidates = best_candidate(runner, state, steps, memory)
        assert state.stage is not None
        predictor, narrowings = _predictor(state, len(every_gene), scaling), state.narrowings[earlier_narrowings:]
        yield FittedStage(steps[-1].text, state.stage, predictor, state.scheme, narrowings, choices, candidates)


def inner_loop(recipe: Recipe, samples: Samples, place: Place, parallel_map: Map) -> Ballot:
    """Each training sample's vote from a fit of the whole recipe that never saw it."""
    folds = inner_folds(samples.task.strata, samples.groups, samples.blocks, place.at("inner folds").random())
    gathered = None
    for fold in np.unique(folds).tolist():
        test = folds == fold
        training = samples.awaiting(test).subset(samples.apart_from(test))
        fitted = fit(recipe.undecided, training, place.at("inner", fold), final=False, parallel_map=parallel_map)
        ballot = fitted.last.predictor.predict(samples.unseen(test), len(samples.prepared_by))
        gathered = gathered or ballot.blank(len(folds))
        gathered.put(test, ballot)
    assert gathered is not None
    return gathered


def without_genes(last: FittedStage, place: Place, parallel_map: Map) -> Predictor:
    """The same stage, trained on the covariates alone."""
    lesson, no_genes = last.stage.lesson, np.empty(0, np.intp)
    stage = train_stage(replace(lesson, values=lesson.values[:, :0]), place.at("covariates"), parallel_map, None)
    outputs, scaling = last.predictor.outputs, last.predictor.scaling
    return Predictor(last.predictor.inputs, (), no_genes, None, stage.committee, outputs, _rule(stage), scaling=scaling)


def _predictor(state: State, inputs: int, scaling: CovariateScaling) -> Predictor:
    stage, alignment, aligned_genes = state.stage, None, None
    assert stage is not None
    if state.footing:
        author, footing = state.footing
        with author.guarded():
            columns, carried = footing.carry(state.genes)
        alignment = Part(author, author.instance(carried, Alignment, "carry"))
        aligned_genes = author.columns(columns, len(state.columns), "the genes to align")
        if not np.array_equal(aligned_genes, np.union1d(aligned_genes, state.genes)):
            raise author.fault("returned columns from `carry` that do not ascend, or that lack a gene of the panel")
    return Predictor(
        inputs,
        state.preparation,
        state.genes,
        stage.encoding,
        stage.committee,
        stage.votes.shape[2],
        _rule(stage),
        alignment,
        aligned_genes,
        state.transform,
        scaling,
    )


def _rule(stage: Stage) -> Rule:
    return stage.lesson.task.plain_rule(lambda: stage.votes.mean(axis=0, dtype=np.float64))
