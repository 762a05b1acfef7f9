"""On simulated data: how often each 95% interval covers its quantity, and how often each p is below 0.05.

The quantity is the final model's figure on fresh samples. Under `validate by`, it is the mean over the cohorts of the
figure that the model trained without each has on fresh samples of that cohort. `--peers` sets the error's interval
beside two published ones, on the same data and with the same learner.
"""

import argparse
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

import annlang
from annlang.engine.fit import fit
from annlang.engine.samples import Samples
from annlang.engine.steps import Runner
from annlang.model.predictor import Unseen
from annlang.plugin import Classes, Survival
from annlang.stats import accuracy, discrimination, regression
from annlang.stats.estimates import Design, wilson_interval
from annlang.stats.seeds import Place

GENES, BLOCK, PLANTED, FRESH = 200, 10, 8, 4000
PANEL = "panel 10; backend discriminant; roundrobin 3"
PANEL_RECIPE = annlang.plan(PANEL).recipe
CENTROID = "ftest keep 10; backend centroid; roundrobin 3"
COX = "target survival time event at 0.5; panel 10; backend cox; roundrobin 3"
RIDGE = "target number level; panel 10; backend ridge; roundrobin 3"
Interval = tuple[float, float]


@dataclass(frozen=True)
class Setting:
    study: str
    patients: int
    effect: float  # of each planted gene; 0 is noise
    mix: tuple[float, ...] = (0.5, 0.5)
    replicates: int = 1  # at most, for each patient
    age: float = 0  # the effect of the covariate
    cohorts: tuple[float, ...] = ()  # each one's effect, as a multiple of `effect`

    def __str__(self) -> str:
        details = [f"{self.patients} patients", f"effect {self.effect}" if self.effect else "noise"]
        if self.mix != (0.5, 0.5):
            details.append(f"classes {':'.join(f'{share:.0%}' for share in self.mix)}")
        if self.replicates > 1:
            details.append(f"1 to {self.replicates} samples each")
        if self.cohorts:
            details.append(f"{len(self.cohorts)} {'unlike' if np.ptp(self.cohorts) else 'like'} cohorts")
        return f"`{self.study}` | {', '.join(details)}"


SETTINGS = [
    *(Setting(PANEL, patients, effect) for patients, effect in ((30, 0), (30, 1), (80, 0), (80, 0.6), (150, 0.9))),
    Setting(PANEL, 60, 1, mix=(0.8, 0.2)),
    Setting(PANEL, 60, 1.5, mix=(0.4, 0.3, 0.15, 0.15)),
    Setting(f"group patient; {PANEL}", 30, 1.2, replicates=4),
    *(Setting(f"validate {scheme}; {CENTROID}", 40, effect) for scheme in ("10", "loo") for effect in (0, 1)),
    Setting(f"validate 10 x3; {PANEL}; calibrate; threshold sensitivity 90%", 80, 0.8),
    Setting(f"validate 10; {PANEL}; threshold sensitivity 90%", 150, 0.8, mix=(0.8, 0.2)),
    *(Setting(study, size, effect) for study in (COX, RIDGE) for size, effect in ((40, 0), (100, 0.4), (100, 1))),
    *(Setting(f"covariates age; {study}", 100, effect, age=0.8) for study, effect in ((PANEL, 0.6), (COX, 0.4))),
    Setting(f"validate off; holdout 40; {CENTROID}; calibrate", 100, 0.8),
    *(Setting(f"validate off; holdout 60; {study}", 160, 0.5) for study in (COX, RIDGE)),
    *(
        Setting(f"validate by site; {study}", 60 * len(cohorts), effect * strength, cohorts=cohorts)
        for study, effect in ((PANEL, 0.8), (COX, 0.4))
        for cohorts, strength in (((1, 1), 0), ((1, 1), 1), ((1.3, 0.7), 1), ((1, 1, 1), 0), ((1.3, 1, 0.7), 1))
    ),
    *(Setting(f"validate by site; {PANEL}", 150, effect, cohorts=(1,) * 6) for effect in (0, 0.6)),
    Setting("validate 10 x3; backend centroid; roundrobin 3; ftest keep 10; roundrobin 3", 60, 0),
    Setting(f"validate 3; permute 39; {CENTROID}", 40, 0),
]
WITH_PEERS = [Setting(PANEL, patients, effect) for patients, effect in ((50, 0), (50, 0.8), (90, 0.8))]


