"""`panel N alone` beside a normalised panel, top-scoring pairs and reference genes, on the same folds.

python benchmarks/panels/alone.py DATA_FOLDER [--studies NAME ...]
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold
from threadpoolctl import threadpool_limits

import annlang
from report import parts
from studies import STUDIES, load, log_counts, log_intensities

Classifier = Callable[[pd.DataFrame], np.ndarray]
REPEATS = 3
SIZES = (10, 20)
PAIRED = 300  # top-scoring pairs are sought among this many genes that rise, and as many that fall


def panel(values: pd.DataFrame, labels: pd.Series, statement: str) -> Classifier:
    """It is shown the panel's genes and no others."""
    study = f"validate off; {statement}; backend discriminant; roundrobin 5 x4"
    results = annlang.run(study, values, labels=labels, jobs=1)
    return lambda new: results.model.predict(new[results.panel["gene"]])["predicted"].to_numpy()


def with_references(values: pd.DataFrame, labels: pd.Series) -> Classifier:
    """17 genes, less the mean of the three steadiest among the better expressed half."""
    matrix = values.to_numpy()
    spreads = np.nanstd(matrix - np.nanmean(matrix, axis=1, keepdims=True), axis=0)
    means = np.nanmean(matrix, axis=0)
    usable = (means >= np.nanmedian(means)) & (np.isnan(matrix).mean(axis=0) < 0.05)
    references = values.columns[np.argsort(np.where(usable, spreads, np.inf))[:3]]

    def referred(some: pd.DataFrame) -> pd.DataFrame:
        return some.drop(columns=references).sub(some[references].mean(axis=1).fillna(0), axis=0)

    classify = panel(referred(values), labels, "panel 17")
    return lambda new: classify(referred(new))


def top_scoring_pairs(values: pd.DataFrame, labels: pd.Series, pairs: int = 20) -> Classifier:
    """Disjoint pairs that vote (Tan 2005). With several classes, each gets its share of pairs against the rest."""
    ranks, classes = values.rank(axis=1, pct=True).fillna(0.5).to_numpy(), np.unique(labels)
    voters = []
    for name in classes if len(classes) > 2 else classes[:1]:
        inside = (labels == name).to_numpy()
        shares = inside / inside.sum() - ~inside / (~inside).sum()
        order = np.argsort(shares @ ranks / (ranks.std(axis=0) + 0.01))
        some = min(PAIRED, len(order) // 2)
        rising, falling = order[-some:], order[:some]
        gaps = ranks[:, rising, None] - ranks[:, None, falling]
        scores = np.tensordot(shares, np.sign(gaps) + 1e-3 * gaps, 1)  # the gap in rank breaks ties
        chosen = []
        for _ in range(pairs // len(classes) if len(classes) > 2 else pairs):
            up, down = np.unravel_index(scores.argmax(), scores.shape)
            scores[up], scores[:, down] = -np.inf, -np.inf
            chosen.append((rising[up], falling[down]))
        voters.append(np.transpose(chosen))

    def classify(new: pd.DataFrame) -> np.ndarray:
        matrix = new.to_numpy()
        votes = [np.nansum(np.sign(matrix[:, up] - matrix[:, down]), axis=1) for up, down in voters]
        return classes[np.argmax(votes if len(votes) > 1 else [votes[0], -votes[0]], axis=0)]

    return classify


def compare(folder: Path, name: str) -> dict[str, float]:
    """Errors, and for counts the calls that change at a quarter of the depth, in percent."""
    raw, sheet = load(folder, name, prepared=False)
    prepare, labels, random = STUDIES[name].prepare, sheet["class"], np.random.default_rng(0)
    normalised = pd.DataFrame(prepare(raw.to_numpy(float)), raw.index, raw.columns)
    offset = normalised + random.normal(size=(len(raw), 1))
    methods = {"pairs 40": (top_scoring_pairs, offset), "references 20": (with_references, offset)}
    for size in SIZES:
        alone = partial(panel, statement=f"panel {size} alone")
        methods[f"normalised {size}"] = (partial(panel, statement=f"panel {size}"), normalised)
        methods[f"alone {size}"] = (alone, offset)
        if prepare in (log_counts, log_intensities):
            methods[f"alone {size}, raw"] = (alone, np.log2(raw + 1 if prepare is log_counts else raw.clip(lower=20)))
    thinned = np.log2(raw.astype(int).apply(random.binomial, p=0.25) + 1) if prepare is log_counts else None

    people = sheet.get("person", pd.Series("", sheet.index))
    people = people.where(people != "", sheet.index)
    rows = []
    for repeat in range(REPEATS):
        for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=repeat).split(raw, labels, people):
            for method, (learn, values) in methods.items():
                classify = learn(values.iloc[train], labels.iloc[train])
                calls = classify(values.iloc[test])
                rows.append((method, (calls != labels.iloc[test]).sum()))
                if thinned is not None and method.endswith("raw"):
                    rows.append((f"{method}: changed", (calls != classify(thinned.iloc[test])).sum()))
    return (pd.DataFrame(rows).groupby(0)[1].sum() * 100 / REPEATS / len(raw)).to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds sets/ and files/")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES), metavar="NAME")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of genes with no values
    with threadpool_limits(1):
        table = pd.DataFrame({name: compare(arguments.data, name) for name in arguments.studies}).T
    print(table.round(1).to_string(na_rep=""))
    complete = table.dropna(axis=1).assign(role=[STUDIES[name].role for name in table.index])
    for title, part in parts(complete).items():
        print(f"\n{title}: mean error (%)\n{part.drop(columns='role').mean().round(1).to_string()}")


if __name__ == "__main__":
    main()
