"""A final fit, cut down to what prediction needs."""

from annlang.engine.fit import Fit
from annlang.language.plan import Plan
from annlang.language.vocabulary import Vocabulary
from annlang.model.screen import Screen, TrainingValues
from annlang.model.trained import TrainedModel
from annlang.plugin import ReadOptions
from annlang.reading.gene_ids import order_checksum
from annlang.samples.assignment import Roster


def build_model(plan: Plan, roster: Roster, final: Fit, vocabulary: Vocabulary) -> TrainedModel:
    needed, predictor = final.last.predictor.restricted()
    dataset, aligner = roster.dataset, plan.recipe.aligner
    training = TrainingValues(
        dataset.matrix, dataset.genes, roster.training, roster.groups, roster.cohorts.numbers, dataset.repeated_genes
    )
    plugins = {}
    for part in predictor.parts:
        entry = vocabulary.entry(part.author.kind, part.author.word)
        assert entry is not None
        plugins[part.author] = entry.distribution, entry.version
    return TrainedModel(
        study=plan.text,
        target=plan.target_kind,
        classes=roster.classes,
        column=roster.truth.column,
        follow_up=None if roster.truth.column else plan.follow_up,
        covariates=roster.covariates,
        match=plan.match,
        reading={} if aligner else _conventions(dataset.read_as),  # another laboratory has its own
        genes=tuple(dataset.genes[column] for column in needed),
        gene_order=order_checksum(dataset.genes),
        batches=aligner.by if aligner else None,
        predictor=predictor,
        screen=Screen.fit(training, needed, predictor),
        plugins=plugins,
    )


def _conventions(layout: ReadOptions | None) -> dict[str, str | float]:
    given = {name: getattr(layout, name, None) for name in ("measure", "missing", "undetected")}
    return {name: value for name, value in given.items() if value is not None}
