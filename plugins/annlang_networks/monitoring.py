"""What the final fit tells the user about its training. A note is made only when there is something to cure."""

import numpy as np

from annlang.plugin import Floats, Mask, counted
from annlang_networks.fitted import Networks
from annlang_networks.teams import WATCHED_MODELS, Teams

IDENTICAL = 1e-3  # outputs that differ by less
PINNED = 4.6  # a unit with a larger sum is within 0.01 of 0 or 1


def report(teams: Teams, trained: tuple[Floats, ...], scores: Floats, rate: float, until: float = 0) -> None:
    """Fill the monitor, if there is one. `trained` holds the layers of models that read `scores`."""
    monitor = teams.training.monitor
    if monitor is None:
        return
    monitor.training_error, monitor.validation_error = errors = teams.error_curves()
    networks = Networks(np.zeros(scores.shape[1], np.float32), None, *(layer[:WATCHED_MODELS] for layer in trained))
    labels, train = teams.training.labels, teams.training.train[:WATCHED_MODELS]
    shares = np.bincount(labels, minlength=teams.training.classes) / len(labels)
    guessing = float((shares * (1 - shares))[-networks.outputs :].sum())  # the error of always voting the shares
    missed = teams.roster.running[teams.team_of, teams.lane_of][:WATCHED_MODELS] > 0
    # Each of these can cause the next, so only the first is told.
    note = (
        _saturation(networks, scores, labels, train, rate)
        or _overtraining(errors[1], guessing)
        or _missed_target(errors[0] / networks.outputs, missed, until, rate)
    )
    if note:
        monitor.notes.append(note)


def _saturation(networks: Networks, scores: Floats, labels: np.ndarray, train: Mask, rate: float) -> str:
    some = slice(None, None, -(-len(labels) // 500))
    scores, labels, train = scores[some], labels[some], train[:, some]
    votes = networks.votes(scores)
    typical = np.sort(votes, axis=1)[:, len(labels) // 2, None]
    alike = train & (np.abs(votes - typical).max(axis=2) < IDENTICAL)
    wrong = alike & (votes.argmax(axis=2) != labels)
    trained = train.sum(axis=1)
    stuck = np.flatnonzero((alike.sum(axis=1) >= 0.5 * trained) & (wrong.sum(axis=1) > 0.1 * trained))
    # Constant inputs and very short training give identical outputs too, but with their units far from the limits.
    saturated = sum(
        np.median(np.abs(scores @ networks.first[model].T + networks.first_bias[model])) > PINNED
        or np.abs(typical[model] - 0.5).min() > 0.49
        for model in stuck
    )
    if saturated < 0.1 * len(train):
        return ""
    return (
        f"Training saturated in {_share(saturated, len(train))}: they give identical outputs for samples of different "
        f"classes. Lower the learning rate, as in `rate {min(rate / 5, 0.3):.2g}`."
    )


def _overtraining(validation_error: Floats, guessing: float) -> str:
    curves = validation_error[np.isfinite(validation_error[:, 0])]
    if not len(curves):
        return ""
    # A model that has stopped keeps its last error.
    last = np.isfinite(curves).sum(axis=1, keepdims=True) - 1
    curve = np.take_along_axis(curves, np.minimum(np.arange(last.max() + 1), last), axis=1).mean(axis=0)
    best = int(curve.argmin())
    # Where the best is little better than guessing, stopping there would not help.
    if curve[-1] < max(1.15 * curve[best], curve[best] + 0.1 * guessing) or curve[best] > 0.85 * guessing:
        return ""
    return (
        f"The models overtrained: the squared error on their validation samples was least after "
        f"{counted(best + 1, 'epoch')} ({curve[best]:.2g}) and then rose to {curve[-1]:.2g}. "
        f"Stop them sooner with `epochs {best + 1}`."
    )


def _missed_target(mean_squares: Floats, missed: Mask, until: float, rate: float) -> str:
    if until == 0 or missed.mean() < 0.25:
        return ""
    curve = np.sqrt(np.median(mean_squares[missed], axis=0))
    if not curve[-1] > max(2 * until, 0.1):
        return ""
    if len(curve) < 20 or curve[-1] < 0.97 * curve[len(curve) * 3 // 4]:
        cure = f"Give them longer, as in `epochs {max(100, 3 * len(curve))}`."
    else:
        cure = f"It has levelled off, so the classes may overlap: try more genes, or `rate {rate / 3:.2g}`."
    return (
        f"After {counted(len(curve), 'epoch')}, the training error of {_share(missed.sum(), len(missed))} was still "
        f"about {curve[-1]:.2g}, against a target of {until:g}. {cure}"
    )


def _share(count: int, watched: int) -> str:
    return f"{count} of {'the first ' if watched == WATCHED_MODELS else ''}{counted(watched, 'model')}"
