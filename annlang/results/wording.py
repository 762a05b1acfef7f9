"""Figures in words, the same in the terminal, the methods paragraph and the report."""

from typing import Any

from annlang.plugin import counted


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def count_of(share: float, total: int) -> str:
    """As in "2 of 83". With repeats, the count is a mean."""
    return f"{round(share * total, 1):,g} of {total:,}"


def interval(bounds: list[float]) -> str:
    return f"{bounds[0]:.1%} to {bounds[1]:.1%}"


def p_text(p: float) -> str:
    return "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"


def outer_loop(summary: dict[str, Any]) -> str:
    """As in "10-fold cross-validation, repeated 3 times"."""
    validation = summary["validation"]
    if validation["scheme"] == "by":
        return f"cross-validation that left out one {validation['by']} at a time ({validation['folds']} folds)"
    if validation["scheme"] == "loo":
        return f"leave-one-{'group-' if summary['data']['groups'] else ''}out cross-validation"
    repeats = f", repeated {counted(validation['repeats'], 'time')}" if validation["repeats"] > 1 else ""
    return f"stratified {validation['folds']}-fold cross-validation{repeats}"


def suspect_names(suspects: list[dict[str, Any]]) -> list[str]:
    return [f"{one['sample']} ({one['truth']}, called {one['predicted']})" for one in suspects]
