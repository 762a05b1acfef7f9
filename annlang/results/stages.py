"""Each stage's figures, and the curves that vary the last."""

from collections import Counter
from dataclasses import fields, replace
from itertools import combinations

import numpy as np

from annlang.engine.folds import OuterLoop, Variant
from annlang.engine.run import Evidence
from annlang.language.plan import Plan
from annlang.language.statements import spell
from annlang.plugin import Word
from annlang.results.assessing import Tested
from annlang.results.figures import Comparison, CurvePoint, Curves, Narrowed, StageFigures, Tuning


def tested_in_folds(evidence: Evidence, variant: Variant | None = None) -> Tested:
    """The training samples in the outer loop: by default, under the last stage."""
    outer, rows = evidence.outer, np.arange(len(evidence.samples.groups))
    assert outer is not None
    ballot, rule = outer.ballots[variant] if variant else outer.last, evidence.final.last.predictor.rule
    decided = ballot is outer.last or variant == Variant("one at a time")
    scoring = outer.scoring if decided else replace(outer.scoring, drift=None)
    return Tested(evidence.samples.target, ballot.take(rows), scoring.take(rows), rule)


def stage_figures(evidence: Evidence) -> list[StageFigures]:
    return [_stage(evidence, position) for position in range(len(evidence.final.stages))]


def _stage(evidence: Evidence, position: int) -> StageFigures:
    fitted, variant = evidence.final.stages[position], Variant("stage", position)
    stage, outcomes = fitted.stage, evidence.outer.outcomes if evidence.outer else []
    wins = dict(Counter(outcome.chosen[position] for outcome in outcomes).most_common())
    figures = tested_in_folds(evidence, variant).figures() if outcomes else None
    lessons = [one.stage.lesson for one in evidence.final.stages]
    varying = [
        f"{word} {getattr(stage.lesson, kind).word}"
        for word, kind in (("encode", "encoder"), ("backend", "backend"))
        if len({getattr(lesson, kind).word for lesson in lessons}) > 1
    ]
    return StageFigures(
        statement=fitted.statement,
        name="; ".join([*varying, fitted.statement]),
        genes=len(fitted.predictor.genes),
        models=len(stage.train),
        error=getattr(figures, "error", None),
        apparent_error=stage.apparent_loss,
        single_model_apparent_error=stage.single_model_loss,
        seconds=round(stage.seconds, 4),
        encoder=_spelt(stage.lesson.encoder),
        backend=_spelt(stage.backend),
        selections=[Narrowed(one.statement, len(one.genes), one.note) for one in fitted.narrowings],
        tuning=Tuning(fitted.chosen, list(fitted.candidates), wins) if fitted.candidates else None,
        figures=figures,
        genes_in_folds=[outcome.sizes[variant] for outcome in outcomes],
    )


def _spelt(word: Word) -> str:
    values = ((field.name, getattr(word, field.name)) for field in fields(word))
    return " ".join([word.word, *(f"{name} {spell(value)}" for name, value in values if value is not None)])


def comparisons(evidence: Evidence) -> list[Comparison]:
    count = len(evidence.final.stages) if evidence.outer else 0
    stages = [tested_in_folds(evidence, Variant("stage", position)) for position in range(count)]
    return [
        Comparison(first + 1, second + 1, test)
        for (first, one), (second, other) in combinations(enumerate(stages), 2)
        if (test := one.task.compare(one.ballot, other.ballot, one.scoring))
    ]


def curves(plan: Plan, evidence: Evidence, outer: OuterLoop) -> Curves | None:
    if not (plan.gene_curve or plan.sample_curve):
        return None

    def sizes(variant: Variant) -> list[int]:
        return [outcome.sizes[variant] for outcome in outer.outcomes]

    last = tested_in_folds(evidence)
    genes = int(np.median(sizes(Variant("stage", len(evidence.final.stages) - 1))))
    samples = round(len(evidence.samples.groups) * (1 - 1 / (int(outer.folds.max()) + 1)))
    by_genes, by_samples = {}, []
    for variant in outer.ballots:
        if variant.kind == "genes":
            size = int(np.median(sizes(variant)))
            by_genes[size] = CurvePoint(size, samples, 1.0, tested_in_folds(evidence, variant).figures())
        elif variant.kind == "samples" and variant.value < 1:
            size = round(float(np.mean(sizes(variant))))
            by_samples.append(CurvePoint(genes, size, variant.value, tested_in_folds(evidence, variant).figures()))
    if plan.sample_curve:
        by_samples.append(CurvePoint(genes, samples, 1.0, last.plain().figures()))
    return Curves(list(by_genes.values()), by_samples)
