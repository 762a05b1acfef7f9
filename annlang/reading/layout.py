"""The layout of a wide table: which column holds the ids, what the rows are, and which lines hold values."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Dataset, Mistake, counted, listing
from annlang.reading import names
from annlang.reading.columns import folded
from annlang.reading.header import Header
from annlang.reading.measures import Measure, find_measure, is_measure
from annlang.reading.names import ReadHints, plain
from annlang.reading.non_genes import find_controls, named_as_annotations, set_aside_remarks
from annlang.reading.numbers import is_number
from annlang.reading.parsing import Grid, not_a_number
from annlang.reading.sample_ids import counts_up, made_unique

_NEAR = 12  # ids stand this near to the first or the last column


class NoValues(Mistake):
    """The file describes samples, but measures nothing."""


@dataclass(frozen=True, eq=False)
class _Axis:
    """All the rows, or all the columns. One of either is called a line."""

    noun: str
    names: dict[int, str]
    texts: set[int]  # the lines that hold words
    empty: set[int]
    cells: Callable[[int, Sequence[int]], list[str]]  # of a line, where other lines cross it

    def without(self, lines: Iterable[int]) -> list[int]:
        left_out = set(lines)
        return [line for line in self.names if line not in left_out]


def wide_dataset(grid: Grid, hints: ReadHints) -> Dataset:
    """The ids may still repeat."""
    fixed, options, vendor = grid.header.source.table.layout, hints.options, grid.header.vendor
    if not len(grid.numbers):
        raise no_values(grid) if fixed else Mistake(f"{grid.place} has a header, but no rows.", "Fetch it again.")
    if fixed and fixed.genes not in (None, len(grid.numbers)):
        message = f"{grid.place} declares {counted(fixed.genes or 0, 'gene')}, but has {len(grid.numbers):,}."
        raise Mistake(message, "Fetch it again if it was cut short; otherwise correct the number.")
    ids = _id_column(grid, hints)
    rows, columns = _axes(grid, ids)
    hints.check_ignored([*columns.names.values(), *rows.names.values(), *(x[0] for x in grid.header.notes)], grid.place)
    if fixed and options.rows == "samples":
        raise Mistake(f"The format of {grid.place} has genes in its rows.", "Remove `rows samples`.")
    orientation = "genes" if fixed else options.rows or grid.header.source.table.rows
    if not orientation:
        _refuse_sample_sheet(grid, ids, rows, columns, hints)
        orientation = "genes" if _rows_are_genes(grid, ids, rows, columns, hints) else "samples"

    measure = None
    if options.measure or (orientation == "genes" and not fixed):
        numeric = {x: columns.names[x] for x in columns.without(columns.texts | _ignored(columns, hints))}
        measure = find_measure(columns.names, numeric, vendor, hints, grid.place)
    if measure:
        columns = _with_measure(columns, measure, grid)
    if fixed:
        columns = replace(columns, texts=columns.names.keys() - set(fixed.value_columns))
    genes, samples = (rows, columns) if orientation == "genes" else (columns, rows)
    dataset = _dataset(grid, genes, samples, hints, are_samples=bool(fixed or measure) and samples is columns)

    corner = "" if ids is None else grid.names[ids]
    # `id` finds the first column of a name, and a sheet's `labels id` is no option of the file.
    is_nameable = corner and grid.names.index(corner) == ids and not hints.sample_id
    if not fixed:
        options = replace(options, rows=orientation, id=options.id or (corner if is_nameable else None))
    if measure:
        options = replace(options, measure=measure.name or None)
        chosen = f"`{measure.name}`" if measure.name else "the one called by the sample alone"
        dataset = replace(dataset, remarks=(*dataset.remarks, f"Of each sample's columns, {chosen} is read."))
    if len(dataset.samples) == 1 and (grid.header.headless if orientation == "genes" else ids is None):
        dataset = replace(dataset, samples=(grid.header.source.stem,))
    return replace(dataset, read_as=options)


def _id_column(grid: Grid, hints: ReadHints) -> int | None:
    """The column that names the rows: the one typed, else one that the model or the sheet knows, else the first."""
    if typed := hints.options.id or hints.sample_id:
        if any(folded(row[0]) == folded(typed) for row in grid.header.notes):
            raise Mistake(f"The row `{typed}` of {grid.place} repeats its names.", "Name another with `id`.")
        return grid.find_column(typed)
    if fixed := grid.header.source.table.layout:
        others = sorted(grid.text.keys() - set(fixed.value_columns)) if hints.genes else []
        return max([fixed.id_column, *others], key=lambda column: hints.likeness_to_genes(grid.column(column)))
    used = _used_columns(grid)
    merits = {}
    for column in dict.fromkeys(used[:_NEAR] + used[-_NEAR:]):
        name, is_text, is_first = grid.names[column], column in grid.text_columns, column == used[0]
        is_named = names.is_id_name(name) and bool(name or (is_first and not grid.header.headless))
        if name in hints.genes or folded(name) in hints.ignored:
            continue
        if not (is_text or is_named or _could_be_numeric_ids(grid, column, is_first, hints)):
            continue
        ids = grid.column(column)
        distinct = len(set(ids) - {""})
        is_annotation = folded(name) in hints.annotations or name in names.ABOUT_SAMPLES
        if is_annotation and not is_named and not (is_text and distinct == len(ids) > 5):
            continue
        may_repeat = ((is_first or name in names.GENE_ID) and distinct > 12) or (is_first and is_named and distinct)
        if distinct > len(ids) / 2 or may_repeat:
            # A sort or a filter leaves row numbers in any order, so their heading tells more than they do.
            is_counting = not is_text and counts_up(ids)
            is_index = is_counting or (not is_text and (name in names.NO_NAME or name in names.ROW_NUMBER))
            is_description = not is_named and sum(" " in cell for cell in ids[:100]) > len(ids[:100]) / 2
            merits[column] = (  # each counts only where the earlier ones tie
                round(max(hints.likeness_to_genes(ids), 0 if is_index else hints.likeness_to_samples(ids)), 1),
                not (is_index or is_description),
                not is_counting,
                distinct > len(ids) / 2,
                column < _NEAR and name in names.SAMPLE_ID and distinct == len(ids),
                -column,
            )
    return max(merits, key=merits.__getitem__, default=None)


def _could_be_numeric_ids(grid: Grid, column: int, is_first: bool, hints: ReadHints) -> bool:
    """Whether a column of numbers is the sheet's column of ids, or is the first and has different whole numbers."""
    name, values = grid.names[column], grid.numbers[:, column]
    is_in_sheet = folded(name) in map(folded, hints.sheet_columns)
    if not (is_first or is_in_sheet) or np.any(values % 1 != 0) or len(np.unique(values)) < 0.9 * len(values):
        return False
    ids = grid.column(column)
    if len(ids) > 1 and max(hints.likeness_to_genes(ids), hints.likeness_to_samples(ids)) > 0.5:
        return True
    series = names.in_a_series(grid.names[:_NEAR], 2)
    if not is_first or name in series or len(values) < 3 or (name.isupper() and len(values) < 1000):
        return False
    has_fractions = bool(np.any(grid.numbers[:50, :200] % 1 > 0))
    return bool(series) or has_fractions or counts_up(ids) or len(values) > max(1000, len(grid.names))


