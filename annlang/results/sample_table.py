"""Each sample's prediction: predictions.csv, and the same as a reader is shown it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from annlang.blocks import Cell, Row, Table, identifier
from annlang.blocks.wording import sentences
from annlang.plugin import Indices
from annlang.targets.decision import TOO_FAR
from annlang.targets.outcome import Outcome, Truth
from annlang.targets.predictions import NO_LEVEL, Predictions, Rule

MOST_SAMPLES = 5000  # on a page
TRUTH_COLUMNS = ("truth", "time", "event")
FIT_TO_SCORE = ("", TOO_FAR, NO_LEVEL)  # any other reason says that the sample's values are not to be trusted


def prediction_table(
    samples: Sequence[str], sets: np.ndarray, truth: Truth, predictions: Predictions, folds: Indices | None = None
) -> pd.DataFrame:
    """`folds` is repeats x samples, from 1, with 0 for the final model."""
    folds = np.zeros((1, len(samples)), int) if folds is None else folds
    first, *further = (pd.arrays.IntegerArray(repeat.astype(np.int64), repeat == 0) for repeat in folds)
    columns: dict[str, Any] = {"sample": list(samples), "set": sets.tolist(), "fold": first}
    columns |= truth.outcome.columns(truth, predictions) | {"reason": predictions.reasons.tolist()}
    return pd.DataFrame(columns | {f"fold_{repeat}": column for repeat, column in enumerate(further, start=2)})


def sample_table(
    outcome: Outcome,
    rule: Rule,
    samples: pd.DataFrame,
    caption: str,
    remarks: Mapping[str, Sequence[str]],
    terminal_rows: int = 0,
) -> Table:
    """`samples` has the columns of predictions.csv, and `remarks` further columns by their headings."""
    unremarkable = ~outcome.is_wrong(samples) & samples["diagnosed"].to_numpy()
    shown = np.sort(np.argsort(unremarkable, kind="stable")[: max(MOST_SAMPLES, terminal_rows)])
    cut = len(samples) - len(shown)
    left_out = f"{cut:,} samples, the least remarkable first, are left to predictions.csv." if cut else ""
    figures = samples.select_dtypes("floating").columns.difference(TRUTH_COLUMNS)

    def rows() -> Iterator[Row]:
        for row, sample in zip(shown.tolist(), samples.iloc[shown].to_dict("records"), strict=True):
            if sample["reason"] not in FIT_TO_SCORE:
                sample |= dict.fromkeys(figures, np.nan)
            cells = dict(outcome.cells(sample, rule))
            if sample["reason"]:
                cells[next(iter(cells))] = Cell("withheld", warns=True)
            further = {heading: identifier(texts[row]) for heading, texts in remarks.items()}
            yield {"Sample": identifier(sample["sample"]), **cells, **further, "Withheld because": sample["reason"]}

    return Table(
        "sample",
        sentences(caption or "Each sample's answer.", outcome.explain_cells(rule), left_out),
        rows(),
        terminal_rows,
    )
