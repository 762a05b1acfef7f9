"""The tables of samples and of genes."""

import numpy as np
import pandas as pd

from annlang.engine.cohort import Cohort
from annlang.engine.fit import Fit
from annlang.engine.run import Evidence
from annlang.genes import locate
from annlang.model.model import TOO_FAR, Model, Scores
from annlang.model.predictor import within_limits
from annlang.plugin import Floats, Indices
from annlang.plugin.matrices import gene_means
from annlang.statistics.metrics import selection_frequency


def score_samples(cohort: Cohort, evidence: Evidence, model: Model) -> tuple[Scores, Indices]:
    """Every sample's vote from models that did not train on it, and its outer folds (0 for none)."""
    count, outer = len(cohort.truth), evidence.outer
    votes, poll = np.zeros((2, count, len(cohort.classes)))
    reasons = np.full(count, "", dtype=object)
    folds = np.zeros((1 if outer is None else len(outer.folds), count), int)
    if outer is None:
        rows = cohort.training
        votes[rows] = evidence.final.last.stage.held_out_votes
        diagnosed = within_limits(votes[rows], model.limits)
    else:
        rows = np.concatenate([cohort.training, cohort.censored])
        votes[rows], poll[rows], folds[:, rows] = outer.votes[-1].mean(axis=0), outer.poll.mean(axis=0), outer.folds + 1
        diagnosed = outer.diagnosed.mean(axis=0) > 0.5
    reasons[rows[~diagnosed]] = TOO_FAR
    if len(rest := np.setdiff1d(np.arange(count), rows)):
        unseen = model.score(cohort.dataset.matrix[rest][:, locate(model.genes, cohort.dataset.genes)])
        votes[rest], poll[rest], reasons[rest] = unseen.votes, unseen.poll, unseen.reasons
    return Scores(votes, poll, reasons), folds


def panel_table(cohort: Cohort, evidence: Evidence) -> pd.DataFrame:
    dataset, last = cohort.dataset, evidence.final.last
    stage, columns = last.stage, last.predictor.input_columns()
    ranked = "sensitivity" in stage.backend.offers
    scores = stage.panel_scores() if ranked else np.full(len(columns), np.nan)
    selection_ranks = _selection_ranks(evidence.final)
    order = np.argsort(-scores if ranked else selection_ranks, kind="stable")
    values = stage.values
    by_class = (gene_means(values[stage.labels == label]) for label in range(len(cohort.classes)))
    high = np.argmax([np.where(counts > 0, means, -np.inf) for means, counts in by_class], axis=0)
    frequency = np.full(len(dataset.genes), np.nan)
    if evidence.outer:
        frequency = selection_frequency([outcome.panel for outcome in evidence.outer.outcomes], len(dataset.genes))
    columns = columns[order]
    table = {
        "gene": [dataset.genes[column] for column in columns],
        "rank": np.arange(1, len(columns) + 1),
        "score": scores[order].astype(np.float64),
        "class": [cohort.classes[label] for label in high[order]],
        "frequency": frequency[columns],
        "selection_rank": pd.array(selection_ranks[order], dtype="Int64"),
    }
    for name, annotations in dataset.gene_annotations.items():
        table[f"{name} (data)" if name in table else name] = [annotations[column] for column in columns]
    return pd.DataFrame(table)


def _selection_ranks(final: Fit) -> Floats:
    """Each panel gene's place in the last selector's own ranking; NaN where a gene set came after it, or none ran."""
    narrowings = [narrowing for stage in final.stages for narrowing in stage.narrowings]
    if narrowings and narrowings[-1].ranked:
        return np.argsort(narrowings[-1].genes) + 1.0
    return np.full(len(final.last.stage.genes), np.nan)
