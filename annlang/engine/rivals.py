"""The rivals of `against`: read from their files, and trained on the same samples as a fit's last stage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, get_args

import numpy as np

from annlang.engine.fit import Fit, FittedStage
from annlang.engine.samples import Samples
from annlang.engine.stage import train_stage
from annlang.engine.steps import Runner, State
from annlang.language.plan import Choice, GeneSet, Plan, Select, Step
from annlang.model.predictor import Predictor, Unseen
from annlang.model.rivals import LogValues, Rivals, kept_columns
from annlang.plugin import Dataset, Floats, Indices, Keep, Mistake, Prepare, Reader, Scale, counted
from annlang.plugin.errors import placed
from annlang.plugin.guard import PluginFault, frozen
from annlang.plugin.matrices import gene_means, varies
from annlang.reading.gene_lists import GeneList, find_genes, read_gene_sets
from annlang.samples.assignment import Roster
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.targets.rivals import Rival

MOST_SIGNATURES = 1_000
MOST_ABSENT = 0.5  # of a signature's genes, or of a score's weight
MOST_IN_EVERY_REPEAT = 10  # lists
MODELS_OF_MANY = 20  # in the committee of each further rival, unless they are linear


def read_rivals(plan: Plan, roster: Roster, readers: Sequence[Reader]) -> tuple[Rival, ...]:
    rivals: list[Rival] = []
    names: Counter[str] = Counter()
    for against, span in plan.against:
        with placed(span):
            if against.file is None:
                if not any(isinstance(action, Select | GeneSet) for action in plan.recipe.actions):
                    raise Mistake("The model reads every gene, so it has no random panels.", "Add `panel 20`.")
                no_genes = np.empty(0, np.intp)
                rivals += [Rival("random panels", "random", no_genes) for _ in range(against.random or 0)]
                continue
            signatures = read_gene_sets(plan.folder / against.file.expanduser(), readers)
            if names.total() + len(signatures) > MOST_SIGNATURES:
                raise Mistake(f"`against` takes up to {MOST_SIGNATURES:,} signatures.", "Keep those that are rivals.")
            for rival in _in_the_data(signatures, roster.dataset):
                names[rival.name] += 1
                name = rival.name if names[rival.name] == 1 else f"{rival.name} ({names[rival.name]})"
                rivals += _as_tested(replace(rival, name=name), plan, roster)
    return tuple(rivals)


def _in_the_data(signatures: Sequence[GeneList], dataset: Dataset) -> Iterator[Rival]:
    wanted = list(dict.fromkeys(gene for one in signatures for gene in one.genes))
    column_of = dict(zip(wanted, find_genes(wanted, dataset).tolist(), strict=True))
    again = [gene for gene in wanted if column_of[gene] < 0]  # two lists may know one gene by different names
    column_of |= dict(zip(again, find_genes(again, dataset).tolist(), strict=True))
    for one in signatures:
        weights = np.ones(len(one.genes)) if one.weights is None else np.nan_to_num(one.weights)
        weights[[gene.strip("()").casefold() == "intercept" for gene in one.genes]] = 0  # as glmnet lists it
        if not weights.any():
            raise Mistake(f"No gene of {one.name} has a weight.", "Fill in the column, or remove it.")
        genes, weights = np.array(one.genes)[weights != 0], weights[weights != 0]
        columns = np.array([column_of[gene] for gene in genes], np.intp)
        absent, excuse = columns < 0, ""
        if max(absent.mean(), np.average(absent, weights=np.abs(weights))) > MOST_ABSENT:
            excuse = "the data lacks most of its genes"
        rival = Rival(one.name, "list", np.unique(columns[~absent]), None, tuple(genes[absent].tolist()), excuse)
        if one.weights is not None:
            rival = replace(rival, kind="score", columns=columns[~absent], weights=weights[~absent])
        yield rival


def _as_tested(rival: Rival, plan: Plan, roster: Roster) -> list[Rival]:
    """A score only ranks. To give a number, or to have the model's covariates too, it needs a model of its own."""
    if rival.kind != "score":
        return [rival]
    if len(roster.classes) > 2:
        raise Mistake(
            f"A fixed score tells two classes apart, and the study has {counted(len(roster.classes), 'class')}.",
            "Choose two with `classes`, or remove the column of weights to have the genes trained as a list.",
        )
    fitted = replace(rival, kind="fitted score")
    if plan.target_kind == "number":
        return [fitted]
    return [rival, fitted] if roster.covariates else [rival]


def tested_in(repeat: int, rivals: Sequence[Rival]) -> list[Rival]:
    """Further repeats would not change a fixed score, and would take too long for many rivals."""
    lists = sum(rival.kind == "list" for rival in rivals)
    repeated = ("fitted score", "list") if lists <= MOST_IN_EVERY_REPEAT else ("fitted score",)
    return [rival for rival in rivals if repeat == 0 or rival.kind in repeated]


