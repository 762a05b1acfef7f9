"""On simulated data: how often each 95% interval covers the truth, and how often each p is at most 0.05.

The truth is the final model's figure on fresh samples.
"""

import argparse
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

import annlang
from annlang.plugin import Survival
from annlang.stats import prognosis
from annlang.stats.distributions import wilson_interval
from annlang.stats.scoring import Scoring

GENES, BLOCK, PLANTED, FRESH = 200, 10, 8, 2000
PANEL = "panel 10; backend discriminant; roundrobin 5"
CENTROID = "ftest keep 10; backend centroid; roundrobin 3"
COX = "target survival time event; panel 10; backend cox; roundrobin 3"
RIDGE = "target number level; panel 10; backend ridge; roundrobin 3"
Check = tuple[str, float]


@dataclass(frozen=True)
class Setting:
    study: str
    patients: int
    effect: float  # of each planted gene; 0 is noise
    mix: tuple[float, ...] = (0.5, 0.5)
    replicates: int = 1  # at most, for each patient
    age: float = 0  # the effect of the covariate

    def __str__(self) -> str:
        details = [f"{self.patients} patients", f"effect {self.effect}" if self.effect else "noise"]
        details += [f"classes {':'.join(f'{share:.0%}' for share in self.mix)}"] * (self.mix != (0.5, 0.5))
        details += [f"1 to {self.replicates} samples each"] * (self.replicates > 1) + ["real age"] * (self.age > 0)
        return f"`{self.study}` | {', '.join(details)}"


SETTINGS = [
    *(Setting(PANEL, patients, effect) for patients in (30, 80, 200) for effect in (0, 0.8, 1.4)),
    *(Setting(PANEL, 60, effect, mix=(0.8, 0.2)) for effect in (0, 1)),
    *(Setting(PANEL, 60, effect, mix=(0.4, 0.3, 0.15, 0.15)) for effect in (0, 1.5)),
    *(Setting(f"group patient; {PANEL}", 30, effect, replicates=4) for effect in (0, 1.2)),
    *(
        Setting(f"{scheme}; {CENTROID}", 40, effect)
        for scheme in ("validate 5", "validate 5 x5", "validate loo")
        for effect in (0, 1)
    ),
    Setting(f"validate off; holdout 40; {CENTROID}", 100, 0.8),
    Setting("backend centroid; roundrobin 3; ftest keep 10; roundrobin 3", 60, 0),
    Setting(f"validate 3; permute 19; {CENTROID}", 40, 0),
    Setting(f"survival time event; {CENTROID}", 80, 0),
    *(Setting(f"validate 5; {PANEL}; calibrate; threshold sensitivity 90%", 80, effect) for effect in (0, 0.8)),
    Setting(f"validate 5; {PANEL}; threshold sensitivity 90%", 150, 0.8, mix=(0.8, 0.2)),
    *(Setting(study, patients, effect) for study in (COX, RIDGE) for patients in (40, 150) for effect in (0, 0.4)),
    *(Setting(study, 100, 1) for study in (COX, RIDGE)),
    *(
        Setting(f"covariates age; {study}", 150, effect, age=0.8)
        for study, planted in ((PANEL, 0.8), (COX, 0.5), (RIDGE, 0.4))
        for effect in (0, planted)
    ),
]


