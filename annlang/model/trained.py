"""The final model of a study, as it is saved and carried to new samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from annlang.language.target_words import FollowUp
from annlang.model.levels import normalizes
from annlang.model.predictor import PanelValues, Predictor, Unseen
from annlang.model.rivals import Rivals
from annlang.model.screen import Screen, floor_of
from annlang.plugin import Floats, Mask, Mistake, counted
from annlang.plugin.guard import Author, PluginFault, frozen
from annlang.reading.covariates import Covariate
from annlang.targets.ballot import Ballot

MISSING = "most panel values are missing"
SPARSE = "too many values are missing to normalize it"
FLAT = "all its values are the same"
OTHER_SCALE = "values are on another scale than in training"
UNLIKE = "values do not fit their genes as in training"
ODD_COVARIATE = "a covariate is far outside its training range"
MOST_ABSENT = 0.25

_AS_IN_TRAINING = (
    "Give the values as the study read them, before its own Prepare steps. For another laboratory or platform, "
    "train with `align` (`annlang new --transfer`)."
)
_WRONG_SCALE = (
    "No answer is given: these values are not on the scale of the training data (such as unlogged against "
    f"logged, or counts against ratios), or have the wrong gene ids. {_AS_IN_TRAINING}"
)
_WRONG_IDS = (
    "No answer is given: these genes do not behave as they did in training. Check that the ids have not slipped by a "
    "row or been sorted apart from their values, and that the tissue and the scale are the same. A model for "
    "other laboratories or platforms needs `align` (`annlang new --transfer`)."
)
_UNCHECKED = (
    "annlang could not check that the gene ids and the scale are right: these few values would often pass with their "
    "ids shuffled. A file with more genes or more samples tells more."
)
_UNCHECKED_COHORT = (
    "annlang could not check that the gene ids are right: under `align` only a cohort's correlations show that, "
    "and these tell too little. A file with more genes or more samples tells more."
)


@dataclass(frozen=True, eq=False)
class Scored:
    ballot: Ballot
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
    batches: str | None  # the column of `align by`
    predictor: Predictor
    screen: Screen
    plugins: Mapping[Author, tuple[str, str]]  # each word's distribution and version
    rivals: Rivals = field(default_factory=Rivals)

    @property
    def panel(self) -> tuple[str, ...]:
        """The genes that the models read. A step such as `normalize` can need more: see `genes`."""
        return tuple(self.genes[column] for column in self.predictor.input_columns())

    def can_fill(self, absent: Mask) -> bool:
        """Whether a step that looks across genes would do nearly the same without these."""
        scale, amounts = self.screen.likeness.scale, np.abs(np.nan_to_num(self.screen.typical))
        if self.predictor.transform and absent[self.predictor.input_columns()].mean() > MOST_ABSENT:
            return False
        # A few genes can hold most of a library's reads.
        heavy = bool(scale and scale.knee) and amounts[absent].sum() > MOST_ABSENT * amounts.sum()
        return not (normalizes(self.predictor) and (absent.mean() > MOST_ABSENT or heavy))

    def lacks_panel(self, measured: Mask) -> Mask:
        """`measured` is samples x `genes`."""
        return measured[:, self.predictor.input_columns()].sum(axis=1) < max(self.screen.panel_values / 2, 1)

    def score(
        self, unseen: Unseen, absent: Mask | None = None, *, one_file: bool = False, witnessed: Floats | None = None
    ) -> Scored:
        """The matrix has the columns of `genes`. Those marked `absent` hold NaN, and are filled from training.

        The samples of `one_file` share their scale and their gene ids, so the evidence against those adds up.
        `witnessed` is what `Likeness.witnessed` finds in the samples' whole file, followed by any reference.
        """
        given, screen = frozen(unseen.matrix), self.screen
        measured = ~np.isnan(given)
        panel = self._panel_values(replace(unseen, matrix=self._filled(given, absent)))
        ballot, notes = self.predictor.ballot(panel, unseen.covariates), list(panel.notes)
        if absent is not None:
            notes.append(f"{counted(int(absent.sum()), 'absent gene')} took a typical value, in every sample.")

        faults = {
            SPARSE: normalizes(self.predictor) & (measured.sum(axis=1) < screen.input_values / 2),
            FLAT: screen.is_flat(given),
            MISSING: self.lacks_panel(measured),
        }
        witnessed = screen.likeness.witnessed(given, self.genes) if witnessed is None else witnessed
        count, references = len(given), (0, witnessed.shape[1] - len(given))
        # A reference is not judged, and is of one cohort with the samples.
        sound = np.pad(~np.any(list(faults.values()), axis=0), references)
        cohorts = np.zeros(len(sound), np.intp) if unseen.cohorts is None or references[1] else unseen.cohorts
        verdict = screen.likeness.judge(witnessed, cohorts, sound, one_file)
        if one_file and sound.any():
            if verdict.unlike[sound].all():
                notes.append(_WRONG_SCALE if verdict.other_scale[sound].mean() > 0.5 else _WRONG_IDS)
            elif not screen.likeness.would_notice(witnessed, cohorts, sound):
                notes.append(_UNCHECKED_COHORT if self.predictor.alignment else _UNCHECKED)
        ballot = ballot.withholding(verdict.unlike[:count], np.where(verdict.other_scale, OTHER_SCALE, UNLIKE)[:count])
        ballot = ballot.withholding(screen.is_flat(given, floor_of(self.predictor)), OTHER_SCALE)
        if unseen.covariates is not None:
            faults[ODD_COVARIATE] = self.predictor.scaling.is_incredible(unseen.covariates)
        for reason, faulty in faults.items():
            ballot = ballot.withholding(faulty, reason)
        return Scored(ballot, panel, tuple(notes))

    def _filled(self, given: Floats, absent: Mask | None) -> Floats:
        scale = self.screen.likeness.scale
        if absent is None or scale is None or self.predictor.transform:  # an aligner or `alone` minds the gaps itself
            return given
        return np.where(absent, scale.expected(given, self.screen.typical), given)

    def _panel_values(self, unseen: Unseen) -> PanelValues:
        predictor = self.predictor
        try:
            return predictor.panel_values(predictor.prepared(unseen))
        except PluginFault:
            raise
        except Mistake as mistake:
            raise Mistake(f"The model cannot prepare this data. {mistake.message}", _AS_IN_TRAINING) from mistake
