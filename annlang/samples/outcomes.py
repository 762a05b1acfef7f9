"""A study's target, from the sample sheet, and whether its training samples are enough for what it asks."""

import math
from dataclasses import dataclass

import numpy as np

from annlang.language.plan import Plan
from annlang.plugin import Classes, Dataset, Indices, Mask, Mistake, Numbers, Survival, Target, counted, listing
from annlang.plugin.errors import placed
from annlang.reading import column_name, label_column
from annlang.reading.follow_up import HORIZON_CLASSES, classes_at, read_follow_up
from annlang.reading.numeric_columns import column_numbers
from annlang.samples.choosing import cells, spelling
from annlang.samples.positive import positive_class
from annlang.targets.decision import samples_for

MOST_CLASSES = 100
FEWEST_SAMPLES, FEWEST_EVENTS = 10, 5  # for numbers and survival


@dataclass(frozen=True, eq=False)
class Truth:
    target: Target
    column: str | None  # of the classes or numbers; None where the target comes from follow-up
    labels: np.ndarray  # each sample's class as text, though it be no class of the study; "" for none
    follow_up: Survival | None


def read_truth(plan: Plan, dataset: Dataset, held_out: Mask) -> Truth:
    blanks, follow_up = np.full(len(dataset.samples), "", dtype=object), None
    with placed(plan.spans.get("target") or plan.spans.get("survival")):
        if named := plan.follow_up:
            follow_up = read_follow_up(dataset, named)
        if plan.target and follow_up:
            return Truth(follow_up, None, blanks, follow_up)
        if plan.target:
            name = column_name(dataset, plan.target.column)
            return Truth(Numbers(column_numbers(dataset, name)), name, blanks, None)
    if follow_up and named and named.horizon is not None:
        column, labels = None, np.array(classes_at(follow_up, named.horizon), dtype=object)
    else:
        with placed(plan.spans.get("labels")):
            column = label_column(dataset, plan.labels.column)
        labels = cells(dataset, column)
    names = _classes(plan, dataset, column, labels[~held_out])
    numbers = np.array([names.index(name) if name in names else -1 for name in labels])
    return Truth(Classes(numbers, names), column, labels, follow_up)


def _classes(plan: Plan, dataset: Dataset, column: str | None, truth: np.ndarray) -> tuple[str, ...]:
    """From the samples outside the holdout, which must not even add a class."""
    present = sorted(set(truth) - {""}, key=str.casefold)
    where = f"in the column `{column}`" if column else "at the horizon"
    where += " outside the holdout" if len(truth) < len(dataset.samples) else ""
    usual = [name for name in (dataset.classes if column else HORIZON_CLASSES) if name in present]
    with placed(plan.spans.get("classes") or plan.spans.get("labels" if column else "survival")):
        if plan.classes:
            classes = [spelling(name, present, where) for name in plan.classes]
        else:
            classes = usual if len(usual) > 1 and column in (None, dataset.label_column) else present
        if len(classes) < 2:
            found = f"only the class {classes[0]}" if classes else "no class"
            cure = "Name another with `labels column NAME`." if column else "Choose a horizon within the follow-up."
            raise Mistake(f"There is {found} {where}, and a study needs two.", cure)
        if len(classes) > MOST_CLASSES or 2 * len(classes) > np.sum(truth != "") > 10:
            raise Mistake(
                f"There are {len(classes):,} different values {where} ({listing(classes, 4)}), too many for classes.",
                f"Name another column with `labels column NAME`, or choose up to {MOST_CLASSES} with `classes`.",
            )
    if len(classes) == 2 and not plan.classes and positive_class((classes[0], classes[1])) == 0:
        classes.reverse()
    if plan.labels.positive is not None:
        with placed(plan.spans.get("labels")):
            positive = spelling(plan.labels.positive, classes, f"among the classes {where}")
            if len(classes) > 2:
                raise Mistake(f"`positive` needs two classes, not {len(classes)}.", "Choose two with `classes`.")
        classes.sort(key=lambda name: name == positive)
    return tuple(classes)


