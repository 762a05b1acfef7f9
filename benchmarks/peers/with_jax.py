"""JAX: one compiled program draws the weights and scans over all updates, for many models at once."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import sigmoid

from peers import COMMITTEE, NETWORK, Attempt, Shape


def uniform(key, shape, limit):
    return jax.random.uniform(key, shape, minval=-limit, maxval=limit)


def network(shape: Shape):
    inputs, targets = jnp.asarray(shape.inputs), jnp.asarray(shape.targets)
    width, outputs = inputs.shape[1], targets.shape[1]
    rates = shape.first_rate, shape.first_rate, NETWORK["rate"], NETWORK["rate"]

    def forward(weights, row):
        hidden = sigmoid(weights[0] @ row + weights[1])
        return hidden, sigmoid(weights[2] @ hidden + weights[3])

    def update(state, sample):
        weights, steps = state
        hidden, output = forward(weights, inputs[sample])
        delta = (targets[sample] - output) * output * (1 - output)
        blame = (delta @ weights[2]) * hidden * (1 - hidden)
        slopes = jnp.outer(blame, inputs[sample]), blame, jnp.outer(delta, hidden), delta
        steps = [NETWORK["momentum"] * s + rate * slope for s, rate, slope in zip(steps, rates, slopes, strict=True)]
        return ([w + s for w, s in zip(weights, steps, strict=True)], steps), None

    def train(seats, key, order):
        keys = jax.random.split(key, 3)
        weights = [
            uniform(keys[0], (shape.hidden, width), 0.1 / width**0.5),
            jnp.zeros(shape.hidden),
            uniform(keys[1], (outputs, shape.hidden), 0.1),
            uniform(keys[2], (outputs,), 0.1),
        ]
        return jax.lax.scan(update, (weights, [jnp.zeros_like(w) for w in weights]), seats[order.ravel()])[0][0]

    def train_all(seats, key, order):
        keys = jax.random.split(key, len(seats))
        if shape.hidden * width > 100_000:  # one such model fills the cache
            return jax.lax.map(lambda pair: train(*pair, order), (seats, keys))
        return jax.vmap(train, (0, 0, None))(seats, keys, order)

    return train_all, jax.vmap(lambda weights: jax.vmap(lambda row: forward(weights, row)[1])(inputs))


def committee(shape: Shape):
    inputs = jnp.column_stack([shape.inputs, jnp.ones(len(shape.inputs))])
    targets, batch = jnp.asarray(shape.targets), COMMITTEE["batch"]

    def train_all(seats, key, order):
        # Models lie on the last axis, and the products are written as sums, so that XLA vectorises across models.
        rows, wanted = inputs[seats].transpose(1, 2, 0), targets[seats].transpose(1, 2, 0)

        def update(state, called, rate):
            weights, step = state
            x = rows[called]
            output = sigmoid(sum(x[:, None, i] * weights[None, :, i] for i in range(x.shape[1])))
            delta = (wanted[called] - output) * output * (1 - output)
            slope = sum(delta[b, :, None] * x[b, None] for b in range(len(x)))
            step = COMMITTEE["momentum"] * step + rate / len(x) * slope
            return weights + step, step

        def epoch(state, plan):
            called, rate = plan
            whole = len(called) // batch * batch
            state = jax.lax.scan(lambda s, c: (update(s, c, rate), None), state, called[:whole].reshape(-1, batch))[0]
            return update(state, called[whole:], rate) if whole < len(called) else state, None

        weights = uniform(key, (targets.shape[1], inputs.shape[1], len(seats)), 0.1 / shape.inputs.shape[1])
        rates = COMMITTEE["rate"] * COMMITTEE["decay"] ** jnp.arange(shape.epochs)
        return jax.lax.scan(epoch, (weights, jnp.zeros_like(weights)), (order, rates))[0][0]

    return train_all, lambda weights: sigmoid(jnp.einsum("si,oim->mso", inputs, weights))


def prepare(shape: Shape, cores: int) -> Attempt:
    train_all, outputs = (network if shape.hidden else committee)(shape)
    order = np.random.default_rng(0).permuted(np.tile(np.arange(shape.seats.shape[1]), (shape.epochs, 1)), axis=1)
    # XLA runs small loops on one core, so each core gets its own part of the models.
    parts = np.array_split(shape.seats, min(cores, len(shape.seats)))
    keys = jax.random.split(jax.random.key(0), len(parts))
    samples = {part.shape: part for part in parts}
    programs = {size: jax.jit(train_all).lower(part, keys[0], order).compile() for size, part in samples.items()}

    def train_part(part, key):
        return jax.block_until_ready(programs[part.shape](part, key, order))

    def train():
        with ThreadPoolExecutor(cores) as pool:
            trained = list(pool.map(train_part, parts, keys))
        return lambda: np.concatenate([outputs(weights) for weights in trained])

    return Attempt(train, len(shape.seats))
