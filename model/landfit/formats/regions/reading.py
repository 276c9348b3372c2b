"""From regions to instances, with whatever an annotator added, moved or deleted."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from landfit.formats.common.coordinates import OCCLUDED
from landfit.formats.common.grouping import Mark, group_marks
from landfit.formats.common.instances import unlabelled
from landfit.formats.common.text import reading
from landfit.formats.regions.marks import read_marks
from landfit.formats.regions.tags import DEFAULT_TAGS, Region, Tags
from landfit.records import Instance, PointState, Scheme, Size


class Result(NamedTuple):
    """All that a `result` holds."""

    instances: tuple[Instance, ...]
    doubts: list[str]
    """Wherever the points could be grouped in another way, why."""
    unread: Counter[str]
    """What is in no instance, by kind."""


def from_regions(
    regions: Iterable[Region],
    scheme: Scheme,
    size: Size | None = None,
    *,
    tags: Tags = DEFAULT_TAGS,
) -> tuple[Instance, ...]:
    """The instances in a `result`, in either layout. A point with no region is absent."""
    return read_regions(regions, scheme, size, tags=tags).instances


def read_regions(
    regions: Iterable[Region],
    scheme: Scheme,
    size: Size | None = None,
    *,
    tags: Tags = DEFAULT_TAGS,
) -> Result:
    """As `from_regions`, with an account of what was doubtful or could not be read."""
    index = {name: point for point, name in enumerate(scheme.points)}
    with reading("A region"):
        marks, relations, unread = read_marks(list(regions), scheme, size, tags)
    for mark in (mark for mark in marks if not mark.points.keys() <= index.keys()):
        for name in mark.points.keys() - index.keys():
            unread[f"Points left out, as {scheme.name} lacks them"] += 1
            del mark.points[name]
    objects, doubts = group_marks([mark for mark in marks if mark.points or mark.box], relations)
    return Result(tuple(_instance(each, index) for each in objects), doubts, unread)


def _instance(found: Mark, index: dict[str, int]) -> Instance:
    if not found.points:
        return unlabelled(len(index), found.box, found.id)
    values = np.full((len(index), 3), np.nan)
    values[[index[name] for name in found.points]] = list(found.points.values())
    instance = Instance.from_shape(values[:, :2], id=found.id, box=found.box)
    instance.states[values[:, 2] == OCCLUDED] = PointState.OCCLUDED
    return instance
