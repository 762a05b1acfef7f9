"""Joining a sample sheet to the data: by id, and by position only where the sheet's format has no ids."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from annlang.plugin import Dataset, Mistake, counted, listing
from annlang.reading.columns import (
    BARCODE_TYPE,
    CONFLICT,
    NAME_PREFIX,
    evident_label,
    folded,
    is_called_class,
    refuse_conflicts,
    spelt,
    tidied,
    words_of,
)
from annlang.reading.names import ANY_ID, NO_NAME, ROW_NUMBER, SAMPLE_ID
from annlang.reading.sample_ids import (
    counts_up,
    id_rules,
    loose,
    made_unique,
    name_prefixes,
    repeated,
    sharing,
    tissue_of,
)
from annlang.reading.sheets import UNNAMED, Sheet


@dataclass(frozen=True)
class Match:
    sheet: Sheet
    column: str
    rows: list[Sequence[int]]  # for each sample, the rows of the sheet that name it
    how: str = ""

    @cached_property
    def count(self) -> int:
        return sum(map(bool, self.rows))

    @property
    def used(self) -> dict[int, str]:
        """The rows that name a sample, with their ids."""
        return {row: self.sheet.columns[self.column][row] for rows in self.rows for row in rows}


def with_sheet(
    dataset: Dataset,
    ids: Sequence[str],
    sheets: Sequence[Sheet],
    id_column: str | None,
    named: Collection[str],
    reordered: bool = False,
) -> Dataset:
    """Add the columns of the worksheet that fits best.

    `ids` are the samples' as the file has them, with any repeats. `named` are the study's columns, folded.
    """
    if by_id := [sheet if id_column else arranged(sheet, ids) for sheet in sheets if not sheet.by_position]:
        return joined(dataset, ids, best_match(dataset, by_id, id_column), named)
    return _joined_by_position(dataset, sheets[0], reordered) if sheets else dataset


def arranged(sheet: Sheet, samples: Sequence[str]) -> Sheet:
    """The sheet with a row for each sample, where its samples run across or its first row is one of them."""
    known, header = set(map(loose, samples)), tuple(sheet.columns)
    in_header = sum(loose(name) in known for name in header)
    if sheet.headless or not in_header:
        return sheet
    in_columns = [known.intersection(map(loose, set(cells))) for cells in sheet.columns.values()]
    rows = [header, *zip(*sheet.columns.values(), strict=True)]
    if in_header > max(1, *map(len, in_columns)):
        return replace(sheet, columns=dict(zip(made_unique([x[0] for x in rows]), (x[1:] for x in rows), strict=True)))
    if loose(header[0]) in known - in_columns[0] and len(in_columns[0]) == max(map(len, in_columns)):
        return replace(sheet, columns={f"column {n}": cells for n, cells in enumerate(zip(*rows, strict=True), 1)})
    return sheet


def id_columns(sheet: Sheet, typed: str | None = None) -> list[str]:
    """The columns that could name samples, the likeliest first."""
    if typed:
        return [spelt(typed, sheet.columns, f"{sheet.place} has")]
    doubts = {}
    for place, (name, cells) in enumerate(sheet.columns.items()):
        filled = [cell for cell in cells if cell]
        is_named = name in SAMPLE_ID or _is_called_id(name)
        # Numbers such as ages could match numbered samples by chance.
        could_be_chance = not is_named and all(re.fullmatch(r"[-\d.]+|NA", cell) for cell in filled)
        if is_named or place == 0 or (len(set(filled)) > len(filled) / 2 and not could_be_chance):
            doubts[name] = could_be_chance, len(set(filled)) < len(filled), name not in SAMPLE_ID
    return sorted(doubts, key=doubts.__getitem__)


def _is_called_id(column: str) -> bool:
    return column in ANY_ID or words_of(column)[-1:] in (["id"], ["ids"], ["barcode"])


def best_match(dataset: Dataset, sheets: Sequence[Sheet], id_column: str | None) -> Match:
    """The most direct rule and column that fit most of the samples or all of the rows; else those that fit best."""
    if not any(sheet.length for sheet in sheets):
        raise Mistake(f"{sheets[0].place} has a header, but no samples.", "Give each sample a row.")
    if id_column:
        sheets = [sheet for sheet in sheets if folded(id_column) in map(folded, sheet.columns)] or sheets
    columns = [(sheet, column) for sheet in sheets for column in id_columns(sheet, id_column)]
    ranks = []
    for matches in _ranked_matches(dataset, columns):
        ranks.append(sorted(matches, key=lambda match: -match.count))
        first = ranks[-1][0]
        is_used_up = len(first.used) == sum(map(bool, first.sheet.columns[first.column]))
        if first.count > len(dataset.samples) / 2 or (first.count and is_used_up):
            break
    best, *others = max(ranks, key=lambda matches: matches[0].count)
    for other in others if best.how else ():
        pairs = zip(best.rows, other.rows, strict=True)
        is_same_column = (other.sheet, other.column) == (best.sheet, best.column)
        if is_same_column and any(own and rival and own != rival for own, rival in pairs):
            raise Mistake(
                f"Different parts of the samples' names ({listing(dataset.samples, 3)}) fit the column "
                f"`{best.column}` of {best.sheet.place}.",
                "Write the samples' whole names in the sheet; `annlang inspect --save-labels` starts one.",
            )
    return best if id_column or best.how or not best.count else _unrivalled(best, dataset.samples)


def _ranked_matches(dataset: Dataset, columns: Sequence[tuple[Sheet, str]]) -> Iterator[list[Match]]:
    """By the samples' ids, and last by another of the data's columns that names them, such as GEO's titles."""
    for rules in id_rules(dataset.samples):
        yield [
            Match(sheet, column, rule.rows(dataset.samples, sheet.columns[column]), rule.how)
            for rule in rules
            for sheet, column in columns
        ]
    for name, ids in dataset.sample_annotations.items():
        if len(set(ids)) == len(ids) and not any(cell[:1].isdigit() for cell in ids) and name != dataset.label_column:
            yield [
                Match(sheet, column, rule.rows(ids, sheet.columns[column]), f" and the data's `{name}`")
                for rule in next(id_rules(ids))
                for sheet, column in columns
            ]


