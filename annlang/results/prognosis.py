"""The outer loop's votes, beside each patient's follow-up."""

import numpy as np

from annlang.engine.cohort import Cohort
from annlang.engine.folds import OuterLoop
from annlang.plugin import Floats, Indices, Mask


def follow_predictions(cohort: Cohort, outer: OuterLoop) -> tuple[Floats, Mask, Floats, Floats]:
    """Times, events, votes and risks. Samples of one group with the same follow-up are one patient, and count once."""
    assert cohort.follow_up is not None
    rows = np.concatenate([cohort.training, cohort.censored])
    followed = ~np.isnan(cohort.follow_up.times[rows])
    rows, votes, folds = rows[followed], outer.votes[-1][:, followed], outer.folds[:, followed]
    times, events = cohort.follow_up.times[rows], cohort.follow_up.events[rows]
    risks = np.mean(
        [_risks(*repeat, cohort.labels[rows], times, events) for repeat in zip(votes, folds, strict=True)], 0
    )

    identity = np.column_stack([cohort.groups[rows], times, events])
    _, first, patient, copies = np.unique(identity, axis=0, return_index=True, return_inverse=True, return_counts=True)
    means = np.zeros((len(first), votes.shape[2] + 1))
    np.add.at(means, patient.ravel(), np.column_stack([votes.mean(axis=0), risks]))
    means /= copies[:, None]
    return times[first], events[first], means[:, :-1], means[:, -1]


def _risks(votes: Floats, folds: Indices, labels: Indices, times: Floats, events: Mask) -> Floats:
    """Votes weighed by the classes' order of danger, which is learnt, like all else, without the fold."""
    risks = np.empty(len(votes))
    for fold in np.unique(folds):
        members = (labels == np.arange(votes.shape[1])[:, None]) & (folds != fold)
        hazards = (members @ events.astype(float)) / np.maximum(members @ times, 1e-9)
        risks[folds == fold] = votes[folds == fold] @ np.argsort(np.argsort(hazards))
    return risks
