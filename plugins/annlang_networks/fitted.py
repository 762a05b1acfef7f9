"""The trained models of either backend."""

from dataclasses import dataclass

import numpy as np

from annlang.plugin import Committee, Floats, Mask
from annlang.plugin.matrices import slices
from annlang_networks.arrays import in_lanes, zero_lanes

CHUNK = 2**20  # the number of values that a temporary array should hold
LOWERED_TO = 0.85


def logistic(sums: Floats) -> Floats:
    """The logistic function, in place."""
    np.negative(sums, out=sums)
    with np.errstate(over="ignore", under="ignore"):
        np.exp(sums, out=sums)
        sums += 1
        return np.reciprocal(sums, out=sums)


@dataclass(frozen=True, eq=False)
class Networks(Committee):
    """Models with one or two layers of logistic units. Their first layers may share axes, which keeps them small."""

    centre: Floats  # inputs
    axes: Floats | None  # axes x inputs; without them, the first layer reads the inputs themselves
    first: Floats  # models x units x axes
    first_bias: Floats  # models x units
    second: Floats | None = None  # models x outputs x (units + 1), the bias last; without it, the units are outputs

    @property
    def outputs(self) -> int:
        return (self.first if self.second is None else self.second).shape[1]

    def votes(self, inputs: Floats) -> Floats:
        scores = self._scores(inputs)
        votes = np.empty((len(self.first), max(2, self.outputs), len(inputs)), np.float32)
        for models in self._chunks(len(inputs)):
            sums = self._sums(scores, models)
            if self.second is not None:
                sums = _output_sums(self.second[models], logistic(sums))
            votes[models, -self.outputs :] = logistic(sums)
        if self.outputs == 1:
            np.subtract(1, votes[:, 1], out=votes[:, 0])
        return votes.transpose(0, 2, 1)

    def sensitivity(self, inputs: Floats) -> Floats:
        from annlang_networks.probe_kernels import add_absolute_products

        def add(left: Floats, right: Floats) -> None:
            left = left.reshape(-1, len(right))
            padding = np.zeros((-len(left) % 8, len(right)), np.float32)
            add_absolute_products(np.concatenate([left, padding]), right, totals)

        scores = self._scores(inputs)
        totals = in_lanes(np.zeros(inputs.shape[1]))
        summed = np.zeros(totals.shape)  # float64, or thousands of models would round each other away
        for models in self._chunks(max(len(inputs), 0 if self.second is None else inputs.shape[1])):
            sums = self._sums(scores, models)
            if self.second is None:
                # A sample only scales an output's derivatives, so the samples can be summed first.
                slopes = _slope(sums).sum(axis=2, keepdims=True)
                add(slopes * self.first[models], in_lanes(np.eye(inputs.shape[1]) if self.axes is None else self.axes))
            else:
                second = self.second[models]
                slopes = _slope(sums).transpose(0, 2, 1)
                output_slopes = _slope(_output_sums(second, logistic(sums)))
                for model, weights in enumerate(in_lanes(self._weights(models))):
                    add(output_slopes[model, :, :, None] * second[model, :, None, :-1] * slopes[model], weights)
            summed += totals
            totals[:] = 0
        return summed.ravel()[: inputs.shape[1]] / (len(self.first) * self.outputs * max(1, len(inputs)))

    def influence(self, inputs: Floats, models: Mask) -> Floats:
        from annlang_networks.probe_kernels import add_influence

        scores = self._scores(inputs)
        nudges = in_lanes(inputs)
        nudges *= LOWERED_TO - 1
        totals = zero_lanes(len(inputs), self.outputs, nudges.shape[1])
        needed = np.flatnonzero(models.any(axis=1))
        for chunk in slices(len(needed), CHUNK / (self.first.shape[1] * max(inputs.shape))):
            some = needed[chunk]
            sums = self._sums(scores, some)
            second = np.empty((0, 0, 0), np.float32) if self.second is None else self.second[some]
            if self.second is not None:
                sums = np.concatenate([sums, _output_sums(second, logistic(sums.copy()))], axis=1)
            np.clip(sums, -60, 60, out=sums)
            off, on = logistic(-sums), logistic(sums)
            marked = np.ascontiguousarray(models[some])
            scratch = zero_lanes(self.first.shape[1])
            add_influence(nudges, marked, in_lanes(self._weights(some)), second, on, off, scratch, totals)
        totals /= np.maximum(1, models.sum(axis=0, dtype=np.float32))[:, None, None, None]
        return totals.reshape(*totals.shape[:2], nudges.shape[1] * nudges.shape[2])[..., : inputs.shape[1]]

    def _chunks(self, values_per_unit: int) -> list[slice]:
        """Slices of the models."""
        return slices(len(self.first), CHUNK / (self.first.shape[1] * max(1, values_per_unit)))

    def _scores(self, inputs: Floats) -> Floats:
        """Axes x samples."""
        if self.axes is None:
            return np.subtract(inputs, self.centre, dtype=np.float32).T
        scores = np.zeros((len(self.axes), len(inputs)), np.float32)
        for band in slices(inputs.shape[1], max(256, CHUNK / max(1, len(inputs)))):
            scores += self.axes[:, band] @ np.subtract(inputs[:, band], self.centre[band], dtype=np.float32).T
        return scores

    def _sums(self, scores: Floats, models: slice | np.ndarray) -> Floats:
        """Models x units x samples."""
        first = self.first[models]
        sums = (first.reshape(-1, first.shape[2]) @ scores).reshape(*first.shape[:2], scores.shape[1])
        sums += self.first_bias[models, :, None]
        return sums

    def _weights(self, models: slice | np.ndarray) -> Floats:
        """Models x units x inputs."""
        first = self.first[models]
        if self.axes is None:
            return first
        return (first.reshape(-1, first.shape[2]) @ self.axes).reshape(*first.shape[:2], -1)


def _output_sums(second: Floats, activity: Floats) -> Floats:
    return second[..., :-1] @ activity + second[..., -1:]


def _slope(sums: Floats) -> Floats:
    """The derivative of the logistic function, accurate far from 0 too."""
    lesser = logistic(-np.minimum(np.abs(sums), 30))
    return lesser * (1 - lesser)
