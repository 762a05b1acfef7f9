"""The table of predictions, which a run and `annlang predict` both write."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from annlang.model.model import Scores
from annlang.model.predictor import distances
from annlang.plugin import Indices
from annlang.statistics.metrics import assess, assess_diagnoses


def prediction_table(
    samples: Sequence[str],
    sets: np.ndarray,
    truth: np.ndarray,
    classes: Sequence[str],
    scores: Scores,
    folds: Indices | None = None,
) -> pd.DataFrame:
    """`folds` is repeats x samples, from 1, with 0 for a sample that the final model scored."""
    folds = np.zeros((1, len(samples)), int) if folds is None else folds
    first, *further = (pd.Series(repeat, dtype="Int64").mask(repeat == 0) for repeat in folds)
    winners = scores.votes.argmax(axis=1)
    return pd.DataFrame(
        {
            "sample": list(samples),
            "set": sets.tolist(),
            "fold": first,
            "truth": truth.tolist(),
            "predicted": [classes[winner] for winner in winners],
            "diagnosed": scores.reasons == "",
            "distance": distances(scores.votes, winners),
            **{f"vote_{name}": scores.votes[:, column] for column, name in enumerate(classes)},
            "reason": scores.reasons.tolist(),
            **{f"fold_{repeat}": column for repeat, column in enumerate(further, start=2)},
        }
    )


def assess_unseen(
    scores: Scores, labels: Indices, outsiders: np.ndarray, classes: Sequence[str], independent: int | None = None
) -> dict[str, Any]:
    """The final model on samples that it never saw. `labels` is -1 for those that are not counted."""
    known, diagnosed = labels >= 0, scores.reasons == ""
    truth, votes, poll = labels[known], scores.votes[known], scores.poll[known]
    figures: dict[str, Any] = {
        "samples": len(truth),
        "errors": int(np.sum(votes.argmax(axis=1) != truth)),
        "undiagnosed": int(np.sum(known & ~diagnosed)),
        "outsiders": int(outsiders.sum()),
        "outsiders_rejected": int(np.sum(outsiders & ~diagnosed)),
    }
    if len(truth):
        figures["poll_errors"] = int(np.sum(poll.argmax(axis=1) != truth))
        figures["single_model_error"] = float(1 - poll[np.arange(len(truth)), truth].mean())
        figures |= assess(votes[None], truth, classes, independent) | assess_diagnoses(
            votes[None], truth, diagnosed[known][None]
        )
    return figures
