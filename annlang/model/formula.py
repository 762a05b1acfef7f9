"""A whole model as one short formula, where it has one."""

from dataclasses import dataclass
from types import NoneType

import numpy as np

from annlang.model.predictor import Part
from annlang.model.trained import TrainedModel
from annlang.plugin import Arithmetic, Floats, Keep, Linear
from annlang.targets.decision import ClassRule
from annlang.targets.survival import RiskRule

MOST_TERMS = 200


class NoFormula(Exception):
    """Its text tells the user what would give one."""


@dataclass(frozen=True, eq=False)
class Formula:
    """Scores are `linear.scores` of the genes' values after `arithmetic`, and then the covariates' inputs as they are.

    A score is a class's log odds (of two classes, only the positive one has a score), the risk, or the number.
    """

    arithmetic: Arithmetic  # it has no shifts, and a factor for each gene
    linear: Linear


def formula_of(model: TrainedModel) -> Formula:
    predictor, genes = model.predictor, len(model.panel)
    if predictor.alignment:
        raise NoFormula("An aligned model has no short formula, as a sample's result depends on its cohort.")
    if len(model.genes) > genes:
        raise NoFormula("There is no short formula, as every gene is needed to normalise. `panel N alone` gives one.")
    if genes > MOST_TERMS:
        raise NoFormula(f"There is no short formula for over {MOST_TERMS} genes. `panel N` gives a smaller model.")
    if (linear := predictor.formula()) is None:
        raise NoFormula(
            f"A committee of `{predictor.committee.author.word}` has no short formula. "
            "`backend discriminant; calibrate` gives one linear model, and validates it as such."
        )
    arithmetic = _composed([part for part in predictor.parts[:-1] if not isinstance(part.fitted, Keep)], genes)
    scaling = predictor.scaling
    deviations = np.where(np.isfinite(scaling.deviations), scaling.deviations, 1)
    centres = np.append(linear.centres[:genes] - arithmetic.shifts, scaling.means + linear.centres[genes:] * deviations)
    slopes = np.append(linear.slopes[:genes], linear.slopes[genes:] / scaling.deviations)
    weights, biases = _decided(model, linear.weights.astype(np.float64), linear.biases.astype(np.float64))
    return Formula(
        Arithmetic(arithmetic.logged, arithmetic.factors, 0.0, arithmetic.level_weights),
        Linear(centres, slopes, linear.limited, weights, biases),
    )


def _composed(parts: list[Part], genes: int) -> Arithmetic:
    logged, factors, shifts, weights = None, np.ones(genes), np.zeros(genes), None
    for part in parts:
        with part.author.guarded():
            step = part.author.instance(part.fitted.formula(), (Arithmetic, NoneType), "formula")
        changed = logged or weights is not None or shifts.any() or (factors != 1).any()
        rescales = step is not None and (np.any(step.factors != 1) or step.level_weights is not None)
        if step is None or (step.logged and changed) or (rescales and weights is not None):
            raise NoFormula(f"There is no short formula, as `{part.author.word}` cannot be written as one here.")
        logged, factors, shifts = logged or step.logged, factors * step.factors, shifts * step.factors
        if step.level_weights is not None:
            weights = step.level_weights.astype(np.float64)
            shifts = shifts - weights @ shifts
        shifts = shifts + step.shifts
    return Arithmetic(logged, factors, shifts, weights)


def _decided(model: TrainedModel, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
    rule = model.predictor.rule
    if isinstance(rule, RiskRule):
        return weights / rule.deviation, (biases - rule.mean) / rule.deviation
    if not isinstance(rule, ClassRule):
        return weights, biases
    if rule.calibration is None:
        raise NoFormula(
            "A committee's mean vote has no short formula. Add `calibrate`: the committee then becomes one model, "
            "which is validated as such and comes with formula.csv and calculator.xlsx."
        )
    weights, biases = weights * rule.calibration.slope, biases * rule.calibration.slope + rule.calibration.offsets
    return (weights[1:] - weights[:1], biases[1:] - biases[:1]) if len(biases) == 2 else (weights, biases)
