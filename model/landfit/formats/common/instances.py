"""Building instances and samples from what files hold."""

import json
import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landfit.errors import ImageError
from landfit.images import exif_orientation, image_size
from landfit.records import MAX_COORDINATE, Box, Dataset, Instance, PointState, Sample, Shape

MODEL_LABELLED = "model-labelled"
"""The field `made_by` of a shape that no person has reviewed."""
ORIGINAL_NAME = "original_name"
"""The field that keeps the user's name for an image that a file has to call something else."""
CLASS_FIELD = "object_class"
"""The field that holds the class, in a COCO or YOLO dataset that has several."""
log = logging.getLogger(__name__)


def unlabelled(count: int, box: Box | None = None, id: str = "") -> Instance:
    """An object whose points nobody has placed yet."""
    states = np.full(count, PointState.UNLABELLED, np.uint8)
    return Instance(np.full((count, 2), np.nan), states, np.zeros(count, bool), id, box)


def instance_of(
    shape: ArrayLike,
    occluded: ArrayLike = False,
    *,
    box: Iterable[Any] | None = None,
    score: Any = None,
    id: str = "",
) -> Instance:
    """An instance from a file's values, NaN where a point is absent. A score outside 0 to 1 is ignored."""
    points = np.array(shape, dtype=np.float64).reshape(-1, 2)
    sides = Box(*map(float, box)) if box else None
    if (np.abs(points) > MAX_COORDINATE).any() or not all(
        abs(side) <= MAX_COORDINATE for side in sides or ()
    ):
        raise ValueError("a coordinate is too large")
    if sides and min(sides.width, sides.height) < 0:
        raise ValueError("a box has a negative size")
    chance = float(score) if score not in (None, "") and 0 <= float(score) <= 1 else None
    instance = Instance.from_shape(points, placed=chance is None, id=id, box=sides, score=chance)
    instance.states[instance.known & np.asarray(occluded, bool)] = PointState.OCCLUDED
    if not instance.known.any():
        instance.states[:] = PointState.UNLABELLED
    return instance


def shapes_in(samples: Iterable[Sample]) -> list[Instance]:
    """The instances that have any point, as opposed to bare boxes."""
    return [each for sample in samples for each in sample.instances if each.known.any()]


def box_of(instance: Instance) -> Box | None:
    """The instance's own box, or else the tight box of its points."""
    return instance.box or (Box.around(instance.shape) if instance.known.any() else None)


def visibility(instance: Instance) -> NDArray[np.int_]:
    """The flags of COCO and YOLO: 0 for no position, 1 for occluded, 2 for visible."""
    return np.where(instance.known, instance.states.astype(int) - PointState.ABSENT, 0)


def gather(samples: Iterable[Sample], *, by_fields: bool = True) -> tuple[Sample, ...]:
    """Join the samples of one image that have equal fields; without `by_fields`, all, with the first's."""
    found: dict[object, tuple[Sample, list[Instance]]] = {}
    for sample in samples:
        key = sample.image, by_fields and frozenset(sample.fields.items())
        found.setdefault(key, (sample, []))[1].extend(sample.instances)
    return tuple(replace(sample, instances=tuple(instances)) for sample, instances in found.values())


def without_unused_points(dataset: Dataset) -> Dataset:
    """The dataset in which a point that no shape has is not yet labelled, rather than absent."""
    used = np.zeros(len(dataset.scheme), bool)
    for instance in shapes_in(dataset):
        used |= instance.known
    order = np.where(used, np.arange(len(used)), -1)
    return dataset.with_samples(
        replace(sample, instances=tuple(each.reordered(order) for each in sample.instances))
        for sample in dataset
    )


def text_fields(values: Mapping[str, Any]) -> dict[str, str]:
    """A JSON object's values as the text of fields, without the empty ones."""
    texts = {key: v if isinstance(v, str) else json.dumps(v) for key, v in values.items() if v is not None}
    return {key: text for key, text in texts.items() if text}


def size_attributes(sample: Sample) -> dict[str, int]:
    """`width` and `height`, or nothing for an image that cannot be read: a size is never invented."""
    try:
        return dict(zip(("width", "height"), image_size(sample.image), strict=True))
    except ImageError:
        return {}


def made_upright(sample: Sample, width: Any, height: Any) -> Sample:
    """The sample in upright coordinates, given the size that its file states.

    Swapped sides on an image that EXIF turns show that the tool ignored EXIF.
    """
    actual = tuple(size_attributes(sample).values())
    stated = int(float(width or 0)), int(float(height or 0))
    if not (actual and all(stated) and sample.instances) or stated == actual:
        return sample
    orientation = exif_orientation(sample.image)
    if stated != actual[::-1] or orientation < 5:
        log.warning("%s is %d x %d, but was annotated at %d x %d.", sample.image, *actual, *stated)
        return sample

    def turn(shape: Shape) -> Shape:
        mirrored = [orientation in (6, 7), orientation in (7, 8)]
        return np.where(mirrored, np.subtract(actual, 1) - shape[:, ::-1], shape[:, ::-1])

    def turned(instance: Instance) -> Instance:
        box = instance.box and Box.around(turn(np.cumsum(np.reshape(instance.box, (2, 2)), axis=0)))
        return instance.replace(shape=turn(instance.shape), box=box)

    return replace(sample, instances=tuple(map(turned, sample.instances)))
