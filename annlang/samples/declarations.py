"""What a study declares about its sheet, and whether the columns that it uses bear that out."""

from collections.abc import Sequence

import numpy as np

from annlang.language.plan import Plan
from annlang.plugin import Dataset, Mistake, Survival, listing
from annlang.plugin.errors import placed
from annlang.reading.columns import as_numbers, cohorts_of, column_name, column_values, folded, without_codes
from annlang.reading.covariates import (
    FEWEST_COMPARED,
    Covariate,
    quartiles,
    refuse_codes,
    refuse_other_units,
    refuse_two_spellings,
    refuse_unmet_categories,
)
from annlang.reading.follow_up import OTHER_UNIT, in_study_unit, unit_named


def as_declared(plan: Plan, dataset: Dataset) -> Dataset:
    """The dataset with blanks for the codes of `labels missing`, and all cohorts' times in one unit."""
    times = plan.follow_up.time_columns if plan.follow_up else ()
    cleaned, remarks = without_codes(dataset, plan.labels.missing, times), []
    for column in dict.fromkeys(filter(None, [plan.labels.column, *plan.named_columns])):
        if folded(column) in map(folded, dataset.sample_annotations):
            blanks = [column_values(own, column).count("") for own in (dataset, cleaned)]
            if blanks[1] > blanks[0]:
                remarks.append(f"`{column}` has a code for missing in {blanks[1] - blanks[0]:,} of its cells.")
    if plan.follow_up:
        units = {cohort.name: cohort.unit for cohort, _ in plan.cohorts}
        with placed(plan.spans.get("target") or plan.spans.get("survival")):
            cleaned = in_study_unit(cleaned, plan.follow_up, [units.get(name) for name in cohorts_of(dataset)])
    return cleaned.with_remarks(*remarks)


def _doubted(plan: Plan, dataset: Dataset, columns: Sequence[str | None]) -> list[str]:
    with placed(plan.spans.get("trust")):
        trusted = [column_name(dataset, typed) for typed in plan.trust]
    return [name for typed in columns if typed and (name := column_name(dataset, typed)) not in trusted]


def check_codes(plan: Plan, dataset: Dataset) -> None:
    """It comes before the target is read, as a word for "unknown" is no number either."""
    columns = plan.follow_up.columns if plan.follow_up else [plan.target.column] if plan.target else []
    with placed(plan.spans.get("target") or plan.spans.get("survival")):
        for column in _doubted(plan, dataset, columns):
            refuse_codes(column, column_values(dataset, column))
        if (named := plan.follow_up) and not named.from_:
            declared = {cohort.unit or named.unit for cohort, _ in plan.cohorts} or {named.unit}
            units = {column: unit_named(column) for column in _doubted(plan, dataset, named.time_columns)}
            for column, unit in units.items():
                if unit and unit not in (declared if named.unit else [unit_named(named.time) or unit]):
                    raise Mistake(
                        f"By its name, `{column}` is in {unit}, and not in {named.unit or unit_named(named.time)}.",
                        f'All times need the unit that `unit` names. If they have it, add `trust "{column}"`.',
                    )


def check_columns(
    plan: Plan,
    dataset: Dataset,
    outcome: str | None,
    covariates: Sequence[Covariate],
    follow_up: Survival | None,
    cohorts: Sequence[str],
) -> None:
    """`outcome` is the column of the classes or of the number that is learnt."""
    members = {name: np.array(cohorts) == name for name in dict.fromkeys(cohorts) if name}

    def check(column: str, is_number: bool) -> None:
        cells = np.array(column_values(dataset, column))
        if is_number:
            numbers = as_numbers(cells.tolist())
            refuse_other_units(column, {name: quartiles(numbers[own]) for name, own in members.items()})
        else:
            refuse_two_spellings(column, cells.tolist())
            refuse_unmet_categories(column, {name: cells[own].tolist() for name, own in members.items()})

    with placed(plan.spans.get("target") or plan.spans.get("labels")):
        for column in _doubted(plan, dataset, [outcome]):
            if not plan.classes:
                refuse_codes(column, column_values(dataset, column))
            check(column, is_number=plan.target is not None)
    with placed(plan.spans.get("covariates")):
        for covariate in covariates:
            for column in _doubted(plan, dataset, [covariate.name]):
                check(column, is_number=not covariate.levels)
    if follow_up and plan.follow_up and not plan.follow_up.from_ and _doubted(plan, dataset, [plan.follow_up.time]):
        times = {name: follow_up.times[own & follow_up.known] for name, own in members.items()}
        ends = {name: np.quantile(own, 0.9) for name, own in times.items() if len(own) >= FEWEST_COMPARED}
        are_declared = plan.cohorts and all(cohort.unit for cohort, _ in plan.cohorts)
        if ends and max(ends.values()) > OTHER_UNIT * min(ends.values()) and not are_declared:
            cure = "Give every `cohort` line its `unit`, and the follow-up the `unit` of the results."
            raise Mistake(
                f"`{plan.follow_up.time}` seems to have two units: most times lie below "
                f"{listing([f'{end:,.4g} in {name}' for name, end in ends.items()])}.",
                cure if plan.cohorts else f'Convert them in the sheet, or add `trust "{plan.follow_up.time}"`.',
                plan.spans.get("target") or plan.spans.get("survival"),
            )
