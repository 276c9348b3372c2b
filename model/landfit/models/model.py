"""A trained model: training it, fitting with it, and its file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from landfit.errors import LandfitError, NoObjectError
from landfit.fitting.crops import Crop
from landfit.fitting.driver import Driver, Outcome
from landfit.fitting.geometry import Pixels, extent
from landfit.fitting.initialiser import Initialiser
from landfit.fitting.linear import compact, evenly
from landfit.fitting.locator import Locator
from landfit.fitting.picture import Picture
from landfit.fitting.shape_model import ShapeModel
from landfit.methods import Adaptable, Level, load_method
from landfit.models import storage
from landfit.models.adaptation import Adaptation
from landfit.models.labels import MAX_COORDINATE, Layout, completed, cut_crops, with_mirrored
from landfit.models.threads import single_threaded_blas
from landfit.records import Box, Dataset, Fit, PointState, Scheme, Shape
from landfit.schemes import load_scheme

STARTERS = Path(__file__).parent.parent / "starters"
MAX_ADAPTED_SHAPES = 200
MAX_TURN = 0.2


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and safe to use from several threads."""

    scheme: Scheme
    method: str
    layout: Layout
    driver: Driver
    label_count: int
    """How many shapes it was trained on."""

    @property
    def mean_shape(self) -> Shape:
        """Upright, centred on (0, 0) and about 1 across. A point that was never labelled is NaN."""
        mean = self.layout.outward(self.driver.shapes.mean, len(self.scheme))
        return np.asarray((mean - np.nanmean(mean, axis=0)) / (extent(mean) or 1))

    @single_threaded_blas()
    def fit(
        self,
        image: Path | str | Pixels,
        box: Box | None = None,
        *,
        pins: Shape | None = None,
        avoid: Sequence[Shape] = (),
        adaptation: Adaptation | None = None,
        initialise: bool = True,
    ) -> Fit:
        """Fit the object in `box`, or at the pins, or else the likeliest one in the image.

        `pins` is a shape that is NaN where points are free; the others come back exactly as given.
        `avoid` holds rejected shapes. With `initialise=False` the method starts from the mean shape.
        """
        box = None if box is None else _checked_box(box)
        pins = None if pins is None else self._checked_shape(pins, "The pins")
        held = None if pins is None else self.layout.inward(pins)
        rejected = [self.layout.inward(self._checked_shape(shape, "A shape to avoid")) for shape in avoid]
        outcome = self._driver_for(adaptation).fit(
            Picture.of(image),
            box,
            held if held is not None and np.isfinite(held).any() else None,
            [shape for shape in rejected if np.isfinite(shape).any()],
            initialise,
        )
        if outcome is None:
            name = "the image" if isinstance(image, np.ndarray) else Path(image).name
            raise NoObjectError(f"No object like those that the model knows was found in {name}.")
        return self._as_fit(outcome, pins)

    @single_threaded_blas()
    def fit_all(self, image: Path | str | Pixels, *, adaptation: Adaptation | None = None) -> list[Fit]:
        """Every object found, best first."""
        return [self._as_fit(each, None) for each in self._driver_for(adaptation).fit_all(Picture.of(image))]

    @single_threaded_blas()
    def updated(self, dataset: Dataset, *, cache: Path | None = None) -> "Model":
        """Retrain the method on the whole current training set, keeping the locator and the initialiser."""
        if not np.array_equal(Layout.of(dataset, self.scheme).points, self.layout.points):
            return train(dataset, self.method, scheme=self.scheme, cache=cache)
        labels = self.layout.labels(dataset, self.scheme)
        crops = with_mirrored(cut_crops(labels, cache), self.layout.mirror_order(self.scheme))
        shapes = ShapeModel.train(np.array([crop.shape for crop in crops]), self.driver.shapes.mean)
        levels = _train_levels(self.method, completed(crops, shapes), shapes)
        return replace(
            self, driver=replace(self.driver, shapes=shapes, levels=levels), label_count=len(labels)
        )

    @single_threaded_blas()
    def with_method(self, method: str, dataset: Dataset) -> "Model":
        """Train another method on this model's dataset, sharing the shape model, locator and initialiser."""
        shapes, labels = self.driver.shapes, self.layout.labels(dataset, self.scheme)
        crops = with_mirrored(cut_crops(labels, None), self.layout.mirror_order(self.scheme))
        crops = completed(crops, shapes)
        levels, rough_levels = _train_levels(method, crops, shapes), load_method(method).rough_levels
        driver = replace(self.driver, levels=levels, rough_levels=rough_levels, corrections=())
        return replace(self, method=method, driver=driver.corrected(crops))

    @single_threaded_blas()
    def adapt(self, dataset: Dataset, *, cache: Path | None = None) -> Adaptation:
        """Learn what is particular to one person's or one subset's images."""
        shapes = self.driver.shapes
        crops = completed(cut_crops(self.layout.labels(dataset, self.scheme), cache), shapes)
        levels = [
            level for level in self.driver.levels[self.driver.rough_levels :] if isinstance(level, Adaptable)
        ]
        return Adaptation(
            self.method,
            self.scheme.points,
            self.layout.points,
            len(crops),
            compact(np.array([shapes.aligned(crop.shape) for crop in evenly(crops, MAX_ADAPTED_SHAPES)])),
            tuple(level.summarise(crops, shapes) for level in levels),
        )

    def save(self, path: Path | str) -> None:
        header = {"scheme": self.scheme.to_json(), "method": self.method, "labels": self.label_count}
        storage.write(Path(path), "model", header, (self.layout, self.driver))

    def _driver_for(self, adaptation: Adaptation | None) -> Driver:
        if adaptation is None:
            return self.driver
        if (adaptation.method, adaptation.names) != (self.method, self.scheme.points):
            raise LandfitError("The adaptation was made for another scheme or method than this model's.")
        if not np.array_equal(adaptation.points, self.layout.points):
            return self.driver  # Points have been labelled since; the next adaptation will have them.
        return _adapted(self.driver, adaptation)

    def _checked_shape(self, shape: Shape, what: str) -> Shape:
        points = np.array(shape, np.float64)
        if points.shape != (len(self.scheme), 2):
            raise LandfitError(f"{what} must be a ({len(self.scheme)}, 2) array, not {points.shape}.")
        if (np.abs(points) > MAX_COORDINATE).any():
            raise LandfitError(f"{what} must not have a point far outside the image.")
        points[np.isnan(points).any(axis=1)] = np.nan
        return points

    def _as_fit(self, outcome: Outcome, pins: Shape | None) -> Fit:
        shape = self.layout.outward(outcome.shape, len(self.scheme))
        uncertainty = self.layout.outward(outcome.uncertainty, len(self.scheme))
        placed = np.zeros_like(uncertainty, bool) if pins is None else np.isfinite(pins[:, 0])
        if pins is not None:
            shape[placed], uncertainty[placed] = pins[placed], 0
        states = np.where(np.isfinite(shape[:, 0]), PointState.VISIBLE, PointState.UNLABELLED)
        return Fit(
            shape,
            states.astype(np.uint8),
            placed,
            box=Box.around(outcome.shape if len(self.layout.points) == 1 else shape),
            score=outcome.evidence.score,
            uncertainty=uncertainty,
            evidence=tuple(outcome.evidence),
        )


