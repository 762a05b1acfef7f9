"""A model, as a Python caller holds it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from annlang.api.reading import read_data
from annlang.language.registry import Registry
from annlang.model.archive import save
from annlang.model.trained import TrainedModel
from annlang.output.publishing import replacing
from annlang.plugin import Dataset, counted, listing
from annlang.results.new_samples import needed_columns, outcome_of
from annlang.results.prediction import Prediction, Request, predict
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
        fill_absent_genes: bool = False,
        **file_options: Any,
    ) -> Prediction:
        """`data` and `reference` are each a file, a folder, a DataFrame, an AnnData or a dataset's name."""
        model, typed = self.trained, {name: value for name, value in file_options.items() if value is not None}
        options = {"match": model.match, **model.reading, "measure": None, **typed}

        def read(source: Any, **hints: Any) -> Dataset:
            hints |= {"optional_match": "match" not in typed, "known_genes": model.genes}
            dataset = read_data(source, self.registry, options, **hints)
            # A plain table has no measures. Where the reader chose among some, the model's is the right one.
            chosen, wanted = (
                dataset.read_as and dataset.read_as.measure,
                typed.get("measure", model.reading.get("measure")),
            )
            if chosen and wanted and chosen.casefold() != wanted.casefold():
                return read_data(source, self.registry, options | {"measure": wanted}, **hints)
            return dataset

        dataset = read(
            data, labels=labels, labels_id=labels_id, label_column=column, annotation_columns=needed_columns(model)
        )
        request = Request(column, labels is not None, file_options.get("id"), fill_absent_genes, at, happened)
        return predict(model, dataset, None if reference is None else read(reference), request)

    def save(self, path: str | os.PathLike) -> None:
        with replacing(Path(path).expanduser()) as scratch:
            save(self.trained, scratch)

    def __repr__(self) -> str:
        what = listing(self.classes) or self.trained.column or self.trained.target
        return f"<annlang model of {what}: {counted(len(self.panel), 'gene')}, {len(self.genes):,} to measure>"
