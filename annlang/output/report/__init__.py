"""report.html and figures/. Importing this package is cheap; drawing is not."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annlang.results.findings import Findings

# The report's sections and their figures: each file's name, and the module whose function of that name draws it.
SECTIONS = {
    "Accuracy": {
        "errors": "accuracy",
        "confusion": "accuracy",
        "roc": "accuracy",
        "distances": "distances",
        "permutation": "accuracy",
        "survival": "survival",
    },
    "Panel": {
        "heat-map": "clustering",
        "dendrogram": "clustering",
        "mds": "scaling",
        "gene-values": "genes",
        "influence": "genes",
        "selection-frequency": "genes",
    },
    "Training": {
        "workflow": "workflow",
        "learning-curves": "training",
        "gene-ladder": "training",
        "tuning": "training",
    },
}
FORMATS = ("svg", "png")

# Every file that `write_report` can write, relative to the folder.
REPORT_FILES: tuple[str, ...] = (
    *(f"figures/{name}.{suffix}" for names in SECTIONS.values() for name in names for suffix in FORMATS),
    "report.html",
)


def write_report(results: "Findings", folder: Path) -> None:
    """What cannot be drawn is named in the report, and the run keeps its other files."""
    try:
        from annlang.output.report.gallery import draw_figures

        gallery = draw_figures(results, folder / "figures")  # first, as it keeps matplotlib quiet while that loads
        from annlang.output.report.document import document

        page = document(results, gallery)
    except OSError:
        raise  # a full disk must not replace whole results with partial ones
    except Exception as error:
        logging.getLogger("annlang").warning("warning: The report could not be made: %r", error)
        page = (
            "<!doctype html><title>annlang</title>"
            f"<p>The report could not be made ({type(error).__name__}). The other files of this run are complete.\n"
        )
    (folder / "report.html").write_text(page, encoding="utf-8", newline="\n")
