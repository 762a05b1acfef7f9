"""`adapt`: a model for one laboratory, and what it would make of samples that took no part in it."""

from dataclasses import dataclass, replace

import numpy as np

from annlang.model.laboratory import LaboratoryFit, TrainingProfile, fit_laboratory, guess_classes
from annlang.model.predictor import Predictor, Unseen
from annlang.model.rivals import Rivals
from annlang.model.screen import Ranges, Screen, fingerprints
from annlang.model.trained import TrainedModel
from annlang.plugin import Classes, Floats, Indices, Mistake, Scale, Survival, Target, counted, listing
from annlang.plugin.aligning import pseudocount, responses_of
from annlang.plugin.matrices import gene_means
from annlang.plugin.scales import LOG_SCALES
from annlang.targets.predictions import Predictions

KNOWN_PER_CLASS, KNOWN_OUTCOMES = 3, 10  # the known samples behind the figures that a report gives for `adapt`
FEWEST_KNOWN, FEWEST_TYPICAL = 2, 5
_PARTS = 5  # each is scored with known samples from the other parts
_LEAST_SIGNAL = 0.5  # of what the panel tells, the share that must not rest on a sample's overall level
_LEAST_GAP = 0.3  # known samples whose gap is clearly below this share of training's contradict the model
# An unlabelled cohort may hold one class if its groups' gap is below the first, or below the share of its commonest
# call less the second.
_LEAST_GROUP_GAP, _LEANING = 0.4, 0.35


@dataclass(frozen=True, eq=False)
class LaboratorySamples:
    matrix: Floats  # samples x panel genes, as the laboratory gives them
    scale: Scale
    covariates: Floats
    target: Target | None  # None for a cohort that is declared typical

    def take(self, rows: Indices) -> "LaboratorySamples":
        return LaboratorySamples(
            self.matrix[rows], self.scale, self.covariates[rows], self.target and self.target.take(rows)
        )

    @property
    def pseudocount(self) -> float:
        return 0.0 if self.scale in LOG_SCALES else pseudocount(self.matrix)

    @property
    def unseen(self) -> Unseen:
        return Unseen(self.matrix, self.covariates, scales=(self.scale,))


def why_not_adaptable(profile: TrainingProfile | None) -> Mistake | None:
    if profile is None:
        return Mistake(
            "This model cannot be adapted. That takes 2 to 1,000 genes, training values that were known to be "
            "logarithms or Ct values when they reached the models, and a model saved by this release of annlang.",
            "Run its study again, with `align` or `log2`, and `panel N`.",
        )
    if profile.drift is None and profile.signal_without_level < _LEAST_SIGNAL:
        return Mistake(
            "This model cannot be adapted. Its genes rise and fall together, so by themselves they cannot tell a "
            "change in the patient from more material in the tube.",
            "Run its study again with `align` or `panel N alone`, which choose genes that normalise each other.",
        )
    return None


def adapted_predictor(
    predictor: Predictor, profile: TrainingProfile, samples: LaboratorySamples, responses: Floats
) -> tuple[Predictor, LaboratoryFit]:
    fit = fit_laboratory(profile, samples.matrix, responses, samples.scale, samples.pseudocount)
    adapted = predictor.in_laboratory(fit.laboratory, profile.rule or predictor.rule)
    rule = adapted.rule.recalibrated(lambda: adapted.predict(samples.unseen), samples.target)
    return replace(adapted, rule=rule), fit


def adapt(model: TrainedModel, samples: LaboratorySamples) -> tuple[TrainedModel, LaboratoryFit]:
    """Refuses samples that are too few or that contradict the model, and a cohort that may hold one class."""
    if mistake := why_not_adaptable(model.profile):
        raise mistake
    assert model.profile is not None
    count = len(samples.matrix)
    if samples.target is None and count < FEWEST_TYPICAL:
        message = f"Without known outcomes, adapting takes {FEWEST_TYPICAL} typical samples, and there are {count}."
        raise Mistake(message, "Give more samples, or say what these are with `annlang adapt --labels`.")
    if count < FEWEST_KNOWN:
        raise Mistake(f"Adapting takes {FEWEST_KNOWN} known samples, and better {KNOWN_PER_CLASS} of each class.")
    responses = _typical_responses(model, samples) if samples.target is None else responses_of(samples.target)
    predictor, fit = adapted_predictor(model.predictor, model.profile, samples, responses)
    if samples.target is not None:
        _refuse_contradiction(fit)
    source = counted(count, "typical sample" if samples.target is None else "known sample")
    adapted = replace(
        model,
        genes=model.panel,
        predictor=predictor,
        screen=_screen(model, predictor, samples),
        rivals=Rivals(covariates_alone=model.rivals.covariates_alone),
        scale=samples.scale,
        adapted_from=source,
    )
    return adapted, fit


