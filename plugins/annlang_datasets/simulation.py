"""Made-up patients, genes and laboratories.

Genes rise and fall together in programmes, as they do in tissue, and a disease acts through the first two. Each
laboratory has its own level and gain for every gene. NumPy never changes RandomState's streams, so every reader gets
the manual's figures.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import RandomState

from annlang.plugin import Dataset, Floats, Mistake

GENES = pd.Index([f"SIM{number}" for number in range(1, 2001)], name="gene")
PROGRAMMES, PROGRAMME_SIZE = 25, 40  # the other half of the genes belong to none
_tissue = RandomState(0)
LEVELS = _tissue.normal(8, 1.5, len(GENES))  # on a log2 scale, as is all that follows
SPREADS = _tissue.lognormal(np.log(0.5), 0.3, len(GENES))
PROGRAMME_OF = _tissue.permutation(len(GENES)) // PROGRAMME_SIZE
LOADINGS = (np.arange(PROGRAMMES)[:, None] == PROGRAMME_OF) * _tissue.normal(0.3, 0.3, len(GENES))

Cohort = tuple[pd.DataFrame, pd.DataFrame]  # genes by samples, and the sample sheet


def measured(random: RandomState, first_two: Floats, samples: pd.Index, drift: float = 0.7) -> pd.DataFrame:
    """One laboratory's log values. `drift` is the spread of its genes' levels around other laboratories'."""
    activity = np.column_stack([first_two, random.normal(size=(len(samples), PROGRAMMES - 2))])
    biology = activity @ LOADINGS + SPREADS * random.normal(size=(len(samples), len(GENES)))
    levels, gains = random.normal(LEVELS, drift), random.lognormal(0, 0.2, len(GENES))
    amount_of_rna = random.normal(0, 0.3, (len(samples), 1))
    return pd.DataFrame((levels + gains * biology + amount_of_rna).T.round(2), GENES, samples)


def followers(programme: int, count: int) -> pd.Series:
    """The genes that rise most with a programme, and by how much. They stand in for a published signature."""
    return pd.Series(LOADINGS[programme], GENES, name="weight").nlargest(count).round(2)


def ids(prefix: str, count: int) -> pd.Index:
    return pd.Index([f"{prefix}{number:03}" for number in range(1, count + 1)], name="sample")


def fever_cohort(random: RandomState, samples: pd.Index, bacterial: np.ndarray) -> Cohort:
    """Bacteria raise one programme and viruses the other, in some patients hardly at all."""
    response = random.gamma(4, 0.5, len(samples))
    raised = np.column_stack([bacterial, ~bacterial]) * response[:, None]
    sheet = {
        "infection": np.where(bacterial, "bacterial", "viral"),
        "age": random.randint(18, 85, len(samples)),
        "sex": random.choice(["F", "M"], len(samples)),
    }
    return measured(random, random.normal(raised), samples), pd.DataFrame(sheet, samples)


def fever_cohorts() -> dict[str, Cohort]:
    """Two cohorts on arrays and one sequenced, each with its own share of bacterial infections."""
    random, cohorts = RandomState(1), {}
    for name, size, share in ("north", 120, 0.5), ("south", 80, 0.3), ("west", 100, 0.6):
        cohorts[name] = fever_cohort(random, ids(name[0].upper(), size), random.rand(size) < share)
    logs, sheet = cohorts["west"]
    return cohorts | {"west": (pd.DataFrame(random.poisson(2**logs), GENES, sheet.index), sheet)}


def fever_files() -> dict[str, str]:
    cohorts = fever_cohorts()
    files = {f"simulated_{name}.csv": as_csv(values) for name, (values, _) in cohorts.items()}
    lists = {
        "bacterial_response": followers(0, 8).index,
        "viral_response": followers(1, 8).index,
        "both_responses": followers(0, 4).index.append(followers(1, 4).index),
        "unrelated": followers(2, 8).index,
    }
    return files | {
        "samples.csv": as_csv(pd.concat(sheet for _, sheet in cohorts.values())),
        "published.gmt": "".join("\t".join([name, "simulated", *genes]) + "\n" for name, genes in lists.items()),
    }


