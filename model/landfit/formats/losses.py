"""What a format may be unable to hold. Each check gives a sentence if the dataset has any of it."""

from collections import Counter
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common import instances
from landfit.formats.common.instances import CLASS_FIELD, shapes_in
from landfit.formats.common.point_names import is_numbered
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
    rows = {
        (s.image, frozenset(item for item in s.fields.items() if item[0] != CLASS_FIELD)) for s in dataset
    }
    count = len(rows) - len({sample.image for sample in dataset})
    return _counted("Rows given the columns of their image's first row", count)


def object_ids(dataset: Dataset) -> str | None:
    return _counted("Object ids left out", sum(map(len, instances.object_ids(dataset.samples) or ())))


def validation(dataset: Dataset) -> str | None:
    """How YOLO's images to validate on were chosen, if the dataset did not choose them."""
    folders = {sample.name: sample.name.split("/")[1] for sample in dataset}
    counts = Counter(folders.values())
    if not counts["val"]:
        stand_in = "test" if counts["test"] else "training"
        return f"No image is in a validation split, so data.yaml validates on the {stand_in} images."
    if any("split" in sample.fields for sample in dataset):
        return None
    return _counted("Images set aside to validate on, as the dataset has no splits", counts["val"])


def off_image(select: Callable[[Instance, tuple[int, int]], NDArray[np.bool_]], advice: str = "") -> Loss:
    """`advice` is on reading the format's missing points, and is given if there are any."""

    def loss(dataset: Dataset) -> str | None:
        count = sum(select(each, image_size(s.image)).sum() for s in dataset for each in s.instances)
        missing = advice and (count or not all(each.known.all() for each in shapes_in(dataset)))
        said = [_counted("Points outside the image written as absent", count), advice if missing else None]
        return " ".join(filter(None, said))

    return loss


OF_BARE_POINTS = (occlusion, unlabelled, boxes, point_names, empty_images)


def _counted(what: str, count: float) -> str | None:
    return f"{what}: {count:,}." if count else None
