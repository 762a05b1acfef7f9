"""A run's short summary. The rest is in the files."""

import io
from collections.abc import Iterator
from statistics import median

import numpy as np
from rich.console import RenderableType

from annlang.language.plan import Plan
from annlang.model.formula import NoFormula, formula_of
from annlang.output.console import Terminal, console, plain, table
from annlang.output.gene_names import describing_columns
from annlang.output.sections import cohort_table, confusion_table, figure_lines, labelled, show, unseen_lines
from annlang.plugin import Classes, Survival, counted, listing
from annlang.results import wording
from annlang.results.figures import Summary
from annlang.results.findings import Findings
from annlang.samples.assignment import Roster
from annlang.targets import MEASURES

_GENES_SHOWN = 10
_ANNOTATION_WIDTH = 48
_NOT_TRAINED_ON = {
    "holdout": "held out",
    "relative": "held out but related to a training sample",
    "outsider": "of other classes (outsiders)",
    "unlabelled": "unlabelled",
}


def show_roster(plan: Plan, roster: Roster, on: Terminal) -> None:
    if plan.title:
        on.print(plain(plan.title, "bold"))
    for remark in roster.dataset.remarks:
        on.say(plain(remark, "dim"))
    target, follow_up = roster.target.take(roster.training), roster.truth.follow_up
    source = f"`{roster.truth.column}`"
    if isinstance(target, Classes):
        sizes = zip(target.names, np.bincount(target.labels), strict=True)
        facts = listing([f"{name} {size:,}" for name, size in sizes], 12)
        facts += f"; the positive class is {target.names[1]}" if len(target.names) == 2 else ""
        if plan.survival and plan.survival.horizon is not None:
            source = f"the outcome at time {plan.survival.horizon:g}"
    elif isinstance(target, Survival):
        source, facts = (
            "survival",
            f"{counted(int(target.events.sum()), 'event')}, followed for up to {target.times.max():g}",
        )
    else:
        facts = f"from {target.values.min():g} to {target.values.max():g}"
    genes = counted(len(roster.dataset.genes), "gene")
    sentences = [f"Learning {source} from {len(roster.training):,} samples and {genes}: {facts}."]
    if follow_up and roster.classes:
        sentences.append(f"Their follow-up has {counted(int(follow_up.events[roster.training].sum()), 'event')}.")
    if roster.covariates:
        kinds = [f"{one.name} ({listing(one.levels, 5) or 'a number'})" for one in roster.covariates]
        sentences.append(f"Covariates: {listing(kinds, 12)}.")
    if apart := [
        f"{count:,} {what}" for name, what in _NOT_TRAINED_ON.items() if (count := np.sum(roster.sets == name))
    ]:
        sentences.append(f"Not trained on: {', '.join(apart)}.")
    on.say(plain(" ".join(sentences)))


def show_findings(findings: Findings, on: Terminal) -> None:
    summary = findings.summary
    holdout = unseen_lines("Holdout", summary.target, summary.holdout) if summary.holdout else ()
    for section in (
        *(_stages(summary), _headline(summary), cohort_table(summary.target, summary.by_cohort)),
        *(confusion_table(summary.headline), holdout, _curves(summary), _panel(findings), _remarks(summary)),
    ):
        show(section, on)


def as_text(findings: Findings) -> str:
    return _recorded(findings).export_text()


def as_html(findings: Findings) -> str:
    return _recorded(findings).export_html(inline_styles=True, code_format='<pre style="line-height:1.3">{code}</pre>')


def _recorded(findings: Findings) -> Terminal:
    recorder = console(file=io.StringIO(), record=True, width=110, force_jupyter=False)
    show_roster(findings.plan, findings.roster, recorder)
    show_findings(findings, recorder)
    return recorder


def _stages(summary: Summary) -> Iterator[RenderableType]:
    measure, stages = MEASURES[summary.target], list(enumerate(summary.stages, start=1))

    def cell(value: float | None) -> str:
        if value is None or not summary.classes:
            return measure.text(value)
        return f"{measure.text(value)} ({wording.count_of(value, summary.samples).replace(' of ', '/')})"

    rows = [
        [
            f"{number} {stage.name}",
            f"{stage.genes:,}",
            f"{stage.models:,}",
            plain(cell(stage.figures.value if stage.figures else None), "bold"),
            plain(cell(measure.of(stage.apparent_error)), "dim"),
        ]
        for number, stage in stages
    ]
    yield table(["Stage", "Genes", "Models", measure.title, f"Apparent {measure.name}"], rows)
    for number, stage in stages:
        for selection in filter(lambda selection: selection.note, stage.selections):
            kept = f"`{selection.statement}` kept {counted(selection.genes, 'gene')}."
            yield plain(f"Before stage {number}, {kept} {selection.note}", "dim")
        if tuning := stage.tuning:
            folds = tuning.chosen_in_folds
            agreed = f"; so did {folds.get(tuning.chosen, 0)} of {sum(folds.values())} outer folds" if folds else ""
            yield plain(
                f"Stage {number} chose `{tuning.chosen}` of {len(tuning.candidates)} candidates{agreed}.", "dim"
            )
    if any(stage.selections or stage.tuning for _, stage in stages):
        yield plain(
            f"The apparent {measure.name} is optimistic: its test samples helped to choose the genes or settings.",
            "dim",
        )


