"""A fit for each labelled object, made by a model or found in a file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from landfit.errors import LandfitError
from landfit.evaluation.objects import grouped, size_of
from landfit.fitting.geometry import middle
from landfit.fitting.threads import Progress, in_parallel, silent
from landfit.formats import read_dataset
from landfit.formats.common.frames import frame_name, frames_differ
from landfit.formats.common.point_names import is_numbered
from landfit.models import Model, is_model_file, load_model
from landfit.morphometrics.curves import even_shape, evenly_spaced, with_curve_sizes
from landfit.records import Box, Dataset, Doubles, Indices, Instance, Labelled, Sample, Scheme, Shape

Start: TypeAlias = Literal["initialiser", "box", "image"]
"""A fit starts from the box and the initialiser, from the mean shape in the box, or from the image alone."""

ON_THE_TRUTH = 0.25
"""As a share of its size. Objects that the locator tells apart are over twice as far from each other."""


class Fits(NamedTuple):
    """One shape for each labelled object."""

    shapes: Doubles
    """(objects, points, 2); all NaN where there is no fit."""
    reasons: dict[int, str]
    """Why there is none."""


def fit_objects(
    model: Model, objects: Sequence[Labelled], start: Start = "initialiser", progress: Progress = silent
) -> Fits:
    """Fit each object from its box. Without boxes, it is paired with the nearest that the locator finds."""
    shapes = np.full((len(objects), len(model.scheme), 2), np.nan)
    reasons: dict[int, str] = {}

    def fit_image(rows: list[int]) -> None:
        image, truths = objects[rows[0]].sample.image, [objects[row].instance for row in rows]
        boxes = [each.box or (Box.around(each.shape) if start == "box" else None) for each in truths]
        located = start == "image" or None in boxes
        for part, box in [(rows, None)] if located else zip(([row] for row in rows), boxes, strict=True):
            try:
                if located:
                    for index, shape in _pairs(truths, _found(model, image, truths)):
                        shapes[rows[index]] = shape
                else:
                    shapes[part] = model.fit(image, box, initialise=start != "box").shape
            except LandfitError as error:
                reasons.update(dict.fromkeys(part, str(error)))

    images = list(grouped(each.sample.image for each in objects).values())
    in_parallel(fit_image, images, partial(progress, f"Fitting {len(images):,} images"))
    return Fits(shapes, reasons)


def _found(model: Model, image: Path, truths: Sequence[Instance]) -> Sequence[Instance]:
    """The objects in an image. Finding all is slow, and needless if the best lies on the only truth."""
    best = model.fit(image)
    gap = np.linalg.norm(middle(best.shape) - middle(truths[0].shape))
    if len(truths) == 1 and gap < ON_THE_TRUTH * size_of(truths[0]):
        return [best]
    return model.fit_all(image) or [best]


def match_objects(objects: Sequence[Labelled], other: Dataset, source: str) -> Fits:
    """The shapes that `other` has for the objects.

    Images are the same if their paths are; when no path is, their names are used, then their videos
    and frames' numbers, then their file names.
    """
    keys: list[Callable[[Sample], Path | str]] = [
        lambda sample: sample.image,
        lambda sample: sample.name or sample.image,
        lambda sample: frame_name(sample) or sample.image,
        lambda sample: sample.image.name,
    ]
    for key in keys:
        ours, theirs = grouped(key(each.sample) for each in objects), grouped(map(key, other))
        if common := ours.keys() & theirs.keys():
            break
    else:
        raise LandfitError(f"{source} has none of the labelled images, such as {objects[0].name}.")
    shapes = np.full((len(objects), len(other.scheme), 2), np.nan)
    checked = set[tuple[Path, Path]]()
    for name in (name for name in ours if name in common):
        rows, samples = ours[name], [other.samples[row] for row in theirs[name]]
        if len({objects[row].sample.image for row in rows}) > 1 or len({each.image for each in samples}) > 1:
            raise LandfitError(
                f"{source} cannot be matched with the truth: several images are called {name}."
            )
        truth, image = objects[rows[0]].sample, samples[0].image
        if (
            frame_name(truth)
            and truth.image != image
            and (pair := (truth.image.parent, image.parent)) not in checked
        ):
            checked.add(pair)  # One frame speaks for its video, since decoding is slow.
            if frames_differ(truth.image, image):
                raise LandfitError(
                    f"{source} has shapes for {image}, which is not the same picture as the truth's "
                    f"{truth.image}. If it stands for that, --image-folder names the one video to use."
                )
        found = [each for sample in samples for each in sample.instances if each.known.any()]
        for index, shape in _pairs([objects[row].instance for row in rows], found):
            shapes[rows[index]] = shape
    return Fits(shapes, {})


def _pairs(truths: Sequence[Instance], found: Sequence[Instance]) -> list[tuple[int, Shape]]:
    """Truths, by index, each with a found shape of its own, so that the pairs are as close as they can be."""
    if len(truths) == len(found) == 1:
        return [(0, found[0].shape)]
    from scipy.optimize import linear_sum_assignment  # slow to import, and most images have one object

    first, second = (np.reshape([middle(each.shape) for each in side], (-1, 2)) for side in (truths, found))
    rows, columns = linear_sum_assignment(np.linalg.norm(first[:, None] - second, axis=2))
    return [(row, found[column].shape) for row, column in zip(rows, columns, strict=True)]


def open_source(
    source: str, scheme: str | None, image_folder: Path | None = None, pretrained: bool = True
) -> Model | Dataset:
    """A model file, a starter's name, or a dataset in any format."""
    path = Path(source)
    is_model = is_model_file(path) if path.exists() else not path.suffix
    return (
        load_model(source, pretrained=pretrained)
        if is_model
        else read_dataset(path, scheme, image_folder=image_folder)
    )


