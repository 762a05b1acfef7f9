"""The analyses that follow the accuracy, in a run's report and in an external validation's."""

from collections.abc import Iterator, Sequence

from annlang.blocks import Block, Heading
from annlang.results import added_value, aim, ratios, rivals, subgroups, usefulness
from annlang.targets.evaluation import Evaluation
from annlang.targets.outcome import Outcome


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    """Each shows only what applies."""
    yield from aim.blocks(outcome, evaluations)
    yield from rivals.blocks(outcome, evaluations)
    yield Heading("Covariates" if evaluations and evaluations[0].covariates else "Hazard ratio")
    yield from added_value.blocks(outcome, evaluations)
    yield from ratios.blocks(outcome, evaluations)
    yield from usefulness.blocks(outcome, evaluations)
    yield from subgroups.blocks(outcome, evaluations)
