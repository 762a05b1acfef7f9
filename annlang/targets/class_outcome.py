"""Classes, from the sample sheet to the report."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from annlang.blocks import Block, Cell, Method, Note, Picture, Row, number
from annlang.blocks.charts import class_colours
from annlang.blocks.wording import count_of, percent, sentences, with_interval
from annlang.language.plan import Decisions, Plan
from annlang.plugin import Classes, Dataset, Floats, Indices, Mask, Mistake, counted, listing
from annlang.plugin.errors import placed
from annlang.reading.columns import column_values, label_column, positive_class, spelling
from annlang.reading.follow_up import HORIZON_CLASSES, classes_at
from annlang.stats import accuracy
from annlang.stats.estimates import Estimate, estimate
from annlang.stats.metrics import guessing_error
from annlang.targets import calls, class_charts, risk_groups
from annlang.targets.classes import ClassTask
from annlang.targets.decision import ClassRule, distances, samples_for
from annlang.targets.evaluation import Evaluation
from annlang.targets.links import Link, Logistic, Softmax
from annlang.targets.outcome import INNER_LOOP, MOST_PANELS, Outcome, Truth, has_columns, no_labels
from annlang.targets.predictions import Predictions, Rule
from annlang.targets.risks import ClassRisks, Risks
from annlang.targets.sizes import for_classes

MOST_CLASSES = 100
_MOST_VOTES_SHOWN = 4


@dataclass(frozen=True, eq=False)
class ClassOutcome(Outcome):
    """The classes come from a column, or else from follow-up at a horizon. Of two, the second is the positive one."""

    kind = Classes.kind
    task = ClassTask
    sample_sizes = for_classes
    calibration_method = (
        "Calibration was judged by logistic regression on the predicted log odds, whose slope was held at 1 for the "
        "intercept."
    )
    question = "How well does it classify?"
    guessing = "always naming the largest class"
    headline_chart = "errors"
    stage_columns = ("error", "apparent_error", "balanced_error", "auc")

    @classmethod
    def of_study(cls, plan: Plan, dataset: Dataset, held_out: Mask) -> Self:
        with placed(plan.spans.get("labels")):
            at_horizon = plan.follow_up and plan.follow_up.horizon is not None
            outcome = cls(None if at_horizon else label_column(dataset, plan.labels.column), plan.follow_up)
        labels = outcome.read(dataset).labels[~held_out]  # the holdout must not even add a class
        return replace(outcome, classes=_classes(plan, dataset, outcome.column, labels))

    def read(self, dataset: Dataset) -> Truth:
        follow_up = self.follow_up_reader(dataset, self.follow_up) if self.follow_up else None
        if self.column is None and follow_up and self.follow_up and self.follow_up.horizon is not None:
            labels = classes_at(follow_up, self.follow_up.horizon)
        else:
            labels = column_values(dataset, label_column(dataset, self.column))
        spellings = {name.casefold(): name for name in self.classes}
        labels = tuple(one if one in self.classes else spellings.get(one.casefold(), one) for one in labels)
        numbers = pd.Index(self.classes, dtype=object).get_indexer(labels)
        return Truth(self, Classes(numbers, self.classes), np.array(labels, object), follow_up)

    def unknown(self, count: int) -> Truth:
        return Truth(self, Classes(np.full(count, -1), self.classes), no_labels(count))

    def read_new(self, dataset: Dataset, column: str | None, expected: bool) -> Truth:
        if not column and not has_columns(dataset, *self.sheet_columns) and (expected or dataset.label_column):
            column = label_column(dataset, None)
        return super().read_new(dataset, column, expected)

    def check_training(self, plan: Plan, target: Classes, groups: Indices) -> None:
        sizes, grouped = _sizes(target, groups), len(set(groups)) < len(groups)
        # An outer fold takes one, so does an inner fold, and a round robin needs two.
        least = 2 + (plan.validate.folds != "off") + plan.recipe.needs_inner_loop
        unit = "group" if grouped else "sample"
        if small := [f"{name} has {counted(size, unit)}" for name, size in sizes.items() if size < least]:
            others = [name if name.isalnum() else f'"{name}"' for name, size in sizes.items() if size >= least]
            cure = f"Leave it out with `classes {', '.join(others)}`." if len(others) > 1 else "Add samples."
            if plan.group and len(others) < 2:
                cure = f"`{plan.group}` should join a few related samples, and not whole classes."
            elif grouped and not plan.group:
                cure += " Related samples count once; if they are not related, write `group none`."
            raise Mistake(
                f"A class is too small to split: {listing(small)} to train on, and each class needs {least}.",
                f"Hold out fewer. Or: {cure}" if plan.holdout else cure,
            )
        self.check_decisions(plan, target, groups)

    def check_decisions(self, plan: Plan, target: Classes, groups: Indices, where: str = "") -> None:
        sizes, unit = _sizes(target, groups), "independent sample" if len(set(groups)) < len(groups) else "sample"
        calibrate, threshold = plan.recipe.decisions.calibrate, plan.recipe.decisions.threshold
        if len(sizes) > 2 and (threshold or (calibrate and calibrate.prevalence)):
            what, word = ("A threshold", "threshold") if threshold else ("A prevalence", "calibrate")
            raise Mistake(
                f"{what} needs two classes, not {len(sizes)}.", "Choose two with `classes`.", plan.spans[word]
            )
        if threshold:
            aim, wanted = threshold.aim
            name, size = list(sizes.items())[aim == "sensitivity"]
            needed = samples_for(wanted)
            if isinstance(folds := plan.validate.folds, int):
                needed = math.ceil(needed * folds / (folds - 1))  # each outer fold must have enough
            needed += folds == "loo"
            if size < needed:
                message = f"A {aim} of {wanted} needs {counted(needed, unit)} of {name} to train on"
                hint = "Ask for less, or add samples."
                raise Mistake(f"{message}, and there are {size:,}{where}.", hint, plan.spans["threshold"])

    @property
    def name(self) -> str:
        if self.column or self.follow_up is None or self.follow_up.horizon is None:
            return super().name
        return f"the outcome at {risk_groups.time_text(self.follow_up.horizon, self.follow_up)}"

    @property
    def model_name(self) -> str:
        named = " versus ".join(reversed(self.classes)) if len(self.classes) == 2 else listing(self.classes)
        return f"classifier of {named if len(named) <= 40 else counted(len(self.classes), 'class')}"

    def describe(self, target: Classes) -> str:
        sizes = listing([f"{name} {size:,}" for name, size in self._counts(target).items()], 12)
        return f"{sizes}; the positive class is {self.classes[1]}" if len(self.classes) == 2 else sizes

    def describe_rule(self, rule: Rule) -> str:
        if len(self.classes) > 2:
            return f"Its classes are {listing(self.classes, 12)}."
        cut_off = f", called above {rule.cut_off:.3g}" if isinstance(rule, ClassRule) and rule.cut_off else ""
        return f"The positive class is {self.classes[1]}{cut_off}."

    def link(self, rule: Rule) -> Link:
        assert isinstance(rule, ClassRule)
        chance = "probability of" if rule.calibration else "vote for"
        if len(self.classes) > 2:
            return Softmax("", self.classes, chance=chance)
        cut_off = 0.5 if rule.cut_off is None else rule.cut_off
        return Logistic(self.classes[1], self.classes, chance=chance, cut_off=cut_off)

    def legend(self, target: Classes) -> list[Cell]:
        return [Cell(f"{name} ({size:,})", colour=self._colours[name]) for name, size in self._counts(target).items()]

    def _counts(self, target: Classes) -> dict[str, int]:
        return {name: int(np.sum(target.labels == label)) for label, name in enumerate(self.classes)}

    @property
    def _colours(self) -> dict[str, str]:
        return class_colours(self.classes)

    def kinds(self, target: Classes) -> tuple[str, Indices, dict[str, str]]:
        return "Class", target.labels, self._colours

    def trait(self, target: Classes) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(target.labels, self.classes), name=self.column or "Outcome")

    @property
    def ratio_name(self) -> str:
        return "odds ratio" if len(self.classes) == 2 else ""

    def score(self, predictions: Predictions) -> Floats:
        return predictions.scores[..., 1] - predictions.scores[..., 0]

    def risks(self, evaluation: Evaluation) -> list[Risks]:
        chances, labels, design = evaluation.predictions.probabilities, evaluation.task.target.labels, evaluation.design
        if chances is None or len(np.unique(labels)) < 2:
            return []
        if len(self.classes) > 2:
            right = chances[0].argmax(axis=1) == labels  # of one repeat, as the calls differ between them
            return [ClassRisks("a right call", chances[:1].max(axis=2), design, guides_treatment=False, happened=right)]
        stated = evaluation.figures.brier_prevalence
        return [ClassRisks(self.classes[1], chances[..., 1], design, prevalence=stated, happened=labels == 1)]

    def rates(self, evaluation: Evaluation) -> dict[str, Estimate | None]:
        if len(self.classes) > 2:
            return {}
        found = accuracy.rates(evaluation.predictions.calls == 1, evaluation.task.target.labels == 1, evaluation.design)
        return {name: (its := getattr(found, name)) and estimate(its) for name in ("sensitivity", "specificity")}

    @property
    def response_name(self) -> str:
        return f"being {self.classes[1]}" if len(self.classes) == 2 else "the class in which it is highest"

    def columns(self, truth: Truth, predictions: Predictions) -> dict[str, Any]:
        columns = {"truth": truth.labels.tolist(), "predicted": [self.classes[call] for call in predictions.calls]}
        distance = distances(predictions.votes) if predictions.distances is None else predictions.distances
        figures = {"diagnosed": predictions.given, "distance": distance}
        for kind, values in (("vote", predictions.votes), ("probability", predictions.probabilities)):
            if values is not None:
                figures |= {f"{kind}_{name}": values[:, column] for column, name in enumerate(self.classes)}
        return {**columns, **figures}

    def from_columns(self, samples: pd.DataFrame) -> tuple[Classes, Floats, Floats]:
        # A name that a spreadsheet would run, such as "+ve", was written after an apostrophe.
        places = {mark + name: label for mark in ("'", "") for label, name in enumerate(self.classes)}
        truth, calls = (np.array([places[name] for name in samples[column]]) for column in ("truth", "predicted"))
        votes = samples[[f"vote_{name}" for name in self.classes]].to_numpy(float)
        return Classes(truth, self.classes), votes, np.eye(len(self.classes))[calls]

    def cells(self, sample: Mapping[str, Any], rule: Rule) -> Row:
        truth, call, colours = sample["truth"], sample["predicted"], self._colours
        support = _support(rule)
        shares = {f"{support.title()} {name}": sample[f"{support}_{name}"] for name in self.classes}
        if len(shares) == 2:
            shares = dict([shares.popitem()])
        elif len(shares) > _MOST_VOTES_SHOWN or max(map(len, self.classes)) > 12:
            shares = {f"Highest {support}": max(shares.values())}
        judged = truth in colours and sample["diagnosed"]
        return {
            "Predicted": Cell(call, colour=colours[call]),
            "Call": Cell("wrong", warns=True) if judged and call != truth else "",
            "Truth": Cell(truth, colour=colours.get(truth, "")),
            **{heading: number(share, ".3f") for heading, share in shares.items()},
            "Distance": number(sample["distance"] if _rejects(rule) else None, ".3f"),
        }

    def explain_cells(self, rule: Rule) -> str:
        vote = "A vote is the models' support for a class, from 0 to 1; it is no probability."
        distance = "The distance is 0 when all of the vote went to one class, whether or not that was the right one."
        return sentences(vote if _support(rule) == "vote" else "", distance if _rejects(rule) else "")

    def is_wrong(self, samples: pd.DataFrame) -> Mask:
        return (samples["truth"].isin(self.classes) & (samples["truth"] != samples["predicted"])).to_numpy()

    def study_facts(
        self, target: Classes, rule: Rule, decisions: Decisions, tests: Sequence[Evaluation]
    ) -> dict[str, Any]:
        in_folds = next((one for one in tests if one.cross_validated), None)
        return {
            "classes": self.classes,
            "class_sizes": self._counts(target),
            "positive": self.classes[1] if len(self.classes) == 2 else None,
            "guessing_error": guessing_error(target.labels),
            "rejection": calls.rejection(self.classes, rule, decisions, in_folds),
            "threshold": calls.at_cut_off(in_folds) if in_folds else calls.untested_cut_off(target, rule, decisions),
            "possible_label_mistakes": calls.doubtful_labels(tests),
        }

    def facts(self, evaluation: Evaluation) -> dict[str, Any]:
        found = {"threshold": calls.at_cut_off(evaluation), "survival": self._survival(evaluation)}
        return found if evaluation.cross_validated else found | calls.counts(evaluation)

    def _survival(self, evaluation: Evaluation) -> risk_groups.SurvivalByGroup | None:
        return risk_groups.of_predicted_classes(evaluation, self.follow_up) if self.follow_up else None

    def result(self, evaluation: Evaluation) -> str:
        figures, total = evaluation.figures, len(evaluation)
        on_average = " on average" if evaluation.repeated else ""
        error = with_interval(figures.error, figures.interval)
        rates = [percent(figures.per_class[name].sensitivity) for name in self.classes]
        by_class = f"Giving each class equal weight, it was {percent(figures.balanced_error)}."
        if len(rates) == 2 and "n/a" not in rates:
            by_class = f"It was right for {rates[1]} of {self.classes[1]} and {rates[0]} of {self.classes[0]}."
        return sentences(
            f"In {evaluation.place}, {count_of(figures.error, total)} samples were called wrongly{on_average}: "
            f"an error of {error}.",
            by_class,
            calls.withheld_text(evaluation),
        )

    def against_guessing(self, evaluation: Evaluation) -> tuple[bool, str]:
        """A cut-off makes mistakes on purpose, so the order of the votes is the fair judge of such a model."""
        figures = evaluation.figures
        if getattr(evaluation.rule, "cut_off", None) is None or figures.auc_interval is None:
            return super().against_guessing(evaluation)
        low, high = figures.auc_interval
        side = "is clearly better" if low > 0.5 else "may be no better" if high >= 0.5 else "is worse"
        return low > 0.5, (
            f"In {evaluation.place}, a sample of {self.classes[1]} scored above one of {self.classes[0]} "
            f"{figures.auc:.0%} of the time (the AUC), which {side} than a coin's 50%."
        )

    def blocks(self, evaluations: Sequence[Evaluation]) -> Iterator[Block]:
        drawn = evaluations[:MOST_PANELS]
        each = ", averaged over each class against the rest" if len(self.classes) > 2 else ""
        yield Method(
            f"The AUC was that of the votes{each}, with DeLong's variance. It and all rates had Wilson's interval."
        )
        yield from calls.blocks(evaluations)
        yield Picture("confusion", lambda: class_charts.confusion(drawn))
        yield Picture("roc", lambda: class_charts.roc(drawn))
        if self.follow_up:
            found = {one: groups for one in evaluations if (groups := self._survival(one))}
            yield from risk_groups.blocks(found, self.follow_up, {name: f"Predicted {name}" for name in self.classes})

    def rule_blocks(
        self, rule: Rule, decisions: Decisions, balance: bool | None, tests: Sequence[Evaluation]
    ) -> Iterator[Block]:
        assert isinstance(rule, ClassRule)
        if self.column is None:
            yield Method(
                f"The classes were {self.name}; samples censored earlier were scored, but not trained on or counted "
                "in the error."
            )
        if decisions.calibrate:
            prevalence = decisions.calibrate.prevalence
            shifted = f", and shifted to a prevalence of {prevalence}" if prevalence else ""
            shifted = ", for equally common classes" if balance and len(self.classes) > 2 else shifted
            yield Method(f"The mean scores became probabilities by Platt's scaling, fitted in {INNER_LOOP}{shifted}.")
        support = "probability" if decisions.calibrate else "mean vote"
        if rule.cut_off is None:
            yield Method(f"A new sample was given the class with the highest {support} of the last committee.")
        else:
            aim = ", which gave {} {} in ".format(*decisions.threshold.aim) + INNER_LOOP if decisions.threshold else ""
            yield Method(
                f"A new sample was called {self.classes[1]} if its {support} exceeded {rule.cut_off:.3g}{aim}."
            )
        if rejection := calls.rejection(self.classes, rule, decisions, None):
            yield Method(
                f"The diagnosis was withheld if the mean vote lay further from the ideal vote than {decisions.reject} "
                "of single models' votes on the training samples of the class that they had left out."
            )
            if powerless := rejection.cannot_reject:
                what = "Nothing" if len(powerless) == len(self.classes) else f"No vote for {listing(powerless)}"
                yield Note(f"{what} can be rejected: single models err so often that even an evenly split vote passes.")
        if balance is False and not decisions.threshold and tests and (missed := calls.neglected_classes(tests[0])):
            yield Note(
                f"Most samples of {listing(missed)} are missed. `balance` after `roundrobin` weighs small classes "
                "equally, usually at the cost of a higher overall error."
            )

    def doubtful_samples(self, evaluations: Sequence[Evaluation]) -> list[str]:
        return [one.sample for one in calls.doubtful_labels(evaluations)]

    def sample_blocks(self, samples: pd.DataFrame, rules: Sequence[Rule | None], source: str) -> Iterator[Block]:
        yield Picture("distances", lambda: class_charts.distances(self.classes, samples, rules, source))


def _support(rule: Rule) -> str:
    return "probability" if isinstance(rule, ClassRule) and rule.calibration else "vote"


def _rejects(rule: Rule) -> bool:
    return isinstance(rule, ClassRule) and rule.limits is not None


def _sizes(target: Classes, groups: Indices) -> dict[str, int]:
    return {name: len(set(groups[target.labels == label])) for label, name in enumerate(target.names)}


def _classes(plan: Plan, dataset: Dataset, column: str | None, labels: np.ndarray) -> tuple[str, ...]:
    present = sorted(set(labels) - {""}, key=str.casefold)
    where = f"in the column `{column}`" if column else "at the horizon"
    where += " outside the holdout" if len(labels) < len(dataset.samples) else ""
    usual = [name for name in (dataset.classes if column else HORIZON_CLASSES) if name in present]
    with placed(plan.spans.get("classes") or plan.spans.get("labels" if column else "survival")):
        if plan.classes:
            classes = [spelling(name, present, where) for name in plan.classes]
        else:
            classes = usual if len(usual) > 1 and column in (None, dataset.label_column) else present
        if len(classes) < 2:
            found = f"only the class {classes[0]}" if classes else "no class"
            cure = "Name another with `labels column NAME`." if column else "Choose a horizon within the follow-up."
            raise Mistake(f"There is {found} {where}, and a study needs two.", cure)
        if len(classes) > MOST_CLASSES or 2 * len(classes) > np.sum(labels != "") > 10:
            raise Mistake(
                f"There are {len(classes):,} different values {where} ({listing(classes, 4)}), too many for classes.",
                f"Name another column with `labels column NAME`, or choose up to {MOST_CLASSES} with `classes`.",
            )
    if len(classes) == 2 and not plan.classes and positive_class((classes[0], classes[1])) == 0:
        classes.reverse()
    if plan.labels.positive is not None:
        with placed(plan.spans.get("labels")):
            positive = spelling(plan.labels.positive, classes, f"among the classes {where}")
            if len(classes) > 2:
                raise Mistake(f"`positive` needs two classes, not {len(classes)}.", "Choose two with `classes`.")
        classes.sort(key=lambda name: name == positive)
    return tuple(classes)
