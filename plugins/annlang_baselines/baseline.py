"""What all the baselines share."""

from abc import ABC
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Backend, Floats, Training, option


@dataclass(frozen=True)
class Baseline(Backend, ABC):
    offers = ("sensitivity",)

    balance: bool = option(False, help="Let every class count equally, however few samples it has.")

    def described(self, models: str) -> str:
        return f"The models were {models}{', with classes weighted equally' if self.balance else ''}."

    def sample_weights(self, training: Training) -> Floats:
        """Models x samples, with 0 for a sample that the model does not learn from."""
        weights = training.balanced_weights()[:, training.labels] if self.balance else 1
        return training.train.astype(np.float64) * weights


def typical_deviation(deviations: Floats) -> float:
    """Added to each input's deviation, this stops a nearly constant input from looking decisive."""
    varying = deviations[deviations > 0]
    return float(np.median(varying)) if len(varying) else 1.0
