"""Tables in long form, with a row for each sample and gene."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from annlang.plugin import Dataset, Indices, Mistake, check_size, counted, listing
from annlang.reading import faults, names
from annlang.reading.axes import Axis
from annlang.reading.clues import Clues
from annlang.reading.columns import folded
from annlang.reading.grid import Grid

_MOST_COLUMNS = 60


class _Key:
    """A column as its different values, in order of appearance, and the number of each row's value."""

    def __init__(self, grid: Grid, column: int) -> None:
        cells = grid.column(column)
        self.column, self.name, self.ids = column, grid.names[column], tuple(dict.fromkeys(cells))
        numbers = {cell: number for number, cell in enumerate(self.ids)}
        self.codes: Indices = np.fromiter(map(numbers.__getitem__, cells), np.intp)


def read_long_form(grid: Grid, columns: Axis, clues: Clues) -> Dataset | None:
    """The table pivoted, or None if it is not in long form."""
    keys = _keys(grid, columns, clues)
    if not keys:
        return None
    genes, samples = keys
    others = [column for column in columns.lines if column not in (genes.column, samples.column)]
    if "" in genes.ids or "" in samples.ids:
        key = genes if "" in genes.ids else samples
        row = int(np.argmax(key.codes == key.ids.index("")))
        raise Mistake(f"{grid.where(row, key.column)}: the id is blank.", "Fill it in, or remove the row.")
    check_size(grid.place, len(samples.ids), len(genes.ids))
    others = [column for column in others if grid.names[column] and not clues.is_ignored(grid.names[column])]
    about_samples, about_genes = _constant(grid, others, samples, genes)
    varying = [column for column in others if grid.names[column] not in about_samples | about_genes]
    value = _value_column(grid, columns, varying if len(samples.ids) > 1 else others, clues)
    filled = faults.settle_text(grid, np.arange(len(grid.numbers)), np.array([value]), clues.options.undetected)
    matrix, remarks = _pivoted(grid, value, genes, samples, clues.options.missing)
    about_genes = {name: cells for name, cells in about_genes.items() if name not in about_samples}
    for about in (about_samples, about_genes):
        about.pop(grid.names[value], None)
    remark = (
        f"In long form: `{samples.name}` names the samples, `{genes.name}` the genes, `{grid.names[value]}` the values."
    )
    return Dataset(
        matrix,
        samples.ids,
        genes.ids,
        about_samples,
        about_genes,
        remarks=(remark, *grid.remarks, *filled, *remarks),
        read_as=replace(clues.options, id=genes.name, measure=grid.names[value]),
    )


def _keys(grid: Grid, columns: Axis, clues: Clues) -> tuple[_Key, _Key] | None:
    """The columns of genes and of samples: between them they name the rows, in most combinations."""
    height = len(grid.numbers)
    named = [line for line in columns.lines if grid.names[line]][: _MOST_COLUMNS + 1]
    places = [line for line in named if columns.is_text(line) or names.is_id_name(grid.names[line])]
    if len(named) > _MOST_COLUMNS or not 2 <= len(places) < len(named) or height < 3:
        return None
    keys = [_Key(grid, line) for line in places]

    def as_genes(key: _Key) -> tuple[bool, bool, bool, bool]:
        is_typed = folded(key.name) == folded(clues.options.id or "")
        is_called_so = key.name in names.GENE_ID or key.name in names.ANALYTE
        return is_typed, clues.likeness_to_genes(key.ids) > 0.5, key.name in names.ANALYTE, is_called_so

    def as_samples(key: _Key) -> tuple[bool, bool, bool]:
        return key.name in names.OWN_ID, clues.likeness_to_samples(key.ids) > 0.5, key.name in names.SAMPLE_ID

    def filled(first: _Key, second: _Key) -> tuple[int, float]:
        pairs = len(np.unique(first.codes * len(second.ids) + second.codes))
        return pairs, pairs / (len(first.ids) * len(second.ids))

    has_measure = clues.options.measure or any(grid.names[line] in names.VALUE for line in named)
    few_numbers = len(named) - len(places) <= 2
    genes, samples = max(keys, key=as_genes), max(keys, key=as_samples)
    if genes is not samples and any(as_genes(genes)) and any(as_samples(samples)):
        repeat = max(len(samples.ids), len(genes.ids) * (len(samples.ids) > 1)) < 0.75 * height
        is_narrow = few_numbers or has_measure or len(genes.ids) > len(named)
        if repeat and is_narrow and (len(genes.ids) > 2 or has_measure):
            return genes, samples
    for first, second in combinations(keys if few_numbers or (has_measure and any(as_genes(genes))) else (), 2):
        pairs, share = filled(first, second)
        if min(len(first.ids), len(second.ids)) > 2 and pairs == height and share > 0.8:
            leaning = [
                any(as_genes(key)) - any(as_samples(key)) or names.gene_likeness(key.ids) for key in (first, second)
            ]
            if leaning[0] != leaning[1]:
                return (first, second) if leaning[0] > leaning[1] else (second, first)
            raise Mistake(
                f"{grid.place} is in long form, and either `{first.name}` or `{second.name}` could name the genes.",
                "Say so with `id COLUMN` after the file's name, or with `--id`.",
            )
    return None


