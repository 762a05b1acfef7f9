"""`encode rank`."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Encoder, Encoding, Floats, Indices
from annlang.plugin.matrices import blocks, slices

MOST_LANDMARKS = 100  # twice this must fit a byte
STRIDE = 8
TILE_GENES, TILE_VALUES = 512, 2**15  # a tile and its landmarks stay in the cache


@dataclass(frozen=True, eq=False)
class RankEncoding(Encoding):
    landmarks: Floats  # up to 100 x genes: training values, ascending, then NaN where a gene has fewer

    def apply(self, matrix: Floats) -> Floats:
        ranks = np.empty(matrix.shape, np.float32)
        padded = (len(self.landmarks) // STRIDE + 1) * STRIDE  # the last stride ends in NaN, which no value passes
        for columns in slices(matrix.shape[1], max(TILE_GENES, TILE_VALUES / max(1, len(matrix)))):
            landmarks = np.full((padded, columns.stop - columns.start), np.nan, np.float32)
            landmarks[: len(self.landmarks)] = self.landmarks[:, columns]
            counts = (~np.isnan(landmarks)).view(np.uint8).sum(axis=0, dtype=np.uint8)
            tied = (landmarks[1:] == landmarks[:-1]).any()
            for rows in blocks(len(matrix), landmarks.shape[1], TILE_VALUES):
                values = np.ascontiguousarray(matrix[rows, columns])
                below = passed(np.greater, values, landmarks)
                if tied:
                    halves = below + passed(np.greater_equal, values, landmarks)
                else:
                    halves = below + below + (values == picked(landmarks, below))
                ranks[rows, columns] = halves / (2 * np.maximum(counts, 1, dtype=np.float32))
                ranks[rows, columns][np.isnan(values) | (counts == 0)] = 0.5
        return ranks[:, :, None]


def passed(beyond: np.ufunc, values: Floats, landmarks: Floats) -> Indices:
    """How many of its gene's landmarks each value lies beyond.

    Counting runs in vector lanes, so it is the quickest way to the right stride. A binary search does the rest.
    """
    count = np.zeros(values.shape, np.uint8)
    for landmark in landmarks[STRIDE - 1 : -1 : STRIDE]:
        count += beyond(values, landmark).view(np.uint8)
    count *= (step := STRIDE)
    while step := step // 2:
        count += beyond(values, picked(landmarks[step - 1 :], count)).view(np.uint8) * step
    return count


def picked(landmarks: Floats, places: Indices) -> Floats:
    """For each place, that landmark of its own gene."""
    genes = landmarks.shape[1]
    flat = np.multiply(places, genes, dtype=np.intp)
    flat += np.arange(genes)
    return landmarks.take(flat)


@dataclass(frozen=True)
class Rank(Encoder):
    """Give the models each value as its quantile, from 0 to 1, among that gene's training values.

    Outliers lose their pull, and logged and unlogged values give the same inputs. Ties share their middle rank, and
    a missing value becomes 0.5. With more than 100 training samples the quantile is found to the nearest percent.
    """

    word = "rank"

    def methods(self) -> str:
        return "Each value was replaced by its quantile among the gene's training values."

    def fit(self, matrix: Floats) -> RankEncoding:
        samples, genes = matrix.shape
        places = np.arange(min(samples, MOST_LANDMARKS))
        landmarks = np.empty((len(places), genes), np.float32)
        for columns in blocks(genes, samples):
            ascending = matrix[:, columns].T.copy()
            ascending.sort()
            known = (~np.isnan(ascending)).sum(axis=1, keepdims=True)
            spacing = np.maximum(known / MOST_LANDMARKS, 1)
            landmarks[:, columns] = np.take_along_axis(ascending, ((places + 0.5) * spacing).astype(np.intp), 1).T
        return RankEncoding(landmarks)
