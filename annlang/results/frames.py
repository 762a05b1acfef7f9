"""The tables of samples and of genes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from annlang.engine.fit import Fit
from annlang.engine.run import Evidence
from annlang.plugin import Classes, Floats, Indices, Numbers, Survival, Target
from annlang.samples.assignment import Roster
from annlang.stats.metrics import selection_frequency
from annlang.targets.ballot import Ballot
from annlang.targets.decision import distances
from annlang.targets.survival import RISK_GROUPS


def prediction_table(
    samples: Sequence[str],
    sets: np.ndarray,
    target: Target,
    labels: np.ndarray,
    ballot: Ballot,
    folds: Indices | None = None,
) -> pd.DataFrame:
    """`labels` are the true classes as text. `folds` is repeats x samples, from 1, with 0 for the final model."""
    folds = np.zeros((1, len(samples)), int) if folds is None else folds
    first, *further = (pd.Series(repeat, dtype="Int64").mask(repeat == 0) for repeat in folds)
    columns: dict[str, Any] = {"sample": list(samples), "set": sets.tolist(), "fold": first}
    match target:
        case Classes(names=names):
            columns |= {"truth": labels.tolist(), "predicted": [names[call] for call in ballot.calls]}
            columns |= {"diagnosed": ballot.given, "distance": distances(ballot.votes)}
            for kind, values in (("vote", ballot.votes), ("probability", ballot.probabilities)):
                if values is not None:
                    columns |= {f"{kind}_{name}": values[:, column] for column, name in enumerate(names)}
        case Numbers():
            columns |= {"truth": target.values, "value": ballot.votes[:, 0], "diagnosed": ballot.given}
        case Survival():
            columns |= {"time": target.times, "event": pd.Series(target.events, dtype="Int64").where(target.known)}
            columns |= {"risk": ballot.votes[:, 0], "group": [RISK_GROUPS[call] for call in ballot.calls]}
            columns["diagnosed"] = ballot.given
    columns["reason"] = ballot.reasons.tolist()
    return pd.DataFrame(columns | {f"fold_{repeat}": column for repeat, column in enumerate(further, start=2)})


def panel_table(roster: Roster, evidence: Evidence) -> pd.DataFrame:
    dataset, last = roster.dataset, evidence.final.last
    stage, columns = last.stage, last.predictor.input_columns()
    task, values = stage.lesson.task, stage.lesson.values
    ranked = "sensitivity" in stage.backend.offers
    scores = stage.panel_scores() if ranked else np.full(len(columns), np.nan)
    selection_ranks = _selection_ranks(evidence.final)
    order = np.argsort(-scores if ranked else selection_ranks, kind="stable")
    frequency = np.full(len(dataset.genes), np.nan)
    if evidence.outer:
        frequency = selection_frequency([outcome.panel for outcome in evidence.outer.outcomes], len(dataset.genes))
    columns, high_in = columns[order], task.high_in(values)
    table = {
        "gene": [dataset.genes[column] for column in columns],
        "rank": np.arange(1, len(columns) + 1),
        "score": scores[order].astype(np.float64),
        "class": [high_in[gene] for gene in order],
        "frequency": frequency[columns],
        "selection_rank": pd.array(selection_ranks[order], dtype="Int64"),
    }
    cohorts = evidence.samples.cohorts
    for cohort in np.unique(cohorts) if np.ptp(cohorts) else ():
        table[f"effect_{roster.cohorts.names[cohort]}"] = task.effects(values, cohorts == cohort)[order]
    for name, annotations in dataset.gene_annotations.items():
        table[f"{name} (data)" if name in table else name] = [annotations[column] for column in columns]
    return pd.DataFrame(table)


def _selection_ranks(final: Fit) -> Floats:
    """Each panel gene's place in the last selector's own ranking; NaN where a gene set came after it, or none ran."""
    narrowings = [narrowing for stage in final.stages for narrowing in stage.narrowings]
    if narrowings and narrowings[-1].ranked:
        return np.argsort(narrowings[-1].genes) + 1.0
    return np.full(len(final.last.predictor.genes), np.nan)
