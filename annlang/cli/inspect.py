"""`annlang inspect`: what is read from a file, before any study is run on it."""

import json
import math
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from annlang.cli import data_options as given
from annlang.output.console import console, plain
from annlang.plugin import Dataset, Mistake, ReadOptions, counted, listing


def inspect(
    data: Annotated[
        str, typer.Argument(help="A data file, a folder, a pattern, a sample sheet or the name of a dataset.")
    ],
    labels: given.Labels = None,
    labels_id: given.LabelsId = None,
    column: given.Column = None,
    sheet: given.Worksheet = None,
    rows: given.Rows = None,
    id: given.Id = None,
    ignore: given.Ignore = None,
    measure: given.Measure = None,
    missing: given.Missing = None,
    undetected: given.Undetected = None,
    values: given.Values = None,
    trust: given.Trust = None,
    annotate: given.Annotate = None,
    match: given.Match = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    save_labels: Annotated[Path | None, typer.Option(help="Write the samples as a CSV sheet to edit.")] = None,
) -> None:
    """Show what is read from a data file: its genes, samples and annotations, and what is set aside."""
    options = given.file_options(sheet, rows, id, ignore, measure, missing, undetected, values, trust)
    dataset = _load(data, options, labels, labels_id=labels_id, label_column=column, annotate=annotate, match=match)
    summary = _summary(dataset, column)
    if save_labels:
        _save_sheet(dataset, save_labels)
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        _show(summary, dataset, save_labels)


def _load(data: str, options: ReadOptions, labels: Path | None, **more: Any) -> Dataset:
    from annlang.language.registry import default_registry
    from annlang.reading import NoValues, load_sheet, open_data

    registry = default_registry()
    if options != ReadOptions() and not Path(data).is_file() and registry.find("dataset", data):
        raise Mistake(f"`{data}` is a dataset, not a file.", "Leave out the options that say how to read a file.")
    try:
        return open_data(data, registry, options, labels=labels, **more)
    except NoValues as mistake:
        if labels or not Path(data).is_file():
            raise
        dataset = load_sheet(Path(data), registry.readers, options)
        return replace(dataset, remarks=(*dataset.remarks, str(mistake)))


def _summary(dataset: Dataset, column: str | None) -> dict[str, Any]:
    import numpy as np

    from annlang.reading import column_name, column_values
    from annlang.reading.columns import evident_label

    def shortest(value: Any) -> float | None:
        return None if np.isnan(value) else float(str(value))  # the shortest digits, whatever the precision

    matrix = dataset.matrix
    return {
        "genes": len(dataset.genes),
        "samples": len(dataset.samples),
        "missing": int(np.isnan(matrix).sum()),
        "gene_ids": dataset.genes[:5],
        "sample_ids": dataset.samples[:5],
        "first_value": shortest(matrix[0, 0]) if matrix.size else None,
        "range": [shortest(end.reduce(matrix, axis=None)) for end in (np.fmin, np.fmax)] if matrix.size else None,
        "scale": dataset.scale,
        "columns": {
            name: dict(Counter(column_values(dataset, name)).most_common()) for name in dataset.sample_annotations
        },
        "label_column": column_name(dataset, column) if column else dataset.label_column or evident_label(dataset),
        "gene_columns": list(dataset.gene_annotations),
        "layout": asdict(dataset.read_as or ReadOptions()),
        "remarks": dataset.remarks,
    }


def _show(summary: dict[str, Any], dataset: Dataset, saved: Path | None) -> None:
    from rich.table import Table

    from annlang.plugin.scales import meaning
    from annlang.suggest import layout_text

    facts = [("Samples", f"{summary['samples']:,}: {listing(dataset.samples, 5)}")]
    if dataset.genes:
        first = "missing" if summary["first_value"] is None else f"{summary['first_value']:.15g}"
        facts += [
            ("Genes", f"{summary['genes']:,}: {listing(dataset.genes, 5)}"),
            ("Values", "from {:g} to {:g}; ".format(*summary["range"]) + f"the first is {first}"),
            ("Scale", f"{dataset.scale}: {meaning(dataset.scale)}" if dataset.scale else "in doubt: give --values"),
            ("Missing", f"{counted(summary['missing'], 'cell')} ({summary['missing'] / dataset.matrix.size:.1%})"),
        ]
    if layout := layout_text(dataset.read_as or ReadOptions()):
        facts.append(("Layout", layout))
    if summary["gene_columns"]:
        facts.append(("About genes", listing(summary["gene_columns"], 12)))
    if summary["label_column"]:
        facts.append(("Classes in", summary["label_column"]))
    overview = Table.grid(padding=(0, 2))
    overview.add_column(style="bold")
    overview.add_column(overflow="fold")
    for fact in facts:
        overview.add_row(*map(plain, fact))
    columns = Table(box=None, pad_edge=False)
    columns.add_column("Column", overflow="fold", max_width=32)
    columns.add_column("Values", overflow="fold")
    for name, counts in summary["columns"].items():
        columns.add_row(plain(name), plain(_counts(counts)))

    screen = console()
    for remark in dataset.remarks:
        screen.say(plain(remark))
    screen.print("", overview, "", columns if summary["columns"] else "The samples have no annotations.", sep="\n")
    if saved:
        screen.say(plain(f"\nWrote {saved}. Edit it, then give it with --labels."))


def _counts(counts: dict[str, int]) -> str:
    from annlang.reading.columns import as_numbers

    numbers = as_numbers([value for value in counts if value])
    if len(numbers) > 10 and all(map(math.isfinite, numbers)):
        blanks = f", and {counted(counts[''], 'blank')}" if "" in counts else ""
        return f"numbers from {numbers.min():,.10g} to {numbers.max():,.10g}{blanks}"
    if len(counts) > 3 and sum(count > 1 for count in counts.values()) < len(counts) / 4:
        return f"{len(counts):,} different: {listing([value[:40] for value in counts if value], 3)}"
    return listing([f"{value[:60] or 'blank'} ({count:,})" for value, count in counts.items()], 10)


def _save_sheet(dataset: Dataset, path: Path) -> None:
    import pandas as pd

    from annlang.output.spreadsheet import write_csv
    from annlang.reading.sample_ids import made_unique

    if path.exists():
        is_input = any(path.samefile(file) for file in dataset.files)
        reason = "is one of the files that were read" if is_input else "exists, and may hold your edits"
        raise Mistake(f"{path} {reason}, so it is not overwritten.", "Give --save-labels another name.")
    columns = dataset.sample_annotations or {"class": ("",) * len(dataset.samples)}
    header = made_unique(["sample", *columns])
    write_csv(pd.DataFrame(dict(zip(header, [dataset.samples, *columns.values()], strict=True))), path)
