"""From a Grid to a Dataset, whose ids may still repeat."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from annlang.data import faults, names
from annlang.data.clues import Clues
from annlang.data.columns import could_be_classes, folded
from annlang.data.grid import Grid
from annlang.data.ids import made_unique
from annlang.data.orientation import id_column, rows_are_genes
from annlang.data.roles import gene_lines, named_lines, sample_lines
from annlang.data.sides import Side, sides_of
from annlang.plugin import Dataset, Layout, Mistake, Table, counted, did_you_mean, listing


def interpret(grid: Grid, table: Table, clues: Clues) -> Dataset:
    rows, columns = sides_of(grid, table.text_columns)
    if table.layout:
        return _by_layout(grid, rows, columns, table.layout, clues)
    if not rows.lines or not columns.lines:
        raise Mistake(f"{grid.place} has a header, but no rows.", "Check that it is the right file, and whole.")
    orientation = clues.options.rows or table.rows
    if not orientation:
        faults.refuse_long_form(grid, columns)
    ids = id_column(grid, rows, columns, clues)
    rows, columns = _with_names(grid, rows, columns, ids)
    if not orientation:
        corner = "" if ids is None else grid.names[ids]
        faults.refuse_sample_sheet(grid, columns, corner, list(rows.names.values()), clues)
        orientation = "genes" if rows_are_genes(grid, rows, columns, corner, clues) else "samples"
    genes, samples = (rows, columns) if orientation == "genes" else (columns, rows)
    dataset = _dataset(grid, genes, samples, gene_lines(genes, clues), sample_lines(samples, clues), clues)
    if samples.numbered and len(dataset.samples) == 1:
        return replace(dataset, samples=(grid.stem,))
    return _with_second_header(dataset) if orientation == "genes" else dataset


def _with_names(grid: Grid, rows: Side, columns: Side, ids: int | None) -> tuple[Side, Side]:
    """Name the rows by the column of ids, and leave out that column and R's or pandas' row numbers."""
    first = columns.lines[0]
    is_index = not grid.names[first] and not grid.headless and not columns.is_text(first)
    columns = replace(
        columns, lines=[line for line in columns.lines if line != ids and not (line == first and is_index)]
    )
    if ids is None:
        return rows, columns
    row_names = dict(enumerate(grid.column(ids)))
    # A row of labels is often named in the first column, wherever the ids are.
    row_names |= {row: grid.cell(row, first) for row in rows.outer if not row_names[row] and rows.is_text(row)}
    return replace(rows, names=row_names, numbered=False), columns


def _by_layout(grid: Grid, rows: Side, columns: Side, layout: Layout, clues: Clues) -> Dataset:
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
    counters = {row for row in rows.outer if rows.names[row] in names.COUNTER}
    genes = set(rows.lines[notes:]) - counters - named_lines(rows, clues, clues.annotations)
    samples = set(layout.value_columns).intersection(columns.lines) - named_lines(columns, clues)
    return _dataset(grid, rows, columns, sorted(genes), sorted(samples), clues)


def _dataset(
    grid: Grid, genes: Side, samples: Side, at_genes: list[int], at_samples: list[int], clues: Clues
) -> Dataset:
    _check_ignored(grid, [*genes.names.values(), *samples.names.values()], clues)
    if not at_genes or not at_samples:
        raise faults.no_values(grid)
    genes_run_down = genes.noun == "row"
    rows, columns = map(np.array, (at_genes, at_samples) if genes_run_down else (at_samples, at_genes))
    sample_ids = [samples.names[line] for line in at_samples]
    faults.refuse_text(grid, rows, columns)
    faults.refuse_measures(grid, sample_ids)
    about_samples = _annotations(genes, at_genes, at_samples, clues)
    about_genes = _annotations(samples, at_samples, at_genes, clues)
    remarks = (
        f"The rows are {'genes' if genes_run_down else 'samples'}.",
        *grid.remarks,
        *_set_aside(genes, at_genes, "genes"),
        *_set_aside(samples, at_samples, "samples"),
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


def _others(side: Side, values: list[int]) -> list[int]:
    return sorted(set(side.lines).difference(values))


def _annotations(side: Side, values: list[int], across: list[int], clues: Clues) -> dict[str, tuple[str, ...]]:
    def is_worth_keeping(line: int) -> bool:
        name = side.names[line]
        is_idle = side.is_empty(line) or any(name in kind for kind in (names.COUNTER, names.SUMMARY, names.BOOKKEEPING))
        return folded(name) in clues.annotations or not (is_idle or clues.is_ignored(name))

    kept = list(filter(is_worth_keeping, _others(side, values)))
    columns = (tuple(side.cells(line, across)) for line in kept)
    return dict(zip(made_unique([side.names[line].lstrip("#") for line in kept]), columns, strict=True))


def _set_aside(side: Side, values: list[int], kind: str) -> Iterator[str]:
    others = [side.names[line] or "(unnamed)" for line in _others(side, values)]
    if others:
        yield f"{counted(len(others), side.noun)} set aside, not read as {kind}: {listing(others, 15)}."


def _with_second_header(dataset: Dataset) -> Dataset:
    """Where a row of classes stands above the row of ids, let them change places."""
    annotations = dict(dataset.sample_annotations)
    name = next(iter(annotations), None)
    if name is None or not could_be_classes(dataset.samples) or len(set(annotations[name])) < len(dataset.samples):
        return dataset
    ids = annotations.pop(name)
    remarks = (*dataset.remarks, f"The row `{name}` gives the sample ids, and the header above it the column `class`.")
    return replace(dataset, samples=ids, sample_annotations={"class": dataset.samples} | annotations, remarks=remarks)
