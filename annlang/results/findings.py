"""What a run found: its final model, what was said of every sample, and the tests of the model."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from annlang.engine.fit import after_adapting
from annlang.engine.folds import Variant
from annlang.engine.run import Evidence, cohort_scales
from annlang.engine.samples import Samples
from annlang.language.plan import Plan
from annlang.language.vocabulary import Vocabulary
from annlang.model.predictor import Unseen
from annlang.model.screen import Screen, TrainingValues
from annlang.model.trained import Scored, TrainedModel
from annlang.plugin import Indices, counted
from annlang.plugin.scales import common_scale
from annlang.reading.gene_ids import locate, order_checksum
from annlang.results.new_samples import conventions_of
from annlang.results.provenance import Provenance
from annlang.results.sample_table import prediction_table
from annlang.results.transfer import record_of
from annlang.samples.assignment import Roster
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.targets import task_for
from annlang.targets.evaluation import ADAPTED, GENES_SCORE, Evaluation
from annlang.targets.outcome import Outcome
from annlang.targets.predictions import Predictions
from annlang.targets.risk_groups import hazard_ranks
from annlang.targets.rivals import RivalVotes


@dataclass(frozen=True, eq=False)
class SampleScores:
    """Each sample's prediction, by models that did not train on it."""

    predictions: Predictions  # one row for each sample of the dataset; with repeats, their mean
    folds: Indices  # repeats x samples: the outer fold, from 1, or 0 for none
    by_final_model: Indices  # the rows that the final model scored
    final: Scored | None  # what it made of those


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    plan: Plan
    roster: Roster
    evidence: Evidence
    provenance: Provenance
    model: TrainedModel
    scores: SampleScores

    @classmethod
    def of(
        cls, plan: Plan, roster: Roster, evidence: Evidence, provenance: Provenance, vocabulary: Vocabulary
    ) -> "Findings":
        model = _final_model(plan, roster, evidence, vocabulary)
        findings = cls(plan, roster, evidence, provenance, model, _score_samples(plan, roster, evidence, model))
        if findings.cross_validation:
            model.tested.update(record_of(findings.cross_validation))
        return findings

    @property
    def outcome(self) -> Outcome:
        return self.roster.truth.outcome

    @property
    def input_files(self) -> list[Path]:
        return [*self.roster.dataset.files, *self.plan.gene_files]

    @property
    def group_count(self) -> int | None:
        """Of the training samples; None where no two are related."""
        groups = int(self.evidence.samples.groups.max()) + 1
        return groups if groups < len(self.roster.training) else None

    @property
    def outer_loop(self) -> str:
        """As in "stratified 10-fold cross-validation, repeated 3 times"."""
        assert self.evidence.outer is not None
        repeats, folds = len(self.evidence.outer.folds), int(self.evidence.outer.folds.max()) + 1
        if self.plan.validate.by:
            return f"cross-validation that left out one {self.plan.validate.by} at a time ({folds} folds)"
        if self.plan.validate.folds == "loo":
            return f"leave-one-{'group-' if self.group_count else ''}out cross-validation"
        again = f", repeated {counted(repeats, 'time')}" if repeats > 1 else ""
        return f"stratified {folds}-fold cross-validation{again}"

    @cached_property
    def predictions(self) -> pd.DataFrame:
        roster = self.roster
        folds = self.scores.folds[: self.plan.validate.repeats]  # repeats.csv has those of unstated repeats
        table = prediction_table(roster.dataset.samples, roster.sets, roster.truth, self.scores.predictions, folds)
        self.outcome.add_columns_at(table, self.scores.predictions, self.model.predictor.rule)
        return table

    def repeats(self) -> pd.DataFrame | None:
        """repeats.csv: each repeat's own predictions, which the figures count. predictions.csv has their means."""
        roster, outer = self.roster, self.evidence.outer
        if outer is None or len(outer.folds) == 1:
            return None
        tables = []
        for repeat, folds in enumerate(self.scores.folds):
            predictions = self.scores.predictions.blank(len(roster.sets))
            predictions.put(roster.in_folds, outer.last.of_repeat(repeat))
            table = prediction_table(roster.dataset.samples, roster.sets, roster.truth, predictions, folds[None])
            table.insert(2, "repeat", repeat + 1)
            tables.append(table[folds > 0])
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def cross_validation(self) -> Evaluation | None:
        """The last stage in the outer loop."""
        if (outer := self.evidence.outer) is None:
            return None
        rows, blocks = self.roster.in_folds, self.roster.blocks
        return self._evaluation(
            "Cross-validation",
            "cross-validation",
            rows,
            predictions=outer.last,
            design=outer.design,
            cross_validated=True,
            variants={
                one.kind: its
                for one, its in outer.predictions_of.items()
                if one.kind in ("covariates", GENES_SCORE, ADAPTED)
            },
            rivals=RivalVotes(outer.rivals, self._batches(rows)),
            cohort_column=blocks.column or "cohort",
            cohorts=np.array(blocks.names)[blocks.numbers[rows]],
        )

    def variant(self, variant: Variant) -> Evaluation:
        """Another model of the outer loop."""
        assert self.evidence.outer is not None and self.cross_validation is not None
        found, rows = self.evidence.outer.predictions_of, np.arange(len(self.cross_validation))
        adapted = found.get(Variant("adapted genes", variant.value)) if variant.kind == "genes" else None
        tested = self.cross_validation.of(found[variant].take(rows))
        return replace(tested, variants={ADAPTED: adapted.take(rows)} if adapted else {})

    @cached_property
    def holdout(self) -> Evaluation | None:
        """It has no samples where there are only outsiders to reject."""
        roster, follow_up = self.roster, self.roster.truth.follow_up
        outsiders = (roster.sets == "outsider") & (self.plan.recipe.decisions.reject is not None)
        if not self.plan.holdout and not outsiders.any():
            return None
        rows = np.flatnonzero((roster.sets == "holdout") | roster.censored_in_holdout)
        cohorts, ranks = roster.cohorts.numbers[rows], None
        all_new = len(set(cohorts)) > 1 and not np.isin(cohorts, roster.cohorts.numbers[roster.training]).any()
        if follow_up:
            classes = self.evidence.samples.task.classes
            ranks = hazard_ranks(classes.labels, len(classes.names), follow_up.take(roster.training))
        variants = {}
        if roster.covariates and (final := self.scores.final):
            blank = np.full_like(roster.covariate_values[self.scores.by_final_model], np.nan)
            score = self.model.predictor.predictions(final.panel, blank)
            variants[GENES_SCORE] = score.take(np.searchsorted(self.scores.by_final_model, rows)).as_repeat()
        if len(rows) and not np.isin(cohorts, roster.cohorts.numbers[roster.training]).any():
            variants |= self._adapted(rows)
        rivals, scales = self.model.rivals, cohort_scales(self.plan, roster)
        unseen = Unseen(roster.dataset.matrix[rows], roster.covariate_values[rows], cohorts, True, scales)
        votes = rivals.votes(unseen) if len(rows) and rivals.entries else []
        return self._evaluation(
            "Holdout",
            "the holdout",
            rows,
            predictions=self.scores.predictions.take(rows).as_repeat(),
            design=Design(roster.groups[rows], cohorts=cohorts if all_new else None),
            variants=variants | rivals.variants(unseen),
            rivals=RivalVotes.once(rivals.entries[: len(votes)], votes, self._batches(rows)),
            cohort_column=f"held-out {roster.cohorts.column}",
            cohorts=np.array(roster.cohorts.names)[cohorts],
            class_hazard_ranks=ranks,
            outsiders_diagnosed=self.scores.predictions.given[outsiders].tolist(),
        )

    @property
    def evaluations(self) -> list[Evaluation]:
        """Those that have samples. The first gives the headline."""
        return [one for one in (self.cross_validation, self.holdout) if one]

    def _adapted(self, rows: Indices) -> dict[str, Predictions]:
        """Held-out cohorts, each as a laboratory."""
        roster, model = self.roster, self.model
        cohorts, plain = roster.cohorts.numbers[rows], self.scores.predictions.take(rows)
        matrix = roster.dataset.matrix[np.ix_(rows, locate(model.genes, roster.dataset.genes))]
        known = roster.target.take(rows), roster.groups[rows], roster.covariate_values[rows]
        samples = Samples(matrix, *known, cohorts, cohorts, scales=cohort_scales(self.plan, roster))
        place, everyone = Place(self.plan.seed).at("holdout"), np.ones(len(rows), bool)
        return {ADAPTED: after_adapting(model.predictor, model.profile, samples, everyone, plain, place).as_repeat()}

    def _batches(self, rows: Indices) -> Indices | None:
        return self.roster.cohorts.numbers[rows] if self.plan.recipe.aligner else None

    def _evaluation(self, name: str, place: str, rows: Indices, **details: Any) -> Evaluation:
        roster = self.roster
        return Evaluation(
            name,
            place,
            task_for(roster.target.take(rows)),
            rule=self.model.predictor.rule,
            dataset=roster.dataset,
            rows=rows,
            decisions=self.plan.recipe.decisions,
            reporting=self.plan.reporting,
            covariates=roster.covariates,
            covariate_values=roster.covariate_values[rows],
            follow_up=roster.truth.follow_up and roster.truth.follow_up.take(rows),
            **details,
        ).known()


