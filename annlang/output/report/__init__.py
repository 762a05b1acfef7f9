"""report.html and figures/. Importing this package is cheap; drawing is not."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annlang.results.results import Results

REPORT_FILES: tuple[str, ...] = ()  # every file that `write_report` can write, relative to the folder


def write_report(results: "Results", folder: Path) -> None:
    """Nothing is drawn yet."""
