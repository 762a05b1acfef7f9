"""Joining a sample sheet to the data: by id, and by position only where the sheet's format has no ids."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

from annlang.plugin import Dataset, Mistake, counted, listing
from annlang.reading import names
from annlang.reading.columns import evident_label, folded, tidied
from annlang.reading.frames import is_frame
from annlang.reading.name_groups import name_prefixes
from annlang.reading.sample_ids import barcode_matches, matches, misspelt, partial_matches, repeated, sharing, tissue_of
from annlang.reading.sheets import UNNAMED, Sheet

_Matcher = Callable[[Sequence[str], Sequence[str]], dict[str, list[int]]]


@dataclass(frozen=True)
class Match:
    sheet: Sheet
    column: str
    rows: list[list[int]]  # for each sample, the rows of the sheet that name it
    how: str = ""

    @property
    def file_rows(self) -> dict[tuple[str, int], str]:
        """The rows that name a sample, with their ids."""
        return {self.sheet.file_row(row): self.sheet.columns[self.column][row] for rows in self.rows for row in rows}

    @property
    def ids(self) -> list[str]:
        return list(self.file_rows.values())


def join(
    dataset: Dataset, ids: Sequence[str], sheets: list[Sheet], id_column: str | None, named: Collection[str]
) -> Dataset:
    """Add the columns of the sheet that fits best. `ids` are those of the file, in which some may repeat."""
    match = best_match(dataset, sheets, id_column)
    sheet, place = match.sheet, match.sheet.input.place
    cells = sheet.columns[match.column]
    used = {row for rows in match.rows for row in rows}
    absent = [sample for sample, rows in zip(dataset.samples, match.rows, strict=True) if not rows]
    spare = [cell for row, cell in enumerate(cells) if cell and row not in used]
    _refuse_mismatch(match, [name for name, rows in zip(ids, match.rows, strict=True) if rows], absent, spare)
    # Which of two samples with one id is the sheet's cannot be told, unless the sheet keeps them apart too.
    doubtful = set(repeated(ids)) & {name for name, rows in zip(ids, match.rows, strict=True) if not rows}
    rows_of = [[] if name in doubtful else rows for name, rows in zip(ids, match.rows, strict=True)]
    shared = sharing(dataset.samples, [rows[0] if rows else None for rows in rows_of])
    # What a sheet says of a patient's cancer is not true of their normal tissue.
    tissues = [
        tissue_of(name) if rows and not tissue_of(cells[rows[0]]) else ""
        for name, rows in zip(ids, rows_of, strict=True)
    ]
    is_by_patient = "tumour" in tissues and all(len(cells[row]) == 12 for row in used)
    healthy = [is_by_patient and tissue not in ("", "tumour") for tissue in tissues]
    described = [[] if is_healthy else rows for is_healthy, rows in zip(healthy, rows_of, strict=True)]
    columns = {
        name: _values(
            sheet, name, rows_of if name == match.column else described, dataset.samples, folded(name) in named
        )
        for name in sheet.columns
        if name != UNNAMED and (name != match.column or match.how or shared or folded(name) in named)
    }
    remarks = [f"Joined {place} by its column `{match.column}`{match.how}.", *sheet.remarks]
    for listed, text in (
        ([name for name in absent if name not in doubtful], "Not in the sheet, so unlabelled"),
        (sorted(doubtful), "Unlabelled, because the data repeats the id and the sheet cannot tell which is meant"),
        (list(compress(ids, healthy)), "Not tumour tissue by their barcodes, so not given their patient's labels"),
        (spare, "In the sheet, but not in the data"),
        (repeated([cells[row] for row in sorted(used)]), "In the sheet more than once"),
        ([f"row {row + 1}" for row, cell in enumerate(cells) if not cell], "Without an id in the sheet, so not used"),
    ):
        if listed:
            remarks.append(f"{text} ({len(listed):,}): {listing(listed)}.")
    if shared:
        remarks.append(
            f"Samples that share a row of the sheet ({len(shared):,} rows), such as {listing(shared[0], 3)}."
        )
    return _with_columns(
        replace(dataset, related_samples=dataset.related_samples + shared), sheet, columns, remarks, match.column
    )


def _refuse_mismatch(match: Match, matched: list[str], absent: list[str], spare: list[str]) -> None:
    """Either file may have more samples than the other, but ids left over in both must not be the same samples'."""
    start = f"The sample ids do not match: {match.sheet.input.place} names {len(matched):,} of "
    start += counted(len(match.rows), "sample")
    hint = "Use the same ids in both files, or name the sheet's column of ids with `labels id`."
    if matched:
        hint += " If they are different samples, give the data's own a row each in the sheet, with a blank class."
    if not matched or len(matched) < min(len(absent), len(spare)) or len(absent) == len(spare) > 1:
        others = listing(spare, 4) or "no other"
        message = f"{start}. The data has {listing(absent, 4)}, and the sheet's `{match.column}` has {others}."
        raise Mistake(message, hint)
    if pairs := misspelt(absent, spare, matched):
        slips = listing([f"{other} for {own}" for own, other in pairs], 4)
        raise Mistake(f"{start}, and seems to have {slips}.", hint)


