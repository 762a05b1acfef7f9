"""What `fit` learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from annlang.engine.splits import number
from annlang.guard import frozen
from annlang.plugin import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Samples:
    matrix: Floats  # read-only float32
    labels: Indices
    groups: Indices  # numbered from 0 without gaps
    classes: tuple[str, ...]
    gene_lists: Mapping[Path, Indices] = field(default_factory=dict)  # the study's list files, as columns

    def subset(self, rows: Mask) -> "Samples":
        """A copy, so that no view leads a plugin back to the other samples."""
        return replace(
            self, matrix=frozen(self.matrix[rows]), labels=self.labels[rows], groups=number(self.groups[rows])
        )
