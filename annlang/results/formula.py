"""A model's formula as a table and in words."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from annlang.blocks import Block, Code, Paragraph
from annlang.model.formula import Formula, NoFormula, formula_of
from annlang.model.trained import TrainedModel
from annlang.targets.decision import ClassRule
from annlang.targets.survival import RiskRule

_MOST_TERMS_SHOWN = 40
_MINUS, _TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"


def weight_columns(model: TrainedModel) -> list[str]:
    return [f"weight_{name}" for name in model.classes] if len(model.classes) > 2 else ["weight"]


def cut_off(model: TrainedModel) -> float | None:
    """Above this probability the positive class is called; above this risk the group is `high`."""
    rule = model.predictor.rule
    if isinstance(rule, ClassRule) and len(model.classes) == 2:
        return 0.5 if rule.cut_off is None else rule.cut_off
    return rule.cut if isinstance(rule, RiskRule) else None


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
        tanh=int(linear.limited),
    )
    if knots:
        terms.insert(3, "knot", [np.nan] * (len(names) - len(knots)) + [knot for _, knot in knots])
    terms[weight_columns(model)] = linear.weights.T
    answer = model.classes[1] if len(model.classes) == 2 else "" if model.classes else model.column or "risk"
    constants = [{"kind": "intercept", "name": answer, **dict(zip(weight_columns(model), linear.biases, strict=True))}]
    if (cut := cut_off(model)) is not None:
        constants.append({"kind": "cut_off", "name": model.classes[1] if model.classes else "high", "weight": cut})
    if isinstance(rule := model.predictor.rule, RiskRule):
        constants.append({"kind": "hazard_slope", "weight": rule.slope})
        hazards = zip(rule.at, rule.baseline(rule.at), strict=True)
        constants += [{"kind": "baseline_hazard", "name": f"{time:g}", "weight": hazard} for time, hazard in hazards]
    return pd.concat([terms, pd.DataFrame(constants)], ignore_index=True)


def blocks(model: TrainedModel) -> Iterator[Block]:
    if len(lines := _lines(model)) == 1:
        yield Paragraph(lines[0], in_terminal=True)
        return
    yield Code(re.sub(rf"\) ([+{_MINUS}]) ", r")\n      \1 ", "\n\n".join(lines)))
    yield Paragraph("formula.csv has every digit, and calculator.xlsx does the sums for one sample.", in_terminal=True)


def _lines(model: TrainedModel) -> list[str]:
    """A few readable lines, with rounded numbers; or one sentence on what would give a formula."""
    try:
        formula = formula_of(model)
    except NoFormula as cause:
        return [str(cause)]
    table = formula_table(model, formula)
    terms = table[table["kind"].isin(["gene", "number", "category", "above"])]
    genes, arithmetic = terms[terms["kind"] == "gene"], formula.arithmetic
    lines = []
    if arithmetic.logged:
        floor, plus = arithmetic.logged
        inner = f"max(value, {floor:g})" if np.isfinite(floor) else "value"
        lines.append(f"Each gene's name stands for log2({inner}{f' + {plus:g}' * bool(plus)}).")
    if len(terms) > _MOST_TERMS_SHOWN or len(model.classes) > 2:
        what = "Each class's score" if len(model.classes) > 2 else "The score"
        lines.append(f"{what} is a weighted sum of {len(terms):,} terms, which formula.csv lists.")
    else:
        if arithmetic.level_weights is not None:
            lines.append(f"level = {_sum([(row.level_weight * row.factor, row.name) for row in genes.itertuples()])}")
        levelled = arithmetic.level_weights is not None
        parts = [(row.weight, _term(row, levelled and row.kind == "gene")) for row in terms.itertuples()]
        lines.append(f"score = {_sum([(formula.linear.biases[0], ''), *parts])}")
    return [*lines, _answer(model)]


def _term(row: pd.Series, levelled: bool) -> str:
    name = f"[{row.name} is {row.category}]" if row.kind == "category" else row.name
    if row.kind == "above":
        name = f"max(0, {_sum([(1, name), (-row.knot, '')])})"
    value = _sum([(row.factor, name), (-1.0 * levelled, "level"), (-row.centre, "")])
    scaled = f"{row.slope:.4g} {_TIMES} ({value})"
    return f"tanh({scaled})" if row.tanh else scaled


def _sum(terms: list[tuple[float, str]]) -> str:
    text = ""
    for number, name in filter(lambda term: term[0], terms):
        size = [f"{abs(number):.4g}"] * bool(abs(number) != 1 or not name)
        text += (f" {_MINUS} " if number < 0 else " + ") + f" {_TIMES} ".join(filter(None, [*size, name]))
    return text.removeprefix(" + ").strip() or "0"


def _answer(model: TrainedModel) -> str:
    cut = cut_off(model)
    if len(model.classes) == 2:
        return (
            f"P({model.classes[1]}) = 1 / (1 + exp({_MINUS}score)), and the call is {model.classes[1]} above {cut:.4g}."
        )
    if model.classes:
        return (
            "A class's probability is exp(its score) over the sum of that for all classes, and the highest is called."
        )
    if isinstance(rule := model.predictor.rule, RiskRule):
        baselines = ", ".join(
            f"{hazard:.4g} at {time:g}" for time, hazard in zip(rule.at, rule.baseline(rule.at), strict=True)
        )
        survival = f" Survival is exp({_MINUS}H {_TIMES} exp({rule.slope:.4g} {_TIMES} score)), where H is {baselines}."
        return f"The score is the risk, which is high above {cut:.4g}.{survival * bool(baselines)}"
    return f"The score is the predicted {model.column}."
