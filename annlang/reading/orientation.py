"""Which column holds the ids, and whether the rows are genes or samples."""

import numpy as np

from annlang.plugin import Mistake, counted, listing
from annlang.reading import names
from annlang.reading.axes import Axis
from annlang.reading.clues import Clues
from annlang.reading.columns import folded
from annlang.reading.grid import Grid

_NEAR = 12  # ids stand this near to the first or the last column


def id_column(grid: Grid, rows: Axis, columns: Axis, clues: Clues) -> int | None:
    """The column that best names the rows, or None if none does."""
    typed = clues.options.id or clues.sample_id
    if typed:
        return grid.find_column(typed)
    body = (rows.preamble + np.flatnonzero((rows.words <= rows.numbers)[rows.preamble :])).tolist() or rows.lines
    merits = {}
    for column in dict.fromkeys(columns.lines[:_NEAR] + columns.lines[-_NEAR:]):
        name, is_text = grid.names[column], columns.is_text(column)
        is_named = names.is_id_name(name) and (bool(name) or (column == columns.lines[0] and not grid.headless))
        is_annotation = folded(name) in clues.annotations or name in names.ABOUT_SAMPLES
        if name in clues.genes or clues.is_ignored(name):
            continue
        if not (is_text or is_named or _could_be_numeric_ids(grid, columns, column, clues)):
            continue
        ids = grid.column(column, body)
        distinct = len(set(ids) - {""})
        if is_annotation and not is_named and not (is_text and distinct == len(ids) > 5):
            continue
        may_repeat = name in names.GENE_ID and distinct > 12
        if (
            distinct > len(ids) / 2
            or may_repeat
            or (column == columns.lines[0] and (distinct > 12 or (is_named and distinct)))
        ):
            # A sort or a filter leaves row numbers in any order, so their column's name tells more than they do.
            is_makeshift = name in names.NO_NAME or name in names.MASS or name in names.ROW_NUMBER
            is_index = not is_text and (is_makeshift or columns.is_counting(column))
            is_phrases = not is_named and sum(map(_is_prose, ids[:100])) > len(ids[:100]) / 2
            merits[column] = (
                round(max(clues.likeness_to_genes(ids), 0 if is_index else clues.likeness_to_samples(ids)), 1),
                not (is_index or is_phrases),
                not (is_index and columns.is_counting(column)),
                distinct > len(ids) / 2,
                column < _NEAR,
                name in names.SAMPLE_ID and distinct == len(ids),
                -column,
            )
    return max(merits, key=merits.__getitem__, default=None)


def _is_prose(cell: str) -> bool:
    """Whether a cell is a description, or a list of numbers."""
    return " " in cell or (";" in cell and not any(map(str.isalpha, cell)))


def _could_be_numeric_ids(grid: Grid, columns: Axis, column: int, clues: Clues) -> bool:
    """Whether a column is the sheet's column of ids, or is the first and has distinct numbers unlike the others."""
    name = grid.names[column]
    if folded(name) in clues.in_sheets and len(set(ids := grid.column(column))) == len(ids):
        return clues.likeness_to_samples(ids) > 0.5
    if column != columns.lines[0] or name in columns.family:
        return False
    if name in names.MASS:
        return True
    values = columns.values(column)
    if not np.all(values == np.round(values)) or len(np.unique(values)) < 0.9 * len(values):
        return False
    if len(values) > 1 and clues.likeness_to_genes(grid.column(column)) > 0.5:
        return True
    beside = grid.numbers[:50, column + 1 : column + 200]
    are_others_alike = len(columns.lines) > 3 and all(
        columns.names[line] in columns.family for line in columns.lines[1:4]
    )
    is_unlike = not names.is_symbol(name) and (are_others_alike or bool(np.any(beside > np.floor(beside))))
    is_long = len(values) > max(1000, len(columns.lines)) and values.min() > 0  # so many counts would repeat
    return is_long or (len(values) > 2 and (is_unlike or columns.is_counting(column)))


def rows_are_genes(grid: Grid, rows: Axis, columns: Axis, corner: str, clues: Clues) -> bool:
    """The first sign that says anything decides. Each is positive if the rows are genes, and negative if samples."""
    row_ids = [] if rows.numbered else [rows.names[row] for row in rows.lines]
    header = [] if grid.headless else [columns.names[column] for column in columns.lines]
    height, width = len(rows.lines), len(columns.lines)

    def clearly(more: float, less: float, least: float = 0) -> int:
        return int(more > max(least, 2 * less)) - int(less > max(least, 2 * more))

    def has(ids: list[str], vocabulary: names.Vocabulary) -> bool:
        return any(name in vocabulary for name in ids[:30] + ids[-30:])

    def is_named_in(ids: list[str]) -> bool:
        return bool(clues.annotations) and not clues.annotations.isdisjoint(map(folded, ids))

    notes = [rows.names[row] for row in rows.outer if rows.is_text(row)]
    undated = [name for name in header if not any(map(str.isdigit, name))]  # "day 3" is a sample

    signs = (
        # What the model, the sheet and the study name.
        clearly(clues.likeness_to_genes(row_ids), clues.likeness_to_genes(header)),
        clearly(clues.likeness_to_samples(header), clues.likeness_to_samples(row_ids), 0.25),
        is_named_in(row_ids) - is_named_in(header),
        # What the table calls things. Several rows of gene ids stand above columns of genes.
        -(sum(name in names.GENE_ID for name in [corner, *notes]) > 1 and len(notes) > 1),
        2 * (names.gene_likeness(row_ids) - names.gene_likeness(header))
        + 2 * (has(row_ids, names.CLASS) - has(header, names.CLASS))
        + 3 * (corner in names.GENE_ID or corner in names.MASS)
        + has(header, names.ABOUT_GENES),
        # Its shape.
        bool(clues.options.measure),
        -clues.is_frame,
        clearly(height, width, 2000),
        -(rows.numbered and not grid.headless),
        bool(notes) - has(undated, names.ABOUT_SAMPLES),
        # Weak signs, which vote. Samples are numbered, and a column of text may describe either.
        2 * (names.are_a_series(header) - names.are_a_series(row_ids))
        + 2 * min(clearly(height, width), not any(map(columns.is_text, columns.outer)))
        - 3 * (corner in names.SAMPLE_ID and height < 500),  # Xena writes "sample" above its genes
        bool(clues.sheet_ids),  # the sheet fits neither way, and joining it will say so
    )
    verdict = next(filter(None, signs), 0)
    if not verdict:
        examples = f" ({listing(row_ids, 3)})" if row_ids else ""
        raise Mistake(
            f"It is not clear whether the {counted(height, 'row')} of {grid.place}{examples} are genes or samples.",
            "Say so with `rows genes` or `rows samples` after the file's name, or with `--rows`.",
        )
    return verdict > 0
