"""A trained model: training it, fitting with it, and its file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from landfit.errors import LandfitError, NoObjectError
from landfit.fitting.driver import Driver, Outcome
from landfit.fitting.geometry import Pixels
from landfit.fitting.pixels.picture import Picture
from landfit.fitting.shapes.pins import drawn_to
from landfit.fitting.threads import single_threaded_blas
from landfit.methods import Level, load_method
from landfit.models import storage
from landfit.models.adaptation import Adaptation, adapted
from landfit.models.labels import MAX_COORDINATE, Layout, cut_crops
from landfit.models.training import change_method, train_driver, update_driver
from landfit.records import Box, Dataset, Fit, PointState, Scheme, Shape
from landfit.schemes import load_scheme

STARTERS = Path(__file__).parent.parent / "starters"

Adaptations: TypeAlias = Adaptation | Sequence[Adaptation] | None
"""Several go from the general to the particular: a subset's, then a person's."""


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and safe to use from several threads."""

    scheme: Scheme
    method: str
    layout: Layout
    driver: Driver
    label_count: int
    """How many shapes it was trained on."""

    @single_threaded_blas()
    def fit(
        self,
        image: Path | str | Pixels,
        box: Box | None = None,
        *,
        pins: Shape | None = None,
        avoid: Sequence[Shape] = (),
        adaptation: Adaptations = None,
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
    def fit_all(self, image: Path | str | Pixels, *, adaptation: Adaptations = None) -> list[Fit]:
        """Every object found, best first."""
        return [self._as_fit(each, None) for each in self._driver_for(adaptation).fit_all(Picture.of(image))]

    @single_threaded_blas()
    def updated(self, dataset: Dataset, *, cache: Path | None = None) -> "Model":
        """Retrain the method on the whole current training set, keeping the locator and the initialiser."""
        if not np.array_equal(Layout.of(dataset, self.scheme).points, self.layout.points):
            return train(dataset, self.method, scheme=self.scheme, cache=cache)
        labels = self.layout.labels(dataset, self.scheme)
        crops, order = cut_crops(labels, cache), self.layout.mirror_order(self.scheme)
        return replace(
            self, driver=update_driver(self.driver, crops, order, self.method), label_count=len(labels)
        )

    @single_threaded_blas()
    def with_method(self, method: str, dataset: Dataset) -> "Model":
        """Train another method on this model's dataset, sharing the shape model, locator and initialiser."""
        crops = cut_crops(self.layout.labels(dataset, self.scheme), None)
        driver = change_method(self.driver, crops, self.layout.mirror_order(self.scheme), method)
        return replace(self, method=method, driver=driver)

    @single_threaded_blas()
    def adapt(self, dataset: Dataset, *, cache: Path | None = None) -> Adaptation:
        """Learn what is particular to one person's or one subset's images."""
        crops = cut_crops(self.layout.labels(dataset, self.scheme), cache)
        return Adaptation.train(self.driver, crops, self.method, self.scheme.points, self.layout.points)

    def save(self, path: Path | str) -> None:
        header = {"scheme": self.scheme.to_json(), "method": self.method, "labels": self.label_count}
        storage.write(Path(path), "model", header, (self.layout, self.driver))

    def _driver_for(self, adaptation: Adaptations) -> Driver:
        given = [adaptation] if isinstance(adaptation, Adaptation) else adaptation or ()
        if any((each.method, each.names) != (self.method, self.scheme.points) for each in given):
            raise LandfitError("The adaptation was made for another scheme or method than this model's.")
        # One for other points is passed over: they have been labelled since, and the next will have them.
        return adapted(
            self.driver, tuple(each for each in given if np.array_equal(each.points, self.layout.points))
        )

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
            shape, uncertainty[placed] = drawn_to(shape, pins, self.scheme.contours), 0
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

    load_method(method)  # Refuse an unknown one before any work.
    scheme = load_scheme(scheme) if isinstance(scheme, str) else scheme or dataset.scheme
    layout = Layout.of(dataset, scheme).steadied(dataset, scheme)
    labels = layout.labels(dataset, scheme)
    crops = cut_crops(labels, cache, partial(report, "Reading images", 0, 0.2))
    driver = train_driver(crops, layout, scheme, method, partial(report, "Training", 0.2, 0.9))
    report("Trained", 1, 1)
    return Model(scheme, method, layout, driver, len(labels))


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
