"""The `align` word."""

from dataclasses import dataclass

from annlang.plugin import Aligner, Cohorts, Footing
from annlang.plugin.targets import TARGET_KINDS
from annlang_align.footing import CommonFooting


@dataclass(frozen=True)
class Align(Aligner):
    """Put cohorts or batches on a common footing, whether they hold counts, intensities, logs or ratios.

    Each gene is centred and scaled within each cohort, so it needs no `log2`, `normalize` or `scale`. A new cohort is
    aligned from the panel's genes alone, never from its labels. For classes, it allows for each cohort's mix of them,
    lets genes that fail in a new cohort count for less, and turns the backend's `balance` on. Fewer than five samples
    are aligned by `predict --reference`, or else each alone, which is less accurate.
    """

    word = "align"
    targets = TARGET_KINDS

    def methods(self) -> str:
        unit = "batch" if self.by else "cohort"
        return (
            f"Each gene was centred and scaled on a log scale within each {unit}, allowing for its mix of classes "
            "if the outcome had any. Test samples were aligned from the panel's genes alone, without the outcomes of "
            f"their {unit}."
        )

    def fit(self, training: Cohorts) -> Footing:
        return CommonFooting(training)