@lru_cache(maxsize=8)
def _adapted(driver: Driver, adaptation: Adaptation) -> Driver:
    shapes = np.array([driver.shapes.aligned(shape) for shape in adaptation.shapes.astype(np.float64)])
    levels = list(driver.levels)
    # Objects that lie at any angle have no steady upright, and patches from a turned frame would mislead.
    turned = abs(np.angle(driver.shapes.pose_of(adaptation.shapes[0].astype(np.float64)).turn)) > MAX_TURN
    for index, summary in enumerate(() if turned else adaptation.summaries, driver.rough_levels):
        if isinstance(level := levels[index], Adaptable):
            levels[index] = level.adapted(summary, adaptation.count)
    narrowed = replace(driver.shapes, family=driver.shapes.family.narrowed(shapes))
    return replace(driver, shapes=narrowed, levels=tuple(levels))


def _checked_box(box: Box) -> Box:
    box = Box(*map(float, box))
    if not (np.abs(box) <= MAX_COORDINATE).all() or min(box[2:]) < 0 or max(box[2:]) < 1:
        raise LandfitError(f"A box needs a finite place and a size of a pixel or more, unlike {tuple(box)}.")
    return box


@single_threaded_blas()
def train(
    dataset: Dataset,
    method: str = "aom",
    *,
    scheme: Scheme | str | None = None,
    cache: Path | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> Model:
    """Train on every instance that has points.

    `cache` is a folder that keeps each image's crop for the next training.
    `progress` is told the current step's name and the share of all the work that is done.
    """

    def report(step: str, start: float, end: float, done: float = 0) -> None:
        if progress:
            progress(step, start + (end - start) * done)

    rough_levels = load_method(method).rough_levels
    scheme = load_scheme(scheme) if isinstance(scheme, str) else scheme or dataset.scheme
    layout = Layout.of(dataset, scheme).steadied(dataset, scheme)
    labels = layout.labels(dataset, scheme)
    crops = cut_crops(labels, cache, partial(report, "Reading images", 0, 0.2))
    crops = with_mirrored(crops, layout.mirror_order(scheme))
    shapes = ShapeModel.train(np.array([crop.shape for crop in crops]))
    crops = completed(crops, shapes)
    report("Training the locator", 0.2, 0.3)
    locator = Locator.train(crops, shapes, len(layout.points))
    initialiser = Initialiser.train(crops, shapes, partial(report, "Training the initialiser", 0.3, 0.8))
    report(f"Training {method}", 0.8, 1)
    levels = _train_levels(method, crops, shapes)
    driver = Driver(shapes, locator, initialiser, levels, rough_levels, layout.normaliser(scheme)).corrected(
        crops
    )
    report("Trained", 1, 1)
    return Model(scheme, method, layout, driver, len(labels))


def _train_levels(name: str, crops: Sequence[Crop], shapes: ShapeModel) -> tuple[Level, ...]:
    method = load_method(name)
    return tuple(method.level.train(crops, shapes, size) for size in method.sizes)


def load_model(source: Path | str) -> Model:
    """Read a model file, or the starter of that name."""
    starters = {path.stem: path for path in STARTERS.glob("*.landmodel")}
    path = Path(source)
    if not path.is_file() and str(source) in starters:
        path = starters[str(source)]
    elif not path.exists():
        raise LandfitError(
            f"The model {source} is neither a file nor a starter ({', '.join(sorted(starters))})."
        )
    return storage.read(path, "model", _build)


def is_model_file(path: Path) -> bool:
    """Whether a file holds a model, of whatever format version."""
    return storage.holds(path, "model")


def _build(document: dict[str, Any], archive: storage.Archive) -> Model:
    concrete: dict[type, type] = {Level: load_method(document["method"]).level}
    layout, driver = archive.unpack(document["content"], tuple[Layout, Driver], concrete)
    return Model(Scheme.from_json(document["scheme"]), document["method"], layout, driver, document["labels"])
