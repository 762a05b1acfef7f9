"""The outer loop. Only the code here holds a fold's test samples, and it shows them to no step."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from annlang.engine.fit import after_adapting, fit, learn_rules, train_stages, without_genes
from annlang.engine.rivals import tested_in, train_rivals
from annlang.engine.samples import Samples
from annlang.engine.steps import Runner
from annlang.language.core_words import Validate
from annlang.language.plan import Recipe
from annlang.model.predictor import PanelValues, Part, Predictor, Unseen
from annlang.plugin import Floats, Indices, Mask, Mistake, Percent, Target
from annlang.plugin.training import Map
from annlang.stats.accuracy import cut_off_error
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.stats.splits import draw_folds, draw_share, number
from annlang.targets import task_for
from annlang.targets.evaluation import ADAPTED, GENES_SCORE
from annlang.targets.predictions import Predictions, Rule
from annlang.targets.rivals import Rival


class Variant(NamedTuple):
    """A model that every fold tests."""

    kind: Literal["stage", "genes", "samples", "covariates", "genes' score", "adapted", "adapted genes"]
    value: float = 0  # a stage's position, or a point of a curve


@dataclass(frozen=True, eq=False)
class Job:
    """What all folds share. A cluster is sent it once."""

    recipe: Recipe
    samples: Samples  # a fold scores those whose target is unknown too, such as patients censored before a horizon
    validate: Validate
    seed: int
    rivals: tuple[Rival, ...] = ()
    gene_curve: Mapping[int, Recipe] = field(default_factory=dict)
    sample_curve: tuple[Percent, ...] = ()
    curve_repeats: int = sys.maxsize  # the curves are drawn in so many of the first repeats


@dataclass(frozen=True, eq=False)
class Fold:
    permutation: int  # 0 for the real target
    repeat: int
    number: int  # -1 trains on every sample and tests none
    target: Target
    test: Mask


@dataclass(frozen=True, eq=False)
class FoldResult:
    """Votes and gene sets: a fold's weights never leave its worker."""

    predictions_of: dict[Variant, Predictions]
    panel: Indices  # columns of the data
    rule: Rule
    forced: bool
    apparent_loss: float = np.nan  # of a permutation's fit to all samples
    sizes: dict[Variant, int] = field(default_factory=dict)  # of the panel; on the curve of samples, of the training
    chosen: tuple[str, ...] = ()  # each stage's winning candidate
    notes: tuple[str, ...] = ()  # on aligning the test samples
    rivals: Sequence[Floats] = ()  # the votes of those that this repeat tests
    substituted: Floats | None = None  # the votes with a substitute in the panel


class _TestSamples:
    """Those of one fold, with what each variant said of them. Models with the same Prepare steps share that work."""

    def __init__(self, samples: Samples, test: Mask) -> None:
        self.unseen, self.steps_done = samples.unseen(test), len(samples.prepared_by)
        self.predictions_of, self.sizes = dict[Variant, Predictions](), dict[Variant, int]()
        self._prepared: dict[tuple[Part, ...], Unseen] = {}

    def panel_values(self, model: Predictor) -> PanelValues:
        if model.preparation not in self._prepared:
            self._prepared[model.preparation] = model.prepared(self.unseen, self.steps_done)
        return model.panel_values(self._prepared[model.preparation])

    def predictions(self, model: Predictor) -> Predictions:
        return model.predictions(self.panel_values(model), self.unseen.covariates)

    def test(self, variant: Variant, model: Predictor, size: int | None = None) -> None:
        self.predictions_of[variant], self.sizes[variant] = self.predictions(model), size or len(model.genes)


