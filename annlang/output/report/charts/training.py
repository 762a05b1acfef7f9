"""How the models learnt, and how the values of a list compared."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from annlang.output.report.charts.merit import as_measure
from annlang.output.report.drawing.chart import MARGIN, Chart, Style, dots, joined, log_counts, whiskers
from annlang.output.report.drawing.style import ACCENT, GREY, NARROW, SMALL, WIDE, fitted, widest
from annlang.plugin import counted
from annlang.results.figures import Summary
from annlang.results.findings import Findings
from annlang.targets import MEASURES

_MOST_PANELS = 6
_MOST_CANDIDATES = 30
_LAYERS = 4  # lines of one layer do not darken where they cross
_TRAINING, _VALIDATION = "#7b3294", "#8c8c8c"
_OPTIMISTIC = "These figures are apparent: the same samples helped to choose the genes or settings."


def learning_curves(findings: Findings) -> Chart | None:
    watched = [
        (number, stage, monitor.training_error, monitor.validation_error)
        for number, stage in enumerate((fitted.stage for fitted in findings.evidence.final.stages), start=1)
        if (monitor := stage.monitor)
        and monitor.training_error is not None
        and np.isfinite(monitor.training_error).any()
    ]
    if not watched:
        return None
    shown = watched[-_MOST_PANELS:]
    chart = Chart("Error during training", WIDE if len(shown) > 1 else NARROW)
    titles = [f"Stage {number}: {counted(stage.lesson.values.shape[1], 'gene')}" for number, stage, *_ in shown]
    panels = chart.grid(titles, 1.7, "Epoch", "Summed squared error per sample", 2 if len(shown) == 4 else 3)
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
    chart.legend([("Training samples", {"color": _TRAINING}), ("Validation samples", {"color": _VALIDATION})])
    chart.caption = (
        f"A pair of lines is one model of the final fit, for up to {max(len(one[2]) for one in shown):,} models of a "
        "stage; it ends where the model stopped. Validation error that climbs while training error falls is a sign of "
        "overtraining."
        + (f" Only the last {_MOST_PANELS} stages are shown." if len(watched) > len(shown) else "")
        + " After a selection, the validation samples have helped to choose the genes."
        * any(stage.selections for stage in findings.summary.stages)
    )
    return chart


def gene_ladder(findings: Findings) -> Chart | None:
    stages, measure = findings.summary.stages, MEASURES[findings.summary.target]
    held_out = [np.mean(np.sum(~fit.stage.train, axis=1)) for fit in findings.evidence.final.stages]

    def point(genes: int, loss: float, samples: float) -> tuple[int, float]:
        return genes, loss * samples if measure.is_loss else measure.of(loss)

    ends = [point(one.genes, one.single_model_apparent_error, held) for one, held in zip(stages, held_out, strict=True)]
    ladders = {
        f"Stage {number}": ([point(one.genes, one.single_model_error, held) for one in stage.tuning.candidates], end)
        for number, (stage, held, end) in enumerate(zip(stages, held_out, ends, strict=True), start=1)
        if stage.tuning and len({one.genes for one in stage.tuning.candidates}) > 1
    }
    listed = bool(ladders)
    if not listed:
        if len({stage.genes for stage in stages}) < 2 or np.ptp(held_out) > 1e-6:
            return None
        ladders = {"The study's stages": (ends, ends[-1])}
    titles, what = list(ladders)[-_MOST_PANELS:], "misclassifications" if measure.is_loss else measure.name
    chart = Chart(f"Single models' {what} against the number of genes", WIDE if len(titles) > 1 else NARROW)
    ring: Style = dots(ACCENT, hollow=True, size=10) | {"markerfacecolor": "none"}
    label = "Misclassified samples per model" if measure.is_loss else f"Apparent {measure.name}"
    for axes, title in zip(chart.grid(titles, 1.8, "Number of genes", label), titles, strict=True):
        points, chosen = ladders[title]
        genes, values = np.array(points).T
        counts, best = np.unique(genes), np.min if measure.is_loss else np.max
        axes.plot(counts, [best(values[genes == count]) for count in counts], color=ACCENT)
        axes.plot(genes, values, clip_on=False, zorder=3, **dots(ACCENT))
        axes.plot(*chosen, clip_on=False, zorder=3, **ring)
        log_counts(axes, counts, 0.12 if len(titles) < 3 else 0.2)
        if measure.is_loss:
            axes.set_ylim(np.array([-0.06, 1.08]) * (values.max() or 1))
        else:
            axes.set_ylim(values.min() - 0.05, min(1, values.max() + 0.05))
    chart.legend([("Chosen" if listed else "Final model", ring)])
    total = f", of about {held_out[-1]:.0f}," if np.ptp(held_out) < 1e-6 else ""
    shown = (
        f"The mean number of its validation samples{total} that a single model gets wrong"
        if measure.is_loss
        else f"Single models' {measure.name} on their validation samples"
    )
    chart.caption = f"{shown}, for each {'number of genes that was tried' if listed else 'stage'}. {_OPTIMISTIC}"
    return chart


def tuning(summary: Summary) -> Chart | None:
    """The lists that the gene ladder does not tell apart."""
    measure = MEASURES[summary.target]
    lists = {
        number: tried
        for number, stage in enumerate(summary.stages, start=1)
        if (tried := stage.tuning) and len({one.genes for one in tried.candidates}) < len(tried.candidates)
    }
    if not lists:
        return None
    chart = Chart("The values that were tried")
    for number, tried in lists.items():
        shown = sorted(tried.candidates, key=lambda one: (one.single_model_error, one.genes))[:_MOST_CANDIDATES]
        names, wins = [fitted(one.label, 3.0) for one in shown], tried.chosen_in_folds
        left, top, pitch = max(MARGIN + widest(names) + 0.15, 0.8), chart.bottom + 0.2, 0.17
        chart.text(MARGIN, top - 0.1, f"Stage {number}", weight="bold")
        chart.text(WIDE - MARGIN, top - 0.1, "Chosen in outer folds" * bool(wins), SMALL, ha="right")
        axes = chart.axes(left, top, WIDE - left - 0.7, pitch * len(shown), x=f"{measure.title} of single models")
        values = [measure.of(one.single_model_error) for one in shown]
        rows, along = whiskers(np.arange(len(shown)), 0, values)
        axes.plot(along, rows, color=GREY, linewidth=0.5)
        axes.plot(values, range(len(shown)), clip_on=False, **dots(ACCENT, size=5))
        axes.set(xlim=(min(0, *values) * 1.08, max(0, *values) * 1.08 or 0.1), ylim=(len(shown) - 0.5, -0.5))
        as_measure(axes.xaxis, measure)
        for row, (one, name) in enumerate(zip(shown, names, strict=True)):
            y = top + (row + 0.5) * pitch
            chart.text(left - 0.08, y, name, ha="right")
            if wins:
                chart.text(WIDE - MARGIN, y, f"{wins.get(one.label, 0):,} of {sum(wins.values()):,}", ha="right")
    cut = any(len(tried.candidates) > _MOST_CANDIDATES for tried in lists.values())
    chart.caption = (
        f"Single models' {measure.name} on their validation samples, for each candidate of a list. The top one went on"
        f"{f', and at most {_MOST_CANDIDATES} are shown' * cut}. {_OPTIMISTIC}"
    )
    return chart
