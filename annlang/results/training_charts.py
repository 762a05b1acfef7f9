"""Charts of how the final model came about: the workflow, the networks' learning, and the candidates of a list."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from annlang.blocks import Block, Picture, charts
from annlang.blocks.charts import ACCENT, WIDE, Axis, Box, Flow, ForestRow, Panel, Plot, Series, Style, dots, line
from annlang.blocks.wording import p_text, sentences
from annlang.engine.tuning import Candidate
from annlang.plugin import counted, listing
from annlang.results.findings import Findings
from annlang.results.stages import permutation_test, stages_of

_MOST_STAGES, _MOST_STEPS = 8, 12  # in the workflow
_MOST_PANELS, _MOST_CANDIDATES, _MOST_EPOCHS = 6, 30, 100
_LAYERS = 4  # the lines of one series do not darken where they cross
_APPARENT = "These figures are apparent: the same samples helped to choose the genes or settings."
NOT_TRAINED_ON = {
    "holdout": "held out",
    "relative": "held out but related",
    "outsider": "of other classes (outsiders)",
    "unlabelled": "unlabelled",
}


def blocks(findings: Findings) -> Iterator[Block]:
    yield Picture("workflow", partial(_workflow, findings))
    yield Picture("learning-curves", partial(_learning_curves, findings))
    yield Picture("gene-ladder", partial(_gene_ladder, findings))
    yield Picture("tuning", partial(_tuning, findings))


def _workflow(findings: Findings) -> Flow:
    roster, plan, last = findings.roster, findings.plan, stages_of(findings)[-1]
    data = [f"{counted(len(roster.sets), 'sample')}, {counted(len(roster.dataset.genes), 'gene')}"]
    if plan.cohorts:
        data.append(f"cohorts {listing([cohort.name for cohort, _ in plan.cohorts], 4)}")
    sets = Counter(roster.sets[findings.scores.by_final_model])
    aside = [f"{sets[name]:,} {kind}" for name, kind in NOT_TRAINED_ON.items() if sets[name]]
    training = [findings.outcome.describe(findings.evidence.samples.target).partition(";")[0]]
    if roster.covariates:
        training.append(f"covariates {listing([covariate.name for covariate in roster.covariates], 4)}")
    if findings.group_count:
        training.append(f"in {findings.group_count:,} groups of related samples")
    final = [f"the mean of {counted(last.models, 'model')} on {counted(last.genes, 'gene')}"]
    if plan.recipe.decisions.reject:
        final.append(f"reject {plan.recipe.decisions.reject}")
    boxes = [
        Box("Data", data, right=[Box("Never trained on", aside)] if aside else []),
        Box(counted(len(roster.training), "training sample"), training),
        *_recipe(findings),
        Box("Final model", final, "result", right=[_scored(findings)] if aside else []),
    ]
    again = "It ran again from its first step in each outer fold, and was tested on the fold's own samples."
    caption = "The recipe ran once on all training samples to give the final model."
    return Flow("The study's workflow", sentences(caption, again if findings.evidence.outer else ""), boxes, "Recipe")


def _recipe(findings: Findings) -> list[Box]:
    asked = findings.plan.recipe.decisions
    boxes: list[Box] = []
    for number, (stage, steps) in enumerate(zip(stages_of(findings), findings.plan.recipe.segments, strict=True), 1):
        lines = [step.text for step in steps] + ([f"chose {stage.tuning.chosen}"] if stage.tuning else [])
        if len(lines) > _MOST_STEPS:
            lines[_MOST_STEPS - 2 : -1] = ["and more steps"]
        heading = f"Stage {number}: {counted(stage.genes, 'gene')}, {counted(stage.models, 'model')}"
        boxes.append(Box(heading, lines, "step", left=[] if boxes else _outer_loop(findings)))
    if len(boxes) > _MOST_STAGES:
        boxes[_MOST_STAGES - 2 : -1] = [Box(f"Stages {_MOST_STAGES - 1} to {len(boxes) - 1}", kind="step")]
    decided = ["calibrate"] if asked.calibrate else []
    if asked.threshold:
        decided.append("threshold {} {}".format(*asked.threshold.aim))
    if decided:
        boxes.append(Box("Inner loop", ["the steps above anew, on parts of the samples", *decided], "step"))
    return boxes


def _outer_loop(findings: Findings) -> list[Box]:
    outer, tested, measure = findings.evidence.outer, findings.cross_validation, findings.outcome.measure
    if outer is None or tested is None:
        return []
    repeats = f", {len(outer.folds):,} repeats" if len(outer.folds) > 1 else ""
    loop = [f"{outer.folds.max() + 1:,} folds{repeats}", "the whole recipe anew,"]
    result = [counted(len(tested), "sample")]
    if others := len(findings.roster.in_folds) - len(tested):
        result.append(f"{others:,} more were only scored")
    boxes = [
        Box("Outer loop", [*loop, f"without one {findings.plan.validate.by or 'fold'}"]),
        Box(f"{measure.title} {measure.text(tested.figures.value)}", result, "result"),
    ]
    if test := permutation_test(findings):
        boxes.append(Box("Shuffled labels", [f"all again, {counted(test.runs, 'time')}", p_text(test.p)]))
    return boxes


def _scored(findings: Findings) -> Box:
    holdout, measure, lines = findings.holdout, findings.outcome.measure, []
    if holdout:
        lines.append(f"holdout {measure.name} {measure.text(holdout.figures.value)}")
    if holdout is not None and (diagnosed := holdout.outsiders_diagnosed):
        lines.append(f"{len(diagnosed) - sum(diagnosed):,} of {len(diagnosed):,} outsiders rejected")
    return Box("Those never trained on", lines or ["are in predictions.csv"], "result")


def _learning_curves(findings: Findings) -> Plot | None:
    panels = []
    for number, fitted in enumerate(findings.evidence.final.stages, start=1):
        monitor = fitted.stage.monitor
        if monitor is None or monitor.training_error is None or not np.isfinite(monitor.training_error).any():
            continue
        last = int(np.flatnonzero(np.isfinite(monitor.training_error).any(axis=0))[-1]) + 1
        # The error falls fastest at first, so the epochs that are drawn lie closest there.
        epochs = np.unique(np.geomspace(1, last, _MOST_EPOCHS).round().astype(int))
        width, opacity = (0.3, 0.35) if len(monitor.training_error) > 40 else (0.6, 0.7)
        kinds = ("Validation", monitor.validation_error, "#8c8c8c"), ("Training", monitor.training_error, "#7b3294")
        series = [
            charts.strokes(
                epochs,
                layer,
                Style(colour, "circle" if last < 5 else "", 2, width=width, opacity=opacity),
                f"{kind} samples",
            )
            for kind, errors, colour in kinds
            if errors is not None
            for layer in np.array_split(errors[:, epochs - 1], min(_LAYERS, len(errors)))
        ]
        highest = max(np.nanmax(np.append(one.y, 0)) for one in series)
        axes = Axis("Epoch", (0, 1.02 * last), whole=True), Axis("Summed squared error per sample", (0, 1.03 * highest))
        panels.append(Panel(f"Stage {number}: {counted(len(fitted.predictor.genes), 'gene')}", *axes, series))
    caption = sentences(
        "A pair of lines is one model of the final fit, for up to 200 models of a stage; it ends where the model "
        "stopped. Validation error that climbs while training error falls is a sign of overtraining.",
        f"Only the last {_MOST_PANELS} stages are shown." if len(panels) > _MOST_PANELS else "",
        "After a selection, the validation samples have helped to choose the genes."
        if any(stage.selections for stage in stages_of(findings))
        else "",
    )
    return Plot("Error during training", caption, panels[-_MOST_PANELS:], 122) if panels else None


def _gene_ladder(findings: Findings) -> Plot | None:
    """Khan et al.'s figure 1c. Without a list of sizes, the stages are its rungs."""
    stages, measure = stages_of(findings), findings.outcome.measure
    ends = [(stage.genes, stage.single_model_apparent_error) for stage in stages]
    ladders = {
        f"Stage {number}": ([(one.genes, _judged_by(one)) for one in stage.tuning.candidates], stage.genes)
        for number, stage in enumerate(stages, start=1)
        if stage.tuning and len({one.genes for one in stage.tuning.candidates}) > 1
    }
    if not ladders and len({stage.genes for stage in stages}) < 2:
        return None
    panels = []
    for title, (rungs, chosen) in (ladders or {"The study's stages": (ends, stages[-1].genes)}).items():
        best = {genes: measure.of(loss) for genes, loss in sorted(rungs, key=lambda rung: (rung[0], -rung[1]))}
        series = [
            Series(list(best), list(best.values()), line(ACCENT, 1)),
            Series([genes for genes, _ in rungs], [measure.of(loss) for _, loss in rungs], dots()),
            Series([chosen], [best[chosen]], dots(ACCENT, "ring", 10), "Chosen" if ladders else "Final model"),
        ]
        axes = Axis("Number of genes", log=True, ticks=list(best)), Axis(measure.title, percent=measure.is_loss)
        panels.append(Panel(title, *axes, series))
    caption = _candidates_caption(findings, "each number of genes", bool(ladders))
    return Plot(f"{measure.title} against the number of genes", caption, panels[-_MOST_PANELS:], 130)


