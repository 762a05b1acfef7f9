"""The promises of a fitted word. Each check yields what is wrong, and how to mend it."""

import io
import json
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import cache
from typing import Any

import numpy as np

from annlang.model.packing import Arrays, pack, unpack
from annlang.model.predictor import Part, prepare
from annlang.plugin import Aligner, Backend, Committee, Encoding, Fitted, Linear, Monitor, Prepare, Selector, Transform
from annlang.plugin.guard import PluginFault, failure, frozen
from annlang.testing.trial import MODELS, Trial

_RANDOMNESS = {
    "backend": "Draw random numbers from `training.seed` alone",
    "selector": "Draw random numbers from `context.random` alone",
}


def same_twice(trial: Trial) -> Iterator[str]:
    if not _same(trial.result(), trial.result()):
        yield "One fitted value gives other results when it is used again. It must not change, or draw random numbers."
    elif not _same(trial.result(), Trial(trial.word, trial.case).result()):
        cure = _RANDOMNESS.get(trial.word.kind, "Give any random generator a fixed seed")
        yield f"Two runs on the same data give different results. {cure}, and keep nothing between calls."


def alone_or_in_a_batch(trial: Trial) -> Iterator[str]:
    if isinstance(trial.word, Selector):
        return
    together = trial.result()
    if isinstance(trial.word, Aligner):
        if not _close(trial.result(np.arange(len(together))[::-1]), together[::-1]):
            yield "A cohort's result depends on the order of its samples."
        return
    batches = [*trial.case.new[:3, None], trial.case.new[::-1]]
    if not all(_close(trial.result(rows), together[rows]) for rows in batches):
        yield (
            "A sample's result depends on the other samples in its batch, so test samples leak into each other. "
            "Compute all that is taken across samples in `fit`, and store it in the fitted value."
        )


