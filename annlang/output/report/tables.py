"""The report's tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from annlang.output.gene_names import annotation_columns
from annlang.results.figures import as_json
from annlang.results.findings import Findings
from annlang.results.wording import interval, percent

MOST_GENES, MOST_SAMPLES = 1000, 5000
_MOST_VOTES = 4  # columns
_MOST_ANNOTATIONS = 3
_LONGEST_CELL = 200


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None  # what a figure sorts by


@dataclass(frozen=True)
class Column:
    heading: str
    kind: str  # "figure", "text", "call", or "class" for a name that gets its colour
    cells: list[Cell]


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[Column]


def _texts(heading: str, values: Iterable[Any], kind: str = "text") -> Column:
    texts = map(str, values)
    return Column(
        heading, kind, [Cell(text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…") for text in texts]
    )


def _figures(heading: str, values: Iterable[Any], written: Callable[[Any], str] = "{:,}".format) -> Column:
    cells = [Cell("") if pd.isna(value) else Cell(written(value), float(f"{value:.6g}")) for value in values]
    return Column(heading, "figure", cells)


def _table(caption: str, columns: list[Column]) -> Table:
    return Table(caption, [column for column in columns if any(cell.text for cell in column.cells)])


def stage_table(results: Findings) -> Table:
    stages = pd.DataFrame(as_json(results.summary.stages)).reindex(
        columns=["statement", "genes", "models", "error", "balanced_error", "auc", "apparent_error"]
    )
    stages.index += 1
    bounds = [stage.figures and stage.figures.interval for stage in results.summary.stages]
    return _table(
        "The last stage is the final model. The apparent error is optimistic once genes or settings are chosen.",
        [
            _figures("Stage", stages.index),
            _texts("Statement", stages["statement"]),
            _figures("Genes", stages["genes"]),
            _figures("Models", stages["models"]),
            _figures("Error", stages["error"], percent),
            Column("95% interval", "figure", [Cell(interval(one), one[0]) if one else Cell("") for one in bounds]),
            _figures("Balanced error", stages["balanced_error"], percent),
            _figures("AUC", stages["auc"], "{:.2f}".format),
            _figures("Apparent error", stages["apparent_error"], percent),
        ],
    )


def class_table(results: Findings) -> Table | None:
    summary = results.summary
    if (rates := getattr(summary.headline, "per_class", None)) is None:
        return None
    return _table(
        "The last stage in the outer loop. Sensitivity is the share of a class that was found, and precision the share "
        "of its calls that were right.",
        [
            _texts("Class", rates, "class"),
            _figures("Training samples", summary.class_sizes.values()),
            *(
                _figures(name.title(), [getattr(one, name) for one in rates.values()], percent)
                for name in ("sensitivity", "precision")
            ),
        ],
    )


def gene_table(results: Findings) -> Table:
    genes, total = results.panel.head(MOST_GENES), len(results.panel)
    annotations = annotation_columns(results)
    selected = any(stage.selections for stage in results.summary.stages)
    caption = (
        "Rank and score tell how much the final model relies on the gene. " if genes["score"].notna().any() else ""
    )
    caption += "Folds is the share of outer folds that chose the gene too. " * (
        selected and results.summary.headline is not None
    )
    if len(genes) < total:
        caption += f"These are the first {len(genes):,} of {total:,} genes; panel.csv has them all."
    elif len(annotations) > _MOST_ANNOTATIONS:
        caption += "panel.csv has further annotations."
    return _table(
        caption.strip(),
        [
            _figures("Rank", genes["rank"]),
            _texts("Gene", genes["gene"]),
            _figures("Score", genes["score"], "{:#.3g}".format),
            _figures("Selector's rank", genes["selection_rank"]),
            _texts("High\xa0in", genes["class"], "class"),
            _figures("Folds", genes["frequency"] if selected else [], "{:.0%}".format),
            *(_texts(name, genes[name]) for name in annotations[:_MOST_ANNOTATIONS]),
        ],
    )


def sample_table(results: Findings) -> Table:
    samples, classes = results.predictions, results.roster.classes
    learnt = samples["set"].isin(["train", "holdout"])
    calls = np.select([~learnt, samples["truth"] == samples["predicted"]], ["", "right"], "wrong").astype(object)
    withheld = ~samples["diagnosed"].to_numpy()
    calls[withheld] = [f"{call}, withheld" if call else "withheld" for call in calls[withheld]]
    source = (
        "the outer loop" if results.summary.validation else "the last round robin, and is optimistic after a selection"
    )
    caption = f"A training sample's vote comes from {source}. Distance is from the ideal vote for the predicted class."
    shown = np.sort(np.argsort(calls == "right", kind="stable")[:MOST_SAMPLES])
    if len(shown) < len(samples):
        caption += f" {len(samples) - len(shown):,} samples, right calls first, are left to predictions.csv."
    samples = samples.iloc[shown]
    votes = samples[[f"vote_{name}" for name in classes]].to_numpy()
    brief = len(classes) <= _MOST_VOTES and max(map(len, classes)) <= 12
    by_class = dict(zip((f"Vote {name}" for name in classes), votes.T, strict=True))
    return _table(
        caption,
        [
            _texts("Sample", samples["sample"]),
            _texts("Set", samples["set"]),
            _texts("Truth", samples["truth"], "class"),
            _texts("Predicted", samples["predicted"], "class"),
            _texts("Call", calls[shown], "call"),
            _figures("Distance", samples["distance"], "{:.3f}".format),
            *(
                _figures(heading, column, "{:.2f}".format)
                for heading, column in (by_class if brief else {"Winning vote": votes.max(axis=1)}).items()
            ),
        ],
    )
