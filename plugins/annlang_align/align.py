"""The `align` word."""

from dataclasses import dataclass

from annlang.plugin import Aligner, Cohorts, Footing
from annlang.plugin.targets import TARGET_KINDS
from annlang_align.footing import CommonFooting


@dataclass(frozen=True)
class Align(Aligner):
    """Put cohorts or batches on a common footing, whether they hold counts, intensities, logs or ratios.

    Each gene is centred and scaled within each cohort, allowing for the cohort's mix of classes, so it needs no
    `log2`, `normalize` or `scale`. A new cohort is aligned from the panel's genes alone, never from its labels, and
    genes that fail there count for less. Fewer than five samples are aligned by `predict --reference`, or else each
    alone, which is less accurate. It turns the backend's `balance` on.
    """

    word = "align"
    targets = TARGET_KINDS

    def methods(self) -> str:
        unit = "batch" if self.by else "cohort"
        return (
            f"Each gene was centred and scaled on a log scale within each {unit}, allowing for any classes' shares in "
            f"it; a new {unit} was aligned without its labels, from the panel's genes alone, with those shares "
            "estimated by a Bayesian mixture model and each gene weighted by its correlation there with the others."
        )

    def fit(self, training: Cohorts) -> Footing:
        return CommonFooting(training)
