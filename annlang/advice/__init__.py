"""A first study for a dataset, with the reason for each choice. It reads no file and trains nothing."""

from annlang.advice.study import Origin, suggest_study
from annlang.advice.text import layout_text

__all__ = ["Origin", "layout_text", "suggest_study"]
