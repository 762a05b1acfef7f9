"""How many fits this machine can hold at once."""

from annlang.engine.machine import free_memory
from annlang.engine.samples import Samples
from annlang.language.plan import Recipe, Select, Train
from annlang.language.statements import with_options
from annlang.plugin import Aligner, Backend, Encoder, Mistake, Prepare
from annlang.plugin.guard import Author

_BYTES = 4
_WIDEST_CODE = 3


def estimate(recipe: Recipe, samples: Samples) -> int:
    """The peak bytes of one fit, roughly and from above, as if no selection made a stage smaller."""
    count, genes = samples.matrix.shape
    classes = len(samples.task.classes.names)
    actions = [choice.action for step in recipe.steps if step.span for choice in step.choices]
    coded = any(isinstance(action, Encoder | Select) for action in actions)
    inputs = genes * (_WIDEST_CODE if coded else 1)
    schemes = [action.scheme for action in actions if isinstance(action, Train) and action.scheme]
    models = max(scheme.repeats * (count if scheme.folds == "loo" else min(scheme.folds, count)) for scheme in schemes)
    copies = 1 + min(2, sum(isinstance(action, Prepare | Aligner) for action in actions))
    copies *= 2 if recipe.needs_inner_loop else 1
    values = count * (copies * genes + 2 * inputs)
    span = 6 * min(count, inputs) ** 2
    votes = (len(recipe.segments) + 3) * models * count * classes
    return _BYTES * (values + span + votes) + _largest_committee(recipe, count, inputs, models)


def _largest_committee(recipe: Recipe, samples: int, inputs: int, models: int) -> int:
    backends: list[Backend] = []
    largest = 0
    for step in recipe.steps:
        actions = [choice.action for choice in step.choices]
        backends = [action for action in actions if isinstance(action, Backend)] or backends
        for action in actions:
            if isinstance(action, Train):
                for word in backends:
                    with Author.of(word).guarded():
                        largest = max(largest, int(with_options(word, action.options).memory(samples, inputs, models)))
    return largest


def fits_at_once(recipe: Recipe, samples: Samples) -> int:
    needed, free = estimate(recipe, samples), free_memory()
    if needed > free:
        raise Mistake(
            f"This study needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free.",
            "Use fewer models, hidden units or genes, or a larger machine.",
        )
    return free // needed
