"""An example of an annlang plugin."""

from annlang.plugin import Word, hookimpl

from .signal_to_noise import SignalToNoise
from .simulated import Simulated
from .thermometer import Thermometer


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Thermometer, Simulated, SignalToNoise]
