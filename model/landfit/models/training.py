"""From crops to a driver: trained whole, or with only its quick parts trained again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from landfit.fitting.driver import Driver
from landfit.fitting.geometry import Indices
from landfit.fitting.initialising.initialiser import Initialiser
from landfit.fitting.locating.locator import Locator
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import in_parallel, thread_pool
from landfit.methods import Level, load_method
from landfit.models.labels import Layout, prepared, with_mirrored
from landfit.records import Scheme, Shape


def train_driver(
    crops: list[Crop], layout: Layout, scheme: Scheme, method: str, progress: Callable[[float], None]
) -> Driver:
    order = layout.mirror_order(scheme)
    shapes = _train_shapes(with_mirrored(crops, order))
    symmetry = Symmetry.of(shapes.mean, order)
    lean = symmetry.lean(prepared(crops, shapes), shapes) if symmetry else 0.0
    crops = prepared(crops, shapes, lean, order)
    with thread_pool() as pool:
        locator = pool.submit(Locator.train, crops, shapes, len(layout.points))
        levels = pool.submit(_train_levels, method, crops, shapes)
        initialiser = Initialiser.train(crops, shapes, symmetry, progress)
    rough_levels, normaliser = load_method(method).rough_levels, layout.normaliser(scheme)
    driver = Driver(
        shapes, locator.result(), initialiser, levels.result(), rough_levels, normaliser, lean=lean
    )
    return driver.corrected(crops)


def update_driver(driver: Driver, crops: list[Crop], order: Indices | None, method: str) -> Driver:
    """With a new shape model and new levels."""
    shapes = _train_shapes(with_mirrored(crops, order), driver.shapes.mean)
    crops = prepared(crops, shapes, driver.lean, order)
    return replace(driver, shapes=shapes, levels=_train_levels(method, crops, shapes))


def change_method(driver: Driver, crops: list[Crop], order: Indices | None, method: str) -> Driver:
    crops = prepared(crops, driver.shapes, driver.lean, order)
    levels, rough_levels = _train_levels(method, crops, driver.shapes), load_method(method).rough_levels
    return replace(driver, levels=levels, rough_levels=rough_levels, corrections=()).corrected(crops)


def _train_shapes(crops: Sequence[Crop], earlier: Shape | None = None) -> ShapeModel:
    return ShapeModel.train(np.array([crop.shape for crop in crops]), earlier)


def _train_levels(name: str, crops: Sequence[Crop], shapes: ShapeModel) -> tuple[Level, ...]:
    method = load_method(name)
    return tuple(in_parallel(partial(method.level.train, crops, shapes), method.sizes))
