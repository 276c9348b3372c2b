"""The compiled loops that train and run the small networks of `initialiser.Experts`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.compiled import kernel
from landfit.fitting.pixels.features import OrientationMap, describe_around
from landfit.records import Doubles, Floats, Indices, Shape

GRID = 5  # Cells along a patch's side.
STRIDE = 3.5
"""The typical step from the truth in training, in frame pixels, and the unit of the networks' moves."""
LINEAR_UNITS = 8  # The first hidden units are not rectified, so the network includes a linear regression.
OUTPUTS = 5  # A move (x, y), and the entries (a, b, c) of the symmetric root of its precision.
QUANTUM = 1 / 24  # Training inputs are held as whole multiples of this.
DAMPING = 0.1  # Added to every precision, so that a point of which nothing is known moves gently.
TAIL = 6.0  # The degrees of freedom of the Student's t likelihood, which keeps bad labels from ruling.


@kernel
def train_network(
    inputs: NDArray[np.int8],
    moves: Floats,
    batches: NDArray[np.int32],
    rate: float,
    decay: float,
    first: Floats,
    second: Floats,
) -> tuple[Floats, Floats]:
    """Minimise the moves' negative log likelihood by Adam (Kingma and Ba, 2015), a row of `batches` a step.

    It starts from a (hidden, width) first layer and an (OUTPUTS, hidden) second, and returns new ones. The
    last input and the first hidden unit stand for the biases.
    """
    (steps, batch), (hidden, width), split = batches.shape, first.shape, first.size
    weights = np.concatenate((first.ravel(), second.ravel()))
    gradient = np.empty(len(weights), np.float32)
    momentum, energy = np.zeros(len(weights), np.float32), np.zeros(len(weights), np.float32)
    first, second = weights[:split].reshape(hidden, width), weights[split:].reshape(OUTPUTS, hidden)
    by_first, by_second = gradient[:split].reshape(hidden, width), gradient[split:].reshape(OUTPUTS, hidden)
    x, target = np.empty((batch, width), np.float32), np.empty((2, batch), np.float32)
    units, by_units = np.empty((hidden, batch), np.float32), np.empty((hidden, batch), np.float32)
    out, by_out = np.empty((OUTPUTS, batch), np.float32), np.empty((OUTPUTS, batch), np.float32)
    rectified, by_rectified = units[LINEAR_UNITS:].reshape(-1), by_units[LINEAR_UNITS:].reshape(-1)
    zero, one = np.float32(0), np.float32(1)
    for step in range(steps):
        for row in range(batch):
            sample = batches[step, row]
            for column in range(width):
                x[row, column] = np.float32(inputs[sample, column]) * np.float32(QUANTUM)
            x[row, width - 1] = one
            target[0, row], target[1, row] = moves[sample, 0], moves[sample, 1]
        np.dot(first, x.T, units)
        for index in range(len(rectified)):
            rectified[index] = max(rectified[index], zero)
        for row in range(batch):
            units[0, row] = one
        np.dot(second, units, out)
        for row in range(batch):
            ex, ey = out[0, row] - target[0, row], out[1, row] - target[1, row]
            a, b, c = out[2, row], out[3, row], out[4, row]
            xx, xy, yy = one + a * a + b * b, b * (a + c), one + b * b + c * c
            pull_x, pull_y, inverse = xx * ex + xy * ey, xy * ex + yy * ey, one / (xx * yy - xy * xy)
            weight = np.float32(TAIL + 2) / (np.float32(TAIL) + pull_x * ex + pull_y * ey)
            by_xx, by_yy = weight * ex * ex - yy * inverse, weight * ey * ey - xx * inverse
            by_xy = weight * ex * ey + xy * inverse
            by_out[0, row], by_out[1, row] = weight * pull_x, weight * pull_y
            by_out[2, row], by_out[4, row] = by_xx * a + by_xy * b, by_yy * c + by_xy * b
            by_out[3, row] = (by_xx + by_yy) * b + by_xy * (a + c)
        np.dot(by_out, units.T, by_second)
        np.dot(second.T, by_out, by_units)
        for index in range(len(rectified)):
            by_rectified[index] = by_rectified[index] if rectified[index] > zero else zero
        np.dot(by_units, x, by_first)
        pace = rate * min((step + 1) / 10, 1.0) * (1 - step / steps)
        stride, kept = np.float32(pace * np.sqrt(1 - 0.98 ** (step + 1))), np.float32(1 - pace * decay)
        for index in range(len(weights)):
            slope = gradient[index] + np.float32(1e-9)  # Keeps the averages from going subnormal.
            momentum[index] += np.float32(0.2) * (slope - momentum[index])
            energy[index] += np.float32(0.02) * (slope * slope - energy[index])
            change = momentum[index] / (np.sqrt(energy[index]) + np.float32(1e-6))
            weights[index] = weights[index] * (kept if index < split else one) - stride * change
    return first, second


