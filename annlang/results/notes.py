"""What a reader must be told besides the figures."""

from collections.abc import Iterator

import numpy as np

from annlang.engine.run import Evidence
from annlang.language.plan import Plan
from annlang.plugin import counted, listing
from annlang.results.figures import Summary
from annlang.results.scoring_samples import SampleScores
from annlang.samples.assignment import Roster
from annlang.stats.splits import composition, number, possible_folds
from annlang.targets import MEASURES
from annlang.targets.classes import ClassFigures


def notes_on(plan: Plan, roster: Roster, evidence: Evidence, scores: SampleScores, summary: Summary) -> list[str]:
    topics = [
        _on_validation(plan, summary),
        _on_stages(evidence, summary),
        _on_balance(evidence, summary),
        _on_cohorts(plan, roster, evidence, summary),
        _on_relatives(roster),
        scores.final.notes if scores.final else (),
    ]
    return list(dict.fromkeys(note for topic in topics for note in topic))


def _why_fewer(summary: Summary) -> str:
    units = "groups" if summary.data.groups else "samples"
    return (
        f"the smallest class has only that many {units}" if summary.classes else "there are too few samples or events"
    )


def _on_validation(plan: Plan, summary: Summary) -> Iterator[str]:
    validation, permutation, name = summary.validation, summary.permutation, MEASURES[summary.target].name
    if validation is None:
        yield (
            f"With `validate off`, the training samples' {name} is not measured. The apparent {name}, and their rows "
            "of "
            "predictions.csv, come from the last round robin and are optimistic after a selection."
        )
        if plan.follow_up:
            yield "Survival curves of the training samples need the outer loop, so there are none."
    else:
        if validation.scheme == "folds" and validation.folds != plan.validate.folds:
            yield (
                f"The outer loop has fewer folds, {validation.folds} and not {plan.validate.folds}: "
                f"{_why_fewer(summary)}."
            )
        forced = "a selection came out empty and kept its five nearest genes, or went on despite a doubt"
        if validation.forced_folds:
            yield f"In {validation.forced_folds} of {validation.folds * validation.repeats} outer folds, {forced}."
        if permutation and permutation.forced_folds:
            yield f"In {counted(permutation.forced_folds, 'fit')} on shuffled labels, {forced}."
    if summary.rejection and (powerless := summary.rejection.cannot_reject):
        what = "Nothing" if len(powerless) == len(summary.classes) else f"No vote for {listing(powerless)}"
        yield f"{what} can be rejected: single models err so often that even an evenly split vote passes."
    survival = summary.survival
    if survival and survival.log_rank and survival.log_rank.p <= 0.05 and (survival.concordance or 1) <= 0.5:
        yield "The votes order survival no better than chance, so a small log-rank p is no evidence for the model."
    if plan.gene_list_files:
        yield f"The {name} is honest only if the listed genes were chosen without looking at these samples."


def _on_stages(evidence: Evidence, summary: Summary) -> Iterator[str]:
    strata, groups, outer = evidence.samples.task.strata, evidence.samples.groups, evidence.outer
    parts = [outer.folds[0, : len(groups)] != fold for fold in range(outer.folds.max() + 1)] if outer else []
    for position, fitted in enumerate(evidence.final.stages, start=1):
        if (wanted := fitted.scheme.folds) != "loo":
            folds = possible_folds(wanted, strata, groups)
            within = [possible_folds(wanted, strata[part], number(groups[part])) for part in parts]
            if folds < wanted:
                yield f"`roundrobin {wanted}` has fewer folds, {folds}: {_why_fewer(summary)}."
            elif min(within, default=wanted) < wanted:
                yield f"In some outer folds, `roundrobin {wanted}` has {min(within)} folds: {_why_fewer(summary)}."
        for note in fitted.stage.monitor.notes if fitted.stage.monitor else ():
            yield f"Stage {position}: {note}"


def _on_balance(evidence: Evidence, summary: Summary) -> Iterator[str]:
    if not isinstance(figures := summary.headline, ClassFigures) or (summary.threshold and summary.threshold.aim):
        return
    small = [name for name, size in summary.class_sizes.items() if 2 * size <= max(summary.class_sizes.values())]
    missed = [name for name in small if (figures.per_class[name].sensitivity or 0) < 0.5]
    if missed and getattr(evidence.final.last.stage.backend, "balance", None) is False:
        yield (
            f"Most samples of {listing(missed)} are missed. `balance` after `roundrobin` weighs small classes equally, "
            "usually at the cost of a higher overall error."
        )


def _on_cohorts(plan: Plan, roster: Roster, evidence: Evidence, summary: Summary) -> Iterator[str]:
    if not (plan.validate.by and evidence.outer):
        return
    counts = composition(evidence.samples.task.classes.labels, evidence.samples.blocks)
    if confined := [
        name for name, held in zip(roster.classes, counts.T, strict=False) if held.max() > 0.8 * held.sum()
    ]:
        yield (
            f"Nearly all samples of {listing(confined)} share one `{plan.validate.by}`. The fold without it "
            "can hardly learn the class, which raises the error."
        )
    for name, outcome in zip(roster.blocks.names, evidence.outer.outcomes, strict=False):
        yield from (f"{name}: {note}" for note in outcome.notes)
    if not plan.recipe.aligner and any(cohort.failure for cohort in summary.by_cohort):
        yield (
            f"If the samples of each `{plan.validate.by}` were measured differently, `align` puts them on one footing."
        )


def _on_relatives(roster: Roster) -> Iterator[str]:
    names = np.array(roster.dataset.samples)
    for kinship in roster.kinships:
        examples = [" and ".join(names[list(rows[:2])]) + " and more" * (len(rows) > 2) for rows in kinship.sets]
        yield (
            f"Samples with {kinship.cause} were taken to be related, so none tests a model that trained on another: "
            f"{listing(examples, 3)}. `group none` turns this off."
        )
    if related := names[roster.sets == "relative"].tolist():
        yield f"The holdout's figures leave out {listing(related)}, as the model trained on a relative."
