"""A saved model on one or more files. With their true outcomes, that is an external validation."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from annlang.blocks import Answer, Block, Heading, Method, Note, Paragraph, Picture, Report, methods_text
from annlang.blocks.charts import Plot
from annlang.blocks.wording import sentences
from annlang.language.vocabulary import annlang_version
from annlang.model.trained import TrainedModel
from annlang.plugin import counted, listing
from annlang.results import accuracy, analyses, participants, transfer
from annlang.results.new_samples import inputs_text, outcome_of
from annlang.results.panel_charts import MOST_EFFECTS, effects_chart
from annlang.results.prediction import PredictedFile
from annlang.results.provenance import origin_blocks, without_folders
from annlang.results.sample_table import sample_table
from annlang.results.summary import evaluation_summary
from annlang.targets.evaluation import Evaluation
from annlang.targets.outcome import Outcome
from annlang.targets.predictions import NO_LEVEL


@dataclass(frozen=True, eq=False)
class Validation:
    files: Mapping[str, PredictedFile]  # of one model, by the name of each file
    terminal_rows: int = 0  # of the table of samples

    @property
    def model(self) -> TrainedModel:
        return next(iter(self.files.values())).model

    @property
    def outcome(self) -> Outcome:
        return outcome_of(self.model)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """Of the files that have samples with a known outcome."""
        several = len(self.files) > 1
        found = ((name, one.evaluation) for name, one in self.files.items())
        return [replace(one, name=name, place=name if several else one.place) for name, one in found if one]

    @cached_property
    def table(self) -> pd.DataFrame:
        """With several files, the column `cohort` has each one's name."""
        several = len(self.files) > 1
        tables = [one.table.assign(cohort=name) if several else one.table for name, one in self.files.items()]
        return pd.concat(tables, ignore_index=True)

    @property
    def summary(self) -> dict[str, Any]:
        """validation.json: one file's figures, or those of several under `by_cohort`, and then every sample's row."""
        each = [
            {
                "name": name,
                "refused": one.refused,
                **({} if one.evaluation is None else evaluation_summary(self.outcome, one.evaluation)),
                "notes": one.notes,
                "methods": Validation({name: one}).report.methods,
            }
            for name, one in self.files.items()
        ]
        rows = json.loads(self.table.to_json(orient="records"))
        return {**(each[0] if len(each) == 1 else {"by_cohort": each}), "predictions": rows}

    @cached_property
    def report(self) -> Report:
        model, outcome, evaluations = self.model, self.outcome, self.evaluations
        paths = [path for one in self.files.values() for path in one.dataset.files]
        inputs = inputs_text(model)
        adapted = f" It had been adapted to the laboratory from {model.adapted_from}."
        results = [
            Method(
                f"A model of {inputs}, fixed beforehand, was applied with annlang {annlang_version()} to "
                f"{counted(len(self.table), 'sample')} without refitting, one sample at a time. Its genes were "
                f"{listing(model.panel, 40)}.{adapted if model.adapted_from else ''}"
            ),
            *participants.of_validation(outcome, evaluations, self.table["set"]),
            Heading("Accuracy"),
            *self._answers(),
            *accuracy.blocks(outcome, evaluations),
            *analyses.blocks(outcome, evaluations),
            *map(Note, without_folders(self._prefixed(lambda one: one.notes[len(one.dataset.remarks) :]), paths)),
        ]
        blocks = [
            *results,
            Heading("Methods"),
            Paragraph(methods_text(results)),
            Heading("Panel"),
            Picture("gene-effects", self._effects),
            Heading("Samples"),
            *self._samples(),
            *origin_blocks(model.study, self._prefixed(lambda one: one.dataset.remarks), paths),
        ]
        opening = sentences(
            f"The model predicts {outcome.name} from {inputs}.", outcome.describe_rule(model.predictor.rule)
        )
        return Report("external validation", f"Validation of a {outcome.model_name}", opening, blocks)

    @property
    def terminal_blocks(self) -> list[Block]:
        lines = [self.report.opening, *self._prefixed(lambda one: one.dataset.remarks)]
        return [*(Paragraph(line, in_terminal=True) for line in lines), *self.report.blocks]

    def _prefixed(self, texts: Callable[[PredictedFile], Sequence[str]]) -> list[str]:
        several = len(self.files) > 1
        return [f"{name}: {text}" if several else text for name, one in self.files.items() for text in texts(one)]

    def _answers(self) -> Iterator[Block]:
        outcome, measure, evaluations = self.outcome, self.outcome.measure, self.evaluations
        outsiders = [accuracy.outsiders_text(one.evaluation) for one in self.files.values()]
        if evaluations:
            short = accuracy.headline(measure, evaluations[0])
            if len(values := sorted(one.figures.value for one in evaluations if one.figures.value is not None)) > 1:
                short = f"{measure.title}: {measure.text(values[0])} to {measure.text(values[-1])}"
            yield accuracy.how_well(outcome, evaluations, short, "", *outsiders)
            yield accuracy.against_chance(outcome, evaluations)
            yield transfer.held_up(outcome, evaluations, self.model.tested, bool(self.model.adapted_from))
            own = (
                "no other sample of these patients" if len(self.model.screen.fingerprints) else "none of these samples"
            )
            yield Note(f"These figures hold only if {own} trained the model.")
        else:
            yield from (Note(text) for text in outsiders if text)
        reasons = Counter(filter(None, self.table["reason"]))
        if scores := reasons.pop(NO_LEVEL, 0):
            text = f"For {counted(scores, 'sample')} there is only a score, which ranks them: {NO_LEVEL}."
            yield Answer("Can its figures be used as they are?", "Only once it is adapted", text)
        if reasons:
            texts = [f"For {counted(count, 'sample')}, {reason}." for reason, count in reasons.most_common()]
            yield Answer("Were answers withheld?", f"{reasons.total():,} of {len(self.table):,}", sentences(*texts))

    def _samples(self) -> Iterator[Block]:
        table = self.table
        origins = {"cohort": "File"}
        remarks = {heading: table[name].fillna("").tolist() for name, heading in origins.items() if name in table}
        if (own := table["set"] == "training").any():
            remarks["Remark"] = ["learnt from" if flag else "" for flag in own]
        yield sample_table(self.outcome, self.model.predictor.rule, table, "", remarks, self.terminal_rows)
        answered = f"{table['diagnosed'].sum():,} of {counted(len(table), 'sample')} got an answer"
        scores = int((table["reason"] == NO_LEVEL).sum())
        yield Paragraph(f"{answered}, and {scores:,} a score." if scores else f"{answered}.", in_terminal=True)

    def _effects(self) -> Plot | None:
        if len(self.model.classes) > 2 or len(self.model.panel) > MOST_EFFECTS:
            return None
        effects = {
            one.name: one.task.effects(self.files[one.name].scored.panel.values[one.rows], one.task.target.known)
            for one in self.evaluations
        }
        opening = "Rows are the panel's genes, which these samples had no part in choosing."
        return effects_chart(self.model.panel, effects, self.outcome.response_name, opening)
