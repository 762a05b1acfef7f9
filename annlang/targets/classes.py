"""Learning classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Classes, Floats, Indices, Mask, counted, listing
from annlang.plugin.matrices import gene_means
from annlang.stats import accuracy, metrics
from annlang.stats.discrimination import auc_of_votes
from annlang.stats.estimates import Design, Statistic, estimate, mean
from annlang.targets.decision import Calibration, ClassRule, fit_cut_off, fit_limits
from annlang.targets.predictions import Predictions, Rule, winners
from annlang.targets.task import Figures, Measure, RuleInputs, Task, correlations, separates, shown

_FEWEST_TO_FAIL = 3  # samples of a class
_USEFUL_WITH_CUT_OFF = 0.6  # a balanced accuracy; a cut-off may give up most of one class on purpose


@dataclass(frozen=True)
class ClassRates:
    sensitivity: float | None
    precision: float | None


@dataclass(frozen=True, kw_only=True)
class ClassFigures(Figures):
    error: float
    interval: tuple[float, float]
    balanced_error: float = shown("balanced error", ".1%")
    guessing_error: float
    auc: float | None = shown("AUC", ".2f")
    auc_interval: tuple[float, float] | None
    brier: float | None = shown("Brier score", ".3f")  # under `calibrate`
    brier_prevalence: float | None  # to which its samples are weighted
    per_class: dict[str, ClassRates]
    confusion: list[list[float]]  # truth x call
    failure: str | None  # why the model is of no use on these samples, if so

    @property
    def value(self) -> float:
        return self.error

    @property
    def chance(self) -> float:
        return self.guessing_error


def _failure(counts: Floats, names: tuple[str, ...], has_cut_off: bool) -> str | None:
    actual, called = counts.sum(axis=1), counts.sum(axis=0)
    if np.count_nonzero(called) == 1 < np.count_nonzero(actual):
        return f"all {counted(round(actual.sum()), 'sample')} were called {names[called.nonzero()[0][0]]}"
    if has_cut_off and actual.all() and np.mean(np.diag(counts) / actual) >= _USEFUL_WITH_CUT_OFF:
        return None
    missed = [name for c, name in enumerate(names) if 2 * counts[c, c] < actual[c] >= _FEWEST_TO_FAIL]
    return f"most samples of {listing(missed)} were missed" if missed else None


@dataclass(frozen=True, eq=False)
class ClassTask(Task[Classes, ClassFigures]):
    measure = Measure("error", is_loss=True)
    discrimination_name = "AUC"
    chance_discrimination = 0.5
    tuning_name = "Brier score"

    @property
    def classes(self) -> Classes:
        return self.target

    @property
    def strata(self) -> Indices:
        return self.target.labels

    identities = strata

    @property
    def response(self) -> Floats:
        return 1.0 * (self.target.labels == 1)

    def mistakes(self, decision_values: Floats) -> Mask:
        return winners(decision_values) != self.target.labels

    def loss(self, decision_values: Floats, design: Design) -> float:
        return float(self.mistakes(decision_values).mean())

    def plain_rule(self, own_votes: Callable[[], Floats]) -> Rule:
        return ClassRule()

    def last_rule(self, plain: Rule, inputs: RuleInputs) -> Rule:
        asked, labels = inputs.asked, self.target.labels
        rule = ClassRule(fit_limits(inputs.held_out, labels, asked.reject) if asked.reject else None)
        if (honest := inputs.inner) is None:
            return rule
        rule = replace(rule, rejects_by_call=True)
        if asked.calibrate:
            calibration = Calibration.fit(honest.scores, labels, asked.calibrate.prevalence)
            rule = self._calibrated(rule, calibration, inputs.balanced)
        if asked.threshold:
            rule = replace(
                rule, cut_off=fit_cut_off(rule.decide(honest).decision_values[:, 1], labels, asked.threshold)
            )
        return rule

    def _calibrated(self, rule: ClassRule, calibration: Calibration, balanced: bool) -> ClassRule:
        """A stated prevalence changes the probabilities but not the calls, and `balance` still holds for the calls."""
        sizes = np.maximum(np.bincount(self.target.labels, minlength=len(self.target.names)), 1)
        if len(sizes) > 2:  # no single cut-off would do, so the probabilities are those of equally common classes
            return replace(
                rule, calibration=replace(calibration, offsets=calibration.offsets - balanced * np.log(sizes))
            )
        if not (balanced or calibration.prevalence):
            return replace(rule, calibration=calibration)
        prevalence = calibration.prevalence or sizes[1] / sizes.sum()
        odds = prevalence / (1 - prevalence) * (1 if balanced else sizes[0] / sizes[1])
        return replace(rule, calibration=calibration, cut_off=float(odds / (1 + odds)))

    def assess(self, predictions: Predictions, design: Design, rule: Rule) -> ClassFigures:
        labels, names = self.target.labels, self.target.names
        table = metrics.confusion(predictions.calls, labels, len(names))
        right, actual, called = np.diag(table), table.sum(axis=1), table.sum(axis=0)
        error = accuracy.proportion(self.mistakes(predictions.decision_values), design)
        if design.cut_off_error:
            error = accuracy.rates(predictions.calls == 1, labels == 1, design).error
        area = self.discrimination(predictions.votes, design)
        prevalence = rule.calibration.prevalence if isinstance(rule, ClassRule) and rule.calibration else None
        return ClassFigures(
            error=error.value,
            interval=estimate(error).interval,
            balanced_error=float(1 - np.mean(right[actual > 0] / actual[actual > 0])),
            guessing_error=metrics.guessing_error(labels),
            auc=area.value if area else None,
            auc_interval=estimate(area).interval if area else None,
            brier=None
            if predictions.probabilities is None
            else metrics.brier(predictions.probabilities, labels, prevalence),
            brier_prevalence=None if predictions.probabilities is None else prevalence,
            per_class={
                name: ClassRates(metrics.ratio(right[c], actual[c]), metrics.ratio(right[c], called[c]))
                for c, name in enumerate(names)
            },
            confusion=table.tolist(),
            failure=_failure(table, names, isinstance(rule, ClassRule) and rule.cut_off is not None),
        )

    def discrimination(self, votes: Floats, design: Design, *, within_folds: bool = False) -> Statistic | None:
        return auc_of_votes(votes, self.target.labels, design, within_folds=within_folds)

    def headline(self, votes: Floats, design: Design) -> Statistic:
        return accuracy.proportion(self.mistakes(votes), design)

    def tuning_loss(self, votes: Floats, design: Design) -> Statistic:
        """The Brier score, since a count of errors is too coarse to tell candidates apart."""
        return mean(np.square(votes - np.eye(votes.shape[2])[self.target.labels]).sum(axis=2), design)

    def is_repeated_by(self, inputs: Floats) -> bool:
        return separates(inputs, self.target.labels)

    def effects(self, values: Floats, rows: Mask) -> Floats:
        """With more than two classes, the response of a gene is the class in which it is highest."""
        if len(self.target.names) == 2:
            return super().effects(values, rows)
        return correlations(values[rows], 1.0 * (self.target.labels[rows, None] == self._highest(values)))

    def high_in(self, values: Floats) -> list[str]:
        return [self.target.names[label] for label in self._highest(values)]

    def _highest(self, values: Floats) -> Indices:
        by_class = (gene_means(values[self.target.labels == label]) for label in range(len(self.target.names)))
        return np.argmax([np.where(counts > 0, means, -np.inf) for means, counts in by_class], axis=0)
