"""A file of new samples, as a saved model needs it: its genes, covariates, batches and any true answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from annlang.language.check import reporting_in
from annlang.model.trained import TrainedModel
from annlang.plugin import Dataset, Floats, Indices, Mask, Mistake, counted, listing
from annlang.reading import column_values
from annlang.reading.follow_up import read_new_follow_up
from annlang.reading.gene_ids import locate, order_checksum, respelling_remarks
from annlang.stats.splits import number
from annlang.targets import OUTCOMES
from annlang.targets.outcome import Outcome, Truth, has_columns

_OTHER_PLATFORM = (
    "For another platform's ids, give `--annotate FILE --match COLUMN`, and train with `match` and `align` "
    "(`annlang new --transfer`)."
)
_SHARED_GENES = (
    "Add this file to the study as `cohort NAME`, with `holdout by cohort NAME`, so that the panel is chosen among the "
    "genes that both platforms have."
)
_TOO_MANY_TO_FILL = (
    "Measure them: the model sets each sample's level by all its genes, and too much is absent to be filled in. "
    "A model that needs only a small panel is trained with `panel N alone` (`annlang new --assay`)."
)


def needed_columns(model: TrainedModel) -> list[str]:
    """Of the sheet. None of them is a gene."""
    follow_up = model.follow_up.columns if model.follow_up else ()
    described = [*(one.name for one in model.covariates), *reporting_in(model.study).subgroups]
    return list(filter(None, [model.column, model.batches, *follow_up, *described]))


def model_matrix(model: TrainedModel, dataset: Dataset, id_column: str | None, fill: bool) -> tuple[Floats, Mask]:
    """The values of the model's genes, and which of those are absent."""
    ids = _gene_ids(dataset, id_column)
    columns = locate(model.genes, ids)
    lacking = [gene for gene, column in zip(model.genes, columns, strict=True) if column < 0]
    absent = columns < 0
    if absent.all() or (lacking and not (fill and model.can_fill(absent))):
        found = len(columns) - len(lacking)
        better = [name for name, values in dataset.gene_annotations.items() if len({*values} & {*model.genes}) > found]
        if better:
            hint = f"The column `{better[0]}` matches more of them: give `--id {better[0]}`."
        elif found and model.predictor.alignment:
            hint = _SHARED_GENES + " Or give `--fill-absent-genes`." * (not model.lacks_panel(~absent[None])[0])
        elif found and not model.can_fill(absent):
            hint = _TOO_MANY_TO_FILL
        elif found:
            helps = not model.lacks_panel(~absent[None])[0]
            hint = f"Measure them{', or give `--fill-absent-genes` to use typical values' * helps}."
        else:
            hint = f"The data's ids look like {listing(ids[:3])}; `--id COLUMN` names other ids. {_OTHER_PLATFORM}"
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
    return np.where(absent, np.nan, dataset.matrix[:, columns]), absent


def respellings(model: TrainedModel, dataset: Dataset, id_column: str | None) -> list[str]:
    ids = _gene_ids(dataset, id_column)
    return respelling_remarks(model.genes, ids, locate(model.genes, ids))


def witnessed_in(model: TrainedModel, datasets: Sequence[Dataset], id_column: str | None) -> Floats:
    """The values by which the model tells whether these samples are like its training data."""
    return np.hstack([model.screen.likeness.witnessed(one.matrix, _gene_ids(one, id_column)) for one in datasets])


def _gene_ids(dataset: Dataset, id_column: str | None) -> Sequence[str]:
    # A format with fixed ids keeps its other columns as annotations.
    return dataset.gene_annotations.get(id_column or "", dataset.genes)


def batches_of(model: TrainedModel, dataset: Dataset) -> Indices | None:
    if not (model.batches and has_columns(dataset, model.batches)):
        return None
    return number(np.array(column_values(dataset, model.batches)))


def outcome_of(model: TrainedModel) -> Outcome:
    return OUTCOMES[model.target](model.column, model.follow_up, model.classes)


def truth_of(model: TrainedModel, dataset: Dataset, column: str | None, has_sheet: bool, happened: str | None) -> Truth:
    outcome = replace(outcome_of(model), follow_up_reader=partial(read_new_follow_up, happened=happened))
    # Without covariates, a sheet can only have been given for its outcomes.
    return outcome.read_new(dataset, column, expected=has_sheet and not (model.covariates or model.batches))
