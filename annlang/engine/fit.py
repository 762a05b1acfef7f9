"""The one function that runs a recipe: samples in, fitted stages out.

The final model, every outer and inner fold, every permutation and the scikit-learn classifier all call it, each with
its own training samples and no others.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from annlang.engine.samples import Samples
from annlang.engine.stage import Stage, train_stage
from annlang.engine.steps import Narrowing, Runner, State
from annlang.engine.tuning import Candidate, Combination, Memory, Trial, choose, each_candidate, has_lists, label_of
from annlang.language.core_words import RoundRobin
from annlang.language.plan import Decisions, Recipe, Step
from annlang.model.adapting import LaboratorySamples, adapted_ballot, why_not_adaptable
from annlang.model.covariates import CovariateScaling
from annlang.model.laboratory import TrainingProfile
from annlang.model.predictor import Part, Predictor
from annlang.plugin import Alignment, Indices, Mask
from annlang.plugin.scales import common_scale
from annlang.plugin.training import Map
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.stats.splines import choose_knots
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
    steps: tuple[Step, ...]  # each with the one choice that won
    candidates: tuple[Candidate, ...]  # none without lists
    substitutes: Mapping[int, Indices] = field(default_factory=dict)  # columns of the data, where they were asked for
    substituted: Predictor | None = None  # with the leading gene that has a substitute replaced by it

    @property
    def chosen(self) -> str:
        return label_of(self.steps)


@dataclass(frozen=True, eq=False)
class Fit:
    stages: tuple[FittedStage, ...]
    adapted_rule: Rule | None = None  # for scores after `adapt`, where the inner loop could try that

    @property
    def last(self) -> FittedStage:
        return self.stages[-1]

    def profile(self) -> TrainingProfile | None:
        profile = self.last.stage.profile()
        return profile and replace(profile, rule=self.adapted_rule)

    @property
    def forced(self) -> bool:
        """Whether a selection went on despite an objection."""
        return any(narrowing.forced for stage in self.stages for narrowing in stage.narrowings)


class InnerLoop(NamedTuple):
    """Each training sample's vote from a fit of the whole recipe that never saw it."""

    ballots: dict[Combination, Ballot]  # for each candidate
    sizes: dict[Combination, list[int]]  # their numbers of genes
    folds: Indices
    adapted: Ballot | None  # after `adapt`, if that was asked for and the folds are whole cohorts


def fit(
    recipe: Recipe,
    samples: Samples,
    place: Place,
    *,
    final: bool = True,
    parallel_map: Map = map,
    memory: Memory | None = None,
    substitutes: bool = False,
) -> Fit:
    """The final fit is monitored, and stops at a selector's objection; any other fit must give an answer.

    Fits of like recipes on the same samples, at the same place, share their work through one `memory`.
    """
    *stages, last = _stages(recipe, samples, place, final, parallel_map, memory, substitutes)

    @cache
    def inner_loop() -> InnerLoop:
        if memory:
            memory.clear()  # it holds copies of the matrix, as the inner fits will
        settled = replace(recipe, steps=tuple(step for stage in (*stages, last) for step in stage.steps))
        return _inner_loop(settled, samples, place, parallel_map, adapting=recipe.aligner is not None)

    def rule_from(honest_votes: Callable[[], Ballot]) -> Rule:
        balanced = bool(getattr(last.stage.backend, "balance", False))
        inputs = RuleInputs(recipe.decisions, final, balanced, last.stage.held_out, honest_votes)
        return samples.task.last_rule(last.predictor.rule, inputs)

    rule, adapted_rule = rule_from(lambda: next(iter(inner_loop().ballots.values()))), None
    if inner_loop.cache_info().currsize and (adapted := inner_loop().adapted):
        adapted_rule = rule_from(lambda: adapted)
        if last.predictor.outputs == 1:  # a survival is given only where the laboratory's level is known
            rule, adapted_rule = adapted_rule, None
    return Fit((*stages, replace(last, predictor=replace(last.predictor, rule=rule))), adapted_rule)


def _stages(
    recipe: Recipe,
    samples: Samples,
    place: Place,
    final: bool,
    parallel_map: Map,
    memory: Memory | None,
    substitutes: bool,
) -> Iterator[FittedStage]:
    if memory is not None and "start" not in memory:
        memory["start"] = _start(recipe, samples)
    state, scaling = _start(recipe, samples) if memory is None else memory["start"]
    covariates, settled = scaling.apply(samples.covariates), list[Step]()
    for position, steps in enumerate(recipe.segments):
        runner = Runner(recipe, samples, covariates, place.at("stage", position), final, parallel_map)
        candidates: tuple[Candidate, ...] = ()
        if has_lists(steps):
            so_far = replace(recipe, steps=(*settled, *steps))
            trials = _trials(so_far, samples, place, parallel_map) if recipe.choose == "inner" else {}
            steps, candidates = choose(runner, state, steps, memory, trials)
        earlier_narrowings = len(state.narrowings)
        ((_, state),) = each_candidate(runner, state, steps, memory)
        assert state.stage is not None
        predictor, narrowings = (
            predictor_of(state, samples.matrix.shape[1], scaling),
            state.narrowings[earlier_narrowings:],
        )
        fitted = FittedStage(steps[-1].text, state.stage, predictor, state.scheme, narrowings, steps, candidates)
        settled += steps
        is_last = len(settled) == len(recipe.steps)
        yield _with_substitutes(fitted, runner, state) if substitutes and is_last else fitted


