"""The methods' sentences on a run's samples, its recipe and its cross-validation."""

from collections.abc import Iterator

from annlang.blocks import Block, Method
from annlang.blocks.wording import and_list
from annlang.engine.fit import FittedStage
from annlang.language.plan import GeneSet, Select
from annlang.plugin import Aligner, Prepare, Word, counted
from annlang.plugin.guard import Author
from annlang.results.findings import Findings
from annlang.results.stages import stages_of
from annlang.targets.outcome import INNER_LOOP


def blocks(findings: Findings) -> Iterator[Block]:
    yield from map(Method, (*_samples(findings), *_recipe(findings)))
    balance = getattr(findings.evidence.final.last.stage.backend, "balance", None)
    rule, decisions = findings.model.predictor.rule, findings.plan.recipe.decisions
    yield from findings.outcome.rule_blocks(rule, decisions, balance, findings.evaluations)
    yield from map(Method, _validation(findings))


def _samples(findings: Findings) -> Iterator[str]:
    plan, roster, provenance = findings.plan, findings.roster, findings.provenance
    yield (
        f"A {findings.outcome.model_name} was built with annlang {provenance.versions['annlang']} (seed "
        f"{provenance.seed}) from {counted(len(roster.dataset.genes), 'gene')} in {len(roster.training):,} training "
        f"samples ({findings.outcome.describe(findings.evidence.samples.target)})."
    )
    if plan.cohorts:
        names = [cohort.name for cohort, _ in plan.cohorts]
        yield f"The genes were those shared by the cohorts {and_list(names, 100)}."
    if plan.holdout and findings.holdout:
        yield f"A holdout of {counted(len(findings.holdout), 'further sample')} was set aside before any fitting."
    declared = [f"the same `{plan.group}`"] if plan.group else []
    if causes := declared + [kinship.cause for kinship in roster.kinships]:
        yield f"Samples with {' or '.join(causes)} were never used to test a model that had trained on one another."
    if roster.covariates:
        yield (
            f"Every model was also given {and_list([covariate.name for covariate in roster.covariates], 100)}, "
            "standardised, with categories as indicators and gaps filled with the training mean. In each fit, a "
            "numeric covariate became a linear spline where a likelihood-ratio test showed a bend (p < 0.05)."
        )
        names, knots = [name for one in roster.covariates for name in one.input_names], dict[str, list[str]]()
        for column, knot in findings.model.predictor.scaling.knots:
            knots.setdefault(names[column], []).append(f"{knot:g}")
        for name, values in knots.items():
            yield f"In the final model, {name} had knots at {and_list(values, 20)}."


def _recipe(findings: Findings) -> Iterator[str]:
    before, segments = None, findings.plan.recipe.segments
    for steps, fitted, facts in zip(segments, findings.evidence.final.stages, stages_of(findings), strict=True):
        narrowings = iter(fitted.narrowings)
        for step in fitted.steps:
            (choice,) = step.choices
            if isinstance(choice.action, Prepare | Aligner):
                yield _sentence(choice.action, f"The values were prepared with `{step.text}`.")
            elif isinstance(choice.action, Select):
                kept = len(next(narrowings).genes)
                if (getattr(choice.action.selector, "keep", None) or 0) > kept:
                    yield f"`{step.text}` kept {counted(kept, 'gene')}, as there were no more."
                else:
                    yield _sentence(choice.action.selector, f"Genes were selected with `{step.text}`.")
            elif isinstance(choice.action, GeneSet):
                yield f"The gene set was changed with `{step.text}`, to {counted(len(next(narrowings).genes), 'gene')}."
        setup = fitted.stage.setup
        if before is None or setup.encoder != before.encoder:
            yield _sentence(setup.encoder, f"The values were encoded with `{facts.encoder}`.")
        yield _training(fitted)
        if before is None or setup.backend != before.backend:
            yield _sentence(setup.backend, f"The models were `{facts.backend}`.")
        if fitted.candidates:
            lists = and_list([f"`{step.text}`" for step in steps if len(step.choices) > 1])
            why = "did best on samples that single models left out"
            if findings.plan.recipe.choose == "inner":
                why = (
                    f"was chosen in {INNER_LOOP}: of those whose {setup.task.tuning_name} was within half a standard "
                    "error of the best, it had the fewest genes"
                )
            yield f"Of the candidates in {lists}, `{fitted.chosen}` {why}."
        before = setup


def _sentence(word: Word, fallback: str) -> str:
    with Author.of(word).guarded():
        return word.methods() or fallback


def _training(fitted: FittedStage) -> str:
    models, repeats = len(fitted.stage.train), fitted.scheme.repeats
    folds = "leave-one-out folds" if fitted.scheme.folds == "loo" else f"{models // repeats} stratified folds"
    again = f", drawn {repeats:,} times" if repeats > 1 else ""
    genes = counted(len(fitted.predictor.genes), "gene")
    return f"A committee of {models:,} models was trained on {genes}, one without each of {folds}{again}."


def _validation(findings: Findings) -> Iterator[str]:
    name, lists = findings.outcome.measure.name, [path.name for path in findings.plan.gene_list_files]
    if findings.evidence.outer is None:
        yield f"No outer cross-validation was run, so the training samples give no unbiased estimate of the {name}."
    else:
        selection = "" if lists else ", including any gene selection and tuning,"
        yield (
            f"The {name} was estimated by {findings.outer_loop}, with every step above{selection} repeated on each "
            "fold's training samples alone."
        )
    for selector in findings.plan.recipe.selectors[-1:]:
        if selector.excluded:
            yield f"The selection left out {and_list(selector.excluded)}."
        if selector.required:
            yield (
                f"The panel was required to hold {and_list(selector.required)}. If that choice came from a look at "
                f"these same samples, it is a leak, and the {name} is optimistic."
            )
    if lists:
        yield (
            f"The genes listed in {and_list(lists)} were fixed beforehand, and not chosen inside the folds; if they "
            f"were chosen with the help of these samples, the {name} is optimistic."
        )
