"""The outer loop's other models: each stage, the points of a curve, and the study on shuffled labels."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from annlang.blocks import Block, Method, Paragraph, Picture, Row, Table, charts, number
from annlang.blocks.charts import ACCENT, GREY, JOINED_DOTS, Axis, Panel, Plot, Series, Style, line
from annlang.blocks.wording import Interval, capitalised, p_text, sentences, with_interval
from annlang.engine.folds import Variant
from annlang.engine.permutation import p_value
from annlang.engine.tuning import Candidate
from annlang.language.statements import spell
from annlang.plugin import Word, counted
from annlang.results.accuracy import figure_cells, measure_axis
from annlang.results.findings import Findings
from annlang.results.transfer import adapted_figures
from annlang.stats.estimates import difference
from annlang.targets.evaluation import once


@dataclass(frozen=True)
class Narrowed:
    statement: str
    genes: int
    note: str


@dataclass(frozen=True)
class Tuning:
    chosen: str
    candidates: list[Candidate]
    chosen_in_folds: dict[str, int]


@dataclass(frozen=True)
class StageFacts:
    statement: str
    name: str  # the statement, with whatever else sets the stage apart
    genes: int
    models: int
    apparent_error: float  # the task's loss, such as 1 - concordance
    single_model_apparent_error: float
    seconds: float
    encoder: str
    backend: str
    selections: list[Narrowed]
    tuning: Tuning | None
    genes_in_folds: list[int]
    figures: Any  # of its votes in the outer loop, before any calibration or cut-off; None without that loop


@dataclass(frozen=True)
class Comparison:
    first: int
    second: int
    difference: float  # the second's headline figure less the first's, before any calibration or cut-off
    interval: Interval
    better: int  # samples or groups on which the second does better
    worse: int
    p: float


@dataclass(frozen=True)
class CurvePoint:
    genes: int  # the median over the folds
    samples: int  # that a fold trained on, on average
    share: float  # of those that it had
    figures: Any  # of the model as it would be saved, with its own calibration and cut-off
    adapted: Any = None  # the same after `adapt`, for a size of panel under `validate by`


@dataclass(frozen=True)
class PermutationTest:
    """Errors are the task's loss, of the votes before any calibration or cut-off."""

    runs: int
    p: float
    real_error: float
    errors: list[float]
    apparent_errors: list[float]
    forced_folds: int


@once
def stages_of(findings: Findings) -> list[StageFacts]:
    final, outer = findings.evidence.final, findings.evidence.outer
    results, setups = outer.results if outer else [], [one.stage.setup for one in final.stages]
    found = []
    for position, fitted in enumerate(final.stages):
        stage, variant = fitted.stage, Variant("stage", position)
        wins = dict(Counter(result.chosen[position] for result in results).most_common())
        varying = [
            f"{word} {getattr(stage.setup, kind).word}"
            for word, kind in (("encode", "encoder"), ("backend", "backend"))
            if len({getattr(setup, kind).word for setup in setups}) > 1
        ]
        found.append(
            StageFacts(
                statement=fitted.statement,
                name="; ".join([*varying, fitted.statement]),
                genes=len(fitted.predictor.genes),
                models=len(stage.train),
                apparent_error=stage.apparent_loss,
                single_model_apparent_error=stage.single_model_loss,
                seconds=round(stage.seconds, 4),
                encoder=_spelt(stage.setup.encoder),
                backend=_spelt(stage.backend),
                selections=[Narrowed(one.statement, len(one.genes), one.note) for one in fitted.narrowings],
                tuning=Tuning(fitted.chosen, list(fitted.candidates), wins) if fitted.candidates else None,
                genes_in_folds=[result.sizes[variant] for result in results],
                figures=findings.variant(variant).undecided().figures if outer else None,
            )
        )
    return found


def _spelt(word: Word) -> str:
    values = ((field.name, getattr(word, field.name)) for field in fields(word))
    return " ".join([word.word, *(f"{name} {spell(value)}" for name, value in values if value is not None)])


@once
def comparisons(findings: Findings) -> list[Comparison]:
    count = len(findings.evidence.final.stages) if findings.evidence.outer else 0
    stages = [findings.variant(Variant("stage", position)).undecided() for position in range(count)]
    found, figures = [], [one.task.headline(one.predictions.votes, one.design) for one in stages]
    for (first, one), (second, other) in combinations(enumerate(figures, start=1), 2):
        if one and other:
            test, gap = difference(other, one), other.minus(one)
            # A group's part in the difference; for the error, its own change.
            parts = np.bincount(gap.design.groups, gap.influence.mean(axis=0) + gap.value / len(gap.design.groups))
            rose, fell = int(np.sum(parts > 1e-12)), int(np.sum(parts < -1e-12))
            better, worse = (fell, rose) if findings.outcome.measure.is_loss else (rose, fell)
            found.append(Comparison(first, second, test.difference, test.interval, better, worse, test.p))
    return found


