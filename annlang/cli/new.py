"""`annlang new`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from annlang.cli import data_options as given
from annlang.plugin import Mistake, counted

_EACH = " With several files, give one for all, or one for each in order."


def new(
    data: Annotated[
        list[str],
        typer.Argument(help="A data file, a folder, a pattern or a dataset's name; or a file for each cohort."),
    ],
    labels: Annotated[list[Path] | None, typer.Option(metavar="FILE", help=f"The sample sheet.{_EACH}")] = None,
    labels_id: given.LabelsId = None,
    column: given.Column = None,
    positive: Annotated[str | None, typer.Option(metavar="CLASS", help="Of two classes, the one to detect.")] = None,
    survival: Annotated[
        tuple[str, str] | None, typer.Option(metavar="TIME EVENT", help="Learn this follow-up.")
    ] = None,
    happened: Annotated[list[str] | None, typer.Option(metavar="A,B", help="What marks an event, if in doubt.")] = None,
    else_: Annotated[str | None, typer.Option("--else", metavar="COLUMN", help="The time if TIME is blank.")] = None,
    from_: Annotated[str | None, typer.Option("--from", metavar="COLUMN", help="The date to count from.")] = None,
    unit: given.Unit = None,
    number: Annotated[str | None, typer.Option(metavar="COLUMN", help="Learn this number.")] = None,
    covariates: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Columns to use beside the genes.")
    ] = None,
    genes: Annotated[int | None, typer.Option(metavar="N", min=1, help="The panel's size [default: 20 or 10]")] = None,
    assay: Annotated[
        bool, typer.Option("--assay", help="A test that needs only its own genes, with a formula.")
    ] = False,
    transfer: Annotated[
        bool, typer.Option("--transfer", help="For use in other cohorts. Several files imply it.")
    ] = False,
    sheet: given.Worksheet = None,
    rows: given.Rows = None,
    id: given.Id = None,
    ignore: given.Ignore = None,
    measure: given.Measure = None,
    missing: given.Missing = None,
    undetected: given.Undetected = None,
    values: given.Values = None,
    trust: given.Trust = None,
    annotate: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help=f"A table about the genes.{_EACH}")
    ] = None,
    match: given.Match = None,
) -> None:
    """Print a commented study that suits the data. Save it with `> my.study`, then run it."""
    from annlang.language.registry import default_registry
    from annlang.language.target_words import FollowUp
    from annlang.reading import CohortSource, cohort_names, open_cohorts, open_data
    from annlang.suggest import NewOptions, Origin, suggest_study

    if sum(map(bool, (column, survival, number))) > 1:
        raise Mistake("A study learns one thing.", "Give one of `--column`, `--survival` and `--number`.")
    follow_up = None
    if survival:
        details: dict[str, Any] = {"else_": else_, "from_": from_, "unit": unit and unit.value}
        follow_up = FollowUp(time=survival[0], event=survival[1], happened=_items(happened), **details)
    elif happened or else_ or from_ or unit:
        raise Mistake("`--happened`, `--else`, `--from` and `--unit` belong with `--survival`.")
    shared_sheet, sheets = _shared("labels", labels, data)
    shared_table, tables = _shared("annotate", annotate, data)
    named = _items(covariates)
    asked = NewOptions(
        shared_sheet, labels_id, shared_table, match, column, follow_up, number, named, genes, assay, transfer, positive
    )
    options = given.file_options(sheet, rows, id, ignore, measure, missing, undetected, values, trust)
    registry = default_registry()
    hints: dict[str, Any] = {"labels": shared_sheet, "annotate": shared_table, "match": match, "labels_id": labels_id}
    hints |= {"label_column": column, "annotation_columns": asked.named_columns}
    sources = [
        CohortSource(name, source, options, own_sheet, own_table)
        for name, source, own_sheet, own_table in zip(cohort_names(data), data, sheets, tables, strict=True)
    ]
    is_named = [not Path(source).is_file() and registry.find("dataset", source) for source in data]
    if len(data) > 1 and any(is_named):
        raise Mistake("A cohort is a file or a folder, and not a dataset's name.")
    if len(data) > 1:
        dataset = open_cohorts(sources, registry, **hints)
    else:
        dataset = open_data(data[0], registry, options, **hints)

    # A study's paths are relative to the study, so those that were typed hold only if it is saved here.
    anchor = Path() if _output_is_saved_here() else Path.cwd()

    def placed(path: Path | None) -> Path | None:
        return anchor / path.expanduser() if path else None

    origins = [
        Origin(
            one.data if any(is_named) else anchor / Path(one.data).expanduser(),
            options,
            one.name,
            placed(one.labels),
            placed(one.annotate),
        )
        for one in sources
    ]
    study = suggest_study(dataset, origins, replace(asked, labels=placed(shared_sheet), annotate=placed(shared_table)))
    typer.echo(study.encode(), nl=False)  # as UTF-8: the encoding of a redirected stream may lack a letter of a path


def _items(lists: list[str] | None) -> tuple[str, ...]:
    """An option may be repeated, and may hold a list with commas."""
    return tuple(item.strip() for items in lists or () for item in items.split(",") if item.strip())


def _shared(option: str, paths: list[Path] | None, data: list[str]) -> tuple[Path | None, list[Path | None]]:
    """The file that serves all cohorts, and each one's own."""
    if not paths or len(paths) == 1:
        return paths[0] if paths else None, [None] * len(data)
    if len(paths) != len(data):
        raise Mistake(
            f"`--{option}` is given {len(paths)} times, for {counted(len(data), 'data file')}.",
            "Give one for all, or one for each.",
        )
    return None, [*paths]


def _output_is_saved_here() -> bool:
    try:
        output = os.fstat(sys.stdout.fileno())
        return any(os.path.samestat(output, entry.lstat()) for entry in Path().iterdir())
    except OSError:
        return False
