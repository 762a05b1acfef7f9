"""What `against` names, and what each said of the samples that tested the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from annlang.plugin import Fitted, Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Rival(Fitted):
    """A fitted score is a fixed one that a model puts on a number's scale, or joins with the covariates."""

    name: str
    kind: Literal["score", "fitted score", "list", "random"]
    columns: Indices  # its genes in the training data; a random panel has them only once it is trained
    weights: Floats | None = None
    absent: tuple[str, ...] = ()  # its genes that the training data lacks
    excuse: str = ""  # why it is not scored


@dataclass(frozen=True, eq=False)
class RivalVotes:
    # Repeats x samples x outputs, where a fixed score has one output. A rival may have the first repeat alone.
    votes: Mapping[Rival, Floats] = field(default_factory=dict)
    batches: Indices | None = None  # those that an aligner treats apart

    @classmethod
    def once(cls, rivals: Sequence[Rival], votes: Sequence[Floats], batches: Indices | None) -> "RivalVotes":
        """From one model of each."""
        return cls({rival: own[None] for rival, own in zip(rivals, votes, strict=True)}, batches)

    def take(self, rows: Indices | Mask) -> "RivalVotes":
        votes = {rival: own[:, rows] for rival, own in self.votes.items()}
        return RivalVotes(votes, None if self.batches is None else self.batches[rows])
