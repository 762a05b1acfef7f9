"""Which lines of a table hold values, and which describe the genes or the samples. No rule looks at the classes."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from annlang.reading import names
from annlang.reading.axes import EDGE, Axis
from annlang.reading.clues import Clues
from annlang.reading.edges import Middle, are_measured

_JOINTS = str.maketrans("", "", " ._-")  # which R and people write in different ways
_OUTCOMES = frozenset({"class", "Class", "label", "Label", "outcome", "Outcome", "response", "Response"})
_ORDINARY = 3  # so many lines in a row are the start of the block of values


def sample_lines(samples: Axis, genes: Axis, clues: Clues) -> tuple[list[int], list[int]]:
    """The lines that are samples, and those that only their values showed to be none."""
    called = samples.lines if samples.noun == "column" else samples.outer
    aside = {line for line in called if _describes_genes(samples, line)}
    known = {line for line in aside.union(samples.outer) if clues.is_listed(samples.names[line])}
    lines = _value_lines(samples, (aside - known) | ignored_lines(samples, clues), known, are_genes=False)
    if samples.noun == "row":
        return lines, []
    middle = Middle(samples, lines, genes.lines, clues.options.missing)

    def is_unlike(line: int) -> bool:
        return line not in known and samples.names[line] not in samples.family and middle.is_unlike_samples(line)

    unlike = sorted(set(_at_the_edges(lines, is_unlike)))
    return [line for line in lines if line not in unlike], unlike


def gene_lines(genes: Axis, across: list[int], clues: Clues) -> tuple[list[int], list[int]]:
    """The lines that are genes, and those that only their values showed to be none. `across` are the samples."""
    lines = _value_lines(genes, never_genes(genes, across, clues), _known(genes, clues), are_genes=True)
    return without_strangers(genes, lines, across, clues)


def without_strangers(genes: Axis, lines: list[int], across: list[int], clues: Clues) -> tuple[list[int], list[int]]:
    """The lines without those at the edges that are no genes, and those of them that only their values gave away."""
    known = _known(genes, clues)
    # Whoever builds a frame chooses its columns, so there a name alone counts only among gene symbols.
    names_count = not clues.is_frame or Middle(genes, lines, across, None).has_symbols

    def is_called_so(line: int) -> bool:
        name = genes.names[line]
        if line in known or genes.family.size(name) >= 5:
            return False
        is_category = name in names.CATEGORY or name in names.SAMPLE_ID or name in names.ANY_ID
        if not (is_category or name in names.ABOUT_SAMPLES or name in names.SUMMARY):
            return False
        is_doubtful = not names_count or (is_category and names.is_symbol(name))  # TYPE is a gene if it has fractions
        return not (is_doubtful and are_measured(genes.block([line], across)))

    words = {line for line in genes.outer if not names.is_symbol(genes.names[line]) and is_called_so(line)}
    lines = [line for line in lines if line not in words]
    middle = Middle(genes, lines, across, clues.options.missing)
    cut_off = set() if clues.is_frame else _cut_off(genes, lines)

    def is_no_gene(line: int) -> bool:
        name = genes.names[line]
        if line in known or (name in genes.family and not names.is_numbered(name)):
            return is_called_so(line)
        return is_called_so(line) or line in cut_off or middle.is_unlike_genes(line)

    found = set(_at_the_edges(lines, is_no_gene))
    return [line for line in lines if line not in found], sorted(line for line in found if not is_called_so(line))


def _known(genes: Axis, clues: Clues) -> set[int]:
    return {line for line in genes.lines if genes.names[line] in clues.genes} if clues.genes else set()


def never_genes(genes: Axis, across: list[int], clues: Clues) -> set[int]:
    """The lines that the study names, or that a sheet has a column for. The sheet's cells play no part."""
    outcomes = _OUTCOMES - clues.genes
    aside = ignored_lines(genes, clues) | {line for line in genes.lines if genes.names[line] in outcomes}
    if not (clues.annotations or clues.in_sheets):
        return aside
    keys = {line: genes.names[line].casefold().translate(_JOINTS) for line in genes.lines}

    def called(columns: Iterable[str]) -> set[int]:
        wanted = {name.casefold().translate(_JOINTS) for name in columns} - {""}
        return {line for line, key in keys.items() if key in wanted}

    def is_a_marker(line: int) -> bool:
        """The sheet's `TP53` is a mutation, and the table's is the gene if it is no mere code."""
        values = genes.block([line], across)
        return genes.names[line] in names.MARKER and len(np.unique(values[~np.isnan(values)])) > min(4, len(across) - 1)

    def are_all(lines: set[int]) -> bool:
        """A sheet that has all the lines is the table itself."""
        return sum(not genes.is_text(line) for line in keys if line not in lines) <= len(keys) // 50

    held = {line for lines in map(called, clues.sheet_columns) if lines and not are_all(lines) for line in lines}
    held = {line for line in held | called([clues.label]) if not is_a_marker(line)} | called(clues.named)
    return aside | (held - _known(genes, clues)) | called(clues.annotations)


