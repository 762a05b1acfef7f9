"""A final fit, cut down to what prediction needs."""

import numpy as np

from annlang.engine.fit import Fit
from annlang.engine.roster import Roster
from annlang.genes import order_checksum
from annlang.guard import frozen
from annlang.language.plan import Plan
from annlang.language.vocabulary import Vocabulary
from annlang.model.screen import Screen
from annlang.model.trained import TrainedModel


def build_model(plan: Plan, roster: Roster, final: Fit, vocabulary: Vocabulary) -> TrainedModel:
    needed, predictor = final.last.predictor.restricted()
    lesson, aligner = final.last.stage.lesson, plan.recipe.aligner
    inputs = frozen(roster.dataset.matrix[np.ix_(roster.training, needed)])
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
        genes=tuple(roster.dataset.genes[column] for column in needed),
        gene_order=order_checksum(roster.dataset.genes),
        batches=aligner.by if aligner else None,
        predictor=predictor,
        screen=Screen.fit(inputs, lesson.task.classes.labels, predictor.input_columns(), lesson.values),
        plugins=plugins,
    )
