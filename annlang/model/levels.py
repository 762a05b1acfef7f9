"""A sample's overall level, which depth or loading sets, and whether a model minds it."""

from dataclasses import dataclass

import numpy as np

from annlang.model.predictor import Predictor, Unseen
from annlang.plugin import Fitted, Floats, Keep, Mistake
from annlang.plugin.matrices import blocks, looks_logged

# A model that minds the level answers twice as much to a change in all genes as in half of its panel.
_UNCORRECTED = 1.7


def normalizes(predictor: Predictor) -> bool:
    """Whether a Prepare step looks across genes. Only after such a step has a final model any genes left to drop."""
    return any(isinstance(part.fitted, Keep) for part in predictor.preparation)


@dataclass(frozen=True, eq=False)
class Scale(Fitted):
    knee: float  # 0 for logs; for other values, a low one, above which they are compared as logs
    level_is_free: bool = False  # the model ignores it, as under `normalize` or `panel N alone`

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        return cls(0.0 if looks_logged(values) else _knee(values))

    @classmethod
    def for_model(cls, values: Floats, sample: Floats, predictor: Predictor) -> "Scale":
        """Found by trying a sample at other levels, so that it holds for any plugin's steps."""
        if not (predictor.transform or normalizes(predictor)):
            return cls.of(values)
        responses = [_response(predictor, sample, moved) for moved in (sample * 1.5, sample + 1)]
        logged = looks_logged(values)
        if 3 * responses[not logged] + 0.01 < responses[logged]:  # the model knows better, as with Ct values
            logged = not logged
        return cls(0.0 if logged else _knee(values), bool(predictor.transform or responses[logged] < _UNCORRECTED))

    def like_logs(self, values: Floats, typical: Floats) -> Floats:
        if not self.knee:
            return values.astype(np.float64)
        return np.arcsinh(values / np.float64(self.knee) / self._levels(values, typical))

    def expected(self, values: Floats, typical: Floats) -> Floats:
        """The typical values, at each sample's own level if the model lets that vary."""
        levels = self._levels(values, typical)
        return typical * levels if self.knee else typical + levels

    def _levels(self, values: Floats, typical: Floats) -> Floats:
        if not self.level_is_free:
            return np.full((len(values), 1), float(bool(self.knee)))
        if not self.knee:
            return medians((values - typical).T)[:, None]
        high = (typical > 0) & (typical >= medians(typical[:, None]))  # low values are mostly noise, or 0
        ratios = medians((values[:, high] / typical[high]).T) if high.any() else np.ones(len(values))
        return np.where(ratios > 0, ratios, 1)[:, None]


def _response(predictor: Predictor, sample: Floats, moved: Floats) -> float:
    half = np.isin(np.arange(len(sample)), predictor.input_columns()[::2])
    try:
        with np.errstate(all="ignore"):
            trials = Unseen(np.array([sample, moved, np.where(half, moved, sample)]))
            panel = predictor.panel_values(predictor.prepared(trials)).values
    except Mistake:  # a step that refuses the other level does not ignore it
        return np.inf
    changes = np.abs(panel[1:] - panel[0])[:, np.isfinite(panel[0])].sum(axis=1) + 1e-9
    return changes[0] / changes[1] if np.isfinite(changes).all() else np.inf


def _knee(values: Floats) -> float:
    sizes = np.abs(values[np.abs(values) > 0])
    return float(np.quantile(sizes, 0.1)) if len(sizes) else 1.0


def medians(matrix: Floats) -> Floats:
    """Of each column, as np.nanmedian, which is many times slower; 0 for a column with no value."""
    found = []
    for columns in blocks(matrix.shape[1], len(matrix)):
        ordered = np.sort(matrix[:, columns].T.copy(), axis=1)  # NaN sorts last
        last = np.maximum(np.sum(~np.isnan(ordered), axis=1) - 1, 0)
        rows = np.arange(len(ordered))
        found.append(ordered[rows, last // 2] / 2 + ordered[rows, (last + 1) // 2] / 2)
    return np.nan_to_num(np.concatenate(found))
