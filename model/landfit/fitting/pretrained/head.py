"""The head: a small residual network that gives each cell of a view a logit and a vote for each point."""

from typing import NamedTuple, Self

import numpy as np

from landfit.fitting.storage import stored
from landfit.records import Floats

WIDTH = 64
DILATIONS = (1, 2, 4)
"""Of its 3x3 convolutions. A cell that sees its surroundings can tell left paw from right."""
WHOLE = np.ones((len(DILATIONS), 1), np.float32)  # The `gains` that leave no convolution out.


class Outputs(NamedTuple):
    chances: Floats
    """(views, cells, N): that a point lies in each cell. The rest is the chance that it is absent."""
    votes: Floats
    """(views, cells, 2, N): two numbers from each cell, such as its offset to the point."""


@stored("head", "layers bias")
class Head:
    layers: tuple[Floats, ...]
    """The input layer, a convolution for each of DILATIONS, and the output layer, each (inputs, outputs)."""
    bias: Floats
    """Of the outputs."""

    @classmethod
    def untrained(cls, channels: int, points: int, random: np.random.Generator) -> Self:
        first = random.standard_normal((channels, WIDTH), np.float32) / channels**0.5
        inner = random.standard_normal((len(DILATIONS), 9 * WIDTH, WIDTH), np.float32) / (6 * WIDTH**0.5)
        bias = np.repeat(np.array([-4, 0, 0], np.float32), points)
        return cls((first, *inner, np.zeros((WIDTH, 3 * points), np.float32)), bias)

    def forward(self, inputs: Floats, tape: list[Floats] | None = None, gains: Floats = WHOLE) -> Outputs:
        """From (views, rows, columns, channels). For `backward`, `tape` is given each layer's input.

        `gains` are (convolutions, views): what each convolution's input is multiplied by.
        """
        grid, tape = inputs.shape[:3], [] if tape is None else tape
        tape.append(inputs.reshape(-1, inputs.shape[-1]))
        hidden = tape[-1] @ self.layers[0]
        for layer, dilation, gain in zip(self.layers[1:-1], DILATIONS, gains, strict=True):
            active = np.maximum(hidden, 0).reshape(*grid, -1) * gain[:, None, None, None]
            tape.append(_neighbourhoods(active, dilation))
            hidden += tape[-1] @ layer
        tape.append(np.maximum(hidden, 0))
        outputs = (tape[-1] @ self.layers[-1] + self.bias).reshape(len(inputs), grid[1] * grid[2], 3, -1)
        # A softmax over the cells and one more class, "absent", whose logit is 0.
        highest = outputs[:, :, 0].max(axis=1, keepdims=True).clip(0)
        odds = np.exp((outputs[:, :, 0] - highest).clip(-40))  # Smaller numbers are slow to compute with.
        return Outputs(odds / (odds.sum(axis=1, keepdims=True) + np.exp(-highest)), outputs[:, :, 1:])

    def backward(self, slopes: Floats, tape: list[Floats], gains: Floats) -> list[Floats]:
        """The gradients of the layers and the bias, from the loss's (views, rows, columns, 3 * N) slopes."""
        grid, slopes = slopes.shape[:3], slopes.reshape(-1, slopes.shape[-1])
        gradients = [slopes.sum(axis=0), tape[-1].T @ slopes]
        hidden = slopes @ self.layers[-1].T * (tape[-1] > 0)
        for index, dilation in reversed(list(enumerate(DILATIONS, 1))):
            gradients.append(tape[index].T @ hidden)
            flipped = self.layers[index].reshape(9, WIDTH, WIDTH)[::-1].mT.reshape(-1, WIDTH)
            active = tape[index][:, 4 * WIDTH : 5 * WIDTH] > 0
            scaled = hidden.reshape(*grid, -1) * gains[index - 1][:, None, None, None]
            hidden += _neighbourhoods(scaled, dilation) @ flipped * active
        return [tape[0].T @ hidden, *reversed(gradients)]


def _neighbourhoods(cells: Floats, dilation: int) -> Floats:
    """A row for each cell, of the 3x3 cells round it, so that a convolution is one matrix product."""
    views, rows, columns, width = cells.shape
    padded = np.zeros((views, rows + 2 * dilation, columns + 2 * dilation, width), np.float32)
    padded[:, dilation:-dilation, dilation:-dilation] = cells
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * dilation + 1,) * 2, axis=(1, 2))  # type: ignore[call-overload]
    return np.reshape(windows[..., ::dilation, ::dilation].transpose(0, 1, 2, 4, 5, 3), (-1, 9 * width))
