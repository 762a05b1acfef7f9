from dataclasses import dataclass

import numpy as np

from annlang.plugin import Context, Floats, Mask, Selection, Selector, option


@dataclass(frozen=True)
class SignalToNoise(Selector):
    """Keep the genes that best set one class apart from the rest, by their signal-to-noise ratio.

    The ratio is the difference between the two means, over the sum of the two standard deviations.
    """

    word = "snr"
    keep: int = option(least=1, help="The number of genes left.")

    def select(self, context: Context) -> Selection:
        ratios = [signal_to_noise(context.matrix, context.labels == label) for label in np.unique(context.labels)]
        best_first = np.argsort(-np.max(ratios, axis=0), kind="stable")
        return Selection(ranking=best_first, keep=self.keep)


def signal_to_noise(matrix: Floats, in_class: Mask) -> Floats:
    """For each gene. Missing values are left out, and a gene with no spread scores 0."""
    inside, outside = (np.ma.masked_invalid(matrix[rows]) for rows in (in_class, ~in_class))
    ratios = abs(inside.mean(axis=0) - outside.mean(axis=0)) / (inside.std(axis=0) + outside.std(axis=0))
    return ratios.filled(0)
