"""Reading a folder of per-sample files against a pandas loop, and the cost of more cohorts. The data is simulated.

python benchmarks/folders.py [FILES] [GENES]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import numpy as np
import pandas as pd
from measuring import heading, row, simulated

from annlang.language.registry import default_registry
from annlang.plugin import ReadOptions
from annlang.reading import CohortSource, open_cohorts, open_data

DISTINCT_FILES = 20  # the others are links to these, which spares the disk
FORMS = {
    "HTSeq": ("", "{gene}\t{count:.0f}\n"),
    "salmon": ("Name\tLength\tEffectiveLength\tTPM\tNumReads\n", "{gene}\t1657\t1532.750\t{share:.6f}\t{count:.3f}\n"),
}


def write_folder(folder: Path, tool: str, files: int, genes: int) -> None:
    header, line = FORMS[tool]
    random = np.random.default_rng(0)
    ids = [f"ENSG{number:011d}.{number % 13}" for number in range(genes)]
    for number in range(files):
        path = folder / f"P{number:04d}.tsv"
        if number >= DISTINCT_FILES:
            path.hardlink_to(folder / f"P{number % DISTINCT_FILES:04d}.tsv")
            continue
        pairs = zip(ids, random.lognormal(3, 3, genes).tolist(), strict=True)
        path.write_text(header + "".join(line.format(gene=g, count=count, share=count / 7) for g, count in pairs))


def with_annlang(folder: Path, tool: str) -> np.ndarray:
    return open_data(folder, default_registry(), ReadOptions()).matrix


def with_pandas(folder: Path, tool: str) -> np.ndarray:
    header, columns = (0, [0, 4]) if tool == "salmon" else (None, [0, 1])
    tables = [pd.read_table(path, header=header, index_col=0, usecols=columns) for path in sorted(folder.iterdir())]
    return pd.concat(tables, axis=1).to_numpy().T


def cost(read: Callable[[Path, str], np.ndarray], folder: Path, tool: str) -> tuple[float, float, float]:
    """Seconds of CPU, the growth of the peak memory as a multiple of the matrix, and the sum of the values."""
    default_registry().readers  # noqa: B018 (loads the plugins)
    before, started = getrusage(RUSAGE_SELF).ru_maxrss, time.process_time()
    matrix = read(folder, tool)
    grown = (getrusage(RUSAGE_SELF).ru_maxrss - before) * (1 if sys.platform == "darwin" else 1024)
    return time.process_time() - started, grown / matrix.nbytes, float(matrix.sum())


def compare_folders(files: int, genes: int) -> None:
    heading(f"{files:,} files of {genes:,} genes", "annlang", "pandas loop", "Times as fast", "Memory", "In pandas")
    for tool in FORMS:
        with tempfile.TemporaryDirectory() as name:
            write_folder(Path(name), tool, files, genes)
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
                own, peer = (pool.submit(cost, read, Path(name), tool).result() for read in (with_annlang, with_pandas))
        assert np.isclose(own[2], peer[2])
        row([tool, f"{own[0]:.1f} s", f"{peer[0]:.1f} s", f"{peer[0] / own[0]:.1f}", f"{own[1]:.2f}", f"{peer[1]:.2f}"])


def compare_cohorts(samples: int = 100, genes: int = 5_000) -> None:
    heading(f"Cohorts of {samples} samples and {genes:,} genes", "Seconds of CPU", "Against the first")
    with tempfile.TemporaryDirectory() as name:
        matrix, labels = simulated(30 * samples, genes)
        sources = [CohortSource(f"c{number}", Path(name, f"{number}.csv")) for number in range(30)]
        for number, source in enumerate(sources):
            matrix[number * samples :][:samples].T.to_csv(source.data, index_label="gene", float_format="%.4f")
        times = []
        for count in (1, 3, 30):  # the first only loads the libraries
            labels[: count * samples].to_csv(sheet := Path(name, "samples.csv"))
            started = time.process_time()
            open_cohorts(sources[:count], default_registry(), labels=sheet)
            times.append(time.process_time() - started)
            if count > 1:
                row([count, f"{times[-1]:.2f}", f"{times[-1] / times[1]:.1f}"])


if __name__ == "__main__":
    sizes = [*map(int, sys.argv[1:]), *(1_000, 60_000)[len(sys.argv) - 1 :]]
    compare_folders(*sizes)
    compare_cohorts()
