"""Time a stage's training beside JAX, PyTorch and scikit-learn, on three shapes from the papers.

env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python benchmarks/kernels.py [--avx2] [--cores 1]

The data is simulated. With one core the clock is processor time, which other programs hardly disturb.
"""

import argparse
import importlib
import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from measuring import AVX2
from peers import Attempt, Shape

from annlang.engine.machine import available_cores
from annlang.engine.workers import Workers
from annlang.plugin import Training
from annlang.plugin.kernels import Kernel, processor
from annlang_networks import ComponentCommittee, Network
from annlang_networks.lanes import LANES, fold, spread, total

PEERS = {"jax": "JAX", "torch": "PyTorch", "sklearn": "scikit-learn"}
SHAPES = {  # inputs, hidden, classes, samples, training samples of a model, models, epochs
    "wide": (12_078, 100, 2, 96, 86, 20, 12),
    "narrow": (102, 6, 2, 40, 36, 400, 100),
    "committee": (10, 0, 4, 63, 42, 3750, 100),
}


def make_shape(name: str) -> Shape:
    width, hidden, classes, samples, trained, models, epochs = SHAPES[name]
    random = np.random.default_rng(0)
    labels = np.arange(samples) % classes
    values = (
        random.normal(size=(samples, width)) + (0.4 if hidden else 1) * random.normal(size=(classes, width))[labels]
    )
    if hidden:
        values = values > 0.4
    else:
        scores, lengths, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
        values = scores * lengths / (scores[:, 0] * lengths[0]).std()
    seats = random.permuted(np.tile(np.arange(samples), (models, 1)), axis=1)[:, :trained]
    return Shape(name, values.astype(np.float32), labels, classes, seats, hidden, epochs)


def train_mask(shape: Shape) -> np.ndarray:
    mask = np.zeros((len(shape.seats), len(shape.labels)), bool)
    np.put_along_axis(mask, shape.seats, True, axis=1)
    return mask


def ours(shape: Shape, workers: Workers) -> Attempt:
    # `until 0` keeps every network going for all its epochs, as the peers do.
    backend = Network(hidden=shape.hidden, epochs=shape.epochs, until=0) if shape.hidden else ComponentCommittee()
    job = Training(shape.inputs, shape.labels, shape.classes, train_mask(shape), seed=0, map=workers.map)

    def train() -> Callable[[], np.ndarray]:
        committee = backend.fit(job)
        return lambda: committee.votes(shape.inputs)

    train()  # compiles
    return Attempt(train, len(shape.seats))


def measure(attempt: Attempt, shape: Shape, cores: int) -> tuple[float, float]:
    """The best time of the runs that start within three seconds, and the error on held-out samples."""
    clock = time.process_time if cores == 1 else time.perf_counter
    times: list[float] = []
    while sum(times) < 3:
        start = clock()
        outputs = attempt.train()
        times.append(clock() - start)
    votes = outputs()
    predicted = votes[..., 0] > 0.5 if votes.shape[2] == 1 else votes.argmax(axis=2)
    return min(times), float((predicted != shape.labels)[~train_mask(shape)[: attempt.models]].mean())


@Kernel
def spin(turns: int, factor: float) -> float:
    """Twelve independent multiply-adds of a vector in each turn, with nothing to read or write."""
    bundle = spread((1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12))
    for _ in range(turns):
        bundle = bundle * factor + factor
    return total(fold(bundle))


def peak_flops(workers: Workers, cores: int) -> float:
    """The rate of all cores together. Each counts its own processor time, so other programs do not lower it."""

    def rate(turns: int) -> float:
        start = time.thread_time()
        spin(turns, 0.5)
        return turns * 12 * LANES * 2 / (time.thread_time() - start)

    return max(sum(workers.map(rate, [20_000_000] * cores)) for _ in range(5))


def useful_flops(shape: Shape) -> float:
    """The operations that annlang's way of training needs, leaving out padding, draws and eigenvectors."""
    (samples, width), outputs, unit = shape.inputs.shape, shape.targets.shape[1], 25  # a logistic unit and its slope
    updates = shape.seats.size * shape.epochs
    if not shape.hidden:
        return updates * outputs * (4 * (width + 1) + unit)
    # A weight costs 2 operations in the sum and 4 in its update; the Gram matrix and the axes are paid for once.
    weights = shape.hidden * (samples + 1) + outputs * (shape.hidden + 1)
    return updates * (6 * weights + unit * (shape.hidden + outputs)) + 3 * samples**2 * width


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--cores", type=int, default=available_cores())
    parser.add_argument("--avx2", action="store_true", help="hold annlang and its peers to AVX2, as on most laptops")
    arguments = parser.parse_args()
    if arguments.avx2 and not AVX2.items() <= os.environ.items():
        raise SystemExit(subprocess.call([sys.executable, *sys.argv], env=os.environ | AVX2))
    cores = arguments.cores
    installed = [peer for peer in arguments.peers if importlib.util.find_spec(peer)]
    for peer in arguments.peers:
        version = importlib.import_module(peer).__version__ if peer in installed else "is not installed: skipped"
        print(PEERS[peer], version)

    with Workers(cores) as workers:
        peak = peak_flops(workers, cores)
    print(f"{processor()[0]}, {LANES} lanes, {cores} cores; arithmetic limit {peak / 1e9:.0f} GFLOP/s in float32")
    for shape in map(make_shape, arguments.shapes):
        with Workers(cores) as workers:
            seconds, error = measure(ours(shape, workers), shape, cores)
        share = useful_flops(shape) / seconds / peak
        print(f"\n{shape.name:14}{'seconds':>9}{'ratio':>8}{'error':>8}")
        print(f"{'annlang':14}{seconds:9.4f}{1:8}{error:8.1%}  {share:.0%} of the arithmetic limit", flush=True)
        for peer in installed:
            attempt = importlib.import_module(f"peers.with_{peer}").prepare(shape, cores)
            theirs, error = measure(attempt, shape, cores)
            note = ""
            if attempt.models < len(shape.seats):
                theirs *= len(shape.seats) / attempt.models / cores
                note = f"  scaled up from {attempt.models} of the models, and divided by {cores} cores"
            print(f"{PEERS[peer]:14}{theirs:9.4f}{theirs / seconds:8.1f}{error:8.1%}{note}", flush=True)


if __name__ == "__main__":
    main()
