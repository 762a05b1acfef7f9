"""A first study for a dataset, with the reason for each choice. It reads no file and trains nothing."""

from annlang.advice.study import Origin, suggest_study

__all__ = ["Origin", "suggest_study"]