def outer_folds(validate: Validate, samples: Samples, place: Place) -> Indices:
    """Repeats x samples. One whose target is unknown goes to the fold of its group or block, and else to any."""
    known = samples.target.known
    if validate.folds is None:
        drawn = samples.blocks[None, known]
    else:
        assert validate.folds != "off"
        strata, groups = task_for(samples.target.take(known)).strata, number(samples.groups[known])
        drawn = draw_folds(validate.folds, validate.repeats, strata, groups, place.at("outer folds").random())
    folds = np.empty((len(drawn), len(known)), np.intp)
    dealt = np.tile(np.arange(np.sum(~known)) % (drawn.max() + 1), (len(drawn), 1))
    folds[:, known], folds[:, ~known] = drawn, place.at("censored").random().permuted(dealt, axis=1)
    for kinship in (samples.groups, samples.blocks) if validate.by else (samples.groups,):
        relative = dict(zip(kinship[known], np.flatnonzero(known), strict=True))
        for row in np.flatnonzero(~known):
            folds[:, row] = folds[:, relative.get(kinship[row], row)]
    return folds


def each_fold(permutation: int, target: Target, folds: Indices) -> Iterator[Fold]:
    for repeat, assigned in enumerate(folds):
        for fold in range(assigned.max() + 1):
            yield Fold(permutation, repeat, fold, target, assigned == fold)


def run_fold(job: Job, fold: Fold, parallel_map: Map = map) -> FoldResult:
    recipe = job.recipe.undecided if fold.permutation else job.recipe
    if fold.repeat:  # survival `at` a time costs an inner loop, so only the first repeat tests it
        recipe = replace(recipe, decisions=replace(recipe.decisions, times=()))
    samples = replace(job.samples, target=fold.target)
    place = Place(job.seed).at("fold", fold.permutation, fold.repeat, fold.number + 1)
    try:
        runner = Runner(recipe, samples.subset(samples.apart_from(fold.test)), place, parallel_map=parallel_map)
        return _shuffled_fold(runner, samples, fold) if fold.permutation else _real_fold(runner, job, samples, fold)
    except Mistake as mistake:
        where = f"permutation {fold.permutation}" if fold.permutation else f"outer fold {fold.number + 1}"
        raise type(mistake)(f"In {where}: {mistake.message}", mistake.hint, mistake.span) from mistake.__cause__


def _shuffled_fold(runner: Runner, samples: Samples, fold: Fold) -> FoldResult:
    """It tests the last stage's plain votes, and nothing else."""
    whole = fit(runner)
    model, predictions_of, apparent_loss = whole.last.predictor, {}, np.nan
    if fold.test.any():
        predictions_of[Variant("stage", len(whole.stages) - 1)] = _TestSamples(samples, fold.test).predictions(model)
    else:
        apparent_loss = whole.last.stage.apparent_loss
    return FoldResult(predictions_of, model.input_columns(), model.rule, whole.forced, apparent_loss)


