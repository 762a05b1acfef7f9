"""One trained committee, with what it knows of its own training samples."""

import time
from dataclasses import dataclass

import numpy as np

from annlang.model.covariates import CovariateScaling
from annlang.model.laboratory import TrainingProfile
from annlang.model.predictor import Part, Predictor, model_inputs, vote
from annlang.plugin import (
    Backend,
    Committee,
    Covariance,
    Encoder,
    Encoding,
    Floats,
    Indices,
    Mask,
    Monitor,
    Scale,
    Training,
)
from annlang.plugin.guard import Author, frozen, read_only
from annlang.plugin.training import Map
from annlang.stats.estimates import Design
from annlang.stats.seeds import Place
from annlang.stats.splits import training_masks
from annlang.targets import AnyTask


@dataclass(frozen=True, eq=False)
class StageSetup:
    """What a stage is trained on, and how."""

    values: Floats  # training samples x genes, as the encoder gets them
    covariates: Floats  # standardised
    task: AnyTask
    design: Design  # the round robin: one model is trained without each fold of each repeat
    encoder: Encoder
    backend: Backend
    candidates: int  # as in Training
    scale: Scale | None = None  # of the values
    drift: Covariance | None = None  # of the values, under `align`


@dataclass(frozen=True, eq=False)
class Stage:
    setup: StageSetup
    encoding: Part | None
    committee: Part
    train: Mask  # models x samples
    votes: Floats  # models x samples x outputs
    monitor: Monitor | None
    seconds: float

    @property
    def backend(self) -> Backend:
        return self.setup.backend

    @property
    def held_out(self) -> Floats:
        """Repeats x samples x outputs: the vote of the model that did not train on each sample."""
        folds = self.setup.design.folds
        assert folds is not None
        models = folds + (folds.max() + 1) * np.arange(len(folds))[:, None]
        return self.votes[models, np.arange(folds.shape[1])]

    @property
    def held_out_votes(self) -> Floats:
        return self.held_out.mean(axis=0, dtype=np.float64)

    @property
    def apparent_loss(self) -> float:
        return self.setup.task.loss(self.held_out_votes[None], Design(self.setup.design.groups))

    @property
    def single_model_loss(self) -> float:
        return self.setup.task.loss(self.held_out, self.setup.design)

    @property
    def sensitivity(self) -> Floats:
        # Not a cached_property: in Python 3.11 that takes one lock for all instances, and so for all workers.
        if "sensitivity" not in vars(self):
            vars(self)["sensitivity"] = self._summed_by_gene("sensitivity")
        return vars(self)["sensitivity"]

    def predictor(self, scaling: CovariateScaling, inputs: int, genes: Indices) -> Predictor:
        """For samples whose values need no preparing. It has the plain rule."""
        rule = self.setup.task.plain_rule(lambda: self.votes.mean(axis=0, dtype=np.float64))
        outputs, as_one = self.votes.shape[2], self.setup.drift is not None
        return Predictor(
            inputs, (), genes, self.encoding, self.committee, outputs, rule, scaling=scaling, as_one=as_one
        )

    def profile(self) -> TrainingProfile | None:
        setup = self.setup
        return TrainingProfile.fit(setup.values, setup.task.target, setup.scale, setup.drift)

    def panel_scores(self) -> Floats:
        return self._summed_by_gene("panel_scores")

    def _summed_by_gene(self, method: str) -> Floats:
        inputs = model_inputs(self.encoding, self.setup.values, self.setup.covariates)
        author = self.committee.author
        with author.guarded():
            found = getattr(self.committee.fitted, method)(inputs)
        return self._by_gene(author.array(found, method, inputs=inputs.shape[1])).sum(axis=1)

    def influence(self, samples: Indices) -> Floats:
        inputs = model_inputs(self.encoding, frozen(self.setup.values[samples]), self.setup.covariates[samples])
        author = self.committee.author
        with author.guarded():
            found = self.committee.fitted.influence(inputs, ~self.train[:, samples])
        by_gene = self._by_gene(
            author.array(found, "influence", samples=len(inputs), outputs=None, inputs=inputs.shape[1])
        )
        return sum(np.moveaxis(by_gene, -1, 0)[1:], by_gene[..., 0])  # NumPy's own sum is slow on a short last axis

    def _by_gene(self, by_input: Floats) -> Floats:
        """The last axis as genes x width, without the covariates."""
        coded = by_input.shape[-1] - self.setup.covariates.shape[1]
        return by_input[..., :coded].reshape(*by_input.shape[:-1], self.setup.values.shape[1], -1)


def _encoded(drift: Covariance | None, encoding: Part | None) -> Covariance | None:
    """The drift of the models' inputs, which is known only if the encoder does no more than multiply and shift."""
    if drift is None or encoding is None:
        return None
    with encoding.author.guarded():
        step = encoding.fitted.formula()
    return drift.scaled(step.factors) if step and not step.logged and step.level_weights is None else None


def train_stage(setup: StageSetup, place: Place, parallel_map: Map, monitor: Monitor | None) -> Stage:
    started, encoding = time.perf_counter(), None
    if setup.values.shape[1]:
        author = Author.of(setup.encoder)
        with author.guarded():
            encoding = Part(author, author.instance(setup.encoder.fit(setup.values), Encoding, "fit"))
    inputs = model_inputs(encoding, setup.values, setup.covariates)
    assert setup.design.folds is not None
    train, classes = read_only(training_masks(setup.design.folds)), setup.task.classes
    training = Training(
        inputs,
        read_only(classes.labels),
        len(classes.names),
        train,
        place.number(),
        parallel_map,
        monitor,
        setup.task.target,
        setup.covariates.shape[1],
        setup.candidates,
        _encoded(setup.drift, encoding),
    )
    author = Author.of(setup.backend)
    with author.guarded():
        committee = Part(author, author.instance(setup.backend.fit(training), Committee, "fit"))
    seconds = time.perf_counter() - started
    return Stage(
        setup, encoding, committee, train, vote(committee, inputs, training.classes, len(train)), monitor, seconds
    )
