"""The lines and tables that a run and `predict` both show."""

from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.text import Text

from annlang.output.console import Terminal, plain, table
from annlang.plugin import counted
from annlang.results import wording
from annlang.results.figures import CohortFigures, UnseenFigures
from annlang.targets import MEASURES, Figures
from annlang.targets.classes import ClassFigures

_MOST_CLASSES_SHOWN = 12


def show(section: Iterable[RenderableType], on: Terminal) -> None:
    for position, part in enumerate(section):
        if position == 0:
            on.print()
        if isinstance(part, Text):
            on.say(part)
        else:
            on.print(part)


def labelled(label: str, text: str, style: str = "bold") -> Text:
    return Text.assemble(plain(f"{label}: ", style), plain(text))


def figure_lines(label: str, target: str, figures: Figures, samples: int, method: str) -> Iterator[Text]:
    yield labelled(label, f"{wording.headline_value(target, figures, samples)}{method}.")
    further = ", ".join(wording.further_figures(figures))
    yield plain(
        f"  95% interval {wording.headline_interval(target, figures)}; "
        f"guessing gives {MEASURES[target].text(figures.chance)}. {further[0].upper()}{further[1:]}."
    )


def unseen_lines(whose: str, target: str, unseen: UnseenFigures, method: str = "") -> Iterator[RenderableType]:
    if unseen.figures:
        label = f"{whose} {MEASURES[target].name}" if whose else MEASURES[target].title
        counted_in = "" if unseen.mistakes else f" in {counted(unseen.samples, 'sample')}"
        yield from figure_lines(label, target, unseen.figures, unseen.samples, counted_in + method)
        if unseen.mistakes:
            calls = f"With doubtful calls withheld: {wording.unseen_mistakes(unseen)}. " * bool(unseen.undiagnosed)
            yield plain(
                f"  {calls}Single models err on {wording.percent(unseen.mistakes.single_model_error)}, "
                f"their majority poll on {unseen.mistakes.poll_errors:,}."
            )
    if unseen.threshold:
        yield plain(f"  The calls have {wording.cutting_text(unseen.threshold)}.")
    if unseen.survival:
        outlook = wording.outlook_text(unseen.survival, concordance=target == "classes")
        yield plain(f"  Survival of the predicted groups: {outlook}.")
    yield from cohort_table(target, unseen.by_cohort)
    if unseen.outsiders:
        yield labelled("Outsiders", f"{unseen.outsiders_rejected:,} of {unseen.outsiders:,} rejected.")


def cohort_table(target: str, cohorts: list[CohortFigures]) -> Iterator[RenderableType]:
    if not cohorts:
        return
    measure, rows = MEASURES[target], []
    for one in cohorts:
        row = {"Cohort": one.name, "Samples": f"{one.samples:,}", measure.title: measure.text(one.figures.value)}
        row["95% interval"] = wording.headline_interval(target, one.figures)
        if isinstance(one.figures, ClassFigures):
            row["Balanced"] = wording.percent(one.figures.balanced_error)
            row["AUC"] = "n/a" if one.figures.auc is None else f"{one.figures.auc:.2f}"
        if any(other.one_at_a_time is not None for other in cohorts):
            row["One at a time"] = measure.text(one.one_at_a_time)
        rows.append(row)
    yield table(rows[0], (row.values() for row in rows))
    yield from (labelled(f"Fails in {one.name}", f"{one.failure}.", "bold red") for one in cohorts if one.failure)


def confusion_table(figures: Figures | None) -> Iterator[RenderableType]:
    if not isinstance(figures, ClassFigures) or len(classes := list(figures.per_class)) > _MOST_CLASSES_SHOWN:
        return
    # Long names would squeeze the figures out, so the rows then number them for the columns.
    numbered = sum(map(len, classes)) > 40
    marks = [f"({position})" for position in range(1, len(classes) + 1)]
    rows = [
        [
            f"{mark} {name}" if numbered else name,
            *(f"{round(count, 1):g}" if count else "." for count in counts),
            wording.percent(figures.per_class[name].sensitivity),
        ]
        for mark, name, counts in zip(marks, classes, figures.confusion, strict=True)
    ]
    yield table(["Truth \\ predicted", *(marks if numbered else classes), "Sensitivity"], rows)
