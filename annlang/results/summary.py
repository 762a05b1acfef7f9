"""From the fits of a study to its figures."""

from dataclasses import replace

import numpy as np

from annlang.engine.folds import OuterLoop, Variant
from annlang.engine.permutation import p_value
from annlang.engine.run import Evidence
from annlang.language.plan import Plan
from annlang.model.trained import TrainedModel
from annlang.plugin import Classes, Survival
from annlang.results import assessing, stages
from annlang.results.assessing import Tested
from annlang.results.figures import (
    FORMAT,
    AddedValue,
    CohortFigures,
    DataFacts,
    Diagnoses,
    Outlook,
    PanelFacts,
    PermutationTest,
    Provenance,
    Rejection,
    Summary,
    Suspect,
    UnseenFigures,
    Validation,
)
from annlang.results.outlook import class_risks, danger_order, outlook
from annlang.results.scoring_samples import SampleScores
from annlang.samples.assignment import SETS, Roster
from annlang.stats import metrics
from annlang.stats.scoring import Scoring
from annlang.targets.decision import ClassRule
from annlang.targets.survival import RISK_GROUPS

_NEARLY_ALL = 0.9  # of single models


def summarise(
    plan: Plan, roster: Roster, evidence: Evidence, model: TrainedModel, scores: SampleScores, provenance: Provenance
) -> Summary:
    target, outer, classes = evidence.samples.target, evidence.outer, roster.classes
    labels = evidence.samples.task.classes.labels
    tested = stages.tested_in_folds(evidence) if outer else None
    figures = stages.stage_figures(evidence)
    panels = [outcome.panel for outcome in outer.outcomes] if outer and any(one.selections for one in figures) else []
    stability = metrics.stability(panels, len(roster.dataset.genes)) if panels else None
    return Summary(
        format=FORMAT,
        title=plan.title,
        target=target.kind,
        samples=len(labels),
        classes=list(classes),
        class_sizes=dict(zip(classes, np.bincount(labels).tolist(), strict=False)),
        positive=classes[1] if len(classes) == 2 else None,
        events=int(target.events.sum()) if isinstance(target, Survival) else None,
        data=_data(roster, evidence),
        validation=_validation(plan, outer) if outer else None,
        guessing_error=metrics.guessing_error(labels) if classes else None,
        confounded_with=roster.confounded_with,
        stages=figures,
        comparisons=stages.comparisons(evidence),
        by_cohort=_by_cohort(roster, evidence, outer) if outer and plan.validate.by else [],
        panel=PanelFacts(len(model.predictor.genes), len(model.genes), stability),
        rejection=_rejection(plan, model, tested),
        threshold=assessing.cutting(target, model.predictor.rule, tested, plan.recipe.decisions.threshold),
        added_value=_added_value(evidence, tested) if tested and roster.covariates else None,
        curves=stages.curves(plan, evidence, outer) if outer else None,
        holdout=_holdout(plan, roster, model, scores),
        permutation=_permutation(evidence, tested) if tested and evidence.shuffles else None,
        possible_label_mistakes=_suspects(roster, tested, scores) if tested and classes else [],
        survival=_outlook(plan, roster, outer) if outer else None,
        provenance=provenance,
    )


def _data(roster: Roster, evidence: Evidence) -> DataFacts:
    groups, counts = int(evidence.samples.groups.max()) + 1, {name: int(np.sum(roster.sets == name)) for name in SETS}
    return DataFacts(
        genes=len(roster.dataset.genes),
        samples=len(roster.sets),
        column=roster.truth.column,
        groups=groups if groups < len(roster.training) else None,
        copies=len({row for kinship in roster.kinships for rows in kinship.sets for row in rows[1:]}),
        grouped_by=[kinship.cause for kinship in roster.kinships],
        covariates=[covariate.name for covariate in roster.covariates],
        sets={name: count for name, count in counts.items() if count or name != "relative"},
        remarks=list(roster.dataset.remarks),
    )


def _validation(plan: Plan, outer: OuterLoop) -> Validation:
    scheme = "by" if plan.validate.by else "loo" if plan.validate.folds == "loo" else "folds"
    forced = sum(outcome.forced for outcome in outer.outcomes)
    return Validation(scheme, plan.validate.by, int(outer.folds.max()) + 1, len(outer.folds), forced)


def _by_cohort(roster: Roster, evidence: Evidence, outer: OuterLoop) -> list[CohortFigures]:
    apart = Variant("one at a time")
    alone = stages.tested_in_folds(evidence, apart).ballot if apart in outer.ballots else None
    return assessing.by_cohort(stages.tested_in_folds(evidence), evidence.samples.blocks, roster.blocks.names, alone)


