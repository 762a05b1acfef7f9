"""What the intervals are for, and how they were made."""

from collections.abc import Iterator, Sequence

from annlang.plugin import Numbers
from annlang.targets.evaluation import Evaluation

_FEW_COHORTS = {2: "Two", 3: "Three"}


def methods(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    for one in evaluations:
        design = one.design
        if design.cohorts is not None:
            overlap = f", and were at least {design.inflation:g} times the textbook's" if one.cross_validated else ""
            weights = " (R² by sum of squares)" if isinstance(one.task.target, Numbers) else ""
            yield (
                f"In {one.place}, figures were means over the cohorts, weighted by size{weights}. "
                "Their variances came from a random-effects meta-analysis (the moment estimator of DerSimonian and "
                f"Kacker){overlap}."
            )
        elif one.cross_validated:
            repeats = (
                "Figures, and each sample's influence on them, were averaged over the repeats. " if one.repeated else ""
            )
            cut_off = ", and that of the cut-off was added" if design.cut_off_error else ""
            yield (
                f"{repeats}As the folds share training samples, the textbook variance of each cross-validated figure "
                f"and test was multiplied by {design.inflation:g}{cut_off}. The intervals are for the final model on "
                "new samples of the same population."
            )
            if merit := one.task.discrimination(one.predictions.votes, design):
                yield (
                    f"As the final model has more samples than a fold's, the {one.task.discrimination_name}'s upper "
                    f"limit took {merit.headroom:g} times the standard error."
                )
    if any(len(set(one.design.groups.tolist())) < len(one) for one in evaluations):
        yield "Related samples formed one cluster in every variance."


def reach_of_cohorts(evaluation: Evaluation) -> str:
    """What the interval of a mean over cohorts does and does not tell."""
    if evaluation.design.cohorts is None:
        return ""
    count = len(evaluation.by_cohort)
    text = f"The overall interval is for the mean of these {count}, and a new one may lie outside it."
    if count in _FEW_COHORTS:
        text += f" {_FEW_COHORTS[count]} are too few to tell how much the result varies from one to the next."
        if evaluation.cross_validated:
            text += " The final model learnt from all of them, and so may do better than those that were tested."
    return text
