"""The time and memory of very large studies, and what a second worker gives. features.py shows how they grow."""

import argparse
from pathlib import Path

from measuring import as_users_have_it, command, full_sheet, heading, row, simulated, write_files

from annlang.language.registry import default_registry

SAMPLES, GENES = 2_000, 20_000
WORKER_STUDIES = {
    "`panel 20`, `permute 49`": ["-e", "data khan; panel 20; backend discriminant; roundrobin 5 x4; permute 49"],
    "Khan's gene ladder": [str(Path(__file__).resolve().parents[1] / "studies/khan-diagnosis.study")],
    "Networks, `permute 49`": [
        "-e",
        "data khan; permute 49; encode 3bit; roundrobin 10 x2; differentiate top 25% agree 4; retrain hidden 6",
    ],
}
EVERY_FEATURE = {
    "classes": "labels column case; backend discriminant; calibrate; threshold sensitivity 90%; reject 95%",
    "survival": "target survival time event",
}
FOR_EVERY_TARGET = (
    "validate by site; covariates age; align by site; panel 20 alone; roundrobin 5 x4; "
    "curve genes 2, 5, 10, 20, 40; curve samples 25%, 50%, 75%"
)


def files_of(samples: int, genes: int, cohorts: int, folder: Path) -> list[str]:
    matrix, labels = simulated(samples, genes)
    return [*write_files(matrix, full_sheet(matrix, labels, cohorts), folder), "--out", str(folder / "out")]


def large_studies(backends: list[str], folder: Path) -> None:
    files = files_of(SAMPLES, GENES, 3, folder)
    studies = {f"Every feature, {name}": f"{own}; {FOR_EVERY_TARGET}" for name, own in EVERY_FEATURE.items()}
    for backend in backends:
        study = studies[f"`backend {backend}` on all genes"] = f"backend {backend}; roundrobin 5; validate 10"
        command("run", "-e", f"data khan; {study}", "--out", folder / "out")  # compiles
    heading(f"{SAMPLES:,} samples x {GENES:,} genes", "Seconds", "GB")
    for name, study in studies.items():
        cost = command("run", "-e", study, *files)
        row([name, f"{cost.seconds:.0f}", f"{cost.gigabytes:.1f}"])


def more_cohorts(folder: Path) -> None:
    """Each cohort is an outer fold. With `calibrate` or `threshold`, each fold also adapts to every other cohort."""
    files = [files_of(SAMPLES // 2, GENES // 10, cohorts, folder / str(cohorts)) for cohorts in (3, 30)]
    heading("Every feature", "3 cohorts: CPU seconds", "30 cohorts")
    for name, own in EVERY_FEATURE.items():
        costs = (command("run", "-e", f"{own}; {FOR_EVERY_TARGET}", *arguments) for arguments in files)
        row([name, *(f"{cost.cpu_seconds:.1f}" for cost in costs)])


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
    with as_users_have_it() as folder:
        workers(folder)
        large_studies(backends, folder)
        more_cohorts(folder)


if __name__ == "__main__":
    main()
