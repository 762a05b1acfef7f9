"""How the models learnt, and how the values of a list compared."""

import numpy as np
from matplotlib.ticker import MaxNLocator, NullLocator

from annlang.output.report.sheet import MARGIN, Sheet, Style, dots, in_percent, joined
from annlang.output.report.style import ACCENT, GREY, NARROW, SMALL, WIDE, fitted, widest
from annlang.output.report.subject import Subject
from annlang.plugin import counted

_MOST_PANELS = 6
_MOST_CANDIDATES = 30
_LAYERS = 4  # lines of one layer do not darken where they cross
_TRAINING, _VALIDATION = "#7b3294", "#8c8c8c"
_OPTIMISTIC = "These are apparent errors: the same samples helped to choose the genes or settings."


def learning_curves(subject: Subject) -> Sheet | None:
    watched = [
        (number, stage, monitor.training_error, monitor.validation_error)
        for number, stage in enumerate((fitted.stage for fitted in subject.results.evidence.final.stages), start=1)
        if (monitor := stage.monitor)
        and monitor.training_error is not None
        and np.isfinite(monitor.training_error).any()
    ]
    if not watched:
        return None
    shown = watched[-_MOST_PANELS:]
    sheet = Sheet("Error during training", WIDE if len(shown) > 1 else NARROW)
    titles = [f"Stage {number}: {counted(stage.lesson.values.shape[1], 'gene')}" for number, stage, *_ in shown]
    panels = sheet.grid(titles, 1.7, "Epoch", "Summed squared error per sample", 2 if len(shown) == 4 else 3)
    for axes, (_, _, training, validation) in zip(panels, shown, strict=True):
        last = int(np.flatnonzero(np.isfinite(training).any(axis=0))[-1]) + 1
        for curves, colour in ((validation, _VALIDATION), (training, _TRAINING)):
            for layer in np.array_split(curves[:, :last], min(_LAYERS, len(curves))) if curves is not None else ():
                epochs = np.broadcast_to(np.arange(1, last + 1), layer.shape)
                style: Style = {"marker": ".", "markersize": 2} if last < 5 else {}
                width, alpha = (0.3, 0.35) if len(training) > 40 else (0.6, 0.7)
                axes.plot(joined(epochs), joined(layer), color=colour, linewidth=width, alpha=alpha, **style)
        axes.set_xlim(0, last * 1.02)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    highest = max(axes.get_ylim()[1] for axes in panels)
    for axes in panels:
        axes.set_ylim(0, 1.03 * highest)
    sheet.legend([("Training samples", {"color": _TRAINING}), ("Validation samples", {"color": _VALIDATION})])
    sheet.caption = (
        f"A pair of lines is one model of the final fit, for up to {max(len(one[2]) for one in shown):,} models of a "
        "stage; it ends where the model stopped. Validation error that climbs while training error falls is a sign of "
        "overtraining."
        + (f" Only the last {_MOST_PANELS} stages are shown." if len(watched) > len(shown) else "")
        + (" After a selection, the validation samples have helped to choose the genes." if subject.selected else "")
    )
    return sheet


