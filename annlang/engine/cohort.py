"""Each sample's part in a study: trained on, held out, an outsider or unlabelled."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from annlang.data import column_name, column_values, label_column
from annlang.data.follow_up import HORIZON_CLASSES, FollowUp, read_follow_up
from annlang.engine.copies import find_copies, joined
from annlang.engine.place import Place
from annlang.engine.splits import draw_holdout, number
from annlang.language.plan import Plan
from annlang.plugin import Dataset, Indices, Mask, Mistake, Percent, Span, counted, did_you_mean, listing

MOST_CLASSES = 100
_NEGATIVE_CLASSES = {"control", "ctrl", "normal", "healthy", "benign", "other", "untreated", "alive", "survived", "wt"}


@dataclass(frozen=True, eq=False)
class Cohort:
    """Arrays have one entry for each sample of `dataset`, and rows are positions in it."""

    dataset: Dataset  # after `samples where`
    column: str | None  # of the labels; None under a survival horizon
    truth: np.ndarray  # text; "" is unlabelled
    classes: tuple[str, ...]  # of two, the second is the positive one
    labels: Indices  # -1 outside the classes
    sets: np.ndarray  # "train", "holdout", "outsider" or "unlabelled"
    groups: Indices
    blocks: Indices  # the values of the column in `validate by`
    training: Indices  # rows in order of sample id, so that the order of a file changes nothing
    censored: Indices  # rows with follow-up but no class, which the outer folds score
    follow_up: FollowUp | None
    copies: list[tuple[int, int]]  # rows with the same values, which were joined in one group


@contextmanager
def placed(span: Span | None) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise mistake.at(span) from mistake.__cause__


def assemble(plan: Plan, dataset: Dataset) -> Cohort:
    dataset = _chosen_samples(plan, dataset)
    with placed(plan.spans.get("survival")):
        follow_up = read_follow_up(dataset, plan.survival.time, plan.survival.event) if plan.survival else None
    horizon = plan.survival.horizon if plan.survival else None
    if follow_up and horizon is not None:
        column, truth = None, np.array(follow_up.classes_at(horizon), dtype=object)
    else:
        with placed(plan.spans.get("labels")):
            column = label_column(dataset, plan.labels.column)
        truth = _values(dataset, column)
    by_id = np.array(sorted(range(len(truth)), key=lambda row: dataset.samples[row].casefold()))
    with placed(plan.spans.get("group")):
        groups = _groups(dataset, plan.group)
    copies = [
        pair for pair in find_copies(dataset.matrix, by_id[truth[by_id] != ""]) if len(set(groups[list(pair)])) > 1
    ]
    groups = joined(groups, copies)

    with placed(plan.spans.get("holdout")):
        set_aside = np.zeros(len(truth), bool)
        if plan.holdout and plan.holdout.by:
            set_aside = _having(dataset, plan.holdout.by[0], plan.holdout.by[1:])
    classes = _classes(plan, dataset, column, truth[~set_aside])
    labels = np.array([classes.index(name) if name in classes else -1 for name in truth])
    learnable = labels >= 0
    with placed(plan.spans.get("holdout")):
        if plan.holdout and plan.holdout.size:
            rows = by_id[learnable[by_id]]
            set_aside[rows] = _drawn_holdout(plan.holdout.size, labels[rows], number(groups[rows]), plan.seed)
        if plan.holdout and not (set_aside & learnable).any():
            raise Mistake("No sample of the learnt classes is held out.", "Hold out more, or check the value.")
        _keep_groups_whole(dataset, plan.group, groups, set_aside, learnable, "the holdout")
    sets = np.select([truth == "", ~learnable, set_aside], ["unlabelled", "outsider", "holdout"], "train")
    training = by_id[sets[by_id] == "train"]
    _check_class_sizes(plan, classes, labels[training], groups[training])

    followed = ~np.isnan(follow_up.times) if follow_up and horizon is not None else np.zeros(len(truth), bool)
    censored = by_id[(followed & (truth == "") & ~set_aside)[by_id]]
    with placed(plan.spans.get("validate")):
        blocks = _blocks(plan, dataset, groups, labels, training)
    return Cohort(dataset, column, truth, classes, labels, sets, groups, blocks, training, censored, follow_up, copies)


def _values(dataset: Dataset, column: str) -> np.ndarray:
    return np.array(column_values(dataset, column), dtype=object)


def _spelling(typed: str, present: Sequence[str], where: str) -> str:
    for value in present:
        if value.casefold() == typed.strip().casefold():
            return value
    hint = did_you_mean(typed, present) or f"The values are {listing([value for value in present if value])}."
    raise Mistake(f"No sample has `{typed}` {where}.", hint)


def _having(dataset: Dataset, column: str, wanted: Sequence[str]) -> Mask:
    values = _values(dataset, column)
    present = sorted(set(values))
    blank_as_na = ["" if value.casefold() == "na" and "" in present else value for value in wanted]
    spellings = {_spelling(value, present, f"in the column `{column}`") for value in blank_as_na}
    return np.array([value in spellings for value in values])


def _chosen_samples(plan: Plan, dataset: Dataset) -> Dataset:
    keep = np.ones(len(dataset.samples), bool)
    for rule, span in plan.samples:
        with placed(span):
            keep &= _having(dataset, rule.where, rule.values) != bool(rule.negation)
            if not keep.any():
                raise Mistake("No sample is left.", "Loosen this statement or an earlier `samples`.")
    remarks = [] if keep.all() else [f"`samples where` left {keep.sum():,} of {counted(len(keep), 'sample')}."]
    empty = keep & np.isnan(np.fmax.reduce(dataset.matrix, axis=1))
    if empty.any():
        keep &= ~empty
        remarks.append(f"Set aside, as they have no values: {listing(np.array(dataset.samples)[empty].tolist())}.")
    if keep.all():
        return dataset
    if not keep.any():
        raise Mistake("None of the chosen samples has any value.")
    rows = np.flatnonzero(keep)
    return replace(
        dataset,
        matrix=dataset.matrix[rows],
        samples=tuple(dataset.samples[row] for row in rows),
        sample_annotations={
            name: tuple(values[row] for row in rows) for name, values in dataset.sample_annotations.items()
        },
        remarks=(*dataset.remarks, *remarks),
    )


def _groups(dataset: Dataset, column: str | None) -> Indices:
    if column is None:
        return np.arange(len(dataset.samples))
    first_row: dict[str, int] = {}
    values = column_values(dataset, column)
    groups = np.array([first_row.setdefault(value, row) if value else row for row, value in enumerate(values)])
    if len(set(groups)) == len(groups):
        raise Mistake(
            f"No two samples share a value of `{column_name(dataset, column)}`, so it groups nothing.",
            "Name the column that related samples share, or remove the statement.",
        )
    return groups


def _classes(plan: Plan, dataset: Dataset, column: str | None, truth: np.ndarray) -> tuple[str, ...]:
    """From the samples outside the holdout, which must not even add a class."""
    present = sorted(set(truth) - {""}, key=str.casefold)
    where = f"in the column `{column}`" if column else "at the horizon"
    where += " outside the holdout" if len(truth) < len(dataset.samples) else ""
    usual = [name for name in (dataset.classes if column else HORIZON_CLASSES) if name in present]
    with placed(plan.spans.get("classes") or plan.spans.get("labels" if column else "survival")):
        if plan.classes:
            classes = [_spelling(name, present, where) for name in plan.classes]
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
    if len(classes) == 2 and not plan.classes:
        classes.sort(key=lambda name: name.casefold() not in _NEGATIVE_CLASSES)
    if plan.labels.positive is not None:
        with placed(plan.spans.get("labels")):
            positive = _spelling(plan.labels.positive, classes, f"among the classes {where}")
            if len(classes) > 2:
                raise Mistake(f"`positive` needs two classes, not {len(classes)}.", "Choose two with `classes`.")
        classes.sort(key=lambda name: name == positive)
    return tuple(classes)


def _drawn_holdout(size: int | Percent, labels: Indices, groups: Indices, seed: int) -> Mask:
    count = round(size.share * len(labels)) if isinstance(size, Percent) else size
    if count >= len(labels):
        raise Mistake(f"Holding out {count:,} of {len(labels):,} samples leaves none to train on.", "Hold out fewer.")
    return draw_holdout(count, labels, groups, Place(seed).at("holdout").random())


def _keep_groups_whole(
    dataset: Dataset, column: str | None, groups: Indices, sides: np.ndarray, among: Mask, split: str
) -> None:
    first_row: dict[int, int] = {}
    pairs = [(first_row.setdefault(groups[row], row), row) for row in np.flatnonzero(among).tolist()]
    if torn := [f"{dataset.samples[a]} and {dataset.samples[b]}" for a, b in pairs if sides[a] != sides[b]]:
        related = f"the same `{column}` or identical values" if column else "identical values"
        raise Mistake(
            f"Samples with {related} lie on both sides of {split}: {listing(torn, 4)}.",
            "Move them to one side, or drop some with `samples where`.",
        )


def _check_class_sizes(plan: Plan, classes: tuple[str, ...], labels: Indices, groups: Indices) -> None:
    least = 2 if plan.validate.folds == "off" else 3  # an outer fold takes one, and a round robin needs two
    unit = "group" if plan.group else "sample"
    sizes = {name: len(set(groups[labels == label])) for label, name in enumerate(classes)}
    if small := [f"{name} has {counted(size, unit)}" for name, size in sizes.items() if size < least]:
        others = [name if name.isalnum() else f'"{name}"' for name, size in sizes.items() if size >= least]
        cure = f"Leave it out with `classes {', '.join(others)}`." if len(others) > 1 else "Add samples."
        if plan.group and len(others) < 2:
            cure = f"`{plan.group}` should join a few related samples, and not whole classes."
        raise Mistake(
            f"A class is too small to split: {listing(small)} to train on, and each class needs {least}.",
            f"Hold out fewer. Or: {cure}" if plan.holdout else cure,
        )


def _blocks(plan: Plan, dataset: Dataset, groups: Indices, labels: Indices, training: Indices) -> Indices:
    column = plan.validate.by
    if column is None:
        return np.zeros(len(groups), np.intp)
    values = _values(dataset, column)
    if blank := [dataset.samples[row] for row in training if not values[row]]:
        raise Mistake(f"`{column}` is blank for {listing(blank)}.", "Fill it in, or drop them with `samples where`.")
    trained = np.isin(np.arange(len(groups)), training)
    _keep_groups_whole(dataset, plan.group, groups, values, trained, f"a split by `{column}`")
    names = {value: block for block, value in enumerate(dict.fromkeys(values[training]))}
    for value in names:
        rest = trained & (values != value)
        if len(set(labels[rest])) < 2 or len(set(groups[rest])) < 2:
            raise Mistake(
                f"Leaving out `{value}` leaves fewer than two classes to train on.",
                f"`{column}` must cut across the classes. If it follows them, no method can tell the two apart.",
            )
    return np.array([names.get(value, -1) for value in values])
