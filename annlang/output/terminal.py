"""A run's short summary. The rest is in the files."""

import io
from collections.abc import Iterator
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from annlang.output.console import Terminal, console, plain, table
from annlang.output.gene_names import describing_columns
from annlang.plugin import counted, listing
from annlang.results.wording import count_of, interval, outer_loop, p_text, percent, suspect_names

if TYPE_CHECKING:
    from annlang.engine.cohort import Cohort
    from annlang.language.plan import Plan
    from annlang.results.results import Results

_GENES_SHOWN = 10
_MOST_CLASSES_SHOWN = 12
_ANNOTATION_WIDTH = 48
Json = dict[str, Any]


def show_cohort(plan: "Plan", cohort: "Cohort", on: Terminal) -> None:
    if plan.title:
        on.print(plain(plan.title, "bold"))
    for remark in cohort.dataset.remarks:
        on.say(plain(remark, "dim"))
    sizes = np.bincount(cohort.labels[cohort.training])
    classes = listing([f"{name} {size:,}" for name, size in zip(cohort.classes, sizes, strict=True)], 12)
    source = f"`{cohort.column}`" if cohort.column else "the outcome at the horizon"
    genes = counted(len(cohort.dataset.genes), "gene")
    line = f"Learning {source} from {len(cohort.training):,} samples and {genes}: {classes}."
    others = {"holdout": "held out", "outsider": "of other classes (outsiders)", "unlabelled": "unlabelled"}
    apart = [f"{count:,} {what}" for name, what in others.items() if (count := np.sum(cohort.sets == name))]
    on.say(plain(f"{line} Not trained on: {', '.join(apart)}." if apart else line))


def show_results(results: "Results", on: Terminal) -> None:
    summary = results.summary
    for section in (_stages(summary), _headline(summary), _confusion(summary), _panel(results), _remarks(summary)):
        show(section, on)


def show(section: Iterator[RenderableType], on: Terminal) -> None:
    for position, part in enumerate(section):
        if position == 0:
            on.print()
        if isinstance(part, Text):
            on.say(part)
        else:
            on.print(part)


def as_text(results: "Results") -> str:
    return _recorded(results).export_text()


def as_html(results: "Results") -> str:
    return _recorded(results).export_html(inline_styles=True, code_format='<pre style="line-height:1.3">{code}</pre>')


def _recorded(results: "Results") -> Terminal:
    recorder = console(file=io.StringIO(), record=True, width=110, force_jupyter=False)
    show_cohort(results.plan, results.cohort, recorder)
    show_results(results, recorder)
    return recorder


def _labelled(label: str, text: str) -> Text:
    return Text.assemble((f"{label}: ", "bold"), plain(text))


def _errors(share: float | None, total: int) -> str:
    return "n/a" if share is None else f"{percent(share)} ({count_of(share, total).replace(' of ', '/')})"


def _stages(summary: Json) -> Iterator[RenderableType]:
    total, stages = summary["samples"], list(enumerate(summary["stages"], start=1))
    rows = [
        [
            f"{number} {stage['statement']}",
            f"{stage['genes']:,}",
            f"{stage['models']:,}",
            plain(_errors(stage["error"], total), "bold"),
            plain(_errors(stage["apparent_error"], total), "dim"),
        ]
        for number, stage in stages
    ]
    yield table(["Stage", "Genes", "Models", "Error", "Apparent error"], rows)
    for number, stage in stages:
        for selection in filter(lambda selection: selection["note"], stage["selections"]):
            kept = f"`{selection['statement']}` kept {counted(selection['genes'], 'gene')}."
            yield plain(f"Before stage {number}, {kept} {selection['note']}", "dim")
        if tuning := stage["tuning"]:
            chosen, folds = tuning["chosen"], tuning["chosen_in_folds"]
            agreed = f"; so did {folds.get(chosen, 0)} of {sum(folds.values())} outer folds" if folds else ""
            yield plain(f"Stage {number} chose `{chosen}` of {len(tuning['candidates'])} candidates{agreed}.", "dim")
    if any(stage["selections"] or stage["tuning"] for _, stage in stages):
        yield plain("The apparent error is optimistic: its test samples helped to choose the genes or settings.", "dim")


