"""The outer loop. Only the code here holds a fold's test samples, and it shows them to no step."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from annlang.engine.fit import Fit, after_adapting, fit, without_genes
from annlang.engine.rivals import tested_in, train_rivals
from annlang.engine.samples import Samples
from annlang.engine.tuning import Memory
from annlang.language.core_words import Validate
from annlang.language.plan import Recipe
from annlang.model.predictor import Predictor, Unseen
from annlang.plugin import Floats, Indices, Mask, Mistake, Percent, Target
from annlang.plugin.training import Map
from annlang.stats.accuracy import cut_off_error
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.stats.splits import draw_folds, draw_share, number
from annlang.targets import task_for
from annlang.targets.ballot import Ballot, Rule
from annlang.targets.evaluation import ADAPTED, GENES_SCORE
from annlang.targets.rivals import Rival


class Variant(NamedTuple):
    """A model that every fold tests."""

    kind: Literal["stage", "genes", "samples", "covariates", "genes' score", "adapted"]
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
class Outcome:
    """Votes and gene sets: a fold's weights never leave its worker."""

    ballots: dict[Variant, Ballot]
    sizes: dict[Variant, int]  # of the panel; on the curve of samples, of the training part
    panel: Indices  # columns of the data
    chosen: tuple[str, ...]  # each stage's winning candidate
    rule: Rule
    apparent_loss: float
    forced: bool
    notes: tuple[str, ...]  # on aligning the test samples
    rivals: list[Floats]  # the votes of those that this repeat tests
    substituted: Floats | None  # the votes with a substitute in the panel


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


def training_part(job: Job, fold: Fold) -> Samples:
    return replace(job.samples, target=fold.target).subset(job.samples.apart_from(fold.test))


def run_fold(job: Job, fold: Fold, parallel_map: Map = map) -> Outcome:
    try:
        return _run_fold(job, fold, parallel_map)
    except Mistake as mistake:
        where = f"outer fold {fold.number + 1}" if fold.permutation == 0 else f"permutation {fold.permutation}"
        raise type(mistake)(f"In {where}: {mistake.message}", mistake.hint, mistake.span) from mistake.__cause__


def _run_fold(job: Job, fold: Fold, parallel_map: Map) -> Outcome:
    """A permutation tests the last stage's plain votes, and nothing else."""
    real, training, unseen = fold.permutation == 0, training_part(job, fold), job.samples.unseen(fold.test)
    place = Place(job.seed).at("fold", fold.permutation, fold.repeat, fold.number + 1)
    with_curves = real and fold.repeat < job.curve_repeats
    memory: Memory | None = {} if with_curves and job.gene_curve else None
    ballots, sizes, prepared, notes = {}, {}, {}, list[str]()

    def fitted(recipe: Recipe, samples: Samples = training, substitutes: bool = False) -> Fit:
        return fit(
            recipe, samples, place, final=False, parallel_map=parallel_map, memory=memory, substitutes=substitutes
        )

    def test(variant: Variant, predictor: Predictor, size: int | None = None, given: Unseen = unseen) -> None:
        if (key := (predictor.preparation, given)) not in prepared:
            prepared[key] = predictor.prepared(given, len(training.prepared_by))
        panel = predictor.panel_values(prepared[key])
        ballots[variant], sizes[variant] = predictor.ballot(panel, given.covariates), size or len(predictor.genes)
        if variant == Variant("stage", len(job.recipe.segments) - 1):
            notes.extend(panel.notes)

    for size, recipe in job.gene_curve.items() if with_curves else ():
        test(Variant("genes", size), fitted(recipe).last.predictor)
    # Survival `at` a time costs an inner loop, so only the first repeat tests it.
    decisions = replace(job.recipe.decisions, times=()) if fold.repeat else job.recipe.decisions
    whole = fitted(
        replace(job.recipe, decisions=decisions) if real else job.recipe.undecided,
        substitutes=real and fold.repeat == 0,
    )
    last, memory = whole.last, None
    for position, stage in enumerate(whole.stages):
        if fold.test.any() and (real or stage is last):
            test(Variant("stage", position), stage.predictor)
    if real:
        for share in job.sample_curve if with_curves else ():
            rows = draw_share(share.share, training.task.strata, training.groups, place.at("share").random())
            predictor = fitted(job.recipe.undecided, training.subset(rows)).last.predictor
            test(Variant("samples", share.share), predictor, int(rows.sum()))
        if training.covariates.shape[1]:
            test(Variant("covariates"), without_genes(last, decisions, False, place, parallel_map))
            blank = replace(unseen, covariates=np.full_like(job.samples.covariates[fold.test], np.nan))
            test(Variant(GENES_SCORE), last.predictor, given=blank)
        if job.validate.by:
            plain, samples = ballots[Variant("stage", len(whole.stages) - 1)], replace(job.samples, target=fold.target)
            ballots[Variant(ADAPTED)] = after_adapting(
                last.predictor, whole.profile(), samples, fold.test, plain, place
            )
    tested = tested_in(fold.repeat, job.rivals) if real else []
    rivals = train_rivals(tested, job.recipe, training, whole, place, parallel_map)
    return Outcome(
        ballots,
        sizes,
        last.predictor.input_columns(),
        tuple(stage.chosen for stage in whole.stages),
        last.predictor.rule,
        last.stage.apparent_loss if fold.number < 0 else np.nan,
        whole.forced,
        tuple(notes),
        rivals.votes(unseen, len(training.prepared_by)),
        last.substituted.predict(unseen, len(training.prepared_by)).votes if last.substituted else None,
    )


class OuterLoop:
    """The folds' outcomes, gathered by sample."""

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
        self._outcomes: dict[tuple[int, int], Outcome] = {}

    def add(self, fold: Fold, outcome: Outcome) -> None:
        for rival, votes in zip(tested_in(fold.repeat, list(self.rivals)), outcome.rivals, strict=True):
            self.rivals[rival][fold.repeat, fold.test] = votes
        if outcome.substituted is not None:
            self.substituted[0, fold.test] = outcome.substituted
        self._outcomes[fold.repeat, fold.number] = outcome

    @cached_property
    def ballots(self) -> dict[Variant, Ballot]:
        """Repeats x samples, once all folds are in. The first repeat comes first, as its ballots hold the most."""
        gathered: dict[Variant, Ballot] = {}
        for (repeat, fold), outcome in sorted(self._outcomes.items()):
            for variant, ballot in outcome.ballots.items():
                if variant not in gathered:
                    repeats = self.folds[: self._curve_repeats] if variant.kind in ("genes", "samples") else self.folds
                    gathered[variant] = ballot.blank(*repeats.shape)
                gathered[variant].put((repeat, self.folds[repeat] == fold), ballot)
        return gathered

    @property
    def last(self) -> Ballot:
        return self.ballots[self._last]

    @property
    def outcomes(self) -> list[Outcome]:
        """By repeat, then by fold."""
        return [self._outcomes[key] for key in sorted(self._outcomes)]
