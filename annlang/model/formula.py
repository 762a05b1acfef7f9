"""A whole model as one short formula, where it has one."""

from dataclasses import dataclass
from types import NoneType

import numpy as np

from annlang.model.predictor import Part, Predictor
from annlang.model.trained import TrainedModel
from annlang.plugin import Arithmetic, Floats, Keep, Linear, Projection
from annlang.plugin.scales import LOG_SCALES
from annlang.targets.decision import ClassRule
from annlang.targets.numbers import ValueRule
from annlang.targets.survival import RiskRule

MOST_TERMS = 200


class NoFormula(Exception):
    """Its text tells the user what would give one."""


@dataclass(frozen=True, eq=False)
class Formula:
    """Scores are `linear.scores` of the genes' values after `arithmetic`, and then of the covariates' inputs.

    A score is a class's log odds (of two classes, only the positive one has a score), the risk, or the number.
    An input that no tanh limits has a centre of 0 and a slope of 1, so that its weight is for one of its own units.
    """

    arithmetic: Arithmetic  # it has no shifts, and a factor for each gene
    linear: Linear
    least_spread: float = 0  # as in Projection

    def scores(self, values: Floats, covariates: Floats) -> Floats:
        genes = self.arithmetic.apply(values)
        if self.least_spread:
            genes *= np.maximum(1, self.least_spread / genes.std(axis=1, keepdims=True))
        return self.linear.scores(np.hstack([genes, covariates]))


def formula_of(model: TrainedModel) -> Formula:
    predictor, genes = model.predictor, len(model.panel)
    if len(model.genes) > genes:
        raise NoFormula("There is no short formula, as every gene is needed to normalise. `panel N alone` gives one.")
    if genes > MOST_TERMS:
        raise NoFormula(f"There is no short formula for over {MOST_TERMS} genes. `panel N` gives a smaller model.")
    if (linear := predictor.formula()) is None:
        raise NoFormula(
            f"A committee of `{predictor.committee.author.word}` has no short formula. "
            "`backend discriminant; calibrate` gives one linear model, and validates it as such."
        )
    scaling, limited = predictor.scaling, np.broadcast_to(linear.limited, len(linear.centres))
    deviations = np.where(np.isfinite(scaling.deviations), scaling.deviations, 1)
    weights, biases = _decided(predictor, linear.weights.astype(np.float64), linear.biases.astype(np.float64))
    centres = np.append(linear.centres[:genes], scaling.means + linear.centres[genes:] * deviations)
    slopes = np.append(linear.slopes[:genes], linear.slopes[genes:] / scaling.deviations)

    last = _composed([predictor.transform, predictor.encoding], genes)
    if predictor.laboratory or predictor.alignment:
        if last.logged or last.level_weights is not None:
            raise NoFormula("There is no short formula, as the encoder cannot be written as one here.")
        centres[:genes], slopes[:genes] = (centres[:genes] - last.shifts) / last.factors, slopes[:genes] * last.factors
        arithmetic = _composed(list(predictor.preparation), genes)
    else:
        arithmetic = _composed([*predictor.preparation, predictor.transform, predictor.encoding], genes)
    projection = _projection(model, predictor.alignment, bool(limited[:genes].any())) if predictor.alignment else None
    if laboratory := predictor.laboratory:
        factors, offset = laboratory.gains / laboratory.unit, laboratory.level_weights @ laboratory.levels
        centres[:genes] = laboratory.levels - offset + (centres[:genes] - laboratory.centres) / factors
        slopes[:genes] *= factors
        logged = None if laboratory.scale in LOG_SCALES else (0.0, laboratory.pseudocount)
        arithmetic = Arithmetic(logged, np.ones(genes), 0.0, laboratory.level_weights)
    elif projection is None:
        centres[:genes] -= arithmetic.shifts
    elif np.any(arithmetic.shifts) or np.any(arithmetic.factors != 1):
        raise NoFormula(
            "There is no short formula for steps other than `log2` before `align`. `annlang adapt` gives one."
        )

    # Where there is no tanh, centres, slopes and a sample's level all fold into the weights.
    biases = biases - weights @ np.where(limited, 0, centres * slopes)
    weights = weights * np.where(limited, 1, slopes)
    level_weights = arithmetic.level_weights
    if level_weights is not None and not limited[:genes].any():
        weights[:, :genes] -= weights[:, :genes].sum(axis=1, keepdims=True) * level_weights
        level_weights = None
    if projection:
        weights[:, :genes] = weights[:, :genes] @ projection.matrix.T * (-1 if model.scale == "ct" else 1)
    return Formula(
        Arithmetic(arithmetic.logged, arithmetic.factors, 0.0, level_weights),
        Linear(np.where(limited, centres, 0), np.where(limited, slopes, 1), limited, weights, biases),
        projection.least_spread if projection else 0,
    )


def _projection(model: TrainedModel, alignment: Part, limited: bool) -> Projection:
    with alignment.author.guarded():
        found = alignment.author.instance(alignment.fitted.formula(), (Projection, NoneType), "formula")
    if found is None or limited or model.predictor.aligned_from not in (None, *LOG_SCALES):
        raise NoFormula("This aligned model has no short formula until `annlang adapt` has fitted it to a laboratory.")
    return found


def _composed(parts: list[Part | None], genes: int) -> Arithmetic:
    logged, factors, shifts, weights = None, np.ones(genes), np.zeros(genes), None
    for part in (part for part in parts if part and not isinstance(part.fitted, Keep)):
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


def _decided(predictor: Predictor, weights: Floats, biases: Floats) -> tuple[Floats, Floats]:
    rule = predictor.rule
    if isinstance(rule, RiskRule):
        return weights / rule.deviation, (biases - rule.mean) / rule.deviation
    if isinstance(rule, ValueRule):
        return weights, biases + rule.shift
    if isinstance(rule, ClassRule) and rule.calibration:
        weights, biases = weights * rule.calibration.slope, biases * rule.calibration.slope + rule.calibration.offsets
    elif not predictor.as_one:
        raise NoFormula(
            "A committee's mean vote has no short formula. Add `calibrate`: the committee then becomes one model, "
            "which is validated as such and comes with formula.csv and calculator.xlsx."
        )
    return (weights[1:] - weights[:1], biases[1:] - biases[:1]) if len(biases) == 2 else (weights, biases)
