"""The `align` word."""

from dataclasses import dataclass

from annlang.plugin import Aligner, Cohorts, Footing
from annlang.plugin.targets import TARGET_KINDS
from annlang_align.footing import CommonFooting


@dataclass(frozen=True)
class Align(Aligner):
    """Put cohorts or batches on a common footing, whether they hold counts, intensities, logs or ratios.

    Each gene is centred and scaled within each cohort, allowing for the cohort's mix of classes. A new cohort is
    aligned from the panel's genes alone, and never from its labels. It needs no `log2`, `normalize` or `scale`.
    """

    word = "align"
    targets = TARGET_KINDS

    def methods(self) -> str:
        return (
            f"Each gene was centred and scaled on a log scale within each {'batch' if self.by else 'cohort'}, allowing "
            "for the mix of classes, if any, which for new samples was estimated from the panel's genes without labels."
        )

    def fit(self, training: Cohorts) -> Footing:
        return CommonFooting(training)
