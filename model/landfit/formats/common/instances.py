"""Instances and samples as formats need them."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landfit.errors import ImageError
from landfit.images import image_size
from landfit.records import Box, Dataset, Instance, PointState, Sample
from landfit.video.paths import FRAME, VIDEO, frame_path

MODEL_LABELLED = "model-labelled"
"""The field `made_by` of a shape that no person has reviewed."""
ORIGINAL_NAME = "original_name"
"""The field that keeps the user's name for an image that a file has to call something else."""
CLASS_FIELD = "object_class"
"""The field that holds the class, in a dataset that has several."""
_LEAST_SIDE = 2


def frame_sample(video: Sample, number: int) -> Sample:
    """One frame of a video, with the video's fields and instances."""
    name = Path(video.name or video.image.name)
    fields = {VIDEO: name.name, **video.fields, FRAME: str(number)}
    named = name.with_name(frame_path(name, number).name).as_posix()
    return Sample(frame_path(video.image, number), video.instances, fields, named)


def unlabelled(count: int, box: Box | None = None, id: str = "") -> Instance:
    """An object whose points nobody has placed yet."""
    states = np.full(count, PointState.UNLABELLED, np.uint8)
    return Instance(np.full((count, 2), np.nan), states, np.zeros(count, bool), id, box)


def shapes_in(samples: Iterable[Sample]) -> list[Instance]:
    """The instances that have any point, as opposed to bare boxes."""
    return [each for sample in samples for each in sample.instances if each.known.any()]


def is_unreviewed(sample: Sample) -> bool:
    """Whether its shapes are a model's fits, which nobody has looked at."""
    scored = any(each.score is not None for each in sample.instances)
    return sample.fields.get("made_by", MODEL_LABELLED if scored else "") == MODEL_LABELLED


def with_fits(sample: Sample, fits: Iterable[Instance]) -> Sample:
    """The sample with a model's fits in place of its instances, and not credited to whoever made those."""
    maker = {"made_by": MODEL_LABELLED} if "made_by" in sample.fields else {}
    return replace(sample, instances=tuple(fits), fields={**sample.fields, **maker})


def confidences(instance: Instance) -> list[float | None]:
    """As they are written: None for a point that has none, and an empty list if no point has one."""
    values = np.where(instance.known, instance.confidence, np.nan).round(4)
    return [] if np.isnan(values).all() else [each if each == each else None for each in values.tolist()]


def box_of(instance: Instance) -> Box | None:
    """The instance's own box, or else the tight box of its points."""
    return instance.box or (Box.around(instance.shape) if instance.known.any() else None)


def padded_box(instance: Instance) -> Box:
    """The box with some area, even round one point: MMPose and Ultralytics drop a box that has none."""
    x, y, width, height = instance.box or Box.around(instance.shape)
    wide, high = max(width, _LEAST_SIDE), max(height, _LEAST_SIDE)
    return Box(x - (wide - width) / 2, y - (high - height) / 2, wide, high)


def object_ids(samples: Sequence[Sample]) -> list[list[str]] | None:
    """By sample, an id for every object; None if the ids only count each still image's objects."""
    taken = {(sample.image, each.id) for sample in samples for each in sample.instances if each.id}
    if not taken:
        return None
    counts = Counter[Path]()
    ids, needed = list[list[str]](), False
    for sample in samples:
        ids.append([])
        for instance in sample.instances:
            position = counts[sample.image]
            counts[sample.image] += 1
            needed |= instance.id not in ("", str(position)) or bool(instance.id and FRAME in sample.fields)
            free = (id for id in map(str, count(position)) if (sample.image, id) not in taken)
            ids[-1].append(instance.id or next(free))
            taken.add((sample.image, ids[-1][-1]))
    return ids if needed else None


def visibility(instance: Instance) -> NDArray[np.int_]:
    """The flags of COCO and YOLO: 0 for no position, 1 for occluded, 2 for visible."""
    return np.where(instance.known, instance.states.astype(int) - PointState.ABSENT, 0)


def gather(samples: Iterable[Sample], *, by_fields: bool = True) -> tuple[Sample, ...]:
    """Join the samples of one image that have equal fields; without `by_fields`, all, with the first's."""
    found: dict[object, tuple[Sample, list[Instance]]] = {}
    for sample in samples:
        key = sample.image, by_fields and frozenset(sample.fields.items())
        found.setdefault(key, (sample, []))[1].extend(sample.instances)
    return tuple(
        sample if len(instances) == len(sample.instances) else replace(sample, instances=tuple(instances))
        for sample, instances in found.values()
    )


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
