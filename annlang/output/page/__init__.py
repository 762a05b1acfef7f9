"""A report as report.html, which needs no other file, and its charts as figures/NAME.svg."""

import base64
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from annlang.blocks import Block, Code, Facts, Heading, Paragraph, Picture, Report, Table
from annlang.output.console import printable
from annlang.output.drawing import draw, save_png


@dataclass(frozen=True)
class Drawing:
    name: str
    title: str
    caption: str
    svg: str
    width: float  # in points

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"


def write_page(report: Report, folder: Path, png: bool) -> None:
    sections: dict[str, list[Block | Drawing]] = {}
    section: list[Block | Drawing] = []
    failures = []
    for block in report.blocks:
        if isinstance(block, Heading):
            section = sections.setdefault(block.text, [])
        elif isinstance(block, Paragraph | Code | Facts) or (isinstance(block, Table) and block.length):
            section.append(block)
        elif isinstance(block, Picture):
            try:
                section += _drawn(block, folder / "figures", png)
            except OSError:
                raise  # a full disk must not replace whole results with partial ones
            except Exception as error:  # a fault in one chart must not cost the results
                logging.getLogger("annlang").warning("warning: The figure `%s` was not drawn: %r", block.name, error)
                failures.append(f"{block.name} ({type(error).__name__})")
    shown = {heading: blocks for heading, blocks in sections.items() if blocks}
    text = _environment().get_template("report.html").render(report=report, sections=shown, failures=failures)
    (folder / "report.html").write_text(printable(text.replace("\r\n", "\n")) + "\n", encoding="utf-8", newline="\n")


def _drawn(picture: Picture, folder: Path, png: bool) -> list[Drawing]:
    if (chart := picture.make()) is None:
        return []
    canvas = draw(chart)
    drawing = Drawing(picture.name, chart.title, chart.caption, canvas.svg(), canvas.width)
    folder.mkdir(exist_ok=True)
    (folder / f"{picture.name}.svg").write_text(drawing.svg, encoding="utf-8")
    if png:
        save_png(drawing.svg, folder / f"{picture.name}.png")
    return [drawing]


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        optimized=False,  # it takes longer than it saves
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "code": lambda text: Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
        "anchor": lambda heading: re.sub(r"\W+", "-", heading.lower()),
        "kind": lambda block: type(block).__name__,
    }
    return environment
