"""What a model needs to specialise in one person or one subset."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from landfit.fitting.driver import Driver
from landfit.fitting.geometry import Floats, Indices
from landfit.fitting.linear import compact, evenly
from landfit.fitting.pixels.crops import Crop
from landfit.methods import Adaptable, Level, load_method
from landfit.models import storage
from landfit.models.labels import prepared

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
    sizes: tuple[float, ...] = ()
    """Those levels' sizes, since a summary suits no other. Without them, the method's usual ones."""

    @classmethod
    def train(
        cls, driver: Driver, crops: list[Crop], method: str, names: tuple[str, ...], points: Indices
    ) -> Self:
        shapes, crops = driver.shapes, prepared(crops, driver.shapes, driver.lean)
        levels = [level for level in driver.levels[driver.rough_levels :] if isinstance(level, Adaptable)]
        aligned = compact(np.array([shapes.aligned(crop.shape) for crop in evenly(crops, MAX_SHAPES)]))
        summaries = tuple(level.summarise(crops, shapes) for level in levels)
        return cls(
            method, names, points, len(crops), aligned, summaries, tuple(level.size for level in levels)
        )

    def save(self, path: Path | str) -> None:
        storage.write(Path(path), "adaptation", {}, self)


@lru_cache(maxsize=8)
def adapted(driver: Driver, adaptations: tuple[Adaptation, ...]) -> Driver:
    """Specialised by each in turn. A later one leaves alone what the one before it changed."""
    wider = None
    for adaptation in adaptations:
        family = driver.shapes.family
        shapes = np.array([driver.shapes.aligned(shape) for shape in adaptation.shapes.astype(np.float64)])
        narrowed = family.narrowed(family.transported(shapes, wider) if wider else shapes)
        levels = _adapted_levels(driver, adaptation)
        driver, wider = replace(driver, shapes=replace(driver.shapes, family=narrowed), levels=levels), family
    return driver


def _adapted_levels(driver: Driver, adaptation: Adaptation) -> tuple[Level, ...]:
    # Objects that lie at any angle have no steady upright, and patches from a turned frame would mislead.
    if abs(np.angle(driver.shapes.pose_of(adaptation.shapes[0].astype(np.float64)).turn)) > MAX_TURN:
        return driver.levels
    sizes = adaptation.sizes or load_method(adaptation.method).sizes[driver.rough_levels :]
    summaries = dict(zip(sizes, adaptation.summaries, strict=False))
    return tuple(
        level.adapted(summaries[level.size], adaptation.count)
        if isinstance(level, Adaptable) and level.size in summaries
        else level
        for level in driver.levels
    )


def load_adaptation(path: Path | str) -> Adaptation:
    adaptation: Adaptation = storage.read(
        Path(path),
        "adaptation",
        lambda document, archive: archive.unpack(document["content"], Adaptation, {}),
    )
    return adaptation
