"""A model's formula as a table and in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from annlang.blocks import Block, Code, Paragraph
from annlang.blocks.wording import sentences
from annlang.model.formula import Formula, NoFormula, formula_of
from annlang.model.trained import TrainedModel
from annlang.plugin.scales import LOG_SCALES, meaning
from annlang.results.new_samples import outcome_of
from annlang.stats.splines import with_hinges
from annlang.targets.links import MINUS, TIMES, Link

TERMS = ("gene", "number", "category", "above")  # the kinds of row that are summed
_MOST_TERMS_SHOWN = 40
_NEW_LINE = "\n      "


def weight_columns(model: TrainedModel) -> list[str]:
    return [f"weight_{name}" for name in model.classes] if len(model.classes) > 2 else ["weight"]


def link_of(model: TrainedModel) -> Link:
    return outcome_of(model).link(model.predictor.rule)


def link_anywhere(model: TrainedModel) -> Link:
    """Where nothing checks the platform, an aligned model's number or risk has no known level."""
    link = link_of(model)
    if not link.has_level or (model.predictor.alignment and not model.classes):
        return Link("Score (it only ranks samples)")
    return link


def unit_text(model: TrainedModel) -> str:
    """What the genes' values must be."""
    if model.predictor.takes_any_scale and model.scale != "ct":
        return "log2 values, such as log2(count + 1)"
    if model.scale is None:
        return "values as the study read them"
    whose = "this laboratory's" if model.adapted_from else "the study's"
    return f"{meaning(model.scale)}, on {whose} scale"


def formula_table(model: TrainedModel, formula: Formula) -> pd.DataFrame:
    """formula.csv: one row for each term, and then the constants. docs/formula.md says how to use it."""
    arithmetic, linear, genes = formula.arithmetic, formula.linear, len(model.panel)
    names = [("gene", gene, "") for gene in model.panel]
    for one in model.covariates:
        names += [("category", one.name, level) for level in one.levels[1:]] or [("number", one.name, "")]
    knots, covariates = model.predictor.scaling.knots, names[genes:]
    names += [("above", covariates[column][1], "") for column, _ in knots]
    floor, plus = arithmetic.logged or (-np.inf, 0.0)
    is_gene, others = np.arange(len(names)) < genes, np.zeros(len(names) - genes)
    terms = pd.DataFrame(names, columns=["kind", "name", "category"]).assign(
        log2=1 * (is_gene & bool(arithmetic.logged)),
        floor=np.where(is_gene & np.isfinite(floor), floor, np.nan),
        plus=is_gene * plus,
        factor=np.append(arithmetic.factors, others + 1),
        level_weight=np.append(
            np.zeros(genes) if arithmetic.level_weights is None else arithmetic.level_weights, others
        ),
        centre=linear.centres,
        slope=linear.slopes,
        tanh=1 * np.asarray(linear.limited),
    )
    if knots:
        terms.insert(3, "knot", [np.nan] * (len(names) - len(knots)) + [knot for _, knot in knots])
    terms[weight_columns(model)] = linear.weights.T
    link, biases = link_of(model), dict(zip(weight_columns(model), linear.biases, strict=True))
    constants = [{"kind": "intercept", "name": link.name, **biases}]
    if formula.least_spread:
        constants.append({"kind": "least_spread", weight_columns(model)[0]: formula.least_spread})
    constants += [{"kind": kind, "name": name, "weight": value} for (kind, name), value in link.constants().items()]
    return pd.concat([terms, pd.DataFrame(constants)], ignore_index=True)


class Example(NamedTuple):
    """A typical patient, with values that are short enough to type."""

    values: dict[str, float | str]  # the genes', and then the covariates'
    result: str


def worked_example(model: TrainedModel, formula: Formula) -> Example:
    check, typical = model.screen.check, model.screen.typical
    if model.predictor.takes_any_scale and check:
        levels = dict(zip(check.witnesses, check.typical, strict=True))  # of Ct values, they are turned round
        typical = np.array([levels.get(gene, 0.0) for gene in model.panel]) * (-1 if model.scale == "ct" else 1)
    genes = [float(f"{value:.3g}") for value in np.nan_to_num(typical)]
    values: dict[str, float | str] = dict(zip(model.panel, genes, strict=True))
    inputs: list[float] = []
    for one in model.covariates:
        usual = float(f"{model.predictor.scaling.means[len(inputs)]:.2g}")
        values[one.name] = one.levels[0] if one.levels else usual
        inputs += [0.0] * (len(one.levels) - 1) if one.levels else [usual]
    scores = formula.scores(np.array([genes]), with_hinges(np.array([inputs]), model.predictor.scaling.knots))[0]
    return Example(values, link_anywhere(model).example(scores))