def train_rivals(entries: Sequence[Rival], runner: Runner, fitted: Fit) -> Rivals:
    """Each gets the last stage's encoder, backend, splits and seed."""
    if all(rival.excuse for rival in entries):
        return Rivals(tuple(entries), (None,) * len(entries))
    last, samples, repeated = fitted.last, runner.samples, tested_in(1, entries)
    place, few_models = runner.place.at("stage", len(fitted.stages) - 1, "models"), _few_models(last)
    rivals, scale = _with_preparation(_drawn(entries, samples, last.predictor, place.seed), runner, fitted)

    def trained(task: tuple[Rival, Floats | None]) -> Predictor | None:
        rival, values = task
        if values is None or rival.kind == "score":
            return None
        setup = replace(last.stage.setup, values=frozen(values), candidates=0, scale=scale, drift=None)
        if rival.weights is not None:
            setup = replace(setup, encoder=runner.recipe.encoders["raw"](), scale="log")
        elif rival not in repeated:
            setup = replace(setup, design=few_models)
        try:
            stage = train_stage(setup, place, map, None)
        except PluginFault:
            raise
        except Mistake:  # a plugin may refuse so few genes
            return None
        return stage.predictor(runner.scaling, values.shape[1], np.arange(values.shape[1]))

    inputs = rivals.inputs(samples.unseen(np.ones(len(samples.matrix), bool)), len(samples.prepared_by))
    return replace(rivals, predictors=tuple(runner.parallel_map(trained, zip(rivals.entries, inputs, strict=True))))


def _few_models(last: FittedStage) -> Design:
    """The first repeats of the round robin. The mean of linear models hardly changes after one."""
    design = last.stage.setup.design
    assert design.folds is not None
    repeats = 1 if last.predictor.formula() else -(-MODELS_OF_MANY // (design.folds.max() + 1))
    return replace(design, folds=design.folds[:repeats])


def _drawn(entries: Sequence[Rival], samples: Samples, model: Predictor, seed: int) -> Rivals:
    """A random panel is the first genes of a random order that the model could choose, so it lasts across folds."""
    eligible = varies(samples.matrix) & np.isin(np.arange(model.inputs), kept_columns(model.preparation, model.inputs))
    random, drawn = Place(seed).at("random panels").random(), []
    for rival in entries:
        if rival.kind == "random":
            order = random.permutation(model.inputs)
            rival = replace(rival, columns=np.sort(order[eligible[order]][: len(model.genes)]))
        drawn.append(rival)
    return Rivals(tuple(drawn))


def _with_preparation(rivals: Rivals, runner: Runner, fitted: Fit) -> tuple[Rivals, Scale | None]:
    """The study's Prepare steps, with no filter dropping a rival's genes. It also gives the lists' scale.

    An aligner needs genes that were chosen to normalise each other. Rivals' are centred within each cohort instead.
    """
    recipe, aligned = runner.recipe, runner.recipe.aligner is not None
    scored = [rival for rival in rivals.entries if not rival.excuse]
    spared = (*runner.samples.spared, *np.concatenate([rival.columns for rival in scored]).tolist())
    start = replace(runner.start, spared=spared)
    steps = [step for step in fitted.stages[0].steps if isinstance(step.choices[0].action, Prepare)]
    if recipe.levelling and not aligned:
        steps.append(Step("", None, (Choice(recipe.levelling),)))
    if in_logs := [rival.columns for rival in scored if aligned or rival.weights is not None]:
        rivals = _with_logs(rivals, np.unique(np.concatenate(in_logs)), runner, start, steps)
    if len(in_logs) == len(scored):
        return rivals, "log"
    state, _ = _prepared(runner, start, steps)
    return replace(rivals, preparation=state.preparation), state.scale


def _with_logs(rivals: Rivals, columns: Indices, runner: Runner, start: State, steps: Sequence[Step]) -> Rivals:
    (state, words), samples = _prepared(runner, start, steps, own_units=True), runner.samples
    after = {str(own): reduce(lambda scale, word: word.gives(scale), words, own) for own in (*get_args(Scale), None)}
    if not (aligned := runner.recipe.aligner is not None):
        after = dict.fromkeys(after, state.scale)  # the model takes no other scale than that of its training
    logs = LogValues(columns, np.searchsorted(state.columns, columns), after, aligned)
    training = Unseen(state.matrix, None, samples.cohorts, True, samples.scales)
    means = {cohort: gene_means(values)[0] for cohort, (_, values) in logs.by_cohort(training).items()}
    return replace(rivals, logs=replace(logs, means=means), log_preparation=state.preparation)


def _prepared(runner: Runner, state: State, steps: Sequence[Step], own_units: bool = False) -> tuple[State, list[Any]]:
    """The state, and the words that led to it. With `own_units`, none learns of each gene, as `scale` does."""
    words: list[Any] = []
    for step in steps:
        word: Any = step.choices[0].action
        with placed(step.span):
            after = runner.apply(state, step, word)
        fitted = after.preparation[-1].fitted
        if own_units and not (word.learns_nothing or isinstance(fitted, Keep)) and fitted.restrict(after.genes[:1]):
            continue
        state, words = after, [*words, word]
    return state, words
