"""Predicted numbers against the true ones."""

from collections.abc import Sequence

import numpy as np

from annlang.output.report.assessment import Assessment, places
from annlang.output.report.drawing.chart import GUIDE, Chart, dot_size, dots, squares
from annlang.output.report.drawing.style import ACCENT


def predicted_against_true(assessments: Sequence[Assessment]) -> Chart:
    titles = [f"{one.name}: {one.measure.name} {one.measure.text(one.figures.value)}" for one in assessments]
    chart, panels = squares("Predicted against true values", titles, "True value", "Predicted value")
    pairs = [np.array([one.tested.task.response, one.tested.ballot.votes[..., 0].mean(axis=0)]) for one in assessments]
    low, high = np.hstack(pairs).min(), np.hstack(pairs).max()
    span = np.array([low, high]) + np.array([-0.04, 0.04]) * (high - low or 1)
    for axes, (true, predicted) in zip(panels, pairs, strict=True):
        axes.plot(span, span, **GUIDE)
        axes.plot(true, predicted, **dots(ACCENT, size=dot_size(len(true))))
        axes.set(xlim=span, ylim=span)
    chart.caption = (
        f"Each point is a sample of {places(assessments)}, predicted by a model that had not seen it. A perfect "
        "prediction lies on the diagonal." + " The outer loop's are means over the repeats." * assessments[0].repeated
    )
    return chart