class Weights(NamedTuple):
    """The networks of one stage, as the kernels take them. `Experts` describes the fields."""

    points: Indices
    size: float
    scales: Doubles
    """From each network's answer, in strides, to its weighted information term."""
    basis: Floats
    """With a column of zeros, since a product is quicker when its width is a round number."""
    centres: Floats
    modes: Doubles
    mode_centres: Doubles
    first: Floats
    second: Floats


@kernel
def information_terms(layers: Weights, hog: OrientationMap, shape: Shape, offsets: Shape) -> Doubles:
    """What the image says of an aligned shape's points, as information terms for `map_estimate`.

    Each point is looked for from each of `offsets`, in frame pixels; the answers are averaged.
    """
    asked, terms = np.empty((len(layers.points), 2)), np.zeros((len(shape), 5))
    for index, point in enumerate(layers.points):
        if not 0 <= point < len(shape):
            raise ValueError("The networks are for another shape.")
        asked[index, 0], asked[index, 1] = shape[point, 0], shape[point, 1]
    features = describe_around(hog, asked, layers.size, offsets, GRID) @ layers.basis
    context = layers.modes @ shape.ravel()
    for index in range(len(context)):
        context[index] = min(max(context[index] - layers.mode_centres[index], -4.0), 4.0)
    predictions = predict(features, layers.centres, context, layers.first, layers.second, offsets)
    for index, point in enumerate(layers.points):
        for column in range(5):
            terms[point, column] = predictions[index, column] * layers.scales[index, column]
    return terms


@kernel
def predict(
    features: Floats, centres: Floats, context: Doubles, first: Floats, second: Floats, offsets: Shape
) -> Doubles:
    """Each network's mean answer over the offsets, as an information term in strides.

    A network gives a posterior under the unit Gaussian of its training moves; that prior is divided out.
    The layers are the transposes of those in training.
    """
    count, hidden = centres.shape[1], first.shape[2]
    terms = np.zeros((len(first), 5))
    x = np.empty((len(offsets), first.shape[1]), np.float32)
    units, out = np.empty((len(offsets), hidden), np.float32), np.empty((len(offsets), OUTPUTS), np.float32)
    for index in range(len(first)):
        for offset in range(len(offsets)):
            for column in range(count):
                x[offset, column] = features[index * len(offsets) + offset, column] - centres[index, column]
            for column in range(len(context)):
                x[offset, count + column] = context[column]
            x[offset, -1] = 1
            np.dot(x[offset], first[index], units[offset])  # So few rows are quicker one by one.
            units[offset, 0] = 1
            for column in range(LINEAR_UNITS, hidden):
                units[offset, column] = max(units[offset, column], np.float32(0))
        np.dot(units, second[index], out)
        term, weight = terms[index], 1 / len(offsets)
        for offset in range(len(offsets)):
            move_x, move_y = out[offset, 0], out[offset, 1]
            a, b, c = out[offset, 2], out[offset, 3], out[offset, 4]
            xx, xy, yy = a * a + b * b, b * (a + c), b * b + c * c
            to_x, to_y = move_x + offsets[offset, 0] / STRIDE, move_y + offsets[offset, 1] / STRIDE
            term[0] += (xx + DAMPING) * weight
            term[1] += xy * weight
            term[2] += (yy + DAMPING) * weight
            term[3] += (xx * to_x + xy * to_y + move_x) * weight
            term[4] += (xy * to_x + yy * to_y + move_y) * weight
    return terms
