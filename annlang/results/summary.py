"""The figures of results.json."""

from collections import Counter
from dataclasses import asdict, fields
from itertools import combinations
from typing import Any

import numpy as np

from annlang.engine.cohort import Cohort
from annlang.engine.permutation import p_value
from annlang.engine.run import Evidence
from annlang.language.plan import Plan
from annlang.language.statements import spell
from annlang.model.model import Model, Scores
from annlang.model.table import assess_unseen
from annlang.plugin import Word
from annlang.results.prognosis import follow_predictions
from annlang.statistics import metrics, survival

FORMAT = 1
Json = dict[str, Any]


def summarise(plan: Plan, cohort: Cohort, evidence: Evidence, model: Model, scores: Scores) -> Json:
    samples, outer = evidence.samples, evidence.outer
    stages = [_stage(evidence, position) for position in range(len(evidence.final.stages))]
    panels = [outcome.panel for outcome in outer.outcomes] if outer else []
    selected = any(stage["selections"] for stage in stages)
    return {
        "format": FORMAT,
        "title": plan.title,
        "samples": len(samples.labels),
        "classes": list(cohort.classes),
        "class_sizes": dict(zip(cohort.classes, np.bincount(samples.labels).tolist(), strict=True)),
        "positive": cohort.classes[1] if len(cohort.classes) == 2 else None,
        "data": {
            "genes": len(cohort.dataset.genes),
            "samples": len(cohort.truth),
            "column": cohort.column,
            "groups": int(samples.groups.max()) + 1 if plan.group or cohort.copies else None,
            "copies": len(cohort.copies),
            "sets": {name: int(np.sum(cohort.sets == name)) for name in ("train", "holdout", "outsider", "unlabelled")},
            "remarks": list(cohort.dataset.remarks),
        },
        "validation": _validation(plan, evidence),
        "guessing_error": metrics.guessing_error(samples.labels),
        "stages": stages,
        "comparisons": _comparisons(evidence),
        "panel": {
            "genes": len(model.predictor.genes),
            "genes_to_measure": len(model.genes),
            "stability": metrics.stability(panels, len(cohort.dataset.genes)) if panels and selected else None,
        },
        "rejection": _rejection(plan, evidence),
        "holdout": _holdout(plan, cohort, scores),
        "permutation": _permutation(evidence),
        "possible_label_mistakes": _suspects(cohort, evidence),
        "survival": _survival(plan, cohort, evidence),
    }


def _validation(plan: Plan, evidence: Evidence) -> Json | None:
    if (outer := evidence.outer) is None:
        return None
    return {
        "scheme": "by" if plan.validate.by else "loo" if plan.validate.folds == "loo" else "folds",
        "by": plan.validate.by,
        "folds": int(outer.folds.max()) + 1,
        "repeats": len(outer.folds),
        "forced_folds": sum(outcome.forced for outcome in outer.outcomes),
    }


def _training_votes(evidence: Evidence) -> np.ndarray:
    """Stages x repeats x training samples x classes."""
    assert evidence.outer is not None
    return evidence.outer.votes[:, :, : len(evidence.samples.labels)]


def _spelt(word: Word) -> str:
    values = ((field.name, getattr(word, field.name)) for field in fields(word))
    return " ".join([word.word, *(f"{name} {spell(value)}" for name, value in values if value is not None)])


def _stage(evidence: Evidence, position: int) -> Json:
    fitted, samples = evidence.final.stages[position], evidence.samples
    stage = fitted.stage
    figures: Json = {
        "statement": fitted.statement,
        "genes": len(stage.genes),
        "models": len(stage.train),
        "error": None,
        "apparent_error": stage.apparent_error,
        "single_model_apparent_error": stage.single_model_error,
        "seconds": round(stage.seconds, 4),
        "encoder": _spelt(stage.encoder),
        "backend": _spelt(stage.backend),
        "selections": [
            {"statement": narrowing.statement, "genes": len(narrowing.genes), "note": narrowing.note}
            for narrowing in fitted.narrowings
        ],
        "tuning": None,
    }
    outcomes = evidence.outer.outcomes if evidence.outer else []
    if fitted.candidates:
        figures["tuning"] = {
            "chosen": fitted.chosen,
            "candidates": [asdict(candidate) for candidate in fitted.candidates],
            "chosen_in_folds": dict(Counter(outcome.chosen[position] for outcome in outcomes).most_common()),
        }
    if outcomes:
        independent = int(samples.groups.max()) + 1
        figures |= metrics.assess(_training_votes(evidence)[position], samples.labels, samples.classes, independent)
        figures["genes_in_folds"] = [outcome.genes[position] for outcome in outcomes]
    return figures


