"""A first study for a dataset, with the reason for each choice. It reads no file and trains nothing."""

from annlang.suggest.study import NewOptions, Origin, suggest_study
from annlang.suggest.text import layout_text

__all__ = ["NewOptions", "Origin", "layout_text", "suggest_study"]
