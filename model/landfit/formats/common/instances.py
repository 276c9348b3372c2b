"""Building instances and samples from what files hold."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landfit.formats.common.numbers import MAX_COORDINATE
from landfit.records import Box, Dataset, Instance, PointState, Sample

MODEL_LABELLED = "model-labelled"
"""The field `made_by` of a shape that no person has reviewed."""
ORIGINAL_NAME = "original_name"
"""The field that keeps the user's name for an image that a file has to call something else."""
CLASS_FIELD = "object_class"
"""The field that holds the class, in a COCO or YOLO dataset that has several."""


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
    """An instance from a file's values, NaN where a point is absent. A score outside 0 to 1 is not ours."""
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


def box_of(instance: Instance) -> Box | None:
    """The instance's own box, or else the tight box of its points."""
    return instance.box or (Box.around(instance.shape) if instance.known.any() else None)


def visibility(instance: Instance) -> NDArray[np.int_]:
    """The flags of COCO and YOLO: 0 for no position, 1 for occluded, 2 for visible."""
    return np.where(instance.known, instance.states.astype(int) - PointState.ABSENT, 0)


def gather(samples: Iterable[Sample], *, by_fields: bool = True) -> tuple[Sample, ...]:
    """Join an image's samples that agree on every field, or else all of them, with the first's fields."""
    found: dict[object, tuple[Sample, list[Instance]]] = {}
    for sample in samples:
        key = sample.image, by_fields and frozenset(sample.fields.items())
        found.setdefault(key, (sample, []))[1].extend(sample.instances)
    return tuple(replace(sample, instances=tuple(instances)) for sample, instances in found.values())


def without_unused_points(dataset: Dataset) -> Dataset:
    """The dataset in which a point that no shape has is not yet labelled, rather than absent."""
    used = np.zeros(len(dataset.scheme), bool)
    for instance in (each for sample in dataset for each in sample.instances):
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
