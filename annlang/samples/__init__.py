"""What a study's design says before anything is learnt: each sample's part, who is related, what is confounded."""

from annlang.samples.assignment import SETS, Roster, assemble
from annlang.samples.confounding import confounded_with
from annlang.samples.related import find_relatives, join

__all__ = ["SETS", "Roster", "assemble", "confounded_with", "find_relatives", "join"]
