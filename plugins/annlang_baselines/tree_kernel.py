"""The inner loops of growing classification trees."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import float64, uint32, uint64

from annlang.plugin import Floats, Indices
from annlang.plugin.kernels import Kernel, inlined, intrinsic


class Nodes(NamedTuple):
    """Room for the nodes of several trees. All start as zeros."""

    tested: Indices
    thresholds: Floats
    children: Indices  # nodes x 2
    counts: Indices  # nodes x classes: the draws that reach the node
    gains: Floats  # the decrease in Gini impurity, times the draws
    spans: Indices  # nodes x 2: where the node's samples lie in `members`


class Scratch(NamedTuple):
    """Unsigned, which spares numba its tests for negative indices."""

    members: Indices  # samples: those of a tree, node by node
    by_rank: Indices  # samples
    taken: Indices  # a bit for each rank, all 0
    lower: Indices  # classes: the draws below a cut
    candidates: Indices  # the inputs, in any order


@intrinsic
def _lowest_bit(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.cttz(values[0], ir.IntType(1)(1))


@inlined
def _random(state: Any) -> tuple[Any, Any]:
    """The next state of Knuth's 64-bit congruential generator, and 32 random bits."""
    state = state * uint64(6364136223846793005) + uint64(1442695040888963407)
    return state, state >> uint64(32)


@inlined
def _best_cut(
    values: Floats,
    ranks: Indices,
    labels: Indices,
    draws: Indices,
    span: Any,
    counts: Indices,
    scratch: Any,
    best: float,
) -> tuple[float, float]:
    """(purity, threshold) of the best cut of one input, if it is purer than `best`.

    Purity is the sum, over both sides, of the squared class counts divided by the size. The samples are sorted by
    setting a bit for each one's rank and reading the bits back, with no comparison.
    """
    members, by_rank, taken, lower, _ = scratch
    for place in range(span[0], span[1]):
        rank = ranks[members[place]]
        by_rank[rank] = members[place]
        taken[rank >> uint64(6)] |= uint64(1) << (rank & uint64(63))
    lower_size = lower_squares = upper_size = upper_squares = 0
    for label in range(len(counts)):
        lower[label] = 0
        upper_size += counts[label]
        upper_squares += counts[label] * counts[label]

    threshold, previous = 0.0, members[span[0]]
    for word in range(len(taken)):
        bits, taken[word] = taken[word], 0
        while bits:
            sample = by_rank[uint64(64 * word) + _lowest_bit(bits)]
            bits &= bits - uint64(1)
            scaled, sizes = float(lower_squares * upper_size + upper_squares * lower_size), lower_size * upper_size
            if scaled > best * sizes and values[previous] < values[sample]:
                best, threshold = scaled / sizes, (float64(values[previous]) + values[sample]) / 2
            label, moved = labels[sample], draws[sample]
            lower_squares += moved * (2 * lower[label] + moved)
            upper_squares -= moved * (2 * (counts[label] - lower[label]) - moved)
            lower[label] += moved
            lower_size += moved
            upper_size -= moved
            previous = sample
    return best, threshold


@Kernel
def grow_trees(
    inputs: Floats,  # samples x inputs
    ranks: Indices,  # inputs x samples: each sample's place in the input's ascending order
    labels: Indices,
    all_draws: Indices,  # trees x samples: how often the bootstrap drew each
    tries: int,  # inputs for each split; more, for as long as all are constant
    state: Any,  # of the random numbers
    roots: Indices,  # trees: a result, like `nodes`
    nodes: Nodes,
    scratch: Scratch,
) -> int:
    """Split by Gini impurity until each leaf is pure or its samples are alike. It gives the number of nodes."""
    members, candidates, spans = scratch.members, scratch.candidates, nodes.spans
    node = 0
    for tree in range(len(roots)):
        draws, size = all_draws[tree], 0
        for sample in range(len(draws)):
            members[size] = sample
            size += draws[sample] > 0
        roots[tree], spans[node, 1], made = node, size, node + 1

        while node < made:
            span, counts = (spans[node, 0], spans[node, 1]), nodes.counts[node]
            drawn = squares = 0
            for place in range(span[0], span[1]):
                label, moved = labels[members[place]], draws[members[place]]
                squares += moved * (2 * counts[label] + moved)
                counts[label] += moved
                drawn += moved

            best, tried = 0.0, 0
            while squares < drawn * drawn and tried < len(candidates) and (tried < tries or best == 0):
                state, bits = _random(state)
                pick = uint32(tried + int((bits * uint64(len(candidates) - tried)) >> uint64(32)))
                column = candidates[pick]
                candidates[pick], candidates[tried] = candidates[tried], column
                tried += 1
                purity, cut = _best_cut(inputs[:, column], ranks[column], labels, draws, span, counts, scratch, best)
                if purity > best:
                    best, nodes.tested[node], nodes.thresholds[node] = purity, column, cut
                    if best >= drawn:  # both sides are pure
                        break

            nodes.children[node, 0] = nodes.children[node, 1] = node
            if best > 0:
                middle = int(span[0])
                for place in range(span[0], span[1]):
                    if inputs[members[place], nodes.tested[node]] <= nodes.thresholds[node]:
                        members[place], members[middle] = members[middle], members[place]
                        middle += 1
                nodes.gains[node] = max(0.0, best - squares / drawn)
                nodes.children[node, 0], nodes.children[node, 1] = made, made + 1
                spans[made, 0], spans[made, 1], spans[made + 1, 0], spans[made + 1, 1] = (
                    span[0],
                    middle,
                    middle,
                    span[1],
                )
                made += 2
            node += 1
    return node
