"""Gradient descent in batches for models with no hidden layer. The lanes are the models of a team."""

from typing import Any

from annlang.plugin import Floats, Indices
from annlang.plugin.kernels import Kernel, inlined
from annlang_networks.lanes import LANES, fold, keep_loops_rolled, load, repeat, spread, store
from annlang_networks.logistic import logistic
from annlang_networks.teams import STEP, WEIGHT, Roster

BATCH = 10  # a batch is one bundle, which stays in registers
SHARE, SCORES = 0, 1  # a seat holds its sample's share, its scores, and then its share of each output's target


@inlined
def _five(called: Indices, start: int) -> tuple[int, ...]:
    return called[start], called[start + 1], called[start + 2], called[start + 3], called[start + 4]


@inlined
def _votes(weights: Floats, team: int, output: int, seated: Floats, seats: Any) -> Any:
    keep_loops_rolled()
    width = weights.shape[2] // 2 - 1
    sums = repeat(load(weights, (team, output, 2 * width + WEIGHT)), seats)
    for column in range(width):
        sums += load(weights, (team, output, 2 * column + WEIGHT)) * load(seated, (seats, SCORES + column))
    return logistic(sums)


@inlined
def _change(weights: Floats, team: int, output: int, column: int, slope: Any, rate: Any, momentum: Any) -> None:
    change = load(weights, (team, output, 2 * column + STEP)) * momentum + slope * rate
    store(weights, (team, output, 2 * column + STEP), change)
    store(weights, (team, output, 2 * column + WEIGHT), load(weights, (team, output, 2 * column + WEIGHT)) + change)


@inlined
def _learn(weights: Floats, team: int, seated: Floats, seats: Any, rate: Any, momentum: Any) -> None:
    keep_loops_rolled()
    width = weights.shape[2] // 2 - 1
    for output in range(weights.shape[1]):
        votes = _votes(weights, team, output, seated, seats)
        misses = load(seated, (seats, SCORES + width + output)) - load(seated, (seats, SHARE)) * votes
        deltas = misses * (votes - votes * votes)
        for column in range(width):
            slope = fold(deltas * load(seated, (seats, SCORES + column)))
            _change(weights, team, output, column, slope, rate, momentum)
        _change(weights, team, output, width, fold(deltas), rate, momentum)


@Kernel
def train_committee(
    roster: Roster,
    first_team: int,
    last_team: int,
    first_epoch: int,
    orders: Indices,  # epochs x seats
    scores: Floats,  # samples x components
    counts: Indices,  # teams: the number of training samples, the same for all of a team
    weights: Floats,  # teams x outputs x 2 (components + 1) x lanes: each weight and its step, the bias last
    seated: Floats,  # zeroed scratch: (seats + 1) x (1 + components + outputs) x lanes; the last seat stays empty
    called: Indices,  # scratch: seats + BATCH
    rates: Floats,  # epochs
    momentum: float,
) -> None:
    keep_loops_rolled()
    samples, targets, shares, _, watched, errors = roster
    empty_seat = samples.shape[1]

    for team in range(first_team, last_team):
        count = counts[team]
        for seat in range(empty_seat if watched[team] >= 0 else count):
            share = load(shares, (team, seat))
            store(seated, (seat, SHARE), share)
            for output in range(weights.shape[1]):
                wanted = load(targets, (team, seat)) == output
                store(seated, (seat, SCORES + scores.shape[1] + output), wanted * share)
            for lane in range(LANES):
                sample = samples[team, seat, lane]
                for column in range(scores.shape[1]):
                    seated[seat, SCORES + column, lane] = scores[sample, column]

        for epoch in range(orders.shape[0]):
            place = 0
            for step in range(orders.shape[1]):
                called[place] = orders[epoch, step]
                place += orders[epoch, step] < count
            for place in range(count, count + BATCH):
                called[place] = empty_seat

            for start in range(0, count, BATCH):
                size = BATCH if start + BATCH <= count else count - start
                rate = spread(rates[first_epoch + epoch] / size)
                seats = _five(called, start) + _five(called, start + 5)
                if size > 4:
                    _learn(weights, team, seated, seats, rate, momentum)
                else:  # a short last batch takes a smaller bundle
                    _learn(weights, team, seated, seats[:4], rate, momentum)

            if watched[team] >= 0:
                training_error = validation_error = spread(0.0)
                for seat in range(empty_seat):
                    for output in range(weights.shape[1]):
                        miss = (load(targets, (team, seat)) == output) - _votes(weights, team, output, seated, (seat,))
                        if seat < count:
                            training_error += miss * miss
                        else:
                            validation_error += miss * miss
                store(errors, (watched[team], first_epoch + epoch, 0), training_error)
                store(errors, (watched[team], first_epoch + epoch, 1), validation_error)
