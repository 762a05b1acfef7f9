"""Contract checks for plugin authors: call `check_word` on each word in the plugin's tests."""

from annlang.testing.contract import check_word

__all__ = ["check_word"]