def _with_substitutes(fitted: FittedStage, runner: Runner, state: State) -> FittedStage:
    found = runner.substitutes(state)
    fitted = replace(fitted, substitutes={int(state.columns[gene]): state.columns[own] for gene, own in found.items()})
    if runner.final or not found:
        return fitted
    gene, own = next(iter(found.items()))
    substituted = predictor_of(
        runner.substituted(state, gene, own[0]), fitted.predictor.inputs, fitted.predictor.scaling
    )
    return replace(fitted, substituted=substituted)


def _start(recipe: Recipe, samples: Samples) -> tuple[State, CovariateScaling]:
    every_gene = np.arange(samples.matrix.shape[1])
    strata = Design(samples.groups, cohorts=samples.cohorts if recipe.aligner else None).strata
    knots = choose_knots(samples.covariates, samples.target, strata)
    return State(samples.matrix, every_gene, every_gene, samples.scales), CovariateScaling.fit(
        samples.covariates, knots
    )


def _trials(recipe: Recipe, samples: Samples, place: Place, parallel_map: Map) -> dict[Combination, Trial]:
    ballots, sizes, folds, _ = _inner_loop(recipe, samples, place, parallel_map)
    task, design = samples.task, Design(samples.groups, folds[None])
    return {
        combination: Trial(
            float(np.mean(sizes[combination])),
            task.loss(ballot.votes[None], design),
            task.tuning_loss(ballot.votes[None], design),
        )
        for combination, ballot in ballots.items()
    }


def _inner_loop(recipe: Recipe, samples: Samples, place: Place, parallel_map: Map, adapting: bool = False) -> InnerLoop:
    """Only the last stage may have lists."""
    folds = inner_folds(samples.task.strata, samples.groups, samples.blocks, place.at("inner folds").random())
    adapting &= all(np.ptp(folds[samples.blocks == block]) == 0 for block in np.unique(samples.blocks))
    ballots, sizes, adapted = dict[Combination, Ballot](), dict[Combination, list[int]](), None
    for fold in np.unique(folds).tolist():
        test, here = folds == fold, place.at("inner", fold)
        training, unseen = samples.subset(samples.apart_from(test)), samples.unseen(test)
        for combination, predictor, stage in _last_candidates(recipe, training, here, parallel_map):
            ballot = predictor.predict(unseen, len(samples.prepared_by))
            ballots.setdefault(combination, ballot.blank(len(folds))).put(test, ballot)
            sizes.setdefault(combination, []).append(len(predictor.genes))
            if adapting:
                adapted = adapted or ballot.blank(len(folds))
                adapted.put(test, after_adapting(predictor, stage.profile(), samples, test, ballot, here))
    return InnerLoop(ballots, sizes, folds, adapted)


def after_adapting(
    predictor: Predictor, profile: TrainingProfile | None, samples: Samples, test: Mask, plain: Ballot, place: Place
) -> Ballot:
    """The test samples' answers, with each block as a laboratory. Where `adapt` could not be used, the plain ones."""
    rows, ballot = np.flatnonzero(test), plain.take(np.arange(test.sum()))
    if profile is None or why_not_adaptable(profile):
        return ballot
    for block in np.unique(samples.blocks[rows]).tolist():
        own = rows[samples.blocks[rows] == block]
        matrix = samples.matrix[np.ix_(own, predictor.input_columns())]
        scale = common_scale(tuple(samples.scales[cohort] for cohort in np.unique(samples.cohorts[own])))
        if scale is None:
            continue
        given = LaboratorySamples(matrix, scale, samples.covariates[own], samples.target.take(own))
        if found := adapted_ballot(predictor, profile, given, samples.groups[own], place.at("adapt", block).random()):
            ballot.put(np.searchsorted(rows, own), found)
    return ballot


def _last_candidates(
    recipe: Recipe, samples: Samples, place: Place, parallel_map: Map
) -> Iterator[tuple[Combination, Predictor, Stage]]:
    (state, scaling), segments = _start(recipe, samples), recipe.segments
    covariates = scaling.apply(samples.covariates)
    *earlier, last = (
        Runner(recipe, samples, covariates, place.at("stage", position), False, parallel_map)
        for position in range(len(segments))
    )
    for runner, steps in zip(earlier, segments, strict=False):
        ((_, state),) = each_candidate(runner, state, steps, None)
    for combination, found in each_candidate(last, state, segments[-1], None):
        assert found.stage is not None
        yield combination, predictor_of(found, samples.matrix.shape[1], scaling), found.stage


def without_genes(last: FittedStage, asked: Decisions, final: bool, place: Place, parallel_map: Map) -> Predictor:
    """The same stage, trained on the covariates alone."""
    lesson, no_genes = last.stage.lesson, np.empty(0, np.intp)
    stage = train_stage(replace(lesson, values=lesson.values[:, :0]), place.at("covariates"), parallel_map, None)
    outputs, scaling = last.predictor.outputs, last.predictor.scaling
    plain = Predictor(
        last.predictor.inputs, (), no_genes, None, stage.committee, outputs, _rule(stage), scaling=scaling
    )

    def honest_votes() -> Ballot:
        """Nothing was selected, so its own round robin can stand in for an inner loop."""
        scores = formula.scores(lesson.covariates) if (formula := plain.formula()) else None
        return plain.rule.decide(Ballot.of(stage.held_out_votes, scores=scores))

    inputs = RuleInputs(Decisions(asked.calibrate, times=asked.times), final, False, stage.held_out, honest_votes)
    return replace(plain, rule=lesson.task.last_rule(plain.rule, inputs))


def predictor_of(state: State, inputs: int, scaling: CovariateScaling) -> Predictor:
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
        state.aligned_from,
        as_one=stage.lesson.drift is not None,
    )


def _rule(stage: Stage) -> Rule:
    return stage.lesson.task.plain_rule(lambda: stage.votes.mean(axis=0, dtype=np.float64))
