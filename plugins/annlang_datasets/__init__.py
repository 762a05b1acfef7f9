"""The data of the two papers that annlang's methods come from, and simulated data for the manual."""

from annlang.plugin import Word, hookimpl
from annlang_datasets.alizadeh import Alizadeh
from annlang_datasets.khan import Khan
from annlang_datasets.simulated import SimulatedCancer, SimulatedFever


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Khan, Alizadeh, SimulatedFever, SimulatedCancer]
