"""Every feature, through Python and through the command, on a small and a large simulated study.

Each time stands beside its ratio to one reference in the same run: scikit-learn's 10-fold cross-validation of
scaling, an F-test and logistic regression on the same matrix. The readers are in reading.py and formats.py.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from measuring import command, full_sheet, heading, row, seconds, simulated, write_files
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import annlang
from annlang.language.registry import default_registry

SIZES = {"small": (60, 2_000), "large": (400, 20_000)}
CHEAP_END = "ftest keep 20; backend centroid; roundrobin 5"
ON_COUNTS = ["log2 plus 1", "normalize cpm", "normalize tmm", "normalize quantile", "filter detected above 50%"]
ON_LOGS = ["normalize median", "normalize zscore", "center", "scale", "impute", "filter variance keep 1000"]
ENCODERS = [entry.declaration.word for entry in default_registry().entries("encoder")]
BACKENDS = [
    entry.declaration.word for entry in default_registry().entries("backend") if "classes" in entry.declaration.targets
]
STUDIES = {
    "ftest keep 20": CHEAP_END,
    **{word: f"{word}; {CHEAP_END}" for word in ON_COUNTS + ON_LOGS},
    **{f"encode {word}": f"encode {word}; backend centroid; roundrobin 5" for word in ENCODERS},
    **{f"backend {word}": f"backend {word}; roundrobin 5" for word in BACKENDS},
    "panel 20": CHEAP_END.replace("ftest keep", "panel"),
    "panel 20 alone": "panel 20 alone; backend discriminant; roundrobin 5",
    "curve genes": "panel 20; backend discriminant; roundrobin 5; curve genes 2, 5, 10, 20, 40",
    "curve samples": "panel 20; backend discriminant; roundrobin 5; curve samples 25%, 50%, 75%",
    "calibrate": "panel 20; backend discriminant; roundrobin 5; calibrate",
    "threshold": "labels column case; panel 20; backend discriminant; roundrobin 5; threshold sensitivity 90%",
    "align": "align by site; panel 20; backend discriminant; roundrobin 5",
    "covariates": "covariates age; panel 20; backend discriminant; roundrobin 5",
    "target survival": "target survival time event; panel 10; roundrobin 5",
    "target number": "target number level; panel 10; roundrobin 5",
    "sensitivity keep 20": "backend committee; roundrobin 5; sensitivity keep 20; retrain",
    "differentiate keep 20": "roundrobin 5; differentiate keep 20; retrain",
    "permute 9": f"permute 9; {CHEAP_END}",
}
Works = dict[str, tuple[Callable[[], object] | None, Callable[[], object]]]  # through Python, and the command


def features(size: tuple[int, int], folder: Path) -> tuple[float, Works]:
    logs, labels = simulated(*size)
    sheet = full_sheet(logs, labels)
    counts = np.round(50 * 2**logs)
    files = {False: write_files(logs, sheet, folder / "logs"), True: write_files(counts, labels, folder / "counts")}
    reference = make_pipeline(StandardScaler(), SelectKBest(k=20), LogisticRegression())
    out, model = folder / "out", folder / "model.annlang"
    works: Works = {
        name: (
            partial(annlang.run, study, counts if name in ON_COUNTS else logs, labels=sheet),
            partial(command, "run", "-e", study, *files[name in ON_COUNTS], "--out", out, "--no-report"),
        )
        for name, study in STUDIES.items()
    }
    works["ftest keep 20, with the report"] = (
        partial(annlang.run, CHEAP_END, logs, labels=labels, out=out),
        partial(command, "run", "-e", CHEAP_END, *files[False], "--out", out),
    )
    annlang.run(STUDIES["sensitivity keep 20"], logs, labels=labels).model.save(model)
    one_sample = write_files(logs[:1], labels[:1], folder / "one")[1]
    for name, frame, file in [("predict, one sample", logs[:1], one_sample), ("predict, all", logs, files[False][1])]:
        works[name] = (
            lambda frame=frame: annlang.load_model(model).predict(frame),
            partial(command, "predict", model, file),
        )
    works["check"] = partial(annlang.check, CHEAP_END), partial(command, "check", "-e", CHEAP_END)
    for name in ("inspect", "new"):
        works[name] = None, partial(command, name, *files[False][1:])
    first = ["run", "-e", STUDIES["differentiate keep 20"], *files[False], "--out", out, "--no-report"]
    works["differentiate keep 20, first run"] = None, partial(command, *first, NUMBA_CACHE_DIR=str(folder / "cache"))
    return seconds(partial(cross_val_score, reference, logs.to_numpy(), labels, cv=10), 3), works


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the features whose name holds this text")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        by_size = [features(size, Path(folder, name)) for name, size in SIZES.items()]
        heading("Seconds (times the reference)", *(f"{name}, {way}" for name in SIZES for way in ("Python", "command")))
        row(["The reference", *(cell for reference, _ in by_size for cell in (f"{reference:.2f}", ""))])
        for name in filter(lambda name: only in name, by_size[0][1]):
            if warm_up := by_size[0][1][name][0]:
                warm_up()
            times = [(work and seconds(work), reference) for reference, works in by_size for work in works[name]]
            row(
                [
                    f"`{name}`",
                    *(f"{taken:.2f} ({taken / reference:.1f})" if taken else "" for taken, reference in times),
                ]
            )


if __name__ == "__main__":
    main()
