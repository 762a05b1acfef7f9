"""A final fit, cut down to what prediction needs."""

from annlang.engine.cohort import Cohort
from annlang.engine.fit import Fit
from annlang.engine.samples import Samples
from annlang.genes import order_checksum
from annlang.language.plan import Plan
from annlang.model.model import Model
from annlang.model.predictor import take
from annlang.model.screen import Screen
from annlang.registry import Registry


def build_model(plan: Plan, cohort: Cohort, samples: Samples, final: Fit, registry: Registry) -> Model:
    needed, predictor = final.last.predictor.restricted()
    screen = Screen.fit(
        take(samples.matrix, needed), samples.labels, predictor.input_columns(), final.last.stage.values
    )
    plugins = {}
    for part in (*predictor.preparation, predictor.encoding, predictor.committee):
        entry = registry.entry(part.author.kind, part.author.word)
        assert entry is not None
        plugins[part.author] = entry.distribution, entry.version
    return Model(
        study=plan.text,
        classes=cohort.classes,
        column=cohort.column,
        survival=None if cohort.column else plan.survival,
        genes=tuple(cohort.dataset.genes[column] for column in needed),
        gene_order=order_checksum(cohort.dataset.genes),
        predictor=predictor,
        limits=final.limits,
        screen=screen,
        plugins=plugins,
        registry=registry,
    )
