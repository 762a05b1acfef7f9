"""How the calls of classes fare: by class, at a cut-off, under `reject`, and against labels that may be wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annlang.blocks import Answer, Block, Cell, Method, Note, Row, Table, identifier, number
from annlang.blocks.charts import class_colours
from annlang.blocks.wording import Interval, percent, sentences, with_interval
from annlang.language.plan import Decisions
from annlang.plugin import Classes, Mask, counted, listing
from annlang.stats import accuracy, metrics
from annlang.stats.estimates import estimate
from annlang.targets.decision import ClassRule
from annlang.targets.evaluation import Evaluation, once, places
from annlang.targets.predictions import Rule, winners

_NEARLY_ALL = 0.9  # of single models
_MOST_CLASSES_IN_TERMINAL = 12


@dataclass(frozen=True)
class ThresholdMetrics:
    """Of two classes, under `calibrate` or `threshold`."""

    cut_off: float  # the final model's: on the positive class's probability, or without `calibrate` its vote
    aim: str | None  # as in "sensitivity 90%"
    prevalence: float  # for the predictive values: the stated one, or else that of these samples
    sensitivity: float | None = None
    sensitivity_interval: Interval | None = None
    specificity: float | None = None
    specificity_interval: Interval | None = None
    positive_predictive_value: float | None = None
    positive_predictive_value_interval: Interval | None = None
    negative_predictive_value: float | None = None
    negative_predictive_value_interval: Interval | None = None


@dataclass(frozen=True)
class Rejection:
    percentile: float
    limits: dict[str, float]
    cannot_reject: list[str]
    share_diagnosed: float | None = None
    error_among_diagnosed: float | None = None


@dataclass(frozen=True)
class DoubtfulLabel:
    sample: str
    truth: str
    predicted: str
    vote: float
    models_wrong: float
    set: str  # "train" or "holdout"


def _wrong(evaluation: Evaluation) -> Mask:
    return evaluation.predictions.calls != evaluation.task.target.labels


def untested_cut_off(target: Classes, rule: Rule, decisions: Decisions) -> ThresholdMetrics | None:
    if not isinstance(rule, ClassRule) or len(target.names) > 2 or (rule.cut_off is None and rule.calibration is None):
        return None
    aim = "{} {}".format(*decisions.threshold.aim) if decisions.threshold else None
    prevalence = (rule.calibration and rule.calibration.prevalence) or float(np.mean(target.labels == 1))
    return ThresholdMetrics(0.5 if rule.cut_off is None else rule.cut_off, aim, prevalence)


@once
def at_cut_off(evaluation: Evaluation) -> ThresholdMetrics | None:
    target = evaluation.task.target
    if (found := untested_cut_off(target, evaluation.rule, evaluation.decisions)) is None:
        return None
    if not evaluation:
        return found
    calibration = getattr(evaluation.rule, "calibration", None)
    stated = calibration.prevalence if calibration else None
    rates = accuracy.rates(evaluation.predictions.calls == 1, target.labels == 1, evaluation.design, stated)
    known: dict[str, Any] = {}
    for name, rate in vars(rates).items():
        if rate and name != "error":
            known |= {name: rate.value, f"{name}_interval": estimate(rate).interval}
    return replace(found, **known)


def _among_diagnosed(evaluation: Evaluation) -> dict[str, Any]:
    given = evaluation.predictions.given
    error = metrics.ratio(int(np.sum(_wrong(evaluation) & given)), int(given.sum()))
    return {"share_diagnosed": float(given.mean()), "error_among_diagnosed": error}


def rejection(classes: Sequence[str], rule: Rule, asked: Decisions, tested: Evaluation | None) -> Rejection | None:
    if asked.reject is None or not isinstance(rule, ClassRule) or rule.limits is None:
        return None
    limits = dict(zip(classes, rule.limits.tolist(), strict=True))
    rejectable = rule.rejectable_classes()
    powerless = [name for label, name in enumerate(classes) if label not in rejectable]
    return Rejection(asked.reject.value, limits, powerless, **(_among_diagnosed(tested) if tested else {}))


def counts(evaluation: Evaluation) -> dict[str, Any]:
    """Of one model on unseen samples. The errors include those that were withheld."""
    wrong, labels, poll = _wrong(evaluation), evaluation.task.target.labels, evaluation.predictions.poll[0]
    found = {"errors": int(wrong.sum()), "errors_withheld": int(np.sum(wrong & ~evaluation.predictions.given))}
    if not evaluation:
        return found | {"poll_errors": None, "single_model_error": None}
    single = float(1 - poll[np.arange(len(labels)), labels].mean())
    return (
        found
        | {"poll_errors": int(np.sum(winners(poll) != labels)), "single_model_error": single}
        | _among_diagnosed(evaluation)
    )


def withheld_text(evaluation: Evaluation) -> str:
    given, wrong = evaluation.predictions.given, _wrong(evaluation)
    if given.all():
        return ""
    parts = (given & ~wrong, given & wrong, ~given, ~given & wrong)
    right, mistaken, withheld, hidden = (f"{round(part.sum() / len(part), 1):,g}" for part in parts)
    caught = f" ({hidden} of those would have been wrong)" if hidden != "0" else ""
    return f"With doubtful calls withheld, {right} were right, {mistaken} wrong and {withheld} withheld{caught}."


def neglected_classes(evaluation: Evaluation) -> list[str]:
    """Small classes, most of whose samples are missed."""
    sizes, rates = np.sum(evaluation.figures.confusion, axis=1), evaluation.figures.per_class
    small = [name for name, size in zip(rates, sizes, strict=True) if 0 < 2 * size <= sizes.max()]
    return [name for name in small if rates[name].sensitivity < 0.5]


def doubtful_labels(evaluations: Sequence[Evaluation]) -> list[DoubtfulLabel]:
    """Of a run: by the votes, as a cut-off makes mistakes on purpose. Held-out samples count too."""
    if not (evaluations and evaluations[0].cross_validated):
        return []
    first = evaluations[0]
    shapes = [(len(first.predictions.votes), len(one)) for one in evaluations]
    wrong = np.hstack(
        [np.broadcast_to(_wrong(one.undecided()), shape) for one, shape in zip(evaluations, shapes, strict=True)]
    )
    rows = np.concatenate([one.rows for one in evaluations])
    labels = np.concatenate([one.task.target.labels for one in evaluations])
    votes = np.concatenate([one.predictions.votes.mean(axis=0) for one in evaluations])
    polls = np.concatenate([one.predictions.poll.mean(axis=0) for one in evaluations])
    models_wrong, names = 1 - polls[np.arange(len(rows)), labels], first.task.target.names
    return [
        DoubtfulLabel(
            first.dataset.samples[rows[one]],
            names[labels[one]],
            names[votes[one].argmax()],
            float(votes[one].max()),
            float(models_wrong[one]),
            "train" if one < len(first) else "holdout",
        )
        for one in metrics.surprising_mistakes(wrong, votes, labels)
        if models_wrong[one] >= _NEARLY_ALL
    ]


def blocks(evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    yield from _cut_off_blocks({one: found for one in evaluations if (found := at_cut_off(one))})
    yield _class_table(evaluations)
    if doubtful := doubtful_labels(evaluations):
        named = [f"{one.sample} ({one.truth}, called {one.predicted})" for one in doubtful[:5]]
        yield Note(
            f"Possible label mistakes: nearly every model disagrees with {counted(len(doubtful), 'label')}"
            f"{', most of all' if len(doubtful) > len(named) else ':'} {listing(named)}. The report's table of "
            "samples marks each one."
        )
    first = evaluations[0]
    if first.cross_validated and first.by_cohort:
        sizes = np.array([np.sum(one.figures.confusion, axis=1) for one in first.by_cohort])
        confined = sizes.max(axis=0) > 0.8 * sizes.sum(axis=0)
        if names := [name for name, is_so in zip(first.task.target.names, confined, strict=True) if is_so]:
            yield Note(
                f"Nearly all samples of {listing(names)} share one `{first.cohort_column}`. The fold without it can "
                "hardly learn the class, which raises the error."
            )


def _class_table(evaluations: Sequence[Evaluation]) -> Table:
    names = evaluations[0].task.target.names
    colours, few = class_colours(names), len(names) <= _MOST_CLASSES_IN_TERMINAL
    # Long names would squeeze the counts out, and the chart of the confusion matrix has them too.
    counted_too = few and sum(map(len, names)) <= 40
    rows: list[Row] = []
    for one in evaluations:
        for (name, rates), calls in zip(one.figures.per_class.items(), one.figures.confusion, strict=True):
            called = {
                f"Called {other}": number(round(count, 1), "g") for other, count in zip(names, calls, strict=True)
            }
            rows.append(
                {
                    "Class": Cell(name, colour=colours[name]),
                    "Tested in": identifier(one.name if len(evaluations) > 1 else ""),
                    "Samples": number(round(sum(calls))),
                    **(called if counted_too else {}),
                    "Sensitivity": number(rates.sensitivity, ".1%"),
                    "Precision": number(rates.precision, ".1%"),
                }
            )
    caption = (
        f"Each class in {places(evaluations)}. Sensitivity is the share of a class that was found, and precision the "
        "share of its calls that were right."
    )
    return Table("class", caption, rows, terminal_rows=len(rows) if few else 0, page_only=["Precision"], saved=True)


def _cut_off_blocks(found: dict[Evaluation, ThresholdMetrics]) -> Iterator[Block]:
    if not found:
        return
    first, stated = next(iter(found.items()))
    positive = first.task.target.names[1]
    support = "probability" if getattr(first.rule, "calibration", None) else "vote"
    aim = f", which was chosen among the training samples for {stated.aim}" if stated.aim else ""
    rule = f"A sample is called {positive} if its {support} is above {stated.cut_off:.3g}{aim}."
    results = [_cut_off_text(one.place, its) for one, its in found.items()]
    short = f"Sensitivity {percent(stated.sensitivity)}, specificity {percent(stated.specificity)}"
    where = f" in {first.place}" if len(found) > 1 else ""
    yield Answer("How does it do at its cut-off?", short + where, sentences(rule, *results))
    yield from map(Method, results)
    yield Table(
        "cut-off",
        f"The calls at the cut-off, with {positive} as the positive class, and with 95% intervals. The predictive "
        "values (PPV and NPV) are the shares of positive and of negative calls that would be right at the prevalence.",
        [
            {
                "Tested in": identifier(one.name),
                "Sensitivity": number(its.sensitivity, ".1%", its.sensitivity_interval),
                "Specificity": number(its.specificity, ".1%", its.specificity_interval),
                "Prevalence": number(its.prevalence, ".1%"),
                "PPV": number(its.positive_predictive_value, ".1%", its.positive_predictive_value_interval),
                "NPV": number(its.negative_predictive_value, ".1%", its.negative_predictive_value_interval),
            }
            for one, its in found.items()
        ],
        saved=True,
    )


def _cut_off_text(place: str, found: ThresholdMetrics) -> str:
    text = (
        f"In {place}, the sensitivity was {with_interval(found.sensitivity, found.sensitivity_interval)} and the "
        f"specificity {with_interval(found.specificity, found.specificity_interval)}."
    )
    if found.sensitivity is None or found.specificity is None:
        return text
    positive = with_interval(found.positive_predictive_value, found.positive_predictive_value_interval)
    negative = with_interval(found.negative_predictive_value, found.negative_predictive_value_interval)
    return (
        f"{text} At a prevalence of {100 * found.prevalence:.3g}%, {positive} of positive calls and {negative} of "
        "negative calls would be right."
    )
