"""What `annlang predict` shows."""

from collections.abc import Iterator

import pandas as pd
from rich.console import RenderableType

from annlang.model.trained import TrainedModel
from annlang.output.console import Terminal, plain, table
from annlang.output.sections import confusion_table, show, unseen_lines
from annlang.plugin import counted, listing
from annlang.results.prediction import Prediction
from annlang.targets.decision import ClassRule

_ROWS_SHOWN = 40
_MOST_VOTES_SHOWN = 5


def show_model(model: TrainedModel, on: Terminal) -> None:
    does = f"tells {listing(model.classes)} apart" if model.classes else f"predicts {model.column or 'survival'}"
    inputs = listing([counted(len(model.panel), "gene"), *(covariate.name for covariate in model.covariates)])
    line, rule = f"The model {does} with {inputs}.", model.predictor.rule
    if len(model.classes) == 2:
        cut_off = rule.cut_off if isinstance(rule, ClassRule) else None
        line += (
            f" The positive class is {model.classes[1]}{'' if cut_off is None else f', called above {cut_off:.3g}'}."
        )
    on.say(plain(line))


def show_prediction(prediction: Prediction, on: Terminal, every_row: bool) -> None:
    for note in prediction.notes:
        on.say(plain(note))
    show(_samples(prediction.model, prediction.table, every_row), on)
    if figures := prediction.figures:
        show(unseen_lines("", prediction.model.target, figures, " if none of these samples trained the model"), on)
        show(confusion_table(figures.figures), on)


def _samples(model: TrainedModel, predictions: pd.DataFrame, every_row: bool) -> Iterator[RenderableType]:
    shown = predictions if every_row else predictions.head(_ROWS_SHOWN)
    texts, figures = {"Sample": shown["sample"].tolist()}, _figures(model, shown)
    if model.classes and predictions["truth"].any():
        texts["Truth"] = shown["truth"].tolist()
    if "aligned_by" in shown:
        texts["Aligned by"] = shown["aligned_by"].tolist()
    heading, column = {
        "classes": ("Diagnosis", "predicted"),
        "survival": ("Risk group", "group"),
        "number": ("Value", "value"),
    }[model.target]
    answers = shown[column].map("{:.4g}".format) if column == "value" else shown[column]
    texts[heading] = [
        f"withheld: {reason}" if reason else plain(answer, "bold")
        for answer, reason in zip(answers, shown["reason"], strict=True)
    ]
    cells = [*texts.values(), *(values.map("{:.3f}".format) for values in figures.values())]
    yield table([*texts, *(name.rstrip() for name in figures)], zip(*cells, strict=True), left=range(len(texts)))
    more = f" The first {len(shown)} are shown." if len(shown) < len(predictions) else ""
    done = "diagnosed" if model.classes else "predicted"
    yield plain(f"{predictions['diagnosed'].sum():,} of {counted(len(predictions), 'sample')} {done}.{more}")


def _figures(model: TrainedModel, shown: pd.DataFrame) -> dict[str, pd.Series]:
    if not model.classes:
        headings = {
            name: name.replace("_", " at ").capitalize() for name in shown if name.startswith(("risk", "survival_"))
        }
        return {heading: shown[name] for name, heading in headings.items()}
    kind = "probability" if f"probability_{model.classes[0]}" in shown else "vote"
    values = {f"P({name})" if kind == "probability" else name: shown[f"{kind}_{name}"] for name in model.classes}
    if len(values) > _MOST_VOTES_SHOWN:
        values = {kind.title(): pd.concat(values, axis=1).max(axis=1)}
    return values if kind == "probability" else {**values, "Distance ": shown["distance"]}  # a class may be "Distance"
