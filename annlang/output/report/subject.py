"""A run's results as the figures need them. What several share is worked out once."""

from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgba_array
from scipy.cluster.hierarchy import linkage

from annlang.language.plan import Select
from annlang.output.report.sheet import Key, dots
from annlang.output.report.style import class_colours
from annlang.plugin import Floats, Indices, counted
from annlang.results.findings import Findings
from annlang.tasks import task_for

MOST_GENES = 100  # as many names as one page holds
MOST_SAMPLES = 1000  # as many as a heat map has pixels for
_EITHER_SIDE = 0.15  # of the values, above and below zero


class Subject:
    def __init__(self, results: Findings) -> None:
        self.results, self.summary, self.roster = results, results.summary, results.roster
        self.stage = results.evidence.final.last.stage
        self.classes = self.roster.classes
        self.colours = class_colours(len(self.classes))
        self.colour_of = dict(zip(self.classes, self.colours, strict=True))
        self.genes = results.panel.head(MOST_GENES)
        self.selected = any(isinstance(action, Select) for action in results.plan.recipe.actions)

    @property
    def class_keys(self) -> list[Key]:
        return [(name, dots(colour, "s", size=6)) for name, colour in self.colour_of.items()]

    def class_cells(self, labels: Indices) -> np.ndarray:
        return (to_rgba_array(self.colours)[labels] * 255).round().astype(np.uint8)

    def which_genes(self, shown: int) -> str:
        total = len(self.results.panel)
        if shown == total:
            return f"the panel's {counted(total, 'gene')}"
        return f"the {shown} {'best-ranked' if self._ranked else 'first'} of the panel's {total:,} genes"

    def caution(self, shown: int) -> str:
        """For a picture of the training samples on the first genes of the panel."""
        if not self.selected and not (self._ranked and shown < len(self.results.panel)):
            return ""
        fair = "; the held-out samples had no part in that" if self.held_out.any() else ""
        return f" These genes were selected on the same training samples, which flatters the picture{fair}."

    @property
    def _ranked(self) -> bool:
        return self.selected or "sensitivity" in self.stage.backend.offers

    @cached_property
    def columns(self) -> Indices:
        """Where each of `genes` stands among the last stage's."""
        return pd.Index(self.results.model.panel).get_indexer(self.genes["gene"])

    @cached_property
    def rows(self) -> Indices:
        """The cohort's training samples, then its held-out samples."""
        return np.concatenate([self.roster.training, np.flatnonzero(self.roster.sets == "holdout")])

    @property
    def labels(self) -> Indices:
        return task_for(self.roster.target).classes.labels[self.rows]

    @property
    def held_out(self) -> np.ndarray:
        return self.roster.sets[self.rows] == "holdout"

    @cached_property
    def values(self) -> Floats:
        """`rows` x `genes`, prepared as for the final model."""
        parts = [self.stage.lesson.values[:, self.columns]]
        if self.held_out.any():
            unseen = self.rows[self.held_out]
            final = self.results.scores.final
            assert final is not None
            parts.append(
                final.panel.values[np.searchsorted(self.results.scores.by_final_model, unseen)][:, self.columns]
            )
        return np.concatenate(parts, dtype=np.float64)

    @cached_property
    def standardised(self) -> Floats:
        """By the training samples' mean and deviation. A constant gene is 0 throughout."""
        training = self.values[~self.held_out]
        deviation = np.nanstd(training, axis=0)
        return (self.values - np.nanmean(training, axis=0)) / np.where(deviation > 0, deviation, np.inf)

    @cached_property
    def clustered(self) -> Indices:
        """The positions in `rows` that the heat map and the dendrogram show."""
        return thinned(self.labels, MOST_SAMPLES)

    @cached_property
    def zero_is_a_reference(self) -> bool:
        """As in log ratios or centred values. Of intensities, the genes' own levels would swamp any correlation."""
        return bool(min(np.mean(self.values < 0), np.mean(self.values > 0)) >= _EITHER_SIDE)

    @cached_property
    def sample_tree(self) -> Floats:
        as_prepared = np.where(np.isnan(self.values), np.nanmean(self.values, axis=0), self.values)
        return pearson_tree((as_prepared if self.zero_is_a_reference else self.standardised)[self.clustered])


def thinned(labels: Indices, most: int) -> Indices:
    """Positions in class order: all of them, or evenly spaced ones, in each class's share but at least one of each."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    share = min(1.0, most / len(labels))
    counts = [max(1, int(len(rows) * share)) for rows in members]
    return np.concatenate(
        [rows[np.arange(count) * len(rows) // count] for rows, count in zip(members, counts, strict=True)]
    )


def pearson_tree(rows: Floats) -> Floats:
    """Average linkage on 1 - r. A missing value counts as 0, and a constant row correlates with none."""
    centred = np.nan_to_num(rows)
    centred -= centred.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    return linkage(np.clip(1 - unit @ unit.T, 0, 2)[np.triu_indices(len(rows), 1)].round(9), "average")
