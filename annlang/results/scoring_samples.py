"""What was said of every sample of a study, by models that did not train on it."""

from dataclasses import dataclass

import numpy as np

from annlang.engine.run import Evidence
from annlang.model.predictor import Unseen
from annlang.model.trained import Scored, TrainedModel
from annlang.plugin import Indices
from annlang.reading.gene_ids import locate
from annlang.samples.assignment import Roster
from annlang.targets.ballot import Ballot


@dataclass(frozen=True, eq=False)
class SampleScores:
    ballot: Ballot  # one row for each sample of the dataset; with repeats, their mean
    folds: Indices  # repeats x samples: the outer fold, from 1, or 0 for none
    by_final_model: Indices  # the rows that the final model scored
    final: Scored | None  # what it made of those


def score_samples(roster: Roster, evidence: Evidence, model: TrainedModel) -> SampleScores:
    count, outer = len(roster.sets), evidence.outer
    folds = np.zeros((1 if outer is None else len(outer.folds), count), int)
    if outer is None:
        rows, inside = roster.training, model.predictor.rule.decide(Ballot.of(evidence.final.last.stage.held_out_votes))
    else:
        rows, inside = roster.in_folds, outer.last.over_repeats()
        folds[:, rows] = outer.folds + 1
    ballot, final = inside.blank(count), None
    ballot.put(rows, inside)
    if len(rest := np.setdiff1d(np.arange(count), rows)):
        matrix = roster.dataset.matrix[np.ix_(rest, locate(model.genes, roster.dataset.genes))]
        unseen = Unseen(matrix, roster.covariate_values[rest], roster.cohorts.numbers[rest], in_study=True)
        witnessed = model.screen.likeness.witnessed(roster.dataset.matrix, roster.dataset.genes)[:, rest]
        final = model.score(unseen, witnessed=witnessed)
        ballot.put(rest, final.ballot)
    return SampleScores(ballot, folds, rest, final)
