"""The rivals of `against`: read from their files, and trained on the same samples as a fit's last stage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, get_args

import numpy as np

from annlang.engine.fit import Fit, predictor_of
from annlang.engine.samples import Samples
from annlang.engine.stage import train_stage
from annlang.engine.steps import Runner, State
from annlang.language.plan import Choice, GeneSet, Plan, Recipe, Select, Step
from annlang.model.predictor import Predictor, Unseen
from annlang.model.rivals import FixedScores, Rivals
from annlang.plugin import Aligner, Dataset, Indices, Keep, Mistake, Prepare, Reader, Scale, counted
from annlang.plugin.errors import placed
from annlang.plugin.guard import PluginFault, frozen
from annlang.plugin.matrices import gene_means, varies
from annlang.plugin.training import Map
from annlang.reading.gene_lists import GeneList, find_genes, read_gene_sets
from annlang.samples.assignment import Roster
from annlang.stats.seeds import Place
from annlang.targets.rivals import Rival

MOST_SIGNATURES = 1_000
MOST_ABSENT = 0.5  # of a signature's genes, or of a score's weight
MOST_IN_EVERY_REPEAT = 10  # lists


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
        if not weights.any():
            raise Mistake(f"No gene of {one.name} has a weight.", "Fill in the column, or remove it.")
        genes, weights = np.array(one.genes)[weights != 0], weights[weights != 0]
        columns = np.array([column_of[gene] for gene in genes], np.intp)
        absent, excuse = columns < 0, ""
        if max(absent.mean(), np.average(absent, weights=np.abs(weights))) > MOST_ABSENT:
            excuse = "the data lacks most of its genes"
        rival = Rival(one.name, "list", columns[~absent], absent=tuple(genes[absent].tolist()), excuse=excuse)
        yield rival if one.weights is None else replace(rival, kind="score", weights=weights[~absent])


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


def train_rivals(
    rivals: Sequence[Rival], recipe: Recipe, samples: Samples, fitted: Fit, place: Place, parallel_map: Map
) -> Rivals:
    """Each gets the last stage's encoder, backend, splits and seed. No filter drops a signature's genes."""
    last, scored = fitted.last, [rival for rival in rivals if not rival.excuse]
    if not scored:
        return Rivals(tuple(rivals), (None,) * len(rivals))
    place = place.at("stage", len(fitted.stages) - 1)
    spared = (*samples.spared, *(column for rival in scored for column in rival.columns.tolist()))
    runner = Runner(recipe, replace(samples, spared=spared), last.stage.lesson.covariates, place, False, parallel_map)
    steps = [step for step in fitted.stages[0].steps if isinstance(step.choices[0].action, Prepare | Aligner)]
    if recipe.levelling and not recipe.aligner:
        steps.append(Step("", None, (Choice(recipe.levelling),)))

    def trained(state: State, genes: Indices) -> Predictor | None:
        state = replace(state, genes=genes, preparation=())
        lesson = replace(last.stage.lesson, values=state.values, encoder=state.encoder, candidates=0)
        # A rival's genes were not chosen to normalise each other, so it keeps each sample's level.
        lesson = replace(lesson, drift=state.drift and state.drift.diagonal)
        try:
            stage = train_stage(lesson, place.at("models"), map, None)
        except PluginFault:
            raise
        except Mistake:  # as when `encode ratios` is given one gene
            return None
        predictor = predictor_of(replace(state, stage=stage), 0, last.predictor.scaling)
        if alignment := predictor.alignment:
            return replace(predictor, alignment=replace(alignment, fitted=alignment.fitted.keeping_level()))
        return predictor

    found = Rivals(tuple(rivals))
    tasks: dict[Rival, tuple[State, Indices]] = {}
    if scores := [rival for rival in scored if rival.weights is not None]:
        found, state = _with_scores(found, scores, runner, steps)
        tasks |= {one: (state, np.array([at])) for at, one in enumerate(scores) if one.kind == "fitted score"}
    if panels := [rival for rival in scored if rival.weights is None]:
        state = replace(_prepared(runner, steps)[0], encoder=last.stage.lesson.encoder)
        found = replace(found, preparation=state.preparation)
        tasks |= {one: (state, genes) for one, genes in _panels(panels, state, last.predictor, place.seed)}
    predictors = dict(zip(tasks, parallel_map(lambda task: trained(*task), tasks.values()), strict=True))
    drawn = {one: replace(one, columns=at.columns[own]) for one, (at, own) in tasks.items() if one.kind == "random"}
    entries = tuple(drawn.get(rival, rival) for rival in rivals)
    return replace(found, entries=entries, predictors=tuple(map(predictors.get, rivals)))


def _prepared(runner: Runner, steps: Sequence[Step], own_units: bool = False) -> tuple[State, list[Any]]:
    """The state, and the words that led to it. With `own_units`, none learns of each gene, as `scale` does."""
    every_gene = np.arange(runner.samples.matrix.shape[1])
    state, words = State(runner.samples.matrix, every_gene, every_gene, runner.samples.scales), list[Any]()
    for step in steps:
        word = step.choices[0].action
        if own_units and isinstance(word, Aligner):
            continue
        with placed(step.span):
            after = runner.apply(state, step, word, {})
        if own_units and isinstance(word, Prepare) and not word.learns_nothing:
            fitted = after.preparation[-1].fitted
            if not isinstance(fitted, Keep) and fitted.restrict(after.genes[:1]):
                continue
        state, words = after, [*words, word]
    return state, words


def _with_scores(
    rivals: Rivals, scores: Sequence[Rival], runner: Runner, steps: Sequence[Step]
) -> tuple[Rivals, State]:
    """It also gives a state whose genes are the scores."""
    (state, words), samples = _prepared(runner, steps, own_units=True), runner.samples
    columns = np.unique(np.concatenate([score.columns for score in scores]))
    weights = np.zeros((len(columns), len(scores)))
    for at, score in enumerate(scores):
        assert score.weights is not None
        np.add.at(weights[:, at], np.searchsorted(columns, score.columns), score.weights)
    after = {str(own): reduce(lambda scale, word: word.gives(scale), words, own) for own in (*get_args(Scale), None)}
    if not (aligned := runner.recipe.aligner is not None):
        after = dict.fromkeys(after, state.scale)  # the model takes no other scale than that of its training
    fixed = FixedScores(after, np.searchsorted(state.columns, columns), weights, aligned)
    training = Unseen(state.matrix, cohorts=samples.cohorts, in_study=True)
    levels = {cohort: gene_means(logs)[0] for cohort, (_, logs) in fixed.logs(training, samples.scales).items()}
    fixed, each = replace(fixed, levels=levels), np.arange(len(scores))
    centred = frozen(fixed.apply(training, samples.scales)[1])
    as_genes = State(centred, each, each, ("log",), encoder=runner.recipe.encoders["raw"]())
    return replace(rivals, scores=fixed, score_preparation=state.preparation), as_genes


def _panels(rivals: Sequence[Rival], state: State, model: Predictor, seed: int) -> Iterator[tuple[Rival, Indices]]:
    """A random panel is the first genes of a random order that the model could choose, so it lasts across folds."""
    columns: Indices = np.arange(model.inputs)
    for part in model.preparation:
        columns = columns[part.fitted.genes] if isinstance(part.fitted, Keep) else columns
    eligible = np.zeros(model.inputs, bool)
    eligible[np.intersect1d(columns, state.columns[varies(state.matrix)])] = True
    random = Place(seed).at("random panels").random()
    for rival in rivals:
        columns = rival.columns
        if rival.kind == "random":
            order = random.permutation(model.inputs)
            columns = order[eligible[order]][: len(model.genes)]
        yield rival, np.unique(np.searchsorted(state.columns, columns))
