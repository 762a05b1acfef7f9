"""From training samples to a model: the stages in turn, and then the rule that makes answers of the last one's votes.

The final model, every outer and inner fold, every permutation and the scikit-learn classifier are all made here, each
by a Runner that holds its own training samples and no others.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from annlang.engine.samples import Samples
from annlang.engine.stage import Stage, train_stage
from annlang.engine.steps import Narrowing, Runner, State
from annlang.engine.tuning import Candidate, Combination, Trial, choose, each_candidate, has_lists, label_of
from annlang.language.core_words import RoundRobin
from annlang.language.plan import Decisions, Recipe, Step
from annlang.model.adapting import LaboratorySamples, adapted_predictions, why_not_adaptable
from annlang.model.laboratory import TrainingProfile
from annlang.model.predictor import Predictor
from annlang.plugin import Indices, Mask
from annlang.plugin.scales import common_scale
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.stats.splits import inner_folds
from annlang.targets.predictions import Predictions, Rule
from annlang.targets.task import RuleInputs


@dataclass(frozen=True, eq=False)
class FittedStage:
    stage: Stage
    predictor: Predictor
    scheme: RoundRobin
    narrowings: tuple[Narrowing, ...]  # those since the stage before
    steps: tuple[Step, ...]  # each with the one choice that won
    candidates: tuple[Candidate, ...]  # none without lists
    substitutes: Mapping[int, Indices] = field(default_factory=dict)  # columns of the data, where they were asked for
    substituted: Predictor | None = None  # with the leading gene that has a substitute replaced by it

    @property
    def statement(self) -> str:
        return self.steps[-1].text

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


def fit(runner: Runner, *, substitutes: bool = False) -> Fit:
    return learn_rules(runner, [train_stages(runner, runner.recipe, substitutes=substitutes)])[0]


def train_stages(runner: Runner, recipe: Recipe, *, substitutes: bool = False) -> list[FittedStage]:
    """Each stage settles its lists, and runs its steps. The recipe is the runner's, or that for another panel size."""
    state, stages = runner.start, list[FittedStage]()
    for steps in recipe.segments:
        candidates: tuple[Candidate, ...] = ()
        if has_lists(steps):
            key = ("lists", *map(id, steps))
            steps, candidates = state.recall(key, partial(_settle_lists, runner, state, stages, steps))
        earlier_narrowings = len(state.narrowings)
        ((_, state),) = each_candidate(runner, state, steps)
        assert state.stage is not None
        narrowings = state.narrowings[earlier_narrowings:]
        stages.append(FittedStage(state.stage, runner.predictor(state), state.scheme, narrowings, steps, candidates))
    if substitutes:
        stages[-1] = _with_substitutes(runner, state, stages[-1])
    return stages


def learn_rules(runner: Runner, alternatives: Sequence[Sequence[FittedStage]]) -> list[Fit]:
    """Calibration, cut-offs and absolute risks need the votes of models that never saw the samples: an inner loop.

    The first stages are the study's own. Any others are for other sizes of panel, and share that loop's work.
    """
    runner.forget()  # it holds copies of the matrix, as the inner fits will
    task, asked = runner.samples.task, runner.recipe.decisions
    needing = alternatives if asked.need_inner_loop else alternatives[:1]  # a curve shows no absolute risks
    inner = _inner_predictions(runner, needing) if task.needs_inner_loop(asked, runner.final) else {}
    fits = []
    for position, (*earlier, last) in enumerate(alternatives):
        plain, adapted = last.predictor.rule, inner.get((position, True))
        balanced = bool(getattr(last.stage.backend, "balance", False))
        inputs = RuleInputs(asked, balanced, last.stage.held_out, inner.get((position, False)))
        rule = task.last_rule(plain, inputs)
        adapted_rule = task.last_rule(plain, replace(inputs, inner=adapted)) if adapted else None
        if adapted_rule and last.predictor.outputs == 1:  # a survival is given only where the level is known
            rule, adapted_rule = adapted_rule, None
        fits.append(Fit((*earlier, replace(last, predictor=replace(last.predictor, rule=rule))), adapted_rule))
    return fits


def _settle_lists(
    runner: Runner, state: State, earlier: Sequence[FittedStage], steps: tuple[Step, ...]
) -> tuple[tuple[Step, ...], tuple[Candidate, ...]]:
    settled = [step for stage in earlier for step in stage.steps]
    return choose(runner, state, steps, _trials(runner, settled, steps) if runner.recipe.choose == "inner" else {})


def _with_substitutes(runner: Runner, state: State, fitted: FittedStage) -> FittedStage:
    found = runner.substitutes(state)
    fitted = replace(fitted, substitutes={int(state.columns[gene]): state.columns[own] for gene, own in found.items()})
    if runner.final or not found:
        return fitted
    gene, own = next(iter(found.items()))
    return replace(fitted, substituted=runner.predictor(runner.substituted(state, gene, own[0])))


