"""Charts into files: an SVG and a PNG of each."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib

from annlang.output.report.drawing.chart import Chart, save_png
from annlang.output.report.drawing.style import settings

Drawings = Mapping[str, Callable[[], Chart | None]]  # by the name of the files


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: bytes
    inches: tuple[float, float]


@dataclass
class Gallery:
    pictures: dict[str, Picture] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def draw_all(drawings: Drawings, folder: Path) -> Gallery:
    gallery, saves = Gallery(), []
    # Compressing a picture releases the GIL, so it overlaps with drawing the next.
    with matplotlib.rc_context(settings()), ThreadPoolExecutor(1) as background:
        for name, draw in drawings.items():
            try:
                if (chart := draw()) is None:
                    continue
                pixels, svg = chart.pixels(), chart.svg()
            except Exception as error:
                logging.getLogger("annlang").warning("warning: The figure `%s` was not drawn: %r", name, error)
                gallery.failures.append(f"{name} ({type(error).__name__})")
                continue
            folder.mkdir(exist_ok=True)
            saves.append(background.submit(save_png, pixels, folder / f"{name}.png"))
            (folder / f"{name}.svg").write_bytes(svg)
            gallery.pictures[name] = Picture(chart.title, chart.caption, svg, chart.inches)
    for save in saves:
        save.result()
    return gallery
