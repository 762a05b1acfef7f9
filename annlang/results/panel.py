"""The final model's genes: panel.csv, and what the report says of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from textwrap import shorten
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from annlang.blocks import Answer, Block, Cell, Paragraph, Row, Table, identifier, number
from annlang.blocks.charts import class_colours
from annlang.blocks.wording import sentences, with_interval
from annlang.engine.fit import Fit
from annlang.plugin import Floats, counted, listing
from annlang.results.findings import Findings
from annlang.stats import metrics
from annlang.stats.estimates import difference
from annlang.targets.evaluation import once

_GENES_NAMED, _GENES_IN_TERMINAL, _MOST_GENES, _MOST_ANNOTATIONS = 4, 10, 1000, 3
_DESCRIBING = ("symbol", "name", "description", "title")  # in the names of annotations, the briefest first
_LOOK_UP = {
    r"(ENS[A-Z]*[GTP]\d{11})(\.\d+)?": "https://www.ensembl.org/id/{}",
    r"([NX][MRP]_\d+)(\.\d+)?": "https://www.ncbi.nlm.nih.gov/gene/?term={}",
    r"([OPQ]\d[A-Z\d]{3}\d)(-\d+)?": "https://www.uniprot.org/uniprotkb/{}",
}
_SYMBOL = re.compile(r"([A-Z][A-Za-z]*)[A-Za-z\d-]*")


@once
def panel_table(findings: Findings) -> pd.DataFrame:
    roster, evidence = findings.roster, findings.evidence
    dataset, last = roster.dataset, evidence.final.last
    stage, columns = last.stage, last.predictor.input_columns()
    task, values = stage.setup.task, stage.setup.values
    ranked = "sensitivity" in stage.backend.offers
    scores = stage.panel_scores() if ranked else np.full(len(columns), np.nan)
    selection_ranks = _selection_ranks(evidence.final)
    order = np.argsort(-scores if ranked else selection_ranks, kind="stable")
    frequency = np.full(len(dataset.genes), np.nan)
    if evidence.outer:
        frequency = metrics.selection_frequency([one.panel for one in evidence.outer.results], len(dataset.genes))
    columns, high_in = columns[order], task.high_in(values)
    table = {
        "gene": [dataset.genes[column] for column in columns],
        "rank": np.arange(1, len(columns) + 1),
        "score": scores[order].astype(np.float64),
        "class": [high_in[gene] for gene in order],
        "frequency": frequency[columns],
        "selection_rank": pd.array(selection_ranks[order], dtype="Int64"),
        "substitutes": ["; ".join(dataset.genes[other] for other in last.substitutes.get(one, ())) for one in columns],
    }
    cohorts = evidence.samples.cohorts
    for cohort in np.unique(cohorts) if np.ptp(cohorts) else ():
        table[f"effect_{roster.cohorts.names[cohort]}"] = task.effects(values, cohorts == cohort)[order]
    for name, annotations in dataset.gene_annotations.items():
        table[f"{name} (data)" if name in table else name] = [annotations[column] for column in columns]
    return pd.DataFrame(table)


def _selection_ranks(final: Fit) -> Floats:
    """Each panel gene's place in the last selector's own ranking; NaN where a gene set came after it, or none ran."""
    narrowings = [narrowing for stage in final.stages for narrowing in stage.narrowings]
    if narrowings and narrowings[-1].ranked:
        return np.argsort(narrowings[-1].genes) + 1.0
    return np.full(len(final.last.predictor.genes), np.nan)


def _varies_by_fold(findings: Findings) -> bool:
    """A fixed list of genes does not."""
    narrowings = [one for stage in findings.evidence.final.stages for one in stage.narrowings]
    return findings.evidence.outer is not None and any(one.ranked for one in narrowings)


@once
def facts(findings: Findings) -> dict[str, Any]:
    outer, model, stability = findings.evidence.outer, findings.model, None
    if outer and _varies_by_fold(findings):
        stability = metrics.stability([one.panel for one in outer.results], len(findings.roster.dataset.genes))
    sizes = {"genes": len(model.predictor.genes), "genes_to_measure": len(model.genes)}
    return {**sizes, "stability": stability, "substitution": _substitution(findings)}


def _substitution(findings: Findings) -> dict[str, Any] | None:
    """What a substitute changes, on the samples of the first repeat whose fold found one."""
    outer, tested = findings.evidence.outer, findings.cross_validation
    if outer is None or tested is None or not findings.evidence.final.last.substitutes:
        return None
    known = findings.roster.target.known[findings.roster.in_folds]
    votes = outer.substituted[:, known]
    if not (rows := ~np.isnan(votes[0, :, 0])).any():
        return None
    part = tested.take(rows)
    design = replace(part.design, folds=outer.folds[:1, known][:, rows])
    after, before = (part.task.discrimination(one, design) for one in (votes[:, rows], part.predictions.votes[:1]))
    return {"samples": len(part), **vars(difference(after, before))} if after and before else None


def substitute_blocks(findings: Findings) -> Iterator[Block]:
    if not findings.evidence.final.last.substitutes:
        return
    text = "A substitute can take its gene's place with the rest unchanged: ask for it with `panel … with … without …`."
    if cost := facts(findings)["substitution"]:
        name, change = (
            findings.outcome.task.discrimination_name,
            with_interval(cost["difference"], cost["interval"], "+z.3f"),
        )
        text += f" In cross-validation, replacing the leading gene by its substitute changed the {name} by {change}."
    yield Paragraph(text, in_terminal=True)


def _annotations(findings: Findings) -> list[str]:
    """The last columns of the panel, with any that describe a gene first."""
    columns = panel_table(findings).columns
    return sorted(columns[len(columns) - len(findings.roster.dataset.gene_annotations) :], key=_preference)


def _preference(name: str) -> int:
    return next((place for place, word in enumerate(_DESCRIBING) if word in name.casefold()), len(_DESCRIBING))


def descriptions(findings: Findings, count: int) -> list[str]:
    """A symbol or description for each of the first genes; none where the data has no such column."""
    genes = panel_table(findings).head(count)
    names = [name for name in _annotations(findings) if _preference(name) < len(_DESCRIBING)]
    return next((genes[name].tolist() for name in names if genes[name].tolist() != genes["gene"].tolist()), [])


def direction_colours(findings: Findings) -> dict[str, str]:
    """Of the values in the panel's column `class`."""
    return class_colours(findings.outcome.classes or findings.outcome.task.directions)


