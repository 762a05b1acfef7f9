"""The samples of several cohorts, whose ids may collide: joining one sheet to them, and making one list of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, Mistake, listing
from annlang.reading.columns import COHORT, evident_label, folded, has_digit, patient_columns
from annlang.reading.sample_ids import sharing
from annlang.reading.sample_sheet import Match, arranged, best_match, joined
from annlang.reading.sheets import Sheet

_COHORT_COLUMNS = (COHORT, "study", "dataset", "data set", "series", "site", "centre", "center", "source", "batch")
_ACCESSION = re.compile(r"(GSM|[SED]R[RXS]|SAM[NED]A?|TCGA|TARGET|GTEX).*\d.*|.*[a-z].*[1-9]\d{4}.*", re.IGNORECASE)
_ANYONES = re.compile(r"(s|x|v|sample|array|col|column)?[-_. ]?\d+|\D*", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,18}")
_START = 3  # a numbering may have lost its first samples


def with_study_sheet(
    cohorts: Mapping[str, Dataset],
    with_own: Collection[str],
    sheets: Sequence[Sheet],
    id_column: str | None,
    label_column: str | None,
    named: Collection[str],
) -> dict[str, Dataset]:
    """Join each cohort to its own rows of the study's sheet. Those `with_own` sheets keep the columns of these."""
    samples = [sample for dataset in cohorts.values() for sample in dataset.samples]
    sheets = [sheet if id_column else arranged(sheet, samples) for sheet in sheets]
    matches = {
        name: best_match(dataset, [_rows_for(name, cohorts, sheet) for sheet in sheets], id_column)
        for name, dataset in cohorts.items()
    }
    for name in [name for name in matches if name in with_own and _shared_numbers(matches, [name])]:
        del matches[name]
    if doubtful := _shared_numbers(matches, matches):
        raise Mistake(
            f"Several cohorts have samples called {listing(doubtful, 4)}, and the sheet does not say which it means.",
            f"Give the sheet a column `{COHORT}` that says {' or '.join(list(matches)[:2])} and so on, "
            "or give each cohort its own `labels`.",
        )
    labelled = dict(cohorts)
    for name, match in matches.items():
        dataset, own = cohorts[name], set(map(folded, cohorts[name].sample_annotations))
        taken = {row for other in matches.values() if other.sheet.place == match.sheet.place for row in other.used}
        sheet = _without_rows(match.sheet, taken.difference(match.used))
        if not match.count and (name in with_own or folded(label_column or "") in own):
            continue
        if not any(sheet.columns[match.column]):
            labelled[name] = replace(dataset, remarks=(*dataset.remarks, "Not in the study's sheet, so unlabelled."))
            continue
        kept = own if name in with_own else set()
        columns = {x: cells for x, cells in sheet.columns.items() if any(cells) and folded(x) not in kept}
        sheet = replace(sheet, columns=columns | {match.column: sheet.columns[match.column]})
        found = joined(dataset, dataset.samples, replace(match, sheet=sheet), named)
        labelled[name] = replace(found, label_column=dataset.label_column) if name in with_own else found
    return labelled


def _rows_for(cohort: str, cohorts: Collection[str], sheet: Sheet) -> Sheet:
    """The sheet without the rows that name another cohort, and without `cohort:` before an id."""
    wanted, own, prefix = set(map(folded, cohorts)), folded(cohort), f"{cohort}:".casefold()
    named = {folded(x): list(map(folded, cells)) for x, cells in sheet.columns.items() if folded(x) in _COHORT_COLUMNS}
    # Sites called A and B are cohorts only if all the cohorts are called so.
    candidates = [keys for name, keys in named.items() if name == COHORT or wanted <= set(keys)]
    said = max(candidates, key=lambda keys: len(wanted.intersection(keys)), default=[])
    others = (set(said) if own in said else wanted) - {own, ""}
    columns = {
        name: tuple(cell[len(prefix) :] if cell.casefold().startswith(prefix) else cell for cell in cells)
        for name, cells in sheet.columns.items()
    }
    return _without_rows(replace(sheet, columns=columns), {row for row, key in enumerate(said) if key in others})


def _without_rows(sheet: Sheet, rows: Collection[int]) -> Sheet:
    """The rows are emptied, so that the others keep their numbers."""

    def emptied(cells: Sequence[str]) -> tuple[str, ...]:
        return tuple("" if row in rows else cell for row, cell in enumerate(cells))

    return replace(sheet, columns={name: emptied(cells) for name, cells in sheet.columns.items()})


