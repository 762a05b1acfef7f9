"""`data khan`, which is shipped in the package."""

from collections.abc import Sequence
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

    def example_files(self, panel: Sequence[str]) -> dict[str, str]:
        """The paper's training samples with their sheet, and its test samples as new ones."""
        import pandas as pd

        if panel:
            return {}
        khan = self.load()
        values = pd.DataFrame(khan.matrix.T, pd.Index(khan.genes, name="gene"), khan.samples)
        tumours = pd.Series(khan.sample_annotations["class"], pd.Index(khan.samples, name="sample"), name="tumour")
        training = np.array(khan.sample_annotations["split"]) == "train"
        tables = {
            "expression.csv": values.loc[:, training],
            "samples.csv": tumours[training],
            "new.csv": values.loc[:, ~training],
            "new-samples.csv": tumours[~training],
        }
        return {name: table.to_csv(float_format="%.4f", lineterminator="\n") for name, table in tables.items()}
