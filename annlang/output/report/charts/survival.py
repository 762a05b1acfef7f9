"""Follow-up against what was predicted, with a panel for each assessment."""

from collections.abc import Sequence

import numpy as np

from annlang.output.report.assessment import Assessment, places
from annlang.output.report.drawing.chart import DASHED, GUIDE, JOINED_DOTS, MARGIN, Chart, Key, in_percent, whiskers
from annlang.output.report.drawing.style import ACCENT, GREY, NARROW, SMALL, WIDE, class_colours, fitted, widest
from annlang.plugin import Survival
from annlang.results.figures import KaplanMeier, Outlook
from annlang.results.wording import outlook_text, p_text
from annlang.targets.survival import RISK_GROUPS, SurvivalFigures

_MOST_AT_RISK_ROWS = 10
_TIME = "Follow-up time, in the data's unit"


def kaplan_meier(assessments: Sequence[Assessment]) -> Chart | None:
    if not (shown := [(one, one.outlook) for one in assessments if one.outlook]):
        return None
    of_risk = assessments[0].target == Survival.kind
    names = RISK_GROUPS if of_risk else assessments[0].classes
    colour_of, across = dict(zip(names, class_colours(len(names)), strict=True)), min(len(shown), 2)
    chart, top = (
        Chart(f"Survival of the {'risk' if of_risk else 'predicted'} groups", WIDE if across > 1 else 4.6),
        MARGIN,
    )
    for position, (one, outlook) in enumerate(shown):
        top = chart.bottom + 0.1 * bool(position) if position % across == 0 else top
        start, width = position % across * chart.width / across, chart.width / across
        left = start + max(0.7, MARGIN + widest([fitted(name, 0.9, SMALL) for name in names], SMALL) + 0.2)
        test = f": log-rank {p_text(outlook.log_rank.p)}" if outlook.log_rank else ""
        chart.heading(left, top + 0.24, one.name + test, start + width - left - 0.1, position if across > 1 else None)
        _curves(chart, outlook, colour_of, left, top + 0.24, start + width - left - 0.25)
    keys: list[Key] = [
        (f"{name.title()} risk" if of_risk else f"Predicted {fitted(name, 1.5)}", {"color": colour, "linewidth": 1.2})
        for name, colour in colour_of.items()
    ]
    horizon = shown[0][1].horizon
    chart.legend(keys + ([] if horizon is None else [(f"Horizon ({horizon:g})", GUIDE)]), 0.7)
    groups = "risk, cut at the median of its training samples" if of_risk else "class"
    chart.caption = (
        f"Kaplan-Meier curves. A model that had not seen the patient predicted the {groups}. Ticks mark censoring."
    ) + "".join(f" In {one.place}: {outlook_text(outlook, concordance=not of_risk)}." for one, outlook in shown)
    return chart


def _curves(chart: Chart, outlook: Outlook, colour_of: dict[str, str], left: float, top: float, width: float) -> None:
    axes = chart.axes(left, top, width, 2.0, _TIME, "Free of the event")
    for name, group in outlook.groups.items():
        times, shares = np.array([0, *group.times]), np.array([1, *group.survival])
        axes.step(times, shares, where="post", color=colour_of[name], linewidth=1.2)
        levels = shares[np.searchsorted(times, group.censored_at, "right") - 1]
        axes.plot(group.censored_at, levels, "|", color=colour_of[name])
    if outlook.horizon is not None:
        axes.axvline(outlook.horizon, **GUIDE)
    end = max(group.times[-1] for group in outlook.groups.values()) * 1.02 or 1.0
    axes.set(xlim=(0, end), ylim=(0, 1.02))
    in_percent(axes.yaxis)
    if len(outlook.groups) <= _MOST_AT_RISK_ROWS:
        ticks, y = [tick for tick in axes.get_xticks() if tick <= end], top + 2.4
        chart.text(left - 0.18, y, "At risk", SMALL, ha="right", color=GREY)
        for name, group in outlook.groups.items():
            y += 0.12
            chart.text(left - 0.18, y, fitted(name, 0.9, SMALL), SMALL, ha="right")
            for tick in ticks:
                chart.text(left + tick / end * width, y, f"{at_risk(group, tick):,}", SMALL, ha="center")
        chart.bottom = max(chart.bottom, y + 0.08)


def at_risk(group: KaplanMeier, time: float) -> int:
    """How many are still followed at a time."""
    return [*group.at_risk, 0][np.searchsorted(group.times, time)]


def auc_over_time(assessments: Sequence[Assessment]) -> Chart | None:
    areas = {one: one.figures.auc_at for one in assessments if isinstance(one.figures, SurvivalFigures)}
    if not (shown := [one for one in areas if areas[one]]):
        return None
    chart = Chart("Time-dependent AUC", WIDE if len(shown) > 1 else NARROW)
    end = max(area.time for one in shown for area in areas[one]) * 1.1
    lowest = min(0.45, *(area.interval[0] for one in shown for area in areas[one]))
    for axes, one in zip(chart.grid([one.name for one in shown], 1.7, _TIME, "AUC"), shown, strict=True):
        times, values, lows, highs = np.array([(area.time, area.auc, *area.interval) for area in areas[one]]).T
        axes.axhline(0.5, **DASHED)
        axes.plot(*whiskers(times, lows, highs), color=ACCENT, linewidth=0.7)
        axes.plot(times, values, clip_on=False, **JOINED_DOTS)
        axes.set(xlim=(0, end), ylim=(lowest - 0.03, 1))
    chart.caption = (
        f"In {places(shown)}, the chance that a patient who has had the event by a time was given a higher risk than "
        "one who has not, with its 95% interval. The dashed line is guessing."
    )
    return chart
