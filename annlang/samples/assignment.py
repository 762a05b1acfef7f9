"""Each sample's part in a study: trained on, held out, an outsider or unlabelled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from annlang.language.plan import Plan
from annlang.plugin import Classes, Dataset, Floats, Indices, Mask, Mistake, Percent, Target, counted, listing
from annlang.plugin.errors import placed
from annlang.reading.columns import COHORT, cohorts_of, column_name, column_values, folded, spelling
from annlang.reading.covariates import Covariate, read_covariates
from annlang.samples.confounding import confounded_with, refuse_gaps_by_class
from annlang.samples.declarations import as_declared, check_codes, check_columns
from annlang.samples.related import Kinship, find_relatives, join
from annlang.samples.traits import check_subgroups
from annlang.stats.seeds import Place
from annlang.stats.splits import draw_holdout, number
from annlang.targets import read_truth, task_for
from annlang.targets.outcome import Truth

SETS = ("train", "holdout", "outsider", "unlabelled", "relative")  # the last is held out, but related to training


@dataclass(frozen=True, eq=False)
class Division:
    """The samples by the values of a column, numbered in the order in which training meets them."""

    column: str | None  # without one, all samples are 0
    names: tuple[str, ...]
    numbers: Indices

    @classmethod
    def of(cls, dataset: Dataset, column: str | None, training: Indices) -> "Division":
        if column is None:
            return cls(None, ("",), np.zeros(len(dataset.samples), np.intp))
        values = column_values(dataset, column)
        if blank := [dataset.samples[row] for row in training if not values[row]]:
            raise Mistake(
                f"`{column}` is blank for {listing(blank)}.", "Fill it in, or drop them with `samples where`."
            )
        in_order = dict.fromkeys([*(values[row] for row in training), *values])
        places = {value: place for place, value in enumerate(in_order)}
        return cls(column_name(dataset, column), tuple(places), np.array([places[value] for value in values]))


@dataclass(frozen=True, eq=False)
class Roster:
    """Arrays have one entry for each sample of `dataset`, and rows are positions in it."""

    dataset: Dataset  # after `samples where`
    truth: Truth
    sets: np.ndarray  # one of SETS
    training: Indices  # rows in order of sample id, so that the order of a file changes nothing
    in_folds: Indices  # those, and then any others that the outer folds score, such as the early censored
    censored_in_holdout: Mask  # those like them that are held out
    groups: Indices
    kinships: list[Kinship]  # the grouping that was done unasked
    blocks: Division  # of `validate by`
    cohorts: Division  # those that an aligner treats apart, or else that the study reads or leaves out
    covariates: tuple[Covariate, ...]
    covariate_values: Floats
    dropped: dict[str, int]  # samples that were read but are not in `dataset`, by the reason
    without_time: list[str]  # the samples that have a status but no time
    confounded_with: list[str]

    @property
    def target(self) -> Target:
        return self.truth.target

    @property
    def classes(self) -> tuple[str, ...]:
        """None for other targets. Of two, the second is the positive one."""
        return self.target.names if isinstance(self.target, Classes) else ()


def assemble(plan: Plan, dataset: Dataset) -> Roster:
    dataset, dropped = _chosen_samples(plan, as_declared(plan, dataset))
    check_codes(plan, dataset)
    by_id = np.array(sorted(range(len(dataset.samples)), key=lambda row: dataset.samples[row].casefold()))
    with placed(plan.spans.get("holdout")):
        set_aside = np.zeros(len(by_id), bool)
        if plan.holdout and plan.holdout.by:
            set_aside = _having(dataset, plan.holdout.by[0], plan.holdout.by[1:])
    truth = read_truth(plan, dataset, set_aside)
    target, known = truth.target, truth.target.known
    followed = truth.follow_up.known if truth.follow_up and truth.column is None else known
    with placed(plan.spans.get("group")):
        declared = _groups(dataset, plan.group)
    found = find_relatives(dataset, by_id[(known | followed)[by_id]], truth.follow_up) if plan.finds_relatives else []
    kinships = [kin for kin in found if any(len(set(declared[list(rows)])) > 1 for rows in kin.sets)]
    groups = join(declared, kinships)

    with placed(plan.spans.get("holdout")):
        if plan.holdout and plan.holdout.size:
            rows = by_id[known[by_id]]
            strata = task_for(target.take(rows)).strata
            set_aside[rows] = _drawn_holdout(plan.holdout.size, strata, number(groups[rows]), plan.seed)
        _keep_groups_whole(dataset, plan.group, declared, set_aside, known, "the holdout")
        # The model must not depend on the holdout, so a held-out relative of a training sample just does not count.
        related = set_aside & np.isin(groups, groups[known & ~set_aside])
        if plan.holdout and not (set_aside & known & ~related).any():
            if (related & known).any():
                message = f"Every held-out sample has a relative in training, by {kinships[0].cause}."
                raise Mistake(message, "Hold out other samples. If they are not related, write `group none`.")
            raise Mistake("No sample that could be learnt from is held out.", "Hold out more, or check the value.")
    parts = {"relative": known & related, "holdout": known & set_aside, "train": known, "outsider": truth.labels != ""}
    sets = np.select(list(parts.values()), list(parts), "unlabelled")
    training = by_id[sets[by_id] == "train"]
    truth.outcome.check_training(plan, target.take(training), groups[training])

    with placed(plan.spans.get("validate")):
        blocks = Division.of(dataset, plan.validate.by, training)
        if blocks.column:
            # Relatives that were found unasked may lie in two blocks. A fold then trains on neither.
            split = f"a split by `{blocks.column}`"
            _keep_groups_whole(dataset, plan.group, declared, blocks.numbers, sets == "train", split)
            _check_blocks(plan, blocks, truth, groups, training)
    with placed(plan.spans.get("covariates")):
        covariates = tuple(Covariate.of(plan, dataset, name, training) for name in plan.covariates)
        for covariate in covariates:
            _check_covariate(covariate, dataset, truth, training)
        covariate_values = read_covariates(dataset, covariates, strict=False)
    with placed(plan.spans.get("categories")):
        for name in plan.categories:
            column_name(dataset, name)
    cohort_column = _cohort_column(plan, dataset)
    origins = column_values(dataset, cohort_column) if cohort_column else cohorts_of(dataset)
    check_columns(plan, dataset, truth.column, covariates, truth.follow_up, origins)
    with placed(plan.spans.get("subgroups")):
        check_subgroups(plan, dataset)
    if plan.reporting.aim and len(truth.outcome.classes) > 2:
        message = f"An `aim` needs two classes, not {len(truth.outcome.classes)}."
        raise Mistake(message, "Choose two with `classes`.", plan.spans["aim"])
    gaps = {one.name: int(np.isnan(one.read(dataset, strict=False)[known, 0]).sum()) for one in covariates}
    without_time = _without_time(plan, dataset, truth)
    confounders = []
    if isinstance(target, Classes):
        refuse_gaps_by_class(dataset, training, target.labels[training])
        skipped = [truth.column or "", plan.group or ""]
        confounders = confounded_with(dataset, training, target.labels[training], skipped)
    return Roster(
        dataset=dataset.with_remarks(*_remarks(plan, dataset, gaps, without_time)),
        truth=truth,
        sets=sets,
        training=training,
        in_folds=np.concatenate([training, by_id[(followed & ~known & ~set_aside)[by_id]]]),
        censored_in_holdout=followed & ~known & set_aside & ~related,
        groups=groups,
        kinships=kinships,
        blocks=blocks,
        cohorts=Division.of(dataset, cohort_column, training),
        covariates=covariates,
        covariate_values=covariate_values,
        dropped=dropped,
        without_time=without_time,
        confounded_with=confounders,
    )


def _having(dataset: Dataset, column: str, wanted: Sequence[str]) -> Mask:
    values = column_values(dataset, column)
    present = sorted(set(values))
    blank_as_na = ["" if value.casefold() == "na" and "" in present else value for value in wanted]
    return np.isin(values, [spelling(value, present, f"in the column `{column}`") for value in blank_as_na])


def _chosen_samples(plan: Plan, dataset: Dataset) -> tuple[Dataset, dict[str, int]]:
    keep = np.ones(len(dataset.samples), bool)
    for rule, span in plan.samples:
        with placed(span):
            keep &= _having(dataset, rule.where, rule.values) != bool(rule.negation)
            if not keep.any():
                raise Mistake("No sample is left.", "Loosen this statement or an earlier `samples`.")
    remarks = [] if keep.all() else [f"`samples where` left {keep.sum():,} of {counted(len(keep), 'sample')}."]
    empty = keep & np.isnan(np.fmax.reduce(dataset.matrix, axis=1))
    dropped = {"not chosen by the study": int(np.sum(~keep)), "without any values": int(empty.sum())}
    if empty.any():
        keep &= ~empty
        remarks.append(f"Set aside, as they have no values: {listing(np.array(dataset.samples)[empty].tolist())}.")
    if keep.all():
        return dataset, dropped
    if not keep.any():
        raise Mistake("None of the chosen samples has any value.")
    rows = np.flatnonzero(keep)
    samples = tuple(dataset.samples[row] for row in rows)
    columns = {name: tuple(values[row] for row in rows) for name, values in dataset.sample_annotations.items()}
    chosen = replace(dataset, matrix=dataset.matrix[rows], samples=samples, sample_annotations=columns)
    return chosen.with_remarks(*remarks), dropped


def _without_time(plan: Plan, dataset: Dataset, truth: Truth) -> list[str]:
    if not (plan.follow_up and truth.follow_up):
        return []
    has_status = np.array(column_values(dataset, plan.follow_up.event)) != ""
    return [dataset.samples[row] for row in np.flatnonzero(has_status & ~truth.follow_up.known)]


def _remarks(plan: Plan, dataset: Dataset, gaps: dict[str, int], without_time: list[str]) -> Iterator[str]:
    for name, count in gaps.items():
        if count:
            yield f"Gaps in `{name}`, filled with the training mean: {count:,}."
    if without_time:
        yield f"With a status but no time, so without follow-up ({len(without_time):,}): {listing(without_time)}."
    if named := plan.follow_up:
        statuses = sorted(set(column_values(dataset, named.event)) - {""})
        censored = [status for status in statuses if folded(status) not in map(folded, named.happened)]
        if named.happened and len(censored) > 1:
            yield f"In `{named.event}`, these count as censored: {listing(censored)}."


def _cohort_column(plan: Plan, dataset: Dataset) -> str | None:
    aligner = plan.recipe.aligner
    if aligner and aligner.by:
        return aligner.by
    named = aligner and any(name.casefold() == COHORT for name in dataset.sample_annotations)
    held_by = plan.holdout.by if plan.holdout else None
    several_held = held_by[0] if held_by and len(held_by) > 2 and not aligner else None
    return COHORT if plan.cohorts or named else plan.validate.by or several_held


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


def _drawn_holdout(size: int | Percent, strata: Indices, groups: Indices, seed: int) -> Mask:
    count = round(size.share * len(strata)) if isinstance(size, Percent) else size
    if count >= len(strata):
        raise Mistake(f"Holding out {count:,} of {len(strata):,} samples leaves none to train on.", "Hold out fewer.")
    return draw_holdout(count, strata, groups, Place(seed).at("holdout").random())


def _keep_groups_whole(
    dataset: Dataset, column: str | None, groups: Indices, sides: np.ndarray, among: Mask, split: str
) -> None:
    first_row: dict[int, int] = {}
    pairs = [(first_row.setdefault(groups[row], row), row) for row in np.flatnonzero(among).tolist()]
    if torn := [f"{dataset.samples[a]} and {dataset.samples[b]}" for a, b in pairs if sides[a] != sides[b]]:
        raise Mistake(
            f"Samples with the same `{column}` lie on both sides of {split}: {listing(torn, 4)}.",
            "Move them to one side, or drop some with `samples where`.",
        )


def _check_blocks(plan: Plan, blocks: Division, truth: Truth, groups: Indices, training: Indices) -> None:
    target = truth.target
    for block in np.unique(blocks.numbers[training]):
        rest = training[~np.isin(groups[training], groups[training[blocks.numbers[training] == block]])]
        if len(set(groups[rest])) < 2 or len(set(task_for(target.take(rest)).identities)) < 2:
            lacking = "fewer than two classes" if isinstance(target, Classes) else "too few samples"
            has_relatives = len(rest) < np.sum(blocks.numbers[training] != block)
            raise Mistake(
                f"Leaving out `{blocks.names[block]}`, and any relatives of its samples, leaves {lacking} to train on.",
                f"Its patients have samples with another `{blocks.column}` too. Remove `validate by`."
                if has_relatives
                else f"`{blocks.column}` must cut across what is learnt. If not, no method can tell the two apart.",
            )
        truth.outcome.check_decisions(plan, target.take(rest), groups[rest], f" without `{blocks.names[block]}`")


def _check_covariate(covariate: Covariate, dataset: Dataset, truth: Truth, training: Indices) -> None:
    values = covariate.read(dataset, strict=False)
    for target in filter(None, (truth.target, truth.follow_up if truth.column is None else None)):
        rows = training[~np.isnan(values[training, 0]) & target.known[training]]
        followed = training[target.known[training]]
        gaps = task_for(target.take(followed)).is_repeated_by(1.0 * np.isnan(values[followed, :1]))
        if covariate.name == truth.column or gaps or task_for(target.take(rows)).is_repeated_by(values[rows]):
            how = ", by where it is blank" if gaps else ""
            raise Mistake(
                f"The covariate `{covariate.name}` repeats what is to be learnt{how}.",
                "Leave it out. A covariate must be known before the answer is.",
            )
