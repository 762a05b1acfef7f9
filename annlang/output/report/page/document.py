"""report.html: one file that needs nothing else."""

import base64
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from annlang.output.console import plain
from annlang.output.report.drawing.gallery import draw_all
from annlang.output.report.page.parts import Page


def document(page: Page, figures: Path) -> str:
    """The page's text. Its charts are also written into the folder `figures`."""
    gallery = draw_all({name: draw for section in page.sections for name, draw in section.drawings.items()}, figures)
    sections = [
        one
        for one in page.sections
        if one.paragraphs or one.verbatim or any(one.tables) or one.facts or gallery.pictures.keys() & one.drawings
    ]
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        optimized=False,  # it takes longer than it saves
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "code": _with_code}
    swatches = {name: number for number, name in enumerate(page.colour_of)}
    text = environment.get_template("report.html").render(
        page=page, sections=sections, gallery=gallery, swatches=swatches
    )
    return plain(text.replace("\r\n", "\n")).plain + "\n"


def _with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
