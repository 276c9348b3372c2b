"""Training a head: cross-entropy on each point's cell, and a Huber loss on the votes of those near it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from landfit.fitting.pretrained.backbone import cell_centres
from landfit.fitting.pretrained.head import DILATIONS, Head, Outputs
from landfit.fitting.storage import compact
from landfit.records import Floats

BATCH = 4
PEAK_SPREAD, VOTE_SPREAD = 0.32, 0.6
"""In cells: of the chance that a cell is taught to have, and of the weight that its vote has in the loss."""
VOTE_WEIGHT = 2.0
HUBER = 0.1
MUON_RATE, ADAM_RATE, DECAY = 0.04, 0.004, 0.5
WARM_UP = 20
DROPOUT, NOISE, SKIPPED = (0.15, 0.3), (0.3, 0.5), (0.0, 0.3)
"""With no caution and with full. The first two act on a channel in a whole view, as another light would.
The last is stochastic depth: the share of views for which a convolution is left out."""
FIXED_CHANNELS = 3  # The last inputs, a cell's place and a constant, get neither.


class Example(NamedTuple):
    inputs: Floats
    """(rows, columns, channels), in half precision."""
    places: Floats
    """(objects, N, 2), in cells. NaN where a point is absent or unknown."""
    weights: Floats
    """(N,): 0 where a point is unknown."""
    values: Floats | None = None
    """(objects, N, 2): what the cells near each place vote; where it is NaN, their offset to the place."""


def train_head(
    head: Head,
    examples: Sequence[Example],
    steps: int,
    caution: float,
    rate: float = 1.0,
) -> Head:
    """A trained copy. `caution`, from 0 to 1, is the regularisation; `rate` scales the learning rates.

    The inner layers take Muon's steps (Jordan et al., 2024), which need about half as many as Adam's.
    """
    random = np.random.default_rng(0)
    dropout, noise, skipped = (float(np.interp(caution, (0, 1), each)) for each in (DROPOUT, NOISE, SKIPPED))
    head = Head(tuple(layer.copy() for layer in head.layers), head.bias.copy())
    weights = [*head.layers, head.bias]
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    epochs = [random.permutation(len(examples)) for _ in range(steps * BATCH // len(examples) + 1)]
    for step, chosen in enumerate(np.concatenate(epochs)[: steps * BATCH].reshape(-1, BATCH), 1):
        batch, tape = [examples[index] for index in chosen], list[Floats]()
        inputs = _disturbed(np.array([each.inputs for each in batch], np.float32), dropout, noise, random)
        gains = (random.random((len(DILATIONS), BATCH)) >= skipped).astype(np.float32) / np.float32(
            1 - skipped
        )
        outputs = head.forward(inputs, tape, gains)
        slopes = np.array(
            [loss_slopes(each, Outputs(*own)) for each, *own in zip(batch, *outputs, strict=True)]
        )
        gradients = head.backward(slopes.reshape(*inputs.shape[:3], -1), tape, gains)
        pace = rate * min(step / WARM_UP, 1, 2 * (1 - (step - 1) / steps))
        for index, (weight, gradient) in enumerate(zip(weights, gradients, strict=True)):
            means[index] += 0.1 * (gradient - means[index])
            if index < len(head.layers) - 1:
                size, direction = MUON_RATE * pace, _orthogonalised(0.9 * means[index] + 0.1 * gradient)
            else:
                squares[index] += 0.02 * (gradient**2 - squares[index])
                unbiased = (1 - 0.98**step) ** 0.5 / (1 - 0.9**step)
                size, direction = ADAM_RATE * pace, unbiased * means[index] / (np.sqrt(squares[index]) + 1e-8)
            weight -= size * (direction + DECAY * weight)
    return Head(tuple(map(compact, head.layers)), compact(head.bias))


def loss_slopes(example: Example, outputs: Outputs) -> Floats:
    """(cells, 3, N): the slope of a view's loss by each logit and vote. A cell serves its nearest object."""
    cells = cell_centres(*example.inputs.shape[:2])[:, :, None]
    offsets = np.nan_to_num(example.places, nan=1e3).mT[:, None] - cells  # (objects, cells, 2, N)
    squares = (offsets**2).sum(axis=2)
    wanted = offsets
    if example.values is not None:
        values = example.values.mT[:, None]
        wanted = np.where(np.isnan(values), offsets, values)
    if len(offsets) > 1:
        wanted = np.take_along_axis(wanted, squares.argmin(axis=0)[None, :, None], axis=0)
    squares = squares.min(axis=0)
    slopes = np.empty((len(cells), 3, len(example.weights)), np.float32)
    slopes[:, 0] = outputs.chances - _bell(squares, PEAK_SPREAD)
    pulls = ((outputs.votes - wanted[0]) / HUBER).clip(-1, 1)
    slopes[:, 1:] = pulls * (VOTE_WEIGHT * _bell(squares, VOTE_SPREAD))[:, None]
    return slopes * example.weights


def _bell(squares: Floats, spread: float) -> Floats:
    """A Gaussian of squared distances that sums to 1 over the cells, or to 0 if none is near."""
    exponents = squares * (-0.5 / spread**2)
    heights = np.exp(exponents.clip(-12)) * (exponents > -12)
    return np.asarray(heights / (heights.sum(axis=0) + 1e-12))


def _disturbed(inputs: Floats, dropout: float, noise: float, random: np.random.Generator) -> Floats:
    features = inputs[..., :-FIXED_CHANNELS]
    each_channel = (len(inputs), 1, 1, features.shape[-1])
    features *= (random.random(each_channel) > dropout) / np.float32(1 - dropout)
    features += noise * random.standard_normal(each_channel, np.float32)
    return inputs


def _orthogonalised(matrix: Floats) -> Floats:
    """The nearest matrix whose singular values are 1, but for those that are nearly 0."""
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    energies, axes = np.linalg.eigh(matrix.T @ matrix)
    return np.asarray(matrix @ ((axes / np.sqrt(energies.clip(0) + 1e-5)) @ axes.T))
