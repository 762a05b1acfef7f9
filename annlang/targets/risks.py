"""Predicted chances beside what happened, for calibration and the decision curve."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Floats, Mask, Survival
from annlang.stats import accuracy, calibration
from annlang.stats.calibration import CalibrationLine
from annlang.stats.estimates import Design, Estimate, estimate
from annlang.stats.metrics import prevalence_weights
from annlang.stats.survival import kaplan_meier


@dataclass(frozen=True, eq=False)
class Risks(ABC):
    of: str  # as in "the risk of ..."
    predicted: Floats  # repeats x samples
    design: Design
    time: float | None = None
    prevalence: float | None = None  # a stated one, to which the samples are weighted
    guides_treatment: bool = True

    @property
    def weights(self) -> Floats:
        return np.ones(self.predicted.shape[1])

    @abstractmethod
    def line(self) -> CalibrationLine: ...

    @abstractmethod
    def observed(self, rows: Mask) -> Estimate | None:
        """The share of these samples to which it happened."""

    @abstractmethod
    def net_benefit(self, thresholds: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassRisks(Risks):
    happened: Mask

    @property
    def weights(self) -> Floats:
        return prevalence_weights(1 * self.happened, self.prevalence)

    @property
    def _odds_factor(self) -> float:
        """From these samples' prevalence to the stated one."""
        return 1.0 if self.prevalence is None else self.weights[self.happened][0] / self.weights[~self.happened][0]

    def line(self) -> CalibrationLine:
        found = calibration.calibration(_shifted(self.predicted, 1 / self._odds_factor), self.happened, self.design)
        expected = float(np.average(self.predicted.mean(axis=0), weights=self.weights))
        return replace(found, expected=expected, observed=self.prevalence or found.observed)

    def observed(self, rows: Mask) -> Estimate:
        share = estimate(accuracy.proportion(self.happened[None, rows], Design(self.design.groups[rows])))
        value, low, high = _shifted(np.array([share.value, *share.interval]), self._odds_factor).tolist()
        return Estimate(value, (low, high))

    def net_benefit(self, thresholds: Floats) -> Floats:
        return calibration.net_benefit(self.predicted, self.happened, thresholds, self.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class EventRisks(Risks):
    time: float
    follow_up: Survival

    def line(self) -> CalibrationLine:
        return calibration.calibration_at(self.time, self.predicted, self.follow_up, self.design)

    def observed(self, rows: Mask) -> Estimate | None:
        free = kaplan_meier(self.follow_up.take(rows)).at(self.time)
        return free and Estimate(1 - free.value, (1 - free.interval[1], 1 - free.interval[0]))

    def net_benefit(self, thresholds: Floats) -> Floats:
        return calibration.net_benefit_at(self.time, self.predicted, self.follow_up, thresholds)


def _shifted(chances: Floats, odds_factor: float) -> Floats:
    return odds_factor * chances / (odds_factor * chances + 1 - chances)
