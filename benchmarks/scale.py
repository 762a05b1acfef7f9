"""How a validated study's time and memory grow with genes and samples, and what a second worker gives."""

import argparse
import tempfile
from pathlib import Path

from measuring import command, full_sheet, heading, row, simulated, write_files

from annlang.language.registry import default_registry

SIZES = [(2_000, 20_000), (2_000, 2_000), (500, 20_000)]  # samples, genes
WORKER_STUDIES = {
    "Khan's gene ladder": [str(Path(__file__).resolve().parents[1] / "studies/khan-diagnosis.study")],
    "The first study, `permute 49`": [
        "-e",
        "data khan; permute 49; encode 3bit; roundrobin 10 x2; differentiate top 25% agree 4; retrain hidden 6",
    ],
}


EVERY_FEATURE = {
    "Classes": "labels column case; backend discriminant; calibrate; threshold sensitivity 90%; reject 95%",
    "Survival": "target survival time event",
}
FOR_EVERY_TARGET = (
    "validate by site; covariates age; align by site; panel 20 alone; roundrobin 5 x4; "
    "curve genes 2, 5, 10, 20, 40; curve samples 25%, 50%, 75%"
)


def every_feature(folder: Path) -> None:
    files = []
    for genes, cohorts in ((20_000, 3), (2_000, 3), (20_000, 30)):
        matrix, labels = simulated(2_000, genes)
        files.append(write_files(matrix, full_sheet(matrix, labels, cohorts), folder / f"{genes}-{cohorts}"))
    heading("Every feature", "20,000 x 2,000: seconds", "GB", "10 times the genes costs", "10 times the cohorts costs")
    for name, own in EVERY_FEATURE.items():
        study = ["run", "-e", f"{own}; {FOR_EVERY_TARGET}", "--out", folder / "out"]
        full, fewer, more = (command(*study, *arguments) for arguments in files)
        ratios = f"{full.seconds / fewer.seconds:.1f}x", f"{more.seconds / full.seconds:.1f}x"
        row([name, f"{full.seconds:.0f}", f"{max(full.gigabytes, more.gigabytes):.1f}", *ratios])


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
    declared = [entry.declaration for entry in default_registry().entries("backend")]
    every = [backend.word for backend in declared if "classes" in backend.targets]
    parser.add_argument("--backends", nargs="*", default=every)
    backends = parser.parse_args().backends
    with tempfile.TemporaryDirectory() as folder:
        every_feature(Path(folder))
        workers(Path(folder))
        if backends:
            growth(backends, Path(folder))


if __name__ == "__main__":
    main()
