"""A saved model on new data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from annlang.language.check import reporting_in
from annlang.model.adapting import FEWEST_TYPICAL, LaboratorySamples, adapted_predictions, why_not_adaptable
from annlang.model.predictor import Unseen
from annlang.model.trained import Scored, TrainedModel
from annlang.plugin import Dataset, Floats, Indices, Mask, Mistake, counted, listing
from annlang.results import new_samples
from annlang.results.adaptation import Adaptation
from annlang.results.new_samples import Request, outcome_of
from annlang.results.notes import confounding_text
from annlang.results.rivals import on_new_samples
from annlang.results.sample_table import FIT_TO_SCORE, prediction_table
from annlang.results.transfer import not_adapted_text
from annlang.samples import confounded_with, find_relatives, join
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.targets import task_for
from annlang.targets.evaluation import ADAPTED, GENES_SCORE, Evaluation
from annlang.targets.outcome import Truth
from annlang.targets.predictions import NO_LEVEL, Predictions


@dataclass(frozen=True, eq=False)
class PredictedFile:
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


def predict(model: TrainedModel, dataset: Dataset, reference: Dataset | None, request: Request) -> PredictedFile:
    """Each sample is scored by itself. A reference adapts the model first, as a typical cohort."""
    format_2_reference = None
    if reference:
        new_samples.refuse_other_scale(dataset, reference)
        if model.predictor.alignment and model.profile is None:
            format_2_reference = _reference_values(model, reference, request)
        else:
            model = Adaptation.of(model, reference, replace(request, has_sheet=False)).model
    model = _at_times(model, request)
    new_samples.model_matrix(
        model, dataset, request.id_column, request.fill_absent_genes
    )  # absent genes are said first
    dataset = new_samples.on_model_scale(model, dataset, request.id_column)
    matrix, absent = new_samples.model_matrix(model, dataset, request.id_column, request.fill_absent_genes)
    covariates = new_samples.covariates_of(model, dataset)
    unseen = Unseen(matrix, covariates, scales=(dataset.scale,), reference=format_2_reference)
    witnessed = new_samples.witnessed_in(model, dataset, request.id_column)
    scored = model.score(unseen, absent if absent.any() else None, one_file=True, witnessed=witnessed)

    truth = new_samples.truth_of(model, dataset, request)
    sets = np.select([truth.target.known, truth.labels != ""], ["holdout", "outsider"], "unlabelled")
    learnt_from = model.screen.recognises(matrix[:, model.predictor.input_columns()], witnessed)
    sets = np.where(learnt_from, "training", sets)
    notes = [*dataset.remarks, *new_samples.respellings(model, dataset, request.id_column), *scored.notes]
    notes += _notes(model, dataset, truth, sets, request.has_sheet)
    notes += _gap_notes(model, dataset, np.isnan(matrix) & ~absent & scored.predictions.given[:, None])
    if model.classes and model.predictor.alignment and model.profile and not (_all_unfit(scored) or learnt_from.all()):
        notes.append(not_adapted_text(model, scored.predictions))
    if truth.follow_up and not model.classes and (scored.predictions.reasons == NO_LEVEL).any():
        notes.append("So no survival is tested here, and the groups are parted at these samples' own median risk.")
    evaluation = None
    if np.isin(sets, ["holdout", "outsider"]).any() and not _all_unfit(scored):
        evaluation = _evaluation(model, dataset, truth, sets, unseen, scored, request)
    return PredictedFile(model, dataset, scored, _table(model, dataset, truth, sets, scored, absent), notes, evaluation)


def _reference_values(model: TrainedModel, reference: Dataset, request: Request) -> Floats:
    matrix = new_samples.model_matrix(model, reference, request.id_column, request.fill_absent_genes)[0]
    if np.sum(~np.isnan(matrix).all(axis=1)) < FEWEST_TYPICAL:
        raise Mistake(f"A reference needs {FEWEST_TYPICAL} or more samples.", "Give more, or leave it out.")
    return matrix


def _at_times(model: TrainedModel, request: Request) -> TrainedModel:
    if not request.at:
        return model
    outcome, alone = outcome_of(model), model.rivals.covariates_alone
    predictor = replace(model.predictor, rule=outcome.rule_at(request.at, model.predictor.rule))
    alone = alone and replace(alone, rule=outcome.rule_at(request.at, alone.rule))
    return replace(model, predictor=predictor, rivals=replace(model.rivals, covariates_alone=alone))


def _table(
    model: TrainedModel, dataset: Dataset, truth: Truth, sets: np.ndarray, scored: Scored, absent: Mask
) -> pd.DataFrame:
    table = prediction_table(dataset.samples, sets, truth, scored.predictions)
    truth.outcome.add_columns_at(table, scored.predictions, model.predictor.rule)
    if (without_level := scored.predictions.reasons == NO_LEVEL).any():
        truth.outcome.keep_scores_only(table, without_level)
    if scored.panel.routes is not None:
        table["aligned_by"] = scored.panel.routes.tolist()
    if absent.any():
        table["filled_genes"] = int(absent.sum())
    return table


def _notes(model: TrainedModel, dataset: Dataset, truth: Truth, sets: np.ndarray, has_sheet: bool) -> Iterator[str]:
    if own := [dataset.samples[row] for row in np.flatnonzero(sets == "training")]:
        yield (
            f"The model has already learnt from {len(own):,} of these samples ({listing(own, 5)}). "
            "Such answers are too good to be true of new samples, so they are left out of any figures."
        )
    if has_sheet and (sets == "unlabelled").all():
        answers = " and ".join(f"`{name}`" for name in outcome_of(model).sheet_columns)
        yield f"Nothing is validated, as the sheet gives no {answers}."
    for covariate in model.covariates:
        if gaps := int(np.isnan(covariate.read(dataset, strict=True)[:, 0]).sum()):
            unused = " So no figure here is helped by it, or adjusted for it." if gaps == len(sets) else ""
            yield f"`{covariate.name}` is blank in {counted(gaps, 'sample')}, which took its training mean.{unused}"
    if (sets == "outsider").any() and not truth.target.known.any():
        yield f"No label is one of the model's classes ({listing(model.classes)})."
    rows, columns = np.arange(len(sets)), [truth.column or ""]
    if model.classes and (mirrored := confounded_with(dataset, rows, truth.target.labels, columns)):
        yield confounding_text(mirrored)


def _gap_notes(model: TrainedModel, dataset: Dataset, gaps: Mask) -> Iterator[str]:
    """`gaps` is samples x the model's genes. Only those in the panel matter to an answer."""
    gaps, panel = gaps[:, model.predictor.input_columns()], np.array(model.panel)
    rows = np.flatnonzero(gaps.any(axis=1))
    if named := [f"{dataset.samples[row]} ({listing(panel[gaps[row]].tolist(), 3)})" for row in rows]:
        yield (
            f"In {counted(len(named), 'sample')}, a blank panel gene took a typical value, which makes the answer "
            f"less sure: {listing(named, 5)}."
        )


