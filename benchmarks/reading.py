"""Time and memory of reading a table, as ratios to pandas.read_csv in the same run.

    python benchmarks/reading.py [--scale 0.1]

Each read has a process of its own. Time is the least CPU time of three reads, without imports; memory is what the
read adds at its peak, as a multiple of the matrix in double precision. It needs Linux or macOS.
"""

import argparse
import gzip
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Case:
    name: str
    rows: int
    columns: int
    corner: str = "gene"
    counts: bool = False
    missing: str | None = None  # how one cell in twenty is written
    separator: str = "\t"
    decimal: str = "."
    ending: str = "tsv"
    long: bool = False  # a row for each value, which pandas pivots


CASES = (
    Case("20,000 x 2,000 decimals", 20_000, 2_000),
    Case("20,000 x 2,000 counts", 20_000, 2_000, counts=True),
    Case("20,000 x 2,000, 5% NA", 20_000, 2_000, missing="NA"),
    Case("20,000 x 2,000, 5% blank", 20_000, 2_000, missing=""),
    Case("20,000 x 500, gzip", 20_000, 500, ending="tsv.gz"),
    Case("20,000 x 500, decimal commas", 20_000, 500, separator=";", decimal=","),
    Case("60,000 x 12 counts", 60_000, 12, counts=True),
    Case("200 x 60,000, samples in rows", 200, 60_000, corner="sample"),
    Case("5,000 x 200, long form", 5_000, 200, long=True),
)


def lines(case: Case, rows: int) -> Iterator[str]:
    random = np.random.default_rng(0)
    down, across = ("gene", "sample") if case.corner == "gene" else ("sample", "gene")
    pool = random.lognormal(3, 2, 100_000)
    cells = np.array([f"{value:.0f}" if case.counts else f"{np.log2(value):.4f}" for value in pool], dtype=object)
    if case.missing is not None:
        cells[::20] = case.missing
    if case.long:
        yield "sample\tgene\tvalue\n"
        for column in range(case.columns):
            yield from (f"sample{column}\tgene{row}\t{cell}\n" for row, cell in enumerate(random.choice(cells, rows)))
        return
    yield case.separator.join([down, *(f"{across}{column}" for column in range(case.columns))]) + "\n"
    for row in range(rows):
        yield (
            case.separator.join([f"{down}{row}", *random.choice(cells, case.columns)]).replace(".", case.decimal) + "\n"
        )


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(reader: str, case: Case, path: Path) -> tuple[float, int, float]:
    """Seconds, bytes, and the sum of the values."""
    import pandas as pd

    import annlang

    (small := path.with_name("small.csv")).write_text("gene,S1,S2\nTP53,1.5,2\nMYC,3,4\n")
    annlang.read(small)  # loads the plugins and the libraries
    memory, start = peak_bytes(), time.process_time()
    if reader == "annlang":
        values = annlang.read(path).matrix
    elif case.long:
        values = pd.read_csv(path, sep=case.separator).pivot(index="sample", columns="gene", values="value")
    else:
        values = pd.read_csv(path, sep=case.separator, decimal=case.decimal, index_col=0)
    return time.process_time() - start, peak_bytes() - memory, float(np.nansum(np.asarray(values)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Read tables with annlang and with pandas.")
    parser.add_argument("--scale", type=float, default=1, help="the share of each table's rows to use")
    scale = parser.parse_args().scale
    print(f"{'table':32}{'annlang':>9}{'pandas':>9}{'ratio':>7}{'memory':>8}{'pandas':>8}")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for case in CASES:
            path, rows = Path(folder) / f"table.{case.ending}", round(case.rows * scale)
            with gzip.open(path, "wt", 1) if path.suffix == ".gz" else path.open("w") as file:
                file.writelines(lines(case, rows))
            runs = [pool.submit(measure, reader, case, path).result() for reader in ["annlang", "pandas"] * 3]
            ours, theirs = min(runs[::2]), min(runs[1::2])
            assert np.isclose(ours[2], theirs[2], rtol=1e-9), "the two read different values"
            matrix = 8 * rows * case.columns
            print(
                f"{case.name:32}{ours[0]:8.2f}s{theirs[0]:8.2f}s{ours[0] / theirs[0]:7.2f}"
                f"{ours[1] / matrix:7.1f}x{theirs[1] / matrix:7.1f}x"
            )


if __name__ == "__main__":
    main()
