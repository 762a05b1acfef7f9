"""The report of an external validation: a saved model on new files with their true answers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from annlang.language.vocabulary import annlang_version
from annlang.output.report import contents, registers, tables, verdicts
from annlang.output.report.assessment import Assessment
from annlang.output.report.charts import cohorts, merit
from annlang.output.report.page.parts import Answer, Page, PageTable, Section, figure_column, text_column
from annlang.plugin import counted, listing
from annlang.plugin.aligning import BY_COHORT, BY_ITSELF, BY_REFERENCE, UNALIGNED
from annlang.results.prediction import Prediction

_ROUTES = {
    BY_COHORT: "by their own cohort",
    BY_REFERENCE: "by the reference",
    BY_ITSELF: "one at a time",
    UNALIGNED: "not aligned",
}
Predictions = Mapping[str, Prediction]


def validation_page(predictions: Predictions) -> Page:
    model, several = next(iter(predictions.values())).model, len(predictions) > 1
    assessments = [
        Assessment.of_unseen(name, name, one.tested, one.figures)
        for name, one in predictions.items()
        if one.figures and one.figures.figures
    ]
    samples = pd.concat([one.table.assign(file=name) for name, one in predictions.items()], ignore_index=True)
    origin = {"file": "File"} if several else {}
    files = [path for one in predictions.values() for path in one.dataset.files]
    notes = [f"{name}: " * several + note for name, one in predictions.items() for note in one.notes]
    remarks = {f"{name}: " * several + note for name, one in predictions.items() for note in one.dataset.remarks}
    inputs = listing([counted(len(model.panel), "gene"), *(covariate.name for covariate in model.covariates)])
    sections = [
        _accuracy(assessments),
        Section(
            "Panel",
            [f"The model reads {listing(model.panel, 100)}."],
            drawings={
                "gene-effects": partial(
                    cohorts.effects_in_files, {one.name: predictions[one.name] for one in assessments}
                )
            }
            if assessments
            else {},
        ),
        Section("Alignment", tables=[_route_table(predictions)]),
        Section(
            "Samples",
            tables=[registers.sample_table(samples, model.classes, "", origin | {"aligned_by": "Aligned by"})],
        ),
        Section("Methods", [f"{name}: " * several + one.methods for name, one in predictions.items()]),
        Section("Study", ["This study trained the model."], model.study),
        Section(
            "Provenance",
            facts={
                "Reading": contents.without_folders([note for note in notes if note in remarks], files),
                "Inputs": [listing(list(dict.fromkeys(path.name for path in files)), 20)] * bool(files),
                "Software": [f"annlang {annlang_version()}"],
            },
        ),
    ]
    return Page(
        kind="external validation",
        title=f"Validation of a {contents.model_in_words(model)}",
        task=f"A saved model predicts {contents.target_in_words(model)} from {inputs}, in "
        f"{counted(len(samples), 'new sample')} of {listing(list(predictions))}.{contents.positive_class(model)}",
        class_sizes={name: int((samples["truth"] == name).sum()) for name in model.classes},
        colour_of=contents.swatches(model),
        answers=[*_answers(model.target, assessments, predictions), *_aligning(predictions), *_withholding(samples)],
        notes=[
            "These figures hold only if none of these samples, and no relative of one, trained the model.",
            *contents.without_folders([note for note in notes if note not in remarks], files),
        ],
        sections=sections,
    )


def _accuracy(assessments: Sequence[Assessment]) -> Section:
    if not assessments:
        return Section("Accuracy")
    target, caption = assessments[0].target, "The saved model on the samples whose true answer is known."
    if len(assessments) > contents.MOST_ASSESSMENTS:
        caption += f" Figures with a panel for each file show the first {contents.MOST_ASSESSMENTS}."
    return Section(
        "Accuracy",
        tables=[
            tables.cohort_table("cohort", caption, target, [one.as_cohort for one in assessments]),
            *contents.accuracy_tables(assessments),
        ],
        drawings={
            contents.MERIT_CHART[target]: partial(merit.merit_of_files, assessments),
            **contents.accuracy_drawings(assessments),
        },
    )


def _answers(target: str, assessments: Sequence[Assessment], predictions: Predictions) -> Iterator[Answer]:
    if not assessments:
        yield Answer(verdicts.HOW_WELL[target], "Not measured", "No sample with a known answer could be predicted.")
        return
    measure, short = assessments[0].measure, verdicts.headline(assessments[0])
    if len(values := sorted(one.figures.value for one in assessments if one.figures.value is not None)) > 1:
        short = f"{measure.title} {measure.text(values[0])} to {measure.text(values[-1])}"
    results = [verdicts.result_of(one, predictions[one.name].figures) for one in assessments]
    yield Answer(verdicts.HOW_WELL[target], short, " ".join(results))
    clear, guessing = verdicts.against_guessing(assessments)
    failures = [f" It fails in {one.name}: {one.figures.failure}." for one in assessments if one.figures.failure]
    short = f"Fails in {len(failures)} of {len(clear)}" if len(clear) > 1 else "It fails"
    yield Answer(
        verdicts.AGAINST_CHANCE,
        short if failures else verdicts.tally(clear),
        guessing + "".join(failures),
        bool(failures),
    )
    yield from verdicts.cut_off(assessments)
    yield from verdicts.survival_of_groups(assessments, alike=True)


def _way(route: str) -> str:
    """A plugin's aligner may have routes of its own."""
    return _ROUTES.get(route, route)


def _routes(predictions: Predictions) -> dict[str, Counter[str]]:
    routes = {name: one.scored.panel.routes for name, one in predictions.items()}
    return {name: Counter(taken.tolist()) for name, taken in routes.items() if taken is not None}


def _aligning(predictions: Predictions) -> Iterator[Answer]:
    if counts := sum(_routes(predictions).values(), Counter[str]()):
        ways = listing([f"{count:,} {_way(route)}" for route, count in counts.most_common()])
        short = _way(next(iter(counts))).capitalize() if len(counts) == 1 else "In several ways"
        text = f"The samples were put on the training data's footing without their true answers: {ways}."
        yield Answer("How were they aligned?", short, text, warns=UNALIGNED in counts)


def _route_table(predictions: Predictions) -> PageTable | None:
    if not (routes := _routes(predictions)):
        return None
    taken = dict.fromkeys(route for counts in routes.values() for route in counts)
    columns = [
        figure_column(_way(route).capitalize(), [counts[route] for counts in routes.values()]) for route in taken
    ]
    caption = "How many samples were aligned in each way. One that could not be aligned is withheld."
    return PageTable("alignment", caption, [text_column("File", routes, "id"), *columns])


def _withholding(samples: pd.DataFrame) -> Iterator[Answer]:
    if reasons := Counter(filter(None, samples["reason"])):
        text = " ".join(f"For {counted(count, 'sample')}, {reason}." for reason, count in reasons.most_common())
        yield Answer("Were answers withheld?", f"{reasons.total():,} of {len(samples):,}", text)
