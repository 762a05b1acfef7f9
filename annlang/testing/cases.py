"""The small data sets on which a word is tried."""

from dataclasses import dataclass, replace

import numpy as np

from annlang.plugin import Classes, Floats, Indices, Numbers, Survival, Target

SAMPLES, GENES, CLASSES = 48, 30, 3


@dataclass(frozen=True, eq=False)
class Case:
    """Every fourth sample is new: the word is fitted without it."""

    name: str
    matrix: Floats
    labels: Indices
    classes: int = CLASSES
    kind: str = Classes.kind  # of the target
    tied: bool = False
    covariates: int = 0

    @property
    def target(self) -> Target:
        # Numbers and times rise with the labels, so that the same genes tell them.
        values = self.labels + (0.0 if self.tied else np.arange(len(self.labels)) % 7 / 7)
        if self.kind == Survival.kind:
            return Survival(values, np.arange(len(values)) % 5 > 0)
        return Numbers(values) if self.kind == Numbers.kind else Classes(self.labels, tuple("ABC"[: self.classes]))

    @property
    def cohorts(self) -> Indices:
        return 2 * np.arange(len(self.labels)) // len(self.labels)

    @property
    def new(self) -> Indices:
        return np.arange(0, len(self.matrix), 4)

    @property
    def training(self) -> Indices:
        return np.delete(np.arange(len(self.matrix)), self.new)


def ordinary_cases(matrix: Floats | None) -> list[Case]:
    """The author's matrix, or two scales of which a word must take one."""
    if matrix is not None:
        matrix = np.array(matrix, np.float32)
        if matrix.ndim != 2 or len(matrix) < 16 or matrix.shape[1] < 4:
            raise ValueError("`matrix` is samples x genes, with at least 16 samples and 4 genes.")
        return [Case("your matrix", matrix, np.arange(len(matrix)) % CLASSES)]
    labels = np.arange(SAMPLES) % CLASSES
    ratios = np.random.default_rng(0).normal(size=(SAMPLES, GENES))
    ratios[:, : 3 * CLASSES] += 2 * (labels[:, None] == np.arange(3 * CLASSES) % CLASSES) - 2 / CLASSES
    counts = np.ceil(2 ** (ratios + np.linspace(4, 10, GENES)))
    return [Case("log ratios", ratios.astype(np.float32), labels), Case("counts", counts.astype(np.float32), labels)]


def awkward_cases(case: Case) -> list[Case]:
    """What real data and small folds bring."""
    missing, empty, constant = (case.matrix.copy() for _ in range(3))
    missing[np.random.default_rng(1).random(missing.shape) < 0.1] = np.nan
    empty[case.training, 1] = np.nan
    constant[case.training, 1] = np.nanmedian(constant)
    constant[:, 2] = constant[case.training[0], 1]
    of_classes = [
        replace(case, name="two classes", labels=case.labels % 2, classes=2),
        replace(case, name="a class that has no training sample", labels=case.labels % 2 * 2),
    ]
    return [
        replace(case, name="missing values", matrix=missing),
        replace(case, name="a gene that is missing in every training sample", matrix=empty),
        replace(case, name="constant genes", matrix=constant),
        replace(case, name="one gene", matrix=case.matrix[:, :1]),
        replace(case, name="covariates", covariates=2),
        *(of_classes if case.kind == Classes.kind else [replace(case, name="ties, and values of zero", tied=True)]),
    ]
