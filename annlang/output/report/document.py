"""report.html: one file that needs nothing else."""

import base64
import re
from itertools import zip_longest
from pathlib import Path, PurePath
from textwrap import shorten

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from annlang.output.console import plain
from annlang.output.gene_names import descriptions
from annlang.output.report import tables
from annlang.output.report.answer import GENES_NAMED, answers
from annlang.output.report.gallery import Gallery
from annlang.output.report.style import class_colours
from annlang.plugin import counted, listing
from annlang.results.figures import Summary
from annlang.results.findings import Findings
from annlang.results.wording import suspect_names


def document(results: Findings, gallery: Gallery) -> str:
    summary, files = results.summary, results.roster.dataset.files
    environment = Environment(
        loader=PackageLoader("annlang.output.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "code": _with_code}
    ranked = bool(results.panel["score"].notna().any())
    page = environment.get_template("report.html").render(
        title=summary.title or results.plan.name or _default_title(summary.classes),
        task=_task(results),
        summary=summary,
        answers=answers(summary, _leading_genes(results), ranked),
        notes=[*_suspects(summary), *summary.notes],
        gallery=gallery,
        colours=class_colours(len(summary.classes)),
        class_numbers={name: number for number, name in enumerate(summary.classes)},
        stages=tables.stage_table(results),
        classes=tables.class_table(results),
        genes=tables.gene_table(results),
        samples=tables.sample_table(results),
        remarks=[_without_folders(remark, files) for remark in summary.data.remarks],
        given={
            name: value if name == "column" else PurePath(value).name
            for name, value in summary.provenance.given.items()
        },
    )
    return plain(page.replace("\r\n", "\n")).plain + "\n"


def _default_title(classes: list[str]) -> str:
    named = " versus ".join(classes) if len(classes) == 2 else listing(classes)
    return f"A classifier of {named if len(named) <= 40 else counted(len(classes), 'class')}"


def _task(results: Findings) -> str:
    summary = results.summary
    source = f"“{summary.data.column}”" if summary.data.column else "the outcome at the horizon"
    return (
        f"Learning {source} from {counted(summary.samples, 'training sample')} "
        f"and {counted(summary.data.genes, 'gene')}."
    )


def _leading_genes(results: Findings) -> list[str]:
    pairs = zip_longest(results.panel["gene"].head(GENES_NAMED), descriptions(results, GENES_NAMED))
    return [
        f"{gene} ({shorten(about, 40, placeholder='…')})" if about and about != gene else gene for gene, about in pairs
    ]


def _suspects(summary: Summary) -> list[str]:
    if not (suspects := summary.possible_label_mistakes):
        return []
    names = suspect_names(suspects)
    return [f"Nearly every model disagrees with these labels, which are worth checking: {listing(names)}."]


def _without_folders(text: str, files: tuple[Path, ...]) -> str:
    """The report is for sending on, and a folder's name can tell of a person or a project."""
    for spelling in sorted({one for path in files for one in (path, path.absolute())}, key=lambda one: -len(str(one))):
        text = text.replace(str(spelling), spelling.name)
    return text


def _with_code(text: str) -> Markup:
    """Messages put the study's words in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
