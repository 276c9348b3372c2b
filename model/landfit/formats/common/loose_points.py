"""Files in which points are drawn one by one, each with a label, as in Label Studio and CVAT."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble, refusal
from landfit.formats.common.coordinates import Convention
from landfit.formats.common.grouping import Mark, group_marks
from landfit.formats.common.point_names import is_numbered
from landfit.records import Dataset, Scheme

KIND, SCORE = "landloop_kind", "instance_score"
"""The keys of an object's class and score among its marks' details. Any others become fields."""
CONFIDENCE = "confidence"
"""The key of a point's confidence, in a CVAT attribute or a region's `meta`."""


class Named(NamedTuple):
    """A record whose points are in an order of its own."""

    record: Record
    names: tuple[str, ...] = ()


def in_click_order(labels: Iterable[str], scheme: Scheme | None) -> bool:
    """Whether only their order tells the points apart, as all have one label and no scheme knows it."""
    first = None
    for label in labels:
        if label != (first := label if first is None else first):
            return False
    return first is not None and first not in (scheme.points if scheme else ())


def objects_of(
    marks: Sequence[Mark], relations: Iterable[tuple[str, str]] = (), *, by_order: bool = False
) -> list[Mark]:
    """The marks' objects, if there is one way to read them. `by_order` numbers each object's points."""
    if by_order:
        label = next((name for mark in marks for name in mark.points), "")
        for position, mark in enumerate(marks):
            mark.points = {f"{position:09}": spot for spot in mark.points.values()}
    objects, doubts = group_marks(marks, relations)
    if doubts and by_order:
        raise ValueError(f"a point labelled {label} lies in several boxes, and is tied to none")
    if doubts:
        raise ValueError(doubts[0])
    for each in objects if by_order else ():
        names = map(str, range(len(each.points))) if len(each.points) > 1 else [label]
        each.points = dict(zip(names, (spot for _, spot in sorted(each.points.items())), strict=False))
    return objects


def named_records(image: Record, objects: Sequence[Mark]) -> Iterator[Named]:
    """A record for each of an image's objects, or the image's own if it has none."""
    if not objects:
        yield Named(image)
    for each in objects:
        fields = dict(each.details)
        kind, score = fields.pop(KIND, ""), fields.pop(SCORE, None)
        width = max(map(len, each.points.values()), default=3)
        spots = [(*spot, np.nan)[:width] for spot in each.points.values()]
        points = np.array(spots, np.float64).reshape(-1, width)
        record = image._replace(
            fields={**image.fields, **fields}, points=points, box=each.box, kind=kind, score=score, id=each.id
        )
        yield Named(record, tuple(map(sys.intern, each.points)))


def assemble_named(
    file: AnnotationFile,
    named: Sequence[Named],
    convention: Convention,
    declared: Sequence[str] = (),
    *,
    by_order: bool = False,
    unplaced: Iterable[str] = (),
) -> Dataset:
    """The dataset whose points are the declared ones, and then the others as the fullest shapes have them.

    `unplaced` are labels that the file uses, though perhaps never with a position.
    """
    orders = sorted(dict.fromkeys(each.names for each in named), key=len, reverse=True)
    if by_order and len(orders[0] if orders else ()) > 1:
        dataset = assemble(file, (each.record for each in named), None, convention)
        label = next((names for names in orders if len(names) == 1 == len(dataset.scheme)), None)
        return Dataset(Scheme.named(label), dataset.samples) if label else dataset
    names = list(dict.fromkeys([*declared, *(name for order in orders for name in order), *unplaced]))
    if not names:
        raise refusal(file)
    if not declared and is_numbered(by_number := sorted(names, key=lambda name: (len(name), name))):
        names = by_number
    scheme, position = Scheme.named(names), {name: point for point, name in enumerate(names)}
    rows = {order: [position[name] for name in order] for order in orders if order != scheme.points}

    def in_order(record: Record, order: tuple[str, ...]) -> Record:
        if record.points is None or order not in rows:
            return record
        points = np.full((len(names), record.points.shape[1]), np.nan)
        points[rows[order]] = record.points
        return record._replace(points=points)

    return assemble(file, (in_order(*each) for each in named), scheme, convention)
