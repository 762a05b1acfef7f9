"""A run's results, as a Python caller holds them."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from annlang.api.model import Model
from annlang.blocks import Report
from annlang.language.registry import Registry
from annlang.output.console import Terminal
from annlang.output.files import json_text, save_run
from annlang.output.terminal import recorded
from annlang.results import comparison
from annlang.results.findings import Findings
from annlang.results.panel import panel_table
from annlang.results.run_report import roster_blocks, run_report
from annlang.results.summary import run_summary


class Results:
    def __init__(self, findings: Findings, registry: Registry) -> None:
        self.findings = findings
        self.model = Model(findings.model, registry)

    @cached_property
    def report(self) -> Report:
        """The blocks that the terminal, report.html and methods.txt show."""
        return run_report(self.findings)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """results.json."""
        return run_summary(self.findings, self.report)

    @property
    def predictions(self) -> pd.DataFrame:
        return self.findings.predictions

    @property
    def panel(self) -> pd.DataFrame:
        return panel_table(self.findings)

    @property
    def methods(self) -> str:
        return self.report.methods

    @property
    def error(self) -> float | None:
        """The last stage's error in the outer loop; None with `validate off`, and for targets other than classes."""
        return self._headline("error")

    @property
    def stages(self) -> pd.DataFrame:
        numbers = pd.RangeIndex(1, len(self.summary["stages"]) + 1, name="stage")
        columns = ["statement", "genes", "models", *self.findings.outcome.stage_columns]
        return pd.DataFrame(self.summary["stages"], index=numbers, columns=columns)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """The last stage in the outer loop, as mean counts over the repeats."""
        counts, classes = self._headline("confusion"), self.model.classes
        return counts and pd.DataFrame(counts, pd.Index(classes, name="truth"), pd.Index(classes, name="predicted"))

    def _headline(self, key: str) -> Any:
        tested = self.findings.cross_validation
        return getattr(tested.figures, key, None) if tested else None

    def json(self) -> str:
        return json_text(self.summary)

    def save(self, folder: str | os.PathLike, *, report: bool = True, png: bool = False) -> None:
        """Write the run's files. Earlier results there stay whole until the new ones are all ready."""
        save_run(self.findings, self.summary, self.report, Path(folder).expanduser(), page=report, png=png)

    def _shown(self) -> Terminal:
        return recorded([*roster_blocks(self.findings.plan, self.findings.roster), *self.report.blocks])

    def __repr__(self) -> str:
        return self._shown().export_text()

    def _repr_html_(self) -> str:
        return self._shown().export_html(inline_styles=True, code_format='<pre style="line-height:1.3">{code}</pre>')


class Comparison(comparison.Comparison):
    """`summary` has the figures, and `report` the blocks that are shown."""

    def __repr__(self) -> str:
        return recorded(self.report.blocks).export_text()
