"""Everything that a run found."""

from dataclasses import dataclass, replace

import pandas as pd

from annlang.engine.run import Evidence
from annlang.language.plan import Plan
from annlang.language.vocabulary import Vocabulary
from annlang.model.trained import TrainedModel
from annlang.results.figures import Provenance, Summary
from annlang.results.final_model import build_model
from annlang.results.frames import panel_table, prediction_table
from annlang.results.methods import methods_paragraph
from annlang.results.notes import notes_on
from annlang.results.scoring_samples import SampleScores, score_samples
from annlang.results.summary import summarise
from annlang.samples.assignment import Roster


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    summary: Summary
    predictions: pd.DataFrame
    panel: pd.DataFrame
    model: TrainedModel
    plan: Plan
    roster: Roster
    evidence: Evidence
    scores: SampleScores

    @classmethod
    def of(
        cls, plan: Plan, roster: Roster, evidence: Evidence, provenance: Provenance, vocabulary: Vocabulary
    ) -> "Findings":
        model = build_model(plan, roster, evidence.final, vocabulary)
        scores = score_samples(roster, evidence, model)
        summary = summarise(plan, roster, evidence, model, scores, provenance)
        notes = notes_on(plan, roster, evidence, scores, summary)
        summary = replace(summary, notes=notes, methods=methods_paragraph(plan, evidence.final, summary))
        samples, labels = roster.dataset.samples, roster.truth.labels
        predictions = prediction_table(samples, roster.sets, roster.target, labels, scores.ballot, scores.folds)
        return cls(summary, predictions, panel_table(roster, evidence), model, plan, roster, evidence, scores)
