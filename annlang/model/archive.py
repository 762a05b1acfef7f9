"""model.annlang: a zip archive of model.json and .npy arrays."""

import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from annlang.atomic import replacing
from annlang.guard import Author, PluginFault
from annlang.language.core_words import ShowSurvival
from annlang.model.model import Model
from annlang.model.packing import Arrays, pack, unpack
from annlang.model.predictor import Part, Predictor
from annlang.plugin import Mistake
from annlang.registry import Registry, annlang_version

FORMAT = 1
LARGEST = 4 * 2**30  # bytes, unpacked
_INDEX = "model.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def save(model: Model, path: Path) -> None:
    arrays: Arrays = {}
    predictor = model.predictor

    def described(part: Part) -> dict[str, Any]:
        with part.author.guarded():
            state = pack(part.fitted, arrays)
        distribution, version = model.plugins[part.author]
        word = {"kind": part.author.kind, "word": part.author.word, "distribution": distribution, "version": version}
        return {**word, "state": state}

    index = {
        "format": FORMAT,
        "annlang": annlang_version(),
        "study": model.study,
        "classes": model.classes,
        "column": model.column,
        "survival": asdict(model.survival) if model.survival else None,
        "genes": model.genes,
        "gene_order": model.gene_order,
        "panel": pack(predictor.genes, arrays),
        "limits": pack(model.limits, arrays),
        "screen": pack(model.screen, arrays),
        "preparation": [described(part) for part in predictor.preparation],
        "encoding": described(predictor.encoding),
        "committee": described(predictor.committee),
    }
    # A bare ZipInfo has a fixed date, so the same model is the same bytes.
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index, indent=1), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: Path, registry: Registry) -> Model:
    try:
        with path.open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    model = _read(archive, path, registry)
                # Parts that do not fit together show here.
                model.score(model.screen.typical.reshape(1, len(model.genes)))
            except (*_DAMAGE, OSError, MemoryError, PluginFault) as error:
                cause = error.message if isinstance(error, Mistake) else str(error)
                raise Mistake(
                    f"{path} is damaged, or is not an annlang model ({cause.rstrip('.')}).",
                    "Copy model.annlang again from the run's results, or run the study again.",
                ) from error
    except OSError as error:
        raise Mistake(f"Cannot read {path}: {error.strerror}.", "Give the model.annlang that a run wrote.") from error
    return model


def _read(archive: zipfile.ZipFile, path: Path, registry: Registry) -> Model:
    if sum(member.file_size for member in archive.infolist()) > LARGEST:
        raise Mistake(f"{path} unpacks to more than {LARGEST // 2**30} GB, the limit for a model.")
    index = json.loads(archive.read(_INDEX))
    if index["format"] > FORMAT:
        raise Mistake(
            f"{path} has format {index['format']}, which is newer than this annlang reads (format {FORMAT}).",
            f"Upgrade annlang to {index.get('annlang', 'the latest release')} or later.",
        )

    def array(name: str) -> np.ndarray:
        with archive.open(name) as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # the checksum is tested at the member's end
        return values

    described = [*index["preparation"], index["encoding"], index["committee"]]
    parts = [_part(description, array, path, registry) for description in described]
    *preparation, encoding, committee = parts
    genes, classes = tuple(index["genes"]), tuple(index["classes"])
    panel, limits, screen = (unpack(index[key], array, __name__) for key in ("panel", "limits", "screen"))
    return Model(
        study=index["study"],
        classes=classes,
        column=index["column"],
        survival=ShowSurvival(**index["survival"]) if index["survival"] else None,
        genes=genes,
        gene_order=index["gene_order"],
        predictor=Predictor(len(genes), tuple(preparation), panel, encoding, committee, len(classes)),
        limits=limits,
        screen=screen,
        plugins={part.author: (d["distribution"], d["version"]) for part, d in zip(parts, described, strict=True)},
        registry=registry,
    )


def _part(description: dict[str, Any], array: Callable[[str], np.ndarray], path: Path, registry: Registry) -> Part:
    kind, word, distribution = description["kind"], description["word"], description["distribution"]
    needs = f"{path} needs `{word}` from the plugin {distribution} {description['version']}"
    entry = registry.entry(kind, word)
    if entry is None or entry.distribution != distribution:
        raise Mistake(f"{needs}, which is not installed.", " ".join([f"Install {distribution}.", *registry.broken]))
    try:
        return Part(Author.of(entry.declaration), unpack(description["state"], array, entry.declaration.__module__))
    except (LookupError, TypeError) as error:
        if entry.version == description["version"]:
            raise
        raise Mistake(f"{needs}, and version {entry.version} cannot read it.", "Install that version.") from error