def restrict_agrees(trial: Trial) -> Iterator[str]:
    if not isinstance(trial.part.fitted, Transform):
        return
    width = trial.matrix.shape[1]
    genes = np.arange(width // 2, width, 2)
    with trial.author.guarded():
        narrow = trial.part.fitted.restrict(trial.lend(genes))
    if narrow is None:
        return

    def result(fitted: Transform) -> np.ndarray:
        return prepare([Part(trial.author, fitted)], frozen(trial.matrix[:, genes]))

    cure = "Cut every per-gene array down to `genes`, or return None if a gene's value depends on other genes."
    try:
        if not _close(result(trial.author.instance(narrow, Transform, "restrict")), trial.result()[:, genes]):
            yield f"After `restrict(genes)`, those genes get other values than they do in the whole matrix. {cure}"
    except PluginFault as fault:
        yield f"After `restrict(genes)`, {fault.message} {cure}"
    else:
        yield from _saving(trial, narrow, result)


def learns_nothing_if_it_says_so(trial: Trial) -> Iterator[str]:
    if isinstance(trial.word, Prepare) and trial.word.learns_nothing:
        other = Trial(trial.word, replace(trial.case, matrix=2 * trial.case.matrix[::-1]))
        if not _same(trial.result(), trial.result(fitted=other.part.fitted)):
            yield "It sets `learns_nothing`, but other training samples give other values, so test samples would leak."


def survives_saving(trial: Trial) -> Iterator[str]:
    if not isinstance(trial.word, Selector):
        yield from _saving(trial, trial.part.fitted, lambda fitted: trial.result(fitted=fitted))


def committee_keeps_its_word(trial: Trial) -> Iterator[str]:
    if not isinstance(trial.word, Backend):
        return
    votes, committee = trial.result(), trial.part.fitted
    if trial.case.kind == "classes" and (votes.min() < -1e-6 or votes.max() > 1 + 1e-6):
        yield "Some votes lie outside 0 to 1. Pass the scores through a logistic function or a softmax."
    if not _close(votes, Trial(trial.word, trial.case, map=_backwards).result()):
        yield "The votes depend on the order in which `training.map` runs the pieces. Give each its own generator."
    if not _close(votes, Trial(trial.word, trial.case, monitor=Monitor()).result()):
        yield "The votes change when `training.monitor` is set, so the outer loop would not measure the final model."
    inputs = trial.lend(frozen(trial.matrix))
    samples, width = inputs.shape
    calls: dict[str, tuple[tuple, dict[str, Any]]] = {
        "sensitivity": ((inputs,), {}),
        "panel_scores": ((inputs,), {}),
        "influence": ((inputs, trial.lend(np.ones((MODELS, samples), bool))), {"samples": samples, "outputs": None}),
    }
    offers = trial.word.offers
    for method in (*offers, "panel_scores") if "sensitivity" in offers else offers:
        arguments, axes = calls[method]
        with trial.author.guarded():
            try:
                found = getattr(committee, method)(*arguments)
            except NotImplementedError:
                yield f"`offers` names `{method}`, but the committee lacks it. Write it, or take it out of `offers`."
                return
        trial.author.array(found, method, **axes, inputs=width)


def formula_agrees(trial: Trial) -> Iterator[str]:
    fitted, rows = trial.part.fitted, np.flatnonzero(~np.isnan(trial.matrix).any(axis=1))
    if not (len(rows) and isinstance(fitted, Transform | Encoding | Committee)):
        return
    with trial.author.guarded():
        if (formula := fitted.formula()) is None:
            return
        found = (formula.scores if isinstance(formula, Linear) else formula.apply)(trial.matrix[rows])
    expected = trial.result(rows).astype(np.float64)
    if isinstance(fitted, Committee) and trial.case.kind == "classes":
        usable = (expected > 1e-6).all(axis=(1, 2))  # a vote that rounds to 0 has lost its log
        found, expected = (scores - scores[:, :1] for scores in (found[usable], np.log(expected[usable]).mean(axis=1)))
    elif isinstance(fitted, Committee):
        expected = expected.mean(axis=1)
    if found.shape != expected.shape or not np.allclose(found, expected, rtol=1e-3, atol=1e-3):
        yield "`formula` gives other values than the fitted value itself does. Mend it, or return None."


def inputs_untouched(trial: Trial) -> Iterator[str]:
    if not trial.inputs_untouched:
        yield "It changed an array that it was given, which other steps share. Work on a copy."


def _saving(trial: Trial, fitted: Fitted, result: Callable[[Any], np.ndarray]) -> Iterator[str]:
    arrays: Arrays = {}
    module = type(trial.word).__module__
    try:
        packed = json.loads(json.dumps(pack(fitted, arrays)))
        restored = unpack(packed, lambda name: _through_a_file(arrays[name]), module)
    except (TypeError, LookupError) as error:
        yield f"The fitted value cannot be saved in a model and loaded again: {failure(error, '')}."
        return
    for kind in dict.fromkeys(_fitted_classes(fitted)):
        if "<locals>" in kind.__qualname__ or not _comes_with(module, kind.__module__):
            yield (
                f"A new process cannot load a model that holds {kind.__name__}, because importing {module} does not "
                "define that class. Define it at the top level of the module, or import it there."
            )
    if not _same(result(fitted), result(restored)):
        yield "After saving and loading, the results differ. Keep all that `fit` learnt in fields, as plain arrays."


def _through_a_file(array: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return np.load(io.BytesIO(file.getvalue()))


def _fitted_classes(value: Any) -> Iterator[type]:
    if isinstance(value, Fitted):
        yield type(value)
        value = [getattr(value, field.name) for field in fields(value) if field.init]
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _fitted_classes(item)


def _comes_with(module: str, other: str) -> bool:
    return other == module or other.startswith("annlang.plugin.") or other in _imported_by(module)


@cache
def _imported_by(module: str) -> list[str]:
    """Asked of a new process, because this one has already made any lazy import."""
    code = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; import {module}; print(*sys.modules)"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False).stdout.split()


def _backwards(function: Callable[[Any], Any], pieces: Iterable[Any]) -> list[Any]:
    return [function(piece) for piece in list(pieces)[::-1]][::-1]


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(one, other, equal_nan=True)


def _close(one: np.ndarray, other: np.ndarray) -> bool:
    """Matrix products round differently at different sizes."""
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-4, atol=1e-5, equal_nan=True)


# The last one looks back on all that the others lent.
CHECKS = (
    same_twice,
    alone_or_in_a_batch,
    restrict_agrees,
    learns_nothing_if_it_says_so,
    survives_saving,
    committee_keeps_its_word,
    formula_agrees,
    inputs_untouched,
)