def _typical_responses(model: TrainedModel, samples: LaboratorySamples) -> Floats:
    profile = model.profile
    assert profile is not None
    if not model.classes:
        return np.tile(profile.neutral, (len(samples.matrix), 1))
    chances, gap = guess_classes(profile, samples.matrix, samples.scale, samples.pseudocount)
    least = _LEAST_GROUP_GAP
    if model.predictor.takes_any_scale and len(model.genes) == len(model.panel):
        calls = model.predictor.predict(samples.unseen).scores.argmax(axis=1)
        least = max(least, np.bincount(calls).max() / len(calls) - _LEANING)
    if gap < least:
        raise Mistake(
            f"These {len(chances):,} samples may all be of one class: the groups among them lie only "
            f"{max(gap, 0):.0%} as far apart as {listing(model.classes)} did in training. Taken for a typical cohort, "
            "they would put the cut-off in the wrong place.",
            "Give `annlang adapt --labels` a few samples of known class. Known controls alone will do.",
        )
    return chances


def _refuse_contradiction(fit: LaboratoryFit) -> None:
    if fit.gap is None:
        return
    value, error = fit.gap
    if value + 1.645 * error < _LEAST_GAP and value - 1.645 * error <= 0:  # a weak but clear gap is no contradiction
        how = "the wrong way round" if value < 0 else f"only {value:.0%} as far as in training"
        raise Mistake(
            f"The known samples contradict the model: the panel's genes change with their outcomes {how}.",
            "Check the labels and the gene ids, and that Ct values are declared with `--values ct`. If all is right, "
            "add more known samples: the model may not work in this laboratory.",
        )


def _screen(model: TrainedModel, predictor: Predictor, samples: LaboratorySamples) -> Screen:
    laboratory, profile = predictor.laboratory, model.profile
    assert laboratory is not None and profile is not None
    variances = profile.total.totals
    deviations = abs(laboratory.unit) * np.sqrt(variances + 0.1 * variances.mean())
    logs = laboratory.logs(samples.matrix)
    ranges = Ranges.around(laboratory.levels, deviations, True, logs)
    known = fingerprints(samples.matrix, None) if samples.target else np.empty(0, np.int64)
    measured = float((~np.isnan(laboratory.levels)).sum())
    check = model.screen.check if model.screen.check and model.screen.check.log_map is None else None  # of any scale
    seen = np.union1d(model.screen.fingerprints, known)
    return Screen(gene_means(samples.matrix)[0], measured, measured, False, check, ranges, seen)


def adapted_predictions(
    predictor: Predictor,
    profile: TrainingProfile,
    samples: LaboratorySamples,
    groups: Indices,
    random: np.random.Generator,
) -> Predictions | None:
    """Each sample's answer after adapting to a few known samples, among which neither it nor a relative is.

    The target may be unknown for some samples. None if too few are known.
    """
    target = samples.target
    assert target is not None
    numbers = np.unique(groups, return_inverse=True)[1]
    parts, predictions = random.permutation(numbers.max() + 1)[numbers] % _PARTS, None
    for part in np.unique(parts):
        others = random.permutation(np.flatnonzero(target.known & (parts != part)))
        drawn = others[:KNOWN_OUTCOMES]
        if isinstance(target, Classes):
            by_class = (others[target.labels[others] == label] for label in range(len(target.names)))
            drawn = np.concatenate([rows[:KNOWN_PER_CLASS] for rows in by_class])
        if len(drawn) < FEWEST_KNOWN:
            return None
        known, rows = samples.take(drawn), np.flatnonzero(parts == part)
        adapted, _ = adapted_predictor(predictor, profile, known, responses_of(target.take(drawn)))
        found = adapted.predict(samples.take(rows).unseen)
        if isinstance(target, Survival):  # a laboratory adapts once, so an error in its level moves no patient's rank
            level = adapted.predict(samples.unseen).votes.mean()
            found = replace(found, votes=found.votes - level, decision_values=found.decision_values - [0, level])
        predictions = predictions or found.blank(len(parts))
        predictions.put(rows, found)
    return predictions