def blocks(model: TrainedModel) -> Iterator[Block]:
    try:
        formula = formula_of(model)
    except NoFormula as cause:
        yield Paragraph(str(cause), in_terminal=True)
        return
    yield Paragraph(f"The genes' values must be {unit_text(model)}.")
    yield Code("\n\n".join([*_lines(model, formula), link_of(model).text()]))
    if model.predictor.alignment and not model.classes:
        yield Paragraph(
            "That holds on the platform of a training cohort, which `annlang predict` checks from many genes. "
            "Anywhere else the score only ranks one laboratory's samples."
        )
    example = worked_example(model, formula)
    if len(example.values) <= _MOST_TERMS_SHOWN:
        shown = {name: value if isinstance(value, str) else f"{value:.10g}" for name, value in example.values.items()}
        given = ", ".join(f"{name} = {value}" for name, value in shown.items())
        yield Paragraph(f"A worked example: with {given}, {example.result}.")
    yield Paragraph(_range_text(model))
    yield Paragraph("formula.csv has every digit, and calculator.xlsx does the sums for one sample.", in_terminal=True)
    if model.predictor.alignment:
        advice = "`annlang adapt` gives a laboratory a formula of its own, in its own units, from a few known samples."
        yield Paragraph(advice, in_terminal=True)


def _range_text(model: TrainedModel) -> str:
    """The calculator's own test, for a reader who works from the page."""
    ranges, laboratory = model.screen.ranges, model.predictor.laboratory
    if ranges is None or len(model.panel) > _MOST_TERMS_SHOWN:
        return "Give no answer for values in another unit. The calculator and `annlang predict` withhold it."
    logged = laboratory.scale not in LOG_SCALES if laboratory else model.predictor.leading_logarithm().logged
    usual = zip(model.panel, ranges.centres, ranges.deviations, strict=True)
    listed = ", ".join(f"{gene} {centre:.3g} ± {deviation:.2g}" for gene, centre, deviation in usual)
    level = f"A sample's mean departure from them may be up to {ranges.most_level:.2g}, and is taken off first."
    return sentences(
        f"The formula was made for these {'log2 ' if logged else ''}values, each ± its standard deviation: {listed}.",
        level if ranges.most_level else "",
        f"Give no answer if a gene lies over {ranges.most_departure:.2g} standard deviations away, or if their root "
        f"mean square is over {ranges.most_distance:.2g}. The calculator withholds it.",
    )


def _lines(model: TrainedModel, formula: Formula) -> Iterator[str]:
    """With rounded numbers."""
    table, arithmetic = formula_table(model, formula), formula.arithmetic
    terms = list(table[table["kind"].isin(TERMS)].itertuples())
    if arithmetic.logged:
        floor, plus = arithmetic.logged
        inner = f"max(value, {floor:g})" if np.isfinite(floor) and floor else "value"
        yield f"Each gene's name stands for log2({_sum([(1, inner), (plus, '')])})."
    if len(terms) > _MOST_TERMS_SHOWN or len(model.classes) > 2:
        what = "Each class's score" if len(model.classes) > 2 else "The score"
        yield f"{what} is a weighted sum of {len(terms):,} terms, which formula.csv lists."
    else:
        levelled = arithmetic.level_weights is not None
        if levelled:
            parts = [(row.level_weight * row.factor, row.name) for row in terms if row.kind == "gene"]
            yield f"level = {_sum(parts, _NEW_LINE)}"
        yield f"score = {_sum([(formula.linear.biases[0], ''), *(_term(row, levelled) for row in terms)], _NEW_LINE)}"
    if formula.least_spread:
        yield (
            f"If the standard deviation of a sample's values (dividing by their number) is below "
            f"{formula.least_spread:.4g},\nfirst multiply them all by the factor that brings it up to that."
        )


def _term(row: pd.Series, levelled: bool) -> tuple[float, str]:
    name = f"[{row.name} is {row.category}]" if row.kind == "category" else row.name
    if row.kind == "above":
        name = f"max(0, {_sum([(1, name), (-row.knot, '')])})"
    if not row.tanh:
        return row.weight * row.factor, name
    value = _sum([(row.factor, name), (-1.0 if levelled and row.kind == "gene" else 0.0, "level"), (-row.centre, "")])
    return row.weight, f"tanh({row.slope:.4g} {TIMES} ({value}))"


def _sum(terms: list[tuple[float, str]], between: str = " ") -> str:
    texts = []
    for number, name in terms:
        size = f"{abs(number):.4g}"
        product = size if not name else name if abs(number) == 1 else f"{size} {TIMES} {name}"
        if number:
            texts.append(f"{MINUS if number < 0 else '+'} {product}")
    return between.join(texts).removeprefix("+ ") or "0"
