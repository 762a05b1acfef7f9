"""The statements that the core declares. They are declared as a plugin's words are."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from annlang.language.data_words import DATA_WORDS, Setting
from annlang.language.options import Repeats
from annlang.language.target_words import TARGET_WORDS
from annlang.plugin import Mistake, Percent, Word, option

MOST_CURVE_POINTS = 50


@dataclass(frozen=True)
class CoreStep(Word):
    kind = "step"
    form: ClassVar[str | None] = None  # the usage line, where the options alone do not give it


@dataclass(frozen=True)
class Title(Setting):
    """Name the study in its tables and its report."""

    word = "title"
    text: str = option(positional=True, help="The title, in double quotes.")


@dataclass(frozen=True)
class Seed(Setting):
    """Choose other random splits and starting weights.

    Without it the seed is 1, so a study always repeats.
    """

    word = "seed"
    number: int = option(positional=True, least=0, most=2**53, help="The seed.")


@dataclass(frozen=True)
class ChooseSamples(Setting):
    """Use only some of the samples.

    It may be repeated; a sample must then pass every one. `sample` is a column too.
    """

    word = "samples"
    where: str = option(help="The column to look at.")
    negation: Literal["not"] | None = option(None, positional=True, help="Drop these values instead.")
    values: tuple[str, ...] = option(positional=True, help="The values to keep.")


@dataclass(frozen=True)
class ChooseClasses(Setting):
    """Learn only these classes.

    Samples of other classes are outsiders. They are never trained on, and under `reject` they should be rejected.
    """

    word = "classes"
    names: tuple[str, ...] = option(positional=True, help="Two or more classes.")

    def __post_init__(self) -> None:
        if len(self.names) < 2:
            raise Mistake("`classes` needs two or more classes.", "Write `classes A, B`.")
        if len({name.casefold() for name in self.names}) < len(self.names):
            raise Mistake("A class is listed twice.")


@dataclass(frozen=True)
class Group(Setting):
    """Keep related samples, such as one patient's, on one side of every split.

    Unasked, annlang also groups samples that a patient column, their names or nearly equal values show to be related.
    `group none` turns that off. A sample with a blank in the column is a group of its own.
    """

    word = "group"
    column: str = option(positional=True, help="The column that related samples share.")


@dataclass(frozen=True)
class Holdout(Setting):
    """Set samples aside before anything is learnt, for the final model to score once."""

    word = "holdout"
    size: int | Percent | None = option(None, positional=True, least=1, help="How many to draw, class by class.")
    by: tuple[str, str] | None = option(
        None, help="Hold out the samples that have this value (or list) in this column."
    )

    def __post_init__(self) -> None:
        if (self.size is None) == (self.by is None):
            raise Mistake("`holdout` takes a size or a column.", "Write `holdout 30%` or `holdout by split test`.")
        if isinstance(self.size, Percent) and not 0 < self.size.value < 100:
            raise Mistake("`holdout` must be above 0% and below 100%.")


@dataclass(frozen=True)
class Validate(Setting):
    """Set the outer loop, which measures the error.

    Without this statement it has 10 folds, and is repeated up to 10 times, so that the result hardly depends on the
    seed. Large or slow studies get fewer repeats. `validate 10` runs it once.

    The whole recipe runs again in each fold, from its first step, on that fold's training samples alone. The folds
    depend only on the seed, samples, labels and groups, so two studies of the same data share them.
    """

    word = "validate"
    folds: int | Literal["loo", "off"] | None = option(
        None, positional=True, least=2, most=10_000, help="The number of folds; `loo` leaves out one sample or group."
    )
    repeats: Repeats = option(1, positional=True, least=1, most=1_000, help="Repeat with fresh folds.")
    by: str | None = option(None, help="Leave out one value of this column at a time, such as a cohort or a batch.")

    def __post_init__(self) -> None:
        if (self.folds is None) == (self.by is None):
            raise Mistake("`validate` takes folds or a column.", "Write `validate 10` or `validate by cohort`.")
        if self.repeats > 1 and not isinstance(self.folds, int):
            raise Mistake("Only random folds can be repeated.", "Remove the repeats, or write `validate 10 x3`.")


@dataclass(frozen=True)
class Choose(Setting):
    """Say how a list, such as `panel 5, 10, 20`, picks its winner.

    `inner`, the default, repeats the recipe in five folds of the training samples, and takes the smallest candidate
    that is within noise of the best. `apparent` is faster, and is how Khan et al. judged their gene ladder: by the
    stage's own round robin, which after a selection favours the largest panel. The outer loop is honest with both.
    """

    word = "choose"
    judge: Literal["inner", "apparent"] = option(positional=True, help="What the candidates are judged by.")


@dataclass(frozen=True)
class Permute(Setting):
    """Get a p-value, by running everything again with the labels shuffled.

    The smallest possible p is 1 / (runs + 1). An interrupted run resumes from its finished shuffles.
    """

    word = "permute"
    runs: int = option(positional=True, least=1, most=100_000, help="The number of shuffles.")


@dataclass(frozen=True)
class Curve(Setting):
    """Show the outer loop's result at other panel sizes, or with fewer training samples.

    It changes neither the model nor the headline. Each point has its own `calibrate` and `threshold`.
    """

    word = "curve"
    genes: tuple[int, ...] = option((), least=1, help="The sizes to give the last selection.")
    samples: tuple[Percent, ...] = option((), above=0, help="The shares of each fold's training samples to use.")

    def __post_init__(self) -> None:
        if not self.genes and not self.samples:
            raise Mistake("`curve` needs sizes.", "Write `curve genes 2, 5, 10` or `curve samples 25%, 50%, 75%`.")
        if len(self.genes) + len(self.samples) > MOST_CURVE_POINTS:
            raise Mistake(f"`curve` takes up to {MOST_CURVE_POINTS} sizes.")


@dataclass(frozen=True)
class Against(Setting):
    """Compare the model with a published score, with gene lists or with random panels, on the same samples.

    A table with the columns `gene` and `weight` is a fixed score of log values, whose weights are never refitted. A
    list of genes, each set of a GMT file and each random panel take the place of the last selection, and are trained
    like the panel. It may be repeated, and changes no model.
    """

    word = "against"
    file: Path | None = option(None, positional=True, help="A table of weights, a list of genes or a GMT file.")
    random: int | None = option(None, least=1, most=1_000, help="How many random panels, of the model's own size.")

    def __post_init__(self) -> None:
        if (self.file is None) == (self.random is None):
            raise Mistake("`against` takes a file or a number.", 'Write `against "score.tsv"` or `against random 200`.')


@dataclass(frozen=True)
class Subgroups(Setting):
    """Give the figures within each value of these columns too, here and when the model is validated.

    A number with more than ten values, such as age, is cut at its median. It changes no model.
    """

    word = "subgroups"
    names: tuple[str, ...] = option(positional=True, help="Columns of the sample sheet.")


@dataclass(frozen=True)
class Aim(Setting):
    """State what a test of two classes must reach. It is met only where the whole 95% interval reaches it.

    It changes no model: `threshold` sets the cut-off.
    """

    word = "aim"
    sensitivity: Percent | None = option(None, above=0, below=100, help="The least share of positives to find.")
    specificity: Percent | None = option(None, above=0, below=100, help="The least share of negatives to clear.")

    def __post_init__(self) -> None:
        if not self.rates:
            raise Mistake("`aim` needs a figure to reach.", "Write `aim sensitivity 90% specificity 70%`.")

    @property
    def rates(self) -> dict[str, float]:
        return {name: wanted.share for name in ("sensitivity", "specificity") if (wanted := getattr(self, name))}


@dataclass(frozen=True)
class Encode(CoreStep):
    """Choose how values become the models' inputs. It holds until changed; the default is `raw`."""

    word = "encode"
    form = "encode ENCODER"