def ignored_lines(axis: Axis, clues: Clues) -> set[int]:
    return {line for line in axis.lines if clues.is_ignored(axis.names[line])} if clues.ignored else set()


def _cut_off(genes: Axis, lines: list[int]) -> set[int]:
    """The few columns of numbers that stand beyond a column of annotations, away from all the others."""
    if genes.noun == "row" or not lines:
        return set()
    centre = lines[len(lines) // 2]
    notes = [line for line in genes.outer if genes.is_text(line) or genes.names[line] in names.CLASS]
    start = max((line for line in notes if line < centre), default=-1)
    end = min((line for line in notes if line > centre), default=lines[-1])
    beyond = {line for line in lines if not start < line <= end}
    return beyond if len(beyond) <= len(lines) / 4 else set()


def _at_the_edges(lines: list[int], is_foreign: Callable[[int], bool]) -> Iterator[int]:
    """The foreign lines that are met on the way in from either end."""
    for inwards in (lines[:EDGE], lines[: -EDGE - 1 : -1]):
        ordinary = 0
        for line in inwards:
            if ordinary == _ORDINARY:
                break
            ordinary = 0 if is_foreign(line) else ordinary + 1
            if not ordinary:
                yield line


def _describes_genes(samples: Axis, line: int) -> bool:
    name = samples.names[line]
    if name and any(name in kind for kind in (names.ABOUT_GENES, names.SUMMARY, names.GENE_ID, names.ANY_ID)):
        return True
    if samples.noun == "row" or name in samples.family:
        return False
    is_index = line in samples.lines[:3] and samples.numbers[line] > 5 and samples.is_counting(line)
    return bool(samples.is_empty(line) or is_index or name in names.OVER_SAMPLES)


def _is_heading(axis: Axis, line: int) -> bool:
    """Whether a row is a heading or a footnote: a phrase with no values."""
    name = axis.names[line]
    is_phrase = axis.numbered or not name.strip("-") or name.count(" ") > 2 or name.endswith(":") or name[0] in "#*"
    return axis.noun == "row" and (is_phrase or names.is_id_name(name)) and axis.is_empty(line)


def _value_lines(axis: Axis, aside: set[int], known: set[int], are_genes: bool) -> list[int]:
    """The lines of numbers, and with them any line of text that must be a fault among the values."""
    texts = set(np.flatnonzero(axis.words > axis.numbers).tolist())
    empty = set(np.flatnonzero(axis.numbers == 0).tolist())
    lines = [line for line in axis.lines[axis.preamble :] if line not in aside]
    lines = [line for line in lines if not (line in empty and _is_heading(axis, line))]
    numeric = [line for line in lines if line not in texts]
    if not numeric:
        return [line for line in lines if line in known]

    def is_faulty(line: int) -> bool:
        name, has_numbers, is_row = axis.names[line], axis.numbers[line] > 0, axis.noun == "row"
        if numeric[0] < line < numeric[-1]:
            is_gene = are_genes and names.is_symbol(name)
            return bool(name in axis.family or is_gene or has_numbers or (is_row and line not in axis.outer))
        return bool(name in axis.family and (has_numbers or is_row or not are_genes))

    return [line for line in lines if line not in texts or line in known or is_faulty(line)]
