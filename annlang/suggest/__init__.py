"""A first study for a dataset, with the reason for each choice. It reads no file and trains nothing."""

from annlang.suggest.study import suggest_study
from annlang.suggest.text import layout_text
from annlang.suggest.wishes import Origin, Wishes

__all__ = ["Origin", "Wishes", "layout_text", "suggest_study"]
