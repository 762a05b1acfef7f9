import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from annlang.plugin import (
    Context,
    Floats,
    Indices,
    Mistake,
    Percent,
    Selection,
    Selector,
    TrainedStage,
    counted,
    did_you_mean,
    listing,
    option,
)
from annlang.plugin.matrices import slices

_PAPER_AGREEMENT = Percent(100 / 3)  # 4 of 12
_SAMPLES_AT_ONCE = 64
_USEFUL_PANEL = 5


@dataclass(frozen=True)
class Differentiate(Selector):
    """Keep the genes that several samples' outputs hang on (O'Neill & Song 2003).

    It trains a twin of the last stage on `2bit` inputs, so the data must be log ratios or centred. For each of a few
    samples, it lowers one input at a time in the networks that did not train on that sample; the change in the output
    is that gene's influence. Thresholds are shares of a sample's largest influence, not of the ranks: `top 25%` and
    `above 75%` mean the same. With more than two classes, each output chooses genes and their union is kept.
    """

    word = "differentiate"
    needs = "influence"
    top: Percent | None = option(None, help="A sample chooses genes within this share of its largest influence.")
    above: Percent | None = option(None, help="A sample chooses genes with at least this share of it.")
    keep: int | None = option(None, least=1, help="Instead, keep this many genes of the highest mean influence.")
    agree: int | Percent | None = option(None, least=1, help="Samples that must choose a gene; a third if not given.")
    of: int | Literal["all"] = option(12, least=1, help="How many samples to draw.")
    on: str | None = option(None, help="Draw the samples from this class alone.")
    hidden: int | None = option(
        None, least=1, most=10_000, help="The twin's hidden units; two thirds of the last stage's if not given."
    )

    def __post_init__(self) -> None:
        if sum(rule is not None for rule in (self.top, self.above, self.keep)) != 1:
            raise Mistake(
                "`differentiate` needs exactly one of `top`, `above` and `keep`.",
                "Write `differentiate top 25% agree 4`, for example.",
            )
        if self.keep is not None and self.agree is not None:
            raise Mistake("`keep` goes by mean influence, so `agree` has no meaning with it.", "Remove `agree`.")
        if isinstance(self.agree, int) and isinstance(self.of, int) and self.agree > self.of:
            raise Mistake(f"{self.agree} samples cannot agree when {self.of} are drawn.", "Raise `of`.")

    def select(self, context: Context) -> Selection:
        drawn = self._draw(context)
        twin = context.shared(("twin", self.hidden), lambda: self._twin(context))
        influence = context.shared(("influence", self.hidden, self.of, self.on), lambda: _influence(twin, drawn))
        objection = _unlearnt(twin, context.labels)
        if self.keep is not None:
            note = f"Mean influence over {counted(len(drawn), 'sample')}."
            return Selection(np.argsort(-influence.mean(axis=(0, 1)), kind="stable"), self.keep, note, objection)

        agree = self._agreeing(len(drawn))
        if isinstance(self.agree, int) and self.agree > len(drawn):
            objection = Mistake(f"{self.agree} samples cannot agree when there are {len(drawn)}.", "Lower `agree`.")
        largest = influence.max(axis=2, keepdims=True)
        shares = np.divide(influence, largest, out=np.zeros_like(influence), where=largest > 0)
        # The highest threshold at which enough samples would choose each gene, for some output.
        reach = np.sort(shares, axis=0)[-agree].max(axis=0)
        ranking = np.argsort(-reach, kind="stable")
        keep = int(np.sum(reach >= self._threshold))
        if keep == 0 and objection is None:
            objection = self._too_strict(float(reach[ranking[:_USEFUL_PANEL][-1]]), agree, len(drawn))
        note = f"Each has {self._rule} for at least {agree} of {counted(len(drawn), 'sample')}."
        return Selection(ranking, keep, note, objection)

    def methods(self) -> str:
        samples = "all samples" if self.of == "all" else f"{self.of} random samples"
        samples += f" of class {self.on}" if self.on else ""
        if self.keep is not None:
            rule = f"the {self.keep} genes of highest mean influence over {samples} were kept"
        else:
            rule = f"a gene was kept if it had {self._rule} in at least {self.agree or 'a third'} of {samples}"
        return (
            "Models trained on the signs of the values were differentiated numerically at samples that they had not "
            f"trained on (O'Neill & Song 2003), and {rule}."
        )

    @property
    def _threshold(self) -> float:
        return self.above.share if self.above else 1 - self.top.share if self.top else 0

    @property
    def _rule(self) -> str:
        return f"{self._threshold * 100:.4g}% or more of a sample's largest influence"

    def _agreeing(self, drawn: int) -> int:
        agree = self.agree or _PAPER_AGREEMENT
        return min(drawn, agree if isinstance(agree, int) else max(1, math.ceil(round(agree.share * drawn, 6))))

    def _draw(self, context: Context) -> Indices:
        pool = np.arange(len(context.labels))
        if self.on is not None:
            names = [name.casefold() for name in context.classes]
            if self.on.casefold() not in names:
                hint = did_you_mean(self.on, context.classes) or f"The classes are {listing(context.classes)}."
                raise Mistake(f"`{self.on}` is not one of the classes.", hint)
            members = pool[context.labels == names.index(self.on.casefold())]
            pool = members if len(members) else pool  # `validate by` can leave a fold without the class
        return pool if self.of == "all" else context.random.permutation(pool)[: self.of]

    def _twin(self, context: Context) -> TrainedStage:
        assert context.stage is not None
        hidden = getattr(context.stage.backend, "hidden", None)
        if hidden is None:
            return context.train(encoder="2bit")
        return context.train(encoder="2bit", hidden=self.hidden or max(1, round(hidden * 2 / 3)))

    def _too_strict(self, workable: float, agree: int, drawn: int) -> Mistake:
        percent = math.floor(workable * 100)
        cure = f"top {100 - percent}%" if self.top else f"above {percent}%"
        return Mistake(
            f"No gene has {self._rule} for {agree} of {counted(drawn, 'sample')}.",
            f"`{cure}` would keep a few genes; or lower `agree`, or use `keep N`.",
        )


def _influence(twin: TrainedStage, samples: Indices) -> Floats:
    return np.concatenate([twin.influence(samples[some]) for some in slices(len(samples), _SAMPLES_AT_ONCE)])


def _unlearnt(twin: TrainedStage, labels: Indices) -> Mistake | None:
    """The derivatives of a twin that cannot fit its own training samples say nothing about genes."""
    wrong = float(np.mean((twin.votes.argmax(axis=2) != labels)[twin.train]))
    guessing = 1 - np.bincount(labels).max() / len(labels)
    if wrong <= 0.75 * guessing:
        return None
    return Mistake(
        f"The `2bit` twin has not learnt: it gets {wrong:.0%} of its own training samples wrong, "
        f"and guessing gets {guessing:.0%} wrong.",
        "Check that the data is log ratios or centred (`log2; center`), or train with more `epochs` or another `rate`.",
    )