def simulate(setting: Setting, count: int, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Genes correlate by 0.5 within blocks."""
    shared = np.repeat(random.normal(size=(count, GENES // BLOCK)), BLOCK, axis=1)
    values, age = (shared + random.normal(size=(count, GENES))) / np.sqrt(2), random.normal(size=count)
    planted, site = np.arange(PLANTED) * BLOCK, np.arange(count) % (len(setting.cohorts) or 1)
    effects = setting.effect * np.array(setting.cohorts or [1])[site]
    if "target" in setting.study:
        level = effects * values[:, planted].sum(axis=1) + setting.age * age
        ends, losses = random.exponential(np.exp(-level)), random.exponential(2, count)
        target = {"level": level + random.normal(size=count), "time": np.minimum(ends, losses), "event": ends < losses}
    else:
        labels = np.searchsorted(np.cumsum(setting.mix), (np.arange(count) + 0.5) / count)
        values[:, planted] += effects[:, None] * (labels[:, None] == np.arange(PLANTED) % len(setting.mix))
        age += setting.age * labels
        target = {"class": np.array(list("ABCD"))[labels]}
    sheet = pd.DataFrame(target | {"age": age, "patient": np.arange(count), "site": [f"c{one}" for one in site]})
    rows = np.repeat(np.arange(count), random.integers(setting.replicates, size=count) + 1)
    values = values[rows] + random.normal(0, 0.4 * (setting.replicates > 1), (len(rows), GENES))
    ids = [f"s{row:05}" for row in range(len(rows))]
    return pd.DataFrame(values, ids, [f"g{gene}" for gene in range(GENES)]), sheet.iloc[rows].set_axis(ids)


def run(study: str, values: pd.DataFrame, sheet: pd.DataFrame, seed: int) -> annlang.Results:
    return annlang.run(study, values, labels=sheet, column="class" if "class" in sheet else None, seed=seed, jobs=1)


def true_figures(model: annlang.Model, values: pd.DataFrame, sheet: pd.DataFrame, with_age: bool) -> dict[str, float]:
    """It asks the model's predictor, as reading and screening so many samples would take longer than the study."""
    ages = sheet[["age"]].to_numpy() if with_age else None
    said = model.trained.predictor.predict(Unseen(values[list(model.genes)].to_numpy(np.float32), ages))
    design, scores = Design(np.arange(len(sheet))), said.votes[:, 0]
    if "class" in sheet:
        labels = np.array([model.classes.index(name) for name in sheet["class"]])
        right = said.calls == labels
        return {
            "error": 1 - right.mean(),
            "AUC": discrimination.auc_of_votes(said.votes[None], labels, design).value,
            "sensitivity": right[labels == 1].mean(),
            "specificity": right[labels == 0].mean(),
            "positive_predictive_value": right[said.calls == 1].mean(),
            "negative_predictive_value": right[said.calls == 0].mean(),
        }
    if model.trained.target == "number":
        level = sheet["level"].to_numpy()
        return {
            "R2": accuracy.r_squared(scores[None], level, design).value,
            "absolute error": np.abs(scores - level).mean(),
        }
    follow_up = Survival(sheet["time"].to_numpy(), sheet["event"].to_numpy())
    return {
        "concordance": discrimination.concordance(scores[None], follow_up, design).value,
        "AUC at a time": discrimination.auc_at(0.5, scores[None], follow_up, design).value,
        "hazard ratio": regression.hazard_ratio(said.calls[None] == 1, follow_up, design).value,
    }


def intervals(summary: dict) -> dict[str, Interval | None]:
    figures, rest = (summary["holdout"],) * 2 if summary["holdout"] else (summary["stages"][-1], summary)
    if summary["target"] == "number":
        return {"R2": figures["interval"], "absolute error": figures["mean_absolute_error_interval"]}
    if summary["target"] == "survival":
        ratio = rest["survival"]["hazard_ratio"]
        timed = figures["auc_at"][0]["interval"] if figures["auc_at"] else None
        return {"concordance": figures["interval"], "hazard ratio": ratio and ratio["interval"], "AUC at a time": timed}
    rates = {
        name.removesuffix("_interval"): its for name, its in (rest["threshold"] or {}).items() if "_interval" in name
    }
    return {"error": figures["interval"], "AUC": figures["auc_interval"], **rates}


def one_study(setting: Setting, seed: int, random: np.random.Generator, fresh: tuple) -> Iterator[tuple[str, bool]]:
    values, sheet = simulate(setting, setting.patients, random)
    results, with_age = run(setting.study, values, sheet, seed), setting.age > 0
    found = intervals(results.summary)
    if setting.cohorts:
        own, recipe = [], setting.study.replace("by site", "off")
        for site in sheet["site"].unique():
            model = run(recipe, values[sheet["site"] != site], sheet[sheet["site"] != site], seed).model
            own.append(true_figures(model, *(table[fresh[1]["site"] == site] for table in fresh), with_age))
        truth = pd.DataFrame(own).mean()
    else:
        truth = pd.Series(true_figures(results.model, *fresh, with_age))
    if added := results.summary["added_value"]:
        # With one covariate, any model of it alone ranks the samples as it does.
        age, design = fresh[1]["age"].to_numpy()[None], Design(np.arange(len(fresh[1])))
        if "class" in sheet:
            alone = discrimination.auc(age, fresh[1]["class"].to_numpy() == "B", design)
        else:
            alone = discrimination.concordance(
                age, Survival(*(fresh[1][name].to_numpy() for name in ("time", "event"))), design
            )
        found["added value"] = added["interval"]
        truth["added value"] = truth.get("AUC", truth.get("concordance")) - alone.value
    yield from ((name, its[0] <= truth[name] <= its[1]) for name, its in found.items() if its)
    if not setting.effect:
        tests = {
            "permutation": results.summary["permutation"],
            "stages": next(iter(results.summary["comparisons"]), None),
        }
        tests["log-rank"] = results.summary["survival"] and results.summary["survival"]["log_rank"]
        yield from ((f"p of {name}", test["p"] <= 0.05) for name, test in tests.items() if test)


def mistakes(samples: Samples, test: np.ndarray) -> np.ndarray:
    """Of one fit, made as in a fold of annlang's own loop."""
    predictor = fit(Runner(PANEL_RECIPE, samples.subset(~test), Place(1))).last.predictor
    return 1.0 * (predictor.predict(Unseen(samples.matrix[test])).calls != samples.target.labels[test])


def nested(samples: Samples, random: np.random.Generator) -> Interval:
    """Bates, Hastie and Tibshirani (2024), as mlr3inferr computes it: ten repeats of ten folds, or 550 fits."""
    folds, count, inner, outer, squares = 10, len(samples.matrix), [], [], []
    for _ in range(10):
        assigned, losses = random.permutation(count) % folds, np.full((folds, count), np.nan)
        for first, second in combinations(range(folds), 2):
            test = (assigned == first) | (assigned == second)
            wrong = np.full(count, np.nan)
            wrong[test] = mistakes(samples, test)
            losses[first, assigned == second], losses[second, assigned == first] = (
                wrong[assigned == second],
                wrong[assigned == first],
            )
        for fold in range(folds):
            own, others = mistakes(samples, assigned == fold), losses[fold, assigned != fold]
            squares.append((others.mean() - own.mean()) ** 2 - own.var(ddof=1) / len(own))
            inner += list(others)
            outer += list(own)
    naive = np.std(inner, ddof=1) / np.sqrt(count)
    error = np.clip(np.sqrt(max(np.mean(squares) * (folds - 1) / folds, 0)), naive, naive * np.sqrt(folds))
    middle = np.mean(inner) - (1 + (folds - 2) / folds) * (np.mean(inner) - np.mean(outer))
    return middle - 1.96 * error, middle + 1.96 * error


def corrected_t(samples: Samples, random: np.random.Generator) -> Interval:
    """Nadeau and Bengio (2003): 25 random splits, each of which tests a tenth."""
    count, tested = len(samples.matrix), len(samples.matrix) // 10
    errors = [mistakes(samples, random.permutation(count) < tested).mean() for _ in range(25)]
    margin = stats.t.ppf(0.975, 24) * np.std(errors, ddof=1) * np.sqrt(1 / 25 + tested / (count - tested))
    return np.mean(errors) - margin, np.mean(errors) + margin


def beside_peers(setting: Setting, seed: int, random: np.random.Generator, fresh: tuple) -> Iterator[tuple[str, float]]:
    values, sheet = simulate(setting, setting.patients, random)
    results = run(setting.study, values, sheet, seed)
    truth = true_figures(results.model, *fresh, False)["error"]
    classes = Classes(1 * (sheet["class"] == "B").to_numpy(), ("A", "B"))
    samples = Samples.plain(values.to_numpy(np.float32), classes, np.arange(len(sheet)))
    found = {
        "annlang": intervals(results.summary)["error"],
        "plain Wilson": wilson_interval(results.error, setting.patients),
        "corrected t": corrected_t(samples, random),
        "nested": nested(samples, random),
    }
    for name, (low, high) in found.items():
        yield from ((name, low <= truth <= high), (f"{name}'s width", min(high, 1) - max(low, 0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200, help="data sets for each setting")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the settings whose row holds this text")
    parser.add_argument("--peers", action="store_true")
    options, rows = parser.parse_args(), []
    settings, trial = (WITH_PEERS, beside_peers) if options.peers else (SETTINGS, one_study)
    print("| Study | Data | Found |\n|---|---|---|")
    for setting in (setting for setting in settings if options.only in str(setting)):
        random = np.random.default_rng([options.seed, zlib.crc32(str(setting).encode())])
        fresh = simulate(setting, FRESH, random)
        rows.append(
            pd.DataFrame([dict(trial(setting, run, random, fresh)) for run in range(options.sets)], dtype=float).mean()
        )
        print(f"| {setting} | {'; '.join(f'{name} {share:.1%}' for name, share in rows[-1].items())} |", flush=True)
    print((100 * pd.DataFrame(rows).agg(["min", "mean", "max"])).T.round(1))


if __name__ == "__main__":
    main()
