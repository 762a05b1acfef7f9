"""Fits side by side in threads, since the kernels release the GIL."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from annlang.engine.folds import Fold, FoldResult, Job, run_fold


class Workers:
    """Runs whole fits side by side, and lends the threads that are left over to the fits that still run."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="annlang")
        self._fits: set[Future] = set()
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        # One BLAS thread also makes sums add up in one order, whatever the number of workers.
        self._blas = threadpool_limits(1)
        # Once it has freed so large a block, glibc keeps smaller ones for reuse: no page faults anew in each fold.
        np.empty(31 * 2**20, np.uint8)
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._blas.restore_original_limits()

    def stop(self) -> None:
        """Make every fit give up at its next piece of work."""
        self._stop.set()

    def retire(self) -> None:
        """Wait for the fits under way, and end the threads."""
        self._pool.shutdown()

    def start(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Begin a whole fit. The function is also given `parallel_map`."""
        future = self._pool.submit(function, *arguments, parallel_map=self.map)
        self._fits.add(future)
        future.add_done_callback(self._fits.discard)
        return future

    def run(self, job: Job, folds: Iterable[Fold], fits_at_once: int) -> Iterator[tuple[Fold, FoldResult]]:
        """Results as they finish. Where memory is no limit, folds queue up so that no thread ever waits."""
        window = 2 * self.threads if fits_at_once >= self.threads else fits_at_once
        return as_finished(folds, lambda fold: self.start(run_fold, job, fold), window)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        pieces = list(items)
        results = [None] * len(pieces)
        waiting = enumerate(pieces)

        def work() -> None:
            for position, piece in waiting:
                if self._stop.is_set():
                    raise CancelledError
                results[position] = function(piece)

        idle = self.threads - max(1, len(self._fits))
        assistants = [self._pool.submit(work) for _ in range(min(idle, len(pieces) - 1))]
        work()
        for assistant in assistants:
            if not assistant.cancel():
                assistant.result()
        return results


def as_finished(folds: Iterable[Fold], submit: Callable[[Fold], Any], window: int) -> Iterator[tuple[Fold, FoldResult]]:
    """Keeps only a window of folds in flight, as a permutation test can have a million. `submit` gives a future."""
    waiting = iter(folds)
    running: dict[Any, Fold] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    while True:
        for fold in islice(waiting, window - len(running)):
            future = submit(fold)
            running[future] = fold
            future.add_done_callback(finished.put)
        if not running:
            return
        try:
            future = finished.get(timeout=0.2)  # on Windows, only a timed wait sees Ctrl-C
        except Empty:
            continue
        yield running.pop(future), future.result()
