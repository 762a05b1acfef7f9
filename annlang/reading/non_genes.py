"""What stands among the genes but is none: controls, annotations, and outcomes that would give the answer away."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from annlang.plugin import Dataset, Floats, Mask, Mistake, counted, listing
from annlang.plugin.matrices import varies
from annlang.plugin.scales import LOG_SCALES, UNLOGGED_SCALES, possible_scales
from annlang.reading.columns import as_numbers, column_values, folded
from annlang.reading.names import ABOUT_SAMPLES, ReadHints, in_a_series, plain
from annlang.reading.numbers import cell_text
from annlang.reading.vendors import control_rows

_NUMBERED = re.compile(r"[A-Za-z]*\d|ILMN_|[NX][MR]_")  # most gene ids, which need no look in the vocabulary
_CHANCE = 1e-3  # of refusing a sound table
_FAR_ABOVE = 15  # log2 units: 30,000 times the level of the highest genes


def find_controls(
    genes: Sequence[str], about: Mapping[str, Sequence[str]], hints: ReadHints
) -> tuple[set[int], list[str]]:
    """The places of counters, controls and decoys, and a remark. A saved model's genes are none."""
    found = [place for place in sorted(control_rows(genes, about)) if genes[place] not in hints.sure_genes]
    ids = listing([genes[place][:40] for place in found])
    return set(found), [f"Counters, controls and decoys set aside ({len(found):,}): {ids}."] if found else []


def named_as_annotations(genes: Sequence[str], hints: ReadHints) -> set[int]:
    """The places of the lines that the study names, or that have a clinical heading such as `age`."""
    words = set(filterfalse(_NUMBERED.match, genes))
    clinical = {gene for gene in words if gene in ABOUT_SAMPLES}
    found = clinical - in_a_series(clinical, 5) - hints.sure_genes
    if hints.annotations:
        named = {gene for gene in genes if gene.casefold() in hints.annotations}
        found |= {gene for gene in named if gene not in hints.genes or gene.casefold() in hints.own_columns}
    return {place for place, gene in enumerate(genes) if gene in found} if found else set()


def only_genes(dataset: Dataset, hints: ReadHints) -> Dataset:
    """The rules of tables, for a matrix that came with its ids."""
    hints = replace(hints, sheet_columns=(*hints.sheet_columns, *dataset.sample_annotations))
    controls, remarks = find_controls(dataset.genes, dataset.gene_annotations, hints)
    ignored = {x for x, gene in enumerate(dataset.genes) if hints.ignored and folded(gene) in hints.ignored}
    notes = named_as_annotations(dataset.genes, hints) - ignored
    return set_aside(replace(dataset, remarks=(*dataset.remarks, *remarks)), notes, also_dropped=controls | ignored)


def set_aside(dataset: Dataset, places: Collection[int], also_dropped: Collection[int] = ()) -> Dataset:
    """The dataset with these genes as annotations of the samples, unless it has such annotations already."""
    if not places and not also_dropped:
        return dataset
    notes, known = dict(dataset.sample_annotations), set(map(plain, dataset.sample_annotations))
    for place in sorted(places):
        if plain(dataset.genes[place]) not in known:
            notes[dataset.genes[place]] = tuple(map(cell_text, dataset.matrix[:, place].tolist()))
    remarks = set_aside_remarks([dataset.genes[place] for place in sorted(places)], "line", "genes")
    kept = np.setdiff1d(np.arange(len(dataset.genes)), [*places, *also_dropped]).tolist()
    return replace(with_genes(dataset, kept, *remarks), sample_annotations=notes)


def set_aside_remarks(ids: Sequence[str], noun: str, kind: str) -> list[str]:
    return [f"{counted(len(ids), noun)} set aside, not read as {kind}: {listing(ids, 15)}."] if ids else []


def with_genes(dataset: Dataset, columns: Sequence[int], *remarks: str) -> Dataset:
    genes = tuple(dataset.genes[column] for column in columns)
    about = {name: tuple(cells[column] for column in columns) for name, cells in dataset.gene_annotations.items()}
    return replace(
        dataset,
        matrix=dataset.matrix[:, columns],
        genes=genes,
        gene_annotations=about,
        repeated_genes=dataset.repeated_genes.intersection(genes),
        remarks=(*dataset.remarks, *remarks),
    )


