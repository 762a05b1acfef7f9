"""Whether the genes add anything to the covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from annlang.blocks import Answer, Block, Method, Table, identifier, number, p_value
from annlang.blocks.wording import Interval, and_list, p_text, sentences, verdict, with_interval
from annlang.stats.comparisons import LOWER_INFLATION, added_value
from annlang.stats.discrimination import compares_within_folds
from annlang.targets.evaluation import Evaluation, once
from annlang.targets.outcome import Outcome
from annlang.targets.predictions import Predictions


@dataclass(frozen=True)
class AddedValue:
    measure: str
    covariates_alone: float
    with_genes: float
    difference: float
    interval: Interval
    p: float  # two-sided, and 1 where the genes do no better: below 0.05 exactly where the interval lies above 0


def covariates_alone(evaluation: Evaluation) -> Predictions | None:
    """None where no sample has a covariate, as that model could then only guess."""
    values = evaluation.covariate_values
    return None if values is None or np.isnan(values).all() else evaluation.variants.get("covariates")


@once
def facts(evaluation: Evaluation) -> AddedValue | None:
    """Within folds, as pooling would break a categorical covariate's ties by fold, and so against it."""
    task, design, covariates = evaluation.task, evaluation.design, covariates_alone(evaluation)
    if covariates is None:
        return None
    without, both = (
        task.discrimination(one.votes, design, within_folds=True) for one in (covariates, evaluation.predictions)
    )
    if without is None or both is None:
        return None
    measure, added = task.discrimination_name, added_value(both, without, task.chance_discrimination)
    if measure == "AUC" and compares_within_folds(design) and design.cohorts is None:
        measure = "AUC within folds"
    return AddedValue(measure, without.value, both.value, added.difference, added.interval, added.p)


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    if not (found := {one: added for one in evaluations if (added := facts(one))}):
        return
    names = and_list([covariate.name for covariate in evaluations[0].covariates], 3)
    results = [
        f"In {one.place}, the {added.measure} was {added.covariates_alone:.2f} with the covariates alone and "
        f"{added.with_genes:.2f} with the genes too, a difference of "
        f"{with_interval(added.difference, added.interval, '+.3f')}"
        + (f", with {p_text(added.p)}." if added.p < 1 else ".")
        for one, added in found.items()
    ]
    short = verdict([added.interval[0] > 0 for added in found.values()])
    yield Answer(f"Do the genes add to {names}?", short, sentences(*results))
    yield from map(Method, results)
    if any(one.design.has_random_folds for one in found):
        yield Method(
            f"For its lower limit and p, the cross-validated variance was {LOWER_INFLATION} times the textbook's."
        )
    rows = (
        {
            "Tested in": identifier(cohort.name),
            "Covariates alone": number(added.covariates_alone, ".2f"),
            "With the genes": number(added.with_genes, ".2f"),
            "Difference": number(added.difference, "+z.3f", added.interval),
            "p": p_value(added.p),
        }
        for one in found
        for cohort in one.by_cohort
        if (added := facts(cohort))
    )
    caption = f"The {outcome.task.discrimination_name} in each {evaluations[0].cohort_column}, with 95% intervals."
    yield Table("added-value-by-cohort", caption, rows, saved=True)
