"""Finished runs on the same samples, side by side."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from annlang.blocks import (
    Answer,
    Block,
    Cell,
    Heading,
    Method,
    Note,
    Paragraph,
    Report,
    Table,
    estimated,
    identifier,
    number,
    p_value,
)
from annlang.blocks.wording import and_list, sentences, with_interval
from annlang.language.plan import DEFAULT_SEED
from annlang.plugin import Floats, Indices, Mistake, counted, listing
from annlang.results.rivals import key_of
from annlang.results.sample_table import TRUTH_COLUMNS
from annlang.results.summary import FORMAT, as_json
from annlang.stats.comparisons import holm, winners_figure
from annlang.stats.estimates import Design, Difference, Estimate, Statistic, difference, estimate
from annlang.stats.seeds import Place
from annlang.targets import OUTCOMES, AnyTask, task_for
from annlang.targets.task import Measure

MOST_RUNS = 50
_SAME_STUDY = "Run the studies with the same `samples`, `holdout`, `group` and `validate` statements."


@dataclass(frozen=True, eq=False)
class Run:
    """One run's predictions of the samples that test it, in the order of their ids."""

    name: str
    summary: dict[str, Any]
    repeats: list[pd.DataFrame]

    @property
    def scheme(self) -> str:
        if (asked := self.summary["validation"]) is None:
            return "the holdout"
        return f"cross-validation by {asked['by']}" if asked["by"] else f"{asked['folds']}-fold cross-validation"