@once
def curves(findings: Findings) -> dict[str, list[CurvePoint]] | None:
    plan, outer, last = findings.plan, findings.evidence.outer, stages_of(findings)[-1]
    if outer is None or not (plan.gene_curve or plan.sample_curve):
        return None
    genes = int(np.median(last.genes_in_folds))
    samples = round(len(findings.roster.training) * (1 - 1 / (int(outer.folds.max()) + 1)))
    by_genes, by_samples = {}, []
    for variant in outer.predictions_of:
        sizes = [result.sizes[variant] for result in outer.results if variant in result.sizes]
        if variant.kind == "genes":
            size = int(np.median(sizes))
            point = findings.variant(variant)
            by_genes[size] = CurvePoint(size, samples, 1.0, point.figures, adapted_figures(point))
        elif variant.kind == "samples" and variant.value < 1:
            size = round(float(np.mean(sizes)))
            by_samples.append(CurvePoint(genes, size, variant.value, findings.variant(variant).figures))
    if plan.sample_curve:
        by_samples.append(CurvePoint(genes, samples, 1.0, findings.evaluations[0].figures))
    return {"genes": list(by_genes.values()), "samples": by_samples}


@once
def permutation_test(findings: Findings) -> PermutationTest | None:
    tested, shuffles = findings.cross_validation, findings.evidence.shuffles
    if tested is None or not shuffles:
        return None
    real, losses = tested.task.loss(tested.predictions.votes, tested.design), [one.loss for one in shuffles]
    apparent, forced = [one.apparent_loss for one in shuffles], sum(one.forced_folds for one in shuffles)
    return PermutationTest(len(losses), p_value(real, losses), real, losses, apparent, forced)


def _heading(findings: Findings) -> str:
    """Only the last stage has a calibration or a cut-off, so stages and shuffles are compared without."""
    decided = findings.plan.recipe.decisions.need_inner_loop
    return findings.outcome.measure.title + (" before the cut-off" if decided else "")


def stage_blocks(findings: Findings) -> Iterator[Block]:
    measure, stages, heading = findings.outcome.measure, stages_of(findings), _heading(findings)
    if len(stages) == 1 and findings.cross_validation:  # there is nothing to compare, so it repeats the headline
        stages, heading = [replace(stages[0], figures=findings.cross_validation.figures)], measure.title
    rows: list[Row] = [
        {
            "Stage": f"{position}. {stage.name}",
            "Genes": number(stage.genes),
            "Models": number(stage.models),
            **(figure_cells(measure, stage.figures, heading) if stage.figures else {}),
            f"Apparent {measure.name}": number(measure.of(stage.apparent_error), measure.form),
        }
        for position, stage in enumerate(stages, start=1)
    ]
    caption = f"Each stage{' in cross-validation' if stages[0].figures else ''}. The last is the final model."
    further = [capitalised(name) for name, *_ in stages[0].figures.further()] if stages[0].figures else []
    yield Table("stage", caption, rows, len(rows), page_only=further)
    if any(stage.selections or stage.tuning for stage in stages):
        doubt = "Do not publish it: the samples that it counts helped to choose the genes or settings."
        yield Paragraph(f"The apparent {measure.name} comes from a stage's own round robin. {doubt}", in_terminal=True)
    for position, stage in enumerate(stages, start=1):
        for one in filter(lambda selection: selection.note, stage.selections):
            kept = f"Before stage {position}, `{one.statement}` kept {counted(one.genes, 'gene')}."
            yield Paragraph(f"{kept} {one.note}", in_terminal=True)
        if tuning := stage.tuning:
            folds, chose = tuning.chosen_in_folds, f"chose `{tuning.chosen}` of {len(tuning.candidates)} candidates"
            agreed = f"; so did {folds.get(tuning.chosen, 0)} of {sum(folds.values())} outer folds" if folds else ""
            yield Paragraph(f"Stage {position} {chose}{agreed}.", in_terminal=True)
    for pair in filter(lambda pair: (pair.first, pair.second) == (1, len(stages)), comparisons(findings)):
        by = with_interval(pair.difference, pair.interval, f"+{measure.form}")
        change = f"the {heading[0].lower()}{heading[1:]} changed by {by}"
        yield Paragraph(f"From stage 1 to stage {pair.second}, {change}, with {p_text(pair.p)}.", in_terminal=True)