def without_seen(
    source: Model | Dataset, objects: list[Labelled], keep: bool = False
) -> tuple[list[Labelled], int | None]:
    """The objects that can test a model, and how many are on images that it saw; None if that is unknown."""
    if not isinstance(source, Model) or source.seen is None:
        return objects, None
    unseen = [each for each in objects if not source.saw(each.sample.image)]
    if not unseen and not keep:
        raise LandfitError(
            "The model trained on every one of these images, so its error on them would flatter it. "
            "Evaluate it on others, or add --include-seen."
        )
    return objects if keep else unseen, len(objects) - len(unseen)


def with_names(truth: Dataset, scheme: Scheme) -> Dataset:
    """A truth that only numbers its points takes the other side's scheme, with its parts and normaliser.

    Its curves get as many points as that side's, evenly spaced, so that the two correspond.
    """
    own = (truth := with_curve_sizes(truth, scheme)).scheme
    bare = own == Scheme(own.name, own.points).with_curves(own.curves if scheme.curves else ())
    unnamed = is_numbered(own.points) and len(own) == len(scheme) and set(own.points) != set(scheme.points)
    takes = bare and (unnamed or own.points == scheme.points)
    return evenly_spaced(replace(truth, scheme=scheme) if takes else truth)


def fits_from(
    source: Model | Dataset,
    name: str,
    objects: Sequence[Labelled],
    scheme: Scheme,
    start: Start,
    progress: Progress,
) -> Fits:
    """The source's shape for each object, in `scheme`, with any semilandmarks evenly spaced."""
    source = with_curve_sizes(source, scheme) if isinstance(source, Dataset) else source
    order = _point_order(source.scheme, scheme, name)
    if isinstance(source, Dataset):
        fits = match_objects(objects, source, name)
    else:
        fits = fit_objects(source, objects, start, progress)
    shapes = np.where(order[:, None] >= 0, fits.shapes[:, order], np.nan)
    return fits._replace(shapes=np.array([even_shape(shape, scheme) for shape in shapes]))


def _point_order(theirs: Scheme, ours: Scheme, name: str) -> Indices:
    """Where each of our points is among theirs: by name, or by position if either side only numbers them."""
    if set(ours.points) != set(theirs.points) and (is_numbered(ours.points) or is_numbered(theirs.points)):
        if len(ours) != len(theirs):
            raise LandfitError(f"{name} has {len(theirs)} points, but the truth has {len(ours)}.")
        return np.arange(len(ours))
    order = ours.indices_in(theirs)
    if (order < 0).all():
        raise LandfitError(f"{name} has none of the truth's points, such as {ours.points[0]!r}.")
    return order
