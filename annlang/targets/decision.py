"""From votes to a diagnosis: `calibrate`, `threshold` and `reject`."""

import math
from dataclasses import dataclass, replace

import numpy as np

from annlang.language.core_words import Threshold
from annlang.plugin import Fitted, Floats, Indices, Percent
from annlang.plugin.voting import softmax
from annlang.targets.predictions import Predictions, Rule, winners

TOO_FAR = "the vote is too far from its class"
_SLOPE_PRIOR = 3.0  # a deviation, in log odds for one standard deviation of the scores
_LEAST_SLOPE = 0.01  # in the same unit: votes that tell nothing give the prevalence, but keep their order
_WIDEST_GAP = 100  # in scores; a class that a model never saw lies further


@dataclass(frozen=True, eq=False)
class Calibration(Fitted):
    """Probabilities are the softmax of slope * scores + offsets. Of two classes, this is Platt's scaling."""

    slope: float
    offsets: Floats
    prevalence: float | None = None  # of the positive class, if they are not for the training samples' mix

    @classmethod
    def fit(cls, scores: Floats, labels: Indices, prevalence: Percent | None) -> "Calibration":
        scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -_WIDEST_GAP)
        scores = scores - scores.mean(axis=1, keepdims=True)
        unit = 2 * float(scores.std(axis=0).mean()) or 1.0
        classes = scores.shape[1]
        sizes = np.bincount(labels, minlength=classes)
        doubt = (1 / (sizes[labels] + 2))[:, None]  # Platt's: a few samples that part cleanly prove no certainty
        ideal = np.eye(classes)[labels]
        ideal = ideal * (1 - doubt) + (1 - ideal) * doubt / (classes - 1)
        slope, offsets = _fit_softmax(scores / unit, ideal, np.zeros_like(scores))
        if slope < _LEAST_SLOPE:
            slope, offsets = _LEAST_SLOPE, _fit_softmax(0 * scores, ideal, _LEAST_SLOPE * scores / unit)[1]
        if prevalence is None:
            return cls(slope / unit, offsets)
        offsets = offsets + np.log([1 - prevalence.share, prevalence.share]) - np.log(np.maximum(sizes, 1))
        return cls(slope / unit, offsets, prevalence.share)

    def apply(self, scores: Floats) -> Floats:
        return softmax(self.slope * scores + self.offsets)


def _fit_softmax(scores: Floats, ideal: Floats, fixed: Floats) -> tuple[float, Floats]:
    """The slope and the offsets that are likeliest, by Newton's method with halving."""
    priors = np.append(_SLOPE_PRIOR**-2, np.full(scores.shape[1], 1e-4))

    def cost(terms: Floats) -> tuple[float, Floats]:
        chances = softmax(fixed + terms[0] * scores + terms[1:])
        return priors @ terms**2 / 2 - np.sum(ideal * np.log(np.maximum(chances, 1e-300))), chances

    terms = np.zeros(len(priors))
    least, chances = cost(terms)
    for _ in range(50):
        gaps, centred = chances - ideal, scores - (chances * scores).sum(axis=1, keepdims=True)
        curvature = np.diag(priors + np.append(np.sum(chances * centred**2), chances.sum(axis=0)))
        curvature[1:, 1:] -= chances.T @ chances
        curvature[0, 1:] = curvature[1:, 0] = (chances * centred).sum(axis=0)
        step = np.linalg.solve(curvature, priors * terms + np.append(np.sum(gaps * scores), gaps.sum(axis=0)))
        while np.abs(step).max() > 1e-7 and (tried := cost(terms - step))[0] > least:
            step /= 2
        if np.abs(step).max() <= 1e-7:
            break
        terms, (least, chances) = terms - step, tried
    return float(terms[0]), terms[1:]


@dataclass(frozen=True, eq=False)
class ClassRule(Rule):
    limits: Floats | None = None  # for each class, the distance beyond which a diagnosis is withheld
    calibration: Calibration | None = None
    cut_off: float | None = None  # the positive class is called above this probability, or else vote
    rejects_by_call: bool = False  # a distance is from the class that is called, though another has more votes

    def decide(self, predictions: Predictions) -> Predictions:
        probabilities = self.calibration.apply(predictions.scores) if self.calibration else None
        decision_values = predictions.votes if probabilities is None else probabilities
        if self.cut_off is not None:
            decision_values = np.column_stack([np.full(len(decision_values), self.cut_off), decision_values[:, 1]])
        predictions = replace(predictions, decision_values=decision_values, probabilities=probabilities)
        if self.limits is None:
            return predictions
        classes = predictions.calls if self.rejects_by_call else winners(predictions.votes)
        found = distances(predictions.votes, classes)
        predictions = replace(predictions, distances=found) if self.rejects_by_call else predictions
        return predictions.withholding(found > self.limits[classes], TOO_FAR)

    def rejectable_classes(self) -> set[int]:
        """Those for which some call is withheld, among the votes from an even split to each class's ideal."""
        if self.limits is None:
            return set()
        count, lead = len(self.limits), np.linspace(1e-6, 1, 100)[:, None, None]
        predictions = self.decide(Predictions.of(((1 - lead) / count + lead * np.eye(count)).reshape(-1, count)))
        return set(predictions.calls[~predictions.given].tolist())


def distances(votes: Floats, classes: Indices | None = None) -> Floats:
    """Half the squared distance from each vote to the ideal vote for the given class, or else for its winner."""
    ideal = np.eye(votes.shape[-1], dtype=votes.dtype)[winners(votes) if classes is None else classes]
    return 0.5 * np.square(votes - ideal).sum(axis=-1)


def fit_limits(held_out: Floats, labels: Indices, percentile: Percent) -> Floats:
    spread = distances(held_out, labels)
    by_class = [spread[:, labels == label] for label in range(held_out.shape[2])]
    return np.array([np.percentile(found, percentile.value) if found.size else 0.0 for found in by_class])


def fit_cut_off(support: Floats, labels: Indices, threshold: Threshold) -> float:
    """Of n samples, a new one falls below the k-th lowest with chance k / (n + 1), which is Weibull's quantile."""
    aim, wanted = threshold.aim
    if aim == "specificity":
        return float(np.quantile(support[labels == 0], wanted.share, method="weibull"))
    return float(np.nextafter(np.quantile(support[labels == 1], 1 - wanted.share, method="weibull"), -1))


def samples_for(wanted: Percent) -> int:
    """With fewer of the class, even a cut-off at the most extreme of them would miss the aim."""
    return math.ceil(round(wanted.share / (1 - wanted.share), 6))