def which_genes(findings: Findings) -> Answer:
    panel, known, total = panel_table(findings), facts(findings), len(findings.roster.dataset.genes)
    pairs = zip_longest(panel["gene"].head(_GENES_NAMED), descriptions(findings, _GENES_NAMED))
    names = listing([f"{gene} ({shorten(about, 40, placeholder='…')})" if about else gene for gene, about in pairs])
    share = f"{len(panel):,} of the data's {total:,} genes" if len(panel) < total else "every gene in the data"
    if len(panel) <= _GENES_NAMED:
        share += f": {names}"
    elif panel["score"].notna().any():
        share += f", led by {names}"
    texts = [f"The final model reads {share}."]
    if known["genes_to_measure"] > len(panel):
        texts.append(f"To prepare a new sample, {known['genes_to_measure']:,} must be measured.")
    elif len(panel) < total:
        texts.append("A laboratory needs to measure no others.")
    if (stability := known["stability"]) is not None:
        alike = "much the same" if stability >= 0.7 else "partly different" if stability >= 0.4 else "largely different"
        texts.append(f"Other choices of training samples gave {alike} genes (stability {stability:z.2f}, of 1).")
    return Answer("With which genes?", counted(len(panel), "gene"), sentences(*texts))


def gene_table(findings: Findings) -> Table:
    panel, annotations = panel_table(findings), _annotations(findings)
    colours, in_folds = direction_colours(findings), _varies_by_fold(findings)
    annotations = [name for name in annotations if not panel[name].equals(panel["gene"])]
    are_symbols = _are_symbols(findings.roster.dataset.genes)

    def rows() -> Iterator[Row]:
        for gene in panel.head(_MOST_GENES).to_dict("records"):
            yield {
                "Gene": identifier(gene["gene"], _look_up(gene["gene"], are_symbols, findings.plan.match)),
                "Rank": number(gene["rank"]),
                "High in": Cell(gene["class"], colour=colours[gene["class"]]),
                "Score": number(gene["score"], "#.3g"),
                "Selector's rank": number(gene["selection_rank"]),
                "Folds": number(gene["frequency"] if in_folds else None, ".0%"),
                "Substitutes": gene["substitutes"].replace(";", ","),
                **{name: gene[name] for name in annotations[:_MOST_ANNOTATIONS]},
            }

    named = are_symbols or descriptions(findings, _GENES_NAMED)
    caption = sentences(
        "Rank and score tell how much the final model relies on the gene." if panel["score"].notna().any() else "",
        "Folds is the share of outer folds that chose the gene too." if in_folds else "",
        f"These are the first {_MOST_GENES:,} of {len(panel):,} genes." if len(panel) > _MOST_GENES else "",
        "panel.csv has the rest." if len(panel) > _MOST_GENES or len(annotations) > _MOST_ANNOTATIONS else "",
        "" if named else 'To see the genes\' names here, add `annotate "FILE"` to the study, with a table of them.',
    )
    return Table("gene", caption, rows(), _GENES_IN_TERMINAL, page_only=annotations[1:])


def _are_symbols(genes: Sequence[str]) -> bool:
    """Symbols have many stems, where a platform's or a laboratory's own ids have a few. Only a link depends on it."""
    some = genes[:: max(1, len(genes) // 200)]
    stems = [found[1] for found in map(_SYMBOL.fullmatch, some) if found]
    return len(stems) > 0.8 * len(some) and len(set(stems)) > len(some) / 3


def _look_up(gene: str, is_symbol: bool, match: str | None) -> str:
    if is_symbol:
        return f"https://www.ncbi.nlm.nih.gov/gene/?term={quote(f'{gene}[sym]')}"
    if gene.isdecimal() and "entrez" in (match or "").casefold():
        return f"https://www.ncbi.nlm.nih.gov/gene/{gene}"
    found = ((re.fullmatch(pattern, gene), address) for pattern, address in _LOOK_UP.items())
    return next((address.format(id_[1]) for id_, address in found if id_), "")
