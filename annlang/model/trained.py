"""The final model of a study, as it is saved and carried to new samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from annlang.language.target_words import FollowUp
from annlang.model.laboratory import TrainingProfile
from annlang.model.predictor import PanelValues, Predictor, Unseen
from annlang.model.rivals import Rivals
from annlang.model.screen import Screen
from annlang.plugin import Floats, Mask, Mistake, Scale, counted
from annlang.plugin.aligning import log_values
from annlang.plugin.guard import Author, PluginFault, frozen
from annlang.plugin.scales import meaning
from annlang.reading.covariates import Covariate
from annlang.targets.predictions import NO_LEVEL, Predictions

MISSING = "most panel values are missing"
SPARSE = "too many values are missing to normalize it"
FLAT = "all its values are the same"
OTHER_SCALE = "values are on another scale than in training"
UNLIKE = "values do not fit their genes as in training"
ODD_COVARIATE = "a covariate is far outside its training range"
OUT_OF_RANGE = "values are far from those that the model was adapted to"
MOST_ABSENT = 0.25

_AS_IN_TRAINING = (
    "Give the values as the study read them, before its own Prepare steps, or say what they are with `--values`. "
    "For another laboratory or platform, use `annlang adapt`, or train with `align` (`annlang new --transfer`)."
)
_WRONG_SCALE = (
    "No answer is given: these values are not on the scale of the training data (such as unlogged against "
    f"logged, or counts against ratios), or have the wrong gene ids. {_AS_IN_TRAINING}"
)
_WRONG_IDS = (
    "No answer is given: these genes do not behave as they did in training. Check that the ids have not slipped by a "
    "row or been sorted apart from their values, and that the tissue is the same. Ct values need `--values ct`. "
    "Another laboratory or platform needs `annlang adapt`, or a model trained with `align` (`annlang new --transfer`)."
)
_FAR_FROM_LABORATORY = (
    "This model takes {} from the laboratory that it was adapted to. Where values are far from those, look for a "
    "failed well, or say their unit with `--values`. Another laboratory needs its own `annlang adapt`."
)
_UNCHECKED = "With so few genes, annlang could not check that each value stands beside the right gene's id."
_UNCHECKED_COHORT = (
    "annlang could not check that each value stands beside the right gene's id. An aligned model can tell that only "
    "from five or more samples with most of the training data's genes."
)
_ONLY_A_SCORE = (
    "Where this laboratory's level is unknown, the score ranks its samples, but says nothing by itself. "
    "The level is known only if many genes show that a sample was measured as a training cohort was. Otherwise "
    "`annlang adapt`, with samples of known outcome, gives the figure."
)


@dataclass(frozen=True, eq=False)
class Scored:
    predictions: Predictions
    panel: PanelValues
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    study: str
    target: str  # "classes", "number" or "survival"
    classes: tuple[str, ...]  # none for other targets
    column: str | None  # where the classes or numbers came from
    follow_up: FollowUp | None  # or the follow-up that was learnt, or that made the classes
    covariates: tuple[Covariate, ...]
    match: str | None  # the annotation that names the genes
    reading: Mapping[str, str | float]  # the file options that say what values mean, such as `missing`
    genes: tuple[str, ...]  # those that must be measured
    gene_order: int  # a checksum of all the training data's gene ids, in their order
    predictor: Predictor
    screen: Screen
    plugins: Mapping[Author, tuple[str, str]]  # each word's distribution and version
    rivals: Rivals = field(default_factory=Rivals)
    scale: Scale | None = None  # of the values that it was trained on or adapted to, where they had one
    profile: TrainingProfile | None = None  # None if it cannot be adapted
    tested: dict[str, Any] = field(default_factory=dict)  # how its study did on unseen samples
    adapted_from: str = ""  # as in "6 known samples"
    followed_to: float | None = None  # the longest follow-up in its study, which shows a sheet in another unit

    @property
    def panel(self) -> tuple[str, ...]:
        """The genes that the models read. A step such as `normalize` can need more: see `genes`."""
        return tuple(self.genes[column] for column in self.predictor.input_columns())

    def can_fill(self, absent: Mask) -> bool:
        """Whether a step that looks across genes would do nearly the same without these."""
        log_map, amounts = self.screen.log_map, np.abs(np.nan_to_num(self.screen.typical))
        if self.predictor.transform and absent[self.predictor.input_columns()].mean() > MOST_ABSENT:
            return False
        # A few genes can hold most of a library's reads.
        heavy = bool(log_map and log_map.knee) and amounts[absent].sum() > MOST_ABSENT * amounts.sum()
        return not (self.predictor.normalizes and (absent.mean() > MOST_ABSENT or heavy))

    def lacks_panel(self, measured: Mask) -> Mask:
        """`measured` is samples x `genes`."""
        return measured[:, self.predictor.input_columns()].sum(axis=1) < max(self.screen.panel_values / 2, 1)

    def score(
        self, unseen: Unseen, absent: Mask | None = None, *, one_file: bool = False, witnessed: Floats | None = None
    ) -> Scored:
        """The matrix has the columns of `genes`. Those marked `absent` hold NaN, and are filled from training.

        The samples of `one_file` share their scale and their gene ids, so the evidence against those adds up.
        `witnessed` is what `InputCheck.witnessed` finds in the samples' whole file.
        """
        given, screen, predictor = frozen(unseen.matrix), self.screen, self.predictor
        measured = ~np.isnan(given)
        panel = self._panel_values(replace(unseen, matrix=self._filled(given, absent)))
        predictions, notes = predictor.predictions(panel, unseen.covariates), list(panel.notes)
        if absent is not None:
            notes.append(f"{counted(int(absent.sum()), 'absent gene')} took a typical value, in every sample.")

        faults = {
            SPARSE: predictor.normalizes & (measured.sum(axis=1) < screen.input_values / 2),
            FLAT: screen.is_flat(given),
            MISSING: self.lacks_panel(measured),
        }
        sound = ~np.any(list(faults.values()), axis=0)
        if screen.check:
            witnessed = screen.check.witnessed(given, self.genes) if witnessed is None else witnessed
            if screen.check.log_map is None:
                witnessed = _as_logs(witnessed, unseen)
            if predictor.alignment and not self.classes and unseen.reference is None:
                is_known = screen.check.on_known_platform(witnessed[0], one_file)
                predictions = predictions.withholding(predictions.given & ~is_known, NO_LEVEL)
            verdict = screen.check.judge(witnessed, sound, one_file)
            predictions = predictions.withholding(verdict.unlike, np.where(verdict.other_scale, OTHER_SCALE, UNLIKE))
            if one_file and sound.any() and verdict.unlike[sound].all():
                notes.append(_WRONG_SCALE if verdict.other_scale[sound].mean() > 0.5 else _WRONG_IDS)
            elif one_file and sound.any() and not (verdict.checked or predictor.laboratory):
                notes.append(_UNCHECKED_COHORT if predictor.alignment else _UNCHECKED)
        if predictor.laboratory and screen.ranges:
            is_far = screen.ranges.exceeded(predictor.laboratory.logs(given))
            predictions = predictions.withholding(is_far, OUT_OF_RANGE)
            if is_far.any():
                notes.append(_FAR_FROM_LABORATORY.format(meaning(predictor.laboratory.scale)))
        predictions = predictions.withholding(screen.is_flat(given, predictor.floor), OTHER_SCALE)
        if unseen.covariates is not None:
            faults[ODD_COVARIATE] = predictor.scaling.is_incredible(unseen.covariates)
        for reason, faulty in faults.items():
            predictions = predictions.withholding(faulty, reason)
        if (predictions.reasons == NO_LEVEL).any():
            notes.append(_ONLY_A_SCORE)
        return Scored(predictions, panel, tuple(notes))

    def _filled(self, given: Floats, absent: Mask | None) -> Floats:
        log_map = self.screen.log_map
        if absent is None or log_map is None or self.predictor.transform:  # the others mind the gaps themselves
            return given
        return np.where(absent, log_map.expected(given, self.screen.typical), given)

    def _panel_values(self, unseen: Unseen) -> PanelValues:
        predictor = self.predictor
        try:
            return predictor.panel_values(predictor.prepared(unseen))
        except PluginFault:
            raise
        except Mistake as mistake:
            raise Mistake(f"The model cannot prepare this data. {mistake.message}", _AS_IN_TRAINING) from mistake


def _as_logs(witnessed: Floats, unseen: Unseen) -> Floats:
    logs, cohorts = witnessed.copy(), np.zeros(len(unseen.matrix), int) if unseen.cohorts is None else unseen.cohorts
    for cohort in np.unique(cohorts):
        rows = cohorts == cohort
        logs[:, rows] = [log_values(one, unseen.scales[cohort] or "log") for one in witnessed[:, rows]]
    return logs
