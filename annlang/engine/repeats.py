"""How often the outer loop is repeated where the study does not say. It never depends on a clock or the machine."""

import math

from annlang.language.plan import Recipe, Select, Train
from annlang.stats.splits import INNER_FOLDS

FOLDS, MOST_REPEATS = 10, 10
PREDICTIONS = 2_000  # with so many in all, the choice of folds moves an error by less than a point
BUDGET = 5e9  # values that are read, in the sense of `_work`: about half a minute on one core


def default_repeats(recipe: Recipe, samples: int, genes: int) -> int:
    affordable = BUDGET // (FOLDS * _work(recipe, samples, genes))
    return max(1, int(min(MOST_REPEATS, math.ceil(PREDICTIONS / samples), affordable)))


def repeats_for_curves(recipes: list[Recipe], samples: int, genes: int) -> int:
    """The curves have a budget of their own, so that they do not change the headline."""
    return max(1, int(BUDGET // (FOLDS * sum(_work(recipe, samples, genes) for recipe in recipes) or 1)))


def _work(recipe: Recipe, samples: int, genes: int) -> float:
    """Of one fit: the matrix is read once, and each model reads its genes."""
    read, width, models = genes, genes, 1
    for steps in recipe.segments:
        for action in (step.choices[-1].action for step in steps):
            if isinstance(action, Select):
                width = min(width, getattr(action.selector, "keep", None) or width)
            elif isinstance(action, Train) and (scheme := action.scheme):
                models = scheme.repeats * (samples if scheme.folds == "loo" else scheme.folds)
        read += math.prod(len(step.choices) for step in steps) * models * width
    return samples * read * (1 + INNER_FOLDS if recipe.needs_inner_loop else 1)