def _read_run(name: str, folder: Path, averaged: bool) -> Run:
    summary = _summary(folder)
    file = folder / ("repeats.csv" if _repeats(summary) > 1 and not averaged else "predictions.csv")
    try:
        table = pd.read_csv(file, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        table = table[table["set"] == ("train" if summary["validation"] else "holdout")].sort_values("sample")
        tested = summary["samples"] if summary["validation"] else (summary["holdout"] or {}).get("samples", 0)
        repeats = [part for _, part in table.groupby("repeat")] if "repeat" in table else [table]
        if not tested:
            raise Mistake(f"{folder} has neither cross-validation nor a holdout.", "Remove `validate off`.")
        if any(len(part) != tested for part in repeats):
            raise ValueError(f"it should have {counted(tested, 'tested sample')}")
        _outcome(summary).from_columns(table)
    except (OSError, ValueError, KeyError) as error:
        raise Mistake(f"{file} is not as the run wrote it ({error}).", "Run the study again.") from error
    return Run(name, summary, repeats)


def _summary(folder: Path) -> dict[str, Any]:
    try:
        summary = json.loads((folder / "results.json").read_text(encoding="utf-8"))
        if summary["format"] > FORMAT:
            raise Mistake(f"{folder} was written by a later annlang.", "Upgrade annlang.")
        return {key: summary[key] for key in ("target", "classes", "samples", "validation", "holdout", "data")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Mistake(f"{folder} has no results.json that annlang can read.", "Give a run's folder.") from error


def _repeats(summary: dict[str, Any]) -> int:
    return summary["validation"]["repeats"] if summary["validation"] else 1


def _outcome(summary: dict[str, Any]) -> Any:
    return OUTCOMES[summary["target"]](classes=tuple(sorted(summary["classes"])))


def _check_pairing(first: Run, other: Run) -> None:
    def refuse(cause: str) -> Mistake:
        return Mistake(f"{first.name} and {other.name} cannot be paired: {cause}.", _SAME_STUDY)

    own, its = first.repeats[0], other.repeats[0]
    if first.scheme != other.scheme:
        raise refuse(f"one was tested in {first.scheme}, and the other in {other.scheme}")
    if unshared := sorted(set(own["sample"]) ^ set(its["sample"])):
        raise refuse(f"only one of them tested {counted(len(unshared), 'sample')} ({listing(unshared, 3)})")
    truth = [column for column in TRUTH_COLUMNS if column in own or column in its]
    if not np.array_equal(own.reindex(columns=truth), its.reindex(columns=truth)):
        raise refuse("they give the samples different outcomes")
    if first.summary["data"]["groups"] != other.summary["data"]["groups"]:
        raise refuse("they differ in which samples count as related")


@dataclass(frozen=True)
class PairedFigures:
    """All the runs in one figure of merit."""

    measure: Measure
    figures: list[Estimate]
    pairs: dict[tuple[int, int], tuple[Difference, float]]  # the first less the second, and the adjusted p

    @classmethod
    def of(cls, measure: Measure, statistics: Sequence[Statistic | None]) -> "PairedFigures":
        if len(known := [one for one in statistics if one]) < len(statistics):
            raise Mistake(f"These samples' outcomes are too much alike to measure the {measure.name}.")
        # To pair runs with different numbers of repeats, the fewer are gone through again.
        shape = max(one.influence.shape for one in known)
        paired = [replace(one, influence=np.resize(one.influence, shape)) for one in known]
        gaps = {(a, b): difference(paired[a], paired[b]) for a, b in combinations(range(len(known)), 2)}
        adjusted = zip(gaps.values(), holm([gap.p for gap in gaps.values()]).tolist(), strict=True)
        return cls(measure, list(map(estimate, known)), dict(zip(gaps, adjusted, strict=True)))

    @property
    def key(self) -> str:
        return key_of(self.measure.name)

    def merit(self, run: int) -> float:
        return -self.figures[run].value if self.measure.is_loss else self.figures[run].value

    def gap(self, first: int, second: int) -> tuple[Difference, float]:
        if first < second:
            return self.pairs[first, second]
        gap, p = self.pairs[second, first]
        return Difference(-gap.difference, (-gap.interval[1], -gap.interval[0]), gap.p), p


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    runs: Sequence[Run]
    averaged: bool  # over the repeats, since some run did not keep them apart

    @classmethod
    def of(cls, folders: Sequence[Path]) -> Self:
        folders = [one.parent if one.name == "results.json" else one for one in folders]
        if not 2 <= len({one.resolve() for one in folders}) == len(folders) <= MOST_RUNS:
            raise Mistake(f"`compare` takes the folders of 2 to {MOST_RUNS} different runs.")
        names = [one.resolve().name for one in folders]
        names = names if len(set(names)) == len(names) else list(map(str, folders))
        repeats = [_repeats(_summary(one)) for one in folders]
        bare = [
            one for one, count in zip(folders, repeats, strict=True) if count > 1 and not (one / "repeats.csv").exists()
        ]
        if bare and len(set(repeats)) > 1:
            message = f"{bare[0]} has only the means of its repeats, so all the runs need the same number of repeats."
            raise Mistake(message, "Run that study again.")
        runs = [_read_run(name, folder, bool(bare)) for name, folder in zip(names, folders, strict=True)]
        for other in runs[1:]:
            _check_pairing(runs[0], other)
        return cls(runs, bool(bare))

    @cached_property
    def task(self) -> AnyTask:
        return task_for(_outcome(self.runs[0].summary).from_columns(self.runs[0].repeats[0])[0])

    @cached_property
    def groups(self) -> Indices:
        """Where a run does not list its related samples, all that shared their folds count as related."""
        table, facts = self.runs[0].repeats[0], [run.summary["data"] for run in self.runs]
        related = next((own["related"] for own in facts if "related" in own), None)
        if related is None and facts[0]["groups"] and self.runs[0].summary["validation"]:
            return table.groupby(list(table.filter(regex=r"^fold(_\d+)?$"))).ngroup().to_numpy()
        first = {sample: samples[0] for samples in related or () for sample in samples}
        return pd.factorize(table["sample"].replace(first))[0]

    @cached_property
    def _tests(self) -> list[tuple[Floats, Floats, Design]]:
        """Each run's votes, calls and design."""
        found = []
        for run in self.runs:
            _, votes, calls = zip(*map(_outcome(run.summary).from_columns, run.repeats), strict=True)
            asked = run.summary["validation"]
            folds = np.array([one["fold"].astype(int) for one in run.repeats]) if asked else None
            cohorts = folds[0] if folds is not None and asked["by"] else None
            found.append((np.array(votes), np.array(calls), Design(self.groups, folds, cohorts)))
        return found

    @cached_property
    def measures(self) -> list[PairedFigures]:
        """In the headline's figure, and then in the figure that ranks samples, if that is another."""
        task, measure = self.task, self.task.measure
        found = [PairedFigures.of(measure, [task.headline(calls, design) for _, calls, design in self._tests])]
        if task.discrimination_name != measure.name:
            statistics = [task.discrimination(votes, design) for votes, _, design in self._tests]
            found.append(PairedFigures.of(Measure(task.discrimination_name, is_loss=False), statistics))
        return found

    @cached_property
    def order(self) -> list[int]:
        """The best run first."""
        return sorted(range(len(self.runs)), key=lambda run: [-one.merit(run) for one in self.measures])

    @cached_property
    def corrected(self) -> Estimate | None:
        """The best run's headline, once the choosing is allowed for."""
        task, sign = self.task, -1 if self.task.measure.is_loss else 1

        def merit(calls: Floats, design: Design, rows: Indices) -> float | None:
            found = task_for(task.target.take(rows)).headline(calls[:, rows], design.take(rows))
            return sign * found.value if found else None

        merits = [partial(merit, calls, design) for _, calls, design in self._tests]
        if not (found := winners_figure(merits, self.groups, Place(DEFAULT_SEED).at("compare").random())):
            return None
        # Choosing cannot have harmed the figure, and the bootstrap does not see that the folds overlap.
        own = self.measures[0].figures[self.order[0]]
        limits = [*own.interval, *(sign * limit for limit in found.interval)]
        return Estimate(sign * min(found.value, sign * own.value), (min(limits) + 0.0, max(limits)))

    @property
    def tied(self) -> list[str]:
        """The runs that no figure puts clearly behind the best."""
        best, *others = self.order
        behind = {
            run
            for run in others
            for one in self.measures
            if one.gap(run, best)[1] < 0.05 and one.merit(run) < one.merit(best)
        }
        return [self.runs[run].name for run in others if run not in behind]

    @cached_property
    def summary(self) -> dict[str, Any]:
        names = [run.name for run in self.runs]
        pairs = [
            {"measure": one.key, "first": names[a], "second": names[b], **vars(gap), "p_adjusted": p}
            for one in self.measures
            for (a, b), (gap, p) in one.pairs.items()
        ]
        runs: list[dict[str, Any]] = [{"name": name} for name in names]
        for one in self.measures:
            for run, figure in zip(runs, one.figures, strict=True):
                run |= {one.key: figure.value, f"{one.key}_interval": figure.interval}
        runs = [runs[run] for run in self.order]
        facts = {"tested_in": self.runs[0].scheme, "samples": len(self.groups), "runs": runs, "pairs": pairs}
        verdict = {"best": names[self.order[0]], "tied_with_best": self.tied, "corrected": self.corrected}
        return as_json(facts | verdict | {"notes": self.report.notes, "methods": self.report.methods})

    @cached_property
    def report(self) -> Report:
        tested = f"{counted(len(self.groups), 'sample')}, in {self.runs[0].scheme}"
        opening = f"{len(self.runs)} runs were tested on the same {tested}."
        return Report("comparison", "A comparison of runs", opening, list(self._blocks(opening)))

    def _blocks(self, opening: str) -> Iterator[Block]:
        headline, best = self.measures[0], self.order[0]
        measure, name, own = headline.measure, self.runs[best].name, headline.figures[best]
        apart = [run.name for run in self.runs if run.name not in (name, *self.tied)]
        yield Heading("Runs")
        yield Answer(
            "Which run is best?",
            "None clearly" if self.tied else name,
            sentences(
                opening,
                f"{name} had the best {measure.name}: {with_interval(own.value, own.interval, measure.form)}.",
                f"It cannot be told apart from {and_list(self.tied)}." if self.tied else "",
                f"It is clearly better than {and_list(apart)}." if apart else "",
            ),
        )
        if corrected := self.corrected:
            value = with_interval(corrected.value, corrected.interval, measure.form)
            text = (
                f"The best of several figures is partly luck. Allowing for the choice, the {measure.name} is {value}."
            )
            yield Answer("What is the best one's figure worth?", measure.text(corrected.value), text)
        rows = [{"Run": identifier(self.runs[run].name)} | self._cells(run, best) for run in self.order]
        caption = "With 95% intervals. Each p is paired by sample, and adjusted for the number of pairs of runs."
        wide = [f"Less the best {one.measure.name}" for one in self.measures[1:]]
        yield Table("runs", caption, rows, len(rows), page_only=wide, saved=True)
        methods = Method(
            f"{opening} All pairs were compared by their paired differences, with p-values adjusted by Holm's method. "
            "The best run's figure was corrected for its selection by bootstrap bias-corrected cross-validation "
            "(Tsamardinos et al. 2018)."
        )
        yield from (Heading("Methods"), methods, Paragraph(methods.text))
        folds = [design.folds[0] for *_, design in self._tests if design.folds is not None]
        if any(not np.array_equal(own, folds[0]) for own in folds):
            yield Note("The runs drew different folds, which blurs their differences. Give them the same `seed`.")
        if all(run.summary["data"]["groups"] and "related" not in run.summary["data"] for run in self.runs):
            yield Note("The runs do not list their related samples, so all that shared their folds count as related.")
        if self.averaged:
            yield Note("Not every run kept its repeats apart, so these figures are of their mean votes, which flatter.")

    def _cells(self, run: int, best: int) -> dict[str, Cell]:
        cells = {}
        for one in self.measures:
            figure, name, form = one.figures[run], one.measure.name, one.measure.form
            cells[one.measure.title] = estimated(figure, form)
            if run != best:
                gap, p = one.gap(run, best)
                cells[f"Less the best {name}"] = number(gap.difference, f"+z{form}", gap.interval)
                cells[f"p ({name})"] = p_value(p)
        return cells
