"""Average-linkage clustering and classical scaling, for the panel's charts.

A tree is SciPy's linkage matrix, but importing scipy.cluster takes longer than drawing the whole report.
"""

import numpy as np

from annlang.plugin import Floats, Indices, Mask

_MOST_FULL_LEAVES = 200  # more, drawn to their full length, would be one black block


def pearson_tree(rows: Floats) -> Floats:
    """On 1 - r. A missing value counts as 0, and a constant row correlates with none."""
    centred = np.nan_to_num(rows)
    centred -= centred.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    upper = np.triu(np.clip(1 - unit @ unit.T, 0, 2).round(9), 1)
    return _numbered(_merges(upper + upper.T))


def _merges(distances: Floats) -> list[tuple[float, int, int]]:
    """Each one's height, and a leaf of either side. It follows nearest neighbours until two are each other's."""
    np.fill_diagonal(distances, np.inf)
    sizes, chain, merges = np.ones(len(distances)), [0], list[tuple[float, int, int]]()
    while len(merges) < len(distances) - 1:
        last = chain[-1]
        nearest = int(distances[last].argmin())
        if len(chain) < 2 or distances[last, nearest] < distances[last, chain[-2]]:
            chain.append(nearest)
            continue
        pair = [chain.pop(), chain.pop()]
        gone, kept = sorted(pair)
        merges.append((round(float(distances[gone, kept]), 12), gone, kept))
        distances[kept] = distances[:, kept] = sizes[pair] @ distances[pair] / sizes[pair].sum()
        distances[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        chain = chain or [kept]
    return merges


def _numbered(merges: list[tuple[float, int, int]]) -> Floats:
    leaves = len(merges) + 1
    node_of, tree = np.arange(leaves), np.empty((len(merges), 4))
    for row, (height, first, second) in enumerate(sorted(merges, key=lambda merge: merge[0])):
        members = (node_of == node_of[first]) | (node_of == node_of[second])
        tree[row] = *sorted(node_of[[first, second]]), height, members.sum()
        node_of[members] = leaves + row
    return tree


def leaf_order(tree: Floats, root: int | None = None) -> Indices:
    leaves, children = len(tree) + 1, tree[:, :2].astype(int).tolist()
    order, waiting = [], [2 * leaves - 2 if root is None else root]
    while waiting:
        if (node := waiting.pop()) < leaves:
            order.append(node)
        else:
            waiting += reversed(children[node - leaves])
    return np.array(order)


def cut(tree: Floats, clusters: int) -> list[Indices]:
    """The leaves of each cluster that is left without the last merges."""
    undone = tree[len(tree) - clusters + 1 :, :2].astype(int).ravel()
    return [leaf_order(tree, node) for node in undone if node <= 2 * len(tree) - clusters + 1]


def branches(tree: Floats) -> tuple[Floats, Floats]:
    """Merges x 4 corners: places along the leaves from 0 to 1, and heights."""
    leaves = len(tree) + 1
    places = np.empty(2 * leaves - 1)
    places[leaf_order(tree)] = (np.arange(leaves) + 0.5) / leaves
    children = tree[:, :2].astype(int)
    for node, (first, second) in enumerate(children, start=leaves):
        places[node] = (places[first] + places[second]) / 2
    below = np.concatenate([np.zeros(leaves), tree[:, 2]])[children]
    if leaves > _MOST_FULL_LEAVES:
        below = np.where(children < leaves, np.maximum(0, tree[:, 2:3] - 0.05 * tree[-1, 2]), below)
    return places[children].repeat(2, axis=1), np.column_stack([below[:, 0], tree[:, 2], tree[:, 2], below[:, 1]])


def classical_scaling(values: Floats, fitted: Mask) -> tuple[Floats, Floats]:
    """Up to three coordinates of each row, and their shares of the variance of the `fitted` rows.

    For Euclidean distances these are the principal components, which need no samples x samples matrix.
    """
    centred = values - values[fitted].mean(axis=0)
    variances, directions = np.linalg.eigh(centred[fitted].T @ centred[fitted])
    kept = np.flatnonzero(variances > 1e-9 * max(variances.sum(), 1))[::-1][:3]
    directions = directions[:, kept]
    signs = np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(kept))])  # else up to LAPACK
    return centred @ (directions * signs), variances[kept] / variances.sum()
