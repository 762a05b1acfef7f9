"""`encode rank`."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Encoder, Encoding, Floats
from annlang.plugin.matrices import blocks

MOST_LANDMARKS = 100  # twice this must fit a byte


@dataclass(frozen=True, eq=False)
class RankEncoding(Encoding):
    landmarks: Floats  # up to 100 x genes: training values, ascending, then NaN where a gene has fewer

    def apply(self, matrix: Floats) -> Floats:
        counts = (~np.isnan(self.landmarks)).sum(axis=0, dtype=np.float32)
        ranks = np.full(matrix.shape, 0.5, np.float32)
        for rows in blocks(*matrix.shape):
            values = matrix[rows]
            # Counting runs in vector lanes, which makes it faster than a binary search in each gene.
            halves = np.zeros(values.shape, np.uint8)
            for landmark in self.landmarks:
                halves += (values > landmark).view(np.uint8)
                halves += (values >= landmark).view(np.uint8)
            np.divide(halves, 2 * counts, out=ranks[rows], where=~np.isnan(values) & (counts > 0))
        return ranks[:, :, None]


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
