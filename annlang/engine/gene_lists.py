"""The genes that a recipe names: in `genes "list.txt"`, and after `with` and `without`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from annlang.language.plan import GeneSet, Plan, Select
from annlang.plugin import Dataset, Indices, Mistake, Reader, counted, did_you_mean, listing
from annlang.plugin.errors import placed
from annlang.reading.gene_lists import find_genes, read_gene_sets

GeneLists = dict[Path | tuple[str, ...], Indices]  # columns of the data, by how the study names them


def read_gene_lists(plan: Plan, dataset: Dataset, readers: Sequence[Reader]) -> GeneLists:
    lists: GeneLists = {}

    def named(names: tuple[str, ...], all_needed: bool) -> Indices:
        found: list[Indices] = [np.empty(0, np.intp)]
        for name, column in zip(names, find_genes(names, dataset), strict=True):
            if column < 0 and not (plan.folder / name).is_file():
                hint = did_you_mean(name, dataset.genes) or f"The data's ids look like {listing(dataset.genes[:3])}."
                raise Mistake(f"`{name}` is neither a gene of the data nor a file.", hint)
            found.append(np.array([column]) if column >= 0 else _read(plan.folder / name, dataset, readers, all_needed))
        return np.unique(np.concatenate(found))

    for step in plan.recipe.steps:
        with placed(step.span):
            match step.choices[0].action:
                case GeneSet(terms):
                    files = [term for _, term in terms if isinstance(term, Path)]
                    lists |= {file: _read(plan.folder / file, dataset, readers, True) for file in files}
                case Select(selector) if selector.required or selector.excluded:
                    required, excluded = named(selector.required, True), named(selector.excluded, False)
                    if both := [dataset.genes[column] for column in np.intersect1d(required, excluded)]:
                        raise Mistake(f"Both `with` and `without` name {listing(both)}.", "Take it from one of them.")
                    lists |= {selector.required: required, selector.excluded: excluded}
    return lists


def _read(path: Path, dataset: Dataset, readers: Sequence[Reader], all_needed: bool) -> Indices:
    genes = list(dict.fromkeys(gene for one in read_gene_sets(path, readers) for gene in one.genes))
    columns = find_genes(genes, dataset)
    unknown = [gene for gene, column in zip(genes, columns, strict=True) if column < 0]
    if len(unknown) == len(genes) or (unknown and all_needed):
        raise Mistake(
            f"The data lacks {counted(len(unknown), 'gene')} that {path} lists: {listing(unknown)}.",
            f"Put one id on each line. The data's ids look like {listing(dataset.genes[:3])}.",
        )
    return np.unique(columns[columns >= 0])
