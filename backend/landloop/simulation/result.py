"""What a simulated run cost."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from landfit.records import Instance
from landloop.loop.records import Scope
from landloop.simulation.annotator import Habit

CURVE_STEPS = 10


class Look(NamedTuple):
    """One showing of one image."""

    task: int
    scope: Scope
    """What made the fit."""
    shown_error: float
    drags: int
    left_error: float


@dataclass(frozen=True)
class SimulationResult:
    habit: Habit
    history: tuple[Look, ...]
    finished: tuple[Instance, ...]
    """The shape that each task ended with."""

    @property
    def by_image(self) -> list[list[Look]]:
        """Each image's looks, in the order in which the images first came up."""
        found: dict[int, list[Look]] = {}
        for look in self.history:
            found.setdefault(look.task, []).append(look)
        return list(found.values())

    @property
    def looks(self) -> float:
        return len(self.history) / len(self.by_image)

    @property
    def drags(self) -> float:
        return sum(look.drags for look in self.history) / len(self.by_image)

    @property
    def rounds(self) -> list[int]:
        """How many images were shown a first time, a second time, and so on."""
        counts = [len(looks) for looks in self.by_image]
        return [sum(count > done for count in counts) for done in range(max(counts))]

    @property
    def final_error(self) -> float:
        return float(np.mean([looks[-1].left_error for looks in self.by_image]))

    @property
    def curve(self) -> list[dict[str, float]]:
        """For each tenth of the images: their first fits' median error, and all the work that they took."""
        images = self.by_image
        return [
            {
                "images": int(part[-1]) + 1,
                "first_fit_error": float(np.median([images[index][0].shown_error for index in part])),
                "looks": sum(len(images[index]) for index in part) / len(part),
                "drags": sum(look.drags for index in part for look in images[index]) / len(part),
            }
            for part in np.array_split(np.arange(len(images)), min(CURVE_STEPS, len(images)))
        ]

    def to_json(self) -> dict[str, Any]:
        plain = ("habit", "looks", "drags", "rounds", "final_error", "curve")
        fitted_by = Counter(look.scope.value for look in self.history)
        return {name: getattr(self, name) for name in plain} | {"fitted_by": dict(fitted_by)}