def join_by_position(dataset: Dataset, sheet: Sheet, reordered: bool) -> Dataset:
    place, hint = sheet.input.place, "Give a sheet with sample ids; `annlang inspect --save-labels` starts one."
    if sheet.length != len(dataset.samples):
        message = f"{place} has {counted(sheet.length, 'label')}, but the data has {len(dataset.samples):,} samples."
        raise Mistake(message, hint)
    if reordered:
        raise Mistake(f"{place} gives classes by position, but clustering has reordered the data's samples.", hint)
    labels = [folded(label) for label in next(iter(sheet.columns.values()))]
    prefixes = [folded(prefix) for prefix in name_prefixes(dataset.samples) or ()]
    if set(prefixes) == set(labels) and prefixes != labels:
        odd = [name for name, prefix, label in zip(dataset.samples, prefixes, labels, strict=True) if prefix != label]
        raise Mistake(f"{place} gives classes by position, and they contradict the names {listing(odd, 4)}.", hint)
    remarks = [f"Joined {place} by position, since its format has no ids.", *sheet.remarks]
    return _with_columns(dataset, sheet, dict(sheet.columns), remarks)


def best_match(dataset: Dataset, sheets: list[Sheet], id_column: str | None) -> Match:
    """The column that names the most samples. Only if none names any are less direct ways tried."""
    if id_column:
        sheets = [sheet for sheet in sheets if folded(id_column) in map(folded, sheet.columns)] or sheets

    def tried(own: Sequence[str], matcher: _Matcher = matches, how: str = "") -> Match:
        columns = [(sheet, column) for sheet in sheets for column in sheet.id_columns(id_column)]
        return max((_match(own, sheet, column, matcher, how) for sheet, column in columns), key=_count)

    def ways() -> Iterator[Match]:
        yield tried(dataset.samples, partial_matches, ", whose ids are parts of the samples' names")
        for name, cells in dataset.sample_annotations.items():
            are_ids = len(set(cells)) == len(cells) and not any(cell[:1].isdigit() for cell in cells)
            if are_ids and name != dataset.label_column:
                yield tried(cells, how=f" and the data's `{name}`")

    if not any(sheet.length for sheet in sheets):
        raise Mistake(f"{sheets[0].input.place} has a header, but no samples.", "Give each sample a row.")
    best = tried(dataset.samples)
    if _count(best) and not id_column:
        best = _unrivalled(best, dataset.samples)
    if _count(best) < len(dataset.samples) and any(name[:4].upper() == "TCGA" for name in dataset.samples):
        best = max(best, tried(dataset.samples, barcode_matches, ", by the start of the barcodes"), key=_count)
    if _count(best) < len(dataset.samples) and not id_column:
        forms = [form for sheet in sheets for form in sheet.rearranged()]
        best = max([best, *(_match(dataset.samples, form, next(iter(form.columns))) for form in forms)], key=_count)
    return best if _count(best) else next(filter(_count, ways()), best)


