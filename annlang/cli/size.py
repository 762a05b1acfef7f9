"""`annlang size`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annlang.output.console import console
from annlang.plugin import Mistake

if TYPE_CHECKING:
    from annlang.blocks import Block
    from annlang.targets.sizes import Sizes


def size(
    results: Annotated[Path, typer.Argument(help="A run's folder.")],
    prevalence: Annotated[
        str | None, typer.Option(metavar="P%", help="The positive class's share in the new study [default: the run's]")
    ] = None,
    width: Annotated[
        str, typer.Option(metavar="W%", help="A 95% interval's whole width. Calibration's may be twice as wide.")
    ] = "10%",
    at: Annotated[
        float | None, typer.Option(metavar="TIME", help="The time of survival that matters [default: the run's last]")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Say how many patients and events a study needs that validates a run's model."""
    from annlang.language.check import reporting_in
    from annlang.output.terminal import show
    from annlang.targets import OUTCOMES
    from annlang.targets.sizes import Planning

    shares = _share("--width", width), _share("--prevalence", prevalence) if prevalence else None
    summary, predictions = _read(results.parent if results.name in ("results.json", "model.annlang") else results)
    if summary["validation"]:
        place, figures, kind = "cross-validation", summary["stages"][-1], "train"
        if summary["classes"] and summary.get("adapted"):  # a laboratory validates its own, adapted test
            place, figures = "cross-validation, after `annlang adapt`", figures | summary["adapted"]
    elif (summary["holdout"] or {}).get("samples"):
        place, figures, kind = "the holdout", summary["holdout"], "holdout"
    else:
        raise Mistake("The run did not test its model, so there is nothing to plan with.", "Remove `validate off`.")
    aim = reporting_in(summary["provenance"]["study"]).aim
    tested = predictions[predictions["set"] == kind]
    asked = Planning(summary, figures, tested, aim.rates if aim else {}, *shares, at)
    found = OUTCOMES[summary.get("target", "classes")].sample_sizes(asked)
    if as_json:
        criteria = [asdict(need) | {"events": found.events(need.samples)} for need in found.needs]
        most = found.most_demanding
        totals = {"samples": most.samples, "events": found.events(most.samples), "figure": most.figure}
        print(json.dumps(totals | {"event_share": found.event_share, "criteria": criteria}, indent=2))
    else:
        show(_blocks(found, place), console())


def _share(option: str, text: str) -> float:
    try:
        share = float(text.strip().removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        share = 0
    if not 0.0001 <= share < 1:
        raise Mistake(f"`{option} {text}` is no share between 0.01% and 100%.", f"Write it as in `{option} 20%`.")
    return share


def _read(folder: Path) -> tuple[dict[str, Any], Any]:
    import pandas as pd

    hint = (
        "Give the folder that `annlang run` wrote, with its results.json and predictions.csv as they were. "
        "An adapted model is planned from the run that trained it."
    )
    try:
        summary = json.loads((folder / "results.json").read_text(encoding="utf-8"))
        predictions = pd.read_csv(folder / "predictions.csv", dtype={"truth": str}, keep_default_na=False, na_values="")
        if len(predictions["set"]) != summary["data"]["samples"]:
            raise Mistake(f"In {folder}, predictions.csv does not have the samples of results.json.", hint)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise Mistake(f"{folder} does not hold the results of a run.", hint) from None
    return summary, predictions


def _blocks(found: "Sizes", place: str) -> Iterator["Block"]:
    from annlang.blocks import Answer, Note, Table, number

    most = found.most_demanding
    events = (
        f", including {found.events(most.samples):,} {found.event} ({found.event_share:.1%})" if found.event else ""
    )
    yield Answer(
        "How many patients does a validation need?",
        f"{most.samples:,} patients{events}",
        f"The {'aim for the ' if most.aim else ''}{most.figure} asks for the most. Each size assumes that the model "
        f"does as well as in {place}.",
    )
    rows = [
        {
            "Figure": need.figure,
            "Expected": number(need.expected, ".2f"),
            "95% interval": f"above {need.aim:g} (the aim)"
            if need.aim
            else f"{need.width:g} wide"
            if need.width
            else "",
            "Patients": number(need.samples) if need.samples else "no number",
            "Events": number(found.events(need.samples)),
        }
        for need in found.needs
    ]
    yield Table("size", "", rows, len(rows))
    for need in found.needs:
        if need.aim and need.samples:
            yield Note("A study of the size for an aim has a chance of 90% to show it.")
        elif need.aim:
            yield Note(
                f"No study can be expected to show the aim for the {need.figure}, as the model does not exceed it. "
                "Move the cut-off with `threshold`, or improve the model."
            )
