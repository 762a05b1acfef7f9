"""All that is needed to repeat a run."""

import hashlib
import os
import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from annlang.blocks import Block, Code, Facts, Heading, Paragraph
from annlang.language.plan import Plan, Select
from annlang.language.vocabulary import Vocabulary, annlang_version
from annlang.plugin import Dataset, Word


@dataclass(frozen=True)
class Checksum:
    name: str
    sha256: str | None


@dataclass(frozen=True)
class Provenance:
    study: str
    given: dict[str, str]
    seed: int
    versions: dict[str, str]
    platform: str
    inputs: list[Checksum]


def versions_of(plan: Plan, vocabulary: Vocabulary) -> dict[str, str]:
    """The distributions that the numbers depend on."""
    versions = {"annlang": annlang_version()} | {name: version(name) for name in ("numpy", "numba", "scipy")}
    for action in plan.recipe.actions:
        word = action.selector if isinstance(action, Select) else action
        if isinstance(word, Word) and (entry := vocabulary.entry(word.kind, word.word)):
            versions |= {entry.distribution: entry.version}
            for library in word.libraries:
                with suppress(PackageNotFoundError):  # the word itself says how to install it
                    versions[library] = version(library)
    return versions


def provenance_of(plan: Plan, dataset: Dataset, versions: dict[str, str], data: Any, labels: Any) -> Provenance:
    """`data` and `labels` are what the caller gave in place of the study's own."""
    given = {"data": _described(data), "labels": _described(labels), "column": plan.labels.column}
    values = hashlib.sha256(np.ascontiguousarray(dataset.matrix, dtype=np.float32).data).hexdigest()
    files = [Checksum(path.name, _checksum(path)) for path in (*dataset.files, *plan.gene_files)]
    return Provenance(
        study=plan.text,
        given={name: value for name, value in given.items() if value is not None},
        seed=plan.seed,
        versions=versions | {"python": platform.python_version()},
        platform=f"{platform.system()} {platform.machine()}",
        inputs=[*files, Checksum("the matrix as read (float32)", values)],
    )


def _described(given: Any) -> str | None:
    if given is None:
        return None
    return os.fspath(given) if isinstance(given, str | os.PathLike) else f"a {type(given).__name__}"


def _checksum(path: Path) -> str | None:
    return checksum(path) if path.is_file() else None  # a pipe cannot be read twice


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def without_folders(texts: Iterable[str], files: Iterable[Path]) -> list[str]:
    """A report is for sending on, and a folder's name can tell of a person or a project."""
    cleaned = list(texts)
    for spelling in sorted({one for path in files for one in (path, path.absolute())}, key=lambda one: -len(str(one))):
        cleaned = [text.replace(str(spelling), spelling.name) for text in cleaned]
    return cleaned


def origin_blocks(study: str, remarks: Sequence[str], files: Sequence[Path]) -> list[Block]:
    """The end of a report on a saved model."""
    facts = {
        "Reading": without_folders(remarks, files),
        "Inputs": list(dict.fromkeys(path.name for path in files))[:20],
        "Software": [f"annlang {annlang_version()}"],
    }
    return [
        Heading("Study"),
        Paragraph("This study trained the model."),
        Code(study),
        Heading("Provenance"),
        Facts(facts),
    ]
