"""The final model of a study, as it is saved and carried to new samples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from annlang.data.covariates import Covariate
from annlang.guard import Author, PluginFault, frozen
from annlang.language.target_words import FollowUp
from annlang.model.predictor import PanelValues, Predictor, Unseen
from annlang.model.screen import FLAT, MISSING, OTHER_SCALE, Screen
from annlang.plugin import Mask, Mistake, counted
from annlang.tasks.ballot import Ballot

_WRONG_SCALE = (
    "No answer is given: these values are not on the scale of the training data (such as unlogged against "
    "logged, or counts against ratios). Give them as the study read them, before its own Prepare steps."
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
    genes: tuple[str, ...]  # those that must be measured
    gene_order: int  # a checksum of all the training data's gene ids, in their order
    batches: str | None  # the column of `align by`
    predictor: Predictor
    screen: Screen
    plugins: Mapping[Author, tuple[str, str]]  # each word's distribution and version

    @property
    def panel(self) -> tuple[str, ...]:
        """The genes that the models read. A step such as `normalize` can need more: see `genes`."""
        return tuple(self.genes[column] for column in self.predictor.input_columns())

    def score(self, unseen: Unseen, absent: Mask | None = None, *, one_file: bool = False) -> Scored:
        """The matrix has the columns of `genes`. Those marked `absent` hold NaN, and are filled from training.

        The samples of `one_file` share their scale and their gene ids, so the evidence against those adds up.
        """
        given, predictor, screen = frozen(unseen.matrix), self.predictor, self.screen
        filled = given if absent is None or predictor.alignment else np.where(absent, screen.typical, given)
        measured = ~np.isnan(given[:, predictor.input_columns()])
        try:
            panel = predictor.panel_values(predictor.prepared(replace(unseen, matrix=filled)))
        except PluginFault:
            raise
        except Mistake as mistake:
            hint = "The model prepares the values itself, so give them on the scale of its training data."
            raise Mistake(f"The model cannot prepare this data. {mistake.message}", hint) from mistake
        ballot, notes = predictor.ballot(panel, unseen.covariates), panel.notes
        if absent is not None:
            notes = (*notes, f"{counted(int(absent.sum()), 'absent gene')} took the training median, in every sample.")
        if not (predictor.alignment or predictor.transform):
            off = screen.off_scale(given, panel.values, measured)
            levels = screen.levels(panel.values, measured)
            if one_file and (off.mean() > 0.5 or screen.probe.doubts_batch(given) or screen.shifted_batch(levels)):
                off, notes = np.ones_like(off), (*notes, _WRONG_SCALE)
            ballot = ballot.withholding(off, OTHER_SCALE)
        ballot = ballot.withholding(screen.is_flat(given), FLAT).withholding(screen.lacks_values(measured), MISSING)
        return Scored(ballot, panel, notes)
