"""What a reader must be told of a run besides its figures."""

from collections.abc import Iterator

import numpy as np

from annlang.blocks import Note
from annlang.plugin import counted, listing
from annlang.results.findings import Findings
from annlang.stats.splits import number, possible_folds


def blocks(findings: Findings) -> Iterator[Note]:
    for topic in (_on_validation, _on_stages, _on_cohorts, _on_relatives):
        yield from map(Note, topic(findings))
    yield from map(Note, findings.scores.final.notes if findings.scores.final else ())


def _why_fewer(findings: Findings) -> str:
    if not findings.outcome.classes:
        return "there are too few samples or events"
    return f"the smallest class has only that many {'unrelated ' if findings.group_count else ''}samples"


def _on_validation(findings: Findings) -> Iterator[str]:
    plan, outer, name = findings.plan, findings.evidence.outer, findings.outcome.measure.name
    if plan.gene_list_files or any(selector.required for selector in plan.recipe.selectors):
        yield (
            f"The genes that the study names were not chosen inside the folds, so the {name} is honest only if they "
            "were chosen without looking at these samples."
        )
    if outer is None:
        yield (
            f"With `validate off`, the training samples' {name} is not measured. Their rows of predictions.csv come "
            "from the last round robin, and are optimistic after a selection."
        )
        if plan.follow_up:
            yield "Survival curves of the training samples need the outer loop, so there are none."
        return
    if isinstance(wanted := plan.validate.folds, int) and (folds := outer.folds.max() + 1) != wanted:
        yield f"The outer loop has fewer folds, {folds} and not {wanted}: {_why_fewer(findings)}."
    forced = "a selection came out empty and kept its five nearest genes, or went on despite a doubt"
    if count := sum(result.forced for result in outer.results):
        yield f"In {count} of {len(outer.results)} outer folds, {forced}."
    if count := sum(shuffle.forced_folds for shuffle in findings.evidence.shuffles):
        yield f"In {counted(count, 'fit')} on shuffled labels, {forced}."


def _on_stages(findings: Findings) -> Iterator[str]:
    evidence, why = findings.evidence, _why_fewer(findings)
    strata, groups, outer = evidence.samples.task.strata, evidence.samples.groups, evidence.outer
    parts = [outer.folds[0, : len(groups)] != fold for fold in range(outer.folds.max() + 1)] if outer else []
    for position, fitted in enumerate(evidence.final.stages, start=1):
        if (wanted := fitted.scheme.folds) != "loo":
            folds = possible_folds(wanted, strata, groups)
            within = [possible_folds(wanted, strata[part], number(groups[part])) for part in parts]
            if folds < wanted:
                yield f"`roundrobin {wanted}` has fewer folds, {folds}: {why}."
            elif min(within, default=wanted) < wanted:
                yield f"In some outer folds, `roundrobin {wanted}` has {min(within)} folds: {why}."
        for note in fitted.stage.monitor.notes if fitted.stage.monitor else ():
            yield f"Stage {position}: {note}"


def _on_cohorts(findings: Findings) -> Iterator[str]:
    column, outer, tested = findings.plan.validate.by, findings.evidence.outer, findings.cross_validation
    if not (column and outer and tested):
        return
    for name, result in zip(findings.roster.blocks.names, outer.results, strict=False):
        yield from (f"{name}: {note}" for note in result.notes)
    if not findings.plan.recipe.aligner and any(cohort.figures.failure for cohort in tested.by_cohort):
        yield f"If the samples of each `{column}` were measured differently, `align` makes them comparable."


def _on_relatives(findings: Findings) -> Iterator[str]:
    names = np.array(findings.roster.dataset.samples)
    for kinship in findings.roster.kinships:
        examples = [" and ".join([*names[list(rows[:2])], *(["more"] if rows[2:] else [])]) for rows in kinship.sets]
        yield (
            f"Samples with {kinship.cause} were taken to be related, so none tests a model that trained on another: "
            f"{listing(examples, 3)}. `group none` turns this off."
        )
    if related := names[findings.roster.sets == "relative"].tolist():
        yield f"The holdout's figures leave out {listing(related)}, as the model trained on a relative."


def confounding_text(mirrored: list[str]) -> str:
    columns = " or ".join(f"`{column}`" for column in mirrored)
    return f"The classes cannot be told apart from {columns}, which they mirror: the model may have learnt only that."
