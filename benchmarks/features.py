"""What each feature costs, and how that grows with ten times the samples or the genes. The data is simulated.

python benchmarks/features.py [--only TEXT ...] [--python] [--samples 100] [--genes 5000]

Times are CPU seconds with one worker. The reference is scikit-learn's 10-fold cross-validation of scaling, an F-test
and logistic regression on the same matrix. Growth is measured through Python, where no start-up hides it.
reading.py and formats.py set the readers beside pandas.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import as_users_have_it, command, full_sheet, heading, row, seconds, simulated, write_files
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import annlang
from annlang.language.registry import default_registry

LOOP = "validate 10"  # stated, as the default has fewer repeats on more samples
CHEAP = f"ftest keep 20; backend centroid; roundrobin 5; {LOOP}"
RECIPE = "panel 20; backend discriminant; roundrobin 5 x4"
PANEL = f"labels column case; {RECIPE}; {LOOP}"
SURVIVAL = f"target survival time event; panel 10; roundrobin 5; {LOOP}"
NUMBER = f"target number level; panel 10; roundrobin 5; {LOOP}"
ALIGNED = f"labels column case; align by site; {RECIPE}; validate by site; calibrate"
TARGETS = {"classes": f"{PANEL}; calibrate", "survival": f"{SURVIVAL}; covariates age", "number": NUMBER}

ON_COUNTS = ["log2 plus 1", "normalize cpm", "normalize tmm", "normalize quantile", "filter detected above 50%"]
ON_LOGS = ["normalize median", "normalize zscore", "center", "scale", "impute", "filter variance keep 1000"]
ENCODERS = [entry.declaration.word for entry in default_registry().entries("encoder")]
BACKENDS = [
    entry.declaration.word for entry in default_registry().entries("backend") if "classes" in entry.declaration.targets
]
STUDIES = {
    "`ftest keep 20`": CHEAP,
    **{f"`{word}`": f"{word}; {CHEAP}" for word in ON_COUNTS + ON_LOGS},
    **{f"`encode {word}`": f"encode {word}; backend centroid; roundrobin 5; {LOOP}" for word in ENCODERS},
    **{f"`backend {word}`": f"backend {word}; roundrobin 5; {LOOP}" for word in BACKENDS},
    "`sensitivity keep 20`": f"backend committee; roundrobin 5; sensitivity keep 20; retrain; {LOOP}",
    "`differentiate keep 20`": f"roundrobin 5; differentiate keep 20; retrain; {LOOP}",
    "`panel 20`, with its substitutes": PANEL,
    "`panel 20 alone`": PANEL.replace("panel 20", "panel 20 alone"),
    "The default repeats": f"labels column case; {RECIPE}",
    "The list `panel 5, 10, 20, 40`": PANEL.replace("panel 20", "panel 5, 10, 20, 40"),
    "`curve genes`": f"{PANEL}; curve genes 2, 5, 10, 20, 40",
    "`curve samples`": f"{PANEL}; curve samples 25%, 50%, 75%",
    "`calibrate`": f"{PANEL}; calibrate",
    "`threshold`": f"{PANEL}; threshold sensitivity 90%",
    "`covariates`": f"{PANEL}; covariates age",
    "`align`, by three cohorts": ALIGNED,
    "`against random 100`": f"{PANEL}; against random 100",
    "`against` a GMT file of 50 sets": f'{PANEL}; against "SETS"',
    "`subgroups`": f"{PANEL}; subgroups site, age",
    "`target survival`": SURVIVAL,
    "`target number`": NUMBER,
    "`permute 9`": f"permute 9; {CHEAP}",
}


class Work(NamedTuple):
    in_python: Callable[[], object] | None
    arguments: Sequence[object]  # of the command


class Study:
    """Data of one size, in memory and in files, and the work that each feature does on it."""

    def __init__(self, samples: int, genes: int, folder: Path) -> None:
        self.logs, labels = simulated(samples, genes)
        self.sheet, self.folder, self.out = full_sheet(self.logs, labels, 3), folder, folder / "out"
        self.counts = np.round(50 * 2**self.logs)
        self.log_files = write_files(self.logs, self.sheet, folder / "logs")
        self.count_files = write_files(self.counts, self.sheet, folder / "counts")
        random = np.random.default_rng(0)
        sets = ("\t".join([f"set{one}", "", *random.choice(self.logs.columns, 100, False)]) for one in range(50))
        (folder / "sets.gmt").write_text("\n".join(sets))
        self.finished = cache(self._finished)

    def _finished(self, study: str) -> Path:
        folder = self.folder / f"run{self.finished.cache_info().misses}"
        annlang.run(study, self.logs, labels=self.sheet, out=folder, report=False, jobs=1)
        return folder

    def reference(self) -> None:
        pipeline = make_pipeline(StandardScaler(), SelectKBest(k=20), LogisticRegression())
        cross_val_score(pipeline, self.logs.to_numpy(), self.sheet["class"], cv=10)

    def run(self, study: str, report: bool = False) -> Work:
        counted = study.startswith(tuple(ON_COUNTS))
        values, files = (self.counts, self.count_files) if counted else (self.logs, self.log_files)
        study = study.replace("SETS", str(self.folder / "sets.gmt"))
        in_python = partial(annlang.run, study, values, labels=self.sheet, out=self.out, report=report, jobs=1)
        options = ["--out", self.out, "--jobs", 1, "--report" if report else "--no-report"]
        return Work(in_python, ["run", "-e", study, *files, *options])

    def predict(self, study: str, samples: int | None = None) -> Work:
        """All samples with their labels, or a few without."""
        model, values = self.finished(study) / "model.annlang", self.logs[:samples]
        labels, files = self.sheet, self.log_files[1:]
        if samples:
            labels, files = None, write_files(values, self.sheet, self.folder / "few")[1:2]
        return Work(lambda: annlang.load_model(model).predict(values, labels=labels), ["predict", model, *files])

    def adapt(self) -> Work:
        model = self.finished(ALIGNED) / "model.annlang"
        return Work(
            lambda: annlang.load_model(model).adapt(self.logs, self.sheet, out=self.folder / "adapted"),
            ["adapt", model, *self.log_files[1:], "--out", self.folder / "adapted"],
        )

    def compare(self, study: str) -> Work:
        """Two runs with the default repeats, which are fewer on more samples."""
        runs = [self.finished(f"filter variance keep {keep}; {study.replace(LOOP, '')}") for keep in (200, 300)]
        return Work(lambda: annlang.compare(*runs).summary, ["compare", *runs])

    def size(self, study: str) -> Work:
        return Work(None, ["size", self.finished(study)])

    def read(self, file: str | Path) -> Work:
        return Work(partial(annlang.read, file), ["inspect", file])

    def long_table(self) -> Work:
        """Of a fifth of the genes, as a proteomics report has them."""
        values = self.logs.iloc[:, ::5].rename_axis(columns="gene").stack().rename("value")
        values.to_csv(self.folder / "long.csv", float_format="%.4f")
        return self.read(self.folder / "long.csv")

    def plates(self) -> Work:
        """As QuantStudio exports them, with three wells for each sample and for one gene in 200."""
        cycles = (25 - self.logs.iloc[:, ::200]).rename_axis(index="Sample Name", columns="Target Name")
        wells = cycles.stack().repeat(3).rename("CT").reset_index().assign(Task="UNKNOWN")
        wells.insert(0, "Well", wells.index % 384 + 1)
        (folder := self.folder / "plates").mkdir(exist_ok=True)
        for plate, own in wells.groupby(wells.index // 384):
            own.to_csv(folder / f"plate{plate}.csv", index=False, float_format="%.3f")
        return self.read(folder)


FEATURES: dict[str, Callable[[Study], Work]] = {
    **{name: partial(Study.run, study=study) for name, study in STUDIES.items()},
    **{f"With the report, {kind}": partial(Study.run, study=study, report=True) for kind, study in TARGETS.items()},
    "`predict`, a dozen samples": partial(Study.predict, study=PANEL, samples=12),
    **{f"`predict` with labels, {kind}": partial(Study.predict, study=study) for kind, study in TARGETS.items()},
    "`adapt`": Study.adapt,
    **{f"`compare`, {kind}": partial(Study.compare, study=study) for kind, study in TARGETS.items()},
    **{f"`size`, {kind}": partial(Study.size, study=study) for kind, study in TARGETS.items()},
    "Reading a table": lambda study: study.read(study.log_files[1]),
    "Reading a long table": Study.long_table,
    "Reading qPCR plates": Study.plates,
}


def cells(works: list[Work], reference: float, with_commands: bool) -> list[str]:
    found = [""] * 4
    if all(work.in_python for work in works):
        usual = seconds(works[0].in_python, 2, time.process_time)  # the first loads and compiles
        larger = (seconds(work.in_python, 1, time.process_time) for work in works[1:])
        found = [f"{usual:.2f}", f"{usual / reference:.1f}", *(f"{taken / usual:.1f}" for taken in larger)]
    costs = [command(*work.arguments) for work in works[:2]] if with_commands else []
    return [*found, *(f"{cost.cpu_seconds:.1f} s, {cost.gigabytes:.2f} GB" for cost in costs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=[""], help="the features whose name holds one of these texts")
    parser.add_argument("--python", action="store_true", help="leave out the commands")
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--genes", type=int, default=5_000)
    options = parser.parse_args()
    sizes = [(options.samples * down, options.genes * across) for down, across in ((1, 1), (10, 1), (1, 10))]
    with as_users_have_it() as folder, threadpool_limits(1):
        studies = [Study(*size, folder / str(number)) for number, size in enumerate(sizes)]
        reference = seconds(studies[0].reference, 3, time.process_time)
        growth = ["10 times the samples", "10 times the genes"]
        heading("Feature", "Python: seconds", "Times the reference", *growth, "Command", growth[0])
        larger = (f"{seconds(study.reference, 1, time.process_time) / reference:.1f}" for study in studies[1:])
        row(["The reference", f"{reference:.2f}", "1.0", *larger])
        for name, feature in FEATURES.items():
            if any(text in name for text in options.only):
                row([name, *cells([feature(study) for study in studies], reference, not options.python)])


if __name__ == "__main__":
    main()
