"""results.json. Keys may be added to a format; none goes or changes its meaning."""

from dataclasses import is_dataclass
from typing import Any

import numpy as np

from annlang.blocks import Report
from annlang.results import accuracy, added_value, aim, panel, ratios, rivals, stages, subgroups, transfer, usefulness
from annlang.results.findings import Findings
from annlang.samples.assignment import SETS
from annlang.targets.evaluation import Evaluation
from annlang.targets.outcome import Outcome

FORMAT = 1
# Every target's results have these keys, empty where they do not apply.
_EMPTY: dict[str, Any] = {
    **{key: [] for key in ("by_cohort", "against", "subgroups", "ratios", "calibration", "decision_curve")},
    **dict.fromkeys(["threshold", "survival", "added_value", "random_panels", "aim"]),
}
_EMPTY_IN_A_RUN: dict[str, Any] = {
    **{"classes": [], "class_sizes": {}, "possible_label_mistakes": []},
    **dict.fromkeys(["positive", "events", "guessing_error", "rejection"]),
}


def run_summary(findings: Findings, report: Report) -> dict[str, Any]:
    """Unless its key says otherwise, a figure is the outer loop's."""
    plan, outcome, tested, holdout = findings.plan, findings.outcome, findings.cross_validation, findings.holdout
    target, rule = findings.evidence.samples.target, findings.model.predictor.rule
    return as_json(
        {
            "format": FORMAT,
            "title": plan.title,
            "target": outcome.kind,
            "samples": len(findings.roster.training),
            **_EMPTY_IN_A_RUN,
            "data": _data(findings),
            "validation": _validation(findings),
            "confounded_with": findings.roster.confounded_with,
            "stages": _stages(findings),
            "comparisons": stages.comparisons(findings),
            "panel": panel.facts(findings),
            **(_analyses(outcome, tested) if tested else _EMPTY),
            **outcome.study_facts(target, rule, plan.recipe.decisions, findings.evaluations),
            "curves": _curves(findings),
            "holdout": None if holdout is None else evaluation_summary(outcome, holdout),
            "permutation": stages.permutation_test(findings),
            "provenance": findings.provenance,
            "answers": report.answers,
            "notes": report.notes,
            "methods": report.methods,
        }
    )


def evaluation_summary(outcome: Outcome, evaluation: Evaluation) -> dict[str, Any]:
    """Of one model on unseen samples: a holdout, or a file given to `predict`."""
    outsiders = evaluation.outsiders_diagnosed
    return as_json(
        {
            "samples": len(evaluation),
            "undiagnosed": np.sum(~evaluation.predictions.given),
            "outsiders": len(outsiders),
            "outsiders_rejected": len(outsiders) - sum(outsiders),
            **(vars(evaluation.figures) if evaluation else {}),
            **_analyses(outcome, evaluation),
        }
    )


def _analyses(outcome: Outcome, evaluation: Evaluation) -> dict[str, Any]:
    found = _EMPTY | outcome.facts(evaluation)
    if not evaluation:
        return found
    cohorts = zip(accuracy.cohort_facts(evaluation), evaluation.by_cohort, strict=True)
    return found | {
        "by_cohort": [own | _comparisons(cohort) for own, cohort in cohorts],
        **_comparisons(evaluation),
        "adapted": transfer.facts(evaluation),
        "aim": aim.facts(outcome, evaluation),
        "subgroups": subgroups.facts(outcome, evaluation),
        "ratios": ratios.facts(outcome, evaluation),
        **usefulness.facts(outcome, evaluation),
    }


def _comparisons(evaluation: Evaluation) -> dict[str, Any]:
    return {"added_value": added_value.facts(evaluation), **rivals.facts(evaluation)}


def _data(findings: Findings) -> dict[str, Any]:
    roster = findings.roster
    by_group: dict[int, list[str]] = {}
    for sample, group in zip(roster.dataset.samples, roster.groups.tolist(), strict=True):
        by_group.setdefault(group, []).append(sample)
    counts = {name: np.sum(roster.sets == name) for name in SETS}
    return {
        "genes": len(roster.dataset.genes),
        "samples": len(roster.sets),
        "column": roster.truth.column,
        "groups": findings.group_count,
        "copies": len({row for kinship in roster.kinships for rows in kinship.sets for row in rows[1:]}),
        "related": [sorted(members) for members in by_group.values() if len(members) > 1],
        "grouped_by": [kinship.cause for kinship in roster.kinships],
        "covariates": [covariate.name for covariate in roster.covariates],
        "sets": {name: count for name, count in counts.items() if count or name != "relative"},
        "remarks": roster.dataset.remarks,
    }


def _validation(findings: Findings) -> dict[str, Any] | None:
    if (outer := findings.evidence.outer) is None:
        return None
    asked = findings.plan.validate
    return {
        "scheme": "by" if asked.by else "loo" if asked.folds == "loo" else "folds",
        "by": asked.by,
        "folds": outer.folds.max() + 1,
        "repeats": len(outer.folds),
        "forced_folds": sum(result.forced for result in outer.results),
    }


def _stages(findings: Findings) -> list[dict[str, Any]]:
    """The last stage's figures are the headline, and so those after any calibration and cut-off."""
    found = [{"error": None} | _with_figures(stage) for stage in stages.stages_of(findings)]
    if (tested := findings.cross_validation) and findings.plan.recipe.decisions.need_inner_loop:
        found[-1] |= vars(tested.figures) | {"before_cut_off": stages.stages_of(findings)[-1].figures}
    return found


def _curves(findings: Findings) -> dict[str, Any] | None:
    curves = stages.curves(findings)
    return curves and {varied: list(map(_with_figures, points)) for varied, points in curves.items()}


def _with_figures(facts: Any) -> dict[str, Any]:
    """The keys of its figures stand among its own."""
    own = dict(vars(facts))
    figures = own.pop("figures")
    return own | (vars(figures) if figures else {})


def as_json(value: Any) -> Any:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
