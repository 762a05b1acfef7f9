"""The same folds on a Dask cluster."""

import logging
import pickle
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from threadpoolctl import threadpool_limits

from annlang.engine.folds import Fold, FoldResult, Job, run_fold
from annlang.engine.workers import as_finished
from annlang.plugin import Mistake

_PATIENCE = 10  # seconds to reach the scheduler
_FOLDS_IN_FLIGHT = 2_000


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        hint = "Run `pip install distributed`."
        raise Mistake("`--scheduler` needs Dask.", hint) from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a traceback for a lost scheduler
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        hint = "Start one with `dask scheduler`, and give the address that it prints."
        raise Mistake(f"No Dask scheduler answers at {address}.", hint) from error
    with client:
        if not client.nthreads():
            logging.getLogger("annlang").warning("Waiting for a Dask worker to join %s.", address)
        yield client


def run_on_cluster(client: Any, job: Job, folds: Iterable[Fold], versions: dict) -> Iterator[tuple[Fold, FoldResult]]:
    from distributed import CancelledError, KilledWorker

    # A task's result and not scattered data: the scheduler can then restore it after losing every worker.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_receive, pickle.dumps(job), versions, pure=False)
    try:
        yield from as_finished(
            folds, lambda fold: client.submit(_run_fold_alone, shared, fold, pure=False), _FOLDS_IN_FLIGHT
        )
    except CancelledError as error:
        raise Mistake("The Dask scheduler went away.", "Run the study again; `permute` resumes.") from error
    except KilledWorker as error:
        raise Mistake("Dask workers keep dying on one fold.", "Give each worker more memory.") from error


def _receive(message: bytes, versions: dict[str, str]) -> Job:
    for distribution, wanted in versions.items():
        try:
            found = version(distribution)
        except PackageNotFoundError:
            found = "none"
        if found != wanted:
            raise Mistake(f"A Dask worker has {distribution} {found}, not {wanted}.", "Install the same there.")
    return pickle.loads(message)


def _run_fold_alone(job: Job, fold: Fold) -> FoldResult:
    threadpool_limits(1)
    return run_fold(job, fold)
