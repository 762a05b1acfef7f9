"""The execution plan as a tree, with model counts."""

import math
from dataclasses import dataclass

from rich.tree import Tree

from annlang.engine.repeats import MOST_REPEATS
from annlang.language.core_words import RoundRobin
from annlang.language.plan import Plan, Select, Train
from annlang.output.console import plain
from annlang.plugin import Span, counted, listing


@dataclass(frozen=True)
class _Count:
    """A number of models, times the number of samples for each `loo` involved."""

    fixed: int = 0
    per_sample: int = 0

    def __str__(self) -> str:
        parts = [counted(self.fixed, "model")] if self.fixed else []
        return " plus ".join(parts + ([f"{counted(self.per_sample, 'model')} per sample"] if self.per_sample else []))


def _models(schemes: list[RoundRobin], times: int = 1) -> _Count:
    return _Count(
        times * sum(scheme.folds * scheme.repeats for scheme in schemes if scheme.folds != "loo"),
        times * sum(scheme.repeats for scheme in schemes if scheme.folds == "loo"),
    )


def plan_tree(plan: Plan) -> Tree:
    tree = Tree(plain(plan.title or plan.name or "study", "bold"))
    samples = tree.add(plain("Samples", "bold"))
    if plan.data is None and not plan.cohorts:
        samples.add(plain("data: given when the study is run"))
    words = ("data", "annotate", "match", "labels", "classes", "target", "survival", "covariates", "group", "holdout")
    _add_statements(samples, [*(span for _, span in plan.cohorts), *map(plan.spans.get, words)])
    _add_statements(samples, [span for _, span in plan.samples])
    total = _add_recipe(tree.add(plain("Recipe", "bold")), plan)
    _add_fits(tree.add(plain(f"Fits of the recipe, with seed {plan.seed}", "bold")), plan, total)
    spans = [*(span for _, span in plan.against), *map(plan.spans.get, ("subgroups", "aim"))]
    if any(spans):
        _add_statements(tree.add(plain("Report", "bold")), spans)
    return tree


def _add_recipe(branch: Tree, plan: Plan) -> _Count:
    total, schemes = _Count(), list[RoundRobin]()
    for number, steps in enumerate(plan.recipe.segments, start=1):
        candidates = math.prod(len(step.choices) for step in steps)
        trainings = [choice.action for choice in steps[-1].choices if isinstance(choice.action, Train)]
        # After a list of schemes, any may have won: count the largest.
        schemes = [action.scheme or max(schemes, key=lambda s: _models([s]).fixed) for action in trainings]
        models = _models(schemes, candidates // len(trainings))
        total = _Count(total.fixed + models.fixed, total.per_sample + models.per_sample)
        tuned = f", in {candidates:,} candidates of which the best goes on" if candidates > 1 else ""
        stage = branch.add(plain(f"Stage {number}: {models}{tuned}"))
        for step in steps:
            labels = [choice.label for choice in step.choices]
            remark = "  (the default)" if step.span is None else f"  (tries {listing(labels)})" if labels[1:] else ""
            stage.add(plain(step.text).append_text(plain(remark, "dim")))
    _add_statements(branch, [plan.spans.get(word) for word in ("calibrate", "threshold", "reject")])
    return total


def _add_statements(branch: Tree, spans: list[Span | None]) -> None:
    for span in filter(None, spans):
        branch.add(plain(span.text[span.start - 1 : span.end - 1]))


def _add_fits(branch: Tree, plan: Plan, each: _Count) -> None:
    validate = plan.validate
    branch.add(plain(f"Final model: 1 fit on all training samples, {each}"))
    if validate.folds == "off":
        branch.add(plain("No outer loop, so no error"))
    elif "validate" not in plan.spans:
        branch.add(plain(f"Outer loop: 10 fits, each without its fold, in each of up to {MOST_REPEATS} repeats"))
    elif isinstance(validate.folds, int):
        branch.add(plain(f"Outer loop: {validate.folds * validate.repeats:,} fits, each without its fold"))
    else:
        branch.add(plain(f"Outer loop: 1 fit without each {validate.by or ('group' if plan.group else 'sample')}"))
    points = len(plan.gene_curve) + len(plan.sample_curve)
    further = {
        "Inner loop: the recipe again in folds of each of these fits' samples": plan.recipe.needs_inner_loop,
        "Inner loop: the recipe again in folds of the final model's samples": plan.target_kind == "survival",
        "Inner loop: the same in the outer folds of one repeat, to test survival `at`": plan.recipe.decisions.times
        and validate.folds != "off",
        f"Curves: {counted(points, 'more fit')} in each outer fold": points,
        "Alternatives: the last stage on each list or random panel of `against`, in each fit": plan.against,
        "Added value: the last stage on the covariates alone, in each outer fold": plan.covariates
        and validate.folds != "off",
    }
    for line in filter(further.get, further):
        branch.add(plain(line))
    if plan.permute:
        branch.add(
            plain(
                f"Permutations: the final fit and the outer loop {counted(plan.permute, 'time')} more, on shuffled "
                "labels"
            )
        )
    if isinstance(validate.folds, int) or validate.folds == "off":
        fits = (1 + (0 if validate.folds == "off" else validate.folds * validate.repeats)) * (1 + plan.permute)
        twins = any(
            isinstance(action, Select) and action.selector.needs == "influence" for action in plan.recipe.actions
        )
        besides = ", besides those that selectors train" if twins else ""
        besides += ", besides the further fits above" if any(further.values()) else ""
        besides += ", with one repeat" if "validate" not in plan.spans else ""
        branch.add(
            plain(f"In all: {counted(fits, 'fit')}, {_Count(each.fixed * fits, each.per_sample * fits)}{besides}")
        )