def _final_model(plan: Plan, roster: Roster, evidence: Evidence, vocabulary: Vocabulary) -> TrainedModel:
    """A final fit, cut down to what prediction needs."""
    needed, predictor = evidence.final.last.predictor.restricted()
    dataset, aligner = roster.dataset, plan.recipe.aligner
    cohorts, scales = roster.cohorts.numbers, cohort_scales(plan, roster)
    training = TrainingValues(
        dataset.matrix, dataset.genes, roster.training, roster.groups, cohorts, scales, dataset.repeated_genes
    )
    plugins = {}
    for part in (*predictor.parts, *evidence.rivals.parts):
        entry = vocabulary.entry(part.author.kind, part.author.word)
        assert entry is not None
        plugins[part.author] = entry.distribution, entry.version
    return TrainedModel(
        study=plan.text,
        target=plan.target_kind,
        classes=roster.classes,
        column=roster.truth.column,
        follow_up=None if roster.truth.column else plan.follow_up,
        covariates=roster.covariates,
        match=plan.match,
        reading={} if aligner else conventions_of(dataset.read_as),  # another laboratory has its own
        genes=tuple(dataset.genes[column] for column in needed),
        gene_order=order_checksum(dataset.genes),
        predictor=predictor,
        screen=Screen.fit(training, needed, predictor),
        plugins=plugins,
        rivals=replace(evidence.rivals, genes=dataset.genes if evidence.rivals.entries else ()),
        scale=common_scale(tuple(scales[cohort] for cohort in np.unique(cohorts[roster.training]))),
        profile=evidence.final.profile(),
        followed_to=float(np.nanmax(follow_up.times, initial=0)) if (follow_up := roster.truth.follow_up) else None,
    )