@dataclass(frozen=True)
class ChooseBackend(CoreStep):
    """Choose the kind of model. It holds until changed; the default is `network`, or else `cox` or `ridge`."""

    word = "backend"
    form = "backend BACKEND [its options]"


@dataclass(frozen=True)
class RoundRobin(CoreStep):
    """Train a stage: split the samples into stratified folds, and train one model without each fold.

    The models together are a committee, and a new sample gets their mean vote. The backend's options may follow,
    and hold until the next `backend`. The last stage is the final model.
    """

    word = "roundrobin"
    folds: int | Literal["loo"] = option(
        positional=True, least=2, most=10_000, help="The number of folds; `loo` leaves out one sample or group."
    )
    repeats: Repeats = option(1, positional=True, least=1, most=10_000, help="Repeat with fresh folds.")


@dataclass(frozen=True)
class Retrain(CoreStep):
    """Train a stage on the current genes, with the folds and repeats of the last `roundrobin`."""

    word = "retrain"
    form = "retrain [the backend's options]"


@dataclass(frozen=True)
class Genes(CoreStep):
    """Switch to another set of genes.

    A set is a name given earlier with `as`, `all` (what the filters left), `even` or `odd` (of the current genes in
    file order, from 1), or a file in double quotes with one gene id on each line. `+` is the union of two sets, `&`
    their intersection and `-` their difference, from left to right.
    """

    word = "genes"
    form = "genes SET [+|&|- SET] [as NAME]"


@dataclass(frozen=True)
class Reject(CoreStep):
    """Let the final model withhold a diagnosis when the vote is far from the ideal vote of its class.

    Each class's limit is this percentile of single models' distances, on samples that they did not train on.
    """

    word = "reject"
    percentile: Percent = option(positional=True, above=0, help="Where the limit lies, usually 95%.")


@dataclass(frozen=True)
class Calibrate(CoreStep):
    """Turn votes into probabilities, learnt by repeating the recipe in five folds of the training samples.

    A committee of linear models becomes one model, their mean, which has a short formula.
    """

    word = "calibrate"
    prevalence: Percent | None = option(
        None, above=0, below=100, help="The positive class's share where the test will be used, if not the study's."
    )


@dataclass(frozen=True)
class Threshold(CoreStep):
    """Choose the cut-off for the positive one of two classes. It is learnt as `calibrate` is."""

    word = "threshold"
    sensitivity: Percent | None = option(None, above=0, below=100, help="The share of positives to find.")
    specificity: Percent | None = option(None, above=0, below=100, help="The share of negatives to clear.")

    def __post_init__(self) -> None:
        if (self.sensitivity is None) == (self.specificity is None):
            raise Mistake("`threshold` takes one aim.", "Write `threshold sensitivity 90%` or `specificity 90%`.")

    @property
    def aim(self) -> tuple[str, Percent]:
        return (
            ("sensitivity", self.sensitivity) if self.sensitivity else ("specificity", self.specificity or Percent(0))
        )


DECISION_WORDS = (Calibrate, Threshold, Reject)  # they act on the final stage, wherever they stand
CORE_WORDS: tuple[type[Word], ...] = (
    *(Title, Seed, *DATA_WORDS, ChooseSamples, ChooseClasses, *TARGET_WORDS, Group, Holdout, Validate, Permute, Curve),
    *(Against, Subgroups, Aim, Choose, Encode, ChooseBackend, RoundRobin, Retrain, Genes, *DECISION_WORDS),
)
