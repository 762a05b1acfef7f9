"""The one function that runs a recipe: samples in, fitted stages out.

The final model, every outer fold, every permutation and the scikit-learn classifier all call it, each with its own
training samples and no others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from annlang.engine.place import Place
from annlang.engine.samples import Samples
from annlang.engine.stage import Stage
from annlang.engine.steps import Narrowing, Objection, Runner, State
from annlang.language.core_words import RoundRobin
from annlang.language.plan import Choice, Recipe, Step
from annlang.model.predictor import Predictor
from annlang.plugin import Floats, Mistake
from annlang.plugin.training import Map


@dataclass(frozen=True)
class Candidate:
    """One value of a list, or one combination of several."""

    label: str
    genes: int
    single_model_error: float


@dataclass(frozen=True, eq=False)
class FittedStage:
    statement: str
    stage: Stage
    predictor: Predictor
    scheme: RoundRobin
    narrowings: tuple[Narrowing, ...]  # those since the stage before
    choices: tuple[Choice, ...]  # the one that won, for each step
    candidates: tuple[Candidate, ...]  # none without lists

    @property
    def chosen(self) -> str:
        return _label(self.choices)


@dataclass(frozen=True, eq=False)
class Fit:
    stages: tuple[FittedStage, ...]
    limits: Floats | None  # for each class, under `reject`

    @property
    def last(self) -> FittedStage:
        return self.stages[-1]

    @property
    def forced(self) -> bool:
        """Whether a selection went on despite an objection."""
        return any(narrowing.forced for stage in self.stages for narrowing in stage.narrowings)


def fit(recipe: Recipe, samples: Samples, place: Place, *, final: bool = True, parallel_map: Map = map) -> Fit:
    """The final fit is monitored, and stops at a selector's objection; any other fit must give an answer."""
    every_gene = np.arange(samples.matrix.shape[1])
    state = State(samples.matrix, every_gene, every_gene)
    stages = []
    for position, steps in enumerate(recipe.segments):
        runner = Runner(recipe, samples, place.at("stage", position), final, parallel_map)
        earlier_narrowings = len(state.narrowings)
        state, choices, candidates = _best(runner, state, steps)
        stage = state.stage
        assert stage is not None
        predictor = Predictor(
            len(every_gene), state.preparation, stage.genes, stage.encoding, stage.committee, len(samples.classes)
        )
        narrowings = state.narrowings[earlier_narrowings:]
        stages.append(FittedStage(steps[-1].text, stage, predictor, state.scheme, narrowings, choices, candidates))
    return Fit(tuple(stages), stages[-1].stage.limits(recipe.reject) if recipe.reject else None)


def _best(
    runner: Runner, start: State, steps: Sequence[Step]
) -> tuple[State, tuple[Choice, ...], tuple[Candidate, ...]]:
    """The candidate whose single models err least; ties go to fewer genes, then to the first listed."""
    objections: list[Objection] = []
    candidates: list[Candidate] = []
    best = None
    for choices, state in _outcomes(runner, start, steps, (), objections):
        if all(len(step.choices) == 1 for step in steps):
            return state, choices, ()
        assert state.stage is not None
        candidates.append(Candidate(_label(choices), len(state.genes), state.stage.single_model_error))
        if min(candidates, key=lambda candidate: (candidate.single_model_error, candidate.genes)) is candidates[-1]:
            best = state, choices
    if best is None:
        raise objections[0]
    return *best, tuple(candidates)


def _outcomes(
    runner: Runner, state: State, steps: Sequence[Step], taken: tuple[Choice, ...], objections: list[Objection]
) -> Iterator[tuple[tuple[Choice, ...], State]]:
    if len(taken) == len(steps):
        yield taken, state
        return
    step = steps[len(taken)]
    shared: dict[object, object] = {}
    for choice in step.choices:
        try:
            after = runner.apply(state, step, choice.action, shared)
        except Objection as objection:
            objections.append(objection)
            continue
        except Mistake as mistake:
            raise mistake.at(step.span) from mistake.__cause__
        yield from _outcomes(runner, after, steps, (*taken, choice), objections)


def _label(choices: Sequence[Choice]) -> str:
    return ", ".join(choice.label for choice in choices if choice.label)
