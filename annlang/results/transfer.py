"""The model in another laboratory: what `adapt` would give, and whether a validation bears out the study."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from annlang.blocks import Answer, Block, Method
from annlang.blocks.wording import PARTLY, YES, sentences, with_interval
from annlang.model.adapting import KNOWN_OUTCOMES, KNOWN_PER_CLASS
from annlang.model.trained import TrainedModel
from annlang.targets.evaluation import ADAPTED, Evaluation, once
from annlang.targets.outcome import Outcome
from annlang.targets.predictions import Predictions

_MANY_ALIKE = 10


def known_samples(outcome: Outcome) -> str:
    if outcome.classes:
        return f"{KNOWN_PER_CLASS} known samples of each class"
    return f"{KNOWN_OUTCOMES} samples of known outcome"


@once
def _adapted(evaluation: Evaluation) -> Evaluation | None:
    predictions = evaluation.variants.get(ADAPTED)
    # Where `adapt` could not be used, as in blocks of a few samples, the engine has left the plain answers.
    return (
        evaluation.of(predictions)
        if predictions and not np.array_equal(predictions.votes, evaluation.predictions.votes)
        else None
    )


def adapted_figures(evaluation: Evaluation) -> Any:
    adapted = _adapted(evaluation)
    return adapted.figures if adapted else None


def facts(evaluation: Evaluation) -> dict[str, Any] | None:
    figures = adapted_figures(evaluation)
    return vars(figures) if figures else None


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    measure = outcome.measure
    found = [(one, figures) for one in evaluations if (figures := adapted_figures(one)) and figures.value is not None]
    if not found:
        return
    results = [_result(outcome, one, figures) for one, figures in found]
    opening = "The figures above are for one patient at a time, from a laboratory that the model knows nothing about."
    how = f"`annlang adapt` fits the model to a laboratory from {known_samples(outcome)}."
    short = f"{measure.title}: {measure.text(found[0][1].value)}"
    yield Answer("And once it is adapted to the laboratory?", short, sentences(opening, how, *results))
    yield Method(
        f"To estimate the effect of local calibration, each gene's level and gain were reset from "
        f"{known_samples(outcome)} in the same cohort, which never included the sample being scored. "
        + sentences(*results)
    )


def _result(outcome: Outcome, evaluation: Evaluation, figures: Any) -> str:
    """A concordance is blind to the level that `adapt` sets, so survival also gets its mean risk at the last time."""
    measure, adapted = outcome.measure, _adapted(evaluation)
    texts = [
        f"In {evaluation.place}, the {measure.name} would be "
        f"{with_interval(figures.value, figures.interval, measure.form)}, "
        f"against {measure.text(evaluation.figures.value)} without it."
    ]
    for risks in [one for one in outcome.risks(adapted) if one.time][-1:] if adapted else ():
        line = risks.line()
        expected = f"The mean predicted chance of {risks.of} would be {line.expected:.1%}"
        texts.append(f"{expected}, and {line.observed:.1%} was observed.")
    return sentences(*texts)


def not_adapted_text(model: TrainedModel, predictions: Predictions) -> str:
    """For an aligned model's calls. Samples cannot show whether they are all of one class, or the cut-off is off."""
    calls, errors = predictions.calls[predictions.given], ""
    if ADAPTED in model.tested and "plain" in model.tested:
        plain, adapted = model.tested["plain"][0], model.tested[ADAPTED][0]
        errors = f"In its study, it erred on {plain:.1%} like this, and on {adapted:.1%} after `annlang adapt`."
    alike = len(calls) >= _MANY_ALIKE and np.ptp(calls) == 0
    return sentences(
        "The model has not been adapted to this laboratory, so its cut-off may be off.",
        errors or "`annlang adapt` sets it from a few known samples.",
        "Every sample got the same call: if you expected a mix, do not rely on these calls." if alike else "",
    )


def record_of(evaluation: Evaluation) -> dict[str, Any]:
    """What a model keeps of its study's headline."""
    kinds = {"plain": evaluation.figures, ADAPTED: adapted_figures(evaluation)}
    kept = {kind: figures for kind, figures in kinds.items() if figures and figures.interval}
    return {kind: [float(value) for value in (one.value, *one.interval)] for kind, one in kept.items()}


def held_up(outcome: Outcome, evaluations: Sequence[Evaluation], tested: Mapping[str, Any], adapted: bool) -> Answer:
    """It holds up if it beats guessing, and is not clearly worse than in its own study."""
    measure, question = outcome.measure, "Did it hold up?"
    if not (study := (adapted and tested.get(ADAPTED)) or tested.get("plain")):
        return Answer(question, "Unknown", f"The model has no {measure.name} from cross-validation to compare with.")
    verdicts = [_verdict(outcome, one, study) for one in evaluations]
    texts = [f"In its own study, the {measure.name} was {with_interval(study[0], (study[1], study[2]), measure.form)}."]
    texts += [
        f"In {one.place} it is {measure.text(one.figures.value)}, {text}."
        for one, (_, text) in zip(evaluations, verdicts, strict=True)
    ]
    shorts = {short for short, _ in verdicts}
    short = shorts.pop() if len(shorts) == 1 else PARTLY
    rescued = [_adapted(one) for one, (own, _) in zip(evaluations, verdicts, strict=True) if own != YES]
    if rescued and all(one and _verdict(outcome, one, tested.get(ADAPTED, study))[0] == YES for one in rescued):
        short = "Only once it is adapted"
        texts.append(f"With `annlang adapt` and {known_samples(outcome)}, it would hold up.")
    return Answer(question, short, sentences(*texts), warns=short != YES)


def _verdict(outcome: Outcome, evaluation: Evaluation, study: Sequence[float]) -> tuple[str, str]:
    """The difference is judged by the two intervals' facing halves, added in squares (Newcombe's method)."""
    figures, (value, low, high) = evaluation.figures, study
    if figures.interval is None:
        return "Cannot tell", "from too few samples to judge"
    if outcome.measure.is_loss:
        loss, margin = figures.value - value, np.hypot(figures.value - figures.interval[0], high - value)
    else:
        loss, margin = value - figures.value, np.hypot(figures.interval[1] - figures.value, value - low)
    if figures.failure:
        return "No", f"and {figures.failure}"
    if loss > margin:
        return "No", "which is clearly worse"
    study_beat_guessing = (value < figures.chance) == outcome.measure.is_loss
    spans_guessing = figures.interval[0] <= figures.chance <= figures.interval[1]
    if not outcome.against_guessing(evaluation)[0] or (loss > 0 and study_beat_guessing and spans_guessing):
        return "Cannot tell", "which these samples cannot tell from that, or from guessing"
    return YES, "which is not clearly worse" if loss > 0 else "which is as good or better"
