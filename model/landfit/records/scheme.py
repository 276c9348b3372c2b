"""The named, ordered points of one kind of object."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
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

    def __post_init__(self) -> None:
        if not 1 <= len(self.points) <= MAX_POINTS:
            raise LandfitError(f"A scheme has 1 to {MAX_POINTS} points; {self.name} has {len(self.points)}.")
        if len(set(self.points)) != len(self.points):
            repeated = next(name for name in self.points if self.points.count(name) > 1)
            raise LandfitError(f"Scheme {self.name} names the point {repeated!r} twice.")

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
        )
