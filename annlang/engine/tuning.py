"""The steps of one stage, with each value of their lists in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from annlang.engine.steps import Objection, Runner, State
from annlang.language.plan import Choice, Step
from annlang.plugin import Mistake

Memory = dict[Any, Any]  # it keeps every state, so that their ids stay unique


@dataclass(frozen=True)
class Candidate:
    """One value of a list, or one combination of several."""

    label: str
    genes: int
    single_model_error: float  # the task's loss


def best_candidate(
    runner: Runner, start: State, steps: Sequence[Step], memory: Memory | None
) -> tuple[State, tuple[Choice, ...], tuple[Candidate, ...]]:
    """The candidate whose single models err least; ties go to fewer genes, then to the first listed."""
    objections: list[Objection] = []
    candidates: list[Candidate] = []
    best = None
    for choices, state in _outcomes(runner, start, steps, (), objections, memory):
        if all(len(step.choices) == 1 for step in steps):
            return state, choices, ()
        assert state.stage is not None
        candidates.append(Candidate(label_of(choices), len(state.genes), state.stage.single_model_loss))
        if min(candidates, key=lambda candidate: (candidate.single_model_error, candidate.genes)) is candidates[-1]:
            best = state, choices
    if best is None:
        raise objections[0]
    return *best, tuple(candidates)


def _outcomes(
    runner: Runner,
    state: State,
    steps: Sequence[Step],
    taken: tuple[Choice, ...],
    objections: list[Objection],
    memory: Memory | None,
) -> Iterator[tuple[tuple[Choice, ...], State]]:
    if len(taken) == len(steps):
        yield taken, state
        return
    step = steps[len(taken)]
    shared = {} if memory is None else memory.setdefault(("shared", id(state)), {})
    for choice in step.choices:
        known, key = {} if memory is None else memory, (id(state), id(choice))
        try:
            after = known[key] = known.get(key) or runner.apply(state, step, choice.action, shared)
        except Objection as objection:
            objections.append(objection)
            continue
        except Mistake as mistake:
            raise mistake.at(step.span) from mistake.__cause__
        yield from _outcomes(runner, after, steps, (*taken, choice), objections, memory)


def label_of(choices: Sequence[Choice]) -> str:
    return ", ".join(choice.label for choice in choices if choice.label)
