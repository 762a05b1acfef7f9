"""Backpropagation with one hidden layer and an update after every sample.

The first layer's vectors run along a model's inputs, because each model is at a different sample. From the hidden
sums onwards, the lanes are the models of a team. Hidden units go in pairs, which share the reading of a sample.
"""

from typing import Any

from numba import uintp

from annlang.plugin import Floats, Indices
from annlang.plugin.kernels import Kernel, inlined
from annlang_networks.arrays import LINE
from annlang_networks.lanes import (
    LANES,
    fold,
    keep_loops_rolled,
    load,
    load_line,
    multiply_add,
    repeat,
    spread,
    store,
    store_line,
    total,
)
from annlang_networks.logistic import logistic
from annlang_networks.teams import STEP, WEIGHT, Roster

SUM, ACTIVITY, PUSH, DELTA, LEARNT = range(5)  # the rows of the scratch space
# A unit's sum is gathered a cache line at a time, so its terms are added in the same order on every processor.
WHOLE_LINE = tuple(range(LINE // LANES))


@inlined
def _units(pair: int) -> tuple[Any, Any]:
    """Unsigned, which spares numba its test for a negative index."""
    return uintp(2 * pair), uintp(2 * pair + 1)


@inlined
def _changed(first: Floats, place: int, push: Any, last_row: Any, momentum: float) -> Any:
    """Change a line of weights, and give their new values."""
    changes = multiply_add(load_line(first, place + 2), momentum, push * last_row)
    weights = load_line(first, place) + changes
    store_line(first, place + 2, changes)
    store_line(first, place, weights)
    return weights


@Kernel
def train_networks(
    roster: Roster,
    first_team: int,
    last_team: int,
    first_epoch: int,
    orders: Indices,  # epochs x seats
    rows: Floats,  # samples x lines x 16
    members: Indices,  # teams + 1: where each team's models start
    first: Floats,  # (models, pairs of units, lines, weight or step, unit of the pair) in one axis x 16
    biases: Floats,  # teams x hidden x 2 x lanes
    second: Floats,  # teams x outputs x (hidden + 1) x 2 x lanes
    scratch: Floats,  # 5 x max(hidden + 1, outputs) x lanes
    first_rate: float,
    rate: float,
    momentum: float,
    until: float,
) -> None:
    keep_loops_rolled()
    samples, targets, shares, running, watched, errors = roster
    lines, hidden, outputs = rows.shape[1], biases.shape[1], second.shape[1]
    pairs = (hidden + 1) // 2
    seats = orders.shape[1]
    store(scratch, (ACTIVITY, hidden), 1.0)

    for team in range(first_team, last_team):
        # A step's change to the first layer is made during the next step, in the same pass as its sums. So an
        # epoch ends with a step that learns nothing; a watched team takes one for every sample, to measure its error.
        steps = seats + (samples.shape[1] if watched[team] >= 0 else 1)
        for epoch in range(orders.shape[0]):
            alive = load(running, team)
            if total(alive) == 0:
                break
            met_error = met_share = training_error = validation_error = spread(0.0)
            seat = 0
            for step in range(steps):
                last_seat = seat
                seat = orders[epoch, step] if step < seats else step - seats

                for lane in range(members[team + 1] - members[team]):
                    model = members[team] + lane
                    sample, last_sample = samples[team, seat, lane], samples[team, last_seat, lane]
                    # Four lines lie together: the weights of a pair of units, then their last steps.
                    place = model * pairs * lines * 4
                    if scratch[LEARNT, 0, lane] > 0:
                        for pair in range(pairs):
                            one, other = _units(pair)
                            pushes = scratch[PUSH, one, lane], scratch[PUSH, other, lane]
                            even = odd = repeat(0.0, WHOLE_LINE)
                            for line in range(lines):
                                last_row = load_line(rows, (last_sample, line))
                                row = load_line(rows, (sample, line))
                                even += _changed(first, place, pushes[0], last_row, momentum) * row
                                odd += _changed(first, place + 1, pushes[1], last_row, momentum) * row
                                place += 4
                            scratch[SUM, one, lane] = total(fold(even))
                            scratch[SUM, other, lane] = total(fold(odd))
                    elif running[team, lane] > 0:
                        for pair in range(pairs):
                            one, other = _units(pair)
                            even = odd = repeat(0.0, WHOLE_LINE)
                            for line in range(lines):
                                row = load_line(rows, (sample, line))
                                even += load_line(first, place) * row
                                odd += load_line(first, place + 1) * row
                                place += 4
                            scratch[SUM, one, lane] = total(fold(even))
                            scratch[SUM, other, lane] = total(fold(odd))

                for unit in range(hidden):
                    summed = load(scratch, (SUM, unit)) + load(biases, (team, unit, WEIGHT))
                    store(scratch, (ACTIVITY, unit), logistic(summed))
                share = load(shares, (team, seat)) * alive
                squared = spread(0.0)
                for output in range(outputs):
                    summed = spread(0.0)
                    for unit in range(hidden + 1):
                        summed += load(second, (team, output, unit, WEIGHT)) * load(scratch, (ACTIVITY, unit))
                    vote = logistic(summed)
                    miss = (load(targets, (team, seat)) == output) - vote
                    squared += miss * miss
                    store(scratch, (DELTA, output), (miss * share) * (vote * (1.0 - vote)))

                learning = share > 0.0
                if step >= seats:
                    training_error += squared * learning
                    validation_error += squared * (1.0 - learning)
                    store(scratch, (LEARNT, 0), 0.0)
                    continue
                met_error += squared * share
                met_share += share
                store(scratch, (LEARNT, 0), learning)

                kept = learning * momentum + (1.0 - learning)
                for unit in range(hidden + 1):
                    activity = load(scratch, (ACTIVITY, unit))
                    blame = spread(0.0)
                    for output in range(outputs):
                        delta = load(scratch, (DELTA, output))
                        weight = load(second, (team, output, unit, WEIGHT))
                        blame += weight * delta
                        change = load(second, (team, output, unit, STEP)) * kept + delta * (activity * rate)
                        store(second, (team, output, unit, STEP), change)
                        store(second, (team, output, unit, WEIGHT), weight + change * learning)
                    if unit < hidden:
                        push = blame * (activity * (1.0 - activity) * first_rate)
                        store(scratch, (PUSH, unit), push)
                        change = load(biases, (team, unit, STEP)) * kept + push
                        store(biases, (team, unit, STEP), change)
                        store(biases, (team, unit, WEIGHT), load(biases, (team, unit, WEIGHT)) + change * learning)

            if watched[team] >= 0:
                # Stopped models divide 0 by 0, which is their NaN.
                store(errors, (watched[team], first_epoch + epoch, 0), training_error * alive / alive)
                store(errors, (watched[team], first_epoch + epoch, 1), validation_error * alive / alive)
            store(running, team, met_error > met_share * (until * until * outputs))
