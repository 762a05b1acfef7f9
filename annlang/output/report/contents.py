"""Which charts each target has, by the names of their files, and what else both kinds of report show."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from annlang.model.trained import TrainedModel
from annlang.output.formula import formula_lines
from annlang.output.report import tables
from annlang.output.report.assessment import Assessment
from annlang.output.report.charts import accuracy, clustering, cohorts, genes, numbers, scaling, survival
from annlang.output.report.drawing.chart import Chart
from annlang.output.report.drawing.gallery import Drawings
from annlang.output.report.drawing.style import class_colours
from annlang.output.report.page.parts import PageTable, Section
from annlang.output.report.panel_view import PanelView
from annlang.plugin import counted, listing
from annlang.targets.numbers import NumberTask
from annlang.targets.survival import RISK_GROUPS, SurvivalTask

MOST_ASSESSMENTS = 12  # panels of one chart
MERIT_CHART = {"classes": "errors", "survival": "concordance", "number": "r2"}
ACCURACY_CHARTS: dict[str, dict[str, Callable[[Sequence[Assessment]], Chart | None]]] = {
    "classes": {
        "confusion": accuracy.confusion,
        "roc": accuracy.roc,
        "calibration": accuracy.calibration,
        "survival": survival.kaplan_meier,
    },
    "survival": {"survival": survival.kaplan_meier, "auc-over-time": survival.auc_over_time},
    "number": {"predicted-against-true": numbers.predicted_against_true},
}
_OF_ANY_PANEL: dict[str, Callable[[PanelView], Chart | None]] = {
    "mds": scaling.mds,
    "cohorts": cohorts.cohort_map,
    "gene-effects": cohorts.effects_in_training,
    "gene-values": genes.gene_values,
    "influence": genes.influence,
    "selection-frequency": genes.selection_frequency,
}
PANEL_CHARTS = {
    "classes": {"heat-map": clustering.heat_map, "dendrogram": clustering.dendrogram, **_OF_ANY_PANEL},
    "survival": {"heat-map": clustering.heat_map, **_OF_ANY_PANEL},
    "number": {"heat-map": clustering.heat_map, **_OF_ANY_PANEL},
}


def accuracy_drawings(assessments: Sequence[Assessment]) -> Drawings:
    charts = ACCURACY_CHARTS[assessments[0].target] if assessments else {}
    return {name: partial(draw, assessments[:MOST_ASSESSMENTS]) for name, draw in charts.items()}


def accuracy_tables(assessments: Sequence[Assessment]) -> list[PageTable | None]:
    return [table(assessments) for table in (tables.cut_off_table, tables.class_table, tables.time_table)]


def formula_section(model: TrainedModel) -> Section:
    if len(lines := formula_lines(model)) == 1:
        return Section("Formula", lines)
    a_term_to_a_line = re.sub(r"\) ([+\N{MINUS SIGN}]) ", r")\n      \1 ", "\n\n".join(lines))
    return Section("Formula", verbatim=a_term_to_a_line)


def model_in_words(model: TrainedModel) -> str:
    """As in "classifier of tumour versus normal"."""
    if not model.classes:
        return f"model of {model.column or 'survival'}"
    named = " versus ".join(reversed(model.classes)) if len(model.classes) == 2 else listing(model.classes)
    return f"classifier of {named if len(named) <= 40 else counted(len(model.classes), 'class')}"


def target_in_words(model: TrainedModel) -> str:
    if model.column or model.follow_up is None:
        return f"“{model.column}”"
    named = f"(“{model.follow_up.time}”, “{model.follow_up.event}”)"
    return f"the outcome at time {model.follow_up.horizon:g} {named}" if model.classes else f"survival {named}"


def positive_class(model: TrainedModel) -> str:
    return f" The positive class is {model.classes[1]}." if len(model.classes) == 2 else ""


def swatches(model: TrainedModel) -> dict[str, str]:
    """The colours of the names in a table's cells."""
    scales = [model.classes] if model.classes else [RISK_GROUPS, SurvivalTask.directions, NumberTask.directions]
    return {name: colour for names in scales for name, colour in zip(names, class_colours(len(names)), strict=True)}


def without_folders(texts: Iterable[str], files: Iterable[Path]) -> list[str]:
    """The report is for sending on, and a folder's name can tell of a person or a project."""
    cleaned = list(texts)
    for spelling in sorted({one for path in files for one in (path, path.absolute())}, key=lambda one: -len(str(one))):
        cleaned = [text.replace(str(spelling), spelling.name) for text in cleaned]
    return cleaned