def check_training(plan: Plan, target: Target, groups: Indices) -> None:
    """Of the training samples."""
    grouped = len(set(groups)) < len(groups)
    if isinstance(target, Classes):
        _check_classes(plan, _sizes(target, groups), grouped)
        check_decisions(plan, target, groups)
        return
    span = plan.spans["target"]
    if (count := len(set(groups))) < FEWEST_SAMPLES:
        found = counted(count, "independent sample" if grouped else "sample")
        raise Mistake(f"There are only {found} to train on, and this target needs {FEWEST_SAMPLES}.", span=span)
    if isinstance(target, Numbers):
        if len(set(target.values)) < 3:
            raise Mistake("The column has fewer than three different numbers.", "Learn them as classes.", span)
        return
    if (events := len(set(groups[target.events]))) < FEWEST_EVENTS:
        message = f"The training samples have {counted(events, 'event')}, and survival needs {FEWEST_EVENTS}."
        raise Mistake(message, "Check how events are coded; `happened VALUE` names their value.", span)
    if late := [time for time in plan.recipe.decisions.times if time > target.times.max()]:
        raise Mistake(f"Follow-up ends at {target.times.max():g}, before {late[0]:g}.", "Use the column's unit.", span)


def _check_classes(plan: Plan, sizes: dict[str, int], grouped: bool) -> None:
    # An outer fold takes one, so does an inner fold, and a round robin needs two.
    least = 2 + (plan.validate.folds != "off") + plan.recipe.decisions.need_inner_loop
    unit = "group" if grouped else "sample"
    if small := [f"{name} has {counted(size, unit)}" for name, size in sizes.items() if size < least]:
        others = [name if name.isalnum() else f'"{name}"' for name, size in sizes.items() if size >= least]
        cure = f"Leave it out with `classes {', '.join(others)}`." if len(others) > 1 else "Add samples."
        if plan.group and len(others) < 2:
            cure = f"`{plan.group}` should join a few related samples, and not whole classes."
        elif grouped and not plan.group:
            cure += " Related samples count once; if they are not related, write `group none`."
        raise Mistake(
            f"A class is too small to split: {listing(small)} to train on, and each class needs {least}.",
            f"Hold out fewer. Or: {cure}" if plan.holdout else cure,
        )


def _sizes(target: Classes, groups: Indices) -> dict[str, int]:
    return {name: len(set(groups[target.labels == label])) for label, name in enumerate(target.names)}


def check_decisions(plan: Plan, target: Target, groups: Indices, where: str = "") -> None:
    if not isinstance(target, Classes):
        return
    sizes, unit = _sizes(target, groups), "independent sample" if len(set(groups)) < len(groups) else "sample"
    calibrate, threshold = plan.recipe.decisions.calibrate, plan.recipe.decisions.threshold
    for word, asked in (("threshold", threshold), ("calibrate", calibrate and calibrate.prevalence)):
        if asked and len(sizes) > 2:
            message = f"{'A threshold' if asked is threshold else 'A prevalence'} needs two classes, not {len(sizes)}."
            raise Mistake(message, "Choose two with `classes`.", plan.spans[word])
    if threshold:
        aim, wanted = threshold.aim
        name, size = list(sizes.items())[aim == "sensitivity"]
        needed = samples_for(wanted)
        if isinstance(folds := plan.validate.folds, int):
            needed = math.ceil(needed * folds / (folds - 1))  # each outer fold must have enough
        needed += folds == "loo"
        if size < needed:
            raise Mistake(
                f"A {aim} of {wanted} needs {counted(needed, unit)} of {name} to train on, and there are "
                f"{size:,}{where}.",
                "Ask for less, or add samples.",
                plan.spans["threshold"],
            )
