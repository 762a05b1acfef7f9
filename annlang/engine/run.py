"""A study's fits: the final model, the outer loop and the permutations, as one flat set."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from annlang.engine.cluster import connect, run_on_cluster
from annlang.engine.fit import Fit, fit, without_genes
from annlang.engine.folds import Job, OuterLoop, each_fold, outer_folds
from annlang.engine.gene_lists import read_gene_lists
from annlang.engine.machine import available_cores
from annlang.engine.memory import fits_at_once
from annlang.engine.permutation import Permutations, Shuffle
from annlang.engine.processes import run_here
from annlang.engine.repeats import default_repeats, repeats_for_curves
from annlang.engine.rivals import read_rivals, train_rivals
from annlang.engine.samples import Samples
from annlang.engine.steps import Runner, fit_prepare
from annlang.engine.workers import Workers
from annlang.language.options import Repeats
from annlang.language.plan import Plan, Recipe
from annlang.model.predictor import prepare
from annlang.model.rivals import Rivals
from annlang.plugin import Keep, Prepare, Reader, Scale
from annlang.plugin.errors import placed
from annlang.plugin.guard import frozen
from annlang.plugin.scales import common_scale, plain_scale
from annlang.plugin.training import Map
from annlang.samples.assignment import Roster
from annlang.stats.seeds import Place
from annlang.stats.splits import number

Progress = Callable[[int, int], None]  # fits done, fits in all


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    scheduler: str | None = None
    journal: Path | None = None
    progress: Progress | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    samples: Samples  # those that the final model trained on
    final: Fit
    rivals: Rivals  # of the final model
    outer: OuterLoop | None
    shuffles: list[Shuffle]
    resumed: int  # shuffles taken from the journal


def make_job(plan: Plan, roster: Roster, readers: Sequence[Reader] = ()) -> Job:
    rows, lists = roster.in_folds, read_gene_lists(plan, roster.dataset, readers)
    samples = Samples(
        frozen(roster.dataset.matrix[rows]),
        roster.target.take(rows),
        number(roster.groups[rows]),
        roster.covariate_values[rows],
        roster.blocks.numbers[rows],
        roster.cohorts.numbers[rows],
        lists,
        tuple(column for selector in plan.recipe.selectors for column in lists.get(selector.required, ())),
        scales=cohort_scales(plan, roster),
    )
    samples = _prepared_once(plan.recipe, samples)
    rivals = read_rivals(plan, roster, readers)
    job = Job(plan.recipe, samples, plan.validate, plan.seed, rivals, plan.gene_curve, plan.sample_curve)
    if "validate" in plan.spans:
        return job
    curves = [*plan.gene_curve.values(), *(plan.recipe for _ in plan.sample_curve)]
    validate = replace(plan.validate, repeats=Repeats(default_repeats(plan.recipe, *samples.matrix.shape)))
    return replace(job, validate=validate, curve_repeats=repeats_for_curves(curves, *samples.matrix.shape))


def cohort_scales(plan: Plan, roster: Roster) -> tuple[Scale | None, ...]:
    """For each of the roster's cohorts or batches, the scale of the files that its samples came from.

    One table can hold batches on different scales, so where nothing was declared, each is judged by itself.
    """
    dataset, numbers = roster.dataset, roster.cohorts.numbers
    members = [np.flatnonzero(numbers == number) for number in range(len(roster.cohorts.names))]
    if dataset.cohort_scales:
        scales = np.array([dataset.cohort_scales[name] for name in dataset.sample_annotations["cohort"]])
        return tuple(common_scale(tuple(scales[rows].tolist())) for rows in members)
    if (
        len(members) < 2
        or not plan.recipe.aligner
        or dataset.scale == "ct"
        or (dataset.read_as and dataset.read_as.values)
    ):
        return (dataset.scale,) * len(members)
    return tuple(plain_scale(dataset.matrix[rows]) for rows in members)


def _prepared_once(recipe: Recipe, samples: Samples) -> Samples:
    """Leading steps such as `log2` would give the same values in every fit."""
    for step in recipe.steps:
        word = step.choices[0].action
        if len(step.choices) > 1 or not (isinstance(word, Prepare) and word.learns_nothing):
            break
        with placed(step.span):
            part, scales = fit_prepare(word, samples.matrix, samples.scales)
            if isinstance(part.fitted, Keep):
                raise part.author.fault("returned a Keep, though it says that it learns nothing")
            matrix = prepare([part], samples.matrix)
            samples = replace(samples, matrix=matrix, scales=scales, prepared_by=(*samples.prepared_by, part))
    return samples


def _final_fit(job: Job, samples: Samples, parallel_map: Map) -> tuple[Fit, Rivals]:
    runner = Runner(job.recipe, samples, Place(job.seed).at("final"), final=True, parallel_map=parallel_map)
    fitted = fit(runner, substitutes=True)
    rivals = train_rivals(job.rivals, runner, fitted)
    if samples.covariates.shape[1]:
        rivals = replace(rivals, covariates_alone=without_genes(runner, fitted.last))
    return fitted, rivals


def gather_evidence(
    plan: Plan, roster: Roster, readers: Sequence[Reader], versions: dict[str, str], resources: Resources
) -> Evidence:
    job = make_job(plan, roster, readers)
    samples = job.samples.subset(job.samples.target.known)
    room = fits_at_once(plan.recipe, samples)

    outer, real_folds = None, []
    if plan.validate.folds != "off":
        outer = OuterLoop(job, outer_folds(job.validate, job.samples, Place(plan.seed)))
        real_folds = list(each_fold(0, job.samples.target, outer.folds))
    # A shuffle has only the repeats that the study states. Fewer spread the shuffles wider, which is cautious.
    permutations = Permutations(replace(job, validate=plan.validate), plan.permute, resources.journal, versions)
    folds = chain(real_folds, permutations.folds())
    report = resources.progress or (lambda done, total: None)
    each_shuffle = 1 + len(real_folds) // job.validate.repeats * plan.validate.repeats
    done, total = each_shuffle * permutations.resumed, 1 + len(real_folds) + each_shuffle * plan.permute
    report(done, total)

    with ExitStack() as stack:
        client = stack.enter_context(connect(resources.scheduler)) if resources.scheduler else None
        workers = stack.enter_context(Workers(resources.jobs or available_cores()))
        final = workers.start(_final_fit, job, samples)
        final.add_done_callback(lambda future: workers.stop() if future.cancelled() or future.exception() else None)
        if client:
            results = run_on_cluster(client, job, folds, versions)
        else:
            results = stack.enter_context(closing(run_here(job, folds, total - done, final, workers, room)))
        try:
            for fold, result in results:
                (outer if outer and fold.permutation == 0 else permutations).add(fold, result)
                done += 1
                report(min(done + final.done(), total), total)
                if final.done():
                    final.result()  # a cluster would work on after it had failed
        except Exception:
            final.result()  # the final fit's own mistake is the clearer one, and the same on every run
            raise
        fitted, rivals = final.result()
    report(total, total)
    return Evidence(samples, fitted, rivals, outer, permutations.shuffles, permutations.resumed)
