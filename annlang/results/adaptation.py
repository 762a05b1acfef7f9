"""`adapt`: a saved model and one laboratory's samples, and the report on how they met."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from annlang.blocks import (
    Answer,
    Block,
    Cell,
    Heading,
    Method,
    Note,
    Paragraph,
    Report,
    Table,
    identifier,
    methods_text,
    number,
)
from annlang.blocks.wording import YES, and_list, sentences
from annlang.language.vocabulary import annlang_version
from annlang.model.adapting import KNOWN_PER_CLASS, LaboratorySamples, adapt, adapted_predictor, why_not_adaptable
from annlang.model.laboratory import LaboratoryFit
from annlang.model.trained import TrainedModel
from annlang.plugin import Classes, Dataset, Indices, Mistake, Survival, counted, listing
from annlang.plugin.aligning import responses_of
from annlang.plugin.scales import meaning
from annlang.results import formula
from annlang.results.new_samples import (
    Request,
    certain_scale,
    conventions_of,
    covariates_of,
    inputs_text,
    model_matrix,
    outcome_of,
    truth_of,
)
from annlang.results.provenance import origin_blocks
from annlang.results.sample_table import prediction_table, sample_table
from annlang.targets.outcome import Truth

_FEWEST_EVENTS = 3
_MOST_LEFT_OUT = 60  # with more known samples, one of them hardly moves the model
_Z = 1.96


@dataclass(frozen=True, eq=False)
class Adaptation:
    original: TrainedModel
    model: TrainedModel
    dataset: Dataset
    truth: Truth
    rows: Indices  # of the dataset: the samples that were used
    samples: LaboratorySamples
    fit: LaboratoryFit
    notes: list[str]

    @classmethod
    def of(cls, model: TrainedModel, dataset: Dataset, request: Request) -> "Adaptation":
        """With a sheet, the samples of known outcome are used. Without one, all are, as a typical cohort."""
        if mistake := why_not_adaptable(model.profile):
            raise mistake
        panel_model = _of_panel_alone(model)
        matrix, absent = model_matrix(panel_model, dataset, request.id_column, request.fill_absent_genes)
        outcome = outcome_of(model)
        truth = truth_of(model, dataset, request) if request.has_sheet else outcome.unknown(len(matrix))
        failed = panel_model.lacks_panel(~np.isnan(matrix)) | model.screen.is_flat(matrix)
        wanted = truth.target.known if request.has_sheet else np.ones(len(matrix), bool)
        rows = np.flatnonzero(wanted & ~failed)
        target = truth.target.take(rows) if request.has_sheet else None
        # Labels that are none of the model's classes may be misspelt.
        strangers = [f"`{label}`" for label in dict.fromkeys(truth.labels[~wanted]) if label]
        if request.has_sheet and not wanted.any():
            what = f"one of the model's classes ({listing(model.classes)})" if model.classes else "a known outcome"
            respell = f"It has {listing(strangers)}. Spell them as the model does" if strangers else "Check its ids"
            raise Mistake(f"The sheet gives no sample {what}.", f"{respell}, or name its column with `--column`.")
        if isinstance(target, Survival) and target.events.sum() < _FEWEST_EVENTS:
            message = f"The known samples have {counted(int(target.events.sum()), 'event')}, too few to set a survival."
            raise Mistake(message, "Give more, or leave out `--labels` to get risk groups without survival.")
        silent = np.isnan(matrix[rows]).all(axis=0) & ~absent
        if len(rows) and silent.any():
            raise Mistake(
                f"None of these samples has a value for {listing(np.array(model.panel)[silent].tolist())}.",
                "For a gene that was not detected, give `--undetected`. If it cannot be measured, take a substitute "
                "from panel.csv, or run the study again with `panel N without` it.",
            )
        # The covariates matter only where the known outcomes set a level.
        sets_level = target is not None and not model.classes
        inputs = sum(len(one.input_names) for one in model.covariates)
        covariates = covariates_of(model, dataset)[rows] if sets_level else np.full((len(rows), inputs), np.nan)
        samples = LaboratorySamples(matrix[rows], certain_scale(model, dataset, request.id_column), covariates, target)
        adapted, fit = adapt(model, samples)
        adapted = replace(adapted, reading=conventions_of(dataset.read_as))
        notes = []
        if left_out := [dataset.samples[row] for row in np.flatnonzero(wanted & failed)]:
            notes.append(f"Left out for having too few values, or all alike: {listing(left_out)}.")
        if unknown := int(np.sum(~wanted)):
            notes.append(f"{counted(unknown, 'sample')} without a known outcome took no part.")
        if strangers:
            notes.append(f"The model has no class {listing(strangers)}. Its classes are {listing(model.classes)}.")
        return cls(model, adapted, dataset, truth, rows, samples, fit, notes)

    @cached_property
    def report(self) -> Report:
        model, outcome = self.model, outcome_of(self.model)
        inputs = inputs_text(model)
        opening = (
            f"The model predicts {outcome.name} from {inputs}. It is now fitted to one "
            f"laboratory's {meaning(self.samples.scale)}, from {self._source}."
        )
        results = [
            Method(
                f"With annlang {annlang_version()}, a model of {counted(len(model.panel), 'gene')} was adapted to this "
                f"laboratory from {self._source}. Each gene's level and gain, and one unit for all, were estimated "
                "from their values. The model's own weights were not refitted."
            ),
            Heading("The samples against the model"),
            self._behaviour(),
            *self._cut_off(),
            *self._genes(),
            *map(Note, self.notes),
            Note("These samples set the model, so they cannot validate it. Give others to `annlang predict --labels`."),
        ]
        blocks = [
            *results,
            Heading("Formula"),
            *formula.blocks(model),
            Heading("Samples"),
            self._sample_table(),
            Heading("Methods"),
            Paragraph(methods_text(results)),
            *origin_blocks(model.study, self.dataset.remarks, self.dataset.files),
        ]
        return Report("adaptation", f"A {outcome.model_name} for one laboratory", opening, blocks)

    @property
    def _source(self) -> str:
        target = self.samples.target
        if target is None:
            return f"{counted(len(self.rows), 'sample')} without known outcomes, taken to be a typical cohort"
        if not isinstance(target, Classes):
            return f"{counted(len(self.rows), 'sample')} of known outcome"
        counts = zip(np.bincount(target.labels, minlength=len(target.names)), target.names, strict=True)
        return f"{self.model.adapted_from} ({and_list([f'{count} {name}' for count, name in counts if count])})"

    @cached_property
    def _table(self) -> pd.DataFrame:
        """Each sample's answer. Where there are enough, a known one's is that of a model adapted without it."""
        samples, target = self.samples, self.samples.target
        predictions = self.model.predictor.predict(samples.unseen)
        if target is not None and 2 < len(self.rows) <= _MOST_LEFT_OUT:
            assert self.original.profile is not None
            for row in range(len(self.rows)):
                rest = np.delete(np.arange(len(self.rows)), row)
                responses = responses_of(target.take(rest))
                other, _ = adapted_predictor(
                    self.original.predictor, self.original.profile, samples.take(rest), responses
                )
                predictions.put(np.array([row]), other.predict(samples.take(np.array([row])).unseen))
        truth = replace(self.truth, target=self.truth.target.take(self.rows), labels=self.truth.labels[self.rows])
        sets = np.full(len(self.rows), "unlabelled" if target is None else "holdout")
        return prediction_table([self.dataset.samples[row] for row in self.rows], sets, truth, predictions)

    def _sample_table(self) -> Table:
        left_out = self.samples.target is not None and 2 < len(self.rows) <= _MOST_LEFT_OUT
        caption = "Each answer is that of a model adapted to the other known samples." if left_out else ""
        return sample_table(outcome_of(self.model), self.model.predictor.rule, self._table, caption, {})

    def _behaviour(self) -> Answer:
        question, gap = "Do the samples behave as in training?", self.fit.gap
        if self.samples.target is None:
            text = (
                "Their outcomes were not given, so the model rests on your word that they are a typical mix of "
                "patients. If they are not, later answers will lean the other way, and up to half may be wrong."
            )
            return Answer(question, "Cannot tell", text, warns=True)
        if gap is None:
            text = "All have the same outcome, so nothing shows whether the genes change with it in this laboratory."
            return Answer(question, "Cannot tell", f"{text} A few samples with another outcome would.", warns=True)
        low, high = gap.value - _Z * gap.error, gap.value + _Z * gap.error
        texts = [
            f"The genes separate these samples' outcomes {gap.value:.0%} as widely as they did in training "
            f"(95% interval {low:.0%} to {high:.0%}). About 75% is usual in a new laboratory."
        ]
        if wrong := self._table["sample"][outcome_of(self.model).is_wrong(self._table)].tolist():
            texts.append(f"Going by the other samples, {and_list(wrong)} would be called wrongly: check the label.")
        if gap.value <= 0:
            texts.append("Do not use this model until more known samples show that it works here.")
        short = "No" if gap.value <= 0 else "Too few to tell" if low <= 0 else "More weakly" if high < 0.75 else YES
        return Answer(question, short, sentences(*texts), warns=short != YES)

    def _cut_off(self) -> Iterator[Block]:
        profile, target = self.original.profile, self.samples.target
        if profile is None or target is None:
            return
        if not self.model.classes:
            spread = f"{_Z / np.sqrt(len(self.rows)):.0%}"
            text = f"The mean of {len(self.rows)} samples is known to within about {spread} of one patient's error."
            if isinstance(target, Survival):
                factor = np.exp(_Z / np.sqrt(target.events.sum() + 1))
                text = f"With {target.events.sum()} events, the hazard could be {factor:.1f} times higher or lower."
            yield Answer("How sure is the laboratory's level?", f"From {counted(len(self.rows), 'sample')}", text)
            return
        # The nearest two classes, in standard deviations within a class.
        centres = profile.effects @ profile.axes()
        apart = np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(len(centres), 1)].min()
        share = _Z * self.fit.score_error / (apart * np.clip(self.fit.gap.value if self.fit.gap else 0.75, 0.1, 1.5))
        text = (
            f"With 95% confidence, it lies within {share:.0%} of the distance between the classes from where it "
            "should. Four times as many known samples would halve that."
        )
        assert isinstance(target, Classes)
        if np.bincount(target.labels, minlength=len(target.names)).min() < KNOWN_PER_CLASS:
            text += f" It is best to give at least {KNOWN_PER_CLASS} of each class."
        if self.fit.gap is None:
            text += " That does not count the doubt about how far from these samples the other class lies."
        yield Answer("How sure is the cut-off?", f"Within {share:.0%} of the classes' distance", text, share > 0.5)

    def _genes(self) -> Iterator[Block]:
        """A gene fails if it changes clearly less than the whole panel, and under a quarter as in training."""
        (values, errors), gap, laboratory = self.fit.gene_gaps, self.fit.gap, self.fit.laboratory
        judged = (errors < 1) & (gap is not None) & (self.samples.target is not None)
        failing = judged & (values < 0.25) & (values + 2.5 * errors < (gap.value if gap else 0))
        stuck = np.fmax.reduce(self.samples.matrix) == np.fmin.reduce(self.samples.matrix)
        failing |= stuck & (len(self.rows) > 3)
        names = [gene for gene, fails in zip(self.model.panel, failing, strict=True) if fails]
        text = "No gene changes clearly less than it should." if judged.any() else "These samples cannot show that."
        if names:
            text = (
                f"Here, {and_list(names)} did not change as in training. Check the probe or primers. The model now "
                "heeds a gene by its gain, and the run's panel.csv names substitutes."
            )
        short = listing(names, 3) or ("None found" if judged.any() else "Cannot tell")
        yield Answer("Does any gene seem to fail?", short, text, warns=bool(names))
        rows = [
            {
                "Gene": identifier(gene),
                "Level here": number(laboratory.levels[at], ".2f"),
                "Change, beside training": number(
                    values[at], ".0%", (values[at] - _Z * errors[at], values[at] + _Z * errors[at])
                )
                if judged[at]
                else "",
                "Gain": number(laboratory.gains[at], ".2f"),
                "Remark": Cell("seems to fail", warns=True) if failing[at] else "",
            }
            for at, gene in enumerate(self.model.panel)
        ]
        caption = (
            "A level is the gene's value, on a log scale, in a sample midway between the outcomes. The change is how "
            "far it differs with the outcome here, as a share of that in training, with its 95% interval. It is blank "
            "for a gene that serves mainly to normalise the others. A gain of 1 leaves the gene's weight as it was."
        )
        yield Table("genes", caption, rows, saved=True)


def _of_panel_alone(model: TrainedModel) -> TrainedModel:
    """As far as finding its genes in a file goes."""
    genes, columns = np.arange(len(model.panel)), model.predictor.input_columns()
    predictor = replace(model.predictor, preparation=(), genes=genes, inputs=len(genes))
    screen = replace(model.screen, typical=model.screen.typical[columns])
    return replace(model, genes=model.panel, predictor=predictor, screen=screen)
