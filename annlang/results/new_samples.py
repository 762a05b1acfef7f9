"""A file of new samples, as a saved model needs it: its genes, scale, covariates and any true answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from annlang.blocks.wording import and_list
from annlang.language.check import reporting_in
from annlang.model.trained import TrainedModel
from annlang.plugin import Dataset, Floats, Mask, Mistake, ReadOptions, Scale, counted, listing
from annlang.plugin.scales import LOG_SCALES, common_scale, converted, meaning, possible_scales, scale_needed
from annlang.reading.covariates import read_covariates
from annlang.reading.follow_up import read_new_follow_up
from annlang.reading.gene_ids import locate, order_checksum, respelling_remarks
from annlang.reading.values import refuse_ct_codes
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


@dataclass(frozen=True)
class Request:
    """How the caller wants a file read."""

    column: str | None = None
    has_sheet: bool = False
    id_column: str | None = None
    fill_absent_genes: bool | None = None  # None for a command that has no such option
    at: Sequence[float] = ()
    happened: str | None = None
    unit: str | None = None


def needed_columns(model: TrainedModel) -> list[str]:
    """Of the sheet. None of them is a gene."""
    follow_up = model.follow_up.columns if model.follow_up else ()
    described = [*(one.name for one in model.covariates), *reporting_in(model.study).subgroups]
    return list(filter(None, [model.column, *follow_up, *described]))


def conventions_of(layout: ReadOptions | None) -> dict[str, str | float]:
    """The file options that say what values mean, which a model remembers."""
    given = {name: getattr(layout, name, None) for name in ("measure", "missing", "undetected")}
    return {name: value for name, value in given.items() if value is not None}


def model_matrix(
    model: TrainedModel, dataset: Dataset, id_column: str | None, fill: bool | None
) -> tuple[Floats, Mask]:
    """The values of the model's genes, and which of those are absent."""
    ids = _gene_ids(dataset, id_column)
    columns = locate(model.genes, ids)
    lacking = [gene for gene, column in zip(model.genes, columns, strict=True) if column < 0]
    absent = columns < 0
    if absent.all() or (lacking and not (fill and model.can_fill(absent))):
        found, fillable = len(columns) - len(lacking), fill is not None and not model.lacks_panel(~absent[None])[0]
        better = [name for name, values in dataset.gene_annotations.items() if len({*values} & {*model.genes}) > found]
        if better:
            hint = f"The column `{better[0]}` matches more of them: give `--id {better[0]}`."
        elif found and model.predictor.alignment:
            hint = f"{_SHARED_GENES} Or give `--fill-absent-genes`." if fillable else _SHARED_GENES
        elif found and not model.can_fill(absent):
            hint = _TOO_MANY_TO_FILL
        elif found:
            hint = "Measure them, or give `--fill-absent-genes` to use typical values." if fillable else "Measure them."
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


def witnessed_in(model: TrainedModel, dataset: Dataset, id_column: str | None) -> Floats | None:
    """The values by which the model tells whether these samples are like its training data."""
    check = model.screen.check
    return check.witnessed(dataset.matrix, _gene_ids(dataset, id_column)) if check else None


def on_model_scale(model: TrainedModel, dataset: Dataset, id_column: str | None) -> Dataset:
    """The dataset with a scale that the model takes. Values are converted only from a scale that was stated."""
    if model.predictor.takes_any_scale:
        return replace(dataset, scale=certain_scale(model, dataset, id_column))
    own, wanted = _stated_scale(dataset), model.scale
    if own is None and wanted == "ct":
        refuse_ct_codes(dataset, "the data")
    if own is None or wanted is None or common_scale((own, wanted)):
        return replace(dataset, scale=wanted or own)
    if (matrix := converted(dataset.matrix, own, wanted)) is None:
        raise Mistake(
            f"These values are {meaning(own)}, which cannot be turned exactly into the {meaning(wanted)} that the "
            "model takes.",
            "Give the values on that scale, or fit the model to this one with `annlang adapt`.",
        )
    remark = f"The {meaning(own)} were converted to {meaning(wanted)}, which the model takes."
    return replace(dataset, matrix=matrix, scale=wanted, remarks=(*dataset.remarks, remark))


