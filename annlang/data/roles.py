"""Which lines of a table hold values, and which describe the genes or the samples."""

from itertools import groupby

import numpy as np

from annlang.data import names
from annlang.data.clues import Clues
from annlang.data.columns import folded
from annlang.data.sides import EDGE, Side
from annlang.plugin import Floats


def gene_lines(side: Side, clues: Clues) -> list[int]:
    """The lines that are genes. The others describe the samples."""
    known = {line for line in side.lines if side.names[line] in clues.genes}
    named = {line for line in side.outer if _describes_samples(side.names[line], clues)} - known
    aside = {line for line in named if not _belies_its_name(side, line, named)}
    lines = _value_lines(side, aside | named_lines(side, clues, clues.annotations), known, are_genes=True)
    if side.noun == "column":  # a word among columns such as "age" and "sex" is one of them
        symbols = {line for line in side.outer if names.is_symbol(side.names[line]) or side.is_text(line)}
        lines = _without_strays(side, lines, aside, known | symbols) if lines else lines
    for edge in (0, -1):
        while len(lines) > 2 and lines[edge] not in known and _is_foreign(side, lines[edge], lines):
            del lines[edge]
    return lines


def sample_lines(side: Side, clues: Clues) -> list[int]:
    """The lines that are samples. The others describe the genes."""
    if side.noun == "column":
        aside = {line for line in side.lines if _describes_genes(side.names[line]) or _is_filler(side, line)}
    else:
        aside = {line for line in side.outer if _describes_genes(side.names[line])}
    known = {line for line in aside.union(side.outer) if clues.is_listed(side.names[line])}
    return _value_lines(side, (aside - known) | named_lines(side, clues), known, are_genes=False)


def named_lines(side: Side, clues: Clues, annotations: frozenset[str] = frozenset()) -> set[int]:
    """The lines that the user has set aside."""
    named = clues.ignored | annotations
    return {line for line in side.lines if folded(side.names[line]) in named} if named else set()


def _describes_samples(name: str, clues: Clues) -> bool:
    # A sheet's column "TP53" is a mutation, and takes nothing from the gene TP53.
    is_in_sheet = folded(name) in clues.sheet_columns and not names.is_symbol(name)
    kinds = (names.ABOUT_SAMPLES, names.COUNTER, names.SUMMARY, names.SAMPLE_ID, names.ANY_ID)
    return bool(name) and (is_in_sheet or any(name in kind for kind in kinds))


def _belies_its_name(side: Side, line: int, named: set[int]) -> bool:
    """Whether a line named like an annotation is a gene, such as TYPE or "Survival motor neuron protein"."""
    name, place = side.names[line], side.lines.index(line)
    if side.is_text(line) or name in names.SUMMARY or side.is_coded(line):
        return False
    if side.family.size(name) >= (5 if _are_measured(side.values(line)) else 10):  # one of a numbered series
        return True
    near = [other for other in side.lines[max(0, place - 10) : place + 11] if other != line and not side.is_text(other)]
    is_styled_alike = sum(names.style(side.names[other]) == names.style(name) for other in near) > len(near) / 2
    if not is_styled_alike or not _are_measured(side.values(line)):
        return False
    if name in names.CATEGORY or name in names.SAMPLE_ID or name in names.ANY_ID:  # these have no fractions
        return names.is_symbol(name)
    # A time or an age may have fractions, and must never pass for a gene at the end of the block.
    genes = [other for other in near if other not in named]
    before = sum(other < line for other in genes)
    return min(before, len(genes) - before) >= 4 and all(_are_measured(side.values(other)) for other in genes)


def _are_measured(values: Floats) -> bool:
    return bool(np.sum(values > np.floor(values)) > 0.7 * np.sum(~np.isnan(values)))


def _describes_genes(name: str) -> bool:
    return bool(name) and any(name in kind for kind in (names.ABOUT_GENES, names.SUMMARY, names.GENE_ID, names.ANY_ID))


