"""A small language for gene-expression studies: a classifier, a marker panel and an honest error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from annlang.api import check, compare, load_model, plan, read, run
    from annlang.api.classifier import RecipeClassifier
    from annlang.api.model import Model
    from annlang.api.results import Results
    from annlang.plugin import Mistake

__all__ = ["Mistake", "Model", "RecipeClassifier", "Results", "check", "compare", "load_model", "plan", "read", "run"]

_HOMES = {
    "Mistake": "plugin",
    "Model": "api.model",
    "RecipeClassifier": "api.classifier",
    "Results": "api.results",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that plugins and quick commands do not pay for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'annlang' has no attribute {name!r}")
    return getattr(import_module(f"annlang.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
