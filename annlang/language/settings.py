"""The statements that may stand anywhere, and what they rule out in one another."""

from typing import Any

from annlang.language.core_words import Against, ChooseSamples, Curve
from annlang.language.data_words import ReadCohort, ReadData
from annlang.language.parse import Statement
from annlang.language.plan import Decisions, Reporting
from annlang.language.statements import instances, look_up
from annlang.language.vocabulary import Vocabulary
from annlang.plugin import Mistake, Span

# Settings whose one option is all that the plan needs.
_UNWRAPPED = {
    **{"title": "text", "seed": "number", "classes": "names", "covariates": "names", "group": "column"},
    **{"permute": "runs", "annotate": "file", "match": "column", "reject": "percentile"},
    **{"categories": "names", "trust": "names", "choose": "judge", "subgroups": "names"},
}
_DECISIONS = ("calibrate", "threshold", "reject")
_REPEATABLE = (ChooseSamples, ReadCohort, Curve, Against)


class Settings:
    def __init__(self, vocabulary: Vocabulary, mistakes: list[Mistake]) -> None:
        self.spans: dict[str, Span] = {}
        self._values: dict[str, Any] = {}
        self._repeated: dict[type, list[tuple[Any, Span]]] = {word: [] for word in _REPEATABLE}
        self._vocabulary = vocabulary
        self._mistakes = mistakes

    def add(self, declaration: Any, statement: Statement) -> None:
        word = owner = declaration.word
        if word in self.spans and declaration not in _REPEATABLE:
            raise Mistake(f"`{word}` is already set, on line {self.spans[word].line}.", "Remove one of the two.")
        self.spans[word] = statement.span
        items = statement.items[1:]
        if declaration is ReadData and items and len(items[0]) == 1 and items[0][0].kind != "STRING":
            declaration = look_up(self._vocabulary, "dataset", items[0][0])
            owner, items = f"data {declaration.word}", items[1:]
        found = list(instances([declaration], owner, items, statement, self._mistakes))
        if len(found) > 1:
            raise Mistake(f"`{word}` cannot be tuned, so it takes no list.", "Give one value.")
        if found and declaration in _REPEATABLE:
            self._repeated[declaration].append((found[0], statement.span))
        elif found:
            self._values[word] = getattr(found[0], _UNWRAPPED[word]) if word in _UNWRAPPED else found[0]

    @property
    def target_kind(self) -> str | None:
        """None while a mistake leaves it in doubt."""
        if "target" not in self.spans:
            return "classes"
        return self._values["target"].what if "target" in self._values else None

    @property
    def decisions(self) -> Decisions:
        times = self._values["target"].at if "target" in self._values else ()
        return Decisions(**{word: self._values.get(word) for word in _DECISIONS}, times=tuple(sorted(times)))

    @property
    def choose(self) -> str:
        return self._values.get("choose", "inner")

    @property
    def gene_curve(self) -> set[int]:
        return {size for curve, _ in self._repeated[Curve] for size in curve.genes}

    @property
    def reporting(self) -> Reporting:
        values, labels = self._values, self._values.get("labels")
        missing = labels.missing if labels else ()
        return Reporting(values.get("subgroups", ()), values.get("aim"), values.get("categories", ()), missing)

    def plan_fields(self) -> dict[str, Any]:
        fields = {
            word: value
            for word, value in self._values.items()
            if word not in (*_DECISIONS, "choose", "subgroups", "aim")
        }
        if fields.get("group", "").casefold() == "none":
            fields |= {"group": None, "finds_relatives": False}
        return fields | {
            "samples": tuple(self._repeated[ChooseSamples]),
            "cohorts": tuple(self._repeated[ReadCohort]),
            "against": tuple(self._repeated[Against]),
            "sample_curve": tuple(sorted({share for curve, _ in self._repeated[Curve] for share in curve.samples})),
            "reporting": self.reporting,
            "spans": self.spans,
        }

    def finish(self) -> None:
        validate, survival, labels, target = map(self._values.get, ("validate", "survival", "labels", "target"))
        names: set[str] = set()
        for cohort, span in self._repeated[ReadCohort]:
            if cohort.name.casefold() in names:
                self._mistakes.append(Mistake(f"Two cohorts are called `{cohort.name}`.", "Rename one.", span))
            names.add(cohort.name.casefold())
            timed = target or survival
            if cohort.unit and timed and not (timed.unit or timed.from_):
                cure = f"Add the unit that the results should have to `{timed.word}`, as in `unit {cohort.unit}`."
                self._mistakes.append(Mistake("The study has no unit to convert this cohort's times to.", cure, span))
        if names:
            self._refuse("data", "`cohort` takes the place of `data`.")
        for span in [span for against, span in self._repeated[Against] if against.random][1:]:
            self._mistakes.append(Mistake("`against random` is already set.", "Remove one of the two.", span))
        if validate and validate.folds == "off":
            for word in ("permute", "curve"):
                self._refuse(word, f"`{word}` compares errors, and with `validate off` there is none.")
        if survival and survival.horizon is not None:
            self._refuse("classes", "With a survival horizon, the classes are `event` and `free`.")
            if labels and labels.column:
                self._refuse("labels", "With a survival horizon, the classes do not come from a `column`.")
        if target:
            for word in ("classes", "survival", "aim", *_DECISIONS):
                self._refuse(word, f"`{word}` is about classes, and `target {target.what}` has none.")
            if labels and (labels.column or labels.positive):
                self._refuse(
                    "labels", f"`column` and `positive` are about classes, and `target {target.what}` has none."
                )

    def _refuse(self, word: str, message: str) -> None:
        if word in self.spans:
            self._mistakes.append(Mistake(message, "Remove one of the two.", self.spans[word]))
