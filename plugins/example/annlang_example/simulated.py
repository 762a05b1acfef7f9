from dataclasses import dataclass

import numpy as np

from annlang.plugin import Dataset, DatasetSource, Mistake, option


@dataclass(frozen=True)
class Simulated(DatasetSource):
    """Simulated log ratios, not measurements: noise, with a few marker genes that are higher in cases.

    The gene annotation `marker` tells the truth, so you can see whether a recipe finds them.
    """

    word = "simulated"
    samples: int = option(60, least=4, most=10_000, help="Half are cases, and half controls.")
    genes: int = option(500, least=1, most=20_000, help="The number of genes, markers included.")
    markers: int = option(10, least=0, help="The number of genes that differ between the classes.")
    effect: float = option(1.5, least=0, help="How far they differ, in standard deviations.")
    seed: int = option(1, least=0, help="Another seed draws other samples, with the same markers.")

    def __post_init__(self) -> None:
        if self.markers > self.genes:
            raise Mistake(f"{self.genes} genes cannot hold {self.markers} markers.", "Raise `genes`.")

    def load(self) -> Dataset:
        is_case = np.arange(self.samples) % 2 == 0
        is_marker = np.random.default_rng(0).permutation(self.genes) < self.markers
        noise = np.random.default_rng(self.seed).normal(size=(self.samples, self.genes))
        return Dataset(
            matrix=noise + self.effect * np.outer(is_case - 0.5, is_marker),
            samples=tuple(f"S{number + 1}" for number in range(self.samples)),
            genes=tuple(f"G{number + 1}" for number in range(self.genes)),
            sample_annotations={"class": tuple("case" if case else "control" for case in is_case)},
            gene_annotations={"marker": tuple("yes" if marker else "no" for marker in is_marker)},
            label_column="class",
            remarks=(f"The values are simulated, with seed {self.seed}.",),
        )