def _shared_numbers(matches: Mapping[str, Match], cohorts: Collection[str]) -> list[str]:
    """The ids of these cohorts' rows that fit another cohort too, although they do not say who it is."""
    uses = Counter((match.sheet.place, row) for match in matches.values() for row in match.used)
    own = [matches[cohort] for cohort in cohorts]
    shared = {name for match in own for row, name in match.used.items() if uses[match.sheet.place, row] > 1}
    return sorted(shared & merely_numbered([list(match.used.values()) for match in matches.values()]))


def merely_numbered(cohorts: Sequence[Sequence[str]]) -> set[str]:
    """Of the ids that several cohorts have, those that they share only because each counts its own from 1."""
    uses = Counter(name for ids in cohorts for name in set(ids) if name)
    shared = {name for name, count in uses.items() if count > 1 and not _ACCESSION.fullmatch(name)}
    # P036 to P075 goes on with another cohort's numbering; P001 to P040 starts its own.
    starting: Counter[str] = Counter()
    for ids in cohorts if shared else ():
        numbers = defaultdict(set)
        for name in ids:
            numbers[_NUMBER.sub("#", name)].add(int(min(_NUMBER.findall(name), key=int, default=0)))
        starting.update(name for name in shared.intersection(ids) if min(numbers[_NUMBER.sub("#", name)]) <= _START)
    return {name for name in shared if _ANYONES.fullmatch(name) or starting[name] > 1}


def stacked_samples(cohorts: Mapping[str, Dataset]) -> Dataset:
    """All samples, without genes. An id that several cohorts have is called `cohort:id`."""
    pairs = [(name, sample) for name, dataset in cohorts.items() for sample in dataset.samples]
    uses = Counter(sample for _, sample in pairs)
    ids = {(name, sample): f"{name}:{sample}" if uses[sample] > 1 else sample for name, sample in pairs}
    if len(set(ids.values())) < len(pairs):
        message = "Some sample ids are in several cohorts, even with the cohort's name before them."
        raise Mistake(message, "Rename them.")
    columns, names, remarks = _stacked_columns(list(cohorts.values())), tuple(name for name, _ in pairs), []
    for column in [column for column in columns if column.casefold() == COHORT]:
        cells = columns.pop(column)
        if any(cell and cell.casefold() != name.casefold() for cell, name in zip(cells, names, strict=True)):
            columns[f"own_{COHORT}"] = cells
            remarks.append(f"The samples' own column `{column}` is called `own_{COHORT}`.")
    if again := [sample for sample, count in uses.items() if count > 1]:
        remarks.append(f"Ids in several cohorts, so called `cohort:id` ({len(again):,}): {listing(again, 4)}.")

    by_chance = merely_numbered([dataset.samples for dataset in cohorts.values()])
    across = sharing(ids.values(), [None if sample in by_chance else sample for _, sample in pairs])
    within = [tuple(ids[name, x] for x in one) for name, own in cohorts.items() for one in own.related_samples]
    labels = {dataset.label_column.casefold() for dataset in cohorts.values() if dataset.label_column}
    stacked = Dataset(np.empty((len(ids), 0)), tuple(ids.values()), (), columns)
    return replace(
        stacked,
        sample_annotations=columns | {COHORT: names},
        label_column=next((name for name in columns if {name.casefold()} == labels), None) or evident_label(stacked),
        remarks=tuple(remarks),
        files=tuple(dict.fromkeys(path for dataset in cohorts.values() for path in dataset.files)),
        related_samples=(*within, *across),
    )


def _stacked_columns(datasets: Sequence[Dataset]) -> dict[str, tuple[str, ...]]:
    """Columns that differ only in letter case are one. A cohort that lacks a column has blanks."""
    spellings: dict[str, str] = {}
    owns = [
        {spellings.setdefault(name.casefold(), name): cells for name, cells in dataset.sample_annotations.items()}
        for dataset in datasets
    ]
    blanks = [("",) * len(dataset.samples) for dataset in datasets]
    columns = {
        name: [own.get(name, blank) for own, blank in zip(owns, blanks, strict=True)] for name in spellings.values()
    }
    for name in {spellings[name.casefold()] for dataset in datasets for name in patient_columns(dataset)}:
        # One cohort's patient P1 is not another's.
        by_chance = set(filter(has_digit, merely_numbered(columns[name])))
        columns[name] = [
            tuple(f"{cell} of cohort {number}" if cell in by_chance else cell for cell in cells)
            for number, cells in enumerate(columns[name], 1)
        ]
    return {name: tuple(cell for cells in parts for cell in cells) for name, parts in columns.items()}
