"""Whether the verdicts of `against` can be trusted, and what its rivals cost.

python benchmarks/rivals.py ties [RUNS]       simulated rivals that are as good as the model
python benchmarks/rivals.py random [RUNS]     random panels, as the signal spreads over more genes
python benchmarks/rivals.py proc              a fixed score in a holdout, beside R's pROC
python benchmarks/rivals.py speed DATA        DATA holds cohorts/tuberculosis and signatures/tb_signatures.gmt
python benchmarks/rivals.py real DATA         tuberculosis and SCAN-B against their published signatures
"""

import argparse
import json
import resource
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import command, heading, row, write_files

import annlang

TRAINING = {
    "classes": "labels column class; backend discriminant; roundrobin 3",
    "survival": "target survival time event; roundrobin 3",
    "number": "target number level; roundrobin 3",
}
OURS, THEIRS = [f"g{gene}" for gene in range(4)], [f"g{gene}" for gene in range(4, 8)]
PAIRED_TEST = """suppressMessages(library(pROC)); d <- read.csv("held.csv")
curve <- function(x) roc(d$ill, x, direction = "<", quiet = TRUE)
test <- roc.test(curve(d$vote), curve(d$score), method = "delong")
cat(format(c(test$estimate[2], -diff(test$estimate), test$conf.int, test$p.value), digits = 10))"""


