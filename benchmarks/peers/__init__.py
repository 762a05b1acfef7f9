"""The same training in other libraries. Each module's `prepare(shape)` returns a warm `Attempt`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NETWORK = {"rate": 0.3, "momentum": 0.4}
COMMITTEE = {"rate": 0.7, "decay": 0.99, "momentum": 0.3, "batch": 10}


@dataclass(frozen=True, eq=False)
class Shape:
    name: str
    inputs: np.ndarray  # samples x inputs; for the committee, scaled principal components
    labels: np.ndarray
    classes: int
    seats: np.ndarray  # models x training samples: the samples that each model learns from
    hidden: int  # 0 for the committee
    epochs: int

    @property
    def targets(self) -> np.ndarray:
        return np.eye(self.classes, dtype=np.float32)[self.labels][:, int(self.classes == 2) :]

    @property
    def first_rate(self) -> float:
        return NETWORK["rate"] * min(1, 200 / float(np.square(self.inputs).sum(axis=1).mean()))


class Attempt(NamedTuple):
    train: Callable[[], Callable[[], np.ndarray]]  # trains; its result gives the outputs, models x samples x outputs
    models: int  # how many of the shape's models it trains
