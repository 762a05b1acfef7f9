"""Gradient descent in small batches for models with no hidden layer. The lanes are the models of a team."""

from annlang.plugin import Floats, Indices
from annlang_networks.arrays import LANES
from annlang_networks.lanes import kernel, load, logistic, spread, store
from annlang_networks.teams import Roster

WEIGHT, STEP = 0, 1  # beside each weight lies its last step, for the momentum


@kernel
def train_committee(
    roster: Roster,
    first_team: int,
    last_team: int,
    first_epoch: int,
    orders: Indices,  # epochs x seats
    scores: Floats,  # samples x inputs; the last input is always 1
    counts: Indices,  # teams: the number of training samples, the same for all of a team
    weights: Floats,  # teams x outputs x inputs x 2 x lanes
    seated: Floats,  # scratch: seats x inputs x lanes
    called: Indices,  # scratch: seats + 1
    deltas: Floats,  # scratch: batch x lanes
    rates: Floats,  # epochs
    momentum: float,
) -> None:
    samples, targets, shares, _, watched, errors = roster
    outputs, inputs, batch = weights.shape[1], weights.shape[2], deltas.shape[0]

    for team in range(first_team, last_team):
        count = counts[team]
        for seat in range(samples.shape[1] if watched[team] >= 0 else count):
            for lane in range(LANES):
                sample = samples[team, seat, lane]
                for column in range(inputs):
                    seated[seat, column, lane] = scores[sample, column]

        for epoch in range(orders.shape[0]):
            place = 0
            for step in range(orders.shape[1]):
                called[place] = orders[epoch, step]
                place += orders[epoch, step] < count

            for start in range(0, count, batch):
                size = batch if start + batch <= count else count - start
                rate = spread(rates[first_epoch + epoch] / size)
                for output in range(outputs):
                    for place in range(size):
                        seat = called[start + place]
                        summed = spread(0.0)
                        for column in range(inputs):
                            summed += load(weights, (team, output, column, WEIGHT)) * load(seated, (seat, column))
                        store(deltas, place, summed)
                    for place in range(size):
                        seat = called[start + place]
                        vote = logistic(load(deltas, place))
                        miss = (load(targets, (team, seat)) == output) - vote
                        store(deltas, place, (miss * load(shares, (team, seat))) * (vote * (1.0 - vote)))
                    for column in range(inputs):
                        slope = spread(0.0)
                        for place in range(size):
                            slope += load(deltas, place) * load(seated, (called[start + place], column))
                        change = load(weights, (team, output, column, STEP)) * momentum + slope * rate
                        weight = load(weights, (team, output, column, WEIGHT))
                        store(weights, (team, output, column, STEP), change)
                        store(weights, (team, output, column, WEIGHT), weight + change)

            if watched[team] >= 0:
                training_error = validation_error = spread(0.0)
                for seat in range(samples.shape[1]):
                    for output in range(outputs):
                        summed = spread(0.0)
                        for column in range(inputs):
                            summed += load(weights, (team, output, column, WEIGHT)) * load(seated, (seat, column))
                        miss = (load(targets, (team, seat)) == output) - logistic(summed)
                        if seat < count:
                            training_error += miss * miss
                        else:
                            validation_error += miss * miss
                store(errors, (watched[team], first_epoch + epoch, 0), training_error)
                store(errors, (watched[team], first_epoch + epoch, 1), validation_error)
