"""A trained model and its adaptations: the public face of whichever `Fitter` does the work."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from landfit.errors import LandfitError, NoObjectError, WeightsError
from landfit.fitting.deformable import DeformableFitter
from landfit.fitting.fused import FusedFitter
from landfit.fitting.geometry import extent, middle
from landfit.fitting.held_out import digest, may_train
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained import weights
from landfit.fitting.pretrained.weights import can_pretrain
from landfit.fitting.protocol import Fitter
from landfit.fitting.screening import LeftOut, screened
from landfit.fitting.shapes.pins import drawn_to
from landfit.fitting.steadying import steadied
from landfit.fitting.storage import compact, unpack
from landfit.fitting.threads import Progress, scaled, silent, single_threaded_blas
from landfit.fitting.training_set import TrainingSet
from landfit.methods import load_method
from landfit.models import archive
from landfit.records import (
    MAX_COORDINATE,
    Box,
    Dataset,
    Fit,
    Floats,
    Indices,
    Pixels,
    PointState,
    Scheme,
    Shape,
)
from landfit.schemes import load_scheme

log = logging.getLogger(__name__)

MAX_EXAMPLES = 100
STARTERS = Path(__file__).parent.parent / "starters"


@dataclass(frozen=True, eq=False)
class Adaptation:
    """A summary of one person or subset. It suits any model of the same scheme and method."""

    method: str
    names: tuple[str, ...]
    """The scheme's points."""
    points: Indices
    """Those of them that the summary covers."""
    summary: Any
    label_count: int
    left_out: tuple[LeftOut, ...]

    def save(self, path: Path | str) -> None:
        header = {"method": self.method, "names": self.names, "labels": self.label_count}
        archive.write(
            Path(path), "adaptation", header, points=self.points, summary=self.summary, left_out=self.left_out
        )


