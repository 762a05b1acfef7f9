"""One trained committee, with what it knows of its own training samples."""

import time
from dataclasses import dataclass

import numpy as np

from annlang.engine.place import Place
from annlang.guard import Author
from annlang.model.predictor import Part, distances, encode, take, vote
from annlang.plugin import (
    Backend,
    Classes,
    Committee,
    Encoder,
    Encoding,
    Floats,
    Indices,
    Mask,
    Monitor,
    Percent,
    Training,
)
from annlang.plugin.training import Map


@dataclass(frozen=True, eq=False)
class Stage:
    prepared: Floats  # the training samples, with all genes that the filters left
    labels: Indices
    genes: Indices  # columns of `prepared`, ascending
    encoder: Encoder
    backend: Backend
    encoding: Part
    committee: Part
    train: Mask  # models x samples
    votes: Floats  # models x samples x classes
    monitor: Monitor | None
    seconds: float

    @property
    def values(self) -> Floats:
        return take(self.prepared, self.genes)

    @property
    def held_out_votes(self) -> Floats:
        """Samples x classes: the mean vote of the models that did not train on each sample."""
        held_out = ~self.train
        return np.einsum("ms,msc->sc", held_out, self.votes, dtype=np.float64) / held_out.sum(axis=0)[:, None]

    @property
    def apparent_error(self) -> float:
        return float(np.mean(self.held_out_votes.argmax(axis=1) != self.labels))

    @property
    def single_model_error(self) -> float:
        """How often one model errs on a sample that it did not train on."""
        models, samples = np.nonzero(~self.train)
        return float(np.mean(self.votes[models, samples].argmax(axis=1) != self.labels[samples]))

    def limits(self, percentile: Percent) -> Floats:
        """For each class, the distance beyond which a diagnosis is withheld."""
        models, samples = np.nonzero(~self.train)
        truth = self.labels[samples]
        spread = distances(self.votes[models, samples], truth)
        by_class = [spread[truth == label] for label in range(self.votes.shape[2])]
        return np.array([np.percentile(found, percentile.value) if len(found) else 0.0 for found in by_class])

    @property
    def sensitivity(self) -> Floats:
        # Not a cached_property: in Python 3.11 that takes one lock for all instances, and so for all workers.
        if "sensitivity" not in vars(self):
            vars(self)["sensitivity"] = self._summed_by_gene("sensitivity")
        return vars(self)["sensitivity"]

    def panel_scores(self) -> Floats:
        return self._summed_by_gene("panel_scores")

    def _summed_by_gene(self, method: str) -> Floats:
        inputs = encode(self.encoding, self.values)
        author = self.committee.author
        with author.guarded():
            found = getattr(self.committee.fitted, method)(inputs)
        return author.array(found, method, inputs=inputs.shape[1]).reshape(len(self.genes), -1).sum(axis=1)

    def influence(self, samples: Indices) -> Floats:
        inputs = encode(self.encoding, take(self.prepared[samples], self.genes))
        author = self.committee.author
        with author.guarded():
            found = self.committee.fitted.influence(inputs, ~self.train[:, samples])
        by_input = author.array(found, "influence", samples=len(inputs), outputs=None, inputs=inputs.shape[1])
        by_gene = by_input.reshape(*by_input.shape[:2], len(self.genes), -1)
        return sum(np.moveaxis(by_gene, -1, 0)[1:], by_gene[..., 0])  # NumPy's own sum is slow on a short last axis


def train_stage(
    prepared: Floats,
    labels: Indices,
    classes: int,
    genes: Indices,
    encoder: Encoder,
    backend: Backend,
    train: Mask,
    place: Place,
    parallel_map: Map,
    monitor: Monitor | None,
) -> Stage:
    started = time.perf_counter()
    values = take(prepared, genes)
    author = Author.of(encoder)
    with author.guarded():
        encoding = Part(author, author.instance(encoder.fit(values), Encoding, "fit"))
    inputs = encode(encoding, values)
    author = Author.of(backend)
    with author.guarded():
        fitted = backend.fit(
            Training(
                inputs,
                labels,
                classes,
                train,
                place.number(),
                parallel_map,
                monitor,
                Classes(labels, tuple(map(str, range(classes)))),
            )
        )
    committee = Part(author, author.instance(fitted, Committee, "fit"))
    seconds = time.perf_counter() - started
    votes = vote(committee, inputs, classes, len(train))
    return Stage(prepared, labels, genes, encoder, backend, encoding, committee, train, votes, monitor, seconds)
