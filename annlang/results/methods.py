"""The paragraph that a user can paste into a paper."""

from collections.abc import Iterator

from annlang.engine.fit import Fit, FittedStage
from annlang.language.plan import GeneSet, Plan, Select, Step
from annlang.plugin import Aligner, Prepare, Word, counted, listing
from annlang.plugin.guard import Author
from annlang.results import wording
from annlang.results.figures import CohortFigures, Summary, UnseenFigures
from annlang.stats.splits import INNER_FOLDS
from annlang.targets import MEASURES, Figures

_INNER_LOOP = (
    f"an inner cross-validation of the whole procedure on the training samples (up to {INNER_FOLDS} folds, or by "
    "cohort)"
)


def methods_paragraph(plan: Plan, final: Fit, summary: Summary) -> str:
    sentences = [*_samples(plan, summary), *_recipe(plan, final, summary), *_decisions(plan, final, summary)]
    return " ".join([*sentences, *_evaluation(summary)]).replace("`", '"')


def _samples(plan: Plan, summary: Summary) -> Iterator[str]:
    provenance, data = summary.provenance, summary.data
    sizes = [f"{size:,} {name}" for name, size in summary.class_sizes.items()]
    sizes += [f"{summary.positive} being the positive class"] if summary.positive else []
    sizes += [counted(summary.events, "event")] if summary.events else []
    what = {"classes": "Classifiers", "survival": "Models of survival", "number": f"Models of {data.column}"}
    yield (
        f"{what[summary.target]} were built with annlang {provenance.versions['annlang']} (seed {provenance.seed}) "
        "from "
        f"{counted(data.genes, 'gene')} in {summary.samples:,} training "
        f"samples{f' ({listing(sizes, 100)})' * bool(sizes)}."
    )
    if plan.cohorts:
        yield f"The genes were those shared by the cohorts {listing([cohort.name for cohort, _ in plan.cohorts], 100)}."
    if plan.survival and plan.survival.horizon is not None:
        yield (
            f"The classes were whether the event had occurred by time {plan.survival.horizon:g}; samples censored "
            "earlier were scored, but not trained on or counted in the error."
        )
    if plan.holdout:
        yield f"A holdout of {counted(data.sets['holdout'], 'further sample')} was set aside before any fitting."
    if causes := [f"the same `{plan.group}`"] * bool(plan.group) + data.grouped_by:
        yield f"Samples with {' or '.join(causes)} were never used to test a model that had trained on one another."
    if data.covariates:
        yield (
            f"Every model was also given {listing(data.covariates, 100)}, standardised, with categories as indicators "
            "and gaps filled with the training mean."
        )


def _recipe(plan: Plan, final: Fit, summary: Summary) -> Iterator[str]:
    before = None
    for steps, fitted, figures in zip(plan.recipe.segments, final.stages, summary.stages, strict=True):
        narrowings = iter(fitted.narrowings)
        for step, choice in zip(steps, fitted.choices, strict=True):
            if isinstance(choice.action, Prepare | Aligner):
                yield _sentence(choice.action, f'The values were prepared with "{step.text}".')
            elif isinstance(choice.action, Select):
                kept = len(next(narrowings).genes)
                if (getattr(choice.action.selector, "keep", None) or 0) > kept:
                    yield f'"{step.text}" kept {counted(kept, "gene")}, as there were no more.'
                else:
                    yield _sentence(choice.action.selector, f'Genes were selected with "{step.text}".')
            elif isinstance(choice.action, GeneSet):
                yield f'The gene set was changed with "{step.text}", to {counted(len(next(narrowings).genes), "gene")}.'
        stage = fitted.stage.lesson
        if before is None or stage.encoder != before.encoder:
            yield _sentence(stage.encoder, f'The values were encoded with "{figures.encoder}".')
        yield _training(fitted)
        if before is None or stage.backend != before.backend:
            yield _sentence(stage.backend, f'The models were "{figures.backend}".')
        if fitted.candidates:
            yield _tuning(steps, fitted)
        before = stage


def _decisions(plan: Plan, final: Fit, summary: Summary) -> Iterator[str]:
    asked = plan.recipe.decisions
    if summary.target == "number":
        yield "A new sample was given the mean value of the last committee."
    if summary.target == "survival":
        yield (
            "A new sample's risk was the last committee's mean log hazard, standardised by that of the training "
            "samples, "
            "whose median parted the low-risk from the high-risk group. Survival at stated times came from a Cox model "
            f"of the risks in {_INNER_LOOP}."
        )
    if asked.calibrate:
        shifted = f", and shifted to a prevalence of {asked.calibrate.prevalence}" if asked.calibrate.prevalence else ""
        if len(summary.classes) > 2 and getattr(final.last.stage.backend, "balance", False):
            shifted = ", for equally common classes"
        yield (
            "The last committee's mean scores became probabilities by logistic scaling, fitted in "
            f"{_INNER_LOOP}{shifted}."
        )
    support = "probability" if asked.calibrate else "mean vote"
    if cutting := summary.threshold:
        loop = "the same inner loop" if asked.calibrate else _INNER_LOOP
        aim = f", which gave {cutting.aim} in {loop}" if cutting.aim else ""
        yield f"A new sample was called {summary.positive} if its {support} exceeded {cutting.cut_off:.3g}{aim}."
    elif summary.classes:
        yield f"A new sample was given the class with the highest {support} of the last committee."
    if asked.reject:
        yield (
            f"The diagnosis was withheld if the mean vote lay further from the ideal vote than {asked.reject} of "
            "single "
            "models' votes on the training samples of the class that they had left out."
        )


