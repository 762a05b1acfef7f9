"""Models train in teams, one to a vector lane. No model's result depends on its team."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from annlang.plugin import Floats, Indices, Training
from annlang.plugin.matrices import slices
from annlang_networks import draws
from annlang_networks.arrays import lane_count, zero_lanes

WEIGHT, STEP = 0, 1  # beside each weight lies its last step, for the momentum
WATCHED_MODELS = 200
# Work is counted in vector operations, of which a core does a billion or two in a second.
PIECE_WORK = 8e6  # short teams are joined into pieces of this size
ROUND_WORK = 2e8  # a long team's epochs are cut into rounds of this size


class Roster(NamedTuple):
    """What a kernel knows of its teams. A model is a lane of the last axis."""

    samples: Indices  # teams x seats x lanes: the sample in each seat
    targets: Floats  # teams x seats x lanes: the output that should be 1 for that sample, or -1
    shares: Floats  # teams x seats x lanes: the weight of that sample, 0 if it is held out
    running: Floats  # teams x lanes: 1 until the model stops; 0 for an empty lane
    watched: Indices  # teams: the team's place in `errors`, or -1
    errors: Floats  # watched teams x epochs x (training, validation) x lanes: summed squared error


def output_count(training: Training) -> int:
    return 1 if training.classes == 2 else training.classes


class Teams:
    def __init__(
        self, training: Training, members: list[Indices], epochs: int, balance: bool, start: Callable[[], Floats]
    ) -> None:
        """`start` draws the starting weights that lie in lanes, as models x ...; they become `weights`."""
        self.training = training
        self.epochs = epochs
        self.models = np.full((len(members), lane_count()), -1)
        for team, models in enumerate(members):
            self.models[team, : len(models)] = models
        filled = self.models >= 0
        places = np.empty(len(training.train), np.intp)
        places[self.models[filled]] = np.flatnonzero(filled)
        self.team_of, self.lane_of = np.divmod(places, lane_count())

        def seat() -> tuple[Indices, Floats]:
            samples = np.ascontiguousarray(draws.seating(training)[self.models].transpose(0, 2, 1))
            return samples, (training.labels.astype(np.float32) - (output_count(training) == 1)).take(samples)

        def weigh() -> tuple[Indices, Floats, Floats]:
            counts, seats = training.train.sum(axis=1), np.arange(len(training.labels))[:, None]
            return counts, (seats < (counts[self.models] * filled)[:, None]).astype(np.float32), self._pack(start())

        # For thousands of tiny models, setting up is a quarter of the time, so its halves run side by side.
        (samples, targets), (self.counts, shares, self.weights) = training.map(operator.call, [seat, weigh])
        if balance:
            shares *= training.balanced_weights()[self.models[:, None], training.labels.take(samples)]

        watched_teams = np.unique(self.team_of[: WATCHED_MODELS if training.monitor else 0])
        watched = np.full(len(members), -1, np.int32)
        watched[watched_teams] = np.arange(len(watched_teams))
        errors = np.full((len(watched_teams), epochs, 2, lane_count()), np.nan, np.float32)
        self.roster = Roster(samples, targets, shares, filled.astype(np.float32), watched, errors)

    def _pack(self, weights: Floats) -> Floats:
        """From models x ... to teams x ... x (weight, last step) x lanes."""
        packed = zero_lanes(len(self.models), *weights.shape[1:], 2)
        packed[..., WEIGHT, :] = np.moveaxis(weights[self.models], 1, -1)
        return packed

    def unpack(self, packed: Floats) -> Floats:
        return packed[self.team_of, ..., WEIGHT, self.lane_of]

    def run(self, train: Callable[[int, Indices, slice], None], step_work: float) -> None:
        """Call `train(first epoch, orders, teams)` until all is done. A team spends `step_work` on one sample."""
        epoch_work = (step_work + 100) * self.roster.samples.shape[1]
        rounds = slices(self.epochs, ROUND_WORK / epoch_work)
        pieces = slices(len(self.models), PIECE_WORK / (epoch_work * rounds[0].stop))
        for epochs, orders in zip(rounds, draws.orders(self.training, rounds), strict=True):
            pieces = [piece for piece in pieces if self.roster.running[piece].any()]
            if not pieces:
                break
            list(self.training.map(partial(train, epochs.start, orders), pieces))

    def error_curves(self) -> tuple[Floats, Floats]:
        """The training and the validation error of the watched models, as models x epochs."""
        first = slice(WATCHED_MODELS)
        sums = self.roster.errors[self.roster.watched[self.team_of[first]], :, :, self.lane_of[first]]
        trained = self.counts[first, None]
        held_out = len(self.training.labels) - trained
        with np.errstate(invalid="ignore"):  # a model with no validation sample has no validation error
            return sums[..., 0] / trained, sums[..., 1] / held_out
