"""One sample sheet for several cohorts, whose ids may collide. Each cohort is joined to the rows that are its own."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from annlang.plugin import Dataset, Mistake, listing
from annlang.reading.cohort_samples import COHORT
from annlang.reading.columns import folded
from annlang.reading.gene_choice import refuse_copies
from annlang.reading.numbering import merely_numbered
from annlang.reading.sample_ids import matches as rows_by_id
from annlang.reading.sample_sheet import Match, best_match, join
from annlang.reading.sheets import Sheet

_COHORT_COLUMNS = frozenset({"study", "dataset", "data set", "series", "site", "centre", "center", "source", "batch"})


@dataclass(frozen=True)
class StudySheet:
    sheets: Sequence[Sheet]  # each worksheet that could be it
    cohorts: Collection[str]
    id_column: str | None
    named: Collection[str]  # the columns that the study names, folded

    def match(self, cohort: str, dataset: Dataset) -> Match | None:
        """How the cohort's samples fit the rows that name no other cohort."""
        parts = [part for sheet in self.sheets if (part := self._part(sheet, cohort)).length]
        return best_match(dataset, parts, self.id_column) if parts else None

    def _part(self, sheet: Sheet, cohort: str) -> Sheet:
        wanted, own, said = set(map(folded, self.cohorts)), folded(cohort), [""] * sheet.length
        for name, cells in sheet.columns.items():
            keys = list(map(folded, cells)) if folded(name) in (COHORT, *_COHORT_COLUMNS) else []
            # Cohorts called A and B must not be taken for classes that are called so too.
            if folded(name) == COHORT or wanted <= set(keys):
                said = keys if len(wanted.intersection(keys)) > len(wanted.intersection(said)) else said
        others = (set(said) if own in said else wanted) - {own, ""}
        part = sheet.with_rows([row for row, key in enumerate(said) if key not in others])
        prefix = f"{cohort}:".casefold()  # as the results call a sample whose id collides
        columns = {
            name: tuple(cell[len(prefix) :] if cell.casefold().startswith(prefix) else cell for cell in cells)
            for name, cells in part.columns.items()
        }
        return replace(part, columns=columns)


def with_sheet(
    cohorts: Mapping[str, Dataset], with_own: Collection[str], study: StudySheet, label_column: str | None
) -> dict[str, Dataset]:
    """The cohorts with the columns of the study's sheet. Those `with_own` sheets keep the columns of these."""
    samples = [sample for dataset in cohorts.values() for sample in dataset.samples]
    study = replace(study, sheets=[_arranged(sheet, samples, study.id_column) for sheet in study.sheets])
    matches = {name: match for name, own in cohorts.items() if (match := study.match(name, own))}
    for name in [name for name in matches if name in with_own and _shared_numbers(matches, [name])]:
        del matches[name]
    if doubtful := _shared_numbers(matches, matches):
        raise Mistake(
            f"Several cohorts have samples called {listing(doubtful, 4)}, and the sheet does not say which it means.",
            f"Give the sheet a column `{COHORT}` that says {' or '.join(list(matches)[:2])} and so on, "
            "or give each cohort its own `labels`.",
        )
    taken = {row for match in matches.values() for row in match.file_rows}
    joined = dict(cohorts)
    for name, dataset in cohorts.items():
        own = set(map(folded, dataset.sample_annotations))
        has_classes = name in with_own or folded(label_column or "") in own
        match = matches.get(name)
        others = taken - set(match.file_rows if match else ())
        rows = [row for row in range(match.sheet.length) if match.sheet.file_row(row) not in others] if match else []
        if not match or not rows or (has_classes and not match.ids):
            remark = () if has_classes else ("Not in the study's sheet, so unlabelled.",)
            joined[name] = replace(dataset, remarks=(*dataset.remarks, *remark))
            continue
        part = match.sheet.with_rows(rows)
        columns = {
            column: cells
            for column, cells in part.columns.items()
            if column == match.column or (any(cells) and not (name in with_own and folded(column) in own))
        }
        found = join(dataset, dataset.samples, [replace(part, columns=columns)], study.id_column, study.named)
        refuse_copies(found, study.named)
        joined[name] = replace(found, label_column=dataset.label_column) if name in with_own else found
    return joined


def _arranged(sheet: Sheet, samples: Sequence[str], id_column: str | None) -> Sheet:
    """A sheet that lacks a header or runs across does so for all cohorts."""

    def named(form: Sheet) -> int:
        columns = form.id_columns() if form is sheet else list(form.columns)[:1]
        return max((len(rows_by_id(samples, form.columns[column])) for column in columns), default=0)

    return replace(max([sheet, *([] if id_column else sheet.rearranged())], key=named), headless=True)


def _shared_numbers(matches: Mapping[str, Match], cohorts: Collection[str]) -> list[str]:
    """The ids of these cohorts' rows that fit another cohort too, although they do not say who it is."""
    uses = Counter(row for match in matches.values() for row in match.file_rows)
    shared = {name for cohort in cohorts for row, name in matches[cohort].file_rows.items() if uses[row] > 1}
    return sorted(shared & merely_numbered([match.ids for match in matches.values()])) if shared else []
