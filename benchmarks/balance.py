"""Should `balance` be on by default? Error and balanced error with and without it, on real studies.

Each study is run as it is, and again with its smallest class cut to a quarter of its largest.
panels/studies.py names the public source of each.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import heading, row

import annlang
from annlang.language.registry import default_registry

INTENSITIES, COUNTS = "log2 floor 20; normalize zscore", "normalize cpm; log2 plus 1"
SETS = {
    **dict.fromkeys(["golub", "alon", "singh"], INTENSITIES),
    **dict.fromkeys(["alizadeh", "vantveer", "pomeroy_outcome", "rosenwald"], ""),
    "leidinger": COUNTS,
    "khan": "classes EWS, RMS, NB, BL; log2",
    "nakayama": "classes malignant_fibrous_histiocytoma, myxoid_liposarcoma, synovial_sarcoma, "
    f"dedifferentiated_liposarcoma, myxofibrosarcoma, leiomyosarcoma; {INTENSITIES}",
}


def thinned(labels: pd.Series) -> pd.Series:
    sizes = labels.value_counts().loc[lambda sizes: sizes > 5]
    return labels.drop(labels.index[labels == sizes.idxmin()][max(5, sizes.max() // 4) :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="a folder of NAME/expression.tsv.gz and NAME/samples.tsv")
    folder = parser.parse_args().sets
    backends = [entry.declaration for entry in default_registry().entries("backend")]
    backends = [backend.word for backend in backends if hasattr(backend, "balance")]
    stages = "; ".join(f"backend {word} balance {way}; roundrobin 5" for word in backends for way in ("off", "on"))
    found: dict[str, list[np.ndarray]] = {"as they are": [], "thinned": []}
    for name, prepare in SETS.items():
        data = annlang.read(folder / name / "expression.tsv.gz")
        labels = pd.read_csv(folder / name / "samples.tsv", sep="\t", index_col=0)["class"]
        for figures, sheet in zip(found.values(), (labels, thinned(labels)), strict=True):
            results = annlang.run(f"validate 5 x2; {prepare}; ftest keep 40; {stages}", data, labels=sheet)
            figures.append(results.stages[["error", "balanced_error"]].to_numpy().reshape(len(backends), 2, 2))
    heading("Mean %, off → on", *(f"{figure}, {way}" for way in found for figure in ("error", "balanced error")))
    means = [100 * np.mean(figures, axis=0) for figures in found.values()]
    for position, word in enumerate(backends):
        row([f"`{word}`", *(f"{off:.1f} → {on:.1f}" for mean in means for off, on in mean[position].T)])


if __name__ == "__main__":
    main()