def _unrivalled(match: Match, samples: tuple[str, ...]) -> Match:
    """Where other columns name as many samples in another order, only the columns' names can tell which is meant."""

    def rank(found: Match) -> int:
        if _numbers_the_rows(sheet, found.column):
            return -1
        if found.column in SAMPLE_ID:
            return 2
        return int(_is_called_id(found.column) and not counts_up(sheet.columns[found.column]))

    sheet, forgiving = match.sheet, next(id_rules(samples))[1]
    others = [name for name, cells in sheet.columns.items() if name != match.column and len(set(cells)) >= match.count]
    rivals = [Match(sheet, name, forgiving.rows(samples, sheet.columns[name])) for name in others]
    equals = [match, *(rival for rival in rivals if rival.count >= match.count > 1)]
    best = max(equals, key=rank)
    if tied := [found.column for found in equals if rank(found) == rank(best) and found.rows != best.rows]:
        raise Mistake(
            f"The columns `{best.column}` and `{tied[0]}` of {sheet.place} both fit the samples' ids, "
            "but in different orders.",
            'Name the right one with `labels id COLUMN`, or call it "sample".',
        )
    if rank(best) < 0:
        _refuse_row_numbers(sheet, best.column)
    return best


def _numbers_the_rows(sheet: Sheet, column: str) -> bool:
    """Whether a column has only running numbers, such as R, pandas and people put before the ids."""
    cells = [cell for cell in sheet.columns[column] if cell]
    if not cells or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    if column in ROW_NUMBER or column in NO_NAME or folded(column) in ("#", "n", "order"):
        return max(map(int, cells)) < 10 * len(cells)  # a sort or a filter leaves them in any order, but small
    # Beside M3, M1 and M2, a column of 1, 2 and 3 is no second spelling of these ids.
    digits = ([re.sub(r"^\D+0*", "", x) for x in own] for own in sheet.columns.values() if not own[0].isdecimal())
    is_rivalled = any(own != cells and sorted(own) == sorted(cells) for own in digits)
    return is_rivalled and counts_up(cells) and column not in SAMPLE_ID


def _refuse_row_numbers(sheet: Sheet, column: str) -> None:
    """Numbers in an order of their own are ids if the sheet has no others. So is the index of a frame."""
    distinct = [name for name in id_columns(sheet) if len(set(sheet.columns[name])) == sheet.length]
    others = [name for name in distinct if name != column and not is_called_class(name)]
    if others or (counts_up(sheet.columns[column]) and not sheet.is_frame):
        rival = f", and its column `{others[0]}` ({listing(sheet.columns[others[0]], 3)}) does not" if others else ""
        raise Mistake(
            f"Only the running numbers in the column `{column}` of {sheet.place} fit the samples' ids{rival}.",
            f'Use the same ids in both files. If these numbers are the ids, say `labels id "{column}"`, '
            'or call the column "sample".',
        )


