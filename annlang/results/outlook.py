"""What was predicted, beside each patient's follow-up."""

from collections.abc import Sequence

import numpy as np

from annlang.plugin import Floats, Indices, Survival
from annlang.results.figures import KaplanMeier, LogRank, Outlook
from annlang.stats import prognosis
from annlang.stats.scoring import Scoring
from annlang.targets.ballot import Ballot, winners


def outlook(
    follow_up: Survival,
    ballot: Ballot,
    scoring: Scoring,
    names: Sequence[str],
    risks: Floats | None,
    horizon: float | None = None,
    censored: int = 0,
) -> Outlook | None:
    """`names` are those of the calls. Samples of one group with the same follow-up are one patient, and count once.

    The `risks`, one for each sample, are needed only where the target has no concordance of its own.
    """
    rows = np.flatnonzero(follow_up.known)
    if not len(rows):
        return None
    identity = np.column_stack([scoring.groups, follow_up.times, follow_up.events])[rows]
    _, first, patient, copies = np.unique(identity, axis=0, return_index=True, return_inverse=True, return_counts=True)

    def by_patient(values: Floats) -> Floats:
        sums = np.zeros((len(first), *values.shape[1:]))
        np.add.at(sums, patient.ravel(), values[rows])
        return (sums.T / copies).T

    leaning = by_patient(ballot.leaning.swapaxes(0, 1)).swapaxes(0, 1)
    patients, scoring = follow_up.take(rows[first]), scoring.take(rows[first])
    arms, shown = winners(leaning), winners(leaning.mean(axis=0))
    test = prognosis.log_rank(arms, patients, scoring) if patients.events.any() else None
    if risks is None:
        index = prognosis.concordance(leaning[..., -1], patients, scoring)
    else:
        index = prognosis.concordance(by_patient(risks)[None], patients, Scoring(scoring.groups, None))
    return Outlook(
        samples=len(first),
        events=int(patients.events.sum()),
        horizon=horizon,
        censored_before_horizon=censored,
        log_rank=LogRank(*test) if test else None,
        concordance=index.value if index else None,
        hazard_ratio=prognosis.hazard_ratio(arms == 1, patients, scoring) if test and len(names) == 2 else None,
        groups={names[arm]: _curve(patients.take(shown == arm)) for arm in np.unique(shown)},
    )


def _curve(patients: Survival) -> KaplanMeier:
    times, shares = prognosis.kaplan_meier(patients.times, patients.events)
    at_risk = len(patients.times) - np.searchsorted(np.sort(patients.times), times)
    censored_at = np.sort(patients.times[~patients.events])
    counts = len(patients.times), int(patients.events.sum())
    return KaplanMeier(*counts, times.tolist(), shares.tolist(), at_risk.tolist(), censored_at.tolist())


def danger_order(labels: Indices, classes: int, follow_up: Survival) -> Indices:
    """Each class's place by its rate of events, from the safest."""
    members = (labels == np.arange(classes)[:, None]) & follow_up.known
    hazards = (members @ follow_up.events.astype(float)) / np.maximum(members @ np.nan_to_num(follow_up.times), 1e-9)
    return np.argsort(np.argsort(hazards))


def class_risks(votes: Floats, folds: Indices, labels: Indices, follow_up: Survival) -> Floats:
    """Votes weighed by the classes' order of danger, which is learnt, like all else, without the fold."""
    risks = np.empty(folds.shape)
    for repeat, assigned in enumerate(folds):
        for fold in np.unique(assigned):
            order = danger_order(np.where(assigned == fold, -1, labels), votes.shape[2], follow_up)
            risks[repeat, assigned == fold] = votes[repeat, assigned == fold] @ order
    return risks.mean(axis=0)
