"""Where this machine runs the folds. The final fit shows how long one takes, and the choice never changes a result.

Slow fits spend their time in kernels, and go to threads. Quick ones spend it in short calls to numpy, where threads
only queue for the GIL. They go to forked processes where that is safe, and otherwise run one at a time.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, wait

from annlang.engine import machine
from annlang.engine.folds import Fold, FoldResult, Job, run_fold
from annlang.engine.workers import Workers, as_finished
from annlang.plugin import Mistake

QUICK, TOO_QUICK_FOR_THREADS = 0.5, 0.04  # seconds for one fit
WORTH_A_PROCESS = 0.2  # seconds of work
PATIENCE = 0.01  # seconds that the folds wait for the final fit, for each of them

_job: Job  # in a worker, which inherits it with no copy


def run_here(
    job: Job, folds: Iterable[Fold], fits: int, final: Future, workers: Workers, room: int
) -> Generator[tuple[Fold, FoldResult], None, None]:
    """The `final` fit has just begun. It is one of the `fits`, of which memory has `room` for so many at once."""
    started = time.perf_counter()
    wait([final], None if room < workers.threads else min(QUICK, fits * PATIENCE))
    seconds = time.perf_counter() - started
    if final.done():
        final.result()
    count = min(workers.threads, room, int(fits * seconds / WORTH_A_PROCESS))
    if final.done() and seconds < QUICK and count > 1 and _can_fork():
        workers.retire()
        yield from _run_in_processes(job, folds, count)
    else:
        yield from workers.run(job, folds, 1 if final.done() and seconds < TOO_QUICK_FOR_THREADS else room)


def _can_fork() -> bool:
    """macOS's own libraries do not survive a fork, Windows has none, and Python's queues need shared memory."""
    return machine.is_command and sys.platform == "linux" and os.access("/dev/shm", os.W_OK)


def _run_in_processes(job: Job, folds: Iterable[Fold], count: int) -> Iterator[tuple[Fold, FoldResult]]:
    """No other thread may be running. Closing the generator ends the workers."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _begin, (job,))
    try:
        # The first task forks all workers. They inherit this mask, so that Ctrl-C reaches only the command.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            pool.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield from as_finished(folds, lambda fold: pool.submit(_run_fold, fold), 4 * count)
    except BrokenProcessPool as error:
        raise Mistake("A worker was killed, perhaps for want of memory.", "Use fewer `--jobs`.") from error
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        pool.shutdown()


def _begin(job: Job) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
    os._exit(1)


def _run_fold(fold: Fold) -> FoldResult:
    return run_fold(_job, fold)