def _unrivalled(match: Match, samples: Sequence[str]) -> Match:
    """Where other columns name as many samples in another order, only the columns' names can tell which is meant."""

    def rank(found: Match) -> int:
        if sheet.numbers_the_rows(found.column):
            return -1
        return 2 * (found.column in names.SAMPLE_ID) or (
            found.column in names.ANY_ID and not sheet.counts(found.column)
        )

    sheet, count = match.sheet, _count(match)
    others = (name for name, cells in sheet.columns.items() if name != match.column and len(set(cells)) >= count)
    rivals = [found for name in others if _count(found := _match(samples, sheet, name)) >= count > 1]
    best = max([match, *rivals], key=rank)
    if equals := [found.column for found in (match, *rivals) if rank(found) == rank(best) and found.rows != best.rows]:
        raise Mistake(
            f"The columns `{best.column}` and `{equals[0]}` of {sheet.input.place} both fit the samples' ids, "
            "but in different orders.",
            'Name the right one with `labels id COLUMN`, or call it "sample".',
        )
    if sheet.numbers_the_rows(best.column):
        _refuse_row_numbers(sheet, best.column)
    return best


def _refuse_row_numbers(sheet: Sheet, column: str) -> None:
    """Numbers in an order of their own are ids if the sheet has no others. So is the index of a frame."""
    others = [
        name
        for name in sheet.id_columns()
        if name != column and len(set(sheet.columns[name])) == sheet.length and name not in names.CLASS
    ]
    if others or (sheet.counts(column) and not is_frame(sheet.input.table.content)):
        rival = f", and its column `{others[0]}` ({listing(sheet.columns[others[0]], 3)}) does not" if others else ""
        raise Mistake(
            f"Only the running numbers in the column `{column}` of {sheet.input.place} fit the samples' ids{rival}.",
            f'Use the same ids in both files. If these numbers are the ids, say `labels id "{column}"`, '
            'or call the column "sample".',
        )


def _match(own: Sequence[str], sheet: Sheet, column: str, matcher: _Matcher = matches, how: str = "") -> Match:
    found = matcher(own, sheet.columns[column])
    return Match(sheet, column, [found.get(name, []) for name in own], how)


def _count(match: Match) -> int:
    return sum(map(bool, match.rows))


def _values(
    sheet: Sheet, name: str, rows_of: list[list[int]], samples: Sequence[str], is_named: bool
) -> tuple[str, ...]:
    """A column in the data's order. Rows of one sample may differ in a run's number, but not in a class."""
    cells, values = sheet.columns[name], []
    could_be_class = is_named or len(set(cells)) <= max(2, 0.75 * len(cells))
    for sample, rows in zip(samples, rows_of, strict=True):
        if len(rows) < 2:
            values.append(cells[rows[0]] if rows else "")
            continue
        given = {folded(tidied(cells[row])): cells[row] for row in rows}
        filled = [cell for key, cell in given.items() if key] or list(given.values())
        if len(filled) > 1 and could_be_class:
            raise Mistake(
                f"{sheet.input.place} lists {sample} more than once, with {listing(filled)} in its column `{name}`.",
                "Keep one row for each sample.",
            )
        values.append("; ".join(filled))
    return tuple(values)


def _with_columns(
    dataset: Dataset, sheet: Sheet, columns: dict[str, tuple[str, ...]], remarks: list[str], ids: str = ""
) -> Dataset:
    replaced = set(map(folded, columns))
    own = {name: cells for name, cells in dataset.sample_annotations.items() if folded(name) not in replaced}
    if lost := [name for name in dataset.sample_annotations if name not in own]:
        remarks.append(f"The sheet's columns replace the data's own: {listing(lost)}.")
    # Whoever gives a sheet means its classes, and not those that came with the data.
    label = evident_label(replace(dataset, sample_annotations={name: columns[name] for name in columns if name != ids}))
    is_unchanged = label is None and dataset.label_column in own
    return replace(
        dataset,
        sample_annotations=columns | own,
        label_column=dataset.label_column if is_unchanged else label,
        classes=dataset.classes if is_unchanged else (),
        remarks=(*dataset.remarks, *remarks),
        files=tuple(dict.fromkeys(dataset.files + sheet.input.files)),
    )