def _headline(summary: Summary) -> Iterator[RenderableType]:
    """All of it is the outer loop's."""
    measure = MEASURES[summary.target]
    if figures := summary.headline:
        yield from figure_lines(
            measure.title, summary.target, figures, summary.samples, f" by {wording.outer_loop(summary)}"
        )
    else:
        yield labelled(measure.title, "not measured (`validate off`).")
    if summary.confounded_with:
        yield labelled("Confounded", wording.confounding_text(summary.confounded_with), "bold red")
    if cutting := summary.threshold:
        aim = f", for {cutting.aim}" if cutting.aim else ""
        reached = f" The outer loop reached {wording.cutting_text(cutting)}." if summary.validation else ""
        yield labelled("Cut-off", f"{summary.positive} above {cutting.cut_off:.3g}{aim}.{reached}")
    if summary.rejection and (calls := summary.rejection.diagnoses).share_diagnosed is not None:
        share, error = wording.percent(calls.share_diagnosed), wording.percent(calls.error_among_diagnosed)
        yield labelled("With rejection", f"{share} diagnosed, with an error of {error} among them.")
    if added := summary.added_value:
        verdict = "shown" if added.p <= 0.05 else "not shown"
        yield labelled("Added value of the genes", f"{verdict}. On the same folds, {wording.added_value_text(added)}.")
    if test := summary.permutation:
        error, apparent = (measure.text(measure.of(median(losses))) for losses in (test.errors, test.apparent_errors))
        yield labelled(
            "Shuffled labels",
            f"{wording.p_text(test.p)} from {counted(test.runs, 'shuffle')}, whose median {measure.name} is {error} "
            "and "
            f"median apparent {measure.name} {apparent}{wording.plain_votes(summary)}.",
        )
    if summary.survival:
        outlook = wording.outlook_text(summary.survival, concordance=bool(summary.classes))
        yield labelled("Survival of the groups predicted in cross-validation", f"{outlook}.")
    for pair in filter(lambda pair: (pair.first, pair.second) == (1, len(summary.stages)), summary.comparisons):
        better = counted(pair.test.better, "group" if summary.data.groups else "sample")
        gap = (
            f"better on {better}, worse on {pair.test.worse:,}" if summary.classes else f"{-pair.test.difference:+.3f}"
        )
        yield labelled(
            f"Stage {pair.second} against stage 1",
            f"{gap} ({wording.p_text(pair.test.p)}){wording.plain_votes(summary)}.",
        )


def _curves(summary: Summary) -> Iterator[RenderableType]:
    measure, curves = MEASURES[summary.target], summary.curves
    for heading, points in (("Genes", curves.genes), ("Training samples", curves.samples)) if curves else ():
        rows = [
            [
                f"{point.genes:,}" if heading == "Genes" else f"{point.samples:,} ({point.share:.0%})",
                measure.text(point.figures.value),
                wording.headline_interval(summary.target, point.figures),
            ]
            for point in points
        ]
        if rows:
            yield table([heading, f"{measure.title} in the outer loop", "95% interval"], rows, left=())
    if curves and wording.is_decided(summary):
        yield plain("A curve counts the plain votes, before `calibrate` and `threshold`.", "dim")


def _panel(findings: Findings) -> Iterator[RenderableType]:
    facts, shown = findings.summary.panel, findings.panel.head(_GENES_SHOWN)
    stability = "" if facts.stability is None else f" Stability over the outer folds: {facts.stability:z.2f}."
    more = f" The first {len(shown)}:" if len(shown) < facts.genes else ""
    measured = f"{facts.genes_to_measure:,} must be measured to predict."
    yield labelled("Panel", f"{counted(facts.genes, 'gene')}; {measured}{stability}{more}")
    described = [name for name in describing_columns(findings) if list(shown[name]) != list(shown["gene"])][:1]
    rows = [
        [gene["rank"], gene["gene"], "n/a" if np.isnan(gene["score"]) else f"{gene['score']:.3g}", gene["class"]]
        + ["n/a" if np.isnan(gene["frequency"]) else f"{gene['frequency']:.0%}"]
        + [_shortened(gene[name]) for name in described]
        for gene in shown.to_dict("records")
    ]
    yield table(["Rank", "Gene", "Score", "High in", "Folds", *described], rows, left=(1, 3, 5))
    if len(first := findings.panel.dropna(subset="selection_rank").sort_values("selection_rank")["gene"][:5]) > 1:
        yield plain(f"Ranks are the final model's. The selection itself put {listing(first.tolist())} first.", "dim")
    try:
        formula_of(findings.model)
        yield labelled("Formula", "formula.csv has it, and calculator.xlsx applies it to one sample.")
    except NoFormula as cause:
        yield plain(cause, "dim")


def _shortened(text: str) -> str:
    return text if len(text) <= _ANNOTATION_WIDTH else text[: _ANNOTATION_WIDTH - 3] + "..."


def _remarks(summary: Summary) -> Iterator[RenderableType]:
    if suspects := summary.possible_label_mistakes:
        yield labelled("Possible label mistakes", f"{listing(wording.suspect_names(suspects), 5)}.")
    for note in summary.notes:
        yield labelled("Note", note)
