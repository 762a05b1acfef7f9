"""The paragraph that a user can paste into a paper."""

from collections.abc import Iterator
from typing import Any

from annlang.engine.fit import Fit, FittedStage
from annlang.guard import Author
from annlang.language.plan import GeneSet, Plan, Select, Step
from annlang.plugin import Prepare, Word, counted, listing
from annlang.results.wording import count_of, interval, outer_loop, p_text, percent


def methods_paragraph(plan: Plan, final: Fit, summary: dict[str, Any]) -> str:
    return " ".join([*_samples(plan, summary), *_recipe(plan, final, summary), *_evaluation(plan, summary)])


def _samples(plan: Plan, summary: dict[str, Any]) -> Iterator[str]:
    provenance, data = summary["provenance"], summary["data"]
    sizes = listing([f"{size:,} {name}" for name, size in summary["class_sizes"].items()], 100)
    yield (
        f"Classifiers were built with annlang {provenance['versions']['annlang']} (seed {provenance['seed']}) "
        f"from {counted(data['genes'], 'gene')} in {summary['samples']:,} training samples ({sizes})."
    )
    if plan.survival and plan.survival.horizon is not None:
        yield (
            f"The classes were whether the event had occurred by time {plan.survival.horizon:g}; samples censored "
            "earlier were scored, but not trained on or counted in the error."
        )
    if plan.holdout:
        yield f"A holdout of {counted(data['sets']['holdout'], 'further sample')} was set aside before any fitting."
    if data["copies"]:
        yield "Samples with identical values were kept on one side of every split."
    if plan.group:
        yield f"Samples with the same {plan.group} were kept on one side of every split."


def _recipe(plan: Plan, final: Fit, summary: dict[str, Any]) -> Iterator[str]:
    before = None
    for steps, fitted, figures in zip(plan.recipe.segments, final.stages, summary["stages"], strict=True):
        narrowings = iter(fitted.narrowings)
        for step, choice in zip(steps, fitted.choices, strict=True):
            if isinstance(choice.action, Prepare):
                yield _sentence(choice.action, f'The values were prepared with "{step.text}".')
            elif isinstance(choice.action, Select):
                kept = len(next(narrowings).genes)
                if (getattr(choice.action.selector, "keep", None) or 0) > kept:
                    yield f'"{step.text}" kept {counted(kept, "gene")}, as there were no more.'
                else:
                    yield _sentence(choice.action.selector, f'Genes were selected with "{step.text}".')
            elif isinstance(choice.action, GeneSet):
                yield f'The gene set was changed with "{step.text}", to {counted(len(next(narrowings).genes), "gene")}.'
        stage = fitted.stage
        if before is None or stage.encoder != before.encoder:
            yield _sentence(stage.encoder, f'The values were encoded with "{figures["encoder"]}".')
        yield _training(fitted)
        if before is None or stage.backend != before.backend:
            yield _sentence(stage.backend, f'The models were "{figures["backend"]}".')
        if fitted.candidates:
            yield _tuning(steps, fitted)
        before = stage
    yield "A new sample was given the class with the highest mean vote of the last committee."
    if plan.recipe.reject:
        yield (
            "The diagnosis was withheld if that vote lay further from the ideal vote than "
            f"{plan.recipe.reject} of single models' votes on held-out samples of the class."
        )


def _sentence(word: Word, fallback: str) -> str:
    with Author.of(word).guarded():
        return word.methods() or fallback


def _training(fitted: FittedStage) -> str:
    models, repeats = len(fitted.stage.train), fitted.scheme.repeats
    folds = "leave-one-out folds" if fitted.scheme.folds == "loo" else f"{models // repeats} stratified folds"
    again = f", drawn {repeats:,} times" if repeats > 1 else ""
    genes = counted(len(fitted.stage.genes), "gene")
    return f"A committee of {models:,} models was trained on {genes}, one without each of {folds}{again}."


def _tuning(steps: tuple[Step, ...], fitted: FittedStage) -> str:
    lists = " and ".join(f'"{step.text}"' for step in steps if len(step.choices) > 1)
    return f'Of the candidates in {lists}, "{fitted.chosen}" had the lowest held-out error of single models.'


def _evaluation(plan: Plan, summary: dict[str, Any]) -> Iterator[str]:
    last, holdout, permutation, survival = (summary[key] for key in ("stages", "holdout", "permutation", "survival"))
    last = last[-1]
    if summary["validation"]:
        yield (
            f"The error was estimated by {outer_loop(summary)}, with every step above, including any gene selection "
            f"and tuning, repeated on each fold's training samples alone. It was {percent(last['error'])} "
            f"({count_of(last['error'], summary['samples'])}; approximate 95% Wilson interval "
            f"{interval(last['interval'])}; balanced error {percent(last['balanced_error'])}; AUC {last['auc']:.2f}), "
            f"against {percent(summary['guessing_error'])} for always choosing the largest class."
        )
    else:
        yield "No outer cross-validation was run, so the training samples give no unbiased estimate of the error."
    if permutation:
        yield (
            f"The whole procedure was repeated on {counted(permutation['runs'], 'random permutation')} "
            f"of the labels ({p_text(permutation['p'])})."
        )
    if holdout and holdout["samples"]:
        yield f"In the holdout, the final model misclassified {holdout['errors']:,} of {holdout['samples']:,}."
    if holdout and holdout["outsiders"]:
        yield f"Of samples from other classes, {holdout['outsiders_rejected']} of {holdout['outsiders']} were rejected."
    if survival and survival["log_rank"] and survival["concordance"] is not None:
        yield (
            "Survival of the groups predicted in cross-validation was estimated by the Kaplan-Meier method and "
            f"compared by a log-rank test ({p_text(survival['log_rank']['p'])}); the votes' concordance index was "
            f"{survival['concordance']:.2f}."
        )