def joined(dataset: Dataset, ids: Sequence[str], match: Match, named: Collection[str]) -> Dataset:
    sheet, cells, used = match.sheet, match.sheet.columns[match.column], match.used
    absent = [name for name, rows in zip(ids, match.rows, strict=True) if not rows]
    spare = list(dict.fromkeys(cell for row, cell in enumerate(cells) if cell and row not in used))
    _refuse_mismatch(match, absent, spare)
    # Which of two samples with one id is the sheet's cannot be told, unless the sheet keeps them apart too.
    doubtful = set(repeated(ids)).intersection(absent)
    rows_of = [[] if name in doubtful else rows for name, rows in zip(ids, match.rows, strict=True)]
    shared = sharing(dataset.samples, [rows[0] if rows else None for rows in rows_of])
    # What a sheet says of a patient's cancer is not true of their normal tissue.
    is_by_patient = not any(map(tissue_of, used.values())) and "tumour" in map(tissue_of, ids)
    healthy = {name for name in ids if is_by_patient and tissue_of(name) not in ("", "tumour")}.difference(absent)
    described = [[] if name in healthy else _primary_rows(sheet, rows) for name, rows in zip(ids, rows_of, strict=True)]

    columns = {}
    for name in sheet.columns:
        if name == match.column and name != UNNAMED and (match.how or shared or folded(name) in named):
            columns[name] = tuple(cells[rows[0]] if rows else "" for rows in rows_of)
        elif name not in (match.column, UNNAMED):
            called = _as_named(name, sheet, named)
            columns[called] = tuple(_value(sheet.columns[name], rows) for rows in described)
            if folded(called) in named or (is_called_class(name) and not named):
                refuse_conflicts(name, dataset.samples, columns[called])
    nameless = [row for row, cell in enumerate(cells) if not cell and any(own[row] for own in sheet.columns.values())]
    lists = {
        "Not in the sheet, so unlabelled": [name for name in absent if name not in doubtful],
        "Unlabelled, because the data repeats the id and the sheet cannot tell which is meant": sorted(doubtful),
        "Not tumour tissue by their barcodes, so not given their patient's labels": sorted(healthy),
        "In the sheet, but not in the data": spare,
        "Without an id in the sheet, so not used": [f"row {row + 1}" for row in nameless],
    }
    remarks = [f"Joined {sheet.place} by its column `{match.column}`{match.how}.", *sheet.remarks]
    remarks += [f"{text} ({len(listed):,}): {listing(listed, 5)}." for text, listed in lists.items() if listed]
    dataset = replace(dataset, related_samples=dataset.related_samples + shared)
    return _with_columns(dataset, sheet, columns, remarks, match.column)


def _refuse_mismatch(match: Match, absent: list[str], spare: list[str]) -> None:
    """Either file may have more samples than the other, but ids left over in both must not be the same samples'."""
    if match.count and match.count >= min(len(absent), len(spare)) and not len(absent) == len(spare) > 1:
        return
    hint = "Use the same ids in both files, or name the sheet's column of ids with `labels id`."
    if match.count:
        hint += " If they are different samples, give the data's own a row each in the sheet, with a blank class."
    raise Mistake(
        f"The sample ids do not match: {match.sheet.place} names {match.count:,} of "
        f"{counted(len(match.rows), 'sample')}. The data has {listing(absent, 4)}, and the sheet's `{match.column}` "
        f"has {listing(spare, 4) or 'no other'}.",
        hint,
    )


def _value(cells: Sequence[str], rows: Sequence[int]) -> str:
    """What a sample's rows say. Blanks do not count, and values that differ are all kept, as a conflict."""
    if len(rows) < 2:
        return cells[rows[0]] if rows else ""
    given = {folded(tidied(cell)): cell for cell in dict.fromkeys(cells[row] for row in rows)}
    return CONFLICT.join(cell for key, cell in given.items() if key)


def _as_named(column: str, sheet: Sheet, named: Collection[str]) -> str:
    """A study may call the GDC's `demographic.days_to_death` by its last part, unless another column has it too."""
    short = re.sub(r"^(cases|demographic|diagnoses)\.", "", column)
    is_meant = folded(short) in named and folded(column) not in named
    return short if is_meant and sum(x.rpartition(".")[2] == short for x in sheet.columns) == 1 else column


def _primary_rows(sheet: Sheet, rows: Sequence[int]) -> Sequence[int]:
    """The GDC lists recurrences and earlier cancers too, each with a stage and an age of its own."""
    flags = sheet.columns.get("diagnoses.diagnosis_is_primary_disease")
    return [row for row in rows if flags and flags[row].casefold() == "true"] or rows


def _joined_by_position(dataset: Dataset, sheet: Sheet, reordered: bool) -> Dataset:
    place, hint = sheet.place, "Give a sheet with sample ids; `annlang inspect --save-labels` starts one."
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
    return _with_columns(dataset, sheet, sheet.columns, remarks)


def _with_columns(
    dataset: Dataset, sheet: Sheet, columns: Mapping[str, tuple[str, ...]], remarks: list[str], ids: str = ""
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
        sample_annotations={**columns, **own},
        label_column=dataset.label_column if is_unchanged else label,
        classes=dataset.classes if is_unchanged else (),
        remarks=(*dataset.remarks, *remarks),
        files=tuple(dict.fromkeys(dataset.files + sheet.files)),
    )


def with_offered_columns(dataset: Dataset, ids: Sequence[str], prefixes: bool) -> Dataset:
    """Add the groups that the samples' names show: kinds of tissue in barcodes, and if asked, their prefixes."""
    offers = [
        (NAME_PREFIX, name_prefixes(ids) if prefixes else None, "The samples' names fall into groups"),
        (BARCODE_TYPE, tuple(map(tissue_of, ids)), "The barcodes name several kinds of tissue"),
    ]
    for column, values, finding in offers:
        sizes = [f"{name} {size}" for name, size in Counter(values).items() if name]
        if values and len(sizes) > 1 and column not in dataset.sample_annotations:
            dataset = replace(dataset, sample_annotations={**dataset.sample_annotations, column: values})
            dataset = dataset.with_remarks(f"{finding} ({listing(sizes)}), which the column `{column}` gives.")
    return dataset
