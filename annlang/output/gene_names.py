"""What the data says of the panel's genes."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annlang.results.results import Results

_DESCRIBING = ("symbol", "name", "description", "title")  # the briefest first


def annotation_columns(results: "Results") -> list[str]:
    """The last columns of the panel, with any that describe a gene first."""
    columns = results.panel.columns
    return sorted(columns[len(columns) - len(results.cohort.dataset.gene_annotations) :], key=_preference)


def describing_columns(results: "Results") -> list[str]:
    return [name for name in annotation_columns(results) if _preference(name) < len(_DESCRIBING)]


def descriptions(results: "Results", count: int) -> list[str]:
    """A symbol or description for each of the first genes; none where the data has no such column."""
    names = describing_columns(results)
    return results.panel[names[0]].head(count).tolist() if names else []


def _preference(name: str) -> int:
    return next((place for place, word in enumerate(_DESCRIBING) if word in name.casefold()), len(_DESCRIBING))
