"""The names and units on which the two directions agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

BOX_LABEL = "object"
OCCLUDED = "occluded"
"""The value of the per-region choice."""

Region: TypeAlias = Mapping[str, Any]
Size: TypeAlias = tuple[int, int]
Point: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Tags:
    """The names of the labelling config's tags."""

    image: str = "image"
    keypoints: str = "kp"
    occluded: str = "occluded"
    """Empty when the config has no such tag."""
    box: str = "box"
    vectors: bool = False
    """Whether contours are sent as the VectorLabels tags of `vector_groups`."""


DEFAULT_TAGS = Tags()


def on_image(place: Sequence[float]) -> dict[str, float]:
    """The nearest place inside the image, in percent."""
    return {"x": min(max(place[0], 0.0), 100.0), "y": min(max(place[1], 0.0), 100.0)}