Adaptations: TypeAlias = Adaptation | Sequence[Adaptation] | None
"""Several go from the general to the particular: a subset's, then a person's."""
Source: TypeAlias = Path | str | Pixels | Pyramid
"""A `Pyramid` keeps what was decoded and sighted, so that fits round one pin after another are quick."""


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and safe to use from several threads."""

    scheme: Scheme
    method: str
    points: Indices
    """Those of the scheme's points that it fits: all that were ever labelled."""
    fitter: Fitter
    label_count: int
    """How many shapes it was trained on."""
    left_out: tuple[LeftOut, ...]
    """The labels and points of its latest dataset that were too wild to train on."""
    seen: NDArray[np.uint64] | None
    """The digests of the images that it was given; None if its file is older than this record."""
    examples: Floats | None
    """Some complete training shapes, centred and scaled, against which `adapt` judges a few new ones."""

    @single_threaded_blas()
    def fit(
        self,
        image: Source,
        box: Box | None = None,
        *,
        pins: Shape | None = None,
        shown: Shape | None = None,
        avoid: Sequence[Shape] = (),
        adaptation: Adaptations = None,
        initialise: bool = True,
    ) -> Fit:
        """Fit the object in `box`, or at the pins, or else the most likely one in the image.

        `pins` is a shape that is NaN where points are free; the others come back exactly as given.
        `shown` is the shape that they correct, which a fit leaves only for a place that may be as good.
        `avoid` holds rejected shapes. With `initialise=False` the method starts from the mean shape.
        """
        box = None if box is None else _checked_box(box)
        pins = None if pins is None else self._checked_shape(pins, "The pins")
        held = pins[self.points] if pins is not None and np.isfinite(pins[self.points]).any() else None
        rejected = [self._checked_shape(shape, "A shape to avoid")[self.points] for shape in avoid]
        pyramid, name = _opened(image), Path(image).name if isinstance(image, Path | str) else "the image"
        if box and not box.touches(pyramid.width, pyramid.height):
            place = ", ".join(f"{side:g}" for side in box)
            raise LandfitError(
                f"The box {place} lies outside {name}, which is {pyramid.width} x {pyramid.height}."
            )
        fitter = self._fitter_for(adaptation)
        fit = fitter.fit(pyramid, box, held, rejected, initialise)
        if fit is None:
            raise NoObjectError(f"No object like those that the model knows was found in {name}.")
        if shown is not None:
            fit = steadied(
                fitter, pyramid, fit, self._checked_shape(shown, "The shown shape")[self.points], held
            )
        return self.in_scheme(fit, pins)

    @single_threaded_blas()
    def fit_all(self, image: Source, *, adaptation: Adaptations = None) -> list[Fit]:
        """Every object found, best first."""
        return [self.in_scheme(fit) for fit in self._fitter_for(adaptation).fit_all(_opened(image))]

    @single_threaded_blas()
    def updated(
        self,
        dataset: Dataset,
        *,
        cache: Path | None = None,
        every_split: bool = False,
        pretrained: bool = True,
    ) -> "Model":
        """A quick `train` on the whole current dataset; a full one if that has other points or a new hand.

        A pretrained detector learns the new labels too, unless `pretrained` is false.
        """
        training, left_out = screened(_training_rows(dataset, every_split), self.scheme, cache=cache)
        pretrained = pretrained and self.backbone is not None
        hands = [self._deformable.hands]
        if pretrained and isinstance(self.fitter, FusedFitter):
            hands.append(self.fitter.detector.framing.hands)
        same_points = np.array_equal(training.points, self.points)
        if not same_points or any(each.overlooks(training.objects) for each in hands):
            options = {"cache": cache, "every_split": every_split, "pretrained": pretrained}
            return train(dataset, self.method, scheme=self.scheme, **options)  # type: ignore[arg-type]
        fitter = self.fitter.updated(training)
        if pretrained and isinstance(fitter, FusedFitter):
            fitter = fitter.taught(training)
        return Model(
            self.scheme, self.method, self.points, fitter, *_record(dataset, training, left_out, self.seen)
        )

    @property
    def backbone(self) -> str | None:
        """The pretrained weights that it needs, as `repository@revision`; None if it has no detector."""
        return self.fitter.detector.backbone if isinstance(self.fitter, FusedFitter) else None

    def without_detector(self) -> "Model":
        """The deformable model alone, which needs no pretrained weights."""
        return replace(self, fitter=self._deformable)

    @single_threaded_blas()
    def with_detector(
        self, dataset: Dataset, *, cache: Path | None = None, every_split: bool = False
    ) -> "Model":
        """With a pretrained detector, trained anew on this model's dataset."""
        training, _ = screened(_training_rows(dataset, every_split), self.scheme, self.points, cache)
        if len(lacking := self.points[~np.any([x.instance.known for x in training.objects], axis=0)]):
            name = self.scheme.points[lacking[0]]
            raise LandfitError(f"A detector learns all of its model's points, but no label has {name!r}.")
        return replace(self, fitter=FusedFitter.train(self._deformable, training, silent))

    def with_detector_of(self, other: "Model") -> "Model":
        """With another model's detector, if that has one for the same points."""
        suits = self.scheme.points == other.scheme.points and np.array_equal(self.points, other.points)
        if not (suits and isinstance(other.fitter, FusedFitter)):
            return self
        seen = None if self.seen is None or other.seen is None else np.union1d(self.seen, other.seen)
        return replace(self, fitter=replace(other.fitter, deformable=self._deformable), seen=seen)

    @property
    def _deformable(self) -> DeformableFitter:
        return cast(
            DeformableFitter, self.fitter.deformable if isinstance(self.fitter, FusedFitter) else self.fitter
        )

    @single_threaded_blas()
    def with_method(self, method: str, dataset: Dataset, *, every_split: bool = False) -> "Model":
        """Train another method on this model's dataset, keeping the parts that all methods share."""
        training, left_out = screened(_training_rows(dataset, every_split), self.scheme, self.points)
        record = _record(dataset, training, left_out, self.seen)
        return Model(self.scheme, method, self.points, self.fitter.with_method(method, training), *record)

    @single_threaded_blas()
    def adapt(self, dataset: Dataset, *, cache: Path | None = None) -> Adaptation:
        """Learn what is particular to one person's or one subset's images."""
        training, left_out = screened(dataset, self.scheme, self.points, cache, self.examples)
        summary, count = self.fitter.summarise(training), len(training.objects)
        return Adaptation(self.method, self.scheme.points, self.points, summary, count, left_out)

    def saw(self, image: Path | str) -> bool:
        """Whether it was trained on this file's content, under whatever name."""
        return self.seen is not None and np.uint64(digest(Path(image))) in self.seen

    def save(self, path: Path | str) -> None:
        header = {"scheme": self.scheme.to_json(), "method": self.method, "labels": self.label_count}
        parts = {"left_out": self.left_out, "seen": self.seen, "examples": self.examples}
        archive.write(Path(path), "model", header, points=self.points, fitter=self.fitter, **parts)

    def _fitter_for(self, adaptation: Adaptations) -> Fitter:
        given = [adaptation] if isinstance(adaptation, Adaptation) else adaptation or ()
        if any((each.method, each.names) != (self.method, self.scheme.points) for each in given):
            raise LandfitError("The adaptation was made for another scheme or method than this model's.")
        # One for other points is passed over: they have been labelled since, and the next will have them.
        return _adapted(self.fitter, *(each for each in given if np.array_equal(each.points, self.points)))

    def _checked_shape(self, shape: Shape, what: str) -> Shape:
        points = np.array(shape, np.float64)
        if points.shape != (len(self.scheme), 2):
            raise LandfitError(f"{what} must be a ({len(self.scheme)}, 2) array, not {points.shape}.")
        if (np.abs(points) > MAX_COORDINATE).any():
            raise LandfitError(f"{what} must not have a point far outside the image.")
        points[np.isnan(points).any(axis=1)] = np.nan
        return points

    def in_scheme(self, fit: Fit, pins: Shape | None = None) -> Fit:
        """The fitter's fit with all of the scheme's points, and the pins exactly in place."""
        shape: Shape = np.full((len(self.scheme), 2), np.nan)
        uncertainty = np.full(len(shape), np.nan)
        shape[self.points], uncertainty[self.points] = fit.shape, fit.uncertainty
        placed = np.zeros(len(shape), bool) if pins is None else np.isfinite(pins[:, 0])
        if pins is not None:
            shape, uncertainty[placed] = drawn_to(shape, pins, self.scheme.contours), 0
        states = np.full(len(shape), PointState.UNLABELLED, np.uint8)
        states[self.points], states[placed] = fit.states, PointState.VISIBLE
        box = fit.box if len(self.points) == 1 else Box.around(shape)
        return fit.replace(shape=shape, states=states, placed=placed, box=box, uncertainty=uncertainty)


