"""The benchmark's tables and its plot."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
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
    figure = Figure((10, 4.2), layout="constrained")
    for axes, (title, part) in zip(figure.subplots(1, 2), parts(table).items(), strict=True):
        for method, errors in means(part).iterrows():
            family, _, unscaled = method.partition(", ")
            if method in OURS:
                axes.plot(errors, "o-", color=OURS[method], linewidth=2.5, label=method, zorder=3)
            elif family in COLOURS:
                axes.plot(errors, "--" if unscaled else "-", color=COLOURS[family], linewidth=1.2, label=method)
        axes.set(title=title, xscale="log", xlabel="Genes in the panel", ylabel="Mean error in the outer folds (%)")
        axes.set_xticks(SIZES, map(str, SIZES))
        axes.minorticks_off()
        axes.grid(color="#eeeeee")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=120)
