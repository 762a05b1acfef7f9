"""Everything that a run found."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from annlang.engine.cohort import Cohort
from annlang.engine.run import Evidence
from annlang.language.plan import Plan
from annlang.model.model import Model
from annlang.model.table import prediction_table
from annlang.registry import Registry
from annlang.results.final_model import build_model
from annlang.results.frames import panel_table, score_samples
from annlang.results.methods import methods_paragraph
from annlang.results.notes import notes_on
from annlang.results.summary import summarise

_STAGE_COLUMNS = ["statement", "genes", "models", "error", "apparent_error", "balanced_error", "auc"]


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    summary: dict[str, Any]  # results.json
    predictions: pd.DataFrame
    panel: pd.DataFrame
    model: Model
    plan: Plan
    cohort: Cohort
    evidence: Evidence

    @classmethod
    def of(
        cls, plan: Plan, cohort: Cohort, evidence: Evidence, provenance: dict[str, Any], registry: Registry
    ) -> "Results":
        model = build_model(plan, cohort, evidence.samples, evidence.final, registry)
        scores, folds = score_samples(cohort, evidence, model)
        summary = summarise(plan, cohort, evidence, model, scores)
        summary |= {"notes": notes_on(plan, cohort, evidence, summary), "provenance": provenance}
        summary["methods"] = methods_paragraph(plan, evidence.final, summary)
        predictions = prediction_table(cohort.dataset.samples, cohort.sets, cohort.truth, cohort.classes, scores, folds)
        return cls(summary, predictions, panel_table(cohort, evidence), model, plan, cohort, evidence)

    @property
    def error(self) -> float | None:
        """The last stage's error in the outer loop; None with `validate off`."""
        return self.summary["stages"][-1]["error"]

    @property
    def methods(self) -> str:
        return self.summary["methods"]

    @property
    def stages(self) -> pd.DataFrame:
        numbers = pd.RangeIndex(1, len(self.summary["stages"]) + 1, name="stage")
        return pd.DataFrame(self.summary["stages"], index=numbers, columns=_STAGE_COLUMNS)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """The last stage in the outer loop, as mean counts over the repeats."""
        if (counts := self.summary["stages"][-1].get("confusion")) is None:
            return None
        classes = self.summary["classes"]
        return pd.DataFrame(counts, pd.Index(classes, name="truth"), pd.Index(classes, name="predicted"))

    def json(self) -> str:
        return json.dumps(self.summary, indent=2, allow_nan=False) + "\n"

    def save(self, folder: str | os.PathLike, *, report: bool = True) -> None:
        """Write the run's files. Earlier results there stay whole until the new ones are all ready."""
        from annlang.output.folder import save_results

        save_results(self, Path(folder).expanduser(), report)

    def __repr__(self) -> str:
        from annlang.output.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from annlang.output.terminal import as_html

        return as_html(self)
