"""What a format may be unable to hold. Each check gives a sentence if the dataset has any of it."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.instances import CLASS_FIELD, shapes_in
from landfit.formats.common.point_names import is_numbered
from landfit.formats.common.splits import split_of
from landfit.images import image_size
from landfit.records import Dataset, Instance, PointState

Loss: TypeAlias = Callable[[Dataset], str | None]


def occlusion(dataset: Dataset) -> str | None:
    count = sum((each.states == PointState.OCCLUDED).sum() for each in shapes_in(dataset))
    return _counted("Occluded points written as visible", count)


def unlabelled(dataset: Dataset) -> str | None:
    count = sum((each.states == PointState.UNLABELLED).sum() for each in shapes_in(dataset))
    return _counted("Points not yet labelled written as absent", count)


def fractions(dataset: Dataset) -> str | None:
    count = sum((each.shape[each.known] % 1).any(axis=1).sum() for each in shapes_in(dataset))
    return _counted("Points rounded to whole pixels", count)


def boxes(dataset: Dataset) -> str | None:
    return _counted("Boxes left out", sum(bool(each.box) for sample in dataset for each in sample.instances))


def point_names(dataset: Dataset) -> str | None:
    return None if is_numbered(dataset.scheme.points) else "Point names left out; their order is kept."


def empty_images(dataset: Dataset) -> str | None:
    count = sum(not shapes_in([sample]) for sample in dataset)
    return _counted("Images with no shape left out", count)


def empty_fields(dataset: Dataset) -> str | None:
    count = sum(bool(s.fields) and not shapes_in([s]) for s in dataset)
    return _counted("Images with no shape, whose columns are left out", count)


def shared_fields(dataset: Dataset) -> str | None:
    rows = {(s.name, frozenset(item for item in s.fields.items() if item[0] != CLASS_FIELD)) for s in dataset}
    count = len(rows) - len({sample.name for sample in dataset})
    return _counted("Rows given the columns of their image's first row", count)


def escaped_names(dataset: Dataset) -> str | None:
    count = sum(not set(sample.name).isdisjoint('&<>"') for sample in dataset)
    return _counted('Images that dlib will not find, as their names have one of & < > "', count)


def no_validation(dataset: Dataset) -> str | None:
    if any(split_of(sample.fields.get("split", "")) == "val" for sample in dataset):
        return None
    return "No image is in a validation split, so data.yaml validates on the training images."


def off_image(select: Callable[[Instance, tuple[int, int]], NDArray[np.bool_]]) -> Loss:
    def loss(dataset: Dataset) -> str | None:
        count = sum(select(each, image_size(s.image)).sum() for s in dataset for each in s.instances)
        return _counted("Points outside the image written as absent", count)

    return loss


OF_BARE_POINTS = (occlusion, unlabelled, boxes, point_names, empty_images)


def _counted(what: str, count: float) -> str | None:
    return f"{what}: {count:,}." if count else None
