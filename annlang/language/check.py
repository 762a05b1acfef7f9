"""Statements to a plan, or to all of their mistakes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from annlang.language.core_words import DECISION_WORDS
from annlang.language.data_words import Setting
from annlang.language.parse import Statement, parse
from annlang.language.plan import Choice, GeneSet, Plan, Recipe, Reporting, Select
from annlang.language.settings import Settings
from annlang.language.statements import head_of, look_up, with_options
from annlang.language.steps import StepChecker
from annlang.language.vocabulary import Vocabulary
from annlang.plugin import Mistake


class StudyMistakes(Mistake):
    """All the mistakes in a study's text, in the order of their places."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        super().__init__(mistakes[0].message, mistakes[0].hint, mistakes[0].span)
        self.mistakes = tuple(mistakes)
        self.args = (self.mistakes,)

    def __str__(self) -> str:
        return "\n".join(map(str, self.mistakes))


def compile_study(
    text: str, vocabulary: Vocabulary, *, source: str = "study", name: str | None = None, folder: Path = Path()
) -> Plan:
    """Raises StudyMistakes. It reads no file."""
    mistakes: list[Mistake] = []
    settings = Settings(vocabulary, mistakes)
    others = []
    for statement in parse(text, source):
        declaration = None
        with _noting(statement, mistakes):
            if statement.items:
                declaration = look_up(vocabulary, "statement", head_of(statement))
                if issubclass(declaration, (Setting, *DECISION_WORDS)):
                    settings.add(declaration, statement)
        mistakes += statement.mistakes
        if declaration is None or not issubclass(declaration, (Setting, *DECISION_WORDS)):
            others.append((declaration, statement))
    settings.finish()

    steps = StepChecker(vocabulary, mistakes, settings.target_kind)  # a setting may stand after the steps
    for declaration, statement in others:
        with _noting(statement, mistakes):
            steps.add(declaration, statement) if declaration else steps.skip(statement)
    if all(declaration for declaration, _ in others):
        steps.finish()
    if not mistakes:
        recipe = Recipe(tuple(steps.steps), settings.decisions, _encoders(vocabulary), settings.choose)
        if settings.spans.get("against") and any(selector.stands_alone for selector in recipe.selectors):
            recipe = replace(recipe, levelling=vocabulary.find("statement", "normalize")(method="median"))
        try:
            curve = {size: _resized(recipe, size) for size in sorted(settings.gene_curve)}
            return Plan(text, name, folder, recipe, gene_curve=curve, **settings.plan_fields())
        except Mistake as mistake:
            mistakes.append(mistake.at(settings.spans["curve"]))
    raise StudyMistakes(sorted(mistakes, key=_position))


def reporting_in(text: str) -> Reporting:
    """From a saved model's study. Its other statements may need plugins that are not installed here."""
    vocabulary = Vocabulary()
    settings = Settings(vocabulary, [])
    for statement in filter(lambda statement: statement.items, parse(text)):
        if (word := statement.items[0][0].keyword) in ("subgroups", "aim", "categories", "labels"):
            settings.add(vocabulary.find("statement", word), statement)
    return settings.reporting


@contextmanager
def _noting(statement: Statement, mistakes: list[Mistake]) -> Iterator[None]:
    count = len(mistakes)
    try:
        yield
    except Mistake as mistake:
        mistakes.append(mistake.at(statement.span))
    if statement.mistakes:  # the rest may only be a consequence of those in its syntax
        del mistakes[count:]


def _resized(recipe: Recipe, size: int) -> Recipe:
    """The recipe, with its last selection keeping this many genes."""
    narrowings = [step for step in recipe.steps if isinstance(step.choices[0].action, Select | GeneSet)]
    actions = [choice.action for step in narrowings[-1:] for choice in step.choices]
    sized = [action for action in actions if isinstance(action, Select) and getattr(action.selector, "keep", None)]
    if not sized:
        raise Mistake("`curve genes` needs a last selection that keeps a number of genes.", "Add `panel 20`.")
    selects = dict.fromkeys(replace(one, selector=with_options(one.selector, {"keep": size})) for one in sized)
    if list(selects) == actions:
        return recipe  # the very steps, which a fold then fits once
    resized = replace(narrowings[-1], choices=tuple(map(Choice, selects)))
    return replace(recipe, steps=tuple(resized if step is narrowings[-1] else step for step in recipe.steps))


def _position(mistake: Mistake) -> tuple[float, int]:
    return (mistake.span.line, mistake.span.start) if mistake.span else (float("inf"), 0)


def _encoders(vocabulary: Vocabulary) -> dict[str, Any]:
    found = {}
    for entry in vocabulary.entries("encoder"):
        with suppress(Mistake):  # a word that two plugins claim troubles only the studies that use it
            vocabulary.entry("encoder", entry.declaration.word)
            found[entry.declaration.word] = entry.declaration
    return found
