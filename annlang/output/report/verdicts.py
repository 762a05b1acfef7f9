"""The answers that a run's report and an external validation share."""

from collections.abc import Iterator, Sequence

from annlang.output.report.assessment import Assessment
from annlang.output.report.page.parts import Answer
from annlang.plugin import counted, listing
from annlang.results import wording
from annlang.results.figures import CohortFigures, UnseenFigures
from annlang.targets import MEASURES, Figures
from annlang.targets.decision import ClassRule
from annlang.targets.task import Measure

LEVEL = 0.05
HOW_WELL = {
    "classes": "How well does it classify?",
    "survival": "How well does it rank risk?",
    "number": "How well does it predict?",
}
AGAINST_CHANCE = "Is that better than chance?"
_GUESSING = {
    "classes": "always naming the largest class",
    "survival": "drawing the risks by lot",
    "number": "always predicting the mean",
}


def headline(one: Assessment) -> str:
    """As in "2.4% error" or "Concordance 0.68"."""
    value = one.measure.text(one.figures.value)
    return f"{value} {one.measure.name}" if one.measure.is_loss else f"{one.measure.title} {value}"


def result_of(one: Assessment, unseen: UnseenFigures | None = None) -> str:
    """Sentences on one assessment. Each sample counts once in them."""
    figures, further = one.figures, wording.further_figures(one.figures)
    value = one.measure.text(figures.value)
    where = f"{one.place} ({counted(one.samples, 'sample')})"
    if figures.value is None:
        return f"In {where}, the {one.measure.name} cannot be measured; {listing(further)}."
    if one.target == "classes" and not (unseen and unseen.undiagnosed):
        value, where = wording.headline_value(one.target, figures, one.samples), one.place
    text = (
        f"In {where}, the {one.measure.name} is {value}, with a 95% interval of "
        f"{wording.headline_interval(one.target, figures)}; {listing(further)}."
    )
    if unseen and unseen.undiagnosed and unseen.mistakes:
        text += f" With doubtful calls withheld: {wording.unseen_mistakes(unseen)}."
    elif unseen and unseen.undiagnosed:
        text += f" That counts {counted(unseen.undiagnosed, 'sample')} whose answer was withheld."
    return text


def beats_guessing(measure: Measure, figures: Figures) -> bool:
    if figures.interval is None:
        return False
    return figures.interval[1] < figures.chance if measure.is_loss else figures.interval[0] > figures.chance


def against_guessing(assessments: Sequence[Assessment]) -> tuple[list[bool], str]:
    """Whether each one's 95% intervals rule out guessing, and sentences that say so."""
    measure, rule = assessments[0].measure, assessments[0].tested.rule
    # A cut-off makes mistakes on purpose, so the error is no fair judge of it.
    if isinstance(rule, ClassRule) and rule.cut_off is not None:
        judged = [_with_cut_off(one) for one in assessments]
        return [clear for clear, _ in judged], " ".join(sentence for _, sentence in judged)
    sentences = [f"Guessing means {_GUESSING[assessments[0].target]}."]
    for one in assessments:
        if one.figures.interval:
            (low, high), chance = one.figures.interval, one.figures.chance
            side = "lies wholly below" if high < chance else "lies wholly above" if low > chance else "includes"
            sentences.append(f"In {one.place} it gives {measure.text(chance)}, and the model's interval {side} that.")
    return [beats_guessing(measure, one.figures) for one in assessments], " ".join(sentences)


def _with_cut_off(one: Assessment) -> tuple[bool, str]:
    votes, cutting = one.tested.plain().figures(), one.cutting
    intervals = (cutting.sensitivity_interval, cutting.specificity_interval) if cutting else ()
    if (lowest := sum(bounds[0] for bounds in intervals if bounds)) > 1:
        return True, (
            f"In {one.place}, the lower ends of the 95% intervals of sensitivity and specificity add up to "
            f"{lowest:.1%}; "
            "any guess has 100%."
        )
    return beats_guessing(one.measure, votes), (
        f"In {one.place}, the votes before the cut-off have an error of {wording.percent(votes.value)} (95% interval "
        f"{wording.interval(votes.interval)}); {_GUESSING[one.target]} gives {wording.percent(votes.chance)}."
    )


def each_cohort(target: str, cohorts: Sequence[CohortFigures], unit: str, opening: str) -> Answer:
    measure, failed = MEASURES[target], [one for one in cohorts if one.failure]
    values = listing([f"{measure.text(one.figures.value)} in {one.name}" for one in cohorts], 12)
    clear = [beats_guessing(measure, one.figures) for one in cohorts]
    sentences, short = [f"{opening}, the {measure.name} is {values}."], tally(clear)
    if failed:
        short = f"Fails in {failed[0].name if len(failed) == 1 else f'{len(failed)} of {len(cohorts)}'}"
        sentences += [f"It fails in {one.name}: {one.failure}." for one in failed[:12]]
    elif unsure := [one.name for one, beats in zip(cohorts, clear, strict=True) if not beats]:
        sentences.append(f"It fails in none, but the 95% interval does not rule out guessing in {listing(unsure)}.")
    return Answer(f"Does it work in each {unit}?", short, " ".join(sentences), bool(failed))


def cut_off(assessments: Sequence[Assessment]) -> Iterator[Answer]:
    if not (cuttings := [(one, one.cutting) for one in assessments if one.cutting]):
        return
    (first, cutting), rule = cuttings[0], assessments[0].tested.rule
    support = "probability" if isinstance(rule, ClassRule) and rule.calibration else "vote"
    aim = f", chosen in an inner loop for {cutting.aim}" if cutting.aim else ""
    sentences = [f"A sample is called {first.classes[1]} if its {support} is above {cutting.cut_off:.3g}{aim}."]
    sentences.append(f"In {first.place}, the calls reached {wording.cutting_text(cutting)}.")
    sentences += [
        f"In {one.place}, sensitivity is {wording.percent(its.sensitivity)} and specificity "
        f"{wording.percent(its.specificity)}."
        for one, its in cuttings[1:]
    ]
    yield Answer("Where is the cut-off?", f"Above {cutting.cut_off:.3g}", " ".join(sentences))


def survival_of_groups(assessments: Sequence[Assessment], *, alike: bool = False) -> Iterator[Answer]:
    """The first assessment gives the verdict, or all of them if they are `alike` in weight."""
    if not (outlooks := [(one, one.outlook) for one in assessments if one.outlook]):
        return
    judged = [its for _, its in (outlooks if alike else outlooks[:1])]
    differs = [bool(its.log_rank and its.log_rank.p <= LEVEL) for its in judged]
    # The log-rank test is blind to which group fares worse.
    ordered = [(its.concordance or 0) > 0.5 for its in judged]
    short = tally([all(pair) for pair in zip(differs, ordered, strict=True)])
    if short == "Not shown" and any(differs):
        short = "Not as predicted"
    sentences = [
        f"In {one.place}: {wording.outlook_text(its, concordance=one.target == 'classes')}." for one, its in outlooks
    ]
    yield Answer("Do its groups differ in survival?", short, " ".join(sentences))


def tally(passed: Sequence[bool]) -> str:
    return "Yes" if all(passed) else f"Shown in {sum(passed)} of {len(passed)}" if any(passed) else "Not shown"
