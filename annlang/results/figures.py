"""The figures of a run, as results.json has them. A field's name is its key there."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

from annlang.engine.tuning import Candidate
from annlang.stats.scoring import Difference, Estimate
from annlang.targets import Figures

FORMAT = 1  # keys may be added; none goes or changes its meaning
Interval = tuple[float, float]
_INLINE = {"inline": True}  # its keys stand among those of its owner


@dataclass(frozen=True)
class DataFacts:
    genes: int
    samples: int
    column: str | None
    groups: int | None  # None where no two training samples are related
    copies: int  # samples that were joined to another's group unasked
    grouped_by: list[str]  # why, as in "the same `patient`"
    covariates: list[str]
    sets: dict[str, int]
    remarks: list[str]


@dataclass(frozen=True)
class Validation:
    scheme: str  # "folds", "loo" or "by"
    by: str | None
    folds: int
    repeats: int
    forced_folds: int


@dataclass(frozen=True)
class Narrowed:
    statement: str
    genes: int
    note: str


@dataclass(frozen=True)
class Tuning:
    chosen: str
    candidates: list[Candidate]
    chosen_in_folds: dict[str, int]


@dataclass(frozen=True)
class StageFigures:
    statement: str
    name: str  # the statement, with whatever else sets the stage apart
    genes: int
    models: int
    error: float | None  # of classes, in the outer loop
    apparent_error: float  # for other targets, 1 - concordance or 1 - R squared
    single_model_apparent_error: float
    seconds: float
    encoder: str
    backend: str
    selections: list[Narrowed]
    tuning: Tuning | None
    figures: Figures | None = field(metadata=_INLINE)  # of the outer loop
    genes_in_folds: list[int]


@dataclass(frozen=True)
class Comparison:
    first: int
    second: int
    test: Difference = field(metadata=_INLINE)


@dataclass(frozen=True)
class PanelFacts:
    genes: int
    genes_to_measure: int
    stability: float | None


@dataclass(frozen=True)
class Diagnoses:
    share_diagnosed: float | None = None
    error_among_diagnosed: float | None = None


@dataclass(frozen=True)
class Rejection:
    percentile: float
    limits: dict[str, float]
    cannot_reject: list[str]
    diagnoses: Diagnoses = field(metadata=_INLINE)


@dataclass(frozen=True)
class Cutting:
    """How the calls of two classes fare, under `calibrate` or `threshold`."""

    cut_off: float  # the final model's: on the positive class's probability, or without `calibrate` its vote
    aim: str | None  # as in "sensitivity 90%"
    prevalence: float  # for the predictive values: the stated one, or else that of these samples
    sensitivity: float | None
    sensitivity_interval: Interval | None
    specificity: float | None
    specificity_interval: Interval | None
    positive_predictive_value: float | None
    negative_predictive_value: float | None


@dataclass(frozen=True)
class KaplanMeier:
    samples: int
    events: int
    times: list[float]
    survival: list[float]  # just after each time
    at_risk: list[int]  # just before each time
    censored_at: list[float]


@dataclass(frozen=True)
class LogRank:
    statistic: float
    p: float


@dataclass(frozen=True)
class Outlook:
    """The follow-up of the predicted classes or risk groups."""

    samples: int  # patients
    events: int
    horizon: float | None
    censored_before_horizon: int
    log_rank: LogRank | None
    concordance: float | None
    hazard_ratio: Estimate | None  # of two groups: the second against the first
    groups: dict[str, KaplanMeier]


@dataclass(frozen=True)
class CohortFigures:
    name: str
    samples: int
    figures: Figures = field(metadata=_INLINE)
    failure: str | None  # why the model is of no use there
    one_at_a_time: float | None = None  # under `align`: the headline's figure, had each sample come alone


@dataclass(frozen=True)
class Mistakes:
    errors: int  # withheld samples included
    errors_withheld: int
    poll_errors: int | None
    single_model_error: float | None


@dataclass(frozen=True)
class UnseenFigures:
    """The final model on samples that it never saw."""

    samples: int
    undiagnosed: int
    outsiders: int
    outsiders_rejected: int
    mistakes: Mistakes | None = field(metadata=_INLINE)  # for classes
    figures: Figures | None = field(metadata=_INLINE)  # None without samples
    diagnoses: Diagnoses | None = field(metadata=_INLINE)
    threshold: Cutting | None
    survival: Outlook | None
    by_cohort: list[CohortFigures]


@dataclass(frozen=True)
class PermutationTest:
    """Errors are as `apparent_error` has them, and of the votes before `calibrate` and `threshold`."""

    runs: int
    p: float
    real_error: float
    errors: list[float]
    apparent_errors: list[float]
    forced_folds: int


@dataclass(frozen=True)
class Suspect:
    sample: str
    truth: str
    predicted: str
    vote: float
    models_wrong: float
    set: str  # "train" or "holdout"


@dataclass(frozen=True)
class CurvePoint:
    genes: int  # the median over the folds
    samples: int  # that a fold trained on, on average
    share: float  # of those that it had
    figures: Figures = field(metadata=_INLINE)


@dataclass(frozen=True)
class Curves:
    genes: list[CurvePoint]
    samples: list[CurvePoint]


@dataclass(frozen=True)
class AddedValue:
    measure: str
    covariates_alone: float
    with_genes: float
    difference: float
    interval: Interval
    p: float  # one-sided


@dataclass(frozen=True)
class Checksum:
    name: str
    sha256: str | None


@dataclass(frozen=True)
class Provenance:
    study: str
    given: dict[str, str]
    seed: int
    versions: dict[str, str]
    platform: str
    inputs: list[Checksum]


@dataclass(frozen=True)
class Summary:
    """Unless it says otherwise, a figure is the outer loop's, on the training samples."""

    format: int
    title: str | None
    target: str
    samples: int
    classes: list[str]
    class_sizes: dict[str, int]
    positive: str | None
    events: int | None  # under `target survival`
    data: DataFacts
    validation: Validation | None
    guessing_error: float | None
    confounded_with: list[str]
    stages: list[StageFigures]
    comparisons: list[Comparison]
    by_cohort: list[CohortFigures]
    panel: PanelFacts
    rejection: Rejection | None
    threshold: Cutting | None
    added_value: AddedValue | None
    curves: Curves | None
    holdout: UnseenFigures | None
    permutation: PermutationTest | None
    possible_label_mistakes: list[Suspect]
    survival: Outlook | None
    provenance: Provenance
    notes: list[str] = field(default_factory=list)
    methods: str = ""

    @property
    def headline(self) -> Figures | None:
        """The last stage's figures."""
        return self.stages[-1].figures


def as_json(value: Any) -> Any:
    if is_dataclass(value):
        found: dict[str, Any] = {}
        for one in fields(value):
            item = as_json(getattr(value, one.name))
            found |= (item or {}) if one.metadata.get("inline") else {one.name: item}
        return found
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else value
