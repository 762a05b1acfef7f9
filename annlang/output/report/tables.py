"""The tables of figures of merit."""

from collections.abc import Iterable, Sequence

from annlang.output.report.assessment import Assessment, places
from annlang.output.report.page.parts import Cell, PageColumn, PageTable, figure_column, text_column
from annlang.results.figures import CohortFigures, Interval, Summary
from annlang.results.wording import interval, percent
from annlang.targets import MEASURES, Figures
from annlang.targets.classes import ClassFigures
from annlang.targets.numbers import NumberFigures
from annlang.targets.survival import SurvivalFigures


def _intervals(bounds: Iterable[Interval | None], form: str = ".1%") -> PageColumn:
    return PageColumn(
        "95% interval", "figure", [Cell(interval(one, form), one[0]) if one else Cell("") for one in bounds]
    )


def _merit(target: str, rows: Sequence[Figures | None]) -> list[PageColumn]:
    """Columns that a target lacks are blank, and so are not shown."""
    measure = MEASURES[target]
    classes = [one if isinstance(one, ClassFigures) else None for one in rows]
    return [
        figure_column(measure.title, [one and one.value for one in rows], measure.text),
        _intervals([one.interval if one else None for one in rows], ".1%" if measure.is_loss else ".2f"),
        figure_column("Balanced error", [one and one.balanced_error for one in classes], percent),
        figure_column("AUC", [one and one.auc for one in classes], "{:.2f}".format),
        figure_column("Brier score", [one and one.brier for one in classes], "{:.3f}".format),
        figure_column("Events", [one.events if isinstance(one, SurvivalFigures) else None for one in rows]),
        figure_column(
            "Mean absolute error",
            [one.mean_absolute_error if isinstance(one, NumberFigures) else None for one in rows],
            "{:.3g}".format,
        ),
    ]


def stage_table(summary: Summary) -> PageTable:
    stages, measure = summary.stages, MEASURES[summary.target]
    return PageTable(
        "stage",
        f"Each stage{' in the outer loop' * bool(summary.validation)}; the last is the final model. The apparent "
        f"{measure.name} is optimistic once genes or settings are chosen.",
        [
            text_column("Stage", [f"{number}. {stage.name}" for number, stage in enumerate(stages, start=1)]),
            *_merit(summary.target, [stage.figures for stage in stages]),
            figure_column(f"Apparent {measure.name}", [measure.of(one.apparent_error) for one in stages], measure.text),
            figure_column("Genes", [stage.genes for stage in stages]),
            figure_column("Models", [stage.models for stage in stages]),
        ],
    )


def cohort_table(name: str, caption: str, target: str, cohorts: Sequence[CohortFigures]) -> PageTable | None:
    if not cohorts:
        return None
    measure, alone = MEASURES[target], [one.one_at_a_time for one in cohorts]
    if any(one is not None for one in alone):
        caption += f" “One at a time” is the {measure.name} had each sample come alone, with no cohort to align it by."
    columns = [
        text_column("Tested in", [one.name for one in cohorts], "id"),
        figure_column("Samples", [one.samples for one in cohorts]),
        *_merit(target, [one.figures for one in cohorts]),
        figure_column("One at a time", alone, measure.text),
        text_column("Fails because", [one.failure for one in cohorts]),
    ]
    return PageTable(name, caption, columns)


def class_table(assessments: Sequence[Assessment]) -> PageTable | None:
    rows = [
        (one.name, name, round(sum(counts)), rates)
        for one in assessments
        if isinstance(figures := one.figures, ClassFigures)
        for (name, rates), counts in zip(figures.per_class.items(), figures.confusion, strict=True)
    ]
    if not rows:
        return None
    whose, names, sizes, rates = zip(*rows, strict=True)
    return PageTable(
        "class",
        f"Each class in {places(assessments)}. Sensitivity is the share of a class that was found, and precision the "
        "share of its calls that were right.",
        [
            text_column("Class", names, "class"),
            text_column("Tested in", whose if len(assessments) > 1 else [], "id"),
            figure_column("Samples", sizes),
            figure_column("Sensitivity", [one.sensitivity for one in rates], percent),
            figure_column("Precision", [one.precision for one in rates], percent),
        ],
    )


def cut_off_table(assessments: Sequence[Assessment]) -> PageTable | None:
    if not (rows := {one.name: one.cutting for one in assessments if one.cutting}):
        return None
    return PageTable(
        "cut-off",
        f"The calls at the cut-off, with {assessments[0].classes[1]} as the positive class. The predictive values (PPV "
        "and NPV) are the shares of positive and of negative calls that would be right at the prevalence.",
        [
            text_column("Tested in", rows, "id"),
            figure_column("Sensitivity", [one.sensitivity for one in rows.values()], percent),
            _intervals(one.sensitivity_interval for one in rows.values()),
            figure_column("Specificity", [one.specificity for one in rows.values()], percent),
            _intervals(one.specificity_interval for one in rows.values()),
            figure_column("Prevalence", [100 * one.prevalence for one in rows.values()], "{:.3g}%".format),
            figure_column("PPV", [one.positive_predictive_value for one in rows.values()], percent),
            figure_column("NPV", [one.negative_predictive_value for one in rows.values()], percent),
        ],
    )


def time_table(assessments: Sequence[Assessment]) -> PageTable | None:
    rows = [
        (one.name, area)
        for one in assessments
        if isinstance(one.figures, SurvivalFigures)
        for area in one.figures.auc_at
    ]
    columns = [
        text_column("Tested in", [name for name, _ in rows], "id"),
        figure_column("Time", [area.time for _, area in rows], "{:g}".format),
        figure_column("AUC", [area.auc for _, area in rows], "{:.2f}".format),
        _intervals([area.interval for _, area in rows], ".2f"),
    ]
    return PageTable("time", "How well the risks tell who has had the event by a time.", columns) if rows else None


def curve_tables(summary: Summary) -> list[PageTable]:
    if summary.curves is None:
        return []
    genes, samples = summary.curves.genes, summary.curves.samples
    by_genes = [figure_column("Genes", [point.genes for point in genes])]
    by_samples = [
        figure_column("Training samples", [point.samples for point in samples]),
        figure_column("Share", [point.share for point in samples], "{:.0%}".format),
    ]
    return [
        PageTable(name, caption, [*first, *_merit(summary.target, [point.figures for point in points])])
        for name, caption, first, points in (
            ("gene-curve", "The outer loop with panels of other sizes.", by_genes, genes),
            ("sample-curve", "The outer loop with a share of each fold's training samples.", by_samples, samples),
        )
        if points
    ]