def curve_blocks(findings: Findings) -> Iterator[Block]:
    if (found := curves(findings)) is None:
        return
    captions = {
        "genes": "Each outer fold chose and trained a panel of each size. The headline does not depend on these. If "
        "you pick the best size from here, its figure is a little optimistic.",
        "samples": "Each outer fold repeated the whole recipe on a part of its training samples. If the last steps "
        "still bring a gain, more samples are likely to help.",
    }
    measure = findings.outcome.measure
    for varied, label in (("genes", "Genes"), ("samples", "Training samples")):
        by_size = {getattr(point, varied): point for point in found[varied]}
        rows = [{label: number(size), **figure_cells(measure, point.figures)} for size, point in by_size.items()]
        further = [heading for row in rows for heading in list(row)[2:]]
        for row, point in zip(rows, by_size.values(), strict=True):
            if point.adapted:
                row["After adapt"] = number(point.adapted.value, measure.form, point.adapted.interval)
        yield Table(f"curve-{varied}", captions[varied], rows, len(rows), page_only=further, saved=True)
        yield Picture(f"curve-{varied}", partial(_curve, findings, label, by_size))


def _curve(findings: Findings, label: str, by_size: dict[int, CurvePoint]) -> Plot | None:
    outcome = findings.outcome
    plain = {size: one.figures for size, one in by_size.items() if one.figures.interval}
    adapted = {size: one.adapted for size, one in by_size.items() if one.adapted and one.adapted.interval}
    if not plain:
        return None
    lines = [(plain, JOINED_DOTS, "With 95% interval")]
    if adapted:
        lines = [(plain, replace(JOINED_DOTS, colour=GREY), "Not adapted"), (adapted, JOINED_DOTS, "After adapt")]
    series, figures = [], [*plain.values(), *adapted.values()]
    for own, style, name in lines:
        points = np.array(sorted((size, one.value, *one.interval) for size, one in own.items()))
        series += charts.with_whiskers(points[:, 0], points[:, 1], points[:, 2:], style, name)
    series.append(charts.across(figures[0].chance, capitalised(outcome.guessing)))
    sizes = sorted(plain)
    x_axis = Axis(label, log=True, ticks=sizes) if label == "Genes" else Axis(label, (0, 1.06 * sizes[-1]))
    panel = Panel("", x_axis, measure_axis(outcome.measure, figures), series)
    title = f"{outcome.measure.title} against the number of {label.lower()}"
    caption = "Each point is the figure of cross-validation at that size, with its 95% interval."
    return Plot(title, caption, [panel], 137)


def permutation_blocks(findings: Findings) -> Iterator[Block]:
    if test := permutation_test(findings):
        plain = ", without any calibration or cut-off" if findings.plan.recipe.decisions.need_inner_loop else ""
        runs = counted(test.runs, "random permutation")
        repeated = findings.evidence.outer and len(findings.evidence.outer.folds) > findings.plan.validate.repeats
        once = ", each with one round of cross-validation" if repeated else ""
        yield Method(f"The whole procedure was repeated on {runs} of the outcomes{once}{plain} ({p_text(test.p)}).")
        yield Picture("permutation", lambda: _shuffles(findings, test))


def _shuffles(findings: Findings, test: PermutationTest) -> Plot:
    measure, samples = findings.outcome.measure, len(findings.roster.training)
    losses = (test.errors, test.real_error), (test.apparent_errors, stages_of(findings)[-1].apparent_error)
    nulls = [(np.array([measure.of(loss) for loss in shuffled]), measure.of(real)) for shuffled, real in losses]
    everything = np.concatenate([[*shuffled, real] for shuffled, real in nulls])
    # An error gets whole samples to a bar, or bars would alternate in height.
    width = np.ceil(samples / 40) / samples if measure.is_loss else max(np.ptp(everything), 0.1) / 30
    edges = np.arange(everything.min() - width - 0.5 / samples, everything.max() + 2 * width, width)
    titles = f"{_heading(findings)} in cross-validation ({p_text(test.p)})", f"Apparent {measure.name}"
    panels = []
    for title, (shuffled, real) in zip(titles, nulls, strict=True):
        heights = np.histogram(shuffled, edges)[0]
        bars = Series(edges[1:] - width / 2, heights, Style(GREY, "bar", 0.9 * width), "Shuffled labels")
        x_axis = Axis(measure.title, (edges[0], edges[-1]), percent=measure.is_loss)
        y_axis = Axis("Shuffles", (0, 1.08 * heights.max()), whole=True)
        panels.append(Panel(title, x_axis, y_axis, [bars, charts.upright(real, "Real labels", line(ACCENT, 1.5))]))
    honest, apparent = (measure.text(float(np.median(shuffled))) for shuffled, _ in nulls)
    caption = sentences(
        f"The whole study, with any selection, was repeated on {counted(test.runs, 'shuffle')} of the labels, which",
        f"leave nothing to learn. Their median {measure.name} (a) is {honest}, against {measure.text(nulls[0][1])} on",
        f"the real labels. Their median apparent {measure.name} (b) is {apparent}. A gap between the two medians shows",
        f"how far the apparent {measure.name} flatters this recipe.",
    )
    return Plot("The study on shuffled labels", caption, panels, 115)
