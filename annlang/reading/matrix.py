"""From a Grid to a Dataset, whose ids may still repeat."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, Layout, Mistake, Table, counted, did_you_mean, listing
from annlang.reading import faults, names
from annlang.reading.axes import Axis, axes_of
from annlang.reading.clues import Clues
from annlang.reading.columns import folded
from annlang.reading.controls import find_controls
from annlang.reading.gene_choice import only_genes
from annlang.reading.grid import Grid
from annlang.reading.headings import with_heading
from annlang.reading.long_form import read_long_form
from annlang.reading.measures import Measure, find_measure
from annlang.reading.orientation import id_column, rows_are_genes
from annlang.reading.roles import gene_lines, ignored_lines, never_genes, sample_lines, without_strangers
from annlang.reading.sample_ids import made_unique


def interpret(grid: Grid, table: Table, clues: Clues) -> Dataset:
    rows, columns = axes_of(grid, table.text_columns)
    if table.layout:
        return _by_format(grid, rows, columns, table.layout, clues)
    if not rows.lines or not columns.lines:
        raise Mistake(f"{grid.place} has a header, but no rows.", "Check that it is the right file, and whole.")
    orientation = clues.options.rows or table.rows
    if not orientation and (pivoted := read_long_form(grid, columns, clues)):
        return only_genes(pivoted, clues)
    if (headed := with_heading(grid, rows, columns, clues)) is not grid:
        grid, (rows, columns) = headed, axes_of(headed, table.text_columns)
    ids = id_column(grid, rows, columns, clues)
    corner = "" if ids is None else grid.names[ids]
    rows, columns = _with_names(grid, rows, columns, ids)
    if not orientation:
        faults.refuse_sample_sheet(grid, columns, corner, list(rows.names.values()), clues)
        orientation = "genes" if rows_are_genes(grid, rows, columns, corner, clues) else "samples"
    # `id` finds the first column of a name, and a sheet's `labels id` is no option of the file.
    is_nameable = corner and grid.names.index(corner) == ids and not clues.sample_id
    options = replace(clues.options, rows=orientation, id=clues.options.id or (corner if is_nameable else None))
    measure = None
    if options.measure or orientation == "genes":
        measure = find_measure(grid, rows, columns, clues)
    if measure:
        grid, rows, columns = _with_measure(grid, rows, columns, measure)
        missing = measure.missing if options.missing is None else options.missing
        options = replace(options, measure=measure.name or None, missing=missing)
    dataset = _by_roles(grid, rows, columns, measure, replace(clues, options=options))
    is_alone = len(dataset.samples) == 1 and (columns if orientation == "genes" else rows).numbered
    return replace(dataset, samples=(grid.stem,)) if is_alone else dataset


def _by_roles(grid: Grid, rows: Axis, columns: Axis, measure: Measure | None, clues: Clues) -> Dataset:
    genes, samples = (rows, columns) if clues.options.rows == "genes" else (columns, rows)
    odd_samples: list[int] = []
    if measure and samples is columns:
        at_samples = sorted(set(measure.ids) - ignored_lines(samples, clues))
    else:
        at_samples, odd_samples = sample_lines(samples, genes, clues)
    grid, genes = _without_controls(grid, genes, samples, at_samples, clues)
    at_genes, odd_genes = gene_lines(genes, at_samples, clues)
    if measure and samples is rows:
        at_genes = [line for line in at_genes if line in measure.ids]
    dataset = _dataset(grid, genes, samples, at_genes, at_samples, clues)
    remarks, ignore = list(dataset.remarks), list(clues.options.ignore)
    for axis, odd, kept, kind in ((genes, odd_genes, at_genes, "genes"), (samples, odd_samples, at_samples, "samples")):
        if titles := [axis.names[line] for line in odd]:
            remarks.append(
                f"At the edge of the table and unlike the {kind}: {listing(titles)}. "
                "To read one as the others, move it among them."
            )
            others = {folded(axis.names[line]) for line in kept}
            ignore += [title for title in titles if title and folded(title) not in others]
    return replace(dataset, remarks=tuple(remarks), read_as=replace(clues.options, ignore=tuple(ignore)))


def _with_names(grid: Grid, rows: Axis, columns: Axis, ids: int | None) -> tuple[Axis, Axis]:
    """Name the rows by the column of ids, and leave out that column and R's or pandas' row numbers."""
    first = columns.lines[0]
    is_index = grid.names[first] in names.NO_NAME and not grid.headless and not columns.is_text(first)
    columns = replace(
        columns, lines=[line for line in columns.lines if line != ids and not (line == first and is_index)]
    )
    if ids is None:
        return replace(rows, names={row: f"row {row + 1}" for row in rows.lines}), columns
    row_names = dict(enumerate(grid.column(ids)))
    # A row of annotations is often named in the first column, wherever the ids are.
    notes = [*range(grid.preamble), *filter(rows.is_text, rows.outer)]
    row_names |= {row: grid.cell(row, first) for row in notes if not row_names[row]}
    return replace(rows, names=row_names, numbered=False), columns


def _with_measure(grid: Grid, rows: Axis, columns: Axis, measure: Measure) -> tuple[Grid, Axis, Axis]:
    """Name the measure's columns by their ids, and leave out the other measures."""
    left_out = f", and {counted(len(measure.others), 'column')} of other measures are not" if measure.others else ""
    chosen = f"The measure `{measure.name}` is" if measure.name else "The columns called by a sample alone are"
    remark = f"{chosen} read{left_out}."
    return (
        replace(grid, remarks=(*grid.remarks, remark)),
        replace(rows, lines=[row for row in rows.lines if row != measure.heading]),
        replace(
            columns,
            lines=[column for column in columns.lines if column not in measure.others],
            names=columns.names | measure.ids,
        ),
    )


