"""Odds or hazard ratios of the genes' score and of the covariates, alone and adjusted for each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from annlang.blocks import Block, Cell, Method, Row, Table, estimated, number, p_value
from annlang.blocks.wording import and_list, capitalised, interval_text, p_text, sentences
from annlang.plugin import Floats, counted
from annlang.stats.proportional_hazards import proportional_hazards
from annlang.stats.regression import Ratio, ratios
from annlang.stats.splines import choose_knots, with_hinges
from annlang.targets.evaluation import GENES_SCORE, Evaluation, once
from annlang.targets.outcome import Outcome
from annlang.targets.task import correlations

_FEWEST_SAMPLES = 10
_PAGE_ONLY = ("p, alone", "Correlation with the score", "Constant over time, p")


@dataclass(frozen=True)
class Term:
    name: str
    unit: str  # as in "per 10" or "male against female"
    samples: int  # those without a gap in any covariate
    alone: Ratio | None  # None where it is infinite, as when a category has no events
    adjusted: Ratio | None
    correlation: float | None  # with the genes' score
    proportional_hazards_p: float | None
    bends: bool  # its effect is no straight line, so its own ratio is only an overall trend


@once
def facts(outcome: Outcome, evaluation: Evaluation) -> list[Term]:
    if not outcome.ratio_name or not (evaluation.covariates or outcome.assumes_proportional_hazards):
        return []
    columns = _columns(evaluation)
    values = np.column_stack([np.empty((len(evaluation), 0)), *columns.values()])
    complete = np.flatnonzero(~np.isnan(values).any(axis=1))
    if len(complete) < _FEWEST_SAMPLES:
        return []
    tested, values = evaluation.take(complete), values[complete]
    target, design = tested.task.target, tested.design
    score = outcome.score(tested.variants[GENES_SCORE] if tested.covariates else tested.predictions).astype(np.float64)
    for rows in design.strata:
        score[:, rows] -= score[:, rows].mean(axis=1, keepdims=True)
    score /= np.maximum(score.std(axis=1, keepdims=True), 1e-12)

    inputs = np.column_stack([score.mean(axis=0), values])
    related = np.append(np.nan, correlations(values, inputs[:, :1]))
    checks = np.full(inputs.shape[1], np.nan)
    if outcome.assumes_proportional_hazards:
        checks = proportional_hazards(inputs, target, design.strata)
    found = ratios(score, values, target, design)
    # The score must not get the credit for a bend in a covariate's effect.
    if knots := choose_knots(values, target, design.strata):
        found[0] = ratios(score, with_hinges(values, knots), target, design)[0]
    bent, terms = {column + 1 for column, _ in knots}, []
    for place, (name, unit) in enumerate([("the genes' score", "per standard deviation"), *columns]):
        alone, adjusted = found[place] if columns else (found[place][0], None)
        checked = _known(related[place]), _known(checks[place])
        terms.append(Term(name, unit, len(tested), alone, adjusted, *checked, place in bent))
    return terms


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _columns(evaluation: Evaluation) -> dict[tuple[str, str], Floats]:
    """The covariates that vary among these samples, by name and unit, with NaN for a gap."""
    columns = {}
    for covariate in evaluation.covariates:
        values = covariate.read(evaluation.dataset, strict=False)[evaluation.rows]
        known = values[~np.isnan(values[:, 0])]
        if len(np.unique(known, axis=0)) < 2:
            continue
        if covariate.levels:
            members = np.column_stack([1 - values.sum(axis=1), values])
            reference, *others = np.flatnonzero(np.nansum(members, axis=0))
            for level in sorted(others, key=covariate.levels.__getitem__):
                unit = f"{covariate.levels[level]} against {covariate.levels[reference]}"
                columns[covariate.name, unit] = members[:, level]
        else:
            step = _round_step(covariate.read(evaluation.dataset, strict=False))
            columns[covariate.name, f"per {step:,g}"] = values[:, 0] / step
    return columns


def _round_step(values: Floats) -> float:
    """The power of ten nearest to the standard deviation, such as ten years of age. Whole numbers get at least 1."""
    known = values[~np.isnan(values)]
    step = 10.0 ** round(np.log10(known.std()))
    return max(step, 1.0) if (known % 1 == 0).all() else step


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    if not (found := {one: terms for one in evaluations if (terms := facts(outcome, one))}):
        return
    adjusting = "The genes' score was the model's risk."
    if evaluations[0].covariates:
        adjusting = (
            "The genes' score was the model's with every covariate held at its training mean, so that it depends on "
            "the genes alone. Adjusted figures come from one regression on all the variables, without the samples "
            "that have a gap."
        )
    if bent := [term for terms in found.values() for term in terms if term.bends]:
        adjusting += (
            f" The effect of {_names(bent)} was no straight line, so the score was adjusted for a linear spline; "
            "such a variable's own ratio is only an overall trend."
        )
    checking = ""
    if outcome.assumes_proportional_hazards:
        checking = "Proportional hazards were checked by Grambsch and Therneau's test."
    results = [_result(outcome.ratio_name, one, terms) for one, terms in found.items()]
    yield Method(sentences(adjusting, checking, *results))
    heading, is_adjusted = capitalised(outcome.ratio_name), bool(evaluations[0].covariates)
    rows: list[Row] = []
    for place, (one, terms) in enumerate(found.items(), start=1):
        each = {f"{term.name}, {term.unit}": _cells(term, heading, len(terms) > 1) for term in terms}
        tested: Row = {"Tested in": one.name, "Samples": number(terms[0].samples)}
        rows += [{"Variable": name, **tested, **cells} for name, cells in each.items()]
        caption = sentences(
            f"{heading}s in {one.place}, with 95% intervals. Each score is from a model that had not seen the sample.",
            adjusting if place == 1 else "",
            "A small p under “Constant over time” says that the ratio changes." if checking and place == 1 else "",
            "The numbers are in `tables/ratios.csv`.",
        )
        shown = [{f"{one.name}, {terms[0].samples:,} samples": name, **cells} for name, cells in each.items()]
        yield Table(f"ratios-{place}", caption, shown, len(shown) if is_adjusted else 0, _PAGE_ONLY, sortable=False)
    yield Table("ratios", "", rows, saved=True, on_page=False)


def _result(name: str, evaluation: Evaluation, terms: Sequence[Term]) -> str:
    score, place = terms[0], f"{evaluation.place} ({counted(terms[0].samples, 'sample')})"
    if score.alone is None:
        return f"In {place}, the {name} of the genes' score could not be estimated."
    text = f"In {place}, the {name} per standard deviation of the genes' score was {_ratio_text(score.alone)}"
    if score.adjusted:
        text += f", and {_ratio_text(score.adjusted)} adjusted for {_names(terms[1:])}"
    if changing := [term for term in terms if (term.proportional_hazards_p or 1) < 0.05]:
        text += f". The hazards were not proportional for {_names(changing)}"
    return f"{text}."


def _names(terms: Sequence[Term]) -> str:
    return and_list(list(dict.fromkeys(term.name for term in terms)))


def _ratio_text(ratio: Ratio) -> str:
    return f"{ratio.value:z.2f} (95% interval {interval_text(ratio.interval, 'z.2f')}; {p_text(ratio.p)})"


def _cells(term: Term, heading: str, is_adjusted: bool) -> Row:
    cells: dict[str, Cell] = {}
    for kind, ratio in {"alone": term.alone, **({"adjusted": term.adjusted} if is_adjusted else {})}.items():
        cells[f"{heading}, {kind}"] = estimated(ratio, "z.2f") if ratio else Cell("not estimable")
        cells[f"p, {kind}"] = p_value(ratio.p if ratio else None)
    return {
        **cells,
        "Correlation with the score": number(term.correlation, "z.2f"),
        "Constant over time, p": p_value(term.proportional_hazards_p),
    }