def _constant(grid: Grid, columns: list[int], *keys: _Key) -> Iterator[dict[str, tuple[str, ...]]]:
    """For each key, the columns that have one value for each of its ids."""
    codes = {column: _Key(grid, column).codes if column in grid.text else grid.numbers[:, column] for column in columns}
    for key in keys:
        firsts = np.unique(key.codes, return_index=True)[1]
        yield {
            grid.names[column]: tuple(grid.column(column, firsts.tolist()))
            for column, own in codes.items()
            if np.array_equal(own, own[firsts][key.codes], equal_nan=True)
        }


def _value_column(grid: Grid, columns: Axis, varying: list[int], clues: Clues) -> int:
    if clues.options.measure:
        return grid.find_column(clues.options.measure)
    numeric = [line for line in varying if not columns.is_text(line) and not names.is_id_name(grid.names[line])]
    called = [line for line in numeric if grid.names[line] in names.VALUE]
    choices = [line for line in called if folded(grid.names[line]) == "npx"] or called or numeric
    if not choices:
        raise faults.no_values(grid)
    if len(choices) > 1:
        raise Mistake(
            f"{grid.place} is in long form, with several measures: {listing([grid.names[line] for line in choices])}.",
            "Choose one with `measure NAME` after the file's name, or with `--measure`.",
        )
    return choices[0]


def _pivoted(grid: Grid, value: int, genes: _Key, samples: _Key, missing: float | None) -> tuple[np.ndarray, list[str]]:
    shape, values = (len(samples.ids), len(genes.ids)), grid.numbers[:, value]
    cells, places, repeats = np.unique(samples.codes * shape[1] + genes.codes, return_inverse=True, return_counts=True)
    again = cells[repeats > 1]
    example = f"{genes.ids[again[0] % shape[1]]} in {samples.ids[again[0] // shape[1]]}" if len(again) else ""
    # A qPCR has several wells for each value. Elsewhere only controls, which are run on every plate, are repeated.
    if len(again) > len(cells) / 4 and folded(grid.names[value]) not in ("ct", "cq"):
        raise Mistake(
            f"{grid.place} is in long form, with several rows for one sample and gene, as for {example}.",
            "Average technical replicates first, or give each sample its own id in a column called `sample`.",
        )
    known = ~np.isnan(values) & (values != missing)
    sums, counts = (np.bincount(places[known], weights, len(cells)) for weights in (values[known], None))
    matrix = np.full(shape, np.nan)
    matrix.flat[cells[counts > 0]] = sums[counts > 0] / counts[counts > 0]
    return matrix, [f"Averaged {counted(len(again), 'value')} given more than once, as for {example}."] * bool(example)
