"""Draws each figure that a study gives meaning, and keeps matplotlib's settings and complaints to itself."""

import logging
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from annlang.output.report import SECTIONS

if TYPE_CHECKING:
    from annlang.results.findings import Findings

_ONE_AT_A_TIME = threading.Lock()  # matplotlib's settings and the warning filters are global


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    svg: bytes
    inches: tuple[float, float]


@dataclass
class Gallery:
    sections: dict[str, list[Picture]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def draw_figures(results: "Findings", folder: Path) -> Gallery:
    gallery, saves = Gallery(), []
    # Compressing a picture releases the GIL, so it overlaps with drawing the next.
    with drawing_settings(), ThreadPoolExecutor(1) as background:
        from annlang.output.report.sheet import save_png
        from annlang.output.report.subject import Subject

        subject = Subject(results)
        for section, figures in SECTIONS.items():
            for name, module in figures.items():
                try:
                    draw = getattr(import_module(f"{__package__}.{module}"), name.replace("-", "_"))
                    if (sheet := draw(subject)) is None:
                        continue
                    svg, pixels = sheet.svg(), sheet.pixels()
                except Exception as error:
                    logging.getLogger("annlang").warning("warning: The figure `%s` was not drawn: %r", name, error)
                    gallery.failures.append(f"{name} ({type(error).__name__})")
                    continue
                folder.mkdir(exist_ok=True)
                (folder / f"{name}.svg").write_bytes(svg)
                saves.append(background.submit(save_png, pixels, folder / f"{name}.png"))
                picture = Picture(name, sheet.title, sheet.caption, svg, sheet.inches)
                gallery.sections.setdefault(section, []).append(picture)
    for save in saves:
        save.result()
    return gallery


@contextmanager
def drawing_settings() -> Iterator[None]:
    """Our style in place of the user's, with no word of font caches or missing glyphs."""
    logger = logging.getLogger("matplotlib")
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        level = logger.level
        logger.setLevel(logging.CRITICAL)
        try:
            import matplotlib

            from annlang.output.report.style import settings

            with matplotlib.rc_context():
                matplotlib.rcParams.update(settings())
                yield
        finally:
            logger.setLevel(level)