def _comparisons(evidence: Evidence) -> list[Json]:
    if evidence.outer is None:
        return []
    rates = [metrics.mistake_rates(votes, evidence.samples.labels) for votes in _training_votes(evidence)]
    return [
        {"first": first + 1, "second": second + 1}
        | metrics.compare(rates[first], rates[second], evidence.samples.groups)
        for first, second in combinations(range(len(rates)), 2)
    ]


def _rejection(plan: Plan, evidence: Evidence) -> Json | None:
    limits, samples = evidence.final.limits, evidence.samples
    if limits is None or plan.recipe.reject is None:
        return None
    even_split = (1 - 1 / len(limits)) / 2  # the distance of a vote that favours no class
    figures: Json = {
        "percentile": plan.recipe.reject.value,
        "limits": dict(zip(samples.classes, limits.tolist(), strict=True)),
        "cannot_reject": [name for name, limit in zip(samples.classes, limits, strict=True) if limit >= even_split],
        "share_diagnosed": None,
        "error_among_diagnosed": None,
    }
    if evidence.outer:
        diagnosed = evidence.outer.diagnosed[:, : len(samples.labels)]
        figures |= metrics.assess_diagnoses(_training_votes(evidence)[-1], samples.labels, diagnosed)
    return figures


def _holdout(plan: Plan, cohort: Cohort, scores: Scores) -> Json | None:
    outsiders = (cohort.sets == "outsider") & (plan.recipe.reject is not None)
    if not plan.holdout and not outsiders.any():
        return None
    held = cohort.sets == "holdout"
    independent = len(set(cohort.groups[held]))
    return assess_unseen(scores, np.where(held, cohort.labels, -1), outsiders, cohort.classes, independent)


def _permutation(evidence: Evidence) -> Json | None:
    if not (shuffles := evidence.shuffles):
        return None
    wrong = _training_votes(evidence)[-1].argmax(axis=2) != evidence.samples.labels
    return {
        "runs": len(shuffles),
        "p": p_value(int(wrong.sum()), [shuffle.mistakes for shuffle in shuffles]),
        "errors": [shuffle.mistakes / wrong.size for shuffle in shuffles],
        "apparent_errors": [shuffle.apparent_error for shuffle in shuffles],
        "forced_folds": sum(shuffle.forced_folds for shuffle in shuffles),
    }


def _suspects(cohort: Cohort, evidence: Evidence) -> list[Json]:
    if evidence.outer is None:
        return []
    labels, votes = evidence.samples.labels, _training_votes(evidence)[-1]
    models_wrong = 1 - evidence.outer.poll[:, np.arange(len(labels)), labels].mean(axis=0)
    mean_votes = votes.mean(axis=0)
    return [
        {
            "sample": cohort.dataset.samples[cohort.training[row]],
            "truth": cohort.classes[labels[row]],
            "predicted": cohort.classes[mean_votes[row].argmax()],
            "vote": float(mean_votes[row].max()),
            "models_wrong": float(models_wrong[row]),
        }
        for row in metrics.surprising_mistakes(votes, labels)
        if models_wrong[row] >= 0.9
    ]


def _survival(plan: Plan, cohort: Cohort, evidence: Evidence) -> Json | None:
    if cohort.follow_up is None or plan.survival is None or evidence.outer is None:
        return None
    times, events, votes, risks = follow_predictions(cohort, evidence.outer)
    arms = votes.argmax(axis=1)
    test = survival.log_rank(times, events, arms) if events.any() else None
    groups = {}
    for arm in np.unique(arms):
        inside = arms == arm
        at, share = survival.kaplan_meier(times[inside], events[inside])
        groups[cohort.classes[arm]] = {
            "samples": int(inside.sum()),
            "events": int(events[inside].sum()),
            "times": at.tolist(),
            "survival": share.tolist(),
            "censored_at": np.sort(times[inside & ~events]).tolist(),
        }
    return {
        "samples": len(times),
        "horizon": plan.survival.horizon,
        "censored_before_horizon": len(cohort.censored),
        "log_rank": {"statistic": test[0], "p": test[1]} if test else None,
        "concordance": survival.concordance(times, events, risks),
        "groups": groups,
    }
