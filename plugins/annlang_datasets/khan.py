"""`data khan`, which is shipped in the package."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from annlang.plugin import Dataset, DatasetSource

FILE = Path(__file__).with_name("khan_data") / "khan.npz"


@dataclass(frozen=True)
class Khan(DatasetSource):
    """Small round blue-cell tumours of childhood: 88 samples and 2,308 genes (Khan et al. 2001).

    The values are log2 ratios and the gene ids are IMAGE clones. The column `class` holds EWS, RMS, NB and BL, which
    are learnt, and five `non-SRBCT` outsiders. `split` is the paper's: 63 `train` and 25 `test`. It needs no download.
    """

    word = "khan"

    def load(self) -> Dataset:
        with np.load(FILE) as arrays:
            text = {name: tuple(arrays[name].astype(str).tolist()) for name in arrays if name != "matrix"}
            return Dataset(
                matrix=arrays["matrix"],
                scale="ratio",
                samples=text["sample"],
                genes=text["gene"],
                sample_annotations={"class": text["class"], "split": text["split"]},
                gene_annotations={"description": text["description"]},
                label_column="class",
                classes=("EWS", "RMS", "NB", "BL"),
                remarks=("The values are log2 ratios from Khan et al. (2001), Nature Medicine 7:673-679.",),
                files=(FILE,),
            )
