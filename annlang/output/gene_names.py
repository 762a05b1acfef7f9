"""What the data says of the panel's genes."""

from annlang.results.findings import Findings

_DESCRIBING = ("symbol", "name", "description", "title")  # the briefest first


def annotation_columns(findings: Findings) -> list[str]:
    """The last columns of the panel, with any that describe a gene first."""
    columns = findings.panel.columns
    return sorted(columns[len(columns) - len(findings.roster.dataset.gene_annotations) :], key=_preference)


def describing_columns(findings: Findings) -> list[str]:
    return [name for name in annotation_columns(findings) if _preference(name) < len(_DESCRIBING)]


def descriptions(findings: Findings, count: int) -> list[str]:
    """A symbol or description for each of the first genes; none where the data has no such column."""
    names = describing_columns(findings)
    return findings.panel[names[0]].head(count).tolist() if names else []


def _preference(name: str) -> int:
    return next((place for place, word in enumerate(_DESCRIBING) if word in name.casefold()), len(_DESCRIBING))
