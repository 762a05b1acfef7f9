"""All checks on all cases, gathered into one message."""

import warnings
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from annlang.language.describe import paragraphs_of
from annlang.language.options import options_of
from annlang.language.registry import check_declaration
from annlang.plugin import Dataset, DatasetSource, Floats, Mistake, Word
from annlang.plugin.guard import Author, PluginFault
from annlang.reading import load_dataset
from annlang.testing.cases import Case, awkward_cases, ordinary_cases
from annlang.testing.checks import CHECKS, same_twice
from annlang.testing.trial import Trial


def check_word(word: Word | type[Word], *, matrix: Floats | None = None) -> None:
    """Raise an AssertionError that lists what a word of any kind must mend.

    Give an instance to try it with options, as in `check_word(Mine(keep=5))`. The word is tried on made-up log ratios
    or, if it refuses those, on counts. Give `matrix` (samples x genes) if it needs values of another kind.
    """
    __tracebackhide__ = True  # pytest then points at the author's test
    declaration = word if isinstance(word, type) else type(word)
    try:
        check_declaration(declaration)
        instance = _with_defaults(word) if isinstance(word, type) else word
    except Mistake as mistake:
        problems = [f"{mistake.message.rstrip('.')}. {mistake.hint}".rstrip()]
    else:
        tried = _dataset_problems(instance) if isinstance(instance, DatasetSource) else _problems(instance, matrix)
        problems = [*_watched(_text_problems(instance)), *tried]
    if problems:
        raise AssertionError("\n- ".join([f"{declaration.__name__} breaks its contract:", *problems]))


def _with_defaults(declaration: type) -> Word:
    call = f"check_word({declaration.__name__}({{}}=...))"
    if required := [option.name for option in options_of(declaration) if option.required]:
        raise Mistake(f"The option `{required[0]}` has no default.", f"Call `{call.format(required[0])}`.")
    try:
        return declaration()
    except Mistake as refusal:
        raise Mistake(refusal.message, f"Call `{call.format('OPTION')}`.") from refusal


def _text_problems(word: Word) -> Iterator[str]:
    if not paragraphs_of(type(word)):
        yield "It has no docstring, so `annlang words` has nothing to show. Start one with a one-sentence summary."
    author = Author.of(word)
    with author.guarded():
        sentence = word.methods()
    if sentence is not None:
        author.instance(sentence, str, "methods")


def _problems(word: Any, matrix: Floats | None) -> list[str]:
    kinds = getattr(word, "targets", ("classes",))
    found = ((kind, problem) for kind in kinds for problem in _target_problems(word, matrix, kind))
    return [f"For `target {kind}`: {problem}" if kind != "classes" else problem for kind, problem in found]


def _target_problems(word: Any, matrix: Floats | None, kind: str) -> list[str]:
    """Each problem once, with the cases that showed it."""
    refusals = []
    for ordinary in (replace(case, kind=kind) for case in ordinary_cases(matrix)):
        try:
            problems = _watched(_case_problems(word, ordinary))
            break
        except Mistake as refusal:
            refusals.append(f"{ordinary.name} ({refusal.message.rstrip('.')})")
    else:
        return [f"It refuses {' and '.join(refusals)}. Give `check_word` a `matrix` that it takes, or other options."]
    if problems:
        return problems
    found: dict[str, list[str]] = {}
    for case in awkward_cases(ordinary):
        try:
            for problem in _watched(_case_problems(word, case)):
                found.setdefault(problem, []).append(case.name)
        except Mistake:
            continue  # a clear refusal is a right answer
    return [f"With {', and with '.join(names)}: {problem}" for problem, names in found.items()]


def _case_problems(word: Any, case: Case) -> Iterator[str]:
    trial = Trial(word, case)
    for check in CHECKS:
        problems = list(check(trial))
        yield from problems
        if problems and check is same_twice:
            return  # every other comparison would fail too


def _watched(problems: Iterator[str]) -> list[str]:
    """The problems, then any fault that ended them and any warning that a user would see."""
    found: list[str] = []
    # As in a run: one BLAS thread, and numpy's own warnings, whatever an imported library has made of them.
    with (
        warnings.catch_warnings(record=True) as caught,
        threadpool_limits(1),
        np.errstate(all="warn", under="ignore"),
    ):
        warnings.simplefilter("always")
        for unseen in (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning):
            warnings.simplefilter("ignore", unseen)
        try:
            found.extend(problems)
        except PluginFault as fault:
            found.append(fault.message + (" Work on a copy." if "read-only" in fault.message else ""))
    found += [
        f'It warns "{str(warning.message).rstrip(".")}" ({Path(warning.filename).name}, line {warning.lineno}). '
        "Handle that case, or raise a Mistake that tells the user what to do."
        for warning in caught[:1]
    ]
    return list(dict.fromkeys(found))


def _dataset_problems(source: DatasetSource) -> list[str]:
    def problems() -> Iterator[str]:
        dataset = load_dataset(source)
        if changed := _differences(dataset, load_dataset(source)):
            yield f"Two loads differ in `{changed[0]}`. Give any random generator a fixed seed, and sort any set."
        column = dataset.label_column
        if column is not None and column not in dataset.sample_annotations:
            yield f"`label_column` is `{column}`, which is not a key of `sample_annotations`."
        elif absent := set(dataset.classes) - set(dataset.sample_annotations.get(column or "", ())):
            yield f"`classes` names `{min(absent)}`, which no sample has in `label_column`."
        if lost := [file for file in dataset.files if not (isinstance(file, Path) and file.is_file())]:
            yield f"`files` holds {lost[0]!r}, which is not the Path of a file; each one's checksum is recorded."

    return _watched(problems())


def _differences(one: Dataset, other: Dataset) -> list[str]:
    if not np.array_equal(one.matrix, other.matrix, equal_nan=True):
        return ["matrix"]
    names = [field.name for field in fields(one) if field.name != "matrix"]
    return [name for name in names if not np.array_equal(getattr(one, name), getattr(other, name))]