@lru_cache(maxsize=8)
def _adapted(fitter: Fitter, *adaptations: Adaptation) -> Fitter:
    return fitter.adapted([each.summary for each in adaptations]) if adaptations else fitter


def _opened(image: Source) -> Pyramid:
    return image if isinstance(image, Pyramid) else Pyramid.of(image)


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
    progress: Progress | None = None,
    every_split: bool = False,
    pretrained: bool = True,
) -> Model:
    """Train on the instances that have points, but not on wild ones, which are logged and kept in `left_out`.

    Test and validation rows train only with `every_split`, or if the dataset is one such split alone.
    `cache` is a folder that makes the next training quicker. With `pretrained`, a detector on a pretrained
    backbone trains too, if the backbone's weights can be had.
    """
    load_method(method)
    progress, pretrained = progress or silent, pretrained and can_pretrain("Training goes on without them.")
    early = scaled(progress, 0.15) if pretrained else progress
    scheme = load_scheme(scheme) if isinstance(scheme, str) else scheme or dataset.scheme
    training, left_out = screened(_training_rows(dataset, every_split), scheme, cache=cache, progress=early)
    for each in left_out:
        log.warning("%s", each.sentence(dataset))
    record = _record(dataset, training, left_out, np.empty(0, np.uint64))
    deformable = DeformableFitter.train(training, method, early)
    fitter = FusedFitter.train(deformable, training, progress) if pretrained else deformable
    return Model(scheme, method, training.points, fitter, *record)


def _training_rows(dataset: Dataset, every_split: bool) -> Dataset:
    """Held-out rows keep their places, so that `LeftOut` counts as the caller does, but lose their labels."""
    if every_split or len({sample.fields.get("split", "").strip().lower() for sample in dataset}) < 2:
        return dataset
    if not any(allowed := may_train(dataset.samples)):
        raise LandfitError("Every row is for testing or validation; choose a split to train on (--split).")
    rows = zip(dataset, allowed, strict=True)
    return dataset.with_samples(sample if may else replace(sample, instances=()) for sample, may in rows)


def _record(
    dataset: Dataset, training: TrainingSet, left_out: tuple[LeftOut, ...], seen: NDArray[np.uint64] | None
) -> tuple[int, tuple[LeftOut, ...], NDArray[np.uint64] | None, Floats]:
    """What a model keeps of its data. `seen` is what its older parts saw."""
    images = {each.sample.image for each in training.objects} | {
        dataset.samples[x.sample].image for x in left_out
    }
    if seen is not None:
        seen = np.union1d(seen, np.array([digest(image) for image in images], np.uint64))
    complete = subsample((x.instance.shape for x in training.objects if x.instance.known.all()), MAX_EXAMPLES)
    examples = np.reshape(
        [(x - middle(x)) / (extent(x) or 1) for x in complete], (-1, len(training.points), 2)
    )
    return len(training.objects), left_out, seen, compact(examples)


def load_model(source: Path | str, *, pretrained: bool = True) -> Model:
    """Read a model file, or the starter of that name. Without `pretrained`, any detector is left out.

    Where a detector's weights can't be had, a starter serves without it, and any other model is refused.
    """
    starters = {path.stem: path for path in STARTERS.glob("*.landmodel")}
    path = Path(source)
    if not path.is_file() and str(source) in starters:
        path = starters[str(source)]
    elif not path.exists():
        raise LandfitError(
            f"The model {source} is neither a file nor a starter ({', '.join(sorted(starters))})."
        )
    with archive.reading(path, "model") as (document, arrays):
        load_method(document["method"])
        parts = (
            unpack(document[key], arrays)
            for key in ("method", "points", "fitter", "labels", "left_out", "seen", "examples")
        )
        model = Model(Scheme.from_json(document["scheme"]), *parts)
    if not (model.backbone and pretrained and weights.wanted()):
        return model.without_detector()
    if model.backbone != weights.BACKBONE:
        raise LandfitError(
            f"{path} needs the weights of {model.backbone}; upgrade Landloop, or train it again."
        )
    if path in starters.values():
        return (
            model
            if can_pretrain("The starter fits hard images less well without them.")
            else model.without_detector()
        )
    try:
        weights.graph_file()
    except WeightsError as error:
        raise WeightsError(
            f"{path} has a pretrained detector. {error} --no-pretrained fits without it."
        ) from error
    return model


def load_adaptation(path: Path | str) -> Adaptation:
    with archive.reading(Path(path), "adaptation") as (document, arrays):
        load_method(document["method"])
        keys = "method", "names", "points", "summary", "labels", "left_out"
        return Adaptation(*(unpack(document[key], arrays) for key in keys))
