"""The one rule by which points find their object, in the live loop and in every reader.

A point goes to its parent, else to what it is related to, else to its group, else to the one box that holds
it, else to an object close by. No point ever replaces another: one that finds no room starts a new object.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from landfit.records import Box

Spot: TypeAlias = tuple[float, ...]
"""A point's x and y in pixels, its visibility flag and perhaps its confidence."""

_REACH = 0.5
"""How far outside a box a point may lie and still belong to it, as a share of the box's longer side."""


@dataclass(eq=False, slots=True)
class Mark:
    """Something drawn: a box, or points by name. An object is the sum of its marks."""

    id: str = ""
    points: dict[str, Spot] = field(default_factory=dict)
    box: Box | None = None
    parent: str = ""
    group: str = ""
    details: dict[str, str] = field(default_factory=dict)
    """Whatever else the file says of it."""

    def has_room(self, mark: "Mark") -> bool:
        return self.points.keys().isdisjoint(mark.points)

    def take(self, mark: "Mark") -> None:
        self.points |= mark.points
        self.box = self.box or mark.box
        self.details |= mark.details

    def bounds(self) -> Box:
        if self.box:
            return self.box
        xs, ys, *_ = zip(*self.points.values(), strict=False)
        return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


class Grouping(NamedTuple):
    objects: list[Mark]
    """Each has the id of its group, or else of its box or its first point."""
    doubts: list[str]
    """Wherever the marks allow another reading, why."""


def group_marks(marks: Sequence[Mark], relations: Iterable[tuple[str, str]] = ()) -> Grouping:
    """The objects that the marks make. `relations` are pairs of marks' ids."""
    owners, doubts, loose = _owners(marks, relations), list[str](), list[Mark]()
    found: dict[Mark, Mark] = {}
    for mark in [mark for mark in marks if mark.box] + [mark for mark in marks if not mark.box]:
        if not (owner := owners.get(mark)):
            loose.append(mark)
            continue
        if owner not in found:
            found[owner] = Mark(owner.group or owner.id, group=owner.group)
        if found[owner].has_room(mark):
            found[owner].take(mark)
        else:
            loose.append(mark)
            doubts.append(f"an object has two points labelled {_name(mark)}")
    objects = _with_boxes(list(found.values()))
    loose = _into_boxes(loose, [each for each in objects if each.box], doubts)
    objects += _beside(loose, objects, doubts)
    return Grouping(_with_unique_ids(objects), doubts)


def _owners(marks: Sequence[Mark], relations: Iterable[tuple[str, str]]) -> dict[Mark, Mark]:
    """For each mark that is tied to others, the one that stands for their object."""
    by_id = {mark.id: mark for mark in marks if mark.id}
    owners = {mark: mark for mark in marks if mark.box}
    links = defaultdict[Mark, list[Mark]](list)

    def link(pairs: Iterable[tuple[Mark | None, Mark | None]]) -> None:
        for first, second in pairs:
            if first and second and first is not second:
                links[first].append(second)
                links[second].append(first)

    def spread(starts: Iterable[Mark]) -> None:
        queue = deque(starts if links else ())
        while queue:
            mark = queue.popleft()
            for other in links.get(mark, ()):
                if other not in owners:
                    owners[other] = owners[mark]
                    queue.append(other)

    owners |= {m: box for m in marks if not m.box and (box := by_id.get(m.parent)) and box.box}
    link((mark, by_id.get(mark.parent)) for mark in marks if mark.parent and mark not in owners)
    spread(owners)
    link((by_id.get(first), by_id.get(second)) for first, second in relations)
    spread(owners)
    groups = {mark.group: mark for mark in reversed(marks) if mark.box}
    owners |= {m: groups.setdefault(m.group, m) for m in marks if m.group and m not in owners}
    spread(owners)
    for mark in links:
        if mark not in owners:
            owners[mark] = mark
            spread([mark])
    return owners


def _with_boxes(objects: list[Mark]) -> list[Mark]:
    """Give each object that has no box the one that holds most of its points, as when a box is redrawn."""
    boxes, joined = [each for each in objects if each.box], set[Mark]()
    pairs = [
        (-share, _off_centre(box, each), each, box)
        for each in objects
        if not each.box
        for box in boxes
        if not (box.group and box.points) and (share := _share_held(box, each)) >= 0.5
    ]
    named = set[Mark]()
    for *_, each, box in sorted(pairs, key=lambda pair: pair[:2]):
        if each not in joined and box.has_room(each) and not (each.group and box in named):
            box.take(each)
            joined.add(each)
            if each.group:
                box.id = box.group = each.group
                named.add(box)
    return [each for each in objects if each not in joined]


