"""Whether the model beats published scores, gene lists and random panels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np

from annlang.blocks import (
    Answer,
    Block,
    Cell,
    Heading,
    Method,
    Note,
    Picture,
    Row,
    Table,
    charts,
    estimated,
    identifier,
    number,
    p_value,
)
from annlang.blocks.charts import GREY, WIDE, Axis, ForestRow, Plot, Series, dots, upright
from annlang.blocks.wording import PARTLY, UNPROVEN, YES, and_list, capitalised, p_text, sentences
from annlang.model.predictor import Unseen
from annlang.model.trained import TrainedModel
from annlang.plugin import Dataset, Floats, Mistake, counted, listing
from annlang.plugin.guard import PluginFault
from annlang.reading.gene_ids import locate
from annlang.results import added_value
from annlang.stats.comparisons import holm
from annlang.stats.estimates import Design, Difference, Estimate, Statistic, difference, estimate
from annlang.targets.evaluation import Evaluation, once
from annlang.targets.outcome import Outcome
from annlang.targets.rivals import Rival, RivalVotes

BETTER, LEVEL, WORSE = "clearly better", "not clearly different", "clearly worse"
BACKWARDS = "not compared: the score runs backwards"
_FEWEST_RANDOM = 19  # for a p of 0.05
_MOST_NAMED, _MOST_DRAWN, _ROWS_IN_TERMINAL = 3, 15, 8


@dataclass(frozen=True)
class RivalResult:
    """The model beside one rival."""

    rival: Rival
    name: str
    figure: Estimate
    lead: Difference
    p_adjusted: float
    verdict: str  # on the model
    counts: bool  # towards the answer; a lead over a score that lacks the model's covariates does not


@dataclass(frozen=True)
class RivalComparison:
    model: Estimate
    rivals: list[RivalResult]  # the best rival first
    unscored: list[Rival]
    random: Floats  # each random panel's figure
    p_over_mean: float  # one-sided, of the model's lead over their mean

    @property
    def median(self) -> float:
        return float(np.median(self.random))

    @property
    def as_good(self) -> int:
        return int(np.sum(self.random >= self.model.value - 1e-12))

    @property
    def random_p(self) -> float:
        """A selection's figure strays further by chance than a fixed panel's, so its rank alone would flatter."""
        return max((1 + self.as_good) / (1 + len(self.random)), self.p_over_mean)

    def named(self, verdict: str) -> list[str]:
        return [one.name for one in self.rivals if one.verdict == verdict and one.counts]


@once
def compare_with_rivals(evaluation: Evaluation) -> RivalComparison | None:
    task, rivals, design = evaluation.task, evaluation.rivals, _design(evaluation)
    if not rivals.votes or not (model := _measured(evaluation, evaluation.predictions.votes, design)):
        return None
    statistics = {rival: _statistic(evaluation, rival, design) for rival in rivals.votes}
    named = {rival: own for rival, own in statistics.items() if own and rival.kind != "random"}
    leads = [difference(model, own) for own in named.values()]
    results = []
    for (rival, own), lead, p in zip(named.items(), leads, holm([lead.p for lead in leads]), strict=True):
        figure, verdict = estimate(own), LEVEL if p >= 0.05 else BETTER if lead.difference > 0 else WORSE
        if rival.kind == "score" and figure.interval[1] < task.chance_discrimination:
            verdict = BACKWARDS
        helped = " with the covariates" if rival.kind == "fitted score" and evaluation.covariates else ""
        counts = verdict in (WORSE, BACKWARDS) or not (rival.kind == "score" and evaluation.covariates)
        results.append(RivalResult(rival, rival.name + helped, figure, lead, float(p), verdict, counts))
    random = [own for rival, own in statistics.items() if own and rival.kind == "random"]
    return RivalComparison(
        estimate(model),
        sorted(results, key=lambda one: -one.figure.value),
        [rival for rival, own in statistics.items() if not own],
        np.array([own.value for own in random]),
        _p_over_mean(model, random) if random else 1.0,
    )


def _p_over_mean(model: Statistic, others: Sequence[Statistic]) -> float:
    value, influence = np.mean([one.value for one in others]), np.mean([one.influence for one in others], axis=0)
    lead = difference(model, replace(others[0], value=float(value), influence=influence))
    return lead.p / 2 if lead.difference > 0 else 1 - lead.p / 2


def _design(evaluation: Evaluation) -> Design:
    """Under an aligner a rival has no level that holds across cohorts, so only samples of one cohort are compared."""
    design, batches = evaluation.design, evaluation.rivals.batches
    if design.cohorts is None and batches is not None and np.ptp(batches):
        return replace(design, cohorts=batches)
    return design


def _measured(evaluation: Evaluation, votes: Floats, design: Design) -> Statistic | None:
    task = evaluation.task
    return task.discrimination(votes if evaluation.rivals.batches is None else task.levelled(votes, design), design)


def _statistic(evaluation: Evaluation, rival: Rival, design: Design) -> Statistic | None:
    if np.isnan(votes := evaluation.rivals.votes[rival]).any() or rival.excuse:
        return None
    if rival.kind == "score":  # it stands for the positive class, and owes nothing to the folds
        return evaluation.task.discrimination(np.repeat(votes, 2, axis=2), replace(design, folds=None))
    folds = None if design.folds is None else design.folds[: len(votes)]
    return _measured(evaluation, votes, replace(design, folds=folds))


def on_new_samples(model: TrainedModel, dataset: Dataset, id_column: str | None, unseen: Unseen) -> RivalVotes:
    """A rival is scored only if the file has all the genes that it was trained on."""
    rivals = model.rivals
    if not rivals.entries:
        return RivalVotes()
    columns = locate(rivals.genes, dataset.gene_annotations.get(id_column or "", dataset.genes))
    matrix = np.where(columns < 0, np.nan, dataset.matrix[:, columns])
    unmeasured = np.isnan(np.fmax.reduce(matrix))
    entries = [
        replace(one, excuse="the file lacks some of the genes") if unmeasured[one.columns].any() else one
        for one in rivals.entries
    ]
    try:
        votes = rivals.votes(replace(unseen, matrix=matrix))
    except PluginFault:
        raise
    except Mistake as mistake:  # the model's own answers must not depend on its rivals
        entries = [replace(one, excuse=mistake.message.rstrip(".")) for one in entries]
        votes = [np.zeros((len(matrix), 1))] * len(entries)
    return RivalVotes.once(entries, votes, np.zeros(len(matrix), np.intp) if model.predictor.alignment else None)


def facts(evaluation: Evaluation) -> dict[str, Any]:
    """The keys `against` and `random_panels`."""
    if not (found := compare_with_rivals(evaluation)):
        return {"against": [], "random_panels": None}
    key, results = key_of(evaluation.task.discrimination_name), {one.rival: one for one in found.rivals}
    against: dict[str, dict[str, Any]] = {}
    for rival in evaluation.rivals.votes:
        figures = dict.fromkeys([key, f"{key}_interval", "difference", "interval", "p", "p_adjusted"])
        if one := results.get(rival):
            own = {key: one.figure.value, f"{key}_interval": one.figure.interval}
            figures = {**own, **vars(one.lead), "p_adjusted": one.p_adjusted}
        if rival.name in against:
            against[rival.name]["with_covariates"] = figures
        elif rival.kind != "random":
            about = {"kind": rival.kind, "genes": len(rival.columns), "absent": rival.absent}
            against[rival.name] = {"name": rival.name, **figures, **about, "not_scored": None if one else _why(rival)}
    random = None
    if count := len(found.random):
        random = {"count": count, "median": found.median, "best": found.random.max(), "p": found.random_p}
    return {"against": list(against.values()), "random_panels": random}


def key_of(measure: str) -> str:
    """In JSON: `auc`, `concordance` or `r2`."""
    return normalize("NFKC", measure).lower()


def _why(rival: Rival) -> str:
    return rival.excuse or "it cannot be trained like the panel"


def blocks(outcome: Outcome, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
    if not (found := {one: its for one in evaluations if (its := compare_with_rivals(one))}):
        return
    first, name = evaluations[0], outcome.task.discrimination_name
    results = [_sentence(one, its) for one, its in found.items()]
    short, warns = _short(found)
    yield Heading("Alternatives")
    yield Answer(
        "Does it beat the alternatives?", short, sentences(*results, _spread(*next(iter(found.items())))), warns
    )
    for place, (one, its) in enumerate(found.items(), start=1):
        yield Picture(f"alternatives-{place}" if place > 1 else "alternatives", partial(_chart, one, its))
    caption = (
        f"The {name} of each alternative, and the model's lead over it on the same samples, with 95% intervals. The "
        "verdict rests on the adjusted p, which allows for the number of alternatives. Weighted genes make a fixed "
        "score, and listed ones were trained like the panel."
    )
    if first.covariates:
        caption += " Lists and random panels had the covariates too."
    if first.rivals.batches is not None:
        caption += f" Under `align`, each {name} here is within cohorts, and leaves out errors in a cohort's level."
    rows = [row for one in found for row in _rows(one)]
    wide = ["Absent genes", "p" if any(its.rivals[1:] for its in found.values()) else ""]
    wide += ["Tested in"] if len(found) == 1 else ["Genes"]
    yield Table("against", caption, rows, _ROWS_IN_TERMINAL, page_only=wide, saved=True)
    by_cohort = (row for one in found for cohort in one.by_cohort for row in _rows(cohort))
    yield Table("against-by-cohort", f"The same in each {first.cohort_column}.", by_cohort, saved=True)
    yield from map(Method, (*_methods(first), *results))
    for one, its in found.items():
        yield from map(Note, _notes(one, its))


def _short(found: dict[Evaluation, RivalComparison]) -> tuple[str, bool]:
    """The short answer, and whether it warns."""
    if any(its.named(BACKWARDS) for its in found.values()):
        return "A score runs backwards", True
    if stronger := list(dict.fromkeys(name for its in found.values() for name in its.named(WORSE))):
        return f"No: {stronger[0]} is better" if len(stronger) == 1 else f"No: {len(stronger)} are better", True
    wins = [[one.verdict == BETTER for one in its.rivals if one.counts] for its in found.values()]
    for own, its in zip(wins, found.values(), strict=True):
        own += [its.random_p <= 0.05] if len(its.random) else []
    if not any(wins):
        return "None could be scored", True
    if not any(map(any, wins)):
        return UNPROVEN, False
    if not any(own and all(own) for own in wins):
        return "Some of them" if any(its.named(BETTER) for its in found.values()) else "Only random panels", False
    in_cohorts = [own for one in found for own in map(compare_with_rivals, one.by_cohort) if own]
    if not all(map(all, wins)) or any(its.named(WORSE) for its in in_cohorts):
        return PARTLY, False
    return "Those that could be scored" if any(its.unscored for its in found.values()) else YES, False


def _sentence(evaluation: Evaluation, found: RivalComparison) -> str:
    phrases = {
        BETTER: "was clearly better than",
        LEVEL: "could not be told from",
        WORSE: "was clearly worse than",
        BACKWARDS: "cannot be compared with",
    }
    clauses = []
    for verdict, phrase in phrases.items():
        those = [one for one in found.rivals if one.verdict == verdict and one.counts]
        shown = [f"{one.name} ({one.figure.value:.2f})" for one in those]
        if len(shown) > _MOST_NAMED:
            span = f"{those[-1].figure.value:.2f} to {those[0].figure.value:.2f}, the best being {those[0].name}"
            clauses.append(f"{phrase} {len(shown):,} signatures ({span})")
        elif shown:
            clauses.append(f"{phrase} {and_list(shown)}")
    if count := len(found.random):
        median = f"median {found.median:.2f}, {p_text(found.random_p)}"
        clauses.append(f"was reached by {found.as_good or 'none'} of {counted(count, 'random panel')} ({median})")
    if not clauses:
        return f"In {evaluation.place}, no alternative could be scored."
    joined = f"{', '.join(clauses[:-1])}, and {clauses[-1]}" if clauses[1:] else clauses[0]
    return (
        f"In {evaluation.place}, the model's {evaluation.task.discrimination_name} of {found.model.value:.2f} {joined}."
    )


def _spread(evaluation: Evaluation, found: RivalComparison) -> str:
    """The signal is called widespread if the median random panel gets half as far beyond chance as the model."""
    added = added_value.facts(evaluation)
    floor = max(evaluation.task.chance_discrimination, added.covariates_alone if added else -np.inf)
    if not len(found.random) or found.model.interval[0] <= floor:
        return ""
    if found.median - floor >= (found.model.value - floor) / 2:
        serve = ", and other genes would serve" if found.random_p > 0.05 and len(found.random) >= _FEWEST_RANDOM else ""
        return f"Most random panels carry much of the signal, so it is widespread{serve}."
    return "Most random panels miss the signal, so the choice of genes matters." if found.random_p <= 0.05 else ""


def _rows(evaluation: Evaluation) -> Iterator[Row]:
    if not (found := compare_with_rivals(evaluation)):
        return
    heading = capitalised(evaluation.task.discrimination_name)

    def row(name: str, figure: Cell) -> dict[str, Cell | str]:
        return {"Tested in": identifier(evaluation.name), "Alternative": name, heading: figure, "Model's lead": ""}

    yield row("(this model)", estimated(found.model, ".2f"))
    if len(found.random):
        yield row("(best random panel)", number(found.random.max(), ".2f"))
        yield row("(median random panel)", number(found.median, ".2f")) | {"p": p_value(found.random_p)}
    for one in found.rivals:
        yield row(one.name, estimated(one.figure, ".2f")) | {
            "Model's lead": number(one.lead.difference, "+z.2f", one.lead.interval),
            "p": p_value(one.lead.p),
            "Adjusted p": p_value(one.p_adjusted if found.rivals[1:] else None),
            "The model is": Cell(one.verdict, warns=one.verdict in (WORSE, BACKWARDS)),
            **_genes(one.rival),
        }
    for rival in {one.name: one for one in found.unscored if one.kind != "random"}.values():
        yield row(rival.name, Cell()) | {"The model is": f"not compared: {_why(rival)}", **_genes(rival)}


def _genes(rival: Rival) -> dict[str, Cell | str]:
    total = len(rival.columns) + len(rival.absent)
    genes = f"{len(rival.columns):,} of {total:,} {'listed' if rival.kind == 'list' else 'weighted'}"
    return {"Genes": identifier(genes), "Absent genes": listing(rival.absent, 4)}


def _chart(evaluation: Evaluation, found: RivalComparison) -> Plot:
    name, drawn = evaluation.task.discrimination_name, found.rivals[:_MOST_DRAWN]
    title = capitalised(name)
    rows = [ForestRow("This model", found.model.value, found.model.interval, {title: f"{found.model.value:.2f}"})]
    for one in drawn:
        texts = {title: f"{one.figure.value:.2f}", "The model is": one.verdict}
        rows.append(ForestRow(one.name, one.figure.value, one.figure.interval, texts, warns=one.verdict == WORSE))
    marks = [upright(found.model.value, "This model")]
    if count := len(found.random):
        texts = {title: f"{found.median:.2f}", "The model is": f"above {count - found.as_good:,} of them"}
        marks.append(Series(found.random, np.full(count, len(rows)), dots(GREY, "tick", 9), "A random panel"))
        rows.append(ForestRow(counted(count, "random panel"), None, None, texts))
    lowest = min([*found.random, *(row.interval[0] for row in rows if row.interval)])
    highest = max([*found.random, *(row.interval[1] for row in rows if row.interval)])
    axis = Axis(f"{title} (higher is better)", (max(lowest - 0.02, -1), min(highest + 0.02, 1)))
    panel = charts.forest(axis, rows, warning_label="Clearly better than the model")
    caption = sentences(
        f"Each was tested on the same samples, in {evaluation.place}. The verdicts compare them sample by sample, so "
        "two can differ clearly though their intervals overlap.",
        f"These are the best {len(drawn)} of {len(found.rivals):,}." if len(drawn) < len(found.rivals) else "",
    )
    return Plot("The model and its alternatives", caption, [replace(panel, series=[*marks, *panel.series])], 16, WIDE)


def _methods(evaluation: Evaluation) -> Iterator[str]:
    votes, name = evaluation.rivals.votes, evaluation.task.discrimination_name
    kinds = {rival.kind for rival in votes}
    if kinds & {"score", "fitted score"}:
        yield "Each fixed score was the sum of its genes' log2 values times its given weights, which were not refitted."
    if "fitted score" in kinds:
        besides = ", with the covariates," if evaluation.covariates else ""
        yield f"To predict the outcome, the score{besides} was the input of the same kind of model as the panel."
    if trained := [text for kind, text in (("list", "gene list"), ("random", "random panel")) if kind in kinds]:
        yield f"Each {' and '.join(trained)} took the place of the selected genes, and was trained as they were."
    if trained and evaluation.rivals.batches is not None:
        yield "Their log values were centred on each cohort's means, and all comparisons were made within cohorts."
    if "random" in kinds:
        yield (
            "Random panels had as many genes as the model. Their one-sided p was the larger of that of the model's "
            "rank among them and that of its paired lead over their mean."
        )
    if any(rival.kind != "score" and len(own) < len(evaluation.predictions.votes) for rival, own in votes.items()):
        yield "Random panels, and lists where there were more than ten, were tested in the first repeat of the folds."
    if kinds - {"random"}:
        yield (
            f"Signatures were compared with the model by the paired difference in {name}, and p-values were adjusted "
            "for their number by Holm's method. One that lacked more than half of its genes or weight was not scored."
        )


def _notes(evaluation: Evaluation, found: RivalComparison) -> Iterator[str]:
    if found.rivals:
        yield "If an alternative was itself found in these samples, it looks better here than it is."
    if lacking := list(dict.fromkeys(one.rival.name for one in found.rivals if one.rival.absent)):
        yield f"The data lacks some genes of {and_list(lacking, 4)}, which may do better with them."
    for why in dict.fromkeys(map(_why, found.unscored)):
        those = [rival for rival in found.unscored if _why(rival) == why]
        names = list(dict.fromkeys(rival.name for rival in those if rival.kind != "random"))
        if panels := sum(rival.kind == "random" for rival in those):
            names.insert(0, counted(panels, "random panel"))
        yield f"In {evaluation.place}, {and_list(names, 4)} could not be scored: {why}."
    if any(rival.absent for rival in found.unscored) and not evaluation.dataset.gene_annotations:
        yield 'To find genes by their symbols or former symbols, add `annotate "FILE"` to the study.'
    if backwards := found.named(BACKWARDS):
        yield (
            f"High values of {and_list(backwards, 4)} were taken to mean the positive class or a high risk, but go "
            "with the opposite. If it was published so, reverse the signs of its weights, or set `positive`."
        )
    if 0 < len(found.random) < _FEWEST_RANDOM:
        yield f"No model can clearly beat fewer than {_FEWEST_RANDOM} random panels, so ask for more."
