"""A study's fits: the final model, the outer loop and the permutations, as one flat set of tasks."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from annlang.engine.cluster import connect, run_on_cluster
from annlang.engine.cohort import Cohort
from annlang.engine.fit import Fit, fit
from annlang.engine.folds import Job, OuterLoop, fold_tasks, outer_folds
from annlang.engine.gene_lists import read_gene_lists
from annlang.engine.memory import fits_at_once
from annlang.engine.permutation import Permutations, Shuffle
from annlang.engine.place import Place
from annlang.engine.samples import Samples
from annlang.engine.splits import number
from annlang.engine.workers import Workers, available_cores
from annlang.guard import frozen
from annlang.language.plan import Plan
from annlang.plugin import Indices

Progress = Callable[[int, int], None]  # fits done, fits in all


@dataclass(frozen=True)
class Resources:
    jobs: int | None = None
    scheduler: str | None = None
    journal: Path | None = None
    progress: Progress | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    samples: Samples
    final: Fit
    outer: OuterLoop | None
    shuffles: list[Shuffle]
    resumed: int  # shuffles taken from the journal


def make_job(plan: Plan, cohort: Cohort) -> Job:
    matrix, rows = cohort.dataset.matrix, cohort.training
    gene_lists = read_gene_lists(plan, cohort.dataset.genes)
    samples = Samples(
        frozen(matrix[rows]), cohort.labels[rows], number(cohort.groups[rows]), cohort.classes, gene_lists
    )
    return Job(plan.recipe, samples, frozen(matrix[cohort.censored]), plan.seed)


def gather_evidence(plan: Plan, cohort: Cohort, versions: dict[str, str], resources: Resources) -> Evidence:
    job = make_job(plan, cohort)
    samples, blocks = job.samples, cohort.blocks[cohort.training]
    room = fits_at_once(plan.recipe, samples)
    threads = resources.jobs or available_cores()

    outer, real_tasks = None, []
    if plan.validate.folds != "off":
        folds = outer_folds(plan.validate, samples.labels, samples.groups, blocks, Place(plan.seed))
        censored_folds = _censored_folds(plan, cohort, folds)
        outer = OuterLoop(job, folds, censored_folds)
        real_tasks = list(fold_tasks(0, samples.labels, folds, censored_folds))
    permutations = Permutations(job, plan.validate, blocks, plan.permute, resources.journal, versions)
    tasks = chain(real_tasks, permutations.tasks())
    report = resources.progress or (lambda done, total: None)
    done, total = (1 + len(real_tasks)) * permutations.resumed, (1 + len(real_tasks)) * (1 + plan.permute)
    report(done, total)

    with ExitStack() as stack:
        client = stack.enter_context(connect(resources.scheduler)) if resources.scheduler else None
        workers = stack.enter_context(Workers(threads))
        final = workers.start(fit, plan.recipe, samples, Place(plan.seed).at("final"))
        final.add_done_callback(lambda future: workers.stop() if future.cancelled() or future.exception() else None)
        if room < threads and not client:
            final.result()
        outcomes = run_on_cluster(client, job, tasks, versions) if client else workers.run(job, tasks, room)
        try:
            for task, outcome in outcomes:
                (outer if outer and task.permutation == 0 else permutations).add(task, outcome)
                done += 1
                report(min(done + final.done(), total), total)
                if final.done():
                    final.result()  # a cluster would work on after it had failed
        except Exception:
            final.result()  # the final fit's own mistake is the clearer one, and the same on every run
            raise
        fitted = final.result()
    report(total, total)
    return Evidence(samples, fitted, outer, permutations.shuffles, permutations.resumed)


def _censored_folds(plan: Plan, cohort: Cohort, folds: Indices) -> Indices:
    """A censored sample is scored by the fold that holds out its group or block, and else by any fold."""
    count = folds.max() + 1
    random = Place(plan.seed).at("censored").random()
    assigned = random.permuted(np.tile(np.arange(len(cohort.censored)) % count, (len(folds), 1)), axis=1)
    for kinship in ([cohort.blocks] if plan.validate.by else []) + [cohort.groups]:
        relative = {value: position for position, value in enumerate(kinship[cohort.training])}
        for position, value in enumerate(kinship[cohort.censored]):
            if value in relative:
                assigned[:, position] = folds[:, relative[value]]
    return assigned
