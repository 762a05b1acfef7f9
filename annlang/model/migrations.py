"""The index of an older model.annlang, as today's format has it. tests/model holds models of every format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from annlang.model.factor_model import FactorModel
from annlang.model.input_check import InputCheck, LogMap
from annlang.model.packing import unpack
from annlang.model.screen import Screen

FORMAT = 3
Index = dict[str, Any]
Array = Callable[[str], np.ndarray]

# Format 2's names of classes, and of their fields, with format 3's. A field that has no new name is dropped.
_CLASSES = {"Softening": "TanhScaler", "Likeness": "InputCheck", "Portrait": "FactorModel", "Scale": "LogMap"}
_FIELDS: dict[str, dict[str, str | None]] = {
    "Discriminants": {"softening": "scaler"},
    "Regressions": {"softening": "scaler"},
    "Screen": {"likeness": "check"},
    "Likeness": {"scale": "log_map", "portraits": "models"},
    "PanelAlignment": {"loudness": "within_class_sd", "cohorts": None, "frames": None},
    "Pattern": {"loudness": "within_class_sd"},
}
# Format 1 kept no limits for the measures of `FactorModel`, so these are wide. A pattern of 0 turns its test off.
_LIMITS_FOR_FORMAT_1 = np.array([[-1, -0.5, -1, 0], [0, 0, -0.2, 0], [1, 0.3, 0.3, 0]])


def migrated(index: Index, array: Array) -> Index:
    if index["format"] == 1:
        index = _from_1(index, array)
    return _from_2(index) if index["format"] < 3 else index


def _from_1(index: Index, array: Array) -> Index:
    return index | {
        "target": "classes",
        "follow_up": index["survival"],
        "covariates": {},
        "reading": {},
        "rule": {"fitted": "ClassRule", "fields": {"limits": index["limits"]}},
        "scaling": {"fitted": "CovariateScaling", "fields": {}},
        "screen": _screen_from_1(index, array),
        **dict.fromkeys(["match", "alignment", "aligned_genes", "transform"]),
    }


def _screen_from_1(index: Index, array: Array) -> Screen:
    """Format 1 kept, for some genes, each class's centre and spread of asinh(value), and no correlations."""
    fields = dict(index["screen"]["fields"])
    probe = unpack({"dict": fields.pop("probe")["fields"]}, array, __name__)
    old, genes = unpack({"dict": fields}, array, __name__), index["genes"]
    deviations = np.sqrt(np.square(probe["spreads"]) + probe["centres"].var(axis=0)) + 1e-6
    model = FactorModel(probe["centres"].mean(axis=0), deviations, np.zeros((len(deviations), 0)), _LIMITS_FOR_FORMAT_1)
    witnesses = tuple(genes[column] for column in probe["genes"])
    normalizes = any(step["state"]["fitted"] == "Keep" for step in index["preparation"])
    check = InputCheck(witnesses, old["typical"][probe["genes"]], LogMap(1.0, normalizes), (model,))
    share = old["expected"] / len(unpack(index["panel"], array, __name__))
    return Screen(old["typical"], old["expected"], share * len(genes), old["flat_is_normal"], check)


def _from_2(index: Index) -> Index:
    own = [name for name in ("committee", "alignment") if index[name] and index[name]["distribution"] == "annlang"]
    covariates = [
        {"fitted": "Covariate", "fields": {"name": name, "levels": {"tuple": levels}}}
        for name, levels in index["covariates"].items()
    ]
    return index | {
        **{name: _renamed(index[name]) for name in ("screen", *own)},
        **dict.fromkeys(["scale", "profile", "aligned_from", "laboratory"]),
        "covariates": {"tuple": covariates},
        "as_one": False,
        "tested": {},
        "adapted_from": "",
    }


def _renamed(packed: Any) -> Any:
    match packed:
        case {"fitted": name, "fields": fields}:
            new_names = {old: _FIELDS.get(name, {}).get(old, old) for old in fields}
            kept = {new: _renamed(fields[old]) for old, new in new_names.items() if new}
            return {"fitted": _CLASSES.get(name, name), "fields": kept}
        case dict():
            return {key: _renamed(item) for key, item in packed.items()}
        case list():
            return [_renamed(item) for item in packed]
    return packed
