"""A saved model on new data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from annlang.language.vocabulary import annlang_version
from annlang.model.predictor import Unseen
from annlang.model.trained import Scored, TrainedModel
from annlang.plugin import Classes, Dataset, Mistake, counted, listing
from annlang.reading import column_values
from annlang.reading.covariates import read_covariates
from annlang.results.assessing import Tested, unseen_figures
from annlang.results.figures import UnseenFigures
from annlang.results.frames import prediction_table
from annlang.results.methods import unseen_sentences
from annlang.results.new_samples import batches_of, has_columns, model_matrix, respellings, truth_of, witnessed_in
from annlang.results.outlook import outlook
from annlang.results.wording import confounding_text
from annlang.samples.confounding import confounded_with
from annlang.samples.outcomes import Truth
from annlang.samples.relatives import find_relatives, join
from annlang.stats.scoring import Scoring
from annlang.targets.decision import TOO_FAR
from annlang.targets.survival import RISK_GROUPS, RiskRule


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
    truth: Truth
    scored: Scored
    tested: Tested  # the samples whose target is known
    table: pd.DataFrame
    notes: list[str]
    figures: UnseenFigures | None  # None without true answers, or if the file is refused

    @property
    def refused(self) -> bool:
        """Whether no sample was fit to be predicted. `reject` withholds samples that were."""
        return _all_unfit(self.scored)

    @property
    def methods(self) -> str:
        """A paragraph on the external validation."""
        model, routes = self.model, self.scored.panel.routes
        others = f" and {listing([one.name for one in model.covariates], 40)}" if model.covariates else ""
        sentences = [
            f"A model of {counted(len(model.panel), 'gene')} ({listing(model.panel, 40)}){others}, fixed beforehand, "
            "was "
            f"applied with annlang {annlang_version()} to {counted(len(self.table), 'sample')} without refitting."
        ]
        if routes is not None:
            ways = listing([f"{route or 'none'}: {np.sum(routes == route):,}" for route in dict.fromkeys(routes)])
            sentences.append(f"The samples were aligned with the training data without use of their outcomes ({ways}).")
        if self.figures:
            sentences += unseen_sentences("In those with a known outcome", model.target, self.figures)
        return " ".join(sentences)


def predict(model: TrainedModel, dataset: Dataset, reference: Dataset | None, request: Request) -> Prediction:
    matrix, absent = model_matrix(model, dataset, request.id_column, request.fill_absent_genes)
    if reference and not model.predictor.alignment:
        raise Mistake("The model was trained without `align`, so it has no use for a reference.", "Leave it out.")
    if lacking := [one.name for one in model.covariates if not has_columns(dataset, one.name)]:
        raise Mistake(f"The model needs the covariates {listing(lacking)}.", "Give a sample sheet with `--labels`.")
    unseen = Unseen(
        matrix,
        read_covariates(dataset, model.covariates, strict=True),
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
    table = prediction_table(dataset.samples, sets, truth.target, truth.labels, ballot)
    for name, chances in _survival_at(model, ballot.votes[:, 0], request.at).items():
        table.insert(table.columns.get_loc("diagnosed"), name, chances)
    if scored.panel.routes is not None:
        table["aligned_by"] = scored.panel.routes.tolist()
    if absent.any():
        table["filled_genes"] = int(absent.sum())
    if request.has_sheet and (sets == "unlabelled").all():
        answers = [model.follow_up.time, model.follow_up.event] if model.follow_up else [model.column]
        notes.append(f"Nothing is validated, as the sheet gives no {' and '.join(f'`{name}`' for name in answers)}.")
    for covariate in model.covariates:
        if gaps := column_values(dataset, covariate.name).count(""):
            notes.append(f"`{covariate.name}` is blank in {counted(gaps, 'sample')}, which took its training mean.")
    if (sets == "outsider").any() and not known.any():
        notes.append(f"No label is one of the model's classes ({listing(model.classes)}).")

    rows = np.arange(len(sets))
    if isinstance(truth.target, Classes) and (
        mirrored := confounded_with(dataset, rows, truth.target.labels, [truth.column or ""])
    ):
        notes.append(confounding_text(mirrored))
    scoring = Scoring(join(rows, find_relatives(dataset, rows)), None)
    everyone, figures = Tested(truth.target, ballot.as_repeat(), scoring, model.predictor.rule), None
    if (sets != "unlabelled").any() and not _all_unfit(scored):
        names, horizon = model.classes or RISK_GROUPS, model.follow_up.horizon if model.follow_up else None
        survival = (
            outlook(follow_up, everyone.ballot, scoring, names, None, horizon)
            if (follow_up := truth.follow_up)
            else None
        )
        figures = unseen_figures(everyone.take(known), ballot.given[sets == "outsider"], survival)
    return Prediction(model, dataset, truth, scored, everyone.take(known), table, notes, figures)


def _all_unfit(scored: Scored) -> bool:
    return not np.isin(scored.ballot.reasons, ["", TOO_FAR]).any()


def _survival_at(model: TrainedModel, risks: np.ndarray, asked: Sequence[float]) -> dict[str, np.ndarray]:
    rule = model.predictor.rule
    if not isinstance(rule, RiskRule):
        if asked:
            raise Mistake("The model does not predict survival, so `--at` has no meaning.", "Leave it out.")
        return {}
    if beyond := [time for time in asked if not 0 < time <= rule.followed_to]:
        message = (
            f"The training samples were followed from 0 to {rule.followed_to:g}, so {beyond[0]:g} is out of reach."
        )
        raise Mistake(message, "Give times in the unit of the study's follow-up.")
    times = sorted(set(asked)) or rule.at
    return {f"survival_{time:g}": column for time, column in zip(times, rule.survival(risks, times).T, strict=True)}
