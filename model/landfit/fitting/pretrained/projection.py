"""From the backbone's features to a head's inputs: their principal components."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from landfit.fitting.linear import principal_axes
from landfit.fitting.pretrained.backbone import CHANNELS, Features, View, cell_centres
from landfit.fitting.pretrained.trainer import FIXED_CHANNELS
from landfit.fitting.storage import compact, stored
from landfit.records import Floats, Shape

COMPONENTS = 224
WHITENING = 0.22  # Each component is divided by this power of its variance; 0.5 would whiten it wholly.
SAMPLE_CELLS = 5000


@stored("projection", "centre basis scales")
class Projection:
    centre: Floats
    basis: Floats
    """(CHANNELS, components), in whole numbers, which keeps the model file small."""
    scales: Floats

    @classmethod
    def train(cls, views: Sequence[Features]) -> Self:
        cells = np.vstack([each.reshape(-1, CHANNELS) for each in views])
        cells = np.random.default_rng(0).permutation(cells)[:SAMPLE_CELLS].astype(np.float32)
        centre = cells.mean(axis=0)
        axes, variances = principal_axes(cells - centre, COMPONENTS)
        steps = axes.std(axis=1) / 8
        scales = steps * variances**-WHITENING / np.sqrt((variances ** (1 - 2 * WHITENING)).mean())
        return cls(compact(centre), compact(np.rint(axes.T / steps) + 0), scales.astype(np.float32))

    @property
    def channels(self) -> int:
        return len(self.scales) + FIXED_CHANNELS

    def inputs(self, features: Features) -> Floats:
        """(rows, columns, channels): the components, each cell's place, and 1."""
        rows, columns, _ = features.shape
        components = (features.reshape(-1, CHANNELS) - self.centre) @ self.basis * self.scales
        fixed = cell_centres(rows, columns) / 4, np.ones((rows * columns, 1), np.float32)
        return np.hstack([components, *fixed]).reshape(rows, columns, -1)


def components_at(inputs: Floats, view: View, places: Shape | Floats) -> Floats:
    """Those of the cells that hold `places`; 0 for NaN."""
    sides = np.array([view.columns, view.rows])
    columns, rows = np.floor(np.nan_to_num(places) + sides / 2).clip(0, sides - 1).astype(int).T
    return np.asarray(inputs[rows, columns, :-FIXED_CHANNELS] * np.isfinite(places[:, :1]), np.float32)
