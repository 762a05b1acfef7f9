"""Tables in long form, with a row for each sample and gene."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from annlang.plugin import Dataset, Floats, Indices, Mistake, check_size, counted, listing
from annlang.reading import names
from annlang.reading.columns import folded
from annlang.reading.layout import no_values
from annlang.reading.names import ReadHints, Vocabulary
from annlang.reading.numbers import cell_text
from annlang.reading.parsing import Grid

_MOST_COLUMNS = 60
# Where several columns could name the samples or the genes, these are meant.
_OWN_ID = Vocabulary("(sample|specimen)_(id|name)? (r_)?file_name run")
_ANALYTE = Vocabulary("assay analyte detector(_name)? target_name")
_VALUE = Vocabulary(
    "values? npx (d|delta_)*c[tq] expr(ession)? (raw_|read_)?counts? tpm fpkm intensity abundance quantity"
)


@dataclass(frozen=True, eq=False)
class Key:
    """A column of ids as its different values, in order of appearance, and the number of each row's value."""

    name: str
    ids: tuple[str, ...]
    codes: Indices

    @classmethod
    def of(cls, name: str, cells: np.ndarray) -> "Key":
        import pandas as pd

        codes, ids = pd.factorize(cells)
        return cls(name, tuple(ids.tolist()), codes)

    def constant(self, columns: Mapping[str, np.ndarray]) -> dict[str, tuple[str, ...]]:
        """The columns that have one value for each id, with those values."""
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(self.codes), prepend=-1))
        found = {}
        for name, cells in columns.items():
            expected = cells[firsts][self.codes]
            if np.all((cells == expected) | ((cells != cells) & (expected != expected))):  # NaN differs from itself
                found[name] = tuple(map(cell_text, cells[firsts].tolist()))
        return found


def mean_of_rows(values: Floats, samples: Key, genes: Key, place: str) -> tuple[Floats, Indices]:
    """Samples x genes: the mean of the rows that have a value, and their number."""
    shape = len(samples.ids), len(genes.ids)
    check_size(place, *shape)
    known = ~np.isnan(values)
    cells = (samples.codes * shape[1] + genes.codes)[known]
    counts = np.bincount(cells, minlength=shape[0] * shape[1])
    sums = np.bincount(cells, values[known], len(counts))
    means = np.divide(sums, counts, out=np.full(len(counts), np.nan), where=counts > 0)
    return means.reshape(shape), counts.reshape(shape)


def long_dataset(grid: Grid, hints: ReadHints) -> Dataset | None:
    """The table pivoted, or None if it is not in long form."""
    if len(list(filter(None, grid.names))) > _MOST_COLUMNS:
        return None
    columns = {name: column for column, name in enumerate(grid.names) if name and folded(name) not in hints.ignored}
    keys = _keys(grid, columns, hints)
    if not keys:
        return None
    genes, samples = keys
    for key in keys:
        if "" in key.ids:
            row = int(np.argmax(key.codes == key.ids.index("")))
            raise Mistake(f"{grid.where(row, columns[key.name])}: the id is blank.", "Fill it in, or remove the row.")
    texts = grid.text_columns.union(grid.text)
    others = {name: _texts(grid, x) if x in texts else grid.numbers[:, x] for name, x in columns.items()}
    del others[genes.name], others[samples.name]
    about_samples, about_genes = samples.constant(others), genes.constant(others)
    varying = [name for name in others if len(samples.ids) == 1 or name not in about_samples | about_genes]
    value = _value_column(grid, [columns[name] for name in varying], hints)
    remarks = grid.settle_text(np.arange(len(grid.numbers)), np.array([value]), hints.options.undetected)
    values, measure = grid.numbers[:, value], grid.names[value]
    matrix, counts = mean_of_rows(np.where(values == hints.options.missing, np.nan, values), samples, genes, grid.place)
    if len(repeats := np.argwhere(counts > 1)):
        example = f"{genes.ids[repeats[0, 1]]} in {samples.ids[repeats[0, 0]]}"
        if len(repeats) > np.count_nonzero(counts) / 4:  # a few are controls, which are run on every plate
            raise Mistake(
                f"{grid.place} is in long form, with several rows for one sample and gene, as for {example}.",
                "Average technical replicates first, or give each sample its own id in a column called `sample`.",
            )
        remarks.append(f"Averaged {counted(len(repeats), 'value')} given more than once, as for {example}.")
    roles = f"In long form: `{samples.name}` names the samples, `{genes.name}` the genes, `{measure}` the values."
    return Dataset(
        matrix,
        samples.ids,
        genes.ids,
        {name: cells for name, cells in about_samples.items() if name != measure},
        {name: cells for name, cells in about_genes.items() if name != measure and name not in about_samples},
        remarks=(roles, *grid.remarks, *remarks),
        read_as=replace(hints.options, id=genes.name, measure=measure),
    )


