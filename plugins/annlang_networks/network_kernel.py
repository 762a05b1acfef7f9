"""Backpropagation with one hidden layer and an update after every sample.

The first layer's vectors run along a model's inputs, because each model is at a different sample. From the hidden
sums onwards, the lanes are the models of a team.
"""

from annlang.plugin import Floats, Indices
from annlang_networks.lanes import kernel, load, logistic, spread, store, total
from annlang_networks.teams import Roster

WEIGHT, STEP = 0, 1  # beside each weight lies its last step, for the momentum
SUM, ACTIVITY, PUSH, DELTA, LEARNT = range(5)  # the rows of the scratch space


@kernel
def train_networks(
    roster: Roster,
    first_team: int,
    last_team: int,
    first_epoch: int,
    orders: Indices,  # epochs x seats
    rows: Floats,  # samples x vectors x lanes
    members: Indices,  # teams + 1: where each team's models start
    first: Floats,  # models x hidden x vectors x 2 x lanes
    biases: Floats,  # teams x hidden x 2 x lanes
    second: Floats,  # teams x outputs x (hidden + 1) x 2 x lanes
    scratch: Floats,  # 5 x max(hidden + 1, outputs) x lanes
    first_rate: float,
    rate: float,
    momentum: float,
    until: float,
) -> None:
    samples, targets, shares, running, watched, errors = roster
    hidden, vectors, outputs = first.shape[1], first.shape[2], second.shape[1]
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
                    if scratch[LEARNT, 0, lane] > 0:
                        for unit in range(hidden):
                            push = spread(scratch[PUSH, unit, lane])
                            summed = spread(0.0)
                            for part in range(vectors):
                                change = load(first, (model, unit, part, STEP)) * momentum
                                change += push * load(rows, (last_sample, part))
                                weight = load(first, (model, unit, part, WEIGHT)) + change
                                store(first, (model, unit, part, STEP), change)
                                store(first, (model, unit, part, WEIGHT), weight)
                                summed += weight * load(rows, (sample, part))
                            scratch[SUM, unit, lane] = total(summed)
                    elif running[team, lane] > 0:
                        for unit in range(hidden):
                            summed = spread(0.0)
                            for part in range(vectors):
                                summed += load(first, (model, unit, part, WEIGHT)) * load(rows, (sample, part))
                            scratch[SUM, unit, lane] = total(summed)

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
