"""A run's results, as a Python caller holds them."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from annlang.api.model import Model
from annlang.language.registry import Registry
from annlang.output.files import save_run, summary_text
from annlang.output.terminal import as_html, as_text
from annlang.results.figures import as_json
from annlang.results.findings import Findings
from annlang.targets.classes import ClassFigures

_STAGE_COLUMNS = {
    "classes": ["error", "apparent_error", "balanced_error", "auc"],
    "survival": ["concordance"],
    "number": ["r2", "mean_absolute_error"],
}


class Results:
    def __init__(self, findings: Findings, registry: Registry) -> None:
        self.findings = findings
        self.predictions, self.panel, self.methods = findings.predictions, findings.panel, findings.summary.methods
        self.model = Model(findings.model, registry)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """results.json. `findings.summary` has the same, typed."""
        return as_json(self.findings.summary)

    @property
    def error(self) -> float | None:
        """The last stage's error in the outer loop; None with `validate off`, and for targets other than classes."""
        return self.findings.summary.stages[-1].error

    @property
    def stages(self) -> pd.DataFrame:
        numbers = pd.RangeIndex(1, len(self.summary["stages"]) + 1, name="stage")
        columns = ["statement", "genes", "models", *_STAGE_COLUMNS[self.findings.summary.target]]
        return pd.DataFrame(self.summary["stages"], index=numbers, columns=columns)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """The last stage in the outer loop, as mean counts over the repeats."""
        figures, classes = self.findings.summary.headline, self.findings.summary.classes
        if not isinstance(figures, ClassFigures):
            return None
        return pd.DataFrame(figures.confusion, pd.Index(classes, name="truth"), pd.Index(classes, name="predicted"))

    def json(self) -> str:
        return summary_text(self.findings.summary)

    def save(self, folder: str | os.PathLike, *, report: bool = True) -> None:
        """Write the run's files. Earlier results there stay whole until the new ones are all ready."""
        save_run(self.findings, Path(folder).expanduser(), report)

    def __repr__(self) -> str:
        return as_text(self.findings)

    def _repr_html_(self) -> str:
        return as_html(self.findings)
