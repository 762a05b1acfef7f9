"""The study that `annlang new` writes, with its report, beside nested cv.glmnet in R, each as a whole process.

python benchmarks/everyday.py SETS [NAME ...], where SETS holds NAME/expression.tsv.gz and NAME/samples.tsv.
By default: prostate (Singh et al. 2002), leukaemia (Golub et al. 1999) and breast (van 't Veer et al. 2002).
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import command, heading, row, seconds

import annlang

SHUFFLES = 10


def compare(files: list[Path], folder: Path) -> list[str]:
    new = [sys.executable, "-m", "annlang", "new", files[0], "--labels", files[1], "--column", "class"]
    study = subprocess.run(new, capture_output=True, text=True, check=True).stdout
    study = re.sub(r"(?m)^holdout.*", "", study)  # both sides learn from all samples
    (folder / "new.study").write_text(study)
    ours = min(command("run", folder / "new.study", "--out", folder / "out").seconds for _ in range(3))

    floor = re.search(r"(?m)^log2(?: floor (\S+))?", study)
    in_r, one_lasso = ["Rscript", Path(__file__).with_suffix(".R"), *files, floor[1] or "1" if floor else "none"], []
    theirs = seconds(lambda: one_lasso.append(float(subprocess.check_output(in_r, stderr=subprocess.DEVNULL))), 2)

    data = annlang.read(files[0], labels=files[1])
    recipe = re.sub(r"(?m)^(data|labels|curve).*", "", study)
    plain, shuffled = (
        seconds(lambda text=text: annlang.run(text, data, column="class", jobs=1), 3)
        for text in (recipe, f"{recipe}\npermute {SHUFFLES}")
    )
    one_fit = (shuffled - plain) / (11 * SHUFFLES)
    return [f"{ours:.2f}", f"{theirs / ours:.1f}", f"{1000 * one_fit:.1f}", f"{min(one_lasso) / one_fit:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("names", nargs="*", default=["singh", "golub", "vantveer"])
    options = parser.parse_args()
    heading(
        "Data", "`annlang run`, seconds", "Times as fast as R", "One further fit, ms", "Times as fast as one cv.glmnet"
    )
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            files = [options.sets.resolve() / name / file for file in ("expression.tsv.gz", "samples.tsv")]
            row([name, *compare(files, Path(folder))])


if __name__ == "__main__":
    main()
