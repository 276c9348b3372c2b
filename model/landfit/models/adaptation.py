"""What a model needs to specialise in one person or one subset."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.driver import Driver
from landfit.fitting.geometry import DENSE, Floats, Indices
from landfit.fitting.linear import compact, evenly
from landfit.fitting.pixels.crops import Crop
from landfit.methods import Adaptable
from landfit.models import storage
from landfit.models.labels import completed

MAX_SHAPES = 200
MAX_TURN = 0.2


@dataclass(frozen=True, eq=False)
class Adaptation:
    """A summary of a few images. It suits any model of the same scheme and method, earlier or later."""

    method: str
    names: tuple[str, ...]
    """The scheme's points."""
    points: Indices
    """Those of them that the summary covers."""
    count: int
    shapes: Floats
    """Some of the images' shapes, aligned to the mean."""
    summaries: tuple[NDArray[Any], ...]
    """One for each of the method's levels; none if the method does not adapt."""

    @classmethod
    def train(
        cls, driver: Driver, crops: list[Crop], method: str, names: tuple[str, ...], points: Indices
    ) -> Self:
        shapes, crops = driver.shapes, completed(crops, driver.shapes, driver.lean)
        levels = [level for level in driver.levels[driver.rough_levels :] if isinstance(level, Adaptable)]
        aligned = compact(np.array([shapes.aligned(crop.shape) for crop in evenly(crops, MAX_SHAPES)]))
        summaries = tuple(level.summarise(crops, shapes) for level in levels)
        return cls(method, names, points, len(crops), aligned, summaries)

    def save(self, path: Path | str) -> None:
        storage.write(Path(path), "adaptation", {}, self)


@lru_cache(maxsize=16)
def adapted(driver: Driver, adaptations: tuple[Adaptation, ...]) -> Driver:
    """Specialised by each in turn. A later one leaves alone what the one before it changed."""
    if not adaptations:
        return driver
    wider, driver, adaptation = (
        adapted(driver, adaptations[:-2]),
        adapted(driver, adaptations[:-1]),
        adaptations[-1],
    )
    shapes = np.array([driver.shapes.aligned(shape) for shape in adaptation.shapes.astype(np.float64)])
    if len(adaptations) > 1:
        shapes = driver.shapes.family.transported(shapes, wider.shapes.family)
    levels = list(driver.levels)
    # Objects that lie at any angle have no steady upright, and patches from a turned frame would mislead.
    turned = abs(np.angle(driver.shapes.pose_of(adaptation.shapes[0].astype(np.float64)).turn)) > MAX_TURN
    for index, summary in enumerate(() if turned else adaptation.summaries, driver.rough_levels):
        if isinstance(level := levels[index], Adaptable):
            levels[index] = level.adapted(summary, adaptation.count)
    narrowed = replace(driver.shapes, family=driver.shapes.family.narrowed(shapes))
    return replace(driver, shapes=narrowed, levels=tuple(levels))


def load_adaptation(path: Path | str) -> Adaptation:
    return storage.read(Path(path), "adaptation", _build)


def _build(document: dict[str, Any], archive: storage.Archive) -> Adaptation:
    adaptation: Adaptation = archive.unpack(document["content"], Adaptation, {})
    # Version 1 saw dense shapes at a coarser scale, at which its patches would mislead today's levels.
    outdated = document["version"] == 1 and adaptation.method == "aom" and len(adaptation.points) > DENSE
    return replace(adaptation, summaries=()) if outdated else adaptation
