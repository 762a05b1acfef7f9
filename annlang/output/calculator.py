"""calculator.xlsx: the formula in live cells, for one sample at a time."""

from pathlib import Path
from typing import Any

import pandas as pd

from annlang.model.trained import TrainedModel
from annlang.results.formula import weight_columns

_TERMS = ("gene", "number", "category", "above")
_ENTRY_ROW = 6  # of the first value, counted from 1
_ADVICE = (
    "Paste one sample's values into the yellow cells, as the study read them (before any log). Unlike annlang predict, "
    "this sheet does not check that the sample is like the training data. For research use."
)


def write_calculator(model: TrainedModel, table: pd.DataFrame, path: Path) -> None:
    """Names go in as strings, which no spreadsheet runs, and formulas refer to their cells."""
    from xlsxwriter import Workbook

    with Workbook(path) as book:
        front, back = book.add_worksheet("Calculator"), book.add_worksheet("Formula")
        bold = book.add_format({"bold": True})
        entries = _write_entries(model, table, book, front)
        scores = _write_steps(model, table, back, entries, bold)
        statuses = f"C{_ENTRY_ROW}:C{_ENTRY_ROW + len(entries) - 1}"
        front.write_string(_ENTRY_ROW - 2, 4, "Result", bold)
        front.write_string(_ENTRY_ROW - 1, 4, "Values")
        lacking = f'({len(entries)}-COUNTIF({statuses},"ok"))'
        values, whole = f"B{_ENTRY_ROW}:B{_ENTRY_ROW + len(model.panel) - 1}", '"complete"'
        if not model.screen.flat_is_normal:
            floor = table["floor"].iloc[0]
            lowest = f"MIN({values})" if pd.isna(floor) else f"MAX(MIN({values}),{floor:.17g})"
            whole = f'IF(MAX({values})>{lowest},{whole},"all alike: a failed sample?")'
        front.write_formula(_ENTRY_ROW - 1, 5, f'=IF({lacking}=0,{whole},{lacking}&" to enter or mend")', bold, "")
        shown = book.add_format({"bold": True, "num_format": "0.0000", "align": "left"})
        for row, (label, formula) in enumerate(_results(model, table, back, scores), start=_ENTRY_ROW):
            front.write_string(row, 4, label)
            front.write_formula(row, 5, f'=IF($F${_ENTRY_ROW}="complete",{formula},"")', shown, "")


