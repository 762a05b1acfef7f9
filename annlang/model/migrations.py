"""The index of an older model.annlang, as today's format has it. tests/model holds models of every format."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from annlang.model.levels import Scale
from annlang.model.likeness import Likeness
from annlang.model.packing import unpack
from annlang.model.portrait import PATTERN, SPREAD
from annlang.model.predictor import Predictor
from annlang.model.screen import Screen

FORMAT = 3
Index = dict[str, Any]
_STAND_INS = 200


def migrated(index: Index) -> Index:
    if index["format"] == 1:
        index = _from_1(index)
    if index["format"] < 3 and index["committee"]["word"] in ("discriminant", "cox", "ridge"):
        fields = index["committee"]["state"]["fields"]
        fields["scaler"] = fields.pop("softening") | {"fitted": "TanhScaler"}
    return index


def _from_1(index: Index) -> Index:
    return index | {
        "target": "classes",
        "follow_up": index["survival"],
        "covariates": {},
        "reading": {},
        "rule": {"fitted": "ClassRule", "fields": {"limits": index["limits"]}},
        "scaling": {"fitted": "CovariateScaling", "fields": {}},
        **dict.fromkeys(["match", "batches", "alignment", "aligned_genes", "transform"]),
    }


def screen_of(index: Index, array: Callable[[str], np.ndarray], predictor: Predictor) -> Screen:
    if index["format"] > 1:
        return unpack(index["screen"], array, __name__)
    fields = dict(index["screen"]["fields"])
    probe = unpack({"dict": fields.pop("probe")["fields"]}, array, __name__)
    old, genes = unpack({"dict": fields}, array, __name__), index["genes"]
    values = _stand_ins(probe["centres"], probe["spreads"], np.ptp(old["level_range"]) / (old["spread"] or 1))
    scale, rows = Scale.for_model(values, old["typical"], predictor), np.arange(_STAND_INS)
    scale = replace(scale, knee=float(bool(scale.knee)))  # as in asinh(value)
    witnesses = [genes[column] for column in probe["genes"]]
    likeness = Likeness.fit(values, witnesses, len(witnesses), scale, rows, np.zeros_like(rows))
    for portrait in likeness.portraits:  # real samples can be far quieter than any stand-in
        portrait.usual[0] -= 0.15 * np.isin(np.arange(4), [SPREAD, PATTERN])
    return Screen(
        typical=old["typical"],
        panel_values=old["expected"],
        input_values=old["expected"] / len(predictor.genes) * len(genes),
        flat_is_normal=old["flat_is_normal"],
        likeness=likeness,
    )


def _stand_ins(centres: np.ndarray, spreads: np.ndarray, level_range: float) -> np.ndarray:
    """Samples drawn from what format 1 kept of some genes: each class's centre and spread of asinh(value).

    It kept no correlations, so the draws move together as much as the training samples' levels did, and some are
    louder than others, as real samples are.
    """
    random = np.random.default_rng(0)
    shared = min(level_range / 5, 0.9)
    common, own = random.normal(size=(_STAND_INS, 1)), random.normal(size=(_STAND_INS, len(spreads)))
    noise = (shared * common + own) * random.lognormal(0, 0.25, (_STAND_INS, 1))
    return np.sinh(centres[random.integers(len(centres), size=_STAND_INS)] + spreads * noise)
