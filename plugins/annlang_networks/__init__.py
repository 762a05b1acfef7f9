"""The backends `network` and `committee`."""

from annlang.plugin import Word, hookimpl
from annlang_networks.committee import ComponentCommittee
from annlang_networks.network import Network


@hookimpl
def annlang_words() -> list[type[Word]]:
    return [Network, ComponentCommittee]
