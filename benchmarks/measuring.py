"""What the whole-product benchmarks share: simulated data, and the cost of a process."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

AVX2 = {  # each library reads its own setting as it loads
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "+avx2",
    "NPY_ENABLE_CPU_FEATURES": "X86_V3",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def simulated(samples: int, genes: int, classes: int = 3) -> tuple[pd.DataFrame, pd.Series]:
    """Log ratios with ten hidden factors, and a faint signal in one gene of a hundred."""
    random = np.random.default_rng(0)
    labels = np.arange(samples) % classes
    values = random.standard_normal((samples, genes), np.float32)
    values += random.standard_normal((samples, 10), np.float32) @ random.standard_normal((10, genes), np.float32) / 5
    values[:, ::100] += random.normal(0, 0.5, (classes, len(values[0, ::100])))[labels]
    ids = pd.Index([f"s{row}" for row in range(samples)], name="sample")
    matrix = pd.DataFrame(values, ids, [f"g{column}" for column in range(genes)])
    return matrix, pd.Series([f"class{label}" for label in labels], ids, name="class")


def full_sheet(matrix: pd.DataFrame, labels: pd.Series, cohorts: int = 2) -> pd.DataFrame:
    """The classes, two of them merged, and a column for each other feature."""
    random, count = np.random.default_rng(1), len(labels)
    level = matrix.iloc[:, :500:100].sum(axis=1) / 3
    return labels.to_frame().assign(
        case=np.where(labels == labels.iloc[0], "yes", "no"),
        level=level + random.normal(size=count),
        time=random.exponential(np.exp(-level)),
        event=1 * (random.random(count) < 0.7),
        age=random.normal(60, 10, count),
        site=np.arange(count) * cohorts // count,
    )


def write_files(matrix: pd.DataFrame, labels: pd.Series | pd.DataFrame, folder: Path) -> list[str]:
    """The arguments of `annlang run` that name them."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "values.tsv").open("w") as file:
        file.write("\t".join(["gene", *matrix.index]) + "\n")
        line = "%s" + "\t%.5g" * len(matrix) + "\n"
        file.writelines(line % (gene, *row.tolist()) for gene, row in zip(matrix, matrix.to_numpy().T, strict=True))
    labels.to_csv(folder / "samples.csv")
    return ["--data", str(folder / "values.tsv"), "--labels", str(folder / "samples.csv")]


@contextmanager
def as_users_have_it(avx2: bool = False) -> Iterator[Path]:
    """A folder to work in. Commands then find their bytecode compiled, as pip leaves it, whatever this shell says."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
        if avx2 and platform.machine() in ("x86_64", "AMD64"):
            os.environ |= AVX2
        command("run", "-e", "data khan; panel 5; backend discriminant; roundrobin 3", "--out", Path(folder, "out"))
        yield Path(folder)


_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def command(*arguments: object, **environment: str) -> Cost:
    """One `annlang` process, on Linux or macOS. A small process starts it, as it inherits its parent's peak memory."""
    call = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "annlang", *map(str, arguments)]
    process = subprocess.run(call, capture_output=True, text=True, env=os.environ | environment, check=False)
    if process.returncode:
        raise SystemExit(process.stderr)
    taken, cpu_seconds, peak = map(float, process.stdout.split())
    return Cost(taken, cpu_seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024))


def seconds(work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def heading(*cells: str) -> None:
    print()
    row(cells)
    print("|---" * len(cells) + "|")


def row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