def _is_filler(side: Side, line: int) -> bool:
    """Whether a column that is not named as the samples are is empty, or only numbers the rows."""
    is_index = line in side.lines[:3] and side.numbers[line] > 5 and side.is_counting(line)
    return bool(side.is_empty(line) or is_index) and side.names[line] not in side.family


def _is_heading(side: Side, line: int) -> bool:
    """Whether a row is a heading or a footnote: a phrase with no values."""
    name = side.names[line]
    is_phrase = side.numbered or not name.strip("-") or name.count(" ") > 2 or name.endswith(":") or name[0] in "#*"
    return side.noun == "row" and (is_phrase or names.is_id_name(name)) and side.is_empty(line)


def _value_lines(side: Side, aside: set[int], known: set[int], are_genes: bool) -> list[int]:
    """The lines of numbers, and with them any line of text that must be a fault among the values."""
    texts = set(np.flatnonzero(side.words > side.numbers).tolist())
    empty = set(np.flatnonzero(side.numbers == 0).tolist())
    lines = [line for line in side.lines if line not in aside and not (line in empty and _is_heading(side, line))]
    numeric = [line for line in lines if line not in texts]
    if not numeric:
        return [line for line in lines if line in known]

    def is_faulty(line: int) -> bool:
        name, has_numbers, is_row = side.names[line], side.numbers[line] > 0, side.noun == "row"
        if numeric[0] < line < numeric[-1]:
            is_gene = are_genes and names.is_symbol(name)
            return bool(name in side.family or is_gene or has_numbers or (is_row and line not in side.outer))
        return bool(name in side.family and (has_numbers or is_row or not are_genes))

    sure = known | {line for line in lines if line in texts and is_faulty(line)}
    values = [line for line in lines if line in sure or line not in texts]
    return _without_strays(side, values, texts.intersection(side.outer) - sure, sure)


def _without_strays(side: Side, values: list[int], dividers: set[int], sure: set[int]) -> list[int]:
    """A few lines of numbers that annotations cut off from the main block are annotations too."""
    runs = [list(run) for divides, run in groupby(sorted([*values, *dividers]), dividers.__contains__) if not divides]
    main = max(runs, key=len)
    strays = {line for run in runs if run is not main for line in run}
    if len(strays) > min(EDGE, len(main) / 2):
        return values
    family = names.Family([] if side.numbered else (side.names[line] for line in main[:500]))
    return [line for line in values if line not in strays or line in sure or side.names[line] in family]


def is_code(side: Side, line: int, genes: list[int]) -> bool:
    """Whether a line is a class written as a few whole numbers, beside lines of measurements."""
    name, values = side.names[line], side.values(line)
    if not side.is_coded(line) or (name in side.family and not names.is_numbered(name)):
        return False
    # A gene that is hardly expressed has a few whole numbers too, but nearly all of them are zero.
    is_flag = bool(np.all(np.isin(values, (0, 1)) | np.isnan(values)) and np.nanmean(values) > 0.2)
    could_be_class = is_flag or names.is_numbered(name) or not names.is_symbol(name)
    return could_be_class and len(genes) > 2 and _are_measured(np.array(list(map(side.values, genes[1:-1][:20]))))


def _is_foreign(side: Side, line: int, genes: list[int]) -> bool:
    """Whether the first or last gene is really a row number, a class, or a word among symbols, with other values."""
    name = side.names[line]
    if side.is_text(line) or (name in side.family and not names.is_numbered(name)):
        return False
    if side.noun == "column" and names.is_word(name) and len(genes) > 10:
        some = genes[len(genes) // 4 : -(len(genes) // 4) : 1 + len(genes) // 200]
        if np.mean([names.is_symbol(side.names[gene]) for gene in some]) > 0.9:
            own, others = side.values(line), np.array(list(map(side.values, some)))
            lowest, highest = np.fmin.reduce(others, axis=None), np.fmax.reduce(others, axis=None)
            return not (_are_measured(own) and _are_measured(others) and lowest <= np.nanmedian(own) <= highest)
    return len(side.values(line)) >= 6 and (side.is_counting(line) or is_code(side, line, genes))
