"""Which files in a folder annlang wrote, and whether they are still as it left them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from annlang.results.provenance import checksum

SUMMARY = "results.json"
RUN_MANIFEST = ".annlang-run.json"
REPORT_MANIFEST = ".annlang-report.json"

_LONGEST_SAVING = 600  # seconds from a run's first file to its last
_FIGURES = (
    *("errors", "confusion", "roc", "distances", "permutation", "survival", "heat-map", "dendrogram", "mds"),
    *("gene-values", "influence", "selection-frequency", "workflow", "learning-curves", "gene-ladder", "tuning"),
)
# What release 0.1.0, which kept no manifest, wrote in each of its files.
_SIGNATURES = {
    SUMMARY: b"",
    "report.html": b'<p class="eyebrow">annlang report</p>',
    "predictions.csv": b"sample,set,fold,truth,predicted,diagnosed,distance,vote_",
    "panel.csv": b"gene,rank,score,class,frequency,selection_rank",
    "methods.txt": b"Classifiers were built with annlang",
    "model.annlang": b"PK",
    **{f"figures/{name}.svg": b"<svg" for name in _FIGURES},
    **{f"figures/{name}.png": b"PNG" for name in _FIGURES},
}


def table_manifest(name: str) -> str:
    return f".annlang-{name}.sum.json"


def write_manifest(path: Path, folder: Path, names: Iterable[str]) -> None:
    path.write_text(json.dumps({name: checksum(folder / name) for name in names}, indent=1), encoding="utf-8")


def recorded(manifest: Path) -> set[str]:
    """The names in a manifest, without any that lead out of its folder."""
    return {name for name in _json_object(manifest) if not Path(name).anchor and ".." not in Path(name).parts}


def as_written(folder: Path, manifest: Path, names: Iterable[str]) -> set[str]:
    """Those of the files that are still what the manifest says."""
    files = [name for name in names if (folder / name).is_file() and not (folder / name).is_symlink()]
    if manifest.name == RUN_MANIFEST and not manifest.exists():
        return {name for name in files if _belongs_to_summary(folder, name)} if is_summary(folder / SUMMARY) else set()
    checksums = _json_object(manifest)
    return {name for name in files if name in checksums and checksums[name] == checksum(folder / name)}


def is_summary(path: Path) -> bool:
    match _json_object(path):
        case {"format": int(), "provenance": {"versions": {"annlang": str()}}}:
            return True
    return False


def _belongs_to_summary(folder: Path, name: str) -> bool:
    """Results may lack a manifest. A file is theirs if it looks so, and is as old as results.json."""
    path = folder / name
    signature = _SIGNATURES.get(name)
    as_old = abs(path.stat().st_mtime - (folder / SUMMARY).stat().st_mtime) <= _LONGEST_SAVING
    return signature is not None and as_old and signature in path.read_bytes()


def _json_object(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if path.is_file() and isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}