def _headline(summary: Json) -> Iterator[RenderableType]:
    last, total = summary["stages"][-1], summary["samples"]
    if summary["validation"]:
        yield from error_lines("Error", last, total, f"by {outer_loop(summary)}")
    else:
        yield _labelled("Error", "not measured (`validate off`).")
    if (rejection := summary["rejection"]) and rejection["share_diagnosed"] is not None:
        yield _labelled("With rejection", _diagnosed(rejection))
    if summary["holdout"]:
        yield from unseen_lines("Holdout", summary["holdout"])
    if permutation := summary["permutation"]:
        yield _labelled(
            "Shuffled labels",
            f"{p_text(permutation['p'])} from {counted(permutation['runs'], 'shuffle')}, whose median error is "
            f"{percent(median(permutation['errors']))} and median apparent error "
            f"{percent(median(permutation['apparent_errors']))}.",
        )
    if survival := summary["survival"]:
        test = f"log-rank {p_text(survival['log_rank']['p'])}" if survival["log_rank"] else "no log-rank test"
        index = "n/a" if survival["concordance"] is None else f"{survival['concordance']:.2f}"
        early = survival["censored_before_horizon"]
        counts = counted(survival["samples"], "patient") + (
            f", {counted(early, 'sample')} censored before the horizon" if early else ""
        )
        yield _labelled("Survival of the predicted groups", f"{test}, concordance {index} ({counts}).")
    if comparisons := summary["comparisons"]:
        pair = next(pair for pair in comparisons if (pair["first"], pair["second"]) == (1, len(summary["stages"])))
        yield _labelled(
            f"Stage {pair['second']} against stage 1",
            f"better on {counted(pair['better'], 'group' if summary['data']['groups'] else 'sample')}, "
            f"worse on {pair['worse']:,} ({p_text(pair['p'])}).",
        )


def error_lines(label: str, figures: Json, total: int, method: str) -> Iterator[Text]:
    yield _labelled(label, f"{percent(figures['error'])} ({count_of(figures['error'], total)}) {method}.")
    auc = "" if figures["auc"] is None else f", AUC {figures['auc']:.2f}"
    yield plain(
        f"  Approximate 95% interval {interval(figures['interval'])}; "
        f"guessing gives {percent(figures['guessing_error'])}. "
        f"Balanced error {percent(figures['balanced_error'])}{auc}."
    )


def unseen_lines(label: str, figures: Json) -> Iterator[Text]:
    if figures["samples"]:
        withheld = f", {figures['undiagnosed']:,} left undiagnosed" if figures["undiagnosed"] else ""
        yield _labelled(
            label,
            f"{figures['errors']:,} of {figures['samples']:,} wrong{withheld}. Single models err on "
            f"{percent(figures['single_model_error'])}, "
            f"their majority poll on {figures['poll_errors']:,}.",
        )
    if figures["outsiders"]:
        yield _labelled("Outsiders", f"{figures['outsiders_rejected']:,} of {figures['outsiders']:,} rejected.")


def _diagnosed(figures: Json) -> str:
    share, error = percent(figures["share_diagnosed"]), percent(figures["error_among_diagnosed"])
    return f"{share} diagnosed, with an error of {error} among them."


def confusion_table(figures: Json, classes: list[str]) -> Iterator[RenderableType]:
    if "confusion" not in figures or len(classes) > _MOST_CLASSES_SHOWN:
        return
    # Long names would squeeze the figures out, so the rows then number them for the columns.
    numbered = sum(map(len, classes)) > 40
    marks = [f"({position})" for position in range(1, len(classes) + 1)]
    rows = [
        [
            f"{mark} {name}" if numbered else name,
            *(f"{round(count, 1):g}" if count else "." for count in counts),
            percent(figures["per_class"][name]["sensitivity"]),
        ]
        for mark, name, counts in zip(marks, classes, figures["confusion"], strict=True)
    ]
    yield table(["Truth \\ predicted", *(marks if numbered else classes), "Sensitivity"], rows)


def _confusion(summary: Json) -> Iterator[RenderableType]:
    return confusion_table(summary["stages"][-1], summary["classes"])


def _panel(results: "Results") -> Iterator[RenderableType]:
    figures, shown = results.summary["panel"], results.panel.head(_GENES_SHOWN)
    stability = "" if figures["stability"] is None else f" Stability over the outer folds: {figures['stability']:.2f}."
    more = f" The first {len(shown)}:" if len(shown) < figures["genes"] else ""
    measured = f"{figures['genes_to_measure']:,} must be measured to predict."
    yield _labelled("Panel", f"{counted(figures['genes'], 'gene')}; {measured}{stability}{more}")
    described = describing_columns(results)[:1]
    rows = [
        [gene["rank"], gene["gene"], "n/a" if np.isnan(gene["score"]) else f"{gene['score']:.3g}", gene["class"]]
        + ["n/a" if np.isnan(gene["frequency"]) else f"{gene['frequency']:.0%}"]
        + [_shortened(gene[name]) for name in described]
        for gene in shown.to_dict("records")
    ]
    yield table(["Rank", "Gene", "Score", "High in", "Folds", *described], rows, left=(1, 3, 5))
    if len(first := results.panel.dropna(subset="selection_rank").sort_values("selection_rank")["gene"][:5]) > 1:
        yield plain(f"Ranks are the final model's. The selection itself put {listing(first.tolist())} first.", "dim")


def _shortened(text: str) -> str:
    return text if len(text) <= _ANNOTATION_WIDTH else text[: _ANNOTATION_WIDTH - 3] + "..."


def _remarks(summary: Json) -> Iterator[RenderableType]:
    if suspects := summary["possible_label_mistakes"]:
        names = suspect_names(suspects)
        yield _labelled("Possible label mistakes", f"{listing(names, 5)}.")
    for note in summary["notes"]:
        yield _labelled("Note", note)
