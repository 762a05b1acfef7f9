"""A model, as a Python caller holds it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from annlang.api.reading import read_data
from annlang.language.registry import Registry
from annlang.model.archive import save
from annlang.model.trained import TrainedModel
from annlang.output.publishing import replacing
from annlang.plugin import Dataset, Scale, counted, listing
from annlang.results.adaptation import Adaptation
from annlang.results.new_samples import Request, needed_columns, outcome_of
from annlang.results.prediction import PredictedFile, predict
from annlang.results.summary import evaluation_summary


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    trained: TrainedModel
    registry: Registry  # for reading new data

    @property
    def classes(self) -> tuple[str, ...]:
        return self.trained.classes

    @property
    def panel(self) -> tuple[str, ...]:
        return self.trained.panel

    @property
    def genes(self) -> tuple[str, ...]:
        """Those that must be measured: the panel, unless a step such as `normalize` needs more."""
        return self.trained.genes

    def predict(self, data: Any, **options: Any) -> pd.DataFrame:
        """The table of `prediction`. Its `attrs` hold "notes" and, with true answers, "metrics"."""
        prediction = self.prediction(data, **options)
        prediction.table.attrs["notes"] = prediction.notes
        if prediction.evaluation is not None:
            prediction.table.attrs["metrics"] = evaluation_summary(outcome_of(self.trained), prediction.evaluation)
        return prediction.table

    def prediction(
        self,
        data: Any,
        *,
        labels: Any = None,
        labels_id: str | None = None,
        column: str | None = None,
        reference: Any = None,
        at: Sequence[float] = (),
        happened: str | None = None,
        unit: str | None = None,
        fill_absent_genes: bool = False,
        **file_options: Any,
    ) -> PredictedFile:
        """`data` and `reference` are each a file, a folder, a DataFrame, an AnnData or a dataset's name."""
        dataset = self._read(data, file_options, labels=labels, labels_id=labels_id, label_column=column)
        request = Request(column, labels is not None, file_options.get("id"), fill_absent_genes, at, happened, unit)
        return predict(
            self.trained, dataset, None if reference is None else self._read(reference, file_options), request
        )

    def adapt(self, data: Any, labels: Any = None, values: Scale | None = None, **options: Any) -> "Model":
        """A new model for the laboratory that `data` came from. Without `labels`, it must be a typical cohort.

        With `out`, that folder gets the model, its formula and calculator, and a report.
        """
        out = options.pop("out", None)
        adaptation = self.adaptation(data, labels=labels, values=values, **options)
        if out:
            from annlang.output import files

            destination = files.adaptation_destination(Path(out).expanduser(), adaptation.dataset.files)
            destination.check()
            files.save_adaptation(adaptation, destination)
        return Model(adaptation.model, self.registry)

    def adaptation(
        self,
        data: Any,
        *,
        labels: Any = None,
        labels_id: str | None = None,
        column: str | None = None,
        happened: str | None = None,
        unit: str | None = None,
        **file_options: Any,
    ) -> Adaptation:
        """The adapted model, with its report."""
        # Another laboratory has its own codes and measures, which the new model then remembers.
        reader = Model(replace(self.trained, reading={}), self.registry)
        dataset = reader._read(data, file_options, labels=labels, labels_id=labels_id, label_column=column)
        request = Request(
            column, labels is not None or bool(column), file_options.get("id"), happened=happened, unit=unit
        )
        return Adaptation.of(self.trained, dataset, request)

    def _read(self, source: Any, file_options: dict[str, Any], **hints: Any) -> Dataset:
        model, typed = self.trained, {name: value for name, value in file_options.items() if value is not None}
        options = {"match": model.match, **model.reading, "measure": None, **typed}
        hints |= {"optional_match": "match" not in typed, "known_genes": model.genes}
        if "labels" in hints:
            hints["annotation_columns"] = needed_columns(model)
        dataset = read_data(source, self.registry, options, **hints)
        # A plain table has no measures. Where the reader chose among some, the model's is the right one.
        chosen, wanted = dataset.read_as and dataset.read_as.measure, typed.get("measure", model.reading.get("measure"))
        if chosen and wanted and chosen.casefold() != wanted.casefold():
            return read_data(source, self.registry, options | {"measure": wanted}, **hints)
        return dataset

    def save(self, path: str | os.PathLike) -> None:
        with replacing(Path(path).expanduser()) as scratch:
            save(self.trained, scratch)

    def __repr__(self) -> str:
        what = listing(self.classes) or self.trained.column or self.trained.target
        return f"<annlang model of {what}: {counted(len(self.panel), 'gene')}, {len(self.genes):,} to measure>"
