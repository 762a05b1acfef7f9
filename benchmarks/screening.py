"""How often new samples are withheld: those that are right, and those with wrong gene ids or on a wrong scale.

    python benchmarks/screening.py DATA_FOLDER [sets] [cohorts]

"Or not checked" also counts the samples of which the output says that it could not check them.

The folder holds the public sets that benchmarks/panels/studies.py names under sets/, each as expression.tsv.gz and
samples.tsv. Under cohorts/, each folder holds one NAME.tsv.gz for each cohort and a samples.tsv with their classes
(from MetaOmics, curatedBladderData, genefu, curatedCRCData, GlioVis, MetaPCA and curatedTBData).
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import heading, row

import annlang
from annlang.model.predictor import Unseen
from annlang.model.trained import TrainedModel
from annlang.plugin.matrices import looks_logged

# For each set, the steps that make logs of its values, and the way to normalize that suits them.
INTENSITIES = ("log2 floor 20", "log2 floor 20; normalize zscore")
COUNTS = ("log2 plus 1", "filter detected above 10%; normalize tmm; log2 plus 1")
SETS = {
    **dict.fromkeys(["alizadeh", "alizadeh_survival", "vantveer", "pomeroy_outcome", "rosenwald"], ("", "")),
    **dict.fromkeys(["golub", "alon", "singh", "pomeroy_tumours", "nakayama"], INTENSITIES),
    **dict.fromkeys(["leidinger", "montpick"], COUNTS),
    "khan": ("log2", "log2"),
}
TRAINING = "validate off; backend discriminant; roundrobin 2"
FOLDS, LONE = 3, 4


def table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0).rename(index=str)


def variants(values: np.ndarray, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    yield "right", values
    yield "ids shifted", np.roll(values, random.choice([-1, 1]), axis=1)
    yield "ids permuted", values[:, random.permutation(values.shape[1])]
    yield "noise", random.choice(values[~np.isnan(values)], values.shape)
    if looks_logged(values):
        yield "log more or less", 2**values
        yield "betas for M-values", 2**values / (1 + 2**values)
    else:
        yield "log more or less", np.log2(values if values.min() > 0 else np.maximum(values, 0) + 1)


def outcome(model: TrainedModel, values: np.ndarray, ids: pd.Index, one_file: bool) -> tuple[np.ndarray, bool]:
    """Which samples were withheld, and whether the output said that it could not check."""
    scale = "log" if looks_logged(values) else "linear"
    unseen, witnessed = (
        Unseen(values[:, ids.get_indexer(model.genes)], scales=(scale,)),
        model.screen.check.witnessed(values, ids),
    )
    try:
        scored = model.score(unseen, one_file=one_file, witnessed=witnessed)
    except annlang.Mistake:  # such as a logarithm of negative values
        return np.ones(len(values), bool), False
    return ~scored.predictions.given, any("could not check" in note for note in scored.notes)


def trials(model: TrainedModel, test: pd.DataFrame, panel_only: bool, seed: int) -> Iterator[dict]:
    ids = test.columns[test.columns.isin(model.genes)] if panel_only else test.columns
    for fault, values in variants(test.to_numpy(np.float32), np.random.default_rng(seed)):
        values = values[:, test.columns.get_indexer(ids)]
        in_file, unchecked = outcome(model, values, ids, True)
        lone = [outcome(model, sample[None], ids, True) for sample in values[:: max(1, len(values) // LONE)][:LONE]]
        yield {
            "fault": fault,
            "sample by sample": outcome(model, values, ids, False)[0].mean(),
            "lone, or not checked": np.mean([withheld[0] or unsure for withheld, unsure in lone]),
            "in a file": in_file.mean(),
            "in a file, or not checked": 1.0 if unchecked else in_file.mean(),
        }


def splits(name: str, sheet: pd.DataFrame) -> Iterator[np.ndarray]:
    if name == "golub":
        yield (sheet["split"] == "test").to_numpy()  # from other laboratories
    places = sheet.sample(frac=1, random_state=0).groupby("class").cumcount()[sheet.index].to_numpy()
    for fold in range(name == "golub", FOLDS):
        yield places % FOLDS == fold


def on_sets(folder: Path) -> Iterator[dict]:
    for name, (logs, normalized) in SETS.items():
        values, sheet = table(folder / name / "expression.tsv.gz").T, table(folder / name / "samples.tsv")
        sheet = sheet[(sheet.groupby("class")["class"].transform("size") >= 6) & (sheet["class"] != "non-SRBCT")]
        values = values.loc[sheet.index]
        recipes = {"panel 20": normalized, "panel 10 alone": logs, "panel 5": logs}
        for seed, held_out in enumerate(splits(name, sheet)):
            for panel, steps in recipes.items():
                study = "; ".join(filter(None, [steps, panel, TRAINING]))
                model = annlang.run(study, values[~held_out], labels=sheet[~held_out][["class"]]).model.trained
                for given in ("all genes", "needed genes"):
                    for trial in trials(model, values[held_out], given != "all genes", seed):
                        yield {"set": name, "model": panel, "file": given, **trial}


def on_cohorts(folder: Path) -> Iterator[dict]:
    for disease in sorted(path for path in folder.glob("*/") if not path.name.startswith("surv_")):
        sheet = table(disease / "samples.tsv")[["cohort", "class"]].rename(columns={"cohort": "site"})
        cohorts = {path.name.split(".")[0]: table(path).T for path in sorted(disease.glob("*.tsv.gz"))}
        for seed, (name, test) in enumerate(cohorts.items()):
            training = pd.concat([values for other, values in cohorts.items() if other != name])
            study = f"align by site; panel 20; {TRAINING}"
            model = annlang.run(study, training, labels=sheet.loc[training.index]).model.trained
            for size in (len(test), 10):
                some = test.sample(size, random_state=seed)
                for given in ("all genes", "needed genes"):
                    for trial in trials(model, some, given != "all genes", seed):
                        if trial["fault"] in ("right", "ids shifted", "ids permuted", "noise"):
                            kind = "align, 10 samples" if size == 10 else "align"
                            yield {"set": name, "model": kind, "file": given, **trial}


def show(results: pd.DataFrame, by: list[str]) -> None:
    means = results.groupby(by, sort=False).mean(numeric_only=True)
    heading(*by, *means.columns)
    for names, shares in means.iterrows():
        row([*names, *(f"{share:.1%}" for share in shares)])


if __name__ == "__main__":
    for part, measure in {"sets": on_sets, "cohorts": on_cohorts}.items():
        if part in (sys.argv[2:] or [part]):
            results = pd.DataFrame(measure(Path(sys.argv[1], part)))
            show(results.sort_values(["model", "file"], kind="stable"), ["model", "file", "fault"])
            whole = results[results["file"] == "all genes"]
            show(whole.assign(samples=np.where(whole["fault"] == "right", "right", "wrong")), ["set", "samples"])
