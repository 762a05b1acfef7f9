"""model.annlang: a zip archive of model.json and .npy arrays."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from annlang.language.target_words import FollowUp
from annlang.language.vocabulary import Vocabulary, annlang_version
from annlang.model.migrations import FORMAT, migrated
from annlang.model.packing import Arrays, pack, unpack
from annlang.model.predictor import Part, Predictor, Unseen
from annlang.model.rivals import Rivals
from annlang.model.trained import TrainedModel
from annlang.plugin import Mistake
from annlang.plugin.guard import Author, PluginFault

LARGEST = 4 * 2**30  # bytes, unpacked
_INDEX = "model.json"
_RIVALS = "rivals.npy"  # their arrays, one after another, since they can be thousands
# Fields of the Predictor: those that the core fits, and those that a word does.
_OWN_FIELDS = ("rule", "aligned_genes", "scaling", "aligned_from", "laboratory", "as_one")
_WORDS_FIELDS = ("alignment", "transform", "encoding", "committee")
_PLAIN_FIELDS = ("study", "target", "column", "match", "reading", "gene_order", "scale", "tested", "adapted_from")
_RIVALS_FIELDS, _RIVALS_STEPS = ("entries", "logs", "genes"), ("preparation", "log_preparation")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


def save(model: TrainedModel, path: Path) -> None:
    arrays: Arrays = {}
    rivals_arrays: Arrays = {}
    index = {
        "format": FORMAT,
        "annlang": annlang_version(),
        **{name: getattr(model, name) for name in _PLAIN_FIELDS},
        "classes": model.classes,
        "followed_to": model.followed_to,
        "follow_up": asdict(model.follow_up) if model.follow_up else None,
        "covariates": pack(model.covariates, arrays),
        "genes": model.genes,
        "profile": pack(model.profile, arrays),
        "screen": pack(model.screen, arrays),
        **_packed_predictor(model.predictor, model, arrays),
        "rivals": _packed_rivals(model, rivals_arrays) if model.rivals.entries or model.rivals.parts else None,
    }
    # A bare ZipInfo has a fixed date, so the same model is the same bytes.
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index, indent=1), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        if rivals_arrays:
            stream = io.BytesIO()
            for array in rivals_arrays.values():
                np.lib.format.write_array(stream, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(_RIVALS), stream.getvalue(), zipfile.ZIP_DEFLATED)


def _packed_part(part: Part | None, model: TrainedModel, arrays: Arrays) -> dict[str, Any] | None:
    if part is None:
        return None
    with part.author.guarded():
        state = pack(part.fitted, arrays)
    distribution, version = model.plugins[part.author]
    word = {"kind": part.author.kind, "word": part.author.word, "distribution": distribution, "version": version}
    return {**word, "state": state}


def _packed_predictor(predictor: Predictor, model: TrainedModel, arrays: Arrays) -> dict[str, Any]:
    return {
        "panel": pack(predictor.genes, arrays),
        **{name: pack(getattr(predictor, name), arrays) for name in _OWN_FIELDS},
        "preparation": [_packed_part(part, model, arrays) for part in predictor.preparation],
        **{name: _packed_part(getattr(predictor, name), model, arrays) for name in _WORDS_FIELDS},
    }


def _packed_rivals(model: TrainedModel, arrays: Arrays) -> dict[str, Any]:
    rivals = model.rivals
    predictors = (rivals.covariates_alone, *rivals.predictors)
    return {
        **{name: pack(getattr(rivals, name), arrays) for name in _RIVALS_FIELDS},
        **{name: [_packed_part(part, model, arrays) for part in getattr(rivals, name)] for name in _RIVALS_STEPS},
        "predictors": [one and _packed_predictor(one, model, arrays) for one in predictors],
        "arrays": list(arrays),
    }


def load(path: Path, vocabulary: Vocabulary) -> TrainedModel:
    try:
        with path.open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    model = _read(archive, path, vocabulary)
                # Parts that do not fit together show here.
                covariates = sum(len(covariate.input_names) for covariate in model.covariates)
                typical = model.screen.typical.reshape(1, len(model.genes))
                model.score(Unseen(typical, np.zeros((1, covariates)), scales=(model.scale or "log",)))
            except (*_DAMAGE, OSError, MemoryError, PluginFault) as error:
                cause = error.message if isinstance(error, Mistake) else str(error)
                raise Mistake(
                    f"{path} is damaged, or is not an annlang model ({cause.rstrip('.')}).",
                    "The model comes first: a run's folder, or its model.annlang. If this is one, copy it again from "
                    "the run's results, or run the study again.",
                ) from error
    except OSError as error:
        raise Mistake(f"Cannot read {path}: {error.strerror}.", "Give the model.annlang that a run wrote.") from error
    return model


def _read(archive: zipfile.ZipFile, path: Path, vocabulary: Vocabulary) -> TrainedModel:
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

    plugins = {}

    def part(description: dict[str, Any] | None, array: Callable[[str], np.ndarray]) -> Any:
        if description is None:
            return None
        found = _part(description, array, path, vocabulary)
        plugins[found.author] = description["distribution"], description["version"]
        return found

    index = migrated(index, array)
    genes, classes = tuple(index["genes"]), tuple(index["classes"])

    def predictor_of(packed: dict[str, Any], inputs: int, array: Callable[[str], np.ndarray]) -> Predictor:
        return Predictor(
            inputs=inputs,
            preparation=tuple(part(one, array) for one in packed["preparation"]),
            genes=unpack(packed["panel"], array, __name__),
            outputs=len(classes) or 1,
            **{name: unpack(packed[name], array, __name__) for name in _OWN_FIELDS},
            **{name: part(packed[name], array) for name in _WORDS_FIELDS},
        )

    def rivals_of(packed: dict[str, Any]) -> Rivals:
        stream = io.BytesIO(archive.read(_RIVALS))
        own = {name: np.lib.format.read_array(stream, allow_pickle=False) for name in packed["arrays"]}.__getitem__
        alone, *predictors = (one and predictor_of(one, 0, own) for one in packed["predictors"])
        fields = {name: unpack(packed[name], own, __name__) for name in _RIVALS_FIELDS}
        fields |= {name: tuple(part(one, own) for one in packed[name]) for name in _RIVALS_STEPS}
        return Rivals(**fields, predictors=tuple(predictors), covariates_alone=alone)

    predictor = predictor_of(index, len(genes), array)
    return TrainedModel(
        **{name: index[name] for name in _PLAIN_FIELDS},
        classes=classes,
        followed_to=index.get("followed_to"),
        follow_up=FollowUp(**index["follow_up"]) if index["follow_up"] else None,
        covariates=unpack(index["covariates"], array, __name__),
        genes=genes,
        predictor=predictor,
        screen=unpack(index["screen"], array, __name__),
        profile=unpack(index["profile"], array, __name__),
        plugins=plugins,
        rivals=rivals_of(index["rivals"]) if index.get("rivals") else Rivals(),
    )


def _part(description: dict[str, Any], array: Callable[[str], np.ndarray], path: Path, vocabulary: Vocabulary) -> Part:
    kind, word, distribution = description["kind"], description["word"], description["distribution"]
    needs = f"{path} needs `{word}` from the plugin {distribution} {description['version']}"
    entry = vocabulary.entry(kind, word)
    if entry is None or entry.distribution != distribution:
        raise Mistake(f"{needs}, which is not installed.", " ".join([f"Install {distribution}.", *vocabulary.broken]))
    try:
        return Part(Author.of(entry.declaration), unpack(description["state"], array, entry.declaration.__module__))
    except (LookupError, TypeError) as error:
        if entry.version == description["version"]:
            raise
        raise Mistake(f"{needs}, and version {entry.version} cannot read it.", "Install that version.") from error