def _rejection(plan: Plan, model: TrainedModel, tested: Tested | None) -> Rejection | None:
    rule, percentile = model.predictor.rule, plan.recipe.decisions.reject
    if percentile is None or not isinstance(rule, ClassRule) or rule.limits is None:
        return None
    limits = dict(zip(model.classes, rule.limits.tolist(), strict=True))
    even_split = (1 - 1 / len(limits)) / 2  # the distance of a vote that favours no class
    powerless = [name for name, limit in limits.items() if limit >= even_split]
    return Rejection(percentile.value, limits, powerless, assessing.diagnoses(tested) if tested else Diagnoses())


def _added_value(evidence: Evidence, tested: Tested) -> AddedValue | None:
    without = stages.tested_in_folds(evidence, Variant("covariates")).ballot
    if (gain := tested.task.gain(without.votes, tested.ballot.votes, tested.scoring)) is None:
        return None
    return AddedValue(tested.task.gain_measure, gain.without, gain.with_genes, gain.difference, gain.interval, gain.p)


def _holdout(plan: Plan, roster: Roster, model: TrainedModel, scores: SampleScores) -> UnseenFigures | None:
    outsiders = (roster.sets == "outsider") & (plan.recipe.decisions.reject is not None)
    if not plan.holdout and not outsiders.any():
        return None
    held, survival, scoring = roster.sets == "holdout", None, Scoring(roster.groups, None)
    cohorts = roster.cohorts.numbers[held]
    if (
        roster.truth.follow_up
        and len(set(cohorts)) > 1
        and not np.isin(cohorts, roster.cohorts.numbers[roster.training]).any()
    ):
        # New cohorts differ in their outlook, so their patients are compared only with each other.
        scoring = Scoring(roster.groups, roster.cohorts.numbers[None], by_cohort=True)
    everyone = Tested(roster.target, scores.ballot.as_repeat(), scoring, model.predictor.rule)
    if (follow_up := roster.truth.follow_up) and held.any():
        rows, risks = held | roster.censored_in_holdout, None
        if isinstance(roster.target, Classes):
            labels = np.where(roster.sets == "train", roster.target.labels, -1)
            risks = (scores.ballot.votes @ danger_order(labels, len(roster.classes), follow_up))[rows]
        some, horizon = everyone.take(rows), plan.survival.horizon if plan.survival else None
        names, censored = roster.classes or RISK_GROUPS, int(roster.censored_in_holdout.sum())
        survival = outlook(follow_up.take(rows), some.ballot, some.scoring, names, risks, horizon, censored)
    apart = assessing.by_cohort(everyone.take(held), cohorts, roster.cohorts.names) if len(set(cohorts)) > 1 else []
    return assessing.unseen_figures(everyone.take(held), scores.ballot.given[outsiders], survival, apart)


def _permutation(evidence: Evidence, tested: Tested) -> PermutationTest:
    real, losses = tested.task.loss(tested.ballot.votes, tested.scoring), [one.loss for one in evidence.shuffles]
    apparent = [shuffle.apparent_loss for shuffle in evidence.shuffles]
    forced = sum(shuffle.forced_folds for shuffle in evidence.shuffles)
    return PermutationTest(len(losses), p_value(real, losses), real, losses, apparent, forced)


def _suspects(roster: Roster, tested: Tested, scores: SampleScores) -> list[Suspect]:
    """By the votes, as a cut-off makes mistakes on purpose. Held-out samples count too."""
    assert isinstance(roster.target, Classes)
    held = np.flatnonzero(roster.sets == "holdout")
    rows = np.concatenate([roster.training, held])
    labels, ballot = roster.target.labels[rows], scores.ballot.take(rows)
    plain = replace(ballot, leaning=ballot.votes)
    in_folds = tested.plain().wrong
    wrong = np.hstack([in_folds, np.tile((plain.calls != labels)[len(roster.training) :], (len(in_folds), 1))])
    models_wrong = 1 - ballot.poll[np.arange(len(rows)), labels]
    return [
        Suspect(
            roster.dataset.samples[rows[one]],
            roster.classes[labels[one]],
            roster.classes[plain.calls[one]],
            float(ballot.votes[one].max()),
            float(models_wrong[one]),
            str(roster.sets[rows[one]]),
        )
        for one in metrics.surprising_mistakes(wrong, ballot.votes, labels)
        if models_wrong[one] >= _NEARLY_ALL
    ]


def _outlook(plan: Plan, roster: Roster, outer: OuterLoop) -> Outlook | None:
    if roster.truth.follow_up is None:
        return None
    follow_up, target = roster.truth.follow_up.take(roster.in_folds), roster.target.take(roster.in_folds)
    risks = (
        class_risks(outer.last.votes, outer.folds, target.labels, follow_up) if isinstance(target, Classes) else None
    )
    horizon, censored = plan.survival.horizon if plan.survival else None, int(np.sum(~target.known & follow_up.known))
    return outlook(follow_up, outer.last, outer.scoring, roster.classes or RISK_GROUPS, risks, horizon, censored)
