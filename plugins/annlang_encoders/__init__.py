"""The words that follow `encode`."""

from annlang.plugin import Word, hookimpl
from annlang_encoders.bits import ThreeBit, TwoBit
from annlang_encoders.rank import Rank
from annlang_encoders.raw import Raw


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [ThreeBit, TwoBit, Raw, Rank]