def _used_columns(grid: Grid) -> list[int]:
    has_text = grid.text_columns.union(column for _, column in grid.stray)
    return [column for column, name in enumerate(grid.names) if name or grid.counts[column] or column in has_text]


def _axes(grid: Grid, ids: int | None) -> tuple[_Axis, _Axis]:
    """Rows and columns, without the column of ids, a column of row numbers, and rows that are headings or footnotes."""
    used = _used_columns(grid)
    if not used:
        raise no_values(grid)
    is_index = grid.names[used[0]] in names.NO_NAME and not grid.header.headless and used[0] not in grid.text_columns
    kept = [column for column in used[1 if is_index else 0 :] if column != ids]
    numeric = np.array([column for column in kept if column not in grid.text_columns], int)
    stray = {column for _, column in grid.stray} | {x for x in grid.text.keys() - {ids} if any(grid.text[x])}
    column_names = {column: grid.names[column] or f"column {column + 1}" for column in kept}
    empty_columns = {column for column in kept if not grid.counts[column] and column not in stray}
    columns = _Axis("column", column_names, set(grid.text_columns), empty_columns, grid.column)

    height = len(grid.numbers)
    row_names = dict(enumerate([f"row {row + 1}" for row in range(height)] if ids is None else grid.column(ids)))
    words = Counter(row for row, column in grid.words if column not in grid.text_columns and column != ids)
    # One word in a row is a slip, which will be refused. A row of classes has more words than numbers.
    texts = {row for row in words if words[row] > max(1, np.sum(~np.isnan(grid.numbers[row, numeric])))}
    row_names |= {row: grid.cell(row, used[0]) for row in texts if not row_names[row]}
    unsure = np.flatnonzero(np.isnan(grid.numbers[:, numeric[:1]]).all(axis=1))
    empty = set(unsure[np.isnan(grid.numbers[np.ix_(unsure, numeric)]).all(axis=1)].tolist())
    empty -= {row for row, column in grid.stray if column != ids and (row in texts or row_names[row])}
    for row in empty if len(numeric) else ():
        name = row_names[row]
        if ids is None or names.is_id_name(name.strip("-")) or name.count(" ") > 2 or re.search(r"^[#*]|:$", name):
            del row_names[row]
    return _Axis("row", row_names, texts, empty, lambda row, across: [grid.cell(row, x) for x in across]), columns


