"""PyTorch: batched, in-place tensor operations with the gradients written out, which is quicker than autograd."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from peers import COMMITTEE, NETWORK, Attempt, Shape


def uniform(limit, *size):
    return torch.empty(size).uniform_(-limit, limit)


def networks(shape: Shape, seats):
    inputs, targets = torch.from_numpy(shape.inputs), torch.from_numpy(shape.targets)
    models, width, outputs = len(seats), inputs.shape[1], targets.shape[1]
    rate, first_rate, momentum = NETWORK["rate"], shape.first_rate, NETWORK["momentum"]
    w1, b1 = uniform(0.1 / width**0.5, models, shape.hidden, width), torch.zeros(models, 1, shape.hidden)
    w2, b2 = uniform(0.1, models, outputs, shape.hidden), uniform(0.1, models, 1, outputs)
    weights = [w1, b1, w2, b2]
    steps = [torch.zeros_like(w) for w in weights]

    def forward(x):
        hidden = torch.baddbmm(b1, x, w1.mT).sigmoid_()
        return hidden, torch.baddbmm(b2, hidden, w2.mT).sigmoid_()

    for _ in range(shape.epochs):
        for called in seats.T[torch.randperm(seats.shape[1])]:
            x = inputs[called, None]
            hidden, output = forward(x)
            delta = (targets[called, None] - output) * output * (1 - output)
            blame = (delta @ w2) * hidden * (1 - hidden)
            if models == 1:
                steps[0][0].addr_(blame[0, 0], x[0, 0], beta=momentum, alpha=first_rate)
            else:
                steps[0].mul_(momentum).addcmul_(blame.mT, x, value=first_rate)
            steps[1].mul_(momentum).add_(blame, alpha=first_rate)
            steps[2].mul_(momentum).addcmul_(delta.mT, hidden, value=rate)
            steps[3].mul_(momentum).add_(delta, alpha=rate)
            for weight, step in zip(weights, steps, strict=True):
                weight += step
    return lambda: forward(inputs.expand(models, -1, -1))[1].numpy()


def committee(shape: Shape, seats):
    inputs = torch.from_numpy(np.column_stack([shape.inputs, np.ones(len(shape.inputs), np.float32)]))
    rows, wanted = inputs[seats], torch.from_numpy(shape.targets)[seats]
    weights = uniform(0.1 / shape.inputs.shape[1], len(seats), inputs.shape[1], wanted.shape[2])
    step = torch.zeros_like(weights)
    for epoch in range(shape.epochs):
        rate = COMMITTEE["rate"] * COMMITTEE["decay"] ** epoch
        for called in torch.randperm(seats.shape[1]).split(COMMITTEE["batch"]):
            x = rows.index_select(1, called)
            output = (x @ weights).sigmoid_()
            delta = wanted.index_select(1, called).sub_(output).mul_(output).mul_(1 - output)
            weights += step.baddbmm_(x.mT, delta, beta=COMMITTEE["momentum"], alpha=rate / len(called))
    return lambda: (inputs @ weights).sigmoid_().numpy()


def prepare(shape: Shape, cores: int) -> Attempt:
    seats = torch.from_numpy(shape.seats)
    # A wide model fills the cache by itself, so those train one at a time on each core.
    wide = shape.hidden * shape.inputs.shape[1] > 100_000
    torch.set_num_threads(1 if wide else cores)
    torch.manual_seed(0)

    @torch.inference_mode()
    def train_part(part):
        torch.set_flush_denormal(True)
        return (networks if shape.hidden else committee)(shape, part)

    def train():
        with ThreadPoolExecutor(cores) as pool:
            trained = list(pool.map(train_part, seats.split(1) if wide else [seats]))
        return lambda: np.concatenate([outputs() for outputs in trained])

    return Attempt(train, len(seats))
