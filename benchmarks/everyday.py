"""The study that `annlang new` writes, with its report and curve, beside nested cv.glmnet in R, as whole processes.

python benchmarks/everyday.py SETS [NAME ...], where SETS holds NAME/expression.tsv.gz and NAME/samples.tsv.
By default: prostate tumours on arrays (Singh et al. 2002), and the read counts of Montgomery and of Pickrell (2010).
R fits 5-fold cv.glmnet in each outer fold and once more. It uses one core, so annlang is timed with one worker too.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from measuring import as_users_have_it, command, heading, row, seconds

RUNS = 3  # of annlang, and of R where it is quick; the best counts


def compare(files: list[Path], folder: Path) -> list[str]:
    new = [sys.executable, "-m", "annlang", "new", files[0], "--labels", files[1], "--column", "class"]
    study = subprocess.run(new, capture_output=True, text=True, check=True).stdout
    study = re.sub(r"(?m)^(holdout|validate).*", "", study)  # both sides learn from all samples, in ten folds
    floor = re.search(r"(?m)^log2(?: floor (\S+))?", study)
    in_r = ["Rscript", Path(__file__).with_suffix(".R"), *files, floor[1] or "1" if floor else "none"]
    cells = []
    for repeats in (1, 10):
        (folder / "new.study").write_text(f"{study}\nvalidate 10 x{repeats}\n")
        run = ["run", folder / "new.study", "--out", folder / "out"]
        ours, alone = (min(command(*run, *jobs).seconds for _ in range(RUNS)) for jobs in ([], ["--jobs", 1]))
        assert json.loads((folder / "out/results.json").read_text())["validation"]["repeats"] == repeats
        call = [*in_r, str(repeats)]
        theirs = seconds(lambda call=call: subprocess.run(call, check=True, capture_output=True), RUNS // repeats or 1)
        cells += [f"{ours:.2f}", f"{theirs:.1f}", f"**{theirs / ours:.1f}** ({theirs / alone:.1f})"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("names", nargs="*", default=["singh", "montpick"])
    parser.add_argument("--native", action="store_true", help="use all of this processor's instructions, not AVX2")
    options = parser.parse_args()
    ratio = "Times as fast (with one worker)"
    heading("Data", "One loop: seconds", "R", ratio, "Ten repeats: seconds", "R", ratio)
    with as_users_have_it(avx2=not options.native) as folder:
        for name in options.names:
            files = [options.sets.resolve() / name / file for file in ("expression.tsv.gz", "samples.tsv")]
            row([name, *compare(files, folder)])


if __name__ == "__main__":
    main()
