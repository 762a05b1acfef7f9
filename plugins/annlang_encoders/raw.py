"""`encode raw`."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Arithmetic, Encoder, Encoding, Floats
from annlang.plugin.matrices import blocks, gene_means


@dataclass(frozen=True, eq=False)
class RawEncoding(Encoding):
    means: Floats

    def apply(self, matrix: Floats) -> Floats:
        # The minimum is NaN if any value is. A complete matrix is passed on without a copy.
        if np.isnan(matrix.min(initial=0)):
            matrix = matrix.copy()
            for rows in blocks(*matrix.shape):
                np.copyto(matrix[rows], self.means, where=np.isnan(matrix[rows]))
        return matrix[:, :, None]

    def formula(self) -> Arithmetic:
        return Arithmetic()


@dataclass(frozen=True)
class Raw(Encoder):
    """Give the models each value as it is, one input for each gene.

    This is the default. A missing value becomes the gene's mean over the training samples.
    """

    word = "raw"

    def methods(self) -> str:
        return "Each gene gave the models one input, with any missing value replaced by the gene's training mean."

    def fit(self, matrix: Floats) -> RawEncoding:
        return RawEncoding(gene_means(matrix)[0].astype(np.float32))
