"""The files in `genes "list.txt"`."""

import re
from pathlib import Path

import numpy as np

from annlang.language.plan import GeneSet, Plan
from annlang.plugin import Indices, Mistake, counted, listing
from annlang.plugin.errors import placed
from annlang.reading import read_text
from annlang.reading.gene_ids import locate

_HEADING = re.compile(r"(gene|probe|feature)s?([ _.-]?(id|name|symbol)s?)?|id|symbol", re.IGNORECASE)


def read_gene_lists(plan: Plan, genes: tuple[str, ...]) -> dict[Path, Indices]:
    lists = {}
    for step in plan.recipe.steps:
        action = step.choices[0].action
        for _, term in action.terms if isinstance(action, GeneSet) else ():
            if isinstance(term, Path):
                with placed(step.span):
                    lists[term] = _read_list(plan.folder / term, genes)
    return lists


def _read_list(path: Path, genes: tuple[str, ...]) -> Indices:
    """One id on each line, or a table such as panel.csv with the ids in its first column."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    lines = [line for line in lines if line.strip(",;") and not line.startswith("#")]
    first_cells = [re.split(r"[\t,;]" if line[0] != '"' else '"', line.lstrip('"'))[0].strip() for line in lines]
    whole_lines = locate(lines, genes)
    columns = np.where(whole_lines >= 0, whole_lines, locate(first_cells, genes))
    if len(columns) and columns[0] < 0 and _HEADING.fullmatch(first_cells[0]):
        columns, first_cells = columns[1:], first_cells[1:]
    if not len(columns):
        raise Mistake(f"{path} lists no gene.", "Put one gene id on each line.")
    if unknown := [first_cells[row] for row in np.flatnonzero(columns < 0)]:
        raise Mistake(
            f"The data lacks {counted(len(unknown), 'gene')} that {path} lists: {listing(unknown)}.",
            f"Put one id on each line. The data's ids look like {listing(genes[:3])}.",
        )
    return np.unique(columns)
