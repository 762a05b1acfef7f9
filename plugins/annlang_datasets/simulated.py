"""Two simulated diseases, for the manual's walk-throughs. The simulation itself waits in `simulation` until used."""

from collections.abc import Sequence
from dataclasses import dataclass

from annlang.plugin import Dataset, DatasetSource


@dataclass(frozen=True)
class SimulatedFever(DatasetSource):
    """Simulated blood samples of 120 patients with a bacterial or a viral fever, and 2,000 made-up genes.

    `annlang example simulated_fever` writes these and two more cohorts as files. With `--panel`, it writes the qPCR
    plates of a laboratory that measures a model's genes.
    """

    word = "simulated_fever"

    def load(self) -> Dataset:
        from annlang_datasets.simulation import as_dataset, fever_cohorts

        return as_dataset(*fever_cohorts()["north"], label_column="infection")

    def example_files(self, panel: Sequence[str]) -> dict[str, str]:
        from annlang_datasets.simulation import fever_files, fever_plates

        return fever_plates(panel) if panel else fever_files()


@dataclass(frozen=True)
class SimulatedCancer(DatasetSource):
    """Simulated tumours of 300 patients with follow-up, and 2,000 made-up genes.

    The columns are `months`, `died`, `age`, `stage`, `sex` and `ki67`. `annlang example simulated_cancer` writes these
    data as files, with a second cohort and a made-up published score.
    """

    word = "simulated_cancer"

    def load(self) -> Dataset:
        from annlang_datasets.simulation import as_dataset, cancer_cohorts

        return as_dataset(*cancer_cohorts()["discovery"])

    def example_files(self, panel: Sequence[str]) -> dict[str, str]:
        from annlang_datasets.simulation import cancer_files

        return {} if panel else cancer_files()
