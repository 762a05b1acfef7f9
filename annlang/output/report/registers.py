"""The long tables: of genes, and of samples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from annlang.output.gene_names import annotation_columns
from annlang.output.report.page.parts import PageColumn, PageTable, figure_column, text_column
from annlang.results.findings import Findings

MOST_GENES, MOST_SAMPLES = 1000, 5000
_MOST_VOTES = 4  # columns
_MOST_ANNOTATIONS = 3


def gene_table(findings: Findings) -> PageTable:
    genes, total, summary = findings.panel.head(MOST_GENES), len(findings.panel), findings.summary
    annotations = annotation_columns(findings)
    in_folds = bool(summary.validation) and any(stage.selections for stage in summary.stages)
    caption = "Rank and score tell how much the final model relies on the gene. " * bool(genes["score"].notna().any())
    caption += "Folds is the share of outer folds that chose the gene too. " * in_folds
    if len(genes) < total:
        caption += f"These are the first {len(genes):,} of {total:,} genes; panel.csv has them all."
    elif len(annotations) > _MOST_ANNOTATIONS:
        caption += "panel.csv has further annotations."
    columns = [
        text_column("Gene", genes["gene"], "id"),
        figure_column("Rank", genes["rank"]),
        text_column("High\xa0in", genes["class"], "class"),
        figure_column("Score", genes["score"], "{:#.3g}".format),
        figure_column("Selector's rank", genes["selection_rank"]),
        figure_column("Folds", genes["frequency"] if in_folds else [], "{:.0%}".format),
        *(text_column(name, genes[name]) for name in annotations[:_MOST_ANNOTATIONS]),
    ]
    return PageTable("gene", caption.strip(), columns)


def sample_table(samples: pd.DataFrame, classes: Sequence[str], caption: str, origin: dict[str, str]) -> PageTable:
    """`samples` has the columns of predictions.csv. `origin` gives headings to those that say where a row is from."""
    calls = np.full(len(samples), "", object)
    if classes:
        right = samples["truth"] == samples["predicted"]
        calls[:] = np.select([~samples["truth"].isin(classes), right], ["", "right"], "wrong")
    calls[~samples["diagnosed"].to_numpy()] = "withheld"
    order = np.argsort(calls == ("right" if classes else ""), kind="stable")
    shown = np.sort(order[:MOST_SAMPLES])
    if len(shown) < len(samples):
        which = ", right calls first," * bool(classes)
        caption += f" {len(samples) - len(shown):,} samples{which} are left to predictions.csv."
    samples = samples.iloc[shown]
    answer, *details = (
        _classes(samples, classes) if classes else _risks(samples) if "risk" in samples else _values(samples)
    )
    columns = [
        text_column("Sample", samples["sample"], "id"),
        answer,
        text_column("Call", calls[shown], "call"),
        *details,
        *(text_column(heading, samples[name].fillna(""), "id") for name, heading in origin.items() if name in samples),
        text_column("Withheld because", samples["reason"]),
    ]
    return PageTable("sample", caption, columns)


def _classes(samples: pd.DataFrame, classes: Sequence[str]) -> list[PageColumn]:
    kind = "probability" if f"probability_{classes[0]}" in samples else "vote"
    support = {f"{kind.title()} {name}": samples[f"{kind}_{name}"] for name in classes}
    if len(classes) == 2:
        support = dict([support.popitem()])
    elif len(classes) > _MOST_VOTES or max(map(len, classes)) > 12:
        support = {f"Highest {kind}": pd.concat(support, axis=1).max(axis=1)}
    return [
        text_column("Predicted", samples["predicted"], "class"),
        text_column("Truth", samples["truth"], "class"),
        *(figure_column(heading, values, "{:.2f}".format) for heading, values in support.items()),
        figure_column("Distance", samples["distance"], "{:.3f}".format),
    ]


def _risks(samples: pd.DataFrame) -> list[PageColumn]:
    times = [name for name in samples if name.startswith("survival_")]
    return [
        text_column("Risk group", samples["group"], "class"),
        figure_column("Risk", samples["risk"], "{:.2f}".format),
        figure_column("Time", samples["time"], "{:.4g}".format),
        figure_column("Event", samples["event"], lambda event: "yes" if event else "no"),
        *(figure_column(name.replace("_", " at ").capitalize(), samples[name], "{:.0%}".format) for name in times),
    ]


def _values(samples: pd.DataFrame) -> list[PageColumn]:
    return [
        figure_column("Predicted", samples["value"], "{:.4g}".format),
        figure_column("Truth", samples["truth"], "{:.4g}".format),
        figure_column("Off by", samples["value"] - samples["truth"], "{:+.3g}".format),
    ]
