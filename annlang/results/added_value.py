"""Whether the genes add anything to the covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from annlang.blocks import Answer, Block, Method
from annlang.blocks.wording import Interval, and_list, p_text, sentences, verdict, with_interval
from annlang.targets.evaluation import Evaluation, once
from annlang.targets.outcome import Outcome


@dataclass(frozen=True)
class AddedValue:
    measure: str
    covariates_alone: float
    with_genes: float
    difference: float
    interval: Interval
    p: float  # one-sided


@once
def facts(evaluation: Evaluation) -> AddedValue | None:
    task, without = evaluation.task, evaluation.variants.get("covariates")
    if without is None or (gain := task.gain(without.votes, evaluation.ballot.votes, evaluation.scoring)) is None:
        return None
    return AddedValue(task.gain_measure, gain.without, gain.with_genes, gain.difference, gain.interval, gain.p)


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    if not (found := {one: added for one in evaluations if (added := facts(one))}):
        return
    names = and_list([covariate.name for covariate in evaluations[0].covariates], 3)
    results = [
        f"In {one.place}, the {added.measure} was {added.covariates_alone:.2f} with the covariates alone and "
        f"{added.with_genes:.2f} with the genes too, a difference of "
        f"{with_interval(added.difference, added.interval, '+.3f')}, with a one-sided {p_text(added.p)}."
        for one, added in found.items()
    ]
    short = verdict([added.interval[0] > 0 for added in found.values()])
    yield Answer(f"Do the genes add to {names}?", short, sentences(*results))
    yield from map(Method, results)