def simulate(setting: Setting, count: int, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Genes correlate by 0.5 within blocks. The follow-up of classes is random."""
    shared = np.repeat(random.normal(size=(count, GENES // BLOCK)), BLOCK, axis=1)
    values, age = (shared + random.normal(size=(count, GENES))) / np.sqrt(2), random.normal(size=count)
    planted = np.arange(PLANTED) * BLOCK
    if "target" in setting.study:
        level = setting.effect * values[:, planted].sum(axis=1) + setting.age * age
        target = {"level": level + random.normal(size=count)}
    else:
        level, labels = np.zeros(count), np.searchsorted(np.cumsum(setting.mix), (np.arange(count) + 0.5) / count)
        values[:, planted] += setting.effect * (labels[:, None] == np.arange(PLANTED) % len(setting.mix))
        age += setting.age * labels
        target = {"class": np.array(list("ABCD"))[labels]}
    ends, losses = random.exponential(np.exp(-level)), random.exponential(2, count)
    follow_up = {"time": np.minimum(ends, losses), "event": 1 * (ends < losses)}
    sheet = pd.DataFrame(target | follow_up | {"age": age, "patient": np.arange(count)})
    rows = np.repeat(np.arange(count), random.integers(setting.replicates, size=count) + 1)
    values = values[rows] + random.normal(0, 0.4 * (setting.replicates > 1), (len(rows), GENES))
    ids = [f"s{row}" for row in range(len(rows))]
    return pd.DataFrame(values, ids, [f"g{gene}" for gene in range(GENES)]), sheet.iloc[rows].set_axis(ids)


def covers(name: str, interval: list[float] | None, truth: float) -> Iterator[Check]:
    if interval:
        yield f"{name} covered", interval[0] <= truth <= interval[1]


def class_checks(summary: dict, said: pd.DataFrame, sheet: pd.DataFrame, patients: int) -> Iterator[Check]:
    wrong = said["predicted"].to_numpy() != sheet["class"].to_numpy()
    figures = summary["holdout"] or summary["stages"][-1]
    yield "true error", wrong.mean()
    yield from covers("error", figures["interval"], wrong.mean())
    if not summary["holdout"]:
        yield from covers("by plain Wilson", list(wilson_interval(figures["error"], patients)), wrong.mean())
    if summary["threshold"]:
        positive = sheet["class"].to_numpy() == summary["positive"]
        for name, rows in (("sensitivity", positive), ("specificity", ~positive)):
            yield from covers(name, summary["threshold"][f"{name}_interval"], 1 - wrong[rows].mean())


def number_checks(summary: dict, said: pd.DataFrame, sheet: pd.DataFrame) -> Iterator[Check]:
    stage, errors = summary["stages"][-1], said["value"].to_numpy() - sheet["level"].to_numpy()
    yield from covers("R2", stage["interval"], 1 - np.mean(errors**2) / sheet["level"].var())
    yield from covers("absolute error", stage["mean_absolute_error_interval"], np.abs(errors).mean())


def survival_checks(summary: dict, said: pd.DataFrame, sheet: pd.DataFrame) -> Iterator[Check]:
    stage, risks = summary["stages"][-1], said["risk"].to_numpy()[None]
    fresh = Survival(sheet["time"].to_numpy(), sheet["event"].to_numpy() > 0), Scoring(np.arange(len(sheet)), None)
    yield "mean concordance", stage["concordance"]
    yield from covers("concordance", stage["interval"], prognosis.concordance(risks, *fresh).value)
    for timed in stage["auc_at"][-1:]:
        yield from covers("AUC at a time", timed["interval"], prognosis.auc_at(timed["time"], risks, *fresh).value)
    if ratio := summary["survival"]["hazard_ratio"]:
        truth = prognosis.hazard_ratio(said["group"].to_numpy()[None] == "high", *fresh)
        yield from covers("hazard ratio", ratio["interval"], truth.value)


def p_checks(summary: dict) -> Iterator[Check]:
    tests = {name: summary[name] for name in ("permutation", "added_value")}
    tests["log-rank"] = summary["survival"] and (summary["survival"]["log_rank"] or {"p": 1})
    tests["comparison"] = next(iter(summary["comparisons"]), None)
    yield from ((f"{name} p <= 0.05", test["p"] <= 0.05) for name, test in tests.items() if test)


def measure(setting: Setting, sets: int, seed: int) -> pd.Series:
    random = np.random.default_rng([seed, zlib.crc32(str(setting).encode())])
    fresh, fresh_sheet = simulate(setting, FRESH, random)
    rows = []
    for run in range(sets):
        values, sheet = simulate(setting, setting.patients, random)
        results = annlang.run(
            setting.study, values, labels=sheet, column="class" if "class" in sheet else None, seed=run, jobs=1
        )
        summary, model = results.summary, results.model
        said = model.predict(fresh[list(model.genes)], labels=fresh_sheet[["age"]] if setting.age else None)
        if "class" in sheet:
            checks = class_checks(summary, said, fresh_sheet, setting.patients)
        else:
            checks = (survival_checks if "risk" in said else number_checks)(summary, said, fresh_sheet)
        rows.append(dict([*checks, *p_checks(summary)]))
    return pd.DataFrame(rows, dtype=float).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=300, help="data sets for each setting")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the settings whose row holds this text")
    options = parser.parse_args()
    print("| Study | Data | Found |\n|---|---|---|")
    for setting in (setting for setting in SETTINGS if options.only in str(setting)):
        found = measure(setting, options.sets, options.seed)
        print(f"| {setting} | {'; '.join(f'{name} {share:.1%}' for name, share in found.items())} |", flush=True)


if __name__ == "__main__":
    main()