def _without_controls(grid: Grid, genes: Axis, samples: Axis, across: list[int], clues: Clues) -> tuple[Grid, Axis]:
    notes = {samples.names[line]: line for line in _others(samples, across)}
    ids = [genes.names[line] for line in genes.lines]
    places, remarks = find_controls(ids, notes, lambda name: samples.cells(notes[name], genes.lines), clues.genes)
    if not places:
        return grid, genes
    lines = [line for place, line in enumerate(genes.lines) if place not in places]
    return replace(grid, remarks=(*grid.remarks, *remarks)), replace(genes, lines=lines)


def _by_format(grid: Grid, rows: Axis, columns: Axis, layout: Layout, clues: Clues) -> Dataset:
    height, notes = len(rows.lines), layout.annotation_rows
    if clues.options.rows == "samples":
        raise Mistake(f"The format of {grid.place} has genes in its rows.", "Remove `rows samples`.")
    if layout.genes is not None and height != notes + layout.genes:
        texts = next((row for row in rows.lines if not rows.is_text(row)), 0)
        if height != texts + layout.genes:
            message = f"{grid.place} declares {counted(layout.genes, 'gene')}, but has {max(0, height - notes):,}."
            raise Mistake(message, "Fetch it again if it was cut short; otherwise correct the number.")
        remark = f"{grid.place} declares {counted(notes, 'row')} of sample annotations, but has {texts}."
        grid, notes = replace(grid, remarks=(*grid.remarks, remark)), texts
    if height <= notes:
        raise faults.no_values(grid)
    ids = grid.find_column(clues.options.id) if clues.options.id else layout.id_column
    if clues.genes and not clues.options.id:
        choices = [ids, *(line for line in columns.outer if line not in layout.value_columns)]
        ids = max(choices, key=lambda column: clues.likeness_to_genes(grid.column(column)))
    rows = replace(rows, names=dict(enumerate(grid.column(0, range(notes)) + grid.column(ids, range(notes, height)))))
    columns = replace(columns, lines=[column for column in columns.lines if column != ids])
    values = set(layout.value_columns).intersection(columns.lines)
    if clues.options.measure and (measure := find_measure(grid, rows, columns, clues)):
        grid, _, columns = _with_measure(grid, rows, columns, measure)
        values &= set(measure.ids)
    samples = sorted(values - ignored_lines(columns, clues))
    grid, rows = _without_controls(grid, rows, columns, samples, clues)
    genes = sorted(set(rows.lines) - set(range(notes)) - never_genes(rows, samples, clues))
    return _dataset(grid, rows, columns, without_strangers(rows, genes, samples, clues)[0], samples, clues)


def _dataset(
    grid: Grid, genes: Axis, samples: Axis, at_genes: list[int], at_samples: list[int], clues: Clues
) -> Dataset:
    _check_ignored(grid, [*genes.names.values(), *samples.names.values()], clues)
    if not at_genes or not at_samples:
        raise faults.no_values(grid)
    genes_run_down = genes.noun == "row"
    rows, columns = map(np.array, (at_genes, at_samples) if genes_run_down else (at_samples, at_genes))
    sample_ids = [samples.names[line] for line in at_samples]
    filled = faults.settle_text(grid, rows, columns, clues.options.undetected)
    faults.refuse_measures(grid, sample_ids)
    about_samples = _annotations(genes, at_genes, at_samples, clues)
    about_genes = _annotations(samples, at_samples, at_genes, clues)
    remarks = (
        f"The rows are {'genes' if genes_run_down else 'samples'}.",
        *grid.remarks,
        *_set_aside(genes, at_genes, "genes"),
        *_set_aside(samples, at_samples, "samples"),
        *filled,
    )
    values = grid.take(rows, columns)
    gene_ids = tuple(genes.names[line] for line in at_genes)
    matrix = values.T if genes_run_down else values
    return Dataset(matrix, tuple(sample_ids), gene_ids, about_samples, about_genes, remarks=remarks)


def _check_ignored(grid: Grid, known: list[str], clues: Clues) -> None:
    present = set(map(folded, known)) if clues.ignored else set()
    for typed in clues.options.ignore:
        if folded(typed) not in present:
            hint = did_you_mean(typed, grid.names) or f"The columns are {listing(list(filter(None, grid.names)))}."
            raise Mistake(f"{grid.place} has no column `{typed}` to ignore.", hint)


def _others(axis: Axis, values: list[int]) -> list[int]:
    return sorted(set(axis.lines).difference(values))


def _annotations(axis: Axis, values: list[int], across: list[int], clues: Clues) -> dict[str, tuple[str, ...]]:
    def is_worth_keeping(line: int) -> bool:
        name = axis.names[line]
        is_idle = axis.is_empty(line) or name in names.SUMMARY or name in names.BOOKKEEPING
        return folded(name) in clues.annotations or not (is_idle or clues.is_ignored(name))

    kept = list(filter(is_worth_keeping, _others(axis, values)))
    columns = (tuple(axis.cells(line, across)) for line in kept)
    return dict(zip(made_unique([axis.names[line].lstrip("#") for line in kept]), columns, strict=True))


def _set_aside(axis: Axis, values: list[int], kind: str) -> Iterator[str]:
    others = [axis.names[line] or "(unnamed)" for line in _others(axis, values)]
    if others:
        yield f"{counted(len(others), axis.noun)} set aside, not read as {kind}: {listing(others, 15)}."
