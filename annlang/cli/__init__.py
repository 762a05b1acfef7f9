"""The `annlang` command."""

import gc
import os
import signal
import sys
import threading

INTERRUPTED = 130


def main() -> None:
    gc.set_threshold(1_000_000)  # imports make many objects and no garbage, and fits make no cycles
    # Before NumPy loads: the engine runs its own threads, and BLAS would start one more for each core.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # how a cluster's scheduler ends a job
    try:
        status = _status()
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        print("Interrupted. Earlier results are untouched.", file=sys.stderr)
    if status and threading.active_count() > 1:
        # An ordinary exit would wait for workers that are deep in compiled code.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()  # spares the exit a sweep of all that was imported
    sys.exit(status)


def _status() -> int:
    from annlang.cli.app import app
    from annlang.engine import machine
    from annlang.output.console import console, show_mistake
    from annlang.plugin import Mistake
    from annlang.plugin.guard import PluginFault

    machine.is_command = True
    try:
        app()
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except Mistake as mistake:
        show_mistake(mistake, console(stderr=True))
        return 1 if isinstance(mistake, PluginFault) else 2
    except OSError as error:
        show_mistake(Mistake(f"{error.filename or 'A file'}: {error.strerror or error}."), console(stderr=True))
        return 1
    except MemoryError:
        hint = "Use fewer `--jobs`, genes or models."
        show_mistake(Mistake("The machine ran out of memory.", hint), console(stderr=True))
        return 1
    return 0
