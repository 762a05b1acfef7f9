"""Principal axes, found through the products of the samples or of the inputs, whichever are fewer."""

import numpy as np

from annlang.plugin import Floats, Training
from annlang.plugin.matrices import slices

TILE_WORK = 8e9  # multiply-adds in one piece of a large product
NEGLIGIBLE = 1e-6  # of the largest eigenvalue; below it lies the rounding error of float32 products


def centred(inputs: Floats) -> tuple[Floats, Floats, float]:
    """(values, centre, gain), where values = (inputs - centre) * gain is at most 1 in size, and safe to square."""
    centre = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    values = inputs - centre
    peak = max(float(values.max()), -float(values.min()))
    gain = 1 / peak if peak > 1e-30 else 0.0
    values *= gain
    return values, centre, gain


def gram(rows: Floats, training: Training) -> Floats:
    """rows @ rows.T"""
    products = np.empty((len(rows), len(rows)), np.float32)

    def fill(tile: tuple[slice, slice]) -> None:
        upper, lower = tile
        products[upper, lower] = block = rows[upper] @ rows[lower].T
        products[lower, upper] = block.T

    bands = slices(len(rows), (TILE_WORK / rows.shape[1]) ** 0.5)
    list(training.map(fill, [(upper, lower) for place, upper in enumerate(bands) for lower in bands[place:]]))
    return products


def mix(amounts: Floats, rows: Floats, training: Training) -> Floats:
    """amounts @ rows"""
    amounts = amounts.astype(np.float32)
    mixed = np.empty((len(amounts), rows.shape[1]), np.float32)
    bands = slices(rows.shape[1], min(4096, TILE_WORK / amounts.size))
    list(training.map(lambda band: np.matmul(amounts, rows[:, band], out=mixed[:, band]), bands))
    return mixed


def leading(products: Floats, most: int) -> tuple[Floats, Floats]:
    """The leading singular values and vectors (as columns) of the rows whose Gram matrix is given.

    Negligible ones are left out. Rows of zeros give one vector of zeros.
    """
    size = len(products)
    if not products.any():
        return np.ones(1), np.zeros((size, 1))
    if size > max(600, 20 * most):
        from scipy.sparse.linalg import eigsh

        values, vectors = eigsh(products.astype(np.float64), most, which="LA", v0=np.sin(np.arange(size) + 1), tol=1e-7)
    else:
        values, vectors = np.linalg.eigh(products.astype(np.float64))
    kept = np.argsort(-values, kind="stable")[:most]
    kept = kept[values[kept] > NEGLIGIBLE * values.max()]
    vectors = vectors[:, kept]
    # Libraries differ in the sign that they give a vector.
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    return np.sqrt(values[kept]), vectors * signs


def principal_components(values: Floats, most: int, training: Training) -> tuple[Floats, Floats]:
    """The scores (samples x components) and the axes (components x inputs) of centred values."""
    if len(values) > values.shape[1]:
        axes = leading(gram(values.T, training), most)[1].T.astype(np.float32, order="C")
        return values @ axes.T, axes
    lengths, directions = leading(gram(values, training), most)
    return (directions * lengths).astype(np.float32), mix((directions / lengths).T, values, training)