def _rows_are_genes(grid: Grid, ids: int | None, rows: _Axis, columns: _Axis, hints: ReadHints) -> bool:
    """The first sign that says anything decides: it is positive if the rows are genes, and negative if samples.

    A wrong guess from the later signs changes no result. Whatever gives a run its classes, or `predict` its genes, is
    one of the first signs.
    """
    header, corner = grid.header, "" if ids is None else grid.names[ids]
    down = [] if ids is None else list(rows.names.values())
    across = [] if header.headless else list(columns.names.values())
    notes = [row[0] for row in header.notes] + [rows.names[row] for row in rows.texts]

    def larger(for_genes: float, for_samples: float, least: float = 0) -> int:
        """1 or -1 if one side has more than twice the other's evidence."""
        return int(for_genes > max(least, 2 * for_samples)) - int(for_samples > max(least, 2 * for_genes))

    def has_classes(lines: list[str]) -> bool:
        return any(name in names.CLASS for name in lines[:30] + lines[-30:])

    def has_named(lines: list[str]) -> bool:
        return bool(hints.own_columns) and not hints.own_columns.isdisjoint(map(folded, lines))

    def is_numbered(lines: list[str]) -> bool:
        some = lines[:: 1 + len(lines) // 200]
        return len(names.in_a_series(some, max(2, len(some) // 20 + 1))) > 0.8 * len(some)

    vendors_rows = header.vendor.rows if header.vendor else None
    signs: tuple[Callable[[], int], ...] = (
        lambda: larger(hints.likeness_to_genes(down), hints.likeness_to_genes(across)),
        lambda: larger(hints.likeness_to_samples(across), hints.likeness_to_samples(down), 0.25),
        lambda: larger(has_named(notes + down), has_named(across)),
        lambda: larger(vendors_rows == "genes", vendors_rows == "samples"),
        lambda: larger(corner in names.GENE_ID or bool(hints.options.measure), 0),
        lambda: larger(has_classes(notes + down), has_classes(across)),
        lambda: names.gene_likeness(down) - names.gene_likeness(across),
        lambda: larger(0, header.source.is_frame or (ids is None and not header.headless)),
        lambda: larger(is_numbered(across), is_numbered(down)),  # samples are numbered
        lambda: larger(0, corner in names.SAMPLE_ID and len(down) < 500),  # Xena writes "sample" above its many genes
        lambda: larger(len(rows.names), len(columns.names)),
        lambda: larger(bool(hints.sheet_ids), 0),  # the sheet fits neither way, and joining it will say so
    )
    verdict = next(filter(None, (sign() for sign in signs)), 0)
    if not verdict:
        examples = f" ({listing(down, 3)})" if down else ""
        raise Mistake(
            f"It is not clear whether the rows of {grid.place}{examples} are genes or samples.",
            "Say so with `rows genes` or `rows samples` after the file's name, or with `--rows`.",
        )
    return verdict > 0


def _with_measure(columns: _Axis, measure: Measure, grid: Grid) -> _Axis:
    """Name the measure's columns by their samples. Other measures go, and the remaining columns describe the rows."""
    renamed = {column: name or grid.header.source.stem for column, name in measure.ids.items()}
    kept = {column: renamed.get(column, name) for column, name in columns.names.items() if column not in measure.others}
    return replace(columns, names=kept, texts=kept.keys() - renamed.keys())


def _dataset(grid: Grid, genes: _Axis, samples: _Axis, hints: ReadHints, are_samples: bool) -> Dataset:
    """`are_samples` says that every line of numbers among the samples is one, whatever it is called."""
    not_samples = samples.texts if are_samples else _about_genes(samples, grid.header, hints)
    not_samples = not_samples | _ignored(samples, hints)
    at_samples = samples.without(not_samples)
    lines, ids = np.fromiter(genes.names, int), list(genes.names.values())
    about_genes = _annotations(samples, not_samples, lines.tolist(), hints)
    controls, remarks = find_controls(ids, about_genes, hints)
    notes = {int(lines[place]) for place in named_as_annotations(ids, hints)} | _ignored(genes, hints)
    notes |= {line for line in genes.texts & genes.names.keys() if genes.names[line] not in hints.genes}
    is_gene = ~np.isin(lines, [*notes, *lines[list(controls)]])
    at_genes = lines[is_gene]
    if not len(at_genes) or not at_samples:
        raise no_values(grid)

    sample_ids = [samples.names[line] for line in at_samples]
    if len(sample_ids) > 1 and all(map(is_measure, sample_ids)):
        raise Mistake(
            f"The columns of {grid.place} ({listing(sample_ids)}) are measures of one sample, not several samples.",
            "Choose one with `measure NAME`. To read a file for each sample, name their folder as the data.",
        )
    genes_run_down = genes.noun == "row"
    rows, columns = (at_genes, np.array(at_samples)) if genes_run_down else (np.array(at_samples), at_genes)
    about_samples = _annotations(genes, notes, at_samples, hints)
    if not is_gene.all():
        about_genes = {name: tuple(np.array(cells, object)[is_gene]) for name, cells in about_genes.items()}
    headings = {row[0]: tuple(row[column] for column in columns) for row in grid.header.notes}
    headings = {name: cells for name, cells in headings.items() if any(cells) and _is_worth_keeping(name, hints)}
    remarks = [
        *grid.remarks,
        *remarks,
        *set_aside_remarks([genes.names[line] for line in sorted(notes)], genes.noun, "genes"),
        *set_aside_remarks([x for line, x in samples.names.items() if line in not_samples], samples.noun, "samples"),
        *grid.settle_text(rows, columns, hints.options.undetected),
    ]
    values = grid.take(rows, columns)
    return Dataset(
        values.T if genes_run_down else values,
        tuple(sample_ids),
        tuple(np.array(ids, object)[is_gene].tolist()),
        headings | about_samples if genes_run_down else about_samples,
        about_genes if genes_run_down else headings | about_genes,
        remarks=tuple(remarks),
    )


def _ignored(axis: _Axis, hints: ReadHints) -> set[int]:
    return {line for line, name in axis.names.items() if folded(name) in hints.ignored} if hints.ignored else set()


def _about_genes(samples: _Axis, header: Header, hints: ReadHints) -> set[int]:
    """The lines of text, the empty ones, and those whose heading says that they describe the genes.

    One that the sheet lists, or that is numbered like the others, is a sample all the same, if a failed one.
    """
    vendors_own = header.vendor.not_samples if header.vendor else ""

    def describes_genes(name: str) -> bool:
        is_called_so = any(name in kind for kind in (names.ABOUT_GENES, names.GENE_ID, names.ANY_ID, names.ROW_NUMBER))
        return is_called_so or bool(vendors_own and re.fullmatch(vendors_own, plain(name)))

    blank = samples.texts | (samples.empty if samples.noun == "column" else set())
    found = {line: name for line, name in samples.names.items() if line in blank or describes_genes(name)}
    numbered = [name for line, name in samples.names.items() if line not in blank and not name.startswith("column ")]
    series = names.in_a_series(numbered, 2)
    shapes = set(map(names.shape_of, series))
    return {line for line, name in found.items() if names.shape_of(name) not in shapes and not hints.is_listed(name)}


def _is_worth_keeping(name: str, hints: ReadHints) -> bool:
    return folded(name) in hints.annotations or not (name in names.BOOKKEEPING or folded(name) in hints.ignored)


def _annotations(axis: _Axis, lines: set[int], across: list[int], hints: ReadHints) -> dict[str, tuple[str, ...]]:
    kept = [x for x in sorted(lines & axis.names.keys() - axis.empty) if _is_worth_keeping(axis.names[x], hints)]
    headings = made_unique([axis.names[line].lstrip("#") for line in kept])
    return {heading: tuple(axis.cells(line, across)) for heading, line in zip(headings, kept, strict=True)}


def _refuse_sample_sheet(grid: Grid, ids: int | None, rows: _Axis, columns: _Axis, hints: ReadHints) -> None:
    """A sheet has numbers too, but they are the lesser part of it, and nothing in it is named like a gene."""
    numeric = [name for line, name in columns.names.items() if grid.counts[line] and line not in columns.texts]
    if hints.genes or hints.options.measure or len(numeric) > 200 or (numeric and len(rows.names) > 5000):
        return
    if not numeric:
        raise no_values(grid)
    corner = "" if ids is None else grid.names[ids]
    if corner in names.GENE_ID or names.gene_likeness(list(rows.names.values())) > 0 or names.gene_likeness(numeric):
        return
    series = names.in_a_series(numeric, 2)
    measured = [
        x for x in numeric if (x not in names.ABOUT_SAMPLES or x in series) and folded(x) not in hints.annotations
    ]
    is_mostly_notes = len(columns.texts - {ids}) > 2 and len(measured) < len(columns.names) / 2
    if not measured or (is_mostly_notes and not grid.header.source.is_frame and not all(map(str.isupper, measured))):
        raise no_values(grid)


def no_values(grid: Grid) -> Mistake:
    """The reason that a table has no values: they carry a unit or a sign, or it is a sample sheet."""
    rows, columns = range(min(len(grid.numbers), 20)), range(1, min(len(grid.names), 50))
    words = [
        (row, column)
        for row in rows
        for column in columns
        if grid.cell(row, column) and np.isnan(grid.numbers[row, column])
    ]
    like_numbers = [place for place in words if is_number(grid.cell(*place).strip("%$€£<> '"))]
    if len(like_numbers) > 0.8 * len(words):
        return not_a_number(grid.where(*like_numbers[0]), grid.cell(*like_numbers[0]))
    return NoValues(
        f"{grid.place} holds no expression values, only annotations, as a sample sheet does.",
        "Name the file of values as the data, and a sample sheet with `--labels` or `labels`.",
    )