def _judged_by(candidate: Candidate) -> float:
    return candidate.single_model_error if candidate.inner_error is None else candidate.inner_error


def _candidates_caption(findings: Findings, each: str, of_a_list: bool) -> str:
    name = findings.outcome.measure.name
    if of_a_list and findings.plan.recipe.choose == "inner":
        return (
            f"The {name} in the final model's inner loop, for {each}. The smallest candidate whose "
            f"{findings.outcome.task.tuning_name} was within noise of the best went on."
        )
    return f"Single models' {name} on their validation samples, for {each}. {_APPARENT}"


def _tuning(findings: Findings) -> Plot | None:
    """The lists that the gene ladder does not tell apart."""
    measure, panels = findings.outcome.measure, []
    for number, stage in enumerate(stages_of(findings), start=1):
        if (tried := stage.tuning) is None or len({one.genes for one in tried.candidates}) == len(tried.candidates):
            continue
        wins, rows = tried.chosen_in_folds, []
        for one in sorted(tried.candidates, key=lambda one: (_judged_by(one), one.genes))[:_MOST_CANDIDATES]:
            texts = {"Chosen in outer folds": f"{wins.get(one.label, 0):,} of {sum(wins.values()):,}"} if wins else {}
            rows.append(ForestRow(one.label, measure.of(_judged_by(one)), None, texts))
        panel = charts.forest(Axis(measure.title, percent=measure.is_loss), rows)
        panels.append(replace(panel, title=f"Stage {number}"))
    caption = _candidates_caption(findings, f"the best {_MOST_CANDIDATES} or fewer candidates of a list", True)
    return Plot("The values that were tried", caption, panels, 12, WIDE) if panels else None
