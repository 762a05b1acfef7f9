"""Kaplan-Meier curves of the predicted groups."""

import numpy as np

from annlang.output.report.sheet import GUIDE, MARGIN, Key, Sheet, in_percent
from annlang.output.report.style import GREY, SMALL, fitted, widest
from annlang.output.report.subject import Subject
from annlang.results.figures import KaplanMeier
from annlang.results.wording import p_text

_MOST_AT_RISK_ROWS = 10


def survival(subject: Subject) -> Sheet | None:
    figures = subject.summary.survival
    if figures is None or not figures.groups:
        return None
    sheet, groups = Sheet("Survival of the predicted groups", 5.0), figures.groups
    names = [fitted(name, 1.1, SMALL) for name in groups]
    left = max(0.7, MARGIN + widest(names, SMALL) + 0.2)
    width = sheet.width - left - 0.25
    axes = sheet.axes(left, 0.12, width, 2.2, "Follow-up time, in the data's unit", "Free of the event")
    keys: list[Key] = []
    for name, group in groups.items():
        times, shares, colour = (
            np.array([0, *group.times]),
            np.array([1, *group.survival]),
            subject.colour_of[name],
        )
        axes.step(times, shares, where="post", color=colour, linewidth=1.2)
        levels = shares[np.searchsorted(times, group.censored_at, "right") - 1]
        axes.plot(group.censored_at, levels, "|", color=colour)
        keys.append((f"Predicted {fitted(name, 1.5)}", {"color": colour, "linewidth": 1.2}))
    if figures.horizon is not None:
        axes.axvline(figures.horizon, **GUIDE)
        keys.append(("Horizon", GUIDE))
    end = max(group.times[-1] for group in groups.values()) * 1.02 or 1.0
    axes.set(xlim=(0, end), ylim=(0, 1.02))
    axes.locator_params(axis="x", nbins=8)
    in_percent(axes.yaxis)

    if len(groups) <= _MOST_AT_RISK_ROWS:
        ticks = [tick for tick in axes.get_xticks() if tick <= end]
        sheet.text(left - 0.18, sheet.bottom, "At risk", SMALL, ha="right", color=GREY)
        for name, group in zip(names, groups.values(), strict=True):
            sheet.bottom += 0.12
            sheet.text(left - 0.18, sheet.bottom, name, SMALL, ha="right")
            for tick in ticks:
                sheet.text(left + tick / end * width, sheet.bottom, f"{at_risk(group, tick):,}", SMALL, ha="center")
        sheet.bottom += 0.08
    sheet.legend(keys, left)
    test = f" Approximate log-rank test: {p_text(figures.log_rank.p)}." if figures.log_rank else ""
    index = "" if figures.concordance is None else f" Concordance of the votes: {figures.concordance:.2f}."
    sheet.caption = (
        f"Kaplan-Meier curves of {figures.samples:,} samples, grouped by the class that the outer loop gave them, "
        f"so by models that had not seen them. Ticks mark censoring.{test}{index}"
    )
    return sheet


def at_risk(group: KaplanMeier, time: float) -> int:
    """How many are still followed at a time."""
    return [*group.at_risk, 0][np.searchsorted(group.times, time)]
