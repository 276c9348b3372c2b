"""The named, ordered points of one kind of object."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from landfit.errors import LandfitError

MAX_POINTS = 2000


class Contour(NamedTuple):
    """A line through points, given by their indices."""

    name: str
    points: tuple[int, ...]
    closed: bool = False


class Curve(NamedTuple):
    """A line of semilandmarks with points of its own, which follow the landmarks, as in a TPS file."""

    name: str
    size: int
    closed: bool = False


@dataclass(frozen=True)
class Scheme:
    """Point names and how the points relate. Every integer is an index into `points`."""

    name: str
    points: tuple[str, ...]
    parts: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False)
    contours: tuple[Contour, ...] = ()
    mirror_pairs: tuple[tuple[int, int], ...] = ()
    normaliser: tuple[int, int] | None = None
    """The pair whose distance normalises errors."""
    template: tuple[tuple[float, float], ...] | None = None
    """A typical shape inside the unit square."""
    semilandmarks: tuple[str, ...] = ()
    """The contours whose inner points only trace a line. The ends, or a closed one's start, are fixed."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.points) <= MAX_POINTS:
            raise LandfitError(f"A scheme has 1 to {MAX_POINTS} points; {self.name} has {len(self.points)}.")
        if len(set(self.points)) != len(self.points):
            repeated = next(name for name in self.points if self.points.count(name) > 1)
            raise LandfitError(f"Scheme {self.name} names the point {repeated!r} twice.")
        if unknown := sorted(set(self.semilandmarks) - {contour.name for contour in self.contours}):
            raise LandfitError(f"semilandmarks names {unknown[0]!r}, which is not a contour.")
        for name, points, closed in self.curves:
            if shared := [
                point for point in points[1 : None if closed else -1] if self._curves_at[point] > 1
            ]:
                raise LandfitError(
                    f"{self.points[shared[0]]!r} slides along {name}, so it can't be on another curve too."
                )

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def named(cls, points: Iterable[str]) -> Self:
        """The scheme of a dataset that names its points, and says no more of them."""
        names = tuple(points)
        return cls(f"points{len(names)}", names)

    @classmethod
    def numbered(cls, count: int) -> Self:
        """The scheme of a dataset that does not name its points."""
        return cls(f"points{count}", tuple(str(index) for index in range(min(count, MAX_POINTS + 1))))

    @classmethod
    def traced(cls, landmarks: Sequence[str], curves: Sequence[Curve], *, numbered: bool = False) -> Self:
        """Landmarks, then curves whose points are `rim_1`, `rim_2` and so on, unless all are `numbered`."""
        if (count := len(landmarks) + sum(curve.size for curve in curves)) > MAX_POINTS:
            raise LandfitError(f"A scheme has 1 to {MAX_POINTS} points; with its curves, this has {count}.")
        names, contours = list(landmarks), []
        for name, size, closed in curves:
            contours.append(Contour(name, tuple(range(len(names), len(names) + size)), closed))
            names += (f"{name}_{number}" for number in range(1, size + 1))
        return (cls.numbered(count) if numbered else cls.named(names)).with_curves(contours)

    def with_curves(self, curves: Sequence[Contour]) -> Self:
        """The scheme with more contours, whose inner points are semilandmarks."""
        names = (*self.semilandmarks, *(curve.name for curve in curves))
        return replace(self, contours=(*self.contours, *curves), semilandmarks=names)

    @cached_property
    def curves(self) -> tuple[Contour, ...]:
        """The contours of semilandmarks."""
        return tuple(contour for contour in self.contours if contour.name in self.semilandmarks)

    @cached_property
    def appended_curves(self) -> tuple[Curve, ...]:
        """The curves that have the last points to themselves, in order."""
        by_end, end, found = {curve.points[-1]: curve for curve in self.curves}, len(self), list[Curve]()
        while curve := by_end.get(end - 1):
            run = range(end - len(curve.points), end)
            if curve.points != tuple(run) or any(self._curves_at[point] > 1 for point in run):
                break
            found.append(Curve(curve.name, len(run), curve.closed))
            end = run.start
        return tuple(reversed(found))

    @cached_property
    def landmark_count(self) -> int:
        """How many points come before the `appended_curves`."""
        return len(self) - sum(curve.size for curve in self.appended_curves)

    @cached_property
    def _curves_at(self) -> Counter[int]:
        return Counter(point for curve in self.curves for point in curve.points)

    @property
    def mirror_order(self) -> NDArray[np.intp] | None:
        """For each point, its counterpart in a mirrored image; None when the scheme has no mirror pairs."""
        if not self.mirror_pairs:
            return None
        order = np.arange(len(self))
        left, right = np.array(self.mirror_pairs).T
        order[left], order[right] = right, left
        return order

    def indices_in(self, other: "Scheme") -> NDArray[np.intp]:
        """For each of our points, the index of the point of that name in `other`, or -1."""
        index = {name: position for position, name in enumerate(other.points)}
        return np.array([index.get(name, -1) for name in self.points], dtype=np.intp)

    def to_json(self) -> dict[str, Any]:
        """Plain data for model files and the ledger; `from_json` reads it."""
        return {
            "name": self.name,
            "points": self.points,
            "parts": dict(self.parts),
            "contours": self.contours,
            "mirror_pairs": self.mirror_pairs,
            "normaliser": self.normaliser,
            "template": self.template,
            # A ledger knows a scheme by this text, so one with no curves has no such key.
            **({"semilandmarks": self.semilandmarks} if self.semilandmarks else {}),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        def pairs(rows: Sequence[Sequence[Any]]) -> tuple[tuple[Any, Any], ...]:
            return tuple((first, second) for first, second in rows)

        return cls(
            data["name"],
            tuple(data["points"]),
            {name: tuple(points) for name, points in data["parts"].items()},
            tuple(Contour(name, tuple(points), closed) for name, points, closed in data["contours"]),
            pairs(data["mirror_pairs"]),
            data["normaliser"] and pairs([data["normaliser"]])[0],
            data["template"] and pairs(data["template"]),
            tuple(data.get("semilandmarks", ())),
        )
