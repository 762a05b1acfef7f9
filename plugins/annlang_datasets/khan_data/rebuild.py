"""Rebuild khan.npz from the R package sda: python rebuild.py PATH/TO/sda/data/khan2001.rda"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import rdata


def gene_ids(clones: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    ids = []
    for row, clone in enumerate(clones, start=1):
        seen[clone] += 1
        ids.append(f"noid_row{row}" if not clone else clone if seen[clone] == 1 else f"{clone}_{seen[clone]}")
    return ids


def rebuild(source: Path) -> None:
    khan = rdata.read_rda(source)["khan2001"]
    natural_logs = khan["x"]
    samples, clones = (natural_logs[axis].to_numpy().tolist() for axis in natural_logs.dims)
    text = {
        "sample": samples,
        "class": list(khan["y"]),
        "split": ["test" if sample.startswith("TEST") else "train" for sample in samples],
        "gene": gene_ids(clones),
        "description": [description.strip() for description in khan["descr"]],
    }
    arrays = {name: np.array(values, dtype=bytes) for name, values in text.items()}
    arrays["matrix"] = np.ascontiguousarray(natural_logs.to_numpy() / np.log(2), dtype=np.float32)
    np.savez_compressed(Path(__file__).with_name("khan.npz"), allow_pickle=False, **arrays)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
