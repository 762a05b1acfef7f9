"""A saved model on new data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from annlang.data import column_values, label_column
from annlang.data.follow_up import read_follow_up
from annlang.genes import locate, order_checksum
from annlang.model.model import Model, Scores
from annlang.model.screen import OTHER_SCALE
from annlang.model.table import assess_unseen, prediction_table
from annlang.plugin import Dataset, Floats, Indices, Mistake, ReadOptions, counted, listing
from annlang.sources import open_data, read_options

_WRONG_SCALE = (
    "No diagnosis is given: these values are not on the scale of the training data (such as unlogged against "
    "logged, or counts against ratios). Give them as the study read them, before its own Prepare steps."
)


def predict(
    model: Model,
    data: Any,
    *,
    labels: Any = None,
    column: str | None = None,
    fill_absent_genes: bool = False,
    **file_options: Any,
) -> pd.DataFrame:
    options = read_options(file_options)
    dataset = open_data(data, model.registry, options, labels=labels, label_column=column, known_genes=model.genes)
    columns = _gene_columns(model, dataset, options, fill_absent_genes)
    absent = columns < 0
    notes = list(dataset.remarks)
    matrix = np.where(absent, np.nan, dataset.matrix[:, columns])
    try:
        scores = model.score(matrix, absent if absent.any() else None)
    except Mistake as mistake:
        if type(mistake) is not Mistake:
            raise
        hint = "The model prepares the values itself, so give them on the scale of its training data."
        raise Mistake(f"The model cannot prepare this data. {mistake.message}", hint) from mistake
    if _batch_off_scale(model, matrix, scores):
        scores = replace(scores, reasons=np.full(len(matrix), OTHER_SCALE, dtype=object))
        notes.append(_WRONG_SCALE)

    truth = np.array(_truth(model, dataset, column, labels is not None), dtype=object)
    known = locate(truth.tolist(), model.classes)
    truth[known >= 0] = [model.classes[label] for label in known[known >= 0]]
    sets = np.select([truth == "", known < 0], ["unlabelled", "outsider"], "holdout")
    table = prediction_table(dataset.samples, sets, truth, model.classes, scores)
    if absent.any():
        table["filled_genes"] = int(absent.sum())
        notes.append(f"{counted(int(absent.sum()), 'absent gene')} took the training median, in every sample.")
    table.attrs["notes"] = notes
    if (truth != "").any():
        table.attrs["metrics"] = assess_unseen(scores, known, sets == "outsider", model.classes)
        if not (known >= 0).any():
            notes.append(f"No label is one of the model's classes ({listing(model.classes)}).")
    return table


def _batch_off_scale(model: Model, matrix: Floats, scores: Scores) -> bool:
    """A file has one scale, so where most samples are off it, the rest only happen to look right."""
    mostly = np.mean(scores.reasons == OTHER_SCALE) > 0.5
    return bool(mostly or model.screen.probe.doubts_batch(matrix) or model.screen.shifted_batch(scores.levels))


def _gene_columns(model: Model, dataset: Dataset, options: ReadOptions, fill: bool) -> Indices:
    ids = dataset.genes
    # A format with fixed ids keeps its other columns as annotations.
    if options.id and options.id in dataset.gene_annotations:
        ids = dataset.gene_annotations[options.id]
    columns = locate(model.genes, ids)
    lacking = [gene for gene, column in zip(model.genes, columns, strict=True) if column < 0]
    if len(lacking) == len(columns) or (lacking and not fill):
        found = len(columns) - len(lacking)
        better = [name for name, values in dataset.gene_annotations.items() if len({*values} & {*model.genes}) > found]
        if better:
            hint = f"The column `{better[0]}` matches more of them: give `--id {better[0]}`."
        elif found:
            hint = "Measure them, or give `--fill-absent-genes` to use their training medians."
        else:
            hint = f"The data's ids look like {listing(ids[:3])}; `--id COLUMN` names another column of ids."
        raise Mistake(
            f"The data has {found:,} of the {counted(len(columns), 'gene')} that the model needs "
            f"({found * 100 // len(columns)}%). It lacks {listing(lacking, 12)}.",
            hint,
        )
    doubtful = [ids[column] for column in columns[model.predictor.input_columns()] if column >= 0]
    doubtful = [gene for gene in doubtful if gene in dataset.repeated_genes]
    if doubtful and order_checksum(ids) != model.gene_order:
        raise Mistake(
            f"The data repeats the ids of panel genes ({listing(doubtful)}), and its genes are not in the order of "
            "the training data, so the copies cannot be told apart.",
            "Keep the training file's genes and their order, or give each copy its name from panel.csv.",
        )
    return columns


def _truth(model: Model, dataset: Dataset, column: str | None, has_sheet: bool) -> tuple[str, ...]:
    present = {name.casefold() for name in dataset.sample_annotations}
    survival = model.survival
    if (
        column is None
        and survival
        and survival.horizon
        and {survival.time.casefold(), survival.event.casefold()} <= present
    ):
        return read_follow_up(dataset, survival.time, survival.event).classes_at(survival.horizon)
    if column is None and model.column and model.column.casefold() in present:
        column = model.column
    if column is None and not has_sheet and not dataset.label_column:
        return ("",) * len(dataset.samples)
    return column_values(dataset, label_column(dataset, column))
