"""Whether predicted risks are right (calibration), and what acting on them is worth (the decision curve)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from annlang.blocks import Answer, Block, Heading, Method, Picture, Row, Table, charts, estimated, identifier, number
from annlang.blocks.charts import ACCENT, ALARM, GREY, INK, Axis, Panel, Plot, Series, dots, line
from annlang.blocks.wording import and_list, capitalised, sentences, with_interval
from annlang.plugin import Floats
from annlang.results.added_value import covariates_alone
from annlang.stats.calibration import CalibrationLine
from annlang.targets.evaluation import Evaluation, once, places
from annlang.targets.outcome import MOST_PANELS, Outcome
from annlang.targets.risks import Risks

THRESHOLDS = np.arange(1, 100) / 100
_SAMPLES_IN_A_BIN, _MOST_BINS, _SHORTEST_RANGE = 25, 10, 3
_STRATEGIES = {
    "treat_all": ("Treat all", line(GREY)),
    "covariates": ("Covariates alone", line(ALARM, 1, (4, 2))),
    "model": ("The model", line(ACCENT, 1.5)),
}


@dataclass(frozen=True, eq=False)
class Tested:
    evaluation: Evaluation
    risks: Risks
    line: CalibrationLine
    benefits: Mapping[str, Floats]  # by strategy, at each of THRESHOLDS


@once
def _tested(outcome: Outcome, evaluation: Evaluation) -> list[Tested]:
    without_genes = covariates_alone(evaluation)
    rivals = {one.time: one for one in outcome.risks(evaluation.of(without_genes))} if without_genes else {}
    found = []
    for risks in outcome.risks(evaluation):
        fitted, benefits = risks.line(), {}
        if risks.guides_treatment and 0 < fitted.observed < 1:
            benefits["model"] = risks.net_benefit(THRESHOLDS)
            benefits["treat_all"] = fitted.observed - (1 - fitted.observed) * THRESHOLDS / (1 - THRESHOLDS)
            if risks.time in rivals:
                benefits["covariates"] = rivals[risks.time].net_benefit(THRESHOLDS)
        found.append(Tested(evaluation, risks, fitted, benefits))
    return found


def facts(outcome: Outcome, evaluation: Evaluation) -> dict[str, Any]:
    tested = _tested(outcome, evaluation)
    return {
        "calibration": [{"time": one.risks.time, **vars(one.line)} for one in tested],
        "decision_curve": [
            {"time": one.risks.time, "threshold": threshold, **{name: its[at] for name, its in one.benefits.items()}}
            for one in tested
            if one.benefits
            for at, threshold in enumerate(THRESHOLDS)
        ],
    }


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    if not (tested := [one for evaluation in evaluations for one in _tested(outcome, evaluation)]):
        return
    stated = tested[0].risks.prevalence
    weighted = f"Samples were weighted to a prevalence of {100 * stated:.3g}%." if stated else ""
    lines = [
        (part, risks, risks.line())
        for evaluation in evaluations
        for part in (evaluation, *evaluation.by_cohort)
        for risks in outcome.risks(part)
    ]
    answer = _answer(tested, [(part.name, found) for part, _, found in lines if part not in evaluations])
    yield from (Heading("Risks"), answer, Method(sentences(outcome.calibration_method, weighted, answer.text)))
    rows = [_calibration_row(part.name, risks, found) for part, risks, found in lines]
    caption = (
        "Calibration, with 95% intervals. Perfect risks have a slope of 1 and an intercept of 0. A slope below 1 means "
        "that they are too extreme, one above 1 too cautious, and an intercept above 0 that they are too low."
    )
    within = "Over several cohorts, the slope is that within them." if len(tested[0].risks.design.strata) > 1 else ""
    yield Table("calibration", sentences(caption, within, weighted), rows, saved=True)
    yield Picture("calibration", lambda: _calibration_chart(tested[:MOST_PANELS]))
    if decided := [one for one in tested if one.benefits]:
        yield Method("Net benefit was found at each threshold of risk by Vickers and Elkin's decision curve analysis.")
        yield Table("decision-curve", "", _benefit_rows(decided), saved=True, on_page=False)
        yield Picture("decision-curve", lambda: _decision_chart(decided[:MOST_PANELS], weighted))


def _answer(tested: Sequence[Tested], cohorts: Sequence[tuple[str, CalibrationLine]]) -> Answer:
    """Of several times, each evaluation's first with a fault is told, or else its last. The table has them all."""
    told = {one.evaluation: one for one in tested}
    faulty = {one.evaluation: one for one in reversed(tested) if any(_faults(one.line))}
    texts = list(map(_calibration_text, (told | faulty).values()))
    local: dict[str, dict[str, None]] = {}
    for name, found in cohorts:
        for fault in _faults(found):
            local.setdefault(fault, {})[name] = None
    if local:
        each = [f"{fault} in {and_list(list(names))}" for fault, names in local.items()]
        texts.append(f"Cohort by cohort, they were {'; '.join(each)}.")
    faults = list(dict.fromkeys(fault for one in faulty.values() for fault in _faults(one.line)))
    if "too cautious" in (*faults, *local):
        texts.append("Cautious risks lie too near the average: the high ones should be higher, and the low ones lower.")
    if faults:
        short = capitalised(and_list(faults)) + (f" in {places(list(faulty))}" if len(faulty) < len(told) else "")
    elif local:
        short = "Not in every cohort"
    elif not any(one.line.slope and 0 < one.line.slope.interval[0] < one.line.slope.interval[1] < 3 for one in tested):
        short = "Cannot tell"
    else:
        short = "No clear sign of error"
    return Answer("Are its predicted risks right?", short, sentences(*texts), warns=bool(faults or local))