def _sentence(word: Word, fallback: str) -> str:
    with Author.of(word).guarded():
        return word.methods() or fallback


def _training(fitted: FittedStage) -> str:
    models, repeats = len(fitted.stage.train), fitted.scheme.repeats
    folds = "leave-one-out folds" if fitted.scheme.folds == "loo" else f"{models // repeats} stratified folds"
    again = f", drawn {repeats:,} times" if repeats > 1 else ""
    genes = counted(len(fitted.predictor.genes), "gene")
    return f"A committee of {models:,} models was trained on {genes}, one without each of {folds}{again}."


def _tuning(steps: tuple[Step, ...], fitted: FittedStage) -> str:
    lists = " and ".join(f'"{step.text}"' for step in steps if len(step.choices) > 1)
    return f'Of the candidates in {lists}, "{fitted.chosen}" did best on the samples that single models left out.'


def _evaluation(summary: Summary) -> Iterator[str]:
    name = MEASURES[summary.target].name
    if figures := summary.headline:
        guessing = f", against {wording.percent(summary.guessing_error)} for always choosing the largest class"
        yield (
            f"The {name} was estimated by {wording.outer_loop(summary)}, with every step above, including any gene "
            "selection and tuning, repeated on each fold's training samples alone; intervals and tests allow for the "
            f"overlap of the folds. It was {_result(summary.target, figures, summary.samples)}"
            f"{guessing * bool(summary.classes)}."
        )
    else:
        yield f"No outer cross-validation was run, so the training samples give no unbiased estimate of the {name}."
    if summary.confounded_with:
        yield wording.confounding_text(summary.confounded_with)
    yield from _cohorts(summary.target, summary.by_cohort)
    if summary.threshold and summary.validation:
        yield f"The cross-validated calls had {wording.cutting_text(summary.threshold)}."
    if summary.added_value:
        yield f"On the same folds, the models reached {wording.added_value_text(summary.added_value)}."
    if test := summary.permutation:
        runs = counted(test.runs, "random permutation")
        yield (
            f"The whole procedure was repeated on {runs} of the outcomes "
            f"({wording.p_text(test.p)}){wording.plain_votes(summary)}."
        )
    if summary.survival:
        yield (
            "Survival of the groups predicted in cross-validation was estimated by the Kaplan-Meier method: "
            f"{wording.outlook_text(summary.survival, concordance=bool(summary.classes))}."
        )
    if summary.holdout:
        yield from unseen_sentences("In the holdout", summary.target, summary.holdout)


def unseen_sentences(where: str, target: str, unseen: UnseenFigures) -> Iterator[str]:
    if unseen.figures:
        withheld = f", counting the {unseen.undiagnosed:,} that it withheld" if unseen.undiagnosed else ""
        result = _result(target, unseen.figures, unseen.samples)
        yield (
            f"{where} ({counted(unseen.samples, 'sample')}), the final model's {MEASURES[target].name} was "
            f"{result}{withheld}."
        )
    yield from _cohorts(target, unseen.by_cohort)
    if unseen.threshold:
        yield f"Its calls there had {wording.cutting_text(unseen.threshold)}."
    if unseen.survival:
        yield f"Survival of its groups there: {wording.outlook_text(unseen.survival, concordance=target == 'classes')}."
    if unseen.outsiders:
        yield f"Of samples from other classes, {unseen.outsiders_rejected} of {unseen.outsiders} were rejected."


def _result(target: str, figures: Figures, samples: int) -> str:
    details = [f"95% interval {wording.headline_interval(target, figures)}", *wording.further_figures(figures)]
    return f"{wording.headline_value(target, figures, samples)} ({'; '.join(details)})".replace(
        ") (", "; ", 1 * (target == "classes")
    )


def _cohorts(target: str, cohorts: list[CohortFigures]) -> Iterator[str]:
    if cohorts:
        each = [f"{MEASURES[target].text(one.figures.value)} in {one.name}" for one in cohorts]
        yield f"The {MEASURES[target].name} was {listing(each, 20)}."
    yield from (f"It failed in {one.name}, where {one.failure}." for one in cohorts if one.failure)
