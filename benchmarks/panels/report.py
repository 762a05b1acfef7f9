"""The benchmark's tables and its plot."""

from pathlib import Path

import pandas as pd

from annlang.blocks.charts import Axis, Panel, Plot, Series, line
from annlang.output.drawing import draw, save_png
from rivals import SIZES

MAIN, UNSEEN = "The 11 main studies", "The 12 confirmation studies"
COLOURS = {"SVM-RFE": "#0072b2", "lasso": "#009e73", "glmnet": "#56b4e9", "F-test": "#cc79a7", "pamr": "#999999"}
OURS = {"panel, discriminant": "#d55e00", "panel, committee": "#e69f00"}


def parts(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {MAIN: table[table["role"] != "further"], UNSEEN: table[table["role"] != "choose"]}


def means(table: pd.DataFrame, of: str = "error", by: str = "size") -> pd.DataFrame:
    return table.pivot_table(of, "method", by, sort=False)


def print_tables(table: pd.DataFrame, seconds: pd.DataFrame) -> None:
    def show(title: str, shown: pd.DataFrame, digits: int = 1) -> None:
        print(f"\n{title}\n{shown.round(digits).to_string()}")

    for title, part in parts(table).items():
        show(f"{title}: mean error (%)", means(part))
        show(f"{title}: mean stability", means(part, "stability"), 2)
    for role, part in table.groupby("role", sort=False):
        show(f"Role `{role}`: mean error (%)", means(part))
    for size in (10, 20):
        show(f"Error (%) with {size} genes", means(table[table["size"] == size], by="study").T)
    seconds.loc["all"] = seconds.sum()
    ratios = seconds.drop(columns="panel").rdiv(seconds["panel"], axis=0).add_prefix("panel / ")
    show("CPU seconds to validate a panel of 20", seconds.join(ratios), 2)


def save_plot(table: pd.DataFrame, path: Path) -> None:
    panels = []
    for title, part in parts(table).items():
        series = []
        for method, errors in means(part).iterrows():
            family, _, unscaled = method.partition(", ")
            if method in OURS:
                series.append(Series(errors.index, errors, line(OURS[method], 2.5), method))
            elif family in COLOURS:
                series.append(
                    Series(errors.index, errors, line(COLOURS[family], 1, (3, 2) if unscaled else ()), method)
                )
        sizes = Axis("Genes in the panel", log=True, ticks=SIZES)
        panels.append(Panel(title, sizes, Axis("Mean error in the outer folds (%)"), series))
    save_png(draw(Plot("Error against panel size", "", panels)).svg(), path)
