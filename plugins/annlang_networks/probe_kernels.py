"""Inner loops of sensitivity and influence. The lanes are neighbouring inputs."""

from annlang.plugin import Floats, Mask
from annlang.plugin.kernels import Kernel, inlined
from annlang_networks.lanes import fold, keep_loops_rolled, load, magnitude, spread, store
from annlang_networks.logistic import response


@inlined
def _four(values: Floats, row: int, column: int) -> tuple[float, ...]:
    return values[row, column], values[row + 1, column], values[row + 2, column], values[row + 3, column]


@Kernel
def add_absolute_products(left: Floats, right: Floats, totals: Floats) -> None:
    """totals += abs(left @ right).sum(axis=0). `right` and `totals` are in lanes; `left` has a multiple of 8 rows."""
    keep_loops_rolled()
    for part in range(totals.shape[0]):
        summed = spread(0.0)
        for row in range(0, left.shape[0], 8):
            products = spread((0, 0, 0, 0, 0, 0, 0, 0))
            for inner in range(left.shape[1]):
                factors = _four(left, row, inner) + _four(left, row + 4, inner)
                products += load(right, (inner, part)) * spread(factors)
            summed += fold(magnitude(products))
        store(totals, part, load(totals, part) + summed)


@Kernel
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
    keep_loops_rolled()
    units = first.shape[1]
    for model in range(marked.shape[0]):
        for sample in range(marked.shape[1]):
            if not marked[model, sample]:
                continue
            for part in range(nudges.shape[1]):
                nudge = load(nudges, (sample, part))
                for unit in range(units):
                    shift = nudge * load(first, (model, unit, part))
                    store(changes, unit, response(on[model, unit, sample], off[model, unit, sample], shift))
                for output in range(totals.shape[1]):
                    if second.shape[0] == 0:
                        change = load(changes, output)
                    else:
                        shift = spread(0.0)
                        for unit in range(units):
                            shift += load(changes, unit) * second[model, output, unit]
                        change = response(on[model, units + output, sample], off[model, units + output, sample], shift)
                    store(totals, (sample, output, part), load(totals, (sample, output, part)) + magnitude(change))
