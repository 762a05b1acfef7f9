"""The follow-up of the groups that a model predicts, be they classes or groups of risk."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from annlang.blocks import Answer, Block, Cell, Method, Note, Picture, Row, Table, charts, identifier, number
from annlang.blocks.charts import GREY, MEDIUM, Axis, Panel, Plot, Series, dots, line
from annlang.blocks.wording import UNPROVEN, YES, and_list, median_text, p_text, sentences, verdict, with_interval
from annlang.language.target_words import FollowUp
from annlang.plugin import Floats, Indices, Survival, counted
from annlang.stats.discrimination import concordance
from annlang.stats.estimates import Design, Estimate
from annlang.stats.regression import hazard_ratio
from annlang.stats.splines import to_adjust_for
from annlang.stats.survival import kaplan_meier, log_rank
from annlang.targets.evaluation import Evaluation, once
from annlang.targets.outcome import MOST_PANELS
from annlang.targets.predictions import winners
from annlang.targets.survival import RISK_GROUPS

_MOST_AT_RISK_ROWS = 10


@dataclass(frozen=True)
class SurvivalAt:
    time: float
    survival: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class KaplanMeier:
    samples: int
    events: int
    times: list[float]
    survival: list[float]  # just after each time
    at_risk: list[int]  # just before each time
    censored_at: list[float]
    at: list[SurvivalAt]  # for each of the stated times that the follow-up reaches
    median: float | None  # None where it was not reached
    median_interval: tuple[float | None, float | None]


@dataclass(frozen=True)
class LogRank:
    statistic: float
    p: float


@dataclass(frozen=True)
class SurvivalByGroup:
    samples: int  # patients
    events: int
    horizon: float | None
    censored_before_horizon: int
    log_rank: LogRank | None
    concordance: float | None
    hazard_ratio: Estimate | None  # of two groups: the second against the first
    adjusted_hazard_ratio: Estimate | None  # for the covariates, if there are any
    groups: dict[str, KaplanMeier]


def time_text(time: float, follow_up: FollowUp) -> str:
    unit = follow_up.unit
    return f"{time:g} {unit.removesuffix('s') if time == 1 else unit}" if unit else f"time {time:g}"


def time_label(follow_up: FollowUp) -> str:
    return f"Follow-up ({follow_up.unit or 'in the unit of the sheet'})"


@once
def of_risk_groups(evaluation: Evaluation) -> SurvivalByGroup | None:
    return _by_group(evaluation, RISK_GROUPS, None, None)


def of_predicted_classes(evaluation: Evaluation, named: FollowUp) -> SurvivalByGroup | None:
    """Samples of no known class count too, such as patients who were censored before the horizon."""
    everyone = evaluation.with_unknown or evaluation
    if everyone.follow_up is None or not everyone:
        return None
    return _by_group(everyone, everyone.task.target.names, _class_risks(everyone, everyone.follow_up), named.horizon)


def hazard_ranks(labels: Indices, classes: int, follow_up: Survival) -> Indices:
    """Each class's place by its rate of events, from the lowest."""
    members = (labels == np.arange(classes)[:, None]) & follow_up.known
    hazards = (members @ follow_up.events.astype(float)) / np.maximum(members @ np.nan_to_num(follow_up.times), 1e-9)
    return np.argsort(np.argsort(hazards))


def _class_risks(evaluation: Evaluation, follow_up: Survival) -> Floats:
    """Votes, weighted by the classes' hazard ranks. Like all else, those are learnt without the samples scored."""
    votes, labels, folds = evaluation.predictions.votes, evaluation.task.target.labels, evaluation.design.folds
    if not evaluation.cross_validated or folds is None:
        ranks = evaluation.class_hazard_ranks
        return votes[0] @ (np.arange(votes.shape[2]) if ranks is None else ranks)
    risks = np.empty(folds.shape)
    for repeat, assigned in enumerate(folds):
        for fold in np.unique(assigned):
            ranks = hazard_ranks(np.where(assigned == fold, -1, labels), votes.shape[2], follow_up)
            risks[repeat, assigned == fold] = votes[repeat, assigned == fold] @ ranks
    return risks.mean(axis=0)


