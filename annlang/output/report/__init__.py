"""report.html and figures/, of a run and of an external validation. Importing this package is cheap; drawing is not."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from annlang.output.report.quiet import quietly
from annlang.results.findings import Findings
from annlang.results.prediction import Prediction

if TYPE_CHECKING:
    from annlang.output.report.page.parts import Page

REPORT_FILES = ("figures", "report.html")


def write_report(findings: Findings, folder: Path) -> None:
    def page() -> "Page":
        from annlang.output.report.of_run import run_page

        return run_page(findings)

    _write(page, folder)


def write_validation_report(predictions: dict[str, Prediction], folder: Path) -> None:
    """`predictions` are those of one model, by the name of each file."""

    def page() -> "Page":
        from annlang.output.report.of_validation import validation_page

        return validation_page(predictions)

    _write(page, folder)


def _write(page: Callable[[], "Page"], folder: Path) -> None:
    """What cannot be drawn is named in the report, and the command keeps its other files."""
    try:
        with quietly():
            from annlang.output.report.page.document import document

            text = document(page(), folder / "figures")
    except OSError:
        raise  # a full disk must not replace whole results with partial ones
    except Exception as error:
        logging.getLogger("annlang").warning("warning: The report could not be made: %r", error)
        text = (
            "<!doctype html><title>annlang</title>"
            f"<p>The report could not be made ({type(error).__name__}). The other files are complete.\n"
        )
    (folder / "report.html").write_text(text, encoding="utf-8", newline="\n")
