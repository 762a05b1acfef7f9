"""The report's opening: how well, whether better than chance, and with which genes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from annlang.plugin import counted, listing
from annlang.results.figures import Summary, UnseenFigures
from annlang.results.wording import count_of, interval, outer_loop, p_text, percent

_LEVEL = 0.05
GENES_NAMED = 4


@dataclass(frozen=True)
class Answer:
    question: str
    short: str
    long: str


def answers(summary: Summary, genes: Sequence[str], ranked: bool) -> list[Answer]:
    """`genes` are the panel's first, which are its best if it is `ranked`."""
    return [_how_well(summary), _against_chance(summary), _which_genes(summary, genes, ranked)]


def _holdout(summary: Summary) -> UnseenFigures | None:
    return summary.holdout if summary.holdout and summary.holdout.samples else None


def _how_well(summary: Summary) -> Answer:
    last, holdout = summary.headline, _holdout(summary)
    if summary.validation:
        short = f"{percent(last.error)} error"
        opening = (
            f"Tested on samples that no step had seen, it misclassified {count_of(last.error, summary.samples)} "
            f"({outer_loop(summary)}). The approximate 95% interval is {interval(last.interval)}."
        )
    else:
        short = f"{percent(holdout.figures.error)} holdout error" if holdout else "Not measured"
        opening = "The study ran with no outer loop, so its training samples say nothing reliable about new ones."
    return Answer("How well does it classify?", short, " ".join([opening, *_further_evidence(summary)]))


def _further_evidence(summary: Summary) -> Iterator[str]:
    last, unseen, rejection, survival = (
        summary.headline,
        summary.holdout,
        summary.rejection and summary.rejection.diagnoses,
        summary.survival,
    )
    if summary.validation and last.balanced_error > last.error + 0.05:
        yield f"Small classes fare worse: with classes counted equally, the error is {percent(last.balanced_error)}."
    if rejection and rejection.share_diagnosed is not None and rejection.error_among_diagnosed is not None:
        yield (
            f"With doubtful calls withheld, {percent(rejection.share_diagnosed)} were diagnosed, and "
            f"{percent(rejection.error_among_diagnosed)} of those wrongly."
        )
    if holdout := _holdout(summary):
        withheld = f", and left {holdout.undiagnosed:,} undiagnosed" if holdout.undiagnosed else ""
        yield (
            f"The final model misclassified {holdout.mistakes.errors:,} "
            f"of {counted(holdout.samples, 'held-out sample')} "
            f"(95% interval {interval(holdout.figures.interval)}){withheld}."
        )
    if unseen and unseen.outsiders:
        outsiders = f"{unseen.outsiders_rejected:,} of {counted(unseen.outsiders, 'sample')}"
        yield f"{'It' if holdout else 'The final model'} rejected {outsiders} of other classes."
    if survival and survival.log_rank:
        p = survival.log_rank.p
        differs = "differs" if p <= _LEVEL else "does not clearly differ"
        yield f"Survival {differs} between the predicted groups (log-rank {p_text(p)})."


def _against_chance(summary: Summary) -> Answer:
    question, test = "Is that better than chance?", summary.permutation
    figures = summary.headline or (summary.holdout and summary.holdout.figures)
    if figures is None:
        return Answer(
            question, "Unknown", "Without an outer loop or a holdout, there is no error to compare with chance."
        )
    guessing = figures.guessing_error
    clear = figures.interval[1] < guessing
    place = "lies wholly below that" if clear else "includes that"
    place = "lies wholly above that" if figures.interval[0] > guessing else place
    baseline = f"Always naming the largest class would err on {percent(guessing)}, and the error's interval {place}."
    as_good = round(test.p * (1 + test.runs)) - 1 if test else 0
    if test is None or (as_good == 0 and test.p > _LEVEL):  # too few shuffles for any result to pass
        untested = (
            f"A test on {counted(test.runs, 'shuffle')} of the labels ({p_text(test.p)}) is too short to decide."
            if test
            else "The interval is approximate, and no test on shuffled labels was run."
        )
        with_room = 2 * figures.interval[1] - figures.error < guessing  # even an interval twice as wide
        short = "Very likely" if with_room else "Probably" if clear else "Not shown"
        return Answer(question, short, f"{baseline} {untested}")
    shuffles = f"Of {test.runs:,} runs on shuffled labels, {as_good or 'none'} did as well ({p_text(test.p)})."
    if test.p > _LEVEL:
        return Answer(question, "Not shown", f"{shuffles} A result like this can arise with nothing to learn.")
    if figures.error >= guessing:
        useless = (
            f"Yet always naming the largest class would do at least as well, with an error of {percent(guessing)}."
        )
        return Answer(question, "No better than guessing", f"{shuffles} {useless}")
    return Answer(question, "Yes", f"{shuffles} {baseline}")


def _which_genes(summary: Summary, genes: Sequence[str], ranked: bool) -> Answer:
    panel, total = summary.panel, summary.data.genes
    share = f"{panel.genes:,} of the data's {total:,} genes" if panel.genes < total else "every gene in the data"
    names = listing(genes)
    names = f": {names}" if panel.genes <= GENES_NAMED else f", led by {names}" if ranked else ""
    sentences = [f"The final model reads {share}{names}."]
    if panel.genes_to_measure > panel.genes:
        sentences.append(f"To prepare a new sample, {panel.genes_to_measure:,} must be measured.")
    if (stability := panel.stability) is not None:
        alike = "much the same" if stability >= 0.7 else "partly different" if stability >= 0.4 else "largely different"
        sentences.append(f"The outer folds chose {alike} genes (stability {stability:.2f}, where 1 is identical).")
    return Answer("With which genes?", counted(panel.genes, "gene"), " ".join(sentences))