def _into_boxes(marks: list[Mark], boxes: list[Mark], doubts: list[str]) -> list[Mark]:
    """Put marks into the boxes that hold them, and return the rest."""
    if not boxes:
        return marks
    holders = {mark: [box for box in boxes if _share_held(box, mark) >= 0.5] for mark in marks}
    waiting, before = sorted(filter(holders.get, marks), key=lambda mark: len(holders[mark])), 0
    while len(waiting) != before:  # Each point that is settled may leave another with one choice.
        before = len(waiting)
        waiting = [mark for mark in waiting if not _take_if_alone(holders[mark], mark)]
    for mark in waiting:
        if any(box.has_room(mark) for box in holders[mark]):
            doubts.append(f"a point labelled {_name(mark)} lies in several boxes, and is tied to none")
        else:
            doubts.append(f"an object has two points labelled {_name(mark)}")
    rest = set(_join((_off_centre(box, mark), mark, box) for mark in waiting for box in holders[mark]))
    return [mark for mark in marks if not holders[mark] or mark in rest]


def _take_if_alone(boxes: list[Mark], mark: Mark) -> bool:
    free = [box for box in boxes if box.has_room(mark)]
    if len(free) == 1:
        free[0].take(mark)
    return len(free) == 1


def _beside(marks: list[Mark], objects: list[Mark], doubts: list[str]) -> list[Mark]:
    """Add marks to the objects within reach that lack them, and return new objects for the others."""
    if not marks:
        return []
    reach = _REACH if any(each.box for each in objects) else math.inf
    bounds = {each: each.bounds() for each in objects}
    pairs = [
        (gap, mark, each)
        for mark in marks
        for each, box in bounds.items()
        if each.has_room(mark) and (gap := _gap(box, mark)) <= reach * max(box.width, box.height, 1)
    ]
    near = dict.fromkeys(mark for _, mark, _ in pairs)
    new = _new_objects([mark for mark in marks if mark not in near], doubts)
    pairs += _pairs(near, new)
    return new + _new_objects(_join(pairs), doubts)


def _new_objects(marks: list[Mark], doubts: list[str]) -> list[Mark]:
    """As few objects as can hold the marks: one for each use of the commonest name."""
    if not marks:
        return []
    counts = Counter(name for mark in marks for name in mark.points)
    ((name, count),) = counts.most_common(1)
    if count == 1:
        whole = Mark(marks[0].id)
        for mark in marks:
            whole.take(mark)
        return [whole]
    if len(counts) > 1:
        doubts.append(f"{count} points are labelled {name}; each object needs a box and each point a label")
    objects = [
        Mark(mark.id, dict(mark.points), details=dict(mark.details)) for mark in marks if name in mark.points
    ]
    rest = _join(_pairs([mark for mark in marks if name not in mark.points], objects))
    return objects + _new_objects(rest, doubts)


def _pairs(marks: Iterable[Mark], objects: list[Mark]) -> list[tuple[float, Mark, Mark]]:
    bounds = {each: each.bounds() for each in objects}
    return [(_gap(box, mark), mark, each) for mark in marks for each, box in bounds.items()]


def _join(pairs: Iterable[tuple[float, Mark, Mark]]) -> list[Mark]:
    """Add marks to objects, the nearest pairs first. Returns the marks that found no room."""
    placed: dict[Mark, bool] = {}
    for _, mark, each in sorted(pairs, key=lambda pair: pair[0]):
        if not placed.setdefault(mark, False) and each.has_room(mark):
            each.take(mark)
            placed[mark] = True
    return [mark for mark, done in placed.items() if not done]


def _with_unique_ids(objects: list[Mark]) -> list[Mark]:
    """An image's only object is `0`, as a fit is, unless its box or its group names it."""
    if len(objects) == 1 and not (objects[0].box or objects[0].group):
        objects[0].id = ""
    taken = set[str]()
    for position, each in sorted(enumerate(objects), key=lambda item: not item[1].group):
        each.id = each.id or str(position)
        while each.id in taken:
            each.id += "+"
        taken.add(each.id)
    return objects


def _share_held(box: Mark, mark: Mark) -> float:
    left, top, width, height = box.bounds()
    held = sum(left <= x <= left + width and top <= y <= top + height for x, y, *_ in mark.points.values())
    return held / len(mark.points)


def _off_centre(box: Mark, mark: Mark) -> float:
    """The distance between their centres, as a share of the box's size."""
    (x, y, width, height), inner = box.bounds(), mark.bounds()
    apart = math.hypot(inner.x + inner.width / 2 - x - width / 2, inner.y + inner.height / 2 - y - height / 2)
    return apart / max(width, height, 1)


def _gap(box: Box, mark: Mark) -> float:
    """From the box's edge to the mark's nearest point."""
    return min(
        math.hypot(max(box.x - x, x - box.x - box.width, 0), max(box.y - y, y - box.y - box.height, 0))
        for x, y, *_ in mark.points.values()
    )


def _name(mark: Mark) -> str:
    return next(iter(mark.points))