def _write_entries(model: TrainedModel, table: pd.DataFrame, book: Any, sheet: Any) -> dict[tuple[bool, str], str]:
    """The cell of each gene and covariate, by whether it is a gene and its name."""
    bold, yellow = (
        book.add_format({"bold": True}),
        book.add_format({"bg_color": "#FFF8DC", "border": 1, "border_color": "#CCCCCC"}),
    )
    for column, width in enumerate((28, 14, 22, 3, 30, 22)):
        sheet.set_column(column, column, width)
    sheet.set_column(7, 7 + max((len(one.levels) for one in model.covariates), default=0), None, None, {"hidden": True})
    sheet.write_string(0, 0, f"Calculator for {' or '.join(model.classes) or model.column or 'survival'}", bold)
    sheet.merge_range(1, 0, 2, 5, _ADVICE, book.add_format({"text_wrap": True, "valign": "top"}))
    sheet.write_row(_ENTRY_ROW - 2, 0, ["Name", "Value", "Check"], bold)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    levels, entries = {one.name: one.levels for one in model.covariates}, {}
    terms = table[table["kind"].isin(_TERMS) & (table["kind"] != "above")].drop_duplicates(["kind", "name"])
    for row, term in enumerate(terms.itertuples(), start=_ENTRY_ROW):
        cell = f"$B${row}"
        sheet.write_string(row - 1, 0, term.name)
        sheet.write_blank(row - 1, 1, None, yellow)
        if term.kind == "category":
            for column, level in enumerate(levels[term.name], start=7):
                sheet.write_string(row - 1, column, level)
            known = f"$H${row}:${_letter(6 + len(levels[term.name]))}${row}"
            sheet.data_validation(
                row - 1, 1, row - 1, 1, {"validate": "list", "source": f"={known}", "show_error": False}
            )
            check = f'IF(SUMPRODUCT(--(LOWER({known})=LOWER(TRIM({cell}))))=1,"ok","not a known category")'
        else:
            fine = (
                f'IF({cell}+{term.plus:.17g}>0,"ok","too low for a log")'
                if term.log2 and pd.isna(term.floor)
                else '"ok"'
            )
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
    columns = [*table.columns, "x", "z"]
    at = {name: _letter(place) for place, name in enumerate(columns)}
    for place, name in enumerate(columns):
        sheet.write_string(0, place, name, bold)
    sheet.set_column(0, len(columns), 14)
    for row, cells in enumerate(table.itertuples(index=False), start=1):
        for place, cell in enumerate(cells):
            if not pd.isna(cell):
                (sheet.write_string if isinstance(cell, str) else sheet.write_number)(row, place, cell)
    terms = table[table["kind"].isin(_TERMS)]

    def of_terms(column: str) -> str:
        return f"${at[column]}$2:${at[column]}${len(terms) + 1}"

    def when_complete(row: int, column: str, formula: str) -> None:
        sheet.write_formula(f"{at[column]}{row}", f'=IF(Calculator!$F${_ENTRY_ROW}="complete",{formula},"")', None, "")

    for row, term in enumerate(terms.itertuples(), start=2):
        own, value = {name: f"{letter}{row}" for name, letter in at.items()}, entries[term.kind == "gene", term.name]
        if term.kind == "category":
            value = f"IF(LOWER(TRIM({value}))=LOWER({own['category']}),1,0)"
        elif term.kind == "above":
            value = f"MAX(0,{value}-{own['knot']})"
        elif term.log2:
            raised = value if pd.isna(term.floor) else f"MAX({value},{own['floor']})"
            value = f"LOG({raised}+{own['plus']},2)"
        level = f"-SUMPRODUCT({of_terms('level_weight')},{of_terms('x')})" * (term.kind == "gene")
        when_complete(row, "x", f"{own['factor']}*{value}")
        when_complete(row, "z", f"{'TANH' * int(term.tanh)}({own['slope']}*({own['x']}{level}-{own['centre']}))")
    row = len(table) + 3
    sheet.write_string(row - 1, 0, "score", bold)
    for column in weight_columns(model):
        when_complete(row, column, f"{at[column]}{len(terms) + 2}+SUMPRODUCT({of_terms(column)},{of_terms('z')})")
    return [f"Formula!${at[column]}${row}" for column in weight_columns(model)]


def _results(model: TrainedModel, table: pd.DataFrame, sheet: Any, scores: list[str]) -> list[tuple[str, str]]:
    """Each result's label and formula."""
    weight = _letter(len(table.columns) - 1)

    def constants(kind: str) -> dict[str, str]:
        return {name: f"Formula!${weight}${row + 2}" for row, name in table.loc[table["kind"] == kind, "name"].items()}

    calls, score = model.classes or ("low", "high"), scores[0]
    names = [f"Formula!${_letter(place)}${len(table) + 4}" for place in range(1, len(calls) + 1)]
    if model.target == "number":
        return [(model.column or "Value", score)]
    sheet.write_string(len(table) + 3, 0, "calls")
    for place, name in enumerate(calls, start=1):
        sheet.write_string(len(table) + 3, place, name)
    if len(calls) > 2:
        span = f"{scores[0]}:{scores[-1].removeprefix('Formula!')}"
        chances = [f"EXP({one}-MAX({span}))/SUMPRODUCT(EXP({span}-MAX({span})))" for one in scores]
        call = f"CHOOSE(MATCH(MAX({span}),{span},0),{','.join(names)})"
        return [("Call", call), *((f"Probability of {name}", one) for name, one in zip(calls, chances, strict=True))]
    (cut,) = constants("cut_off").values()
    if model.classes:
        chance = f"(1+TANH({score}/2))/2"  # the logistic function, which cannot overflow so
        return [
            ("Call", f"IF({chance}>{cut},{names[1]},{names[0]})"),
            (f"Probability of {calls[1]}", chance),
            ("Cut-off", cut),
        ]
    (slope,) = constants("hazard_slope").values()
    survival = [
        (f"Survival at {time}", f"EXP(-{cell}*EXP({slope}*{score}))")
        for time, cell in constants("baseline_hazard").items()
    ]
    return [("Risk group", f"IF({score}>{cut},{names[1]},{names[0]})"), ("Risk", score), *survival]


def _letter(column: int) -> str:
    from xlsxwriter.utility import xl_col_to_name

    return xl_col_to_name(column)
