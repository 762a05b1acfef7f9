"""Which column holds the ids, and whether the rows are genes or samples."""

import numpy as np

from annlang.data import names
from annlang.data.clues import Clues
from annlang.data.columns import could_be_classes, folded
from annlang.data.grid import Grid
from annlang.data.roles import is_code
from annlang.data.sides import Side
from annlang.plugin import Mistake, counted, listing

_NEAR = 12  # ids stand this near to the first or the last column


def id_column(grid: Grid, rows: Side, columns: Side, clues: Clues) -> int | None:
    """The column that best names the rows, or None if none does."""
    typed = clues.options.id or clues.sample_id
    if typed:
        return grid.find_column(typed)
    body = [row for row in rows.lines if not rows.is_text(row)] or rows.lines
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
        if distinct > len(ids) / 2 or (column == columns.lines[0] and (distinct > 12 or (is_named and distinct))):
            is_makeshift = name in names.MASS or (not name and clues.samples_by_default)
            is_index = not is_text and (is_makeshift or columns.is_counting(column))
            merits[column] = (
                round(max(clues.likeness_to_genes(ids), clues.likeness_to_samples(ids)), 1),
                not is_index,
                distinct > len(ids) / 2,
                column < _NEAR,
                name in names.SAMPLE_ID and distinct == len(ids),
                is_named or sum(" " in cell for cell in ids[:100]) <= len(ids[:100]) / 2,  # not descriptions
                -column,
            )
    return max(merits, key=merits.__getitem__, default=None)


def _could_be_numeric_ids(grid: Grid, columns: Side, column: int, clues: Clues) -> bool:
    """Whether a column is the sheet's column of ids, or is the first and has distinct numbers unlike the others."""
    name = grid.names[column]
    if folded(name) in clues.sheet_columns and len(set(ids := grid.column(column))) == len(ids):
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


def rows_are_genes(grid: Grid, rows: Side, columns: Side, corner: str, clues: Clues) -> bool:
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

    def has_labels(side: Side, across: Side) -> bool:
        texts = (side.cells(line, across.lines) for line in side.outer if side.is_text(line))
        words = (line for line in side.lines[:1] if not side.numbered and names.is_word(side.names[line]))
        return any(map(could_be_classes, texts)) or any(is_code(side, line, side.lines) for line in words)

    undated = [name for name in header if not any(map(str.isdigit, name))]  # "day 3" is a sample

    signs = (
        # What the model, the sheet and the study name.
        clearly(clues.likeness_to_genes(row_ids), clues.likeness_to_genes(header)),
        clearly(clues.likeness_to_samples(header), clues.likeness_to_samples(row_ids), 0.25),
        is_named_in(row_ids) - is_named_in(header),
        # What the table calls things.
        2 * (names.gene_likeness(row_ids) - names.gene_likeness(header))
        + 2 * (has(row_ids, names.CLASS) - has(header, names.CLASS))
        + 3 * (corner in names.GENE_ID or corner in names.MASS)
        + has(header, names.ABOUT_GENES),
        # Its shape.
        -clues.samples_by_default,
        clearly(height, width, 2000),
        -(rows.numbered and not grid.headless),
        has_labels(rows, columns) - (has_labels(columns, rows) or has(undated, names.ABOUT_SAMPLES)),
        _level_sign(grid, rows, columns),
        # Weak signs, which vote. Xena writes "sample" above its genes.
        2 * (names.are_varied_symbols(row_ids) - names.are_varied_symbols(header))
        + 2 * clearly(height, width)
        - 3 * (corner in names.SAMPLE_ID and height < 500),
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


def _level_sign(grid: Grid, rows: Side, columns: Side) -> int:
    """Genes differ in level far more than samples do: 1 if the rows differ so, -1 if the columns do."""
    down, across = (
        [line for line in side.lines[:: 1 + len(side.lines) // 200] if not side.is_text(line)]
        for side in (rows, columns)
    )
    cells = np.ma.masked_invalid(grid.numbers[np.ix_(down, across)])
    if min(cells.shape) < 4 or not cells.count() or cells.min() < 0:  # centred genes all have one level
        return 0
    ranks = np.ma.array(np.searchsorted(np.sort(cells.compressed()), cells.data), mask=cells.mask)
    of_rows, of_columns = ranks.mean(axis=1).var(), ranks.mean(axis=0).var()
    is_telling = max(of_rows, of_columns) > max(0.6 * ranks.var(), 5 * min(of_rows, of_columns))
    return int(np.sign(of_rows - of_columns)) if is_telling else 0
