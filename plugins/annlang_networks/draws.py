"""Every random draw of a stage. Each kind has a stream of its own, derived from the seed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from annlang.plugin import Floats, Indices, Training

FIRST_LAYER, SECOND_LAYER, SEATING, ORDERS = range(4)


def starting_weights(seed: int, layer: int, shape: tuple[int, ...], limit: float) -> Floats:
    weights = np.random.default_rng([layer, seed]).random(shape, np.float32)
    weights -= 0.5
    weights *= 2 * limit
    return weights


def seating(training: Training) -> Indices:
    """Models x seats: each model's training samples in a random order of its own, then its validation samples."""
    models, samples = training.train.shape
    # One sort of (held out, random bits, sample) packed into an integer is much quicker than a shuffle per model.
    kind: Any = np.uint32 if samples <= 2**12 else np.uint64
    held_out = kind(np.iinfo(kind).max // 2 + 1)
    sample_bits = kind(2 ** (samples - 1).bit_length() - 1)
    bits = np.random.PCG64([SEATING, training.seed]).random_raw(models * samples * held_out.itemsize // 8 + 1)
    keys = bits.view(kind)[: models * samples].reshape(models, samples)
    keys &= ~(held_out | sample_bits)
    keys |= np.arange(samples, dtype=kind)
    keys |= (~training.train).view(np.uint8) * held_out
    keys.sort(axis=1)
    keys &= sample_bits
    return keys.astype(np.int32)


def orders(training: Training, rounds: list[slice]) -> Iterator[Indices]:
    """For each round of epochs, epochs x seats: the order in which the seats are called.

    All models share it, and skip the seats beyond their training samples. Since each has its own seating, each
    still meets its samples in an order of its own, for one shuffle per epoch.
    """
    random = np.random.default_rng([ORDERS, training.seed])
    seats = np.arange(training.train.sum(axis=1).max(), dtype=np.int32)
    for epochs in rounds:
        order = np.tile(seats, (epochs.stop - epochs.start, 1))
        yield random.permuted(order, axis=1, out=order)
