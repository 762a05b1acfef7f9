"""How a validated study's time and memory grow with genes and samples, and what a second worker gives."""

import argparse
import tempfile
from pathlib import Path

from measuring import command, heading, row, simulated, write_files

from annlang.registry import default_registry

SIZES = [(2_000, 20_000), (2_000, 2_000), (500, 20_000)]  # samples, genes
WORKER_STUDIES = {
    "Khan's gene ladder": [str(Path(__file__).resolve().parents[1] / "studies/khan-diagnosis.study")],
    "The first study, `permute 49`": [
        "-e",
        "data khan; permute 49; encode 3bit; roundrobin 10 x2; differentiate top 25% agree 4; retrain hidden 6",
    ],
}


def growth(backends: list[str], folder: Path) -> None:
    files = [write_files(*simulated(*size), folder / str(size)) for size in SIZES]
    heading(
        "`roundrobin 5` with", "20,000 x 2,000: seconds", "GB", "10 times the genes costs", "4 times the samples costs"
    )
    for backend in backends:
        study = ["run", "-e", f"backend {backend}; roundrobin 5", "--out", folder / "out", "--no-report"]
        command(*study, "--data", "khan")  # compiles
        full, fewer_genes, fewer_samples = (command(*study, *arguments) for arguments in files)
        ratios = (f"{full.seconds / smaller.seconds:.1f}x" for smaller in (fewer_genes, fewer_samples))
        row([f"`{backend}`", f"{full.seconds:.0f}", f"{full.gigabytes:.1f}", *ratios])


def workers(folder: Path) -> None:
    heading("Whole process", "One worker: seconds", "Two workers", "Speed-up", "Same predictions.csv")
    for name, study in WORKER_STUDIES.items():
        one, two = (
            min(command("run", *study, "--jobs", jobs, "--out", folder / jobs, "--no-report").seconds for _ in range(2))
            for jobs in "12"
        )
        same = (folder / "1/predictions.csv").read_bytes() == (folder / "2/predictions.csv").read_bytes()
        row([name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", "yes" if same else "NO"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    every = [entry.declaration.word for entry in default_registry().entries("backend")]
    parser.add_argument("--backends", nargs="*", default=every)
    backends = parser.parse_args().backends
    with tempfile.TemporaryDirectory() as folder:
        workers(Path(folder))
        if backends:
            growth(backends, Path(folder))


if __name__ == "__main__":
    main()