def _by_group(
    evaluation: Evaluation, names: Sequence[str], risks: Floats | None, horizon: float | None
) -> SurvivalByGroup | None:
    """Related samples with the same follow-up are one patient, and count once."""
    follow_up = evaluation.follow_up
    if follow_up is None or not len(rows := np.flatnonzero(follow_up.known)):
        return None
    identity = np.column_stack([evaluation.design.groups, follow_up.times, follow_up.events])[rows]
    _, first, patient, copies = np.unique(identity, axis=0, return_index=True, return_inverse=True, return_counts=True)

    def by_patient(values: Floats) -> Floats:
        sums = np.zeros((len(first), *values.shape[1:]))
        np.add.at(sums, patient.ravel(), values[rows])
        return (sums.T / copies).T

    decision_values = by_patient(evaluation.predictions.decision_values.swapaxes(0, 1)).swapaxes(0, 1)
    patients, design = follow_up.take(rows[first]), evaluation.design.take(rows[first])
    if evaluation.lacks_level:
        for cohort in design.strata:
            decision_values[:, cohort, 0] = np.median(decision_values[:, cohort, 1])
    # The curves are of one repeat: mean votes are an ensemble's, which parts the groups better than one model does.
    arms, shown = winners(decision_values), winners(decision_values[0])
    test = log_rank(arms, patients, design) if patients.events.any() else None
    if risks is None:
        index = concordance(decision_values[..., -1], patients, design)
    else:
        index = concordance(by_patient(risks)[None], patients, Design(design.groups))
    ratio = hazard_ratio(arms == 1, patients, design) if test and len(names) == 2 else None
    adjusted, times = None, getattr(evaluation.rule, "at", [horizon] if horizon else [])
    if ratio and evaluation.covariates and evaluation.covariate_values is not None:
        values = evaluation.covariate_values[rows[first]]
        adjusted = hazard_ratio(arms == 1, patients, design, to_adjust_for(values, patients, design.strata))
    return SurvivalByGroup(
        samples=len(first),
        events=int(patients.events.sum()),
        horizon=horizon,
        censored_before_horizon=0 if horizon is None else int(np.sum(~evaluation.task.target.known[rows])),
        log_rank=LogRank(*test) if test else None,
        concordance=index.value if index else None,
        hazard_ratio=ratio,
        adjusted_hazard_ratio=adjusted,
        groups={names[arm]: _kaplan_meier(patients.take(shown == arm), times) for arm in np.unique(shown)},
    )


def _kaplan_meier(patients: Survival, times: Sequence[float]) -> KaplanMeier:
    curve, censored_at = kaplan_meier(patients), np.sort(patients.times[~patients.events])
    median, low, high = curve.median()
    return KaplanMeier(
        samples=len(patients.times),
        events=int(patients.events.sum()),
        times=curve.times.tolist(),
        survival=curve.survival.tolist(),
        at_risk=curve.at_risk.tolist(),
        censored_at=censored_at.tolist(),
        at=[SurvivalAt(time, free.value, free.interval) for time in times if (free := curve.at(time))],
        median=median,
        median_interval=(low, high),
    )


def blocks(found: Mapping[Evaluation, SurvivalByGroup], named: FollowUp, titles: Mapping[str, str]) -> Iterator[Block]:
    """`titles` are what the groups are called in a sentence or a legend."""
    if not found:
        return
    differs = [_differ(its) for its in found.values()]
    # That is blind to which group fares worse.
    as_predicted = [
        differ and (its.concordance or 0) > 0.5 for differ, its in zip(differs, found.values(), strict=True)
    ]
    short = verdict(as_predicted)
    if short == UNPROVEN and any(differs):
        short = "Not as predicted"
        yield Note(
            "The votes order survival no better than chance, so a small log-rank p is no evidence for the model."
        )
    adjusted = [its.adjusted_hazard_ratio for its in found.values() if its.adjusted_hazard_ratio]
    if short == YES and not all(map(_is_clear, adjusted)):
        short = "Perhaps only through the covariates"
    results = [_result(one, its, titles) for one, its in found.items()]
    covariates = and_list([covariate.name for covariate in next(iter(found)).covariates])
    resting = f"The groups rest on {covariates} as well as on the genes." if covariates else ""
    yield Answer("Do its groups differ in survival?", short, sentences(*results, resting))
    strata = ", both stratified by cohort" if any(len(one.design.strata) > 1 for one in found) else ""
    estimators = (
        "The predicted groups' survival was estimated by the Kaplan-Meier method, and compared by the log-rank test "
        f"and by Cox regression with Efron's method for ties{strata}."
    )
    yield Method(sentences(estimators, *results, resting))
    caption = (
        "Each group's Kaplan-Meier estimates, with 95% intervals on the log-log scale. A blank lies beyond the "
        f"group's follow-up.{_first_repeat(found)}"
    )
    rows = [
        {"Group": titles[name], "Tested in": identifier(one.name if len(found) > 1 else ""), **_cells(group, named)}
        for one, its in found.items()
        for name, group in its.groups.items()
    ]
    yield Table("risk-groups", caption, rows, len(rows), page_only=["Patients", "Events"], saved=True)
    yield Picture("survival", lambda: _chart(found, named, titles))


