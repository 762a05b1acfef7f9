"""The steps of one stage, with each value of their lists in turn, and the choice among them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from annlang.engine.steps import Objection, Runner, State
from annlang.language.plan import Step
from annlang.plugin import Mistake
from annlang.stats.estimates import Design, Statistic, standard_error

WITHIN_NOISE = 0.5  # standard errors of a paired difference; Breiman's 1 gives up too much where many genes matter
Combination = tuple[int, ...]  # for each step, the position of one of its choices


@dataclass(frozen=True)
class Candidate:
    """One value of a list, or one combination of several. Its errors are the task's loss."""

    label: str
    genes: int
    single_model_error: float  # in the stage's own round robin, and so optimistic after a selection
    inner_error: float | None  # None under `choose apparent`


@dataclass(frozen=True, eq=False)
class Trial:
    """How a candidate did in the inner loop."""

    genes: float  # the mean over the folds
    error: float
    loss: Statistic | None  # the task's `tuning_loss`


def has_lists(steps: Sequence[Step]) -> bool:
    return any(len(step.choices) > 1 for step in steps)


def choose(
    runner: Runner, start: State, steps: Sequence[Step], trials: Mapping[Combination, Trial]
) -> tuple[tuple[Step, ...], tuple[Candidate, ...]]:
    """The steps with the winner's values alone, and what is known of all candidates.

    Without `trials`, the winner's single models err least. Ties go to fewer genes, and then to the first listed.
    """
    if trials and not runner.final:
        return _only(steps, _smallest_within_noise(trials)), ()
    # The final fit tries them all, for the report, and because a selector may object to some.
    candidates = {}
    for combination, state in each_candidate(runner, start, steps):
        assert state.stage is not None
        label, inner = label_of(_only(steps, combination)), trials[combination].error if trials else None
        candidates[combination] = Candidate(label, len(state.genes), state.stage.single_model_loss, inner)
    if trials:
        winner = _smallest_within_noise({combination: trials[combination] for combination in candidates})
    else:
        winner = min(candidates, key=lambda one: (candidates[one].single_model_error, candidates[one].genes))
    return _only(steps, winner), tuple(candidates.values())


def each_candidate(runner: Runner, state: State, steps: Sequence[Step]) -> Iterator[tuple[Combination, State]]:
    """Candidates share the work of the steps that they have in common. If all are objected to, it raises the first."""
    if not steps:
        yield (), state
        return
    step, objections = steps[0], []
    for position, choice in enumerate(step.choices):
        try:
            for later, last in each_candidate(runner, runner.apply(state, step, choice.action), steps[1:]):
                yield (position, *later), last
        except Objection as objection:
            objections.append(objection)
        except Mistake as mistake:
            raise mistake.at(step.span) from mistake.__cause__
    if len(objections) == len(step.choices):
        raise objections[0]


def label_of(steps: Sequence[Step]) -> str:
    """Of steps with one choice each."""
    return ", ".join(step.choices[0].label for step in steps if step.choices[0].label)


def _smallest_within_noise(trials: Mapping[Combination, Trial]) -> Combination:
    """The fewest genes whose loss is within WITHIN_NOISE standard errors of the least; among those, the least loss."""
    losses = {combination: trial.loss.value if trial.loss else math.inf for combination, trial in trials.items()}
    best = trials[min(losses, key=losses.__getitem__)].loss

    def is_close(loss: Statistic | None) -> bool:
        if best is None or loss is None:
            return best is None
        gap = replace(loss.minus(best), design=Design(best.design.groups))
        return gap.value <= WITHIN_NOISE * standard_error(gap)

    close = [combination for combination, trial in trials.items() if is_close(trial.loss)]
    return min(close, key=lambda combination: (trials[combination].genes, losses[combination]))


def _only(steps: Sequence[Step], combination: Combination) -> tuple[Step, ...]:
    return tuple(replace(step, choices=(step.choices[own],)) for step, own in zip(steps, combination, strict=True))
