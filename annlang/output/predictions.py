"""What `annlang predict` shows."""

from collections.abc import Iterator

import pandas as pd
from rich.console import RenderableType

from annlang.model.model import Model
from annlang.output.console import Terminal, plain, table
from annlang.output.terminal import confusion_table, error_lines, show, unseen_lines
from annlang.plugin import counted, listing

_ROWS_SHOWN = 40
_MOST_VOTES_SHOWN = 5


def show_predictions(model: Model, predictions: pd.DataFrame, on: Terminal, every_row: bool) -> None:
    on.print(plain(f"The model tells {listing(model.classes)} apart with {counted(len(model.panel), 'gene')}."))
    for note in predictions.attrs["notes"]:
        on.say(plain(note))
    show(_samples(model, predictions, every_row), on)
    if (metrics := predictions.attrs.get("metrics")) and predictions["diagnosed"].any():
        if metrics["samples"]:
            show(error_lines("Error", metrics, metrics["samples"], "if none of these samples trained the model"), on)
        show(unseen_lines("Labelled samples", metrics), on)
        show(confusion_table(metrics, list(model.classes)), on)


def _samples(model: Model, predictions: pd.DataFrame, every_row: bool) -> Iterator[RenderableType]:
    shown = predictions if every_row else predictions.head(_ROWS_SHOWN)
    votes = [f"vote_{name}" for name in model.classes]
    each = len(votes) <= _MOST_VOTES_SHOWN
    truth = ["truth"] if predictions["truth"].any() else []
    rows = [
        [row["sample"], *(row[name] for name in truth)]
        + [plain(row["predicted"], "bold") if row["diagnosed"] else f"withheld: {row['reason']}"]
        + [f"{vote:.3f}" for vote in ([row[name] for name in votes] if each else [max(row[name] for name in votes)])]
        + [f"{row['distance']:.3f}"]
        for row in shown.to_dict("records")
    ]
    headings = [
        "Sample",
        *(["Truth"] if truth else []),
        "Diagnosis",
        *(model.classes if each else ["Vote"]),
        "Distance",
    ]
    yield table(headings, rows, left=range(2 + len(truth)))
    more = f" The first {len(shown)} are shown." if len(shown) < len(predictions) else ""
    yield plain(f"{predictions['diagnosed'].sum():,} of {counted(len(predictions), 'sample')} diagnosed.{more}")