def fever_plates(panel: Sequence[str]) -> dict[str, str]:
    """A fourth laboratory's qPCR: a plate of six known samples, and one of twelve patients."""
    if not set(panel) <= set(GENES):
        raise Mistake("This model has genes that the simulation lacks.", "Give one that was trained on its cohorts.")
    random, samples = RandomState(2), ids("K", 6).append(ids("P", 12))
    logs, sheet = fever_cohort(random, samples, np.append(np.arange(6) < 3, random.rand(12) < 0.4))
    cycles = 33 - logs.loc[list(panel)]
    return {
        "simulated_plate1.txt": as_export(random, cycles.iloc[:, :6]),
        "known.csv": as_csv(sheet[:6][["infection"]]),
        "simulated_plate2.txt": as_export(random, cycles.iloc[:, 6:]),
        "cultures.csv": as_csv(sheet[6:][["infection"]]),
    }


def as_export(random: RandomState, cycles: pd.DataFrame) -> str:
    """A QuantStudio's results, with duplicate wells and a no-template control for each gene."""
    wells = [
        f"{sample}\t{gene}\tUNKNOWN\t{random.normal(ct, 0.15):.3f}"
        for (sample, gene), ct in cycles.T.stack().items()
        for _ in range(2)
    ]
    wells += [f"NTC\t{gene}\tNTC\tUndetermined" for gene in cycles.index]
    head = "* Experiment Name = Simulated by annlang\n\n[Results]\nWell\tSample Name\tTarget Name\tTask\tCT\n"
    return head + "".join(f"{number}\t{well}\n" for number, well in enumerate(wells, 1))


def cancer_cohort(random: RandomState, samples: pd.Index, mean_age: int) -> Cohort:
    """The first programme rises with the stage, so it largely echoes the clinic. The second is independent of it."""
    age, stage = random.normal(mean_age, 10, len(samples)).round(), random.choice(3, len(samples), p=[0.35, 0.4, 0.25])
    growth, defence = random.normal(0.8 * (stage - 1), 0.8), random.normal(size=len(samples))
    log_hazard = 0.03 * (age - 62) + 0.45 * (stage - 1) + 0.25 * growth - 0.55 * defence
    death, last_seen = random.exponential(90 * np.exp(-log_hazard)), random.uniform(24, 120, len(samples))
    sheet = {
        "months": np.minimum(death, last_seen).round(1),
        "died": (death <= last_seen).astype(int),
        "age": age.astype(int),
        "stage": np.array(["I", "II", "III"])[stage],
        "sex": random.choice(["F", "M"], len(samples)),
        "ki67": (100 / (1 + np.exp(random.normal(1 - 0.6 * growth, 0.5)))).astype(int),  # dividing cells, in percent
    }
    return measured(random, np.column_stack([growth, defence]), samples), pd.DataFrame(sheet, samples)


def cancer_cohorts() -> dict[str, Cohort]:
    """Two hospitals. The second also has three new patients, with no follow-up yet."""
    random, known, new = RandomState(3), ids("V", 200), ids("P", 3)
    discovery = cancer_cohort(random, ids("D", 300), mean_age=62)
    values, sheet = cancer_cohort(random, known.append(new), mean_age=66)
    return {
        "discovery": discovery,
        "validation": (values[known], sheet.loc[known]),
        "new": (values[new], sheet.loc[new, ["age", "stage"]]),
    }


def cancer_files() -> dict[str, str]:
    files: dict[str, str] = {}
    for name, (values, sheet) in cancer_cohorts().items():
        files |= {f"simulated_{name}.csv": as_csv(values), f"{name}_patients.csv": as_csv(sheet)}
    return files | {"growth_score.csv": as_csv(followers(0, 8))}


def as_csv(table: pd.DataFrame | pd.Series) -> str:
    return table.to_csv(lineterminator="\n")


def as_dataset(values: pd.DataFrame, sheet: pd.DataFrame, label_column: str | None = None) -> Dataset:
    return Dataset(
        matrix=np.ascontiguousarray(values.T, np.float32),
        scale="log",
        samples=tuple(sheet.index),
        genes=tuple(GENES),
        sample_annotations={name: tuple(column.astype(str)) for name, column in sheet.items()},
        label_column=label_column,
        remarks=("These data are simulated. No patient or gene in them is real.",),
    )
