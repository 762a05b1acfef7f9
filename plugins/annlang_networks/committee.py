"""`backend committee`: the linear models of Khan et al. (2001)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from annlang.plugin import Backend, Floats, Indices, Training, counted, option
from annlang_networks import axes, draws
from annlang_networks.arrays import lane_count, zero_lanes
from annlang_networks.fitted import Networks
from annlang_networks.monitoring import report
from annlang_networks.teams import Teams, output_count

START = 0.1  # the limit of a starting weight, before it is divided by the number of components


@dataclass(frozen=True)
class ComponentCommittee(Backend):
    """Many small linear models on the principal components of the genes, as in Khan et al. (2001).

    The genes are centred but not scaled, so give it log values. The components come from the training samples alone,
    and are found again at every stage. Each model has a logistic output for each class (one for two classes) and no
    hidden layer, and learns from ten samples at a time. The models are so quick to train that thousands are
    practical, as in `roundrobin 3 x1250`.
    """

    word = "committee"
    offers = ("sensitivity", "influence")

    components: int = option(10, least=1, most=2000, help="The number of components; fewer if the data has fewer.")
    rate: float = option(0.7, above=0, most=100, help="The learning rate of the first pass.")
    decay: float = option(0.99, above=0, most=1, help="What the rate is multiplied by after each pass.")
    momentum: float = option(0.3, least=0, below=1, help="The share of each change that carries over to the next.")
    epochs: int = option(100, least=1, most=100_000, help="The number of passes through the training samples.")
    balance: bool = option(False, help="Weight the samples so that every class counts equally.")

    def methods(self) -> str:
        return (
            "The models were single layers of logistic units (Khan et al. 2001) on up to "
            f"{counted(self.components, 'principal component')} of the training samples, trained in batches of 10 for "
            f"{counted(self.epochs, 'epoch')} with momentum {self.momentum:g} and a rate of {self.rate:g} that was "
            f"multiplied by {self.decay:g} after each"
            f"{', with classes weighted equally' if self.balance else ''}."
        )

    def fit(self, training: Training) -> Networks:
        values, centre, gain = axes.centred(training.inputs)
        scores, components = axes.principal_components(values, self.components, training)
        del values
        deviation = float(scores[:, 0].std()) or 1.0
        first, bias = self._train(np.ascontiguousarray(scores / deviation), training)
        return Networks(centre, components * (gain / deviation), first, bias)

    def _train(self, scores: Floats, training: Training) -> tuple[Floats, Floats]:
        from annlang_networks.committee_kernel import BATCH, SCORES, train_committee

        (samples, width), outputs = scores.shape, output_count(training)
        shape = len(training.train), outputs, width + 1
        start = partial(draws.starting_weights, training.seed, draws.FIRST_LAYER, shape, START / width)
        teams = Teams(training, _equally_trained(training), self.epochs, self.balance, start)
        counts = teams.counts[teams.models[:, 0]].astype(np.int32)
        paired = teams.weights.reshape(len(counts), outputs, -1, lane_count())
        rates = (self.rate * self.decay ** np.arange(self.epochs, dtype=np.float64)).astype(np.float32)

        def train(epoch: int, orders: Indices, piece: slice) -> None:
            scratch = zero_lanes(samples + 1, SCORES + width + outputs), np.zeros(samples + BATCH, np.int32)
            place = piece.start, piece.stop, epoch, orders
            train_committee(teams.roster, *place, scores, counts, paired, *scratch, rates, np.float32(self.momentum))

        teams.run(train, outputs * (2 * width + 20))
        unpacked = teams.unpack(teams.weights)
        trained = unpacked[..., :width].copy(), unpacked[..., width].copy()
        report(teams, trained, scores, self.rate)
        return trained


def _equally_trained(training: Training) -> list[Indices]:
    """Teams whose models have the same number of training samples, so that their batches end together."""
    counts, lanes = training.train.sum(axis=1), lane_count()
    alike = (np.flatnonzero(counts == count) for count in np.unique(counts))
    return [models[start : start + lanes] for models in alike for start in range(0, len(models), lanes)]
