"""All that depends on what is learnt. There is one task for each kind of target."""

from annlang.plugin import Classes, Numbers, Survival, Target
from annlang.targets.classes import ClassFigures, ClassTask
from annlang.targets.numbers import NumberFigures, NumberTask
from annlang.targets.survival import SurvivalFigures, SurvivalTask

AnyTask = ClassTask | NumberTask | SurvivalTask
Figures = ClassFigures | NumberFigures | SurvivalFigures
MEASURES = {Classes.kind: ClassTask.measure, Numbers.kind: NumberTask.measure, Survival.kind: SurvivalTask.measure}


def task_for(target: Target) -> AnyTask:
    match target:
        case Classes():
            return ClassTask(target)
        case Numbers():
            return NumberTask(target)
        case Survival():
            return SurvivalTask(target)
