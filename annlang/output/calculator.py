"""calculator.xlsx: the formula in live cells, for one sample at a time."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from annlang.model.formula import Formula
from annlang.model.trained import TrainedModel
from annlang.results.formula import (
    TERMS,
    Example,
    formula_table,
    link_anywhere,
    unit_text,
    weight_columns,
    worked_example,
)

_ENTRY_ROW = 6  # of the first value, counted from 1
_STATUS = f"Calculator!$F${_ENTRY_ROW}"
_STEPS = ("x", "z", "value", "usual", "deviation")  # beside formula.csv; the last three test the genes' range
_LARGEST_LOG2 = 15  # of a sample's median: Ct values and unlogged amounts lie above it


def write_calculator(model: TrainedModel, formula: Formula, path: Path) -> None:
    """Names go in as strings, which no spreadsheet runs. Only the yellow cells can be changed."""
    from xlsxwriter import Workbook

    table, example = formula_table(model, formula), worked_example(model, formula)
    with Workbook(path) as book:
        front, back = book.add_worksheet("Calculator"), book.add_worksheet("Formula")
        bold = book.add_format({"bold": True})
        entries = _write_entries(model, table, example, book, front)
        scores = _write_steps(model, table, back, entries, bold)
        front.write_string(_ENTRY_ROW - 2, 4, "Result", bold)
        front.write_string(_ENTRY_ROW - 1, 4, "Values")
        front.write_formula(_ENTRY_ROW - 1, 5, _status(model, table, len(entries), example), bold, "")
        shown = book.add_format({"bold": True, "num_format": "0.0000", "align": "left"})
        for row, (label, result) in enumerate(_results(model, table, back, scores).items(), start=_ENTRY_ROW):
            front.write_string(row, 4, label)
            front.write_formula(row, 5, f'=IF({_STATUS}="complete",{result},"")', shown, "")
        for sheet in front, back:
            sheet.protect(options={"format_columns": True})


def _status(model: TrainedModel, table: pd.DataFrame, entries: int, example: Example) -> str:
    """It reads "complete" if an answer can be given, and otherwise says why not."""
    last, genes = _ENTRY_ROW - 1, len(model.panel)
    values, status = f"B{_ENTRY_ROW}:B{last + genes}", '"complete"'
    far = '"far from the values that this was made for: check their unit"'
    if ranges := model.screen.ranges:
        at = {name: _letter(len(table.columns) + place) for place, name in enumerate(_STEPS)}
        logs, usual, deviations = (f"Formula!{at[name]}2:{at[name]}{genes + 1}" for name in _STEPS[2:])
        level = f"(AVERAGE({logs})-AVERAGE({usual}))" if ranges.most_level else "0"
        departures = f"ABS(({logs}-{usual}-{level})/{deviations})"
        limits = [
            f"ABS({level})>{ranges.most_level:.17g}",
            f"SQRT(SUMPRODUCT({departures}^2)/{genes})>{ranges.most_distance:.17g}",
            f"SUMPRODUCT(--({departures}>{ranges.most_departure:.17g}))>0",
        ]
        status = f"IF(OR({','.join(limits)},STDEVP({logs})<{ranges.least_spread:.17g}),{far},{status})"
    elif model.predictor.takes_any_scale:
        are_high = np.median([float(example.values[gene]) for gene in model.panel]) > _LARGEST_LOG2
        wrong = (
            f"OR(MEDIAN({values})<{_LARGEST_LOG2},MAX({values})>60)"
            if are_high
            else f"MEDIAN({values})>{_LARGEST_LOG2}"
        )
        status = f"IF({wrong},{far},{status})"
    if not model.screen.flat_is_normal:
        floor = table["floor"].iloc[0]
        lowest = f"MIN({values})" if pd.isna(floor) else f"MAX(MIN({values}),{floor:.17g})"
        status = f'IF(MAX({values})>{lowest},{status},"all alike: a failed sample?")'
    lacking = f'({entries}-COUNTIF(C{_ENTRY_ROW}:C{last + entries},"ok"))'
    return f'=IF({lacking}=0,{status},{lacking}&" to enter or mend")'


def _write_entries(
    model: TrainedModel, table: pd.DataFrame, example: Example, book: Any, sheet: Any
) -> dict[tuple[bool, str], str]:
    """The cell of each gene and covariate, by whether it is a gene and its name."""
    bold, grey = book.add_format({"bold": True}), book.add_format({"font_color": "#666666", "align": "left"})
    yellow = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#CCCCCC", "locked": False}
    # A category's cell is text, or a spreadsheet would make a date of "1-3".
    for_number, for_text = book.add_format(yellow), book.add_format(yellow | {"num_format": "@"})
    for column, width in enumerate((28, 14, 22, 12, 30, 50)):
        sheet.set_column(column, column, width)
    sheet.set_column(7, 7 + max((len(one.levels) for one in model.covariates), default=0), None, None, {"hidden": True})
    sheet.write_string(0, 0, f"Calculator for {' or '.join(model.classes) or model.column or 'survival'}", bold)
    advice = (
        f"Enter one sample in the yellow cells. The genes' values must be {unit_text(model)}. "
        f"To check the sheet, enter the example: {example.result}. For research use."
    )
    sheet.merge_range(1, 0, 2, 5, "", book.add_format({"text_wrap": True, "valign": "top"}))
    sheet.write_string(1, 0, advice, book.add_format({"text_wrap": True, "valign": "top"}))
    sheet.write_row(_ENTRY_ROW - 2, 0, ["Name", "Value", "Check", "Example"], bold)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    levels, entries = {one.name: one.levels for one in model.covariates}, {}
    terms = table[table["kind"].isin(["gene", "number", "category"])].drop_duplicates(["kind", "name"])
    for row, term in enumerate(terms.itertuples(), start=_ENTRY_ROW):
        cell, usual = f"$B${row}", example.values[term.name]
        sheet.write_string(row - 1, 0, term.name)
        sheet.write_blank(row - 1, 1, None, for_text if term.kind == "category" else for_number)
        (sheet.write_string if isinstance(usual, str) else sheet.write_number)(row - 1, 3, usual, grey)
        if term.kind == "category":
            for column, level in enumerate(levels[term.name], start=7):
                sheet.write_string(row - 1, column, level)
            known = f"$H${row}:${_letter(6 + len(levels[term.name]))}${row}"
            sheet.data_validation(
                row - 1, 1, row - 1, 1, {"validate": "list", "source": f"={known}", "show_error": False}
            )
            check = f'IF(SUMPRODUCT(--(LOWER({known})=LOWER(TRIM({cell}))))=1,"ok","not a known category")'
        else:
            fine = '"ok"'
            if term.log2 and pd.isna(term.floor):
                fine = f'IF({cell}+{term.plus:.17g}>0,"ok","too low for a log")'
            if term.kind == "number":
                low, high = model.predictor.scaling.credible[:, term.Index - len(model.panel)]
                fine = f'IF(AND({cell}>={low:.17g},{cell}<={high:.17g}),"ok","far out of range")'
            check = f'IF(ISNUMBER({cell}),{fine},"not a number")'
        sheet.write_formula(row - 1, 2, f'=IF(TRIM({cell})="","absent",{check})', None, "")
        entries[term.kind == "gene", term.name] = f"Calculator!{cell}"
    return entries


def _write_steps(
    model: TrainedModel, table: pd.DataFrame, sheet: Any, entries: dict[tuple[bool, str], str], bold: Any
) -> list[str]:
    """formula.csv, with each term's x and z beside it. Returns the cells of the scores."""
    columns = [*table.columns, *_STEPS]
    at = {name: _letter(place) for place, name in enumerate(columns)}
    for place, name in enumerate(columns):
        sheet.write_string(0, place, name, bold)
    sheet.set_column(0, len(columns), 14)
    for row, cells in enumerate(table.itertuples(index=False), start=1):
        for place, cell in enumerate(cells):
            if not pd.isna(cell):
                (sheet.write_string if isinstance(cell, str) else sheet.write_number)(row, place, cell)
    terms = table[table["kind"].isin(TERMS)]

    def of_terms(column: str) -> str:
        return f"${at[column]}$2:${at[column]}${len(terms) + 1}"

    def when_complete(row: int, column: str, formula: str) -> None:
        sheet.write_formula(f"{at[column]}{row}", f'=IF({_STATUS}="complete",{formula},"")', None, "")

    logs, stretch = f"${at['value']}$2:${at['value']}${len(model.panel) + 1}", ""
    for row in table.index[table["kind"] == "least_spread"]:
        stretch = f"*MAX(1,${at[weight_columns(model)[0]]}${row + 2}/STDEVP({logs}))"
    for row, term in enumerate(terms.itertuples(), start=2):
        own, value = {name: f"{letter}{row}" for name, letter in at.items()}, entries[term.kind == "gene", term.name]
        if term.kind == "category":
            value = f"IF(LOWER(TRIM({value}))=LOWER({own['category']}),1,0)"
        elif term.kind == "above":
            value = f"MAX(0,{value}-{own['knot']})"
        elif term.log2:
            raised = value if pd.isna(term.floor) else f"MAX({value},{own['floor']})"
            value = f"LOG({raised}+{own['plus']},2)"
        level = ""
        if term.kind == "gene":
            sheet.write_formula(own["value"], f'=IF(Calculator!$C${_ENTRY_ROW + row - 2}="ok",{value},"")', None, "")
            value, level = own["value"] + stretch, f"-SUMPRODUCT({of_terms('level_weight')},{of_terms('x')})"
        when_complete(row, "x", f"{own['factor']}*{value}")
        scaled = f"{own['slope']}*({own['x']}{level}-{own['centre']})"
        when_complete(row, "z", f"TANH({scaled})" if term.tanh else scaled)
    if ranges := model.screen.ranges:
        sheet.write_column(f"{at['usual']}2", ranges.centres.tolist())
        sheet.write_column(f"{at['deviation']}2", ranges.deviations.tolist())
    row = len(table) + 3
    sheet.write_string(row - 1, 0, "score", bold)
    for column in weight_columns(model):
        when_complete(row, column, f"{at[column]}{len(terms) + 2}+SUMPRODUCT({of_terms(column)},{of_terms('z')})")
    return [f"Formula!${at[column]}${row}" for column in weight_columns(model)]


def _results(model: TrainedModel, table: pd.DataFrame, sheet: Any, scores: list[str]) -> dict[str, str]:
    """Each result's label and formula."""
    link, weight, row = link_anywhere(model), _letter(len(table.columns) - 1), len(table) + 3
    constants = {(one.kind, one.name): f"Formula!${weight}${one.Index + 2}" for one in table.itertuples()}
    for place, name in enumerate(("calls", *link.calls) if link.calls else ()):
        sheet.write_string(row, place, name)
    calls = [f"Formula!${_letter(place + 1)}${row + 1}" for place in range(len(link.calls))]
    return link.cells(scores, constants, calls)


def _letter(column: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return xl_col_to_name(column)
