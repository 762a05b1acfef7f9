"""A first study for a dataset, with the reason for each choice. It reads no file and trains nothing."""

from annlang.advice.study import suggest_study
from annlang.advice.wishes import Origin, Wishes

__all__ = ["Origin", "Wishes", "suggest_study"]
