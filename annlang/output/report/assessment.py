"""One test of a model on samples that it never saw: the outer loop, a holdout or a new file."""

from collections.abc import Sequence
from dataclasses import dataclass

from annlang.plugin import listing
from annlang.results.assessing import Tested
from annlang.results.figures import CohortFigures, Cutting, Outlook, UnseenFigures
from annlang.results.findings import Findings
from annlang.results.stages import tested_in_folds
from annlang.stats.scoring import Scoring
from annlang.targets import Figures
from annlang.targets.task import Measure


@dataclass(frozen=True, eq=False)
class Assessment:
    name: str  # as a heading
    place: str  # in a sentence, after "in"
    tested: Tested
    figures: Figures
    cutting: Cutting | None
    outlook: Outlook | None
    cohorts: list[CohortFigures]

    @classmethod
    def of_unseen(cls, name: str, place: str, tested: Tested, unseen: UnseenFigures) -> "Assessment":
        assert unseen.figures is not None
        return cls(name, place, tested, unseen.figures, unseen.threshold, unseen.survival, unseen.by_cohort)

    @property
    def target(self) -> str:
        return self.tested.target.kind

    @property
    def measure(self) -> Measure:
        return self.tested.task.measure

    @property
    def classes(self) -> tuple[str, ...]:
        return self.tested.task.classes.names

    @property
    def samples(self) -> int:
        return len(self.tested.scoring.groups)

    @property
    def as_cohort(self) -> CohortFigures:
        return CohortFigures(self.name, self.samples, self.figures, self.figures.failure)

    @property
    def in_folds(self) -> bool:
        return self.tested.scoring.folds is not None

    @property
    def repeated(self) -> bool:
        return len(self.tested.ballot.votes) > 1


def assessments_of(findings: Findings) -> list[Assessment]:
    """Of a run's last stage: the outer loop, and then the holdout."""
    summary, roster, found = findings.summary, findings.roster, []
    if summary.headline:
        figures = summary.headline, summary.threshold, summary.survival, summary.by_cohort
        found.append(Assessment("Outer loop", "the outer loop", tested_in_folds(findings.evidence), *figures))
    if summary.holdout and summary.holdout.figures:
        ballot, rule = findings.scores.ballot.as_repeat(), findings.model.predictor.rule
        tested = Tested(roster.target, ballot, Scoring(roster.groups, None), rule).take(roster.sets == "holdout")
        found.append(Assessment.of_unseen("Holdout", "the holdout", tested, summary.holdout))
    return found


def places(assessments: Sequence[Assessment]) -> str:
    """As in "the outer loop and the holdout"."""
    *first, last = [one.place for one in assessments]
    return f"{listing(first, 20)} and {last}" if first else last