def _faults(found: CalibrationLine) -> Iterator[str]:
    """Those that the 95% intervals show."""
    for estimate, ideal, above, below in (
        (found.intercept, 0, "too low", "too high"),
        (found.slope, 1, "too cautious", "too extreme"),
    ):
        if estimate and not estimate.interval[0] <= ideal <= estimate.interval[1]:
            yield above if estimate.value > ideal else below


def _calibration_text(tested: Tested) -> str:
    found = tested.line
    slope = (
        f"; the calibration slope was {with_interval(found.slope.value, found.slope.interval, 'z.2f')}"
        if found.slope
        else ""
    )
    faults = f" These risks were {and_list(clear)}." if (clear := list(_faults(found))) else ""
    return (
        f"In {tested.evaluation.place}, the mean predicted chance of {tested.risks.of} was {found.expected:.1%}, and "
        f"{found.observed:.1%} was observed{slope}.{faults}"
    )


def _calibration_row(name: str, risks: Risks, found: CalibrationLine) -> Row:
    return {
        "Tested in": identifier(name),
        "Chance of": risks.of,
        "Predicted": number(found.expected, ".1%"),
        "Observed": number(found.observed, ".1%"),
        "Slope": estimated(found.slope, "z.2f"),
        "Intercept": estimated(found.intercept, "z.2f"),
    }


def calibration_bins(risks: Risks) -> Floats:
    """For each bin: its mean risk, the share observed, and that share's interval."""
    said = risks.predicted[0]  # the mean over repeats would be an ensemble's
    bins = int(np.clip(len(said) // _SAMPLES_IN_A_BIN, 3, _MOST_BINS))
    # Equal risks stay in one bin, or the order of the samples would decide what it holds.
    assigned, found = np.searchsorted(np.sort(said), said) * bins // len(said), []
    for rows in (assigned == one for one in np.unique(assigned)):
        if observed := risks.observed(rows):
            found.append([np.average(said[rows], weights=risks.weights[rows]), observed.value, *observed.interval])
    return np.reshape(found, (-1, 4))


def _calibration_chart(tested: Sequence[Tested]) -> Plot:
    panels = []
    for one in tested:
        bins, said = calibration_bins(one.risks), one.risks.predicted[0]
        series = [charts.DIAGONAL, Series(said, np.full(len(said), -0.035), dots(GREY, "tick", 4))]
        series += charts.with_whiskers(bins[:, 0], bins[:, 1], bins[:, 2:], dots(ACCENT, size=5))
        axes = (Axis(label, (-0.06, 1.02), percent=True) for label in (f"Chance of {one.risks.of}", "Observed"))
        panels.append(Panel(one.evaluation.name, next(axes), next(axes), series))
    caption = (
        "The samples in groups of equal size, by their predicted risk. Each point has its 95% interval, and lies on "
        "the diagonal if the risks are right. The ticks at the foot are single samples."
    )
    caption += " Cross-validation shows its first repeat." if tested[0].evaluation.repeated else ""
    return Plot("Calibration", caption, panels)


def _benefit_rows(tested: Sequence[Tested]) -> Iterator[Row]:
    for one in tested:
        for at, threshold in enumerate(THRESHOLDS):
            benefits = {_STRATEGIES[name][0]: number(its[at]) for name, its in one.benefits.items()}
            yield {
                "Tested in": one.evaluation.name,
                "Time": number(one.risks.time),
                "Threshold": number(threshold),
                **benefits,
            }


def _best_range(tested: Tested) -> str:
    """The longest run of thresholds at which the model beats every other strategy."""
    others = np.max([its for name, its in tested.benefits.items() if name != "model"], axis=0).clip(0)
    best = tested.benefits["model"] > others + 1e-9
    runs = [list(run) for is_best, run in groupby(range(len(best)), best.__getitem__) if is_best]
    if len(longest := max(runs, key=len, default=[])) < _SHORTEST_RANGE:
        return "over no range of thresholds"
    return f"from {THRESHOLDS[longest[0]]:.0%} to {THRESHOLDS[longest[-1]]:.0%}"


def _decision_chart(tested: Sequence[Tested], weighted: str) -> Plot:
    panels = []
    for one in tested:
        series, top = [charts.across(0, "Treat none", line(INK, 0.7, (1, 2)))], 1.08 * one.line.observed
        for name, (label, style) in _STRATEGIES.items():
            if (benefits := one.benefits.get(name)) is not None:
                # A curve stops just after it has left the frame, or it would run along the foot.
                inside = np.append(True, benefits[:-1] > -0.15 * top) | (benefits > -0.15 * top)
                series.append(Series(THRESHOLDS, np.where(inside, benefits, np.nan), style, label))
        x_axis = Axis(f"Threshold for {one.risks.of}", (0, 1), percent=True)
        panels.append(Panel(one.evaluation.name, x_axis, Axis("Net benefit", (-0.15 * top, top)), series))
    ranges = [
        _best_range(one) + (f" ({chr(ord('a') + at)})" if len(tested) > 1 else "") for at, one in enumerate(tested)
    ]
    caption = sentences(
        "A threshold is the risk at which one would treat. The net benefit is the share of patients treated rightly,",
        "less the share treated needlessly times the odds of the threshold, so the highest curve is the best strategy.",
        f"The model's is highest {and_list(ranges)}. These curves have no intervals, so a small lead may be chance.",
        weighted,
        "The numbers are in `tables/decision-curve.csv`.",
    )
    return Plot("Decision curve", caption, panels)
