"""Statements to a plan, or to all of their mistakes."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from annlang.language.core_words import ChooseSamples, Reject
from annlang.language.data_words import ReadCohort, ReadData, Setting
from annlang.language.parse import Statement, parse
from annlang.language.plan import Plan, Recipe
from annlang.language.statements import head_of, instances, look_up
from annlang.language.steps import StepChecker
from annlang.plugin import Mistake, Span
from annlang.registry import Registry

# Settings whose one option is all that the plan needs.
_UNWRAPPED = {
    "title": "text",
    "seed": "number",
    "classes": "names",
    "group": "column",
    "permute": "runs",
    "annotate": "file",
    "match": "column",
}


class StudyMistakes(Mistake):
    """All the mistakes in a study's text, in the order of their places."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        super().__init__(mistakes[0].message, mistakes[0].hint, mistakes[0].span)
        self.mistakes = tuple(mistakes)
        self.args = (self.mistakes,)

    def __str__(self) -> str:
        return "\n".join(map(str, self.mistakes))


def compile_study(
    text: str, registry: Registry, *, source: str = "study", name: str | None = None, folder: Path = Path()
) -> Plan:
    """Raises StudyMistakes. It reads no file."""
    mistakes: list[Mistake] = []
    settings = _Settings(registry, mistakes)
    steps = StepChecker(registry, mistakes)
    understood = True
    for statement in parse(text, source):
        declaration = None
        count = len(mistakes)
        try:
            if statement.items:
                declaration = look_up(registry, "statement", head_of(statement))
                is_setting = issubclass(declaration, Setting) or declaration is Reject
                (settings if is_setting else steps).add(declaration, statement)
        except Mistake as mistake:
            mistakes.append(mistake.at(statement.span))
        if statement.mistakes:
            # The rest may only be a consequence.
            mistakes[count:] = statement.mistakes
        if declaration is None:
            understood = False
            steps.skip(statement)
    if understood:
        steps.finish()
    settings.finish()
    if mistakes:
        raise StudyMistakes(sorted(mistakes, key=_position))

    words = settings.words
    reject = words.pop("reject").percentile if "reject" in words else None
    values = {word: getattr(value, _UNWRAPPED[word]) if word in _UNWRAPPED else value for word, value in words.items()}
    recipe = Recipe(tuple(steps.steps), reject, _encoders(registry))
    return Plan(
        text,
        name,
        folder,
        recipe,
        samples=tuple(settings.samples),
        cohorts=tuple(settings.cohorts),
        spans=settings.spans,
        **values,
    )


def _position(mistake: Mistake) -> tuple[float, int]:
    return (mistake.span.line, mistake.span.start) if mistake.span else (float("inf"), 0)


def _encoders(registry: Registry) -> dict[str, Any]:
    found = {}
    for entry in registry.entries("encoder"):
        with suppress(Mistake):  # a word that two plugins claim troubles only the studies that use it
            registry.entry("encoder", entry.declaration.word)
            found[entry.declaration.word] = entry.declaration
    return found


class _Settings:
    def __init__(self, registry: Registry, mistakes: list[Mistake]) -> None:
        self.words: dict[str, Any] = {}
        self.spans: dict[str, Span] = {}
        self.samples: list[tuple[ChooseSamples, Span]] = []
        self.cohorts: list[tuple[ReadCohort, Span]] = []
        self._registry = registry
        self._mistakes = mistakes

    def add(self, declaration: Any, statement: Statement) -> None:
        word = owner = declaration.word
        if word in self.spans and declaration not in (ChooseSamples, ReadCohort):
            raise Mistake(f"`{word}` is already set, on line {self.spans[word].line}.", "Remove one of the two.")
        self.spans[word] = statement.span
        items = statement.items[1:]
        if declaration is ReadData and items and len(items[0]) == 1 and items[0][0].kind != "STRING":
            declaration = look_up(self._registry, "dataset", items[0][0])
            owner, items = f"data {declaration.word}", items[1:]
        found = list(instances([declaration], owner, items, statement, self._mistakes))
        if len(found) > 1:
            raise Mistake(f"`{word}` cannot be tuned, so it takes no list.", "Give one value.")
        if found and declaration is ChooseSamples:
            self.samples.append((found[0], statement.span))
        elif found and declaration is ReadCohort:
            if any(other.name.casefold() == found[0].name.casefold() for other, _ in self.cohorts):
                raise Mistake(f"There is a cohort called `{found[0].name}` already.", "Give each its own name.")
            self.cohorts.append((found[0], statement.span))
        elif found:
            self.words[word] = found[0]

    def finish(self) -> None:
        validate, survival, labels = (self.words.get(word) for word in ("validate", "survival", "labels"))
        if self.cohorts:
            self._refuse("data", "`cohort` takes the place of `data`.")
        if validate and validate.folds == "off":
            self._refuse("permute", "`permute` compares errors, and with `validate off` there is none.")
        if survival and survival.horizon is not None:
            self._refuse("classes", "With a survival horizon, the classes are `event` and `free`.")
            if labels and labels.column:
                self._refuse("labels", "With a survival horizon, the classes do not come from a `column`.")

    def _refuse(self, word: str, message: str) -> None:
        if word in self.spans:
            self._mistakes.append(Mistake(message, "Remove one of the two.", self.spans[word]))
