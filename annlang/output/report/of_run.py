"""The report of a run."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import PurePath
from textwrap import shorten

import numpy as np

from annlang.output.gene_names import descriptions
from annlang.output.report import contents, registers, tables
from annlang.output.report.answers import GENES_NAMED, run_answers
from annlang.output.report.assessment import Assessment, assessments_of
from annlang.output.report.charts import distances, merit, training, workflow
from annlang.output.report.page.parts import Page, PageTable, Section
from annlang.output.report.panel_view import PanelView
from annlang.plugin import counted, listing
from annlang.results.figures import Summary
from annlang.results.findings import Findings
from annlang.results.wording import suspect_names


def run_page(findings: Findings) -> Page:
    summary, model, assessments = findings.summary, findings.model, assessments_of(findings)
    view, ranked = PanelView(findings), bool(findings.panel["score"].notna().any())
    selections = [one for stage in summary.stages for one in stage.selections if one.note]
    sections = [
        _accuracy(findings, assessments),
        Section(
            "Curves",
            tables=tables.curve_tables(summary),
            drawings={
                "curve-genes": partial(merit.gene_curve, summary),
                "curve-samples": partial(merit.sample_curve, summary),
            },
        ),
        Section(
            "Panel",
            drawings={name: partial(draw, view) for name, draw in contents.PANEL_CHARTS[summary.target].items()},
        ),
        contents.formula_section(model),
        Section(
            "Training",
            drawings={
                "workflow": partial(workflow.workflow, findings),
                "learning-curves": partial(training.learning_curves, findings),
                "gene-ladder": partial(training.gene_ladder, findings),
                "tuning": partial(training.tuning, summary),
            },
        ),
        Section("Genes", tables=[registers.gene_table(findings)]),
        Section("Samples", tables=[_sample_table(findings)]),
        Section("Methods", [summary.methods, *(f"`{one.statement}` {one.note}" for one in selections)]),
        Section("Study", verbatim=summary.provenance.study),
        _provenance(findings),
    ]
    return Page(
        kind="report",
        title=summary.title or findings.plan.name or f"A {contents.model_in_words(model)}",
        task=_task(findings),
        class_sizes=summary.class_sizes,
        colour_of=contents.swatches(model),
        answers=run_answers(summary, assessments, _leading_genes(findings), ranked),
        notes=[*_suspects(summary), *summary.notes],
        sections=sections,
    )


def _task(findings: Findings) -> str:
    summary = findings.summary
    events = f" with {counted(summary.events, 'event')}" if summary.events else ""
    covariates = f", beside {listing(summary.data.covariates)}" * bool(summary.data.covariates)
    return (
        f"Learning {contents.target_in_words(findings.model)} from {counted(summary.data.genes, 'gene')}{covariates}"
        f"{',' * bool(covariates)} in {counted(summary.samples, 'training sample')}{events}."
        + contents.positive_class(findings.model)
    )


def _accuracy(findings: Findings, assessments: Sequence[Assessment]) -> Section:
    summary = findings.summary
    held_out = [part for one in assessments if not one.in_folds for part in (one.as_cohort, *one.cohorts)]
    left_out = "The last stage in the outer loop, on each part when it was left out of training."
    return Section(
        "Accuracy",
        tables=[
            tables.stage_table(summary),
            tables.cohort_table("cohort", left_out, summary.target, summary.by_cohort),
            tables.cohort_table("holdout", "The final model on the holdout.", summary.target, held_out),
            *contents.accuracy_tables(assessments),
        ],
        drawings={
            contents.MERIT_CHART[summary.target]: partial(merit.merit_of_run, summary),
            **contents.accuracy_drawings(assessments),
            **({"distances": partial(distances.distances, findings)} if summary.classes else {}),
            "permutation": partial(merit.permutation, summary),
        },
    )


def _sample_table(findings: Findings) -> PageTable:
    summary, scores = findings.summary, findings.scores
    scorer = np.full(len(findings.predictions), "outer loop" if summary.validation else "round robin", object)
    scorer[scores.by_final_model] = "final model"
    cohorts, origin = findings.roster.cohorts, {"set": "Set"}
    origin |= {"cohort": cohorts.column.capitalize()} if cohorts.column else {}
    origin |= {"scorer": "Scored by"} if scores.final else {}
    samples = findings.predictions.assign(scorer=scorer, cohort=[cohorts.names[one] for one in cohorts.numbers])
    source = "the outer loop" if summary.validation else "the last round robin, and is optimistic after a selection"
    caption = f"What is said of a training sample comes from {source}."
    caption += " Distance is from the ideal vote." * bool(summary.classes)
    return registers.sample_table(samples, summary.classes, caption, origin)


def _provenance(findings: Findings) -> Section:
    provenance = findings.summary.provenance
    versions = [f"{name} {version}" for name, version in provenance.versions.items()]
    given = {name: value if name == "column" else PurePath(value).name for name, value in provenance.given.items()}
    facts = {
        "Reading": contents.without_folders(findings.summary.data.remarks, findings.roster.dataset.files),
        **{f"Given {name}": [value] for name, value in given.items()},
        "Seed": [str(provenance.seed)],
        "Software": [", ".join([*versions, provenance.platform])],
        "Inputs (SHA-256)": [f"{one.name} `{one.sha256 or 'no checksum'}`" for one in provenance.inputs],
    }
    return Section("Provenance", facts=facts)


def _leading_genes(findings: Findings) -> list[str]:
    pairs = zip_longest(findings.panel["gene"].head(GENES_NAMED), descriptions(findings, GENES_NAMED))
    return [
        f"{gene} ({shorten(about, 40, placeholder='…')})" if about and about != gene else gene for gene, about in pairs
    ]


def _suspects(summary: Summary) -> list[str]:
    if not (suspects := summary.possible_label_mistakes):
        return []
    return [
        f"Nearly every model disagrees with these labels, which are worth checking: {listing(suspect_names(suspects))}."
    ]