def gene_ladder(subject: Subject) -> Sheet | None:
    stages, fits = subject.summary.stages, subject.results.evidence.final.stages
    held_out = [np.mean(np.sum(~fit.stage.train, axis=1)) for fit in fits]
    ladders = {
        f"Stage {number}": (
            [(one.genes, one.single_model_error * samples) for one in fit.candidates],
            (stage.genes, stage.single_model_apparent_error * samples),
        )
        for number, (fit, stage, samples) in enumerate(zip(fits, stages, held_out, strict=True), start=1)
        if len({one.genes for one in fit.candidates}) > 1
    }
    listed = bool(ladders)
    if not listed:
        if len({stage.genes for stage in stages}) < 2 or np.ptp(held_out) > 1e-6:
            return None
        points = [(stage.genes, stage.single_model_apparent_error * held_out[-1]) for stage in stages]
        ladders = {"The study's stages": (points, points[-1])}
    titles = list(ladders)[-_MOST_PANELS:]
    sheet = Sheet("Misclassifications against the number of genes", WIDE if len(titles) > 1 else NARROW)
    ring: Style = dots(ACCENT, hollow=True, size=10) | {"markerfacecolor": "none"}
    panels = sheet.grid(titles, 1.8, "Number of genes", "Misclassified samples per model")
    for axes, title in zip(panels, titles, strict=True):
        points, chosen = ladders[title]
        genes, mistakes = np.array(points).T
        counts = np.unique(genes)
        axes.plot(counts, [mistakes[genes == count].min() for count in counts], color=ACCENT)
        axes.plot(genes, mistakes, clip_on=False, zorder=3, **dots(ACCENT))
        axes.plot(*chosen, clip_on=False, zorder=3, **ring)
        ticks = [counts[0]]
        for count in counts[1:]:
            if np.log(count / ticks[-1]) > np.log(counts[-1] / counts[0]) * (0.12 if len(titles) < 3 else 0.2):
                ticks.append(count)
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_ylim(np.array([-0.06, 1.08]) * (mistakes.max() or 1))
    sheet.legend([("Chosen" if listed else "Final model", ring)])
    total = f", of about {held_out[-1]:.0f}" if np.ptp(held_out) < 1e-6 else ""
    sheet.caption = (
        f"The mean number of its validation samples{total and total + ','} that a single model gets wrong, for each "
        f"{'number of genes that was tried' if listed else 'stage'}. {_OPTIMISTIC}"
    )
    return sheet


def tuning(subject: Subject) -> Sheet | None:
    """The lists that the gene ladder does not tell apart."""
    sheet, cut = Sheet("The values that were tried"), False
    for number, fit in enumerate(subject.results.evidence.final.stages, start=1):
        if len({one.genes for one in fit.candidates}) == len(fit.candidates):
            continue
        shown = sorted(fit.candidates, key=lambda one: (one.single_model_error, one.genes))[:_MOST_CANDIDATES]
        cut |= len(shown) < len(fit.candidates)
        names = [fitted(one.label, 3.0) for one in shown]
        left, top, pitch = max(MARGIN + widest(names) + 0.15, 0.8), sheet.bottom + 0.2, 0.17
        sheet.text(MARGIN, top - 0.1, f"Stage {number}", weight="bold")
        sheet.text(
            WIDE - MARGIN, top - 0.1, "Chosen in outer folds" * bool(subject.summary.validation), SMALL, ha="right"
        )
        axes = sheet.axes(left, top, WIDE - left - 0.7, pitch * len(shown), x="Error of single models")
        mistakes, folds = [one.single_model_error for one in shown], subject.summary.stages[number - 1].tuning
        axes.hlines(range(len(shown)), 0, mistakes, color=GREY, linewidth=0.5)
        axes.plot(mistakes, range(len(shown)), clip_on=False, **dots(ACCENT, size=5))
        axes.set(xlim=(0, max(mistakes) * 1.08 or 0.1), ylim=(len(shown) - 0.5, -0.5))
        in_percent(axes.xaxis)
        for row, (one, name) in enumerate(zip(shown, names, strict=True)):
            y = top + (row + 0.5) * pitch
            sheet.text(left - 0.08, y, name, ha="right")
            if wins := folds.chosen_in_folds:
                sheet.text(WIDE - MARGIN, y, f"{wins.get(one.label, 0):,} of {sum(wins.values()):,}", ha="right")
    sheet.caption = (
        "How often single models err on their validation samples, for each candidate of a list. The top one went on"
        f"{f', and at most {_MOST_CANDIDATES} are shown' if cut else ''}. {_OPTIMISTIC}"
    )
    return sheet if sheet.figure.axes else None