def simulate(samples: int, real: int, effect: float, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """1,000 genes, of which the first `real` follow one hidden level, as every target does."""
    level = random.normal(size=samples)
    values = random.normal(size=(samples, 1000))
    values[:, :real] += effect * level[:, None]
    matrix = pd.DataFrame(values, [f"s{n:04}" for n in range(samples)], [f"g{gene}" for gene in range(1000)])
    ends, losses = random.exponential(np.exp(-level)), random.exponential(3, samples)
    sheet = {"class": np.where(level > 0, "B", "A"), "level": level, "time": np.minimum(ends, losses)}
    return matrix.rename_axis("sample"), pd.DataFrame(sheet | {"event": 1 * (ends < losses)}, matrix.index)


def write_rivals() -> None:
    Path("list.txt").write_text("\n".join(THEIRS))
    pd.Series(1.0, pd.Index(THEIRS, name="gene"), name="weight").to_csv("score.csv")
    Path("ours.txt").write_text("\n".join(OURS))


def summaries(study: str, samples: int, real: int, effect: float, runs: int) -> list[dict]:
    data = (simulate(samples, real, effect, np.random.default_rng([real, run])) for run in range(runs))
    return [annlang.run(study, matrix, labels=sheet, jobs=1).summary for matrix, sheet in data]


def share(passes: list[bool]) -> str:
    return f"{np.mean(passes):.1%}"


def ties(runs: int) -> None:
    # Either no gene tells anything, or the model has four genes that are exactly as good as the rival's four.
    signals = {"none": ("panel 4", 0), "equal": ('genes "ours.txt"', 8)}
    heading("Target", "Signal", "Better than the list", "Than the score", "Holdout: the list", "The score")
    for target, training in TRAINING.items():
        for name, (selection, real) in signals.items():
            study = f'{selection}; {training}; validate 10; holdout 50; against "list.txt"; against "score.csv"'
            found = summaries(study, 150, real, 0.4, runs)
            leads = np.array([[*one["against"], *one["holdout"]["against"]] for one in found]).T
            row([target, name, *(share([one["p"] < 0.05 and one["difference"] > 0 for one in own]) for own in leads)])


def random_panels(runs: int) -> None:
    heading("Genes with signal", "Model's AUC", "Median random panel", "Called better", "Called widespread")
    for real, effect in ((0, 0), (4, 0.8), (800, 0.5), (1000, 0.5)):
        found = summaries(f"panel 4; {TRAINING['classes']}; validate 5; against random 39", 100, real, effect, runs)
        model, random = np.mean([[one["stages"][0]["auc"], one["random_panels"]["median"]] for one in found], axis=0)
        answers = [answer for one in found for answer in one["answers"] if "alternatives" in answer["question"]]
        passes = (
            [answer["short"] == "Yes" for answer in answers],
            ["widespread" in answer["text"] for answer in answers],
        )
        row([real, f"{model:.2f}", f"{random:.2f}", *map(share, passes)])


def proc() -> None:
    matrix, sheet = simulate(200, 8, 0.5, np.random.default_rng(0))
    files = write_files(matrix, sheet, Path())
    command("run", "-e", f'panel 4; {TRAINING["classes"]}; holdout 40%; against "score.csv"', *files, "--out", "run")
    (ours,) = json.loads(Path("run/results.json").read_text())["holdout"]["against"]
    held = pd.read_csv("run/predictions.csv", index_col="sample").query("set == 'holdout'")
    columns = {"ill": held["truth"], "vote": held["vote_B"], "score": matrix.loc[held.index, THEIRS].sum(axis=1)}
    pd.DataFrame(columns).to_csv("held.csv")
    theirs = subprocess.run(["Rscript", "-e", PAIRED_TEST], capture_output=True, text=True, check=True).stdout.split()
    heading("", "The score's AUC", "Lead", "Lower limit", "Upper limit", "p")
    row(["annlang", *(f"{one:.6f}" for one in (ours["auc"], ours["difference"], *ours["interval"], ours["p"]))])
    row(["pROC", *(f"{float(one):.6f}" for one in theirs)])


def tuberculosis(data: Path) -> tuple[str, str]:
    """The start of a study, and its rivals."""
    folder = data / "cohorts/tuberculosis"
    cohorts = "".join(f'cohort {file.name.partition(".")[0]} "{file}"\n' for file in sorted(folder.glob("GSE*")))
    study = f'{cohorts}labels "{folder / "samples.tsv"}" column class positive active_TB; align\n'
    return study, f'against "{data / "signatures/tb_signatures.gmt"}"; against random 200'


def real(data: Path) -> None:
    study, rivals = tuberculosis(data)
    Path("BATF2.txt").write_text("BATF2")
    study += f'validate by cohort; panel 10; backend discriminant; roundrobin 5 x4; {rivals}; against "BATF2.txt"'
    found = annlang.run(study, jobs=1).summary
    *lists, single = (one for one in found["against"] if not one["not_scored"])
    ahead = [one for one in lists if one["auc"] > found["stages"][-1]["auc"]]
    print(f"Tuberculosis: panel {found['stages'][-1]['auc']:.3f}, BATF2 {single['auc']:.3f}, {found['random_panels']}")
    print(f"{len(lists)} lists scored, the best {max(one['auc'] for one in lists):.3f}; {len(ahead)} ahead,", end=" ")
    print(f"{sum(one['p_adjusted'] < 0.05 for one in ahead)} of them clearly")

    folder = data / "further/breast_er_grade_rnaseq"
    study = f"""data "{folder / "SCANB.tsv.gz"}" values log; labels "{folder / "samples.tsv"}"
        annotate "{data / "annotation/hgnc_complete_set.txt.gz"}"
        target survival time event unit years; panel 10; roundrobin 5 x4
        against "{data / "signatures/endopredict.tsv"}"; against "{data / "signatures/recurrence_score_21.tsv"}"
    """
    found = annlang.run(study, jobs=1).summary
    print(f"SCAN-B, {found['samples']} samples: panel {found['stages'][-1]['concordance']:.3f}")
    for one in found["against"]:
        print({key: one[key] for key in ("name", "concordance", "p_adjusted", "genes", "absent")})
    print("With age:", annlang.run(f"{study}covariates age", jobs=1).summary["added_value"])


def speed(data: Path) -> None:
    """Whole processes with their reports, in seconds of processor time."""

    def cost(study: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command("run", "-e", study, "--out", "run", "--jobs", 1)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    study, rivals = tuberculosis(data)
    heading("Study", "Alone", "With 280 rivals", "Ratio", "Model, MB")
    for steps in ("panel 4; validate by cohort", "panel 20; validate by cohort", "panel 20"):
        plain = f"{study}{steps}; backend discriminant; roundrobin 5 x4\n"
        alone, against = (min(cost(text) for _ in range(2)) for text in (plain, plain + rivals))
        size = Path("run/model.annlang").stat().st_size / 1e6
        row([f"`{steps}`", f"{alone:.1f}", f"{against:.1f}", f"{against / alone:.1f}", f"{size:.1f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["ties", "random", "proc", "speed", "real"])
    parser.add_argument("argument", nargs="?", default="200")
    options = parser.parse_args()
    data = Path(options.argument).resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_rivals()
        match options.part:
            case "ties":
                ties(int(options.argument))
            case "random":
                random_panels(int(options.argument))
            case "proc":
                proc()
            case "speed":
                speed(data)
            case "real":
                real(data)


if __name__ == "__main__":
    main()
