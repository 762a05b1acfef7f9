"""The opening of a run's report: how well, whether better than chance, and with which genes."""

from collections.abc import Iterator, Sequence

from annlang.output.report import verdicts
from annlang.output.report.assessment import Assessment
from annlang.output.report.page.parts import Answer
from annlang.output.report.verdicts import AGAINST_CHANCE, HOW_WELL, LEVEL
from annlang.plugin import counted, listing
from annlang.results import wording
from annlang.results.figures import AddedValue, Summary
from annlang.targets import MEASURES

GENES_NAMED = 4


def run_answers(
    summary: Summary, assessments: Sequence[Assessment], genes: Sequence[str], ranked: bool
) -> list[Answer]:
    """`genes` are the panel's first, which are its best if it is `ranked`."""
    answers = [*_confounding(summary), _how_well(summary, assessments), _against_chance(summary, assessments)]
    for one in filter(lambda one: one.cohorts, assessments):
        unit = summary.validation.by if one.in_folds and summary.validation else None
        opening = "With each left out of training in turn" if one.in_folds else "In the holdout"
        answers.append(verdicts.each_cohort(summary.target, one.cohorts, unit or "held-out cohort", opening))
    if summary.added_value:
        answers.append(_added_value(summary.added_value, summary.data.covariates))
    answers += [*verdicts.cut_off(assessments), *verdicts.survival_of_groups(assessments)]
    return [*answers, _which_genes(summary, genes, ranked)]


def _confounding(summary: Summary) -> Iterator[Answer]:
    if summary.confounded_with:
        columns = summary.confounded_with
        advice = f"That holds for every figure below. It takes several classes within one `{columns[0]}` to tell."
        short = f"Cannot be told from {listing(columns, 2)}"
        yield Answer(
            "What did it learn?", short, f"{wording.confounding_text(summary.confounded_with)} {advice}", warns=True
        )


def _how_well(summary: Summary, assessments: Sequence[Assessment]) -> Answer:
    if summary.validation:
        sentences = [f"The outer loop tested it on samples that no step had seen, by {wording.outer_loop(summary)}."]
    else:
        sentences = ["The study ran with no outer loop, so its training samples say nothing reliable about new ones."]
    calls, holdout = summary.rejection.diagnoses if summary.rejection else None, summary.holdout
    for one in assessments:
        sentences.append(verdicts.result_of(one, None if one.in_folds else holdout))
        if one.in_folds and calls and calls.error_among_diagnosed is not None:
            sentences.append(
                f"With doubtful calls withheld, {wording.percent(calls.share_diagnosed)} were diagnosed, and "
                f"{wording.percent(calls.error_among_diagnosed)} of those wrongly."
            )
    if holdout and holdout.outsiders:
        outsiders = f"{holdout.outsiders_rejected:,} of {counted(holdout.outsiders, 'sample')}"
        sentences.append(f"The final model rejected {outsiders} of other classes.")
    if assessments and summary.data.covariates:
        sentences.append(f"That is with the help of {listing(summary.data.covariates)}.")
    short = verdicts.headline(assessments[0]) if assessments else "Not measured"
    short += " in the holdout" * bool(assessments and not summary.validation)
    return Answer(HOW_WELL[summary.target], short, " ".join(sentences))


def _against_chance(summary: Summary, assessments: Sequence[Assessment]) -> Answer:
    measure, test = MEASURES[summary.target], summary.permutation
    if not assessments:
        text = f"Without an outer loop or a holdout, the {measure.name} on new samples was not measured."
        return Answer(AGAINST_CHANCE, "Unknown", text)
    (clear, *_), guessing = verdicts.against_guessing(assessments)
    short, sentences = "Yes" if clear else "Not shown", [guessing]
    if test:
        as_good = round(test.p * (1 + test.runs)) - 1
        shuffles = f"Of {counted(test.runs, 'run')} on shuffled labels, {as_good or 'none'} did as well"
        sentences.insert(0, f"{shuffles} ({wording.p_text(test.p)}).")
        if test.p <= LEVEL:
            useful = clear or test.real_error < measure.of(assessments[0].figures.chance)
            short = "Yes" if useful else "No better than guessing"
        elif as_good:
            short, sentences = "Not shown", [sentences[0], "A result like this can arise with nothing to learn."]
        else:
            sentences.insert(1, "Those are too few for any result to pass.")
    failed = [cohort.name for one in assessments for cohort in one.cohorts if cohort.failure]
    failed += [one.place for one in assessments[1:] if one.figures.failure]
    if short == "Yes" and summary.confounded_with:
        columns = listing([f"`{column}`" for column in summary.confounded_with])
        text = f"The groups differ, but the difference may be that of {columns} and not of the classes."
        return Answer(AGAINST_CHANCE, "Cannot tell", text, warns=True)
    if short == "Yes" and failed:
        text = " ".join([*sentences, f"But it fails in {listing(failed)}."])
        return Answer(AGAINST_CHANCE, "Not everywhere", text, warns=True)
    return Answer(AGAINST_CHANCE, short, " ".join(sentences))


def _added_value(added: AddedValue, covariates: list[str]) -> Answer:
    text = f"On the same outer folds, the models reached {wording.added_value_text(added)}."
    return Answer(f"Do the genes add to {listing(covariates, 3)}?", "Yes" if added.p <= LEVEL else "Not shown", text)


def _which_genes(summary: Summary, genes: Sequence[str], ranked: bool) -> Answer:
    panel, total = summary.panel, summary.data.genes
    share = f"{panel.genes:,} of the data's {total:,} genes" if panel.genes < total else "every gene in the data"
    names = listing(genes)
    names = f": {names}" if panel.genes <= GENES_NAMED else f", led by {names}" if ranked else ""
    sentences = [f"The final model reads {share}{names}."]
    if panel.genes_to_measure > panel.genes:
        sentences.append(f"To prepare a new sample, {panel.genes_to_measure:,} must be measured.")
    elif panel.genes < total:
        sentences.append("A laboratory needs to measure no others.")
    if (stability := panel.stability) is not None:
        alike = "much the same" if stability >= 0.7 else "partly different" if stability >= 0.4 else "largely different"
        sentences.append(f"The outer folds chose {alike} genes (stability {stability:.2f}, where 1 is identical).")
    return Answer("With which genes?", counted(panel.genes, "gene"), " ".join(sentences))
