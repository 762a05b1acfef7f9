"""The whole validated Khan study as a process, beside the same protocol in scikit-learn.

scikit-learn would take too long, so a few of its models are timed and scaled up, as if it used every core perfectly
and spent nothing on starting, PCA, ranking genes or writing results.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from measuring import command, heading, row, seconds
from peers import Shape, with_sklearn
from sklearn.decomposition import PCA

import annlang
from annlang.engine.machine import available_cores

STUDY = (
    "data khan; holdout by split test; backend committee; roundrobin 3 x1250; sensitivity keep 96; retrain; reject 95%"
)


def peer_seconds_per_model() -> tuple[float, int]:
    khan = annlang.read("khan")
    training = np.array(khan.sample_annotations["split"]) == "train"
    labels = np.unique(np.array(khan.sample_annotations["class"])[training], return_inverse=True)[1]
    scores = PCA(10, random_state=0).fit_transform(khan.matrix[training])
    # An outer fold leaves 55 of the 63 samples, and a model gets two thirds of those.
    seats = np.random.default_rng(0).permuted(np.tile(np.arange(63), (3750, 1)), axis=1)[:, :37]
    attempt = with_sklearn.prepare(Shape("khan", scores / scores[:, 0].std(), labels, 4, seats, 0, 100), 1)
    return seconds(attempt.train, 3) / attempt.models, attempt.models


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours = {
            name: min(command("run", "-e", STUDY, "--out", folder, *options).seconds for _ in range(3))
            for name, options in [("with figures and report", []), ("`--no-report`", ["--no-report"])]
        }
        summary = json.loads(Path(folder, "results.json").read_text())
    models = sum(stage["models"] for stage in summary["stages"]) * (1 + summary["validation"]["folds"])
    each, timed = peer_seconds_per_model()
    peer = each * models / available_cores()
    print(f"Peer: {each * 1e3:.1f} ms a model ({timed} timed) x {models:,} / {available_cores()} cores = {peer:.0f} s")
    heading("annlang run", "Seconds", "Times as fast as scikit-learn")
    for name, taken in ours.items():
        row([name, f"{taken:.2f}", f"{peer / taken:.0f}"])


if __name__ == "__main__":
    main()
