"""The scheme's template, which stands in for a model until there is a label to train one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from landfit.errors import NoObjectError
from landfit.records import Box, Instance, Scheme, Shape


@dataclass(frozen=True)
class TemplateFitter:
    scheme: Scheme
    size: tuple[int, int]

    def fit(self, box: Box | None, pins: Shape | None = None) -> Instance:
        """The template in the box or the image's middle, then moved, turned and scaled onto any pins."""
        if self.scheme.template is None:
            raise NoObjectError("The scheme has no template.")
        width, height = self.size
        x, y, across, down = box or Box(width / 4, height / 4, width / 2, height / 2)
        unit = np.array(self.scheme.template) @ (1, 1j) - (0.5 + 0.5j)
        points = unit * min(across, down) + complex(x + across / 2, y + down / 2)
        if pins is not None:
            held = np.isfinite(pins[:, 0])
            source, target = points[held], pins[held] @ (1, 1j)
            spread = source - source.mean()
            turn = np.vdot(spread, target) / np.vdot(spread, spread) if spread.any() else 1
            points = (points - source.mean()) * turn + target.mean()
        return Instance.from_shape(np.column_stack([points.real, points.imag]), placed=False)

    def fit_all(self) -> Sequence[Instance]:
        return []
