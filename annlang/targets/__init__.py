"""All that depends on what is learnt.

Each kind of target has a `Task`, which the engine learns and scores by, and an `Outcome`, which reads it from the
sample sheet and supplies its columns, sentences and charts.
"""

from typing import Any

from annlang.language.plan import Plan
from annlang.plugin import Dataset, Mask, Target
from annlang.plugin.errors import placed
from annlang.targets.class_outcome import ClassOutcome
from annlang.targets.numbers import NumberOutcome
from annlang.targets.outcome import Outcome, Truth
from annlang.targets.survival_outcome import SurvivalOutcome
from annlang.targets.task import Task

AnyTask = Task[Any, Any]
OUTCOMES: dict[str, type[Outcome]] = {one.kind: one for one in (ClassOutcome, NumberOutcome, SurvivalOutcome)}


def task_for(target: Target) -> AnyTask:
    return OUTCOMES[target.kind].task(target)


def read_truth(plan: Plan, dataset: Dataset, held_out: Mask) -> Truth:
    with placed(plan.spans.get("target") or plan.spans.get("survival")):
        return OUTCOMES[plan.target_kind].of_study(plan, dataset, held_out).read(dataset)
