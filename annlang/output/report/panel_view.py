"""The panel's values in a run's samples, as its charts need them. What several share is worked out once."""

from functools import cached_property

import numpy as np
import pandas as pd

from annlang.language.plan import Select
from annlang.output.report.drawing.chart import Key, dots
from annlang.output.report.drawing.style import GREY, THIRDS, class_colours
from annlang.output.report.drawing.trees import pearson_tree
from annlang.plugin import Classes, Floats, Indices, Mask, Numbers, Survival, Target, counted
from annlang.results.findings import Findings

MOST_GENES = 100  # as many names as one page holds
MOST_SAMPLES = 1000  # as many as a heat map has pixels for
_EITHER_SIDE = 0.15  # of the values, above and below zero


class PanelView:
    def __init__(self, findings: Findings) -> None:
        self.findings, self.summary, self.roster = findings, findings.summary, findings.roster
        self.stage = findings.evidence.final.last.stage
        self.genes = findings.panel.head(MOST_GENES)
        self.selected = any(isinstance(action, Select) for action in findings.plan.recipe.actions)
        self.rows = np.concatenate([self.roster.training, np.flatnonzero(self.roster.sets == "holdout")])
        self.held_out: Mask = self.roster.sets[self.rows] == "holdout"
        self.outcome, self.labels, self.colour_of = _outcomes(self.roster.target.take(self.rows))
        self.colours = list(self.colour_of.values())
        high_in = self.roster.classes or self.stage.lesson.task.directions
        self.high_in_colour = dict(zip(high_in, class_colours(len(high_in)), strict=True))

    @property
    def outcome_keys(self) -> list[Key]:
        return [(name, dots(colour, "s", size=6)) for name, colour in self.colour_of.items()]

    @property
    def high_in_keys(self) -> list[Key]:
        present, prefix = set(self.genes["class"]), "" if self.roster.classes else "High in "
        return [(prefix + name, dots(one, "s", size=6)) for name, one in self.high_in_colour.items() if name in present]

    def which_genes(self, shown: int) -> str:
        total = len(self.findings.panel)
        if shown == total:
            return f"the panel's {counted(total, 'gene')}"
        return f"the {shown} {'best-ranked' if self._ranked else 'first'} of the panel's {total:,} genes"

    def caution(self, shown: int) -> str:
        """For a picture of the training samples on the first genes of the panel."""
        if not self.selected and not (self._ranked and shown < len(self.findings.panel)):
            return ""
        fair = "; the held-out samples had no part in that" if self.held_out.any() else ""
        return f" These genes were selected on the same training samples, which flatters the picture{fair}."

    @property
    def _ranked(self) -> bool:
        return self.selected or "sensitivity" in self.stage.backend.offers

    @cached_property
    def columns(self) -> Indices:
        """Where each of `genes` stands among the last stage's."""
        return pd.Index(self.findings.model.panel).get_indexer(self.genes["gene"])

    @cached_property
    def values(self) -> Floats:
        """`rows` x `genes`, prepared as for the final model."""
        parts, scores = [self.stage.lesson.values[:, self.columns]], self.findings.scores
        if scores.final:
            held_out = np.searchsorted(scores.by_final_model, self.rows[self.held_out])
            parts.append(scores.final.panel.values[np.ix_(held_out, self.columns)])
        return np.concatenate(parts, dtype=np.float64)

    @cached_property
    def standardised(self) -> Floats:
        return standardise(self.values, ~self.held_out)

    @cached_property
    def clustered(self) -> Indices:
        """The positions in `rows` that the heat map and the dendrogram show."""
        return thinned(self.labels, MOST_SAMPLES)

    @cached_property
    def zero_is_a_reference(self) -> bool:
        """As in log ratios or centred values. Of intensities, the genes' own levels would swamp any correlation."""
        if self.findings.model.predictor.transform:  # its zero is the sample's level, about which the genes keep theirs
            return False
        return bool(min(np.mean(self.values < 0), np.mean(self.values > 0)) >= _EITHER_SIDE)

    @cached_property
    def sample_tree(self) -> Floats:
        as_prepared = np.where(np.isnan(self.values), np.nanmean(self.values, axis=0), self.values)
        return pearson_tree((as_prepared if self.zero_is_a_reference else self.standardised)[self.clustered])


def _outcomes(target: Target) -> tuple[str, Indices, dict[str, str]]:
    """Any target as a few kinds of sample, to colour them by: a heading, each sample's kind and each kind's colour."""
    match target:
        case Classes(labels=labels, names=names):
            return "Class", labels, dict(zip(names, class_colours(len(names)), strict=True))
        case Numbers(values=values):
            heading, colours = "True value", THIRDS
            low, high = np.quantile(values, [1 / 3, 2 / 3], method="lower")
            kinds = 1 * (values > low) + (values > high)
            names = f"Up to {low:g}", f"Above {low:g}, up to {high:g}", f"Above {high:g}"
        case Survival(times=times, events=events):
            heading, colours = "Outcome", (class_colours(2)[0], GREY, class_colours(2)[1])
            time = float(f"{np.median(times[events]):.2g}")
            kinds = np.select([times > time, ~events], [0, 1], 2)
            names = f"No event by time {time:g}", "Censored by then", "Event by then"
    present, labels = np.unique(kinds, return_inverse=True)
    return heading, labels, {names[kind]: colours[kind] for kind in present}


def standardise(values: Floats, by: Mask) -> Floats:
    """By the mean and deviation of some rows. A constant gene is 0 throughout."""
    deviation = np.nanstd(values[by], axis=0)
    return (values - np.nanmean(values[by], axis=0)) / np.where(deviation > 0, deviation, np.inf)


def thinned(labels: Indices, most: int) -> Indices:
    """Positions in class order: all of them, or evenly spaced ones, in each class's share but at least one of each."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    share = min(1.0, most / len(labels))
    counts = [max(1, int(len(rows) * share)) for rows in members]
    return np.concatenate(
        [rows[np.arange(count) * len(rows) // count] for rows, count in zip(members, counts, strict=True)]
    )
