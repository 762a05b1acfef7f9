"""A saved model on new data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from annlang.language.check import reporting_in
from annlang.model.predictor import Unseen
from annlang.model.trained import Scored, TrainedModel
from annlang.plugin import Dataset, Mistake, counted, listing
from annlang.reading import column_values
from annlang.reading.covariates import read_covariates
from annlang.results.new_samples import batches_of, model_matrix, outcome_of, respellings, truth_of, witnessed_in
from annlang.results.notes import confounding_text
from annlang.results.rivals import on_new_samples
from annlang.results.sample_table import prediction_table
from annlang.samples import confounded_with, find_relatives, join
from annlang.stats.estimates import Design
from annlang.targets import task_for
from annlang.targets.decision import TOO_FAR
from annlang.targets.evaluation import GENES_SCORE, Evaluation
from annlang.targets.outcome import has_columns


@dataclass(frozen=True)
class Request:
    """How the caller wants a file predicted."""

    column: str | None = None
    has_sheet: bool = False
    id_column: str | None = None
    fill_absent_genes: bool = False
    at: Sequence[float] = ()
    happened: str | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    model: TrainedModel
    dataset: Dataset
    scored: Scored
    table: pd.DataFrame
    notes: list[str]  # they begin with the dataset's remarks
    evaluation: Evaluation | None  # None without true outcomes, or if the file is refused

    @property
    def refused(self) -> bool:
        """Whether no sample was fit to be predicted. `reject` withholds samples that were."""
        return _all_unfit(self.scored)


def predict(model: TrainedModel, dataset: Dataset, reference: Dataset | None, request: Request) -> Prediction:
    if request.at:
        rule = outcome_of(model).rule_at(request.at, model.predictor.rule)
        model = replace(model, predictor=replace(model.predictor, rule=rule))
        if alone := model.rivals.covariates_alone:
            alone = replace(alone, rule=outcome_of(model).rule_at(request.at, alone.rule))
            model = replace(model, rivals=replace(model.rivals, covariates_alone=alone))
    matrix, absent = model_matrix(model, dataset, request.id_column, request.fill_absent_genes)
    if reference and not model.predictor.alignment:
        raise Mistake("The model was trained without `align`, so it has no use for a reference.", "Leave it out.")
    if lacking := [one.name for one in model.covariates if not has_columns(dataset, one.name)]:
        raise Mistake(f"The model needs the covariates {listing(lacking)}.", "Give a sample sheet with `--labels`.")
    covariates = read_covariates(dataset, model.covariates, strict=True)
    unseen = Unseen(
        matrix,
        covariates,
        batches_of(model, dataset),
        reference=model_matrix(model, reference, request.id_column, request.fill_absent_genes)[0]
        if reference
        else None,
    )
    witnessed = witnessed_in(model, [dataset, reference] if reference else [dataset], request.id_column)
    scored = model.score(unseen, absent if absent.any() else None, one_file=True, witnessed=witnessed)
    ballot, notes = scored.ballot, [*dataset.remarks, *respellings(model, dataset, request.id_column), *scored.notes]

    truth = truth_of(model, dataset, request.column, request.has_sheet, request.happened)
    known = truth.target.known
    sets = np.select([known, truth.labels != ""], ["holdout", "outsider"], "unlabelled")
    table = prediction_table(dataset.samples, sets, truth, ballot)
    truth.outcome.add_columns_at(table, ballot, model.predictor.rule)
    if scored.panel.routes is not None:
        table["aligned_by"] = scored.panel.routes.tolist()
    if absent.any():
        table["filled_genes"] = int(absent.sum())
    if request.has_sheet and (sets == "unlabelled").all():
        answers = outcome_of(model).sheet_columns
        notes.append(f"Nothing is validated, as the sheet gives no {' and '.join(f'`{name}`' for name in answers)}.")
    for covariate in model.covariates:
        if gaps := column_values(dataset, covariate.name).count(""):
            notes.append(f"`{covariate.name}` is blank in {counted(gaps, 'sample')}, which took its training mean.")
    if (sets == "outsider").any() and not known.any():
        notes.append(f"No label is one of the model's classes ({listing(model.classes)}).")

    rows, task, evaluation = np.arange(len(sets)), task_for(truth.target), None
    if model.classes and (mirrored := confounded_with(dataset, rows, task.classes.labels, [truth.column or ""])):
        notes.append(confounding_text(mirrored))
    if (sets != "unlabelled").any() and not _all_unfit(scored):
        variants = model.rivals.variants(unseen)
        if model.covariates:
            variants[GENES_SCORE] = model.predictor.ballot(scored.panel, np.full_like(covariates, np.nan)).as_repeat()
        evaluation = Evaluation(
            "New samples",
            "the new samples",
            task,
            ballot.as_repeat(),
            Design(join(rows, find_relatives(dataset, rows, truth.follow_up))),
            model.predictor.rule,
            dataset,
            rows,
            reporting=reporting_in(model.study),
            variants=variants,
            rivals=on_new_samples(model, dataset, request.id_column, unseen),
            covariates=model.covariates,
            covariate_values=covariates,
            follow_up=truth.follow_up,
            outsiders_diagnosed=ballot.given[sets == "outsider"].tolist(),
        ).known()
    return Prediction(model, dataset, scored, table, notes, evaluation)


def _all_unfit(scored: Scored) -> bool:
    return not np.isin(scored.ballot.reasons, ["", TOO_FAR]).any()