def refuse_other_scale(dataset: Dataset, reference: Dataset) -> None:
    own, its = ((one.scale,) if one.scale else possible_scales(one.matrix) for one in (dataset, reference))
    if not any(common_scale(pair) for pair in product(own, its)):
        raise Mistake(
            f"The samples seem to be {meaning(own[0])}, and the reference {meaning(its[0])}.",
            "A reference must come from the same laboratory, on the same scale. If it does, say so with `--values`.",
        )


def certain_scale(model: TrainedModel, dataset: Dataset, id_column: str | None) -> Scale:
    """For a model that takes any scale, and for `adapt`. Whether values are logs, and rise, must be beyond doubt."""
    if stated := _stated_scale(dataset):
        return stated
    # One 999 would make Ct values look like unlogged amounts, which run the other way.
    refuse_ct_codes(dataset, "the data", " If these are no Ct values, say what they are with `--values`.")
    possible = (dataset.scale,) if dataset.scale else possible_scales(dataset.matrix)
    if len({(scale in LOG_SCALES, scale == "ct") for scale in possible}) > 1:
        # Values that are in doubt in just the way of the training data's are taken to be the same kind.
        if model.scale not in possible or set(possible_scales(model.screen.typical[None])) != set(possible):
            raise scale_needed(dataset.matrix, "The model")
        return model.scale
    check, witnessed = model.screen.check, witnessed_in(model, dataset, id_column)
    if check and witnessed is not None and possible[0] in LOG_SCALES:
        trained_on_ct = model.scale == "ct" and check.log_map is not None  # an aligned model keeps rising logs
        if check.is_reversed(-witnessed[0] if trained_on_ct else witnessed[0]):
            raise Mistake(
                "These values fit the model only when turned round: the genes that were abundant in training have "
                "low values here, as they do among Ct and delta Ct values.",
                "Say what they are, with `--values ct` or `--values log`.",
            )
    return possible[0]


def _stated_scale(dataset: Dataset) -> Scale | None:
    """By the user, or by a qPCR machine's export. No values are ever taken for Ct values by their look."""
    declared = dataset.read_as and dataset.read_as.values
    return dataset.scale if declared or dataset.scale == "ct" else None


def _gene_ids(dataset: Dataset, id_column: str | None) -> Sequence[str]:
    # A format with fixed ids keeps its other columns as annotations.
    return dataset.gene_annotations.get(id_column or "", dataset.genes)


def outcome_of(model: TrainedModel) -> Outcome:
    return OUTCOMES[model.target](model.column, model.follow_up, model.classes)


def inputs_text(model: TrainedModel) -> str:
    """As in "10 genes, age and stage"."""
    return and_list([counted(len(model.panel), "gene"), *(covariate.name for covariate in model.covariates)])


def truth_of(model: TrainedModel, dataset: Dataset, request: Request) -> Truth:
    followed_to = model.followed_to or getattr(model.predictor.rule, "followed_to", None)  # the rule's, in format 2
    reader = partial(read_new_follow_up, happened=request.happened, unit=request.unit, followed_to=followed_to)
    outcome = replace(outcome_of(model), follow_up_reader=reader)
    # Without covariates, a sheet can only have been given for its outcomes.
    return outcome.read_new(dataset, request.column, expected=request.has_sheet and not model.covariates)


def covariates_of(model: TrainedModel, dataset: Dataset) -> Floats:
    if lacking := [one.name for one in model.covariates if not has_columns(dataset, one.name)]:
        raise Mistake(f"The model needs the covariates {listing(lacking)}.", "Give a sample sheet with `--labels`.")
    return read_covariates(dataset, model.covariates, strict=True)
