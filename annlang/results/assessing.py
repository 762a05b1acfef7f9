"""Figures that the outer loop, a holdout and `predict` all give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from annlang.language.core_words import Threshold
from annlang.plugin import Classes, Indices, Mask, Target
from annlang.results.figures import CohortFigures, Cutting, Diagnoses, Mistakes, Outlook, UnseenFigures
from annlang.stats import metrics, shares
from annlang.stats.scoring import Scoring
from annlang.targets import AnyTask, Figures, task_for
from annlang.targets.ballot import Ballot, Rule, winners
from annlang.targets.decision import ClassRule


@dataclass(frozen=True, eq=False)
class Tested:
    """Samples with their true target, and what was said of them by models that never saw them."""

    target: Target
    ballot: Ballot  # repeats x samples
    scoring: Scoring
    rule: Rule  # the final model's

    @property
    def task(self) -> AnyTask:
        return task_for(self.target)

    def take(self, rows: Indices | Mask) -> "Tested":
        return Tested(self.target.take(rows), self.ballot.take(rows), self.scoring.take(rows), self.rule)

    def plain(self) -> "Tested":
        """By the votes, before any calibration or cut-off."""
        return replace(self, ballot=Ballot.of(self.ballot.votes), scoring=replace(self.scoring, drift=None))

    def figures(self) -> Figures:
        return self.task.assess(self.ballot, self.scoring, self.rule)

    @property
    def wrong(self) -> Mask:
        """For classes."""
        return self.ballot.calls != self.task.classes.labels


def diagnoses(tested: Tested) -> Diagnoses:
    given = tested.ballot.given
    return Diagnoses(float(given.mean()), metrics.ratio(int(np.sum(tested.wrong & given)), int(given.sum())))


def cutting(target: Target, rule: Rule, tested: Tested | None, threshold: Threshold | None = None) -> Cutting | None:
    """Without samples to test it, only the cut-off itself."""
    if not (isinstance(rule, ClassRule) and isinstance(target, Classes) and len(target.names) == 2):
        return None
    if rule.cut_off is None and rule.calibration is None:
        return None
    parts = [tested.take(target.labels == label) if tested else None for label in (0, 1)]
    cleared, found = (shares.share(~part.wrong, part.scoring) if part and part.wrong.size else None for part in parts)
    prevalence = (rule.calibration and rule.calibration.prevalence) or float(np.mean(target.labels == 1))
    positive = negative = None
    if cleared and found:
        hits, rightly_clear = prevalence * found.value, (1 - prevalence) * cleared.value
        positive = metrics.ratio(hits, hits + (1 - prevalence) * (1 - cleared.value))
        negative = metrics.ratio(rightly_clear, rightly_clear + prevalence * (1 - found.value))
    return Cutting(
        0.5 if rule.cut_off is None else rule.cut_off,
        "{} {}".format(*threshold.aim) if threshold else None,
        prevalence,
        found.value if found else None,
        found.interval if found else None,
        cleared.value if cleared else None,
        cleared.interval if cleared else None,
        positive,
        negative,
    )


def by_cohort(
    tested: Tested, cohorts: Indices, names: Sequence[str], alone: Ballot | None = None
) -> list[CohortFigures]:
    """One model scored each cohort, so its figures need no correction."""
    tested, found = replace(tested, scoring=Scoring(tested.scoring.groups, None)), []
    for cohort in np.unique(cohorts):
        rows = cohorts == cohort
        figures = tested.take(rows).figures()
        lone = replace(tested, ballot=alone).take(rows).figures().value if alone else None
        found.append(CohortFigures(names[cohort], int(rows.sum()), figures, figures.failure, lone))
    return found


def unseen_figures(
    tested: Tested, outsiders_given: Mask, survival: Outlook | None, cohorts: Sequence[CohortFigures] = ()
) -> UnseenFigures:
    """`outsiders_given` says for each sample of another class whether it was given a diagnosis."""
    count, mistakes, classes = len(tested.scoring.groups), None, isinstance(tested.target, Classes)
    if classes:
        labels, poll = tested.task.classes.labels, tested.ballot.poll[0]
        mistakes = Mistakes(
            int(tested.wrong.sum()),
            int(np.sum(tested.wrong & ~tested.ballot.given)),
            int(np.sum(winners(poll) != labels)) if count else None,
            float(1 - poll[np.arange(count), labels].mean()) if count else None,
        )
    return UnseenFigures(
        samples=count,
        undiagnosed=int(np.sum(~tested.ballot.given)),
        outsiders=len(outsiders_given),
        outsiders_rejected=int(np.sum(~outsiders_given)),
        mistakes=mistakes,
        figures=tested.figures() if count else None,
        diagnoses=diagnoses(tested) if count and classes else None,
        threshold=cutting(tested.target, tested.rule, tested) if count else None,
        survival=survival,
        by_cohort=list(cohorts),
    )
