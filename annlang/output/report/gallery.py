"""Draws each figure that a study gives meaning, and keeps matplotlib's settings and complaints to itself."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from annlang.output.report import FORMATS, SECTIONS

if TYPE_CHECKING:
    from annlang.results.results import Results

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


def draw_figures(results: "Results", folder: Path) -> Gallery:
    gallery = Gallery()
    with drawing_settings():
        from annlang.output.report.subject import Subject

        subject = Subject(results)
        for section, figures in SECTIONS.items():
            for name, module in figures.items():
                paths = {suffix: folder / f"{name}.{suffix}" for suffix in FORMATS}
                try:
                    draw = getattr(import_module(f"{__package__}.{module}"), name.replace("-", "_"))
                    if (sheet := draw(subject)) is None:
                        continue
                    folder.mkdir(exist_ok=True)
                    for path in paths.values():
                        sheet.save(path)
                    picture = Picture(name, sheet.title, sheet.caption, paths["svg"].read_bytes(), sheet.inches)
                    gallery.sections.setdefault(section, []).append(picture)
                except Exception as error:
                    logging.getLogger("annlang").warning("warning: The figure `%s` was not drawn: %r", name, error)
                    gallery.failures.append(f"{name} ({type(error).__name__})")
                    for path in paths.values():
                        path.unlink(missing_ok=True)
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
