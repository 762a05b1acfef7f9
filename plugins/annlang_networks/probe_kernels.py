"""Inner loops of sensitivity and influence. The lanes are neighbouring inputs."""

from typing import Any

from annlang.plugin import Floats, Mask
from annlang_networks.lanes import exponential, inlined, kernel, load, magnitude, spread, store


@kernel
def add_absolute_products(left: Floats, right: Floats, totals: Floats) -> None:
    """totals += abs(left @ right).sum(axis=0), with the columns of `right` and `totals` in lanes."""
    rows, depth = left.shape
    for part in range(totals.shape[0]):
        summed = spread(0.0)
        for row in range(rows):
            product = spread(0.0)
            for inner in range(depth):
                product += load(right, (inner, part)) * left[row, inner]
            summed += magnitude(product)
        store(totals, part, load(totals, part) + summed)


@inlined
def _response(on: float, off: float, shift: Any) -> Any:
    """logistic(z + shift) - logistic(z), where on = logistic(z) and off = logistic(-z).

    A subtraction would lose most digits, since one input among thousands shifts a sum very little.
    """
    power, excess = exponential(shift, 60.0)
    return (power * excess + (power - 1.0)) * (on * off) / ((power * excess + power) * on + off)


@kernel
def add_influence(
    nudges: Floats,  # samples x vectors x lanes: the change of each input
    marked: Mask,  # models x samples
    first: Floats,  # models x units x vectors x lanes
    second: Floats,  # models x outputs x (units + 1), or empty if the units are the outputs
    on: Floats,  # models x (units, then any outputs) x samples: the logistic function of each sum
    off: Floats,  # the same of each sum's negative
    changes: Floats,  # scratch: units x lanes
    totals: Floats,  # samples x outputs x vectors x lanes
) -> None:
    units = first.shape[1]
    for model in range(marked.shape[0]):
        for sample in range(marked.shape[1]):
            if not marked[model, sample]:
                continue
            for part in range(nudges.shape[1]):
                nudge = load(nudges, (sample, part))
                for unit in range(units):
                    shift = nudge * load(first, (model, unit, part))
                    store(changes, unit, _response(on[model, unit, sample], off[model, unit, sample], shift))
                for output in range(totals.shape[1]):
                    if second.shape[0] == 0:
                        change = load(changes, output)
                    else:
                        shift = spread(0.0)
                        for unit in range(units):
                            shift += load(changes, unit) * second[model, output, unit]
                        change = _response(on[model, units + output, sample], off[model, units + output, sample], shift)
                    store(totals, (sample, output, part), load(totals, (sample, output, part)) + magnitude(change))
