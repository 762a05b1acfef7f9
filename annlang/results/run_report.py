"""The report of a run: which blocks it has, and in what order."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from annlang.blocks import Answer, Block, Code, Facts, Heading, Method, Paragraph, Report, methods_text
from annlang.blocks.wording import UNPROVEN, YES, and_list, p_text, sentences
from annlang.language.plan import Plan
from annlang.plugin import counted, listing
from annlang.results import (
    accuracy,
    analyses,
    formula,
    methods,
    notes,
    panel,
    panel_charts,
    participants,
    stages,
    training_charts,
)
from annlang.results.findings import Findings
from annlang.results.provenance import without_folders
from annlang.results.sample_table import sample_table
from annlang.samples.assignment import Roster
from annlang.targets.predictions import Rule


def run_report(findings: Findings) -> Report:
    outcome, evaluations = findings.outcome, findings.evaluations
    results = [
        *methods.blocks(findings),
        *_confounding(findings),
        *participants.of_run(findings.roster, findings.plan.reporting),
        Heading("Accuracy"),
        _how_well(findings),
        _against_chance(findings),
        *accuracy.blocks(outcome, evaluations),
        *stages.permutation_blocks(findings),
        *analyses.blocks(outcome, evaluations),
        *notes.blocks(findings),
    ]
    blocks = [
        *results,
        Heading("Formula"),
        *formula.blocks(findings.model),
        Heading("Methods"),
        Paragraph(methods_text(results)),
        Heading("Panel"),
        panel.which_genes(findings),
        panel.gene_table(findings),
        *panel.substitute_blocks(findings),
        *panel_charts.blocks(findings),
        Heading("Curves"),
        *stages.curve_blocks(findings),
        Heading("Training"),
        *stages.stage_blocks(findings),
        *training_charts.blocks(findings),
        Heading("Samples"),
        *_samples(findings),
        Heading("Study"),
        Code(findings.provenance.study),
        Heading("Provenance"),
        _provenance(findings),
    ]
    title = findings.plan.title or findings.plan.name or f"A {outcome.model_name}"
    return Report("report", title, _task(findings.roster), blocks, outcome.legend(findings.evidence.samples.target))


def roster_blocks(plan: Plan, roster: Roster) -> Iterator[Block]:
    """What the terminal says before the fits begin."""
    kinds = [f"{one.name} ({listing(one.levels, 5) or 'a number'})" for one in roster.covariates]
    counts = {what: np.sum(roster.sets == name) for name, what in training_charts.NOT_TRAINED_ON.items()}
    apart = [f"{count:,} {what}" for what, count in counts.items() if count]
    task = sentences(
        _task(roster),
        f"Covariates: {listing(kinds, 12)}." if kinds else "",
        f"Not trained on: {', '.join(apart)}." if apart else "",
    )
    return (Paragraph(text, in_terminal=True) for text in (plan.title, *roster.dataset.remarks, task) if text)


def _task(roster: Roster) -> str:
    outcome, genes = roster.truth.outcome, counted(len(roster.dataset.genes), "gene")
    facts = outcome.describe(roster.target.take(roster.training))
    return f"Learning {outcome.name} from {len(roster.training):,} samples and {genes}: {facts}."


def _confounding(findings: Findings) -> Iterator[Block]:
    if columns := findings.roster.confounded_with:
        text = notes.confounding_text(columns)
        advice = f"That holds for every figure below. It takes several classes within one `{columns[0]}` to tell."
        yield Answer("What did it learn?", f"Confounded with {listing(columns, 2)}", f"{text} {advice}", warns=True)
        yield Method(text)


def _how_well(findings: Findings) -> Answer:
    outcome, evaluations = findings.outcome, findings.evaluations
    short = accuracy.headline(outcome.measure, evaluations[0]) if evaluations else "Not measured"
    if findings.cross_validation:
        opening = f"Each sample was tested by a model that had never seen it, in {findings.outer_loop}."
    else:
        opening = "The study ran without cross-validation, so its training samples say nothing reliable about new ones."
        short += " in the holdout" if evaluations else ""
    return accuracy.how_well(outcome, evaluations, short, opening, accuracy.outsiders_text(findings.holdout))


def _against_chance(findings: Findings) -> Answer:
    outcome, evaluations, test = findings.outcome, findings.evaluations, stages.permutation_test(findings)
    if not evaluations:
        text = f"Without cross-validation or a holdout, the {outcome.measure.name} on new samples was not measured."
        return Answer(accuracy.AGAINST_CHANCE, "Unknown", text)
    passes, shuffles, no_use = None, "", False
    if test:
        as_good = round(test.p * (1 + test.runs)) - 1
        shuffles = f"Of {counted(test.runs, 'run')} on shuffled labels, {as_good or 'none'} did as well"
        shuffles += f" ({p_text(test.p)})."
        if test.p > 0.05 and not as_good:
            shuffles += " Those are too few for any result to pass."
        else:
            beats_guessing = test.real_error < outcome.measure.of(evaluations[0].figures.chance)
            useful = beats_guessing or outcome.against_guessing(evaluations[0])[0]
            passes, no_use = test.p <= 0.05 and useful, test.p <= 0.05 and not useful
    answer = accuracy.against_chance(outcome, evaluations, passes)
    if answer.short == YES and (columns := findings.roster.confounded_with):
        named = and_list([f"`{column}`" for column in columns])
        text = f"The groups differ, but the difference may be that of {named} and not of the classes."
        return Answer(accuracy.AGAINST_CHANCE, "Cannot tell", text, warns=True)
    short = "No better than guessing" if no_use and answer.short == UNPROVEN else answer.short
    return replace(answer, short=short, text=sentences(shuffles, answer.text))


def _samples(findings: Findings) -> Iterator[Block]:
    roster, scores, outer, rule = (
        findings.roster,
        findings.scores,
        findings.evidence.outer,
        findings.model.predictor.rule,
    )
    if outer:
        source = "A training sample shows the answer of the outer fold's model that had not seen it"
        source += ", as a mean over the repeats" if len(outer.folds) > 1 else ""
        source += (
            " (its survival is the first's)" if len(outer.folds) > 1 and findings.plan.recipe.decisions.times else ""
        )
        source += ", by its own cut-off" if findings.plan.recipe.decisions.threshold else ""
        source += ". The final model and its formula have seen it, and so give it another."
    else:
        source = "A training sample shows its answer in the last round robin, which flatters genes selected on it."
    source += " The other samples show the final model's answer." if scores.final else ""
    # With repeats, no one rule decided a training sample.
    of_folds = [one.rule for one in outer.results] if outer and len(outer.folds) == 1 else []
    rules: list[Rule | None] = [
        rule if not fold else of_folds[fold - 1] if of_folds else None for fold in scores.folds[0]
    ]
    yield from findings.outcome.sample_blocks(findings.predictions, rules, "" if outer else source)

    doubtful = set(findings.outcome.doubtful_samples(findings.evaluations))
    remarks = {
        "Label": ["in doubt" if sample in doubtful else "" for sample in roster.dataset.samples],
        "Set": roster.sets.tolist() if len(roster.training) < len(roster.sets) else [""] * len(roster.sets),
        (roster.cohorts.column or "cohort").capitalize(): [roster.cohorts.names[one] for one in roster.cohorts.numbers],
    }
    yield sample_table(findings.outcome, rule, findings.predictions, source, remarks)


def _provenance(findings: Findings) -> Facts:
    provenance, dataset = findings.provenance, findings.roster.dataset
    versions = [f"{name} {version}" for name, version in provenance.versions.items()]
    given = {name: value if name == "column" else PurePath(value).name for name, value in provenance.given.items()}
    return Facts(
        {
            "Reading": without_folders(dataset.remarks, dataset.files),
            **{f"Given {name}": [value] for name, value in given.items()},
            "Seed": [str(provenance.seed)],
            "Software": [", ".join([*versions, provenance.platform])],
            "Inputs (SHA-256)": [f"{one.name} `{one.sha256 or 'no checksum'}`" for one in provenance.inputs],
        }
    )
