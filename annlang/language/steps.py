"""The steps of a study: each is checked against those before it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from annlang.language.bind import bind
from annlang.language.core_words import ChooseBackend, Encode, Genes, Retrain, RoundRobin
from annlang.language.gene_sets import split_name, terms_of
from annlang.language.options import options_of
from annlang.language.parse import Item, Statement
from annlang.language.plan import Choice, GeneSet, Select, Step, Train
from annlang.language.statements import (
    INTRODUCED_BY,
    MOST_CHOICES,
    combinations,
    instances,
    look_up,
    options_of_any,
    own_options,
    with_options,
)
from annlang.language.vocabulary import DEFAULT_BACKENDS, DEFAULT_WORDS, Vocabulary
from annlang.plugin import Aligner, Mistake, Prepare, Selector, listing

MOST_MODELS = 100_000
_LEARNING = "training and selection"


class StepChecker:
    """Gathers steps in order. After a mistake it carries on as if the statement had been right."""

    def __init__(self, vocabulary: Vocabulary, mistakes: list[Mistake], target: str | None) -> None:
        self._target = target  # None if it is in doubt
        self.steps: list[Step] = []
        self._vocabulary = vocabulary
        self._mistakes = mistakes
        self._chosen: dict[str, list[Any]] = {}  # the encoders and backends that may be current; [] if unknown
        self._stage_backends: list[Any] | None = None
        self._has_scheme = False
        self._past_prepare = ""  # what has ended the Prepare steps
        self._waiting: list[Statement] = []  # statements that no training has followed yet
        self._candidates = 1
        # A gene set is known here only by the statement that made it.
        self._genes: object = "all"
        self._stage_genes: object = None
        self._sets: dict[str, object] = {}
        self._standing_alone: list[object] = []

    def add(self, declaration: Any, statement: Statement) -> None:
        items = statement.items[1:]
        if declaration in (RoundRobin, Retrain):
            choices = self._train(declaration, items, statement)
        else:
            self._waiting.append(statement)
            if declaration in (Encode, ChooseBackend):
                choices = self._choose("encoder" if declaration is Encode else "backend", items, statement)
            elif declaration is Genes:
                choices = self._gene_set(items, statement)
            elif issubclass(declaration, Selector):
                choices = self._select(declaration, items, statement)
            else:
                choices = self._prepare(declaration, items, statement)
        self.steps.append(Step(statement.text, statement.span, tuple(choices)))
        self._candidates *= len(choices) or 1
        too_many = self._candidates > MOST_CHOICES
        if too_many or declaration in (RoundRobin, Retrain):
            self._candidates = 1
        if too_many:
            raise Mistake(
                f"The lists of this stage multiply to more than {MOST_CHOICES:,} candidates.", "Shorten them."
            )

    def skip(self, statement: Statement) -> None:
        """Allow for whatever a statement with an unknown word was meant to do."""
        with suppress(Mistake):
            if name := split_name(statement.items)[1]:
                self._sets[name] = statement

    def finish(self) -> None:
        if self._stage_backends is None:
            span = self._waiting[-1].span if self._waiting else None
            hint = "End it with `roundrobin 10`. If it is empty, the `annlang new` that was to write it has failed."
            self._mistakes.append(Mistake("The study trains nothing.", hint, span))
            return
        for statement in self._waiting:
            self._mistakes.append(
                Mistake(
                    "No training follows this step, so it has no effect.", "Add `retrain` after it.", statement.span
                )
            )

    def _prepare(
        self, declaration: type[Prepare | Aligner], items: Sequence[Item], statement: Statement
    ) -> list[Choice]:
        if self._past_prepare:
            self._waiting.pop()
            self._mistakes.append(
                Mistake(
                    f"`{declaration.word}` prepares the data, so it comes before {self._past_prepare}.",
                    "Move it up.",
                    statement.span,
                )
            )
        found = instances([declaration], declaration.word, items, statement, self._mistakes)
        if issubclass(declaration, Aligner):
            self._past_prepare = self._past_prepare or f"`{declaration.word}`"
            self._check_target(declaration, statement)
            if len(found) > 1:
                raise Mistake(f"`{declaration.word}` cannot be tuned, so it takes no list.", "Give one value.")
        return [Choice(word, label) for word, label in found.items()]

    def _check_target(self, declaration: Any, statement: Statement) -> None:
        if self._target and self._target not in declaration.targets:
            able = [
                f"`{entry.declaration.word}`"
                for entry in self._vocabulary.entries(declaration.kind)
                if entry.declaration.kind == declaration.kind
                and self._target in getattr(entry.declaration, "targets", ())
            ]
            asked = "classes" if self._target == "classes" else f"`target {self._target}`"
            hint = f"Use {listing(able)}." if able else "Remove it."
            hint += f" Or add `target {declaration.targets[0]} ...`." if self._target == "classes" else ""
            self._mistakes.append(Mistake(f"`{declaration.word}` does not serve {asked}.", hint, statement.span))

    def _choose(self, kind: str, items: Sequence[Item], statement: Statement) -> list[Choice]:
        self._chosen[kind] = []
        head, default = INTRODUCED_BY[kind], DEFAULT_WORDS[kind]
        if not items:
            raise Mistake(f"`{head}` needs the name of the {kind}.", f"Write `{head} {default}`, for example.")
        declarations = list(dict.fromkeys(look_up(self._vocabulary, kind, token) for token in items[0]))
        owner = f"{head} {', '.join(declaration.word for declaration in declarations)}"
        found = instances(declarations, owner, items[1:], statement, self._mistakes)
        if not any(item[0].keyword == "balance" for item in items):
            found = {self._suited(word): label for word, label in found.items()}
        self._chosen[kind] = list(found)
        for declaration in declarations if kind == "backend" else ():
            self._check_target(declaration, statement)
        return [Choice(word, label) for word, label in found.items()]

    def _suited(self, word: Any) -> Any:
        """After an aligner, `balance` is the default: the next cohort will have a mix of classes of its own."""
        aligned = any(isinstance(choice.action, Aligner) for step in self.steps for choice in step.choices)
        return with_options(word, {"balance": True}) if aligned and getattr(word, "balance", None) is False else word

    def _current(self, kind: str) -> list[Any]:
        if kind not in self._chosen:
            self._chosen[kind] = []
            head = INTRODUCED_BY[kind]
            name = DEFAULT_BACKENDS[self._target or "classes"] if kind == "backend" else DEFAULT_WORDS[kind]
            declaration = self._vocabulary.find(kind, name)
            if declaration is None:
                raise Mistake(f"The default {kind} `{name}` is not installed.", " ".join(self._vocabulary.broken))
            self._chosen[kind] = [self._suited(declaration())]
            self.steps.append(Step(f"{head} {name}", None, (Choice(self._chosen[kind][0]),)))
        return self._chosen[kind]

    def _train(self, declaration: Any, items: Sequence[Item], statement: Statement) -> list[Choice]:
        had_scheme, self._has_scheme = self._has_scheme, True
        self._past_prepare, self._waiting = _LEARNING, []
        self._stage_genes, self._stage_backends = self._genes, []
        self._current("encoder")
        backends = self._stage_backends = self._current("backend")
        if declaration is Retrain and not had_scheme:
            raise Mistake("`retrain` repeats the last `roundrobin`, and there is none.", "Write `roundrobin 10` here.")
        # While the backend is in doubt, any backend's option may have been meant.
        kinds = [type(word) for word in backends] or [
            entry.declaration for entry in self._vocabulary.entries("backend")
        ]
        backend_options = [replace(option, default=None, positional=False) for option in options_of_any(kinds)]
        options = [*options_of(declaration), *backend_options]
        bound = bind(declaration.word, items, options, statement.span, self._mistakes)
        choices = []
        for values, label in combinations(bound, options) if bound is not None else ():
            scheme = own_options(declaration, values)
            changes = {name: value for name, value in values.items() if name not in scheme}
            for backend in backends:
                with_options(backend, changes)  # a word may refuse a combination
            if math.prod(value for value in scheme.values() if isinstance(value, int)) > MOST_MODELS:
                raise Mistake(f"A stage may have up to {MOST_MODELS:,} models.", "Use fewer folds or repeats.")
            choices.append(Choice(Train(RoundRobin(**scheme) if scheme else None, changes), label))
        return choices

    def _select(self, declaration: type[Selector], items: Sequence[Item], statement: Statement) -> list[Choice]:
        genes_before, self._genes = self._genes, statement
        self._past_prepare = _LEARNING
        items, name = split_name(items)
        self._remember(name)
        if declaration.needs:
            self._check_stage_for(declaration, genes_before, statement)
        found = instances([declaration], declaration.word, items, statement, self._mistakes)
        self._check_target(declaration, statement)
        for step in self.steps if any(word.stands_alone for word in found) else ():
            if any(getattr(choice.action, "spoils_alone", False) for choice in step.choices):
                raise Mistake(
                    f"This panel normalises itself, at any depth and from its own genes, which `{step.text}` would "
                    "undo.",
                    f"Remove `{step.text}`.",
                )
        if any(word.stands_alone for word in found):
            self._standing_alone.append(statement)
        elif found:
            self._keep_standing_alone([genes_before])
        return [Choice(Select(word, name), label) for word, label in found.items()]

    def _keep_standing_alone(self, sources: Sequence[object]) -> None:
        if any(source in self._standing_alone for source in sources):
            raise Mistake(
                "This takes genes from a panel that normalises itself, and they would no longer do so.",
                "Make `panel N alone` the last choice of genes, or start afresh with `genes all`.",
            )

    def _check_stage_for(self, selector: type[Selector], genes: object, statement: Statement) -> None:
        word = f"`{selector.word}`"
        if self._stage_backends is None:
            problem = f"{word} reads a trained stage, and there is none yet.", "Put `roundrobin 10` before it."
        elif self._stage_genes is not genes:
            problem = f"{word} reads the last stage, which was trained on other genes.", "Put `retrain` before it."
        elif lacking := [backend for backend in self._stage_backends if selector.needs not in backend.offers]:
            able = [
                f"`{entry.declaration.word}`"
                for entry in self._vocabulary.entries("backend")
                if selector.needs in getattr(entry.declaration, "offers", ())
            ]
            problem = (
                f"{word} needs each gene's {selector.needs}, which `backend {lacking[0].word}` does not give.",
                f"Train the stage before it with {' or '.join(able)}.",
            )
        else:
            return
        self._mistakes.append(Mistake(*problem, statement.span))

    def _gene_set(self, items: Sequence[Item], statement: Statement) -> list[Choice]:
        sources = {**self._sets, "odd": self._genes, "even": self._genes}
        self._genes, self._past_prepare = statement, _LEARNING
        items, name = split_name(items)
        try:
            terms = terms_of(items, self._sets, statement.span)
            if len(terms) == 1 and isinstance(only := terms[0][1], str):
                self._genes = "all" if only == "all" else self._sets.get(only, statement)
        finally:
            self._remember(name)
        self._keep_standing_alone([sources.get(term) for _, term in terms if isinstance(term, str)])
        return [Choice(GeneSet(terms, name))]

    def _remember(self, name: str | None) -> None:
        if name:
            self._sets[name] = self._genes
