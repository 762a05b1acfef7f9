"""`backend network`: the networks of O'Neill and Song (2003)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from annlang.plugin import Backend, Floats, Indices, Training, counted, option
from annlang.plugin.matrices import slices
from annlang_networks import axes, draws
from annlang_networks.arrays import LINE, aligned_zeros, in_lines, lane_count, zero_lanes
from annlang_networks.fitted import Networks
from annlang_networks.monitoring import report
from annlang_networks.teams import WEIGHT, Teams, output_count

START = 0.1  # the limit of a starting weight; in the first layer it is divided by the root of the number of inputs
FULL_RATE_LENGTH = 200  # inputs of a greater mean squared length slow the first layer, or its units would saturate
USUAL_SPREAD = (0.5, 4.0)  # real values whose standard deviation lies outside are rescaled to the nearer end
WIDE = 1.25  # inputs per sample, beyond which finding the samples' axes pays for itself
TEAM_BYTES = 800_000  # a team's first layers should stay in a core's own cache


@dataclass(frozen=True)
class Network(Backend):
    """Neural networks with one hidden layer, trained by backpropagation, as in O'Neill and Song (2003).

    A network learns after every sample, and stops once its error on its training samples is small. It has one
    output for two classes, and otherwise one for each class. Real-valued inputs are centred first, and brought to an
    ordinary scale if they are huge or tiny; the bits of `encode 3bit` and `2bit` are used as they are. With many
    inputs the first layer learns more slowly, so the same rate suits ten genes and ten thousand.
    """

    word = "network"
    offers = ("sensitivity", "influence")

    hidden: int = option(25, least=1, most=2000, help="The number of hidden units.")
    rate: float = option(0.3, above=0, most=100, help="The learning rate.")
    momentum: float = option(0.4, least=0, below=1, help="The share of each change that carries over to the next.")
    epochs: int = option(100, least=1, most=100_000, help="The most passes through the training samples.")
    until: float = option(0.05, least=0, below=1, help="Stop when a pass's root-mean-square error is down to this.")
    balance: bool = option(False, help="Weight the samples so that every class counts equally.")

    def methods(self) -> str:
        return (
            f"The models were neural networks with {counted(self.hidden, 'hidden logistic unit')}, trained by "
            f"backpropagation (O'Neill & Song 2003) with rate {self.rate:g} and momentum {self.momentum:g} until the "
            f"root-mean-square error was {self.until:g}, for at most {counted(self.epochs, 'epoch')}"
            f"{', with classes weighted equally' if self.balance else ''}."
        )

    def memory(self, samples: int, inputs: int, models: int) -> int:
        copies = 5  # drawn, with their steps, and unpacked
        return 4 * copies * models * self.hidden * (min(inputs, round(WIDE * samples)) + LINE)

    def fit(self, training: Training) -> Networks:
        values, centre, gain = _conditioned(training.inputs)
        samples, inputs = values.shape
        if inputs <= WIDE * samples:
            first, bias, second = self._train(values, inputs, training)
            return Networks(centre, None, first * np.float32(gain), bias, second)

        # Every change to the first layer is a multiple of a sample. So the networks train on the samples' scores
        # along their principal axes: the same arithmetic, on fewer numbers. The starting weights are drawn along
        # those axes too, since any other part would never change and would only add noise.
        lengths, directions = axes.leading(axes.gram(values, training), samples)
        first, bias, second = self._train(directions * lengths, inputs, training)
        to_axes = (directions * (gain / lengths)).T
        if len(first) * self.hidden > len(lengths):
            return Networks(centre, axes.mix(to_axes, values, training), first, bias, second)
        # There are fewer units than axes, so their own weights make the smaller set of axes.
        units = len(first) * self.hidden
        weights = axes.mix(first.reshape(units, -1) @ to_axes, values, training)
        return Networks(centre, weights, np.eye(units, dtype=np.float32).reshape(*bias.shape, units), bias, second)

    def _train(self, scores: Floats, inputs: int, training: Training) -> tuple[Floats, Floats, Floats]:
        from annlang_networks.network_kernel import train_networks

        models, outputs, width = len(training.train), output_count(training), scores.shape[1]
        rows = in_lines(scores)
        lines = rows.shape[1]
        mean_square = float(np.square(scores).sum(dtype=np.float64)) / len(scores)
        first_rate = self.rate * FULL_RATE_LENGTH / max(FULL_RATE_LENGTH, mean_square)

        draw = partial(draws.starting_weights, training.seed)
        first = _paired(draw(draws.FIRST_LAYER, (models, self.hidden, width), START / inputs**0.5))
        parts = slices(models, min(lane_count(), TEAM_BYTES / first[0].nbytes))
        start = partial(draw, draws.SECOND_LAYER, (models, outputs, self.hidden + 1), START)
        teams = Teams(training, [np.arange(part.start, part.stop) for part in parts], self.epochs, self.balance, start)
        members = np.array([0, *(part.stop for part in parts)], np.int32)
        biases = zero_lanes(len(parts), self.hidden, 2)
        layers = first.reshape(-1, LINE), biases, teams.weights
        constants = np.array([first_rate, self.rate, self.momentum, self.until], np.float32)

        def train(epoch: int, orders: Indices, piece: slice) -> None:
            scratch = zero_lanes(5, max(self.hidden + 1, outputs))
            place = piece.start, piece.stop, epoch, orders
            train_networks(teams.roster, *place, rows, members, *layers, scratch, *constants)

        teams.run(train, self.hidden * (parts[0].stop * (4 * lines + 4) + 6 * outputs + 20))
        unpaired = first[..., WEIGHT, :, :].swapaxes(2, 3).reshape(models, -1, lines * LINE)
        trained = unpaired[:, : self.hidden, :width].copy(), teams.unpack(biases), teams.unpack(teams.weights)
        report(teams, trained, scores, self.rate, self.until)
        return trained


def _conditioned(inputs: Floats) -> tuple[Floats, Floats, float]:
    """(values, centre, gain), where the networks see values = (inputs - centre) * gain."""
    bands = (inputs[band] for band in slices(len(inputs), 2**16 / inputs.shape[1]))
    if all(((band == 0) | (band == 1)).all() for band in bands):
        return inputs, np.zeros(inputs.shape[1], np.float32), 1.0
    values, centre, gain = axes.centred(inputs)
    if gain == 0:
        return values, centre, gain
    spread = (float(np.vecdot(values, values).sum(dtype=np.float64)) / values.size) ** 0.5
    stretch = float(np.clip(spread / gain, *USUAL_SPREAD)) / spread
    values *= stretch
    return values, centre, gain * stretch


def _paired(weights: Floats) -> Floats:
    """From models x units x inputs to the kernel's layout. An odd unit is paired with one that stays at 0."""
    models, units, width = weights.shape
    first = aligned_zeros(models, -(-units // 2), -(-width // LINE), 2, 2, LINE)
    first[..., WEIGHT, 0, :] = in_lines(weights[:, 0::2])
    first[:, : units // 2, :, WEIGHT, 1, :] = in_lines(weights[:, 1::2])
    return first