def _evaluation(
    model: TrainedModel,
    dataset: Dataset,
    truth: Truth,
    sets: np.ndarray,
    unseen: Unseen,
    scored: Scored,
    request: Request,
) -> Evaluation:
    rows, predictions, covariates = np.arange(len(sets)), scored.predictions, unseen.covariates
    assert covariates is not None
    groups, is_new = join(rows, find_relatives(dataset, rows, truth.follow_up)), sets != "training"
    if (predictions.reasons == NO_LEVEL).any():
        predictions = model.predictor.rule.ranking_only(predictions)
    variants = model.rivals.variants(unseen)
    if model.covariates:
        variants[GENES_SCORE] = model.predictor.predictions(scored.panel, np.full_like(covariates, np.nan)).as_repeat()
    if adapted := _after_adapting(model, dataset, truth, unseen, groups):
        variants[ADAPTED] = adapted.as_repeat()
    everyone = Evaluation(
        "New samples",
        "the new samples",
        task_for(truth.target),
        predictions.as_repeat(),
        Design(groups),
        model.predictor.rule,
        dataset,
        rows,
        reporting=reporting_in(model.study),
        variants=variants,
        rivals=on_new_samples(model, dataset, request.id_column, unseen),
        covariates=model.covariates,
        covariate_values=covariates,
        follow_up=truth.follow_up,
        outsiders_diagnosed=predictions.given[sets == "outsider"].tolist(),
    )
    return (everyone if is_new.all() else everyone.take(is_new)).known()


def _after_adapting(
    model: TrainedModel, dataset: Dataset, truth: Truth, unseen: Unseen, groups: Indices
) -> Predictions | None:
    """What `adapt` would give, for a model that has not been through it."""
    predictor, profile = model.predictor, model.profile
    if predictor.laboratory or profile is None or why_not_adaptable(profile) or dataset.scale is None:
        return None
    assert unseen.covariates is not None
    samples = LaboratorySamples(
        unseen.matrix[:, predictor.input_columns()], dataset.scale, unseen.covariates, truth.target
    )
    return adapted_predictions(predictor, profile, samples, groups, Place(0).at("adapt").random())


def _all_unfit(scored: Scored) -> bool:
    return not np.isin(scored.predictions.reasons, FIT_TO_SCORE).any()