def without_outcomes(dataset: Dataset, hints: ReadHints, place: str) -> Dataset:
    """Refuse a line whose values cannot be on the genes' scale, unless the sample sheet has a column of its name."""
    found = _off_scale(dataset.matrix, hints.options.values)
    reasons = {column: reason for column, reason in found.items() if dataset.genes[column] not in hints.sure_genes}
    in_sheet = set(map(plain, hints.sheet_columns))
    if strangers := [column for column in reasons if plain(dataset.genes[column]) not in in_sheet]:
        ids = [dataset.genes[column] for column in strangers]
        quoted = ", ".join(f'"{gene}"' for gene in ids)
        raise Mistake(
            f"In {place}, {listing([f'`{gene}`' for gene in ids])} cannot be on the scale of the genes: "
            f"`{ids[0]}` {reasons[strangers[0]]}. A time or an outcome among the genes would give the answer away.",
            f"Set it aside with `ignore {quoted}` after the file's name, or with `--ignore`. "
            f"If it is a gene after all, give `trust {quoted}` or `--trust`.",
        )
    return set_aside(dataset, reasons)


def _off_scale(matrix: Floats, declared: str | None) -> dict[int, str]:
    """The few columns whose values the other genes' scale rules out, each with the reason."""
    examined = 100 if matrix.shape[1] < 25_000 else 40  # samples, so that this takes little time and memory
    values = np.ascontiguousarray(matrix[:: 1 + len(matrix) // examined])
    columns = np.flatnonzero(varies(values))
    if len(values) < 6 or len(columns) < 5:
        return {}
    values = values[:, columns] if len(columns) < values.shape[1] else values
    few = max(1, min(10, len(columns) // 5))
    has_fractions, measured = np.any(values > np.floor(values), axis=0), np.sum(~np.isnan(values), axis=0)
    marks: dict[str, Mask] = {}
    if (~has_fractions).sum() <= few:
        may_be_rounded = (np.fmin.reduce(values) >= 100) & (np.nanmax(values[:, has_fractions]) >= 100)
        marks["has whole numbers among fractions"] = _whole_beyond_chance(values, has_fractions) & ~may_be_rounded
    elif has_fractions.sum() <= few:
        marks["has fractions among whole counts"] = np.sum(values > np.floor(values), axis=0) > measured / 2
        marks["keeps to a few codes, as no counts do"] = _codes_among_counts(values)
    is_negative = np.any(values < 0, axis=0)
    if 0 < is_negative.sum() <= few and _is_on(UNLOGGED_SCALES, values[:, ~is_negative], declared):
        marks["has negative values among amounts"] = np.sum(values < 0, axis=0) > measured / 4
    if has_fractions.sum() > few:
        beyond = _beyond_logs(values, few)
        if beyond.any() and _is_on(LOG_SCALES, values[:, ~beyond], declared):
            marks["runs far beyond their logarithms"] = beyond
    return {int(column): reason for reason, marked in marks.items() for column in columns[marked]}


def _is_on(scales: Collection[str], values: Floats, declared: str | None) -> bool:
    return set([declared] if declared else possible_scales(values)) <= set(scales)


def _whole_beyond_chance(values: Floats, has_fractions: Mask) -> Mask:
    """Judged by the other genes' values of like size: log2(count + 1) is often 1 or 2, and large values are rounded."""
    marked = ~has_fractions
    for column in np.flatnonzero(marked):
        own = values[~np.isnan(values[:, column]), column]
        levels, sizes = np.unique(own, return_counts=True)
        telling = own[own != levels[sizes.argmax()]]  # a gene that is hardly expressed is mostly 0
        others = values[(values != levels[sizes.argmax()]) & ~np.isnan(values) & has_fractions]
        near = others[np.argsort(np.abs(others - np.median(telling)))[: 10 * len(own)]]
        share = (np.sum(near == np.floor(near)) + 0.5) / (len(near) + 1)
        marked[column] = share < 0.25 and values.shape[1] * share ** len(telling) < _CHANCE
    return marked


def _codes_among_counts(values: Floats) -> Mask:
    """Counts vary at least as Poisson's do, so they seldom keep to 0 and 1, or to the stages 1 to 4."""
    lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
    marked = (highs <= 5) & (np.median(highs) > 20) & (lows.min() >= 0)
    rivals = marked.sum()
    marked &= rivals < 100  # among many silent genes, none stands out
    for column in np.flatnonzero(marked):
        own = values[~np.isnan(values[:, column]), column]
        codes, mean = range(int(lows[column]), int(highs[column]) + 1), own.mean()
        within = sum(math.exp(-mean) * mean**code / math.factorial(code) for code in codes)
        marked[column] = rivals * within ** len(own) < 0.03
    return marked


def _beyond_logs(values: Floats, few: int) -> Mask:
    """A marker falls into a low and a high group. A time or an age varies within each more than any gene does."""
    values = values.astype(np.float32)
    np.copyto(values, np.fmin.reduce(values), where=values == 999)  # a code for no value, and no time
    spreads, highs = np.nanstd(values, axis=0), np.fmax.reduce(values)
    widest = np.argsort(spreads)[-1 - few :]
    top = np.sort(highs)[-1 - few]
    marked = np.sum(values > top + _FAR_ABOVE, axis=0) > np.sum(values <= top + _FAR_ABOVE, axis=0)
    is_large = values.shape[1] >= 60 and len(values) >= 20  # a few genes show less of what is usual
    usual = spreads[widest[0]]
    for column in widest[1:]:
        # A graded marker is wide too, but it does not start at 0 as a time does, nor lie above the genes.
        lowest, middle = np.nanquantile(values[:, column], [0, 0.5])
        margin = 1.1 if is_large and (0 <= lowest < spreads[column] / 2 or middle > top) else 3
        marked[column] |= _spread_within_groups(values[:, column]) > margin * usual
        usual = usual if marked[column] else spreads[column]
    return marked


def _spread_within_groups(values: Floats) -> float:
    """The standard deviation within the values above the mean and within those below it."""
    values = values[~np.isnan(values)]
    groups = values[values > values.mean()], values[values <= values.mean()]
    return float(np.sqrt(sum(group.var() * len(group) for group in groups if len(group)) / len(values)))


def without_copies(dataset: Dataset, named: Collection[str]) -> Dataset:
    """A gene that repeats a column of the samples, in any unit, is that column.

    If it has the column's name too, it is set aside. Otherwise it is refused, where the study uses the column.
    """
    keys = {plain(name): name for name in dataset.sample_annotations}
    spellings = map(plain, dataset.genes) if keys else []
    namesakes = {column: keys[key] for column, key in enumerate(spellings) if key in keys}
    if len(namesakes) > len(dataset.genes) / 2:  # the table is its own sheet
        return dataset
    dataset = set_aside(dataset, [x for x, name in namesakes.items() if len(_copies(dataset, name, np.array([x])))])
    for name in [name for name in dataset.sample_annotations if folded(name) in named or name == dataset.label_column]:
        for column in _copies(dataset, name, np.arange(len(dataset.genes))):
            gene = dataset.genes[column]
            raise Mistake(
                f"`{gene}` stands among the genes, but has the same values as the samples' column `{name}`.",
                f'Set it aside with `ignore "{gene}"` after the file\'s name, or with `--ignore`.',
            )
    return dataset


def _copies(dataset: Dataset, name: str, columns: np.ndarray) -> np.ndarray:
    """Those of the columns that are a multiple of this annotation. Chance must not be able to give such a match."""
    numbers = as_numbers(column_values(dataset, name))
    rows = np.flatnonzero(~np.isnan(numbers))
    sizes = np.unique(numbers[rows], return_counts=True)[1]
    orders = np.log(np.arange(1, len(rows) + 1)).sum() - sum(np.log(np.arange(1, size + 1)).sum() for size in sizes)
    if not np.any(numbers[rows]) or (len(columns) > 1 and orders < np.log(len(columns) / _CHANCE)):
        return columns[:0]
    largest = rows[np.abs(numbers[rows]).argmax()]
    factors = dataset.matrix[largest, columns] / numbers[largest]
    is_copy = np.abs(factors) > 0
    if len(sizes) <= 2:  # a marker may well be 0 in one class and have one value in the other
        is_copy &= factors == 1
    columns, factors = columns[is_copy], factors[is_copy]
    for row in rows:
        errors = np.abs(dataset.matrix[row, columns] / factors - numbers[row])
        is_copy = errors <= 0.002 * abs(numbers[largest])  # months that were made from days are rounded
        columns, factors = columns[is_copy], factors[is_copy]
        if not len(columns):
            break
    return columns