def _trials(runner: Runner, settled: Sequence[Step], steps: Sequence[Step]) -> dict[Combination, Trial]:
    """How each candidate of these steps does in the inner loop, after the settled ones."""
    samples, folds = runner.samples, _inner_folds(runner)
    predictions_of, sizes = dict[Combination, Predictions](), dict[Combination, list[int]]()
    for fold in np.unique(folds).tolist():
        unseen = samples.unseen(folds == fold)
        for choices, predictor, _ in _candidates(_without_fold(runner, folds, fold), [*settled, *steps]):
            combination, predictions = choices[len(settled) :], predictor.predict(unseen, len(samples.prepared_by))
            predictions_of.setdefault(combination, predictions.blank(len(folds))).put(folds == fold, predictions)
            sizes.setdefault(combination, []).append(len(predictor.genes))
    task, design = samples.task, Design(samples.groups, folds[None])
    return {
        combination: Trial(
            float(np.mean(sizes[combination])),
            task.loss(predictions.votes[None], design),
            task.tuning_loss(predictions.votes[None], design),
        )
        for combination, predictions in predictions_of.items()
    }


def _inner_predictions(
    runner: Runner, alternatives: Sequence[Sequence[FittedStage]]
) -> dict[tuple[int, bool], Predictions]:
    """The training samples' votes in the inner loop, by the alternative's position and whether it was adapted.

    Adapting brings every cohort's scores to one unit, so a rule for unadapted scores would not suit them. It is tried
    wherever that rule will be used: in the final fit of several aligned cohorts, and where whole blocks are left out.
    """
    samples, folds = runner.samples, _inner_folds(runner)
    whole_blocks = all(np.ptp(folds[samples.blocks == block]) == 0 for block in np.unique(samples.blocks))
    adapting = runner.recipe.aligner and (whole_blocks or (runner.final and np.ptp(samples.cohorts) > 0))
    gathered = dict[tuple[int, bool], Predictions]()
    for fold in np.unique(folds).tolist():
        inner, test = _without_fold(runner, folds, fold), folds == fold
        unseen = samples.unseen(test)
        for position, stages in enumerate(alternatives):
            ((_, predictor, stage),) = _candidates(inner, [step for one in stages for step in one.steps])
            found = {False: predictor.predict(unseen, len(samples.prepared_by))}
            if adapting:
                found[True] = after_adapting(predictor, stage.profile(), samples, test, found[False], inner.place)
            for is_adapted, own in found.items():
                gathered.setdefault((position, is_adapted), own.blank(len(folds))).put(test, own)
    return gathered


def _inner_folds(runner: Runner) -> Indices:
    samples = runner.samples
    return inner_folds(samples.task.strata, samples.groups, samples.blocks, runner.place.at("inner folds").random())


def _without_fold(runner: Runner, folds: Indices, fold: int) -> Runner:
    return runner.on(runner.samples.apart_from(folds == fold), runner.place.at("inner", fold))


def _candidates(runner: Runner, steps: Sequence[Step]) -> Iterator[tuple[Combination, Predictor, Stage]]:
    """The whole recipe again, for each candidate."""
    for combination, state in each_candidate(runner, runner.start, steps):
        assert state.stage is not None
        yield combination, runner.predictor(state), state.stage


def after_adapting(
    predictor: Predictor,
    profile: TrainingProfile | None,
    samples: Samples,
    test: Mask,
    plain: Predictions,
    place: Place,
) -> Predictions:
    """The test samples' answers, with each block, or else each cohort, as a laboratory.

    Where `adapt` could not be used, they are the plain ones.
    """
    rows, predictions = np.flatnonzero(test), plain.take(np.arange(test.sum()))
    if profile is None or why_not_adaptable(profile):
        return predictions
    laboratories = samples.blocks if np.ptp(samples.blocks) else samples.cohorts
    for laboratory in np.unique(laboratories[rows]).tolist():
        own, random = np.flatnonzero(laboratories == laboratory), place.at("adapt", laboratory).random()
        matrix = samples.matrix[np.ix_(own, predictor.input_columns())]
        scale = common_scale(tuple(samples.scales[cohort] for cohort in np.unique(samples.cohorts[own])))
        if scale is None:
            continue
        given = LaboratorySamples(matrix, scale, samples.covariates[own], samples.target.take(own))
        if found := adapted_predictions(predictor, profile, given, samples.groups[own], random):
            predictions.put(np.searchsorted(rows, own[test[own]]), found.take(test[own]))
    return predictions


def without_genes(runner: Runner, last: FittedStage) -> Predictor:
    """The same stage on the covariates alone. Nothing is selected, so its round robin stands in for an inner loop."""
    setup = replace(last.stage.setup, values=last.stage.setup.values[:, :0], drift=None)
    stage = train_stage(setup, runner.place.at("covariates"), runner.parallel_map, None)
    plain = stage.predictor(runner.scaling, last.predictor.inputs, np.empty(0, np.intp))
    asked, inner = Decisions(runner.recipe.decisions.calibrate, times=runner.recipe.decisions.times), None
    if setup.task.needs_inner_loop(asked, runner.final):
        scores = formula.scores(setup.covariates) if (formula := plain.formula()) else None
        inner = plain.rule.decide(Predictions.of(stage.held_out_votes, scores=scores))
    return replace(plain, rule=setup.task.last_rule(plain.rule, RuleInputs(asked, False, stage.held_out, inner)))
