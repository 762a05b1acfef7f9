"""A report as report.html, which needs no other file, and its charts as figures/NAME.svg."""

import base64
import logging
import math
import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from annlang.blocks import Answer, Block, Code, Facts, Heading, Paragraph, Picture, Report, Table
from annlang.output.console import printable
from annlang.output.drawing import draw, save_png

# The first screen of a laptop, in lines of text.
_LINES_ON_SCREEN, _LINES_FOR_A_VERDICT, _CHARACTERS_IN_A_LINE = 23, 1.7, 76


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
    failures, in_full = [], _told_in_full(report.answers)
    for block in report.blocks:
        if isinstance(block, Heading):
            section = sections.setdefault(block.text, [])
        elif isinstance(block, Answer) and not sections:  # it has no section to go to
            in_full.append(block)
        elif _has_place(block, in_full):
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
    template = _environment().get_template("report.html")
    text = template.render(report=report, in_full=in_full, sections=shown, failures=failures)
    (folder / "report.html").write_text(printable(text.replace("\r\n", "\n")) + "\n", encoding="utf-8", newline="\n")


def _told_in_full(answers: list[Answer]) -> list[Answer]:
    """The first answers, whose texts fit on one screen beside all the verdicts. The rest go to their sections."""
    lines = _LINES_FOR_A_VERDICT * len(answers)
    for position, answer in enumerate(answers):
        lines += math.ceil(len(answer.text) / _CHARACTERS_IN_A_LINE)
        if lines > _LINES_ON_SCREEN:
            return answers[:position]
    return answers


def _has_place(block: Block, in_full: list[Answer]) -> bool:
    """In its section. Pictures are drawn first, and notes and the methods are gathered elsewhere."""
    if isinstance(block, Table):
        return block.on_page and block.length > 0
    return block not in in_full if isinstance(block, Answer) else isinstance(block, Paragraph | Code | Facts)


def _drawn(picture: Picture, folder: Path, png: bool) -> list[Drawing]:
    if (chart := picture.make()) is None:
        return []
    canvas = draw(chart)
    drawing = Drawing(picture.name, chart.title, chart.caption, canvas.svg(), canvas.width)
    folder.mkdir(exist_ok=True)
    (folder / f"{picture.name}.svg").write_text(drawing.svg, encoding="utf-8")
    if png:
        save_png(drawing.svg, folder / f"{picture.name}.png")
    return [drawing] if picture.on_page else []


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