def _first_repeat(found: Mapping[Evaluation, SurvivalByGroup]) -> str:
    repeated = any(one.repeated for one in found)
    return " The groups of cross-validation are its first repeat's; its tests use all repeats." if repeated else ""


def _cells(group: KaplanMeier, named: FollowUp) -> Row:
    low, high = (np.nan if limit is None else limit for limit in group.median_interval)
    median = "{} ({} to {})".format(*map(median_text, [group.median, *group.median_interval]))
    return {
        "Patients": number(group.samples),
        "Events": number(group.events),
        f"Median, {named.unit}" if named.unit else "Median": Cell(
            median_text(None) if np.isnan(low) else median, group.median, (low, high)
        ),
        **{f"Survival at {time_text(at.time, named)}": number(at.survival, ".0%", at.interval) for at in group.at},
    }


def _is_clear(ratio: Estimate) -> bool:
    return not ratio.interval[0] <= 1 <= ratio.interval[1]


def _differ(found: SurvivalByGroup) -> bool:
    return _is_clear(found.hazard_ratio) if found.hazard_ratio else bool(found.log_rank and found.log_rank.p < 0.05)


def _result(evaluation: Evaluation, found: SurvivalByGroup, titles: Mapping[str, str]) -> str:
    counts = [counted(found.samples, "patient"), counted(found.events, "event")]
    if found.censored_before_horizon:
        counts.append(f"{counted(found.censored_before_horizon, 'sample')} censored before the horizon")
    elif unknown := len(evaluation.with_unknown or evaluation) - len(evaluation):
        counts.append(f"counting {unknown:,} outsiders or unlabelled samples that have follow-up")
    if evaluation.lacks_level:
        counts.append("parted at their own median risk, as the laboratory's level is unknown")
    opening = f"In {evaluation.place} ({', '.join(counts)})"
    if found.log_rank is None:
        return f"{opening}, the groups cannot be compared."
    if (ratio := found.hazard_ratio) is None:
        return f"{opening}, the log-rank test gave {p_text(found.log_rank.p)}."
    low, high = (title[0].lower() + title[1:] for title in titles.values())
    adjusted = ""
    if beyond := found.adjusted_hazard_ratio:
        adjusted = f" Adjusted for the covariates, it was {with_interval(beyond.value, beyond.interval, '.2f')}."
    return (
        f"{opening}, the hazard ratio of {high} against {low} was {with_interval(ratio.value, ratio.interval, '.2f')}, "
        f"with a log-rank {p_text(found.log_rank.p)}.{adjusted}"
    )


def _chart(found: Mapping[Evaluation, SurvivalByGroup], named: FollowUp, titles: Mapping[str, str]) -> Plot:
    colours, panels = charts.class_colours(list(titles)), []
    for evaluation, its in list(found.items())[:MOST_PANELS]:
        series, followed = [], {}
        for name, group in its.groups.items():
            times, shares = np.array([0, *group.times]), np.array([1, *group.survival])
            levels = shares[np.searchsorted(times, group.censored_at, "right") - 1]
            series.append(charts.steps(times, shares, line(colours[name]), titles[name]))
            series.append(Series(group.censored_at, levels, dots(colours[name], "tick", 4)))
            followed[name] = np.repeat(group.times, -np.diff([*group.at_risk, 0]))
        if its.horizon is not None:
            series.append(charts.upright(its.horizon, f"Horizon ({its.horizon:g})", line(GREY, 0.7, (4, 2.5))))
        end = max(group.times[-1] for group in its.groups.values()) * 1.02 or 1.0
        title = f"{evaluation.name}: log-rank {p_text(its.log_rank.p)}" if its.log_rank else evaluation.name
        axes = Axis(time_label(named), (0, end)), Axis("Free of the event", (0, 1.02), percent=True)
        panels.append(Panel(title, *axes, series, at_risk=followed if len(followed) <= _MOST_AT_RISK_ROWS else {}))
    caption = "Kaplan-Meier curves. A model that had not seen the patient chose the group. Ticks mark censoring."
    caption += _first_repeat(found)
    return Plot("Survival of the predicted groups", caption, panels, 144, MEDIUM if len(panels) == 1 else None)
