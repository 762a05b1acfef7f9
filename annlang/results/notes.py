"""What a reader must be told besides the figures."""

from collections.abc import Iterator
from typing import Any

from annlang.engine.cohort import Cohort
from annlang.engine.run import Evidence
from annlang.engine.splits import composition, number, possible_folds
from annlang.language.plan import Plan
from annlang.plugin import counted, listing


def notes_on(plan: Plan, cohort: Cohort, evidence: Evidence, summary: dict[str, Any]) -> list[str]:
    topics = [
        _on_validation(plan, summary),
        _on_stages(plan, evidence),
        _on_balance(evidence, summary),
        _on_cohorts(plan, cohort),
        _on_copies(cohort),
    ]
    return list(dict.fromkeys(note for topic in topics for note in topic))


def _smallest_class(plan: Plan) -> str:
    return f"the smallest class has only that many {'groups' if plan.group else 'samples'}"


def _on_validation(plan: Plan, summary: dict[str, Any]) -> Iterator[str]:
    validation, rejection, permutation = summary["validation"], summary["rejection"], summary["permutation"]
    if validation is None:
        yield (
            "With `validate off` there is no error. The apparent error, and the training samples' rows of "
            "predictions.csv, come from the last round robin and are optimistic after a selection."
        )
        if plan.survival:
            yield "Survival curves need the outer loop, so there are none."
    else:
        if validation["scheme"] == "folds" and validation["folds"] != plan.validate.folds:
            folds = f"{validation['folds']} and not {plan.validate.folds}"
            yield f"The outer loop has fewer folds, {folds}: {_smallest_class(plan)}."
        forced = "a selection came out empty and kept its five nearest genes, or went on despite a doubt"
        if validation["forced_folds"]:
            total = validation["folds"] * validation["repeats"]
            yield f"In {validation['forced_folds']} of {total} outer folds, {forced}."
        if permutation and permutation["forced_folds"]:
            yield f"In {counted(permutation['forced_folds'], 'fit')} on shuffled labels, {forced}."
    if rejection and (powerless := rejection["cannot_reject"]):
        what = "Nothing" if len(powerless) == len(summary["classes"]) else f"No vote for {listing(powerless)}"
        yield f"{what} can be rejected: single models err so often that even an evenly split vote passes."
    survival = summary["survival"]
    if survival and survival["concordance"] is not None and survival["concordance"] <= 0.5:
        yield "The votes order survival no better than chance, so a small log-rank p is no evidence for the model."
    if plan.gene_list_files:
        yield "The error is honest only if the listed genes were chosen without looking at these samples."


def _on_stages(plan: Plan, evidence: Evidence) -> Iterator[str]:
    samples, outer = evidence.samples, evidence.outer
    inside = outer.folds[0, : len(samples.labels)] if outer else None
    parts = [inside != fold for fold in range(inside.max() + 1)] if inside is not None else []
    for position, fitted in enumerate(evidence.final.stages, start=1):
        if (wanted := fitted.scheme.folds) != "loo":
            folds = possible_folds(wanted, samples.labels, samples.groups)
            within = [possible_folds(wanted, samples.labels[part], number(samples.groups[part])) for part in parts]
            if folds < wanted:
                yield f"`roundrobin {wanted}` has fewer folds, {folds}: {_smallest_class(plan)}."
            elif min(within, default=wanted) < wanted:
                yield f"In some outer folds, `roundrobin {wanted}` has {min(within)} folds: {_smallest_class(plan)}."
        for note in fitted.stage.monitor.notes if fitted.stage.monitor else ():
            yield f"Stage {position}: {note}"


def _on_balance(evidence: Evidence, summary: dict[str, Any]) -> Iterator[str]:
    sizes, per_class = summary["class_sizes"], summary["stages"][-1].get("per_class", {})
    small = [name for name in per_class if 2 * sizes[name] <= max(sizes.values())]
    missed = [name for name in small if per_class[name]["sensitivity"] < 0.5]
    if missed and getattr(evidence.final.last.stage.backend, "balance", None) is False:
        yield (
            f"Most samples of {listing(missed)} are missed. `balance` after `roundrobin` weighs small classes equally, "
            "usually at the cost of a higher overall error."
        )


def _on_cohorts(plan: Plan, cohort: Cohort) -> Iterator[str]:
    if plan.validate.by:
        counts = composition(cohort.labels[cohort.training], cohort.blocks[cohort.training])
        if confined := [
            name for name, held in zip(cohort.classes, counts.T, strict=True) if held.max() > 0.8 * held.sum()
        ]:
            yield (
                f"Nearly all samples of {listing(confined)} share one `{plan.validate.by}`. The fold without it "
                "can hardly learn the class, which raises the error."
            )


def _on_copies(cohort: Cohort) -> Iterator[str]:
    if twins := [" = ".join(cohort.dataset.samples[row] for row in pair) for pair in cohort.copies]:
        yield f"Some samples have identical values, and were kept on one side of every split: {listing(twins, 4)}."
