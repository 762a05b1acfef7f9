"""Randomness comes from the seed and the place in the study, never from a worker or the order of work."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np


@dataclass(frozen=True)
class Place:
    seed: int
    path: tuple[int, ...] = ()

    def at(self, *steps: int | str) -> "Place":
        return Place(self.seed, (*self.path, *(crc32(s.encode()) if isinstance(s, str) else s for s in steps)))

    def random(self) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=self.path))

    def number(self) -> int:
        """A seed for a backend, small enough for any library."""
        return int(self.random().integers(2**31))