def _real_fold(runner: Runner, job: Job, samples: Samples, fold: Fold) -> FoldResult:
    tested, with_curves = _TestSamples(samples, fold.test), fold.repeat < job.curve_repeats
    stages = train_stages(runner, job.recipe, substitutes=fold.repeat == 0)
    curve = job.gene_curve if with_curves else {}
    resized = {size: train_stages(runner, one) for size, one in curve.items() if one.steps is not job.recipe.steps}
    whole, *others = learn_rules(runner, [stages, *resized.values()])
    by_size = dict.fromkeys(curve, whole) | dict(zip(resized, others, strict=True))
    for size, one in by_size.items():
        tested.test(Variant("genes", size), one.last.predictor)

    *earlier, last = whole.stages
    for position, stage in enumerate(earlier):
        tested.test(Variant("stage", position), stage.predictor)
    model, variant, covariates = last.predictor, Variant("stage", len(earlier)), samples.covariates[fold.test]
    panel = tested.panel_values(model)
    tested.predictions_of[variant], tested.sizes[variant] = model.predictions(panel, covariates), len(model.genes)

    for share in job.sample_curve if with_curves else ():
        training = runner.samples
        rows = draw_share(share.share, training.task.strata, training.groups, runner.place.at("share").random())
        fewer = runner.on(rows, runner.place)
        smaller = fit(fewer).last if job.recipe.decisions.need_inner_loop else train_stages(fewer, job.recipe)[-1]
        tested.test(Variant("samples", share.share), smaller.predictor, int(rows.sum()))
    if covariates.shape[1]:
        tested.test(Variant("covariates"), without_genes(runner, last))
        tested.predictions_of[Variant(GENES_SCORE)] = model.predictions(panel, np.full_like(covariates, np.nan))
    to_adapt = [(Variant(ADAPTED), variant, whole)]
    to_adapt += [(Variant("adapted genes", size), Variant("genes", size), one) for size, one in by_size.items()]
    for adapted, plain, one in to_adapt if job.validate.by else ():
        tested.predictions_of[adapted] = after_adapting(
            one.last.predictor, one.profile(), samples, fold.test, tested.predictions_of[plain], runner.place
        )
    rivals = train_rivals(tested_in(fold.repeat, job.rivals), runner, whole)
    return FoldResult(
        tested.predictions_of,
        model.input_columns(),
        model.rule,
        whole.forced,
        sizes=tested.sizes,
        chosen=tuple(stage.chosen for stage in whole.stages),
        notes=panel.notes,
        rivals=rivals.votes(tested.unseen, tested.steps_done),
        substituted=tested.predictions(last.substituted).votes if last.substituted else None,
    )


class OuterLoop:
    """The folds' results, gathered by sample."""

    def __init__(self, job: Job, folds: Indices) -> None:
        self.design = Design(job.samples.groups, folds, job.samples.blocks if job.validate.by else None)
        if (threshold := job.recipe.decisions.threshold) and not job.validate.by:
            aim, wanted = threshold.aim
            patients = len(set(job.samples.groups[job.samples.task.classes.labels == (aim == "sensitivity")]))
            self.design = replace(self.design, cut_off_error=cut_off_error(wanted.share, patients))
        self.folds = folds  # repeats x samples
        self._curve_repeats = job.curve_repeats
        self.rivals: dict[Rival, Floats] = {}
        repeated, outputs = tested_in(1, job.rivals), len(job.samples.task.classes.names)
        for rival in job.rivals:
            repeats = folds if rival in repeated else folds[:1]
            self.rivals[rival] = np.empty((*repeats.shape, 1 if rival.kind == "score" else outputs))
        self.substituted = np.full((1, folds.shape[1], outputs), np.nan)  # in the first repeat, where there was one
        self._last = Variant("stage", len(job.recipe.segments) - 1)
        self._results: dict[tuple[int, int], FoldResult] = {}

    def add(self, fold: Fold, result: FoldResult) -> None:
        for rival, votes in zip(tested_in(fold.repeat, list(self.rivals)), result.rivals, strict=True):
            self.rivals[rival][fold.repeat, fold.test] = votes
        if result.substituted is not None:
            self.substituted[0, fold.test] = result.substituted
        self._results[fold.repeat, fold.number] = result

    @cached_property
    def predictions_of(self) -> dict[Variant, Predictions]:
        """Repeats x samples, once all folds are in. The first repeat comes first, as it has the most fields."""
        gathered: dict[Variant, Predictions] = {}
        for (repeat, fold), result in sorted(self._results.items()):
            for variant, predictions in result.predictions_of.items():
                if variant not in gathered:
                    repeats = self.folds[: self._curve_repeats] if variant.kind in ("genes", "samples") else self.folds
                    gathered[variant] = predictions.blank(*repeats.shape)
                gathered[variant].put((repeat, self.folds[repeat] == fold), predictions)
        return gathered

    @property
    def last(self) -> Predictions:
        return self.predictions_of[self._last]

    @property
    def results(self) -> list[FoldResult]:
        """By repeat, then by fold."""
        return [self._results[key] for key in sorted(self._results)]
