"""The final model of a study, as it is saved and carried to new samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from annlang.guard import Author, frozen
from annlang.language.core_words import ShowSurvival
from annlang.model.predictor import Predictor, within_limits
from annlang.model.screen import FLAT, MISSING, OTHER_SCALE, Screen
from annlang.plugin import Floats, Mask, counted, listing
from annlang.registry import Registry

if TYPE_CHECKING:
    import pandas as pd

TOO_FAR = "the vote is too far from its class"


@dataclass(frozen=True, eq=False)
class Scores:
    votes: Floats  # samples x classes
    poll: Floats  # samples x classes: the share of single models that chose each class
    reasons: np.ndarray  # why each diagnosis is withheld; "" where it is given
    levels: Floats | None = None  # each sample's overall level beside the training data's


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    study: str
    classes: tuple[str, ...]
    column: str | None  # where the training labels came from
    survival: ShowSurvival | None  # or how they were made
    genes: tuple[str, ...]  # those that must be measured
    gene_order: int  # a checksum of all the training data's gene ids, in their order
    predictor: Predictor
    limits: Floats | None  # for each class, under `reject`
    screen: Screen
    plugins: Mapping[Author, tuple[str, str]]  # each word's distribution and version
    registry: Registry  # for reading new data

    @property
    def panel(self) -> tuple[str, ...]:
        """The genes that the classifier reads. A step such as `normalize` can need more: see `genes`."""
        return tuple(self.genes[column] for column in self.predictor.input_columns())

    def score(self, matrix: Floats, absent: Mask | None = None) -> Scores:
        """`matrix` has the columns of `genes`. Those marked `absent` hold NaN, and are filled from training."""
        given = frozen(matrix)
        filled = given if absent is None else frozen(np.where(absent, self.screen.typical, matrix))
        measured = ~np.isnan(given[:, self.predictor.input_columns()])
        prepared = self.predictor.panel_values(filled)
        ballot = self.predictor.ballot(prepared)
        levels = self.screen.levels(prepared, measured)
        doubts = {
            MISSING: self.screen.lacks_values(measured),
            FLAT: self.screen.is_flat(given),
            OTHER_SCALE: self.screen.off_scale(given, prepared, measured),
            TOO_FAR: ~within_limits(ballot.votes, self.limits),
        }
        reasons = np.select(list(doubts.values()), list(doubts), "").astype(object)
        return Scores(ballot.votes, ballot.poll, reasons, levels)

    def predict(self, data: Any, **options: Any) -> "pd.DataFrame":
        """Votes and diagnoses for a file, a DataFrame, an AnnData or a dataset's name.

        The options are `labels`, `column`, `fill_absent_genes`, and a file's `id`, `sheet`, `rows` and `ignore`.
        The table's `attrs` hold "notes" and, with labels, "metrics".
        """
        from annlang.model.predict import predict

        return predict(self, data, **options)

    def save(self, path: str | Path) -> None:
        from annlang.model.archive import save

        save(self, Path(path).expanduser())

    def __repr__(self) -> str:
        panel = counted(len(self.predictor.genes), "gene")
        return f"<annlang model of {listing(self.classes)}: {panel}, {len(self.genes):,} to measure>"