def _texts(grid: Grid, column: int) -> np.ndarray:
    return grid.text[column] if column in grid.text else np.array(grid.column(column), object)


def _keys(grid: Grid, columns: Mapping[str, int], hints: ReadHints) -> tuple[Key, Key] | None:
    """The columns of genes and of samples. Both repeat their ids, and between them they name the rows."""
    height = len(grid.numbers)
    places = {name: x for name, x in columns.items() if names.is_id_name(name) or x in grid.text_columns}
    if not 2 <= len(places) < len(columns) or height < 3:
        return None
    keys = [Key.of(name, _texts(grid, column)) for name, column in places.items()]

    def as_genes(key: Key) -> tuple[bool, ...]:
        is_typed = folded(key.name) == folded(hints.options.id or "")
        return is_typed, hints.likeness_to_genes(key.ids) > 0.5, key.name in _ANALYTE, key.name in names.GENE_ID

    def as_samples(key: Key) -> tuple[bool, ...]:
        return key.name in _OWN_ID, hints.likeness_to_samples(key.ids) > 0.5, key.name in names.SAMPLE_ID

    has_measure = bool(hints.options.measure) or any(name in _VALUE for name in columns)
    is_narrow = has_measure or len(columns) - len(places) <= 2
    genes, samples = max(keys, key=as_genes), max(keys, key=as_samples)
    if genes is not samples and any(as_genes(genes)) and any(as_samples(samples)):
        repeat = len(samples.ids) < 0.75 * height and (len(samples.ids) == 1 or len(genes.ids) < 0.75 * height)
        if repeat and (is_narrow or len(genes.ids) > len(columns)) and (len(genes.ids) > 2 or has_measure):
            return genes, samples
    # Without such headings, two columns must name each row once, in nearly all their combinations.
    for first, second in combinations(keys if is_narrow else (), 2):
        pairs = len(first.ids) * len(second.ids)
        if min(len(first.ids), len(second.ids)) <= 2 or not 0.8 * pairs < height <= pairs:
            continue
        if len(np.unique(first.codes * len(second.ids) + second.codes)) == height:
            decision_values = [
                any(as_genes(x)) - any(as_samples(x)) or names.gene_likeness(x.ids) for x in (first, second)
            ]
            if decision_values[0] != decision_values[1]:
                return (first, second) if decision_values[0] > decision_values[1] else (second, first)
            raise Mistake(
                f"{grid.place} is in long form, and either `{first.name}` or `{second.name}` could name the genes.",
                "Say so with `id COLUMN` after the file's name, or with `--id`.",
            )
    return None


def _value_column(grid: Grid, varying: list[int], hints: ReadHints) -> int:
    usual = [name for name in grid.names if grid.header.vendor and name in grid.header.vendor.measures]
    if typed := hints.options.measure or next(iter(usual), None):
        return grid.find_column(typed)
    numeric = [x for x in varying if x not in grid.text_columns and not names.is_id_name(grid.names[x])]
    called = [column for column in numeric if grid.names[column] in _VALUE]
    choices = called or numeric
    if not choices:
        raise no_values(grid)
    if len(choices) > 1:
        raise Mistake(
            f"{grid.place} is in long form, with several measures: {listing([grid.names[x] for x in choices])}.",
            "Choose one with `measure NAME` after the file's name, or with `--measure`.",
        )
    return choices[0]
