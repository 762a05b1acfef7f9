"""scikit-learn: an MLPClassifier for each of a few models. Layers and updates are the same; the loss is log loss."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from peers import COMMITTEE, NETWORK, Attempt, Shape

UPDATES = 10_000  # it trains as many models as make about this many updates, and one at least


def prepare(shape: Shape, cores: int) -> Attempt:
    constants = NETWORK | {"batch": 1, "rate": shape.first_rate} if shape.hidden else COMMITTEE
    updates = shape.epochs * shape.seats.shape[1] / constants["batch"]
    models = 1 if shape.inputs.shape[1] > 1000 else max(1, round(UPDATES / updates))

    def fit(seats):
        model = MLPClassifier(
            hidden_layer_sizes=(shape.hidden,) if shape.hidden else (),
            activation="logistic",
            solver="sgd",
            alpha=0,
            batch_size=constants["batch"],
            learning_rate_init=constants["rate"],
            momentum=constants["momentum"],
            nesterovs_momentum=False,
            max_iter=shape.epochs,
            n_iter_no_change=shape.epochs,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(shape.inputs[seats], shape.labels[seats])

    def train():
        trained = [fit(seats) for seats in shape.seats[:models]]
        return lambda: np.stack([model.predict_proba(shape.inputs) for model in trained])

    return Attempt(train, models)
