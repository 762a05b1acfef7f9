"""Setting aside what is no gene, in data whose genes and samples are known already."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from annlang.plugin import Dataset, Mistake, counted, listing
from annlang.reading.axes import gene_axis
from annlang.reading.clues import Clues
from annlang.reading.columns import column_values, folded
from annlang.reading.controls import find_controls
from annlang.reading.numbers import Notation
from annlang.reading.roles import never_genes, without_strangers


def only_genes(dataset: Dataset, clues: Clues, judge_edges: bool = True) -> Dataset:
    """The rules of tables, for a matrix that came with its ids."""
    about, genes, samples = dataset.gene_annotations, gene_axis(dataset), list(range(len(dataset.samples)))
    controls, remarks = find_controls(dataset.genes, about, about.__getitem__, clues.genes)
    clues = replace(clues, sheet_columns=(*clues.sheet_columns, tuple(dataset.sample_annotations)))
    aside = controls | never_genes(genes, samples, clues)
    lines = [line for line in genes.lines if line not in aside]
    if judge_edges:
        lines = without_strangers(genes, lines, samples, clues)[0]
    if len(lines) == len(dataset.genes):
        return dataset
    others = sorted(set(genes.lines).difference(lines, controls))
    if others:
        ids = listing([dataset.genes[line] for line in others], 15)
        remarks += (f"{counted(len(others), 'line')} set aside, not read as genes: {ids}.",)
    known = set(map(folded, dataset.sample_annotations)) | clues.ignored
    notes = {dataset.genes[x]: tuple(genes.cells(x, samples)) for x in others if folded(dataset.genes[x]) not in known}
    return replace(with_genes(dataset, lines, *remarks), sample_annotations={**dataset.sample_annotations, **notes})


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


def refuse_copies(dataset: Dataset, named: Collection[str]) -> None:
    """A gene that has just the numbers of a column to be learnt is that column, whatever it is called."""
    for column in [
        name for name in dataset.sample_annotations if folded(name) in named or name == dataset.label_column
    ]:
        numbers = Notation().numbers(column_values(dataset, column))
        rows = np.flatnonzero(~np.isnan(numbers))
        counts = np.unique(numbers[rows], return_counts=True)[1]
        # So many ways are there to lay these values over the samples.
        ways = np.log(np.arange(1, len(rows) + 1)).sum() - sum(np.log(np.arange(1, x + 1)).sum() for x in counts)
        if ways < np.log(1000 * max(1, len(dataset.genes))):
            continue
        same = np.arange(len(dataset.genes))
        for row in rows:
            same = same[np.isclose(dataset.matrix[row, same], numbers[row], rtol=1e-6)] if len(same) else same
        if len(same):
            gene = dataset.genes[same[0]]
            raise Mistake(
                f"`{gene}` stands among the genes, but has the same values as the samples' column `{column}`.",
                f'Set it aside with `ignore "{gene}"` after the file\'s name, or with `--ignore`.',
            )