def _score_samples(plan: Plan, roster: Roster, evidence: Evidence, model: TrainedModel) -> SampleScores:
    count, outer = len(roster.sets), evidence.outer
    folds = np.zeros((1 if outer is None else len(outer.folds), count), int)
    if outer is None:
        rows, inside = (
            roster.training,
            model.predictor.rule.decide(Predictions.of(evidence.final.last.stage.held_out_votes)),
        )
    else:
        rows, inside = roster.in_folds, outer.last.over_repeats()
        folds[:, rows] = outer.folds + 1
    final = None
    if len(rest := np.setdiff1d(np.arange(count), rows)):
        matrix = roster.dataset.matrix[np.ix_(rest, locate(model.genes, roster.dataset.genes))]
        unseen = Unseen(
            matrix, roster.covariate_values[rest], roster.cohorts.numbers[rest], True, cohort_scales(plan, roster)
        )
        assert model.screen.check is not None
        witnessed = model.screen.check.witnessed(roster.dataset.matrix, roster.dataset.genes)[:, rest]
        final = model.score(unseen, witnessed=witnessed)
    predictions = (final.predictions if final else inside).blank(count)
    predictions.put(rows, inside)
    if final:
        predictions.put(rest, final.predictions)
    return SampleScores(predictions, folds, rest, final)
