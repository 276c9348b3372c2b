"""The methods that refine a rough shape, and the protocol that they follow.

A method is a module here, listed in `_MODULES`, with these names:

    Level         a `fitting.storage.stored` record that follows the `Level` protocol
    SIZES         the object's extent in pixels at each level, coarse to fine
    ROUGH_LEVELS  optional: how many of the first levels the initialiser makes needless

Training makes one level for each size, and the fitter runs them in turn. The shape model, the locator, the
initialiser, pins, second tries, the score and the model file are shared, so a method needs no code for them.
Several threads use a level at once.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from numpy.typing import NDArray

from landfit.errors import LandfitError
from landfit.fitting.pixels.crops import Crop
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Doubles, Shape

_MODULES = {"aom": "aom", "aom-holistic": "holistic", "aam": "aam", "clm": "clm", "stasm": "stasm"}
METHODS = tuple(_MODULES)


class Refinement(NamedTuple):
    shape: Shape
    """In the image's pixels, with every point finite."""
    misfit: Doubles
    """For each point, how badly the image matches there: about 1 on a good fit, and larger on a bad one."""
    blend: float = 1.0
    """The last level's share in the final shape; the initialiser's shape has the rest."""


class Level(Protocol):
    """A method at one resolution. Shapes have at least two points, which may be collinear."""

    @classmethod
    def train(cls, crops: Sequence[Crop], shapes: ShapeModel, size: float) -> Self:
        """Learn from one crop or more, mirrored copies included.

        `shapes.framed(crop.shape, size)` gives the pose from the frame, where the mean shape is
        `shapes.mean * size`, to `crop.pyramid`; `pyramid.warp` reads it.
        """

    def refine(self, pyramid: Pyramid, start: Shape, shapes: ShapeModel) -> Refinement:
        """Improve `start`. The fitter applies any pins afterwards."""


@runtime_checkable
class Adaptable(Protocol):
    """A level that can specialise in a person or a subset. Other levels serve unchanged."""

    @property
    def size(self) -> float: ...

    def summarise(self, crops: Sequence[Crop], shapes: ShapeModel) -> NDArray[Any]:
        """A small record of the crops' appearance, which later models of this method can use too."""

    def adapted(self, summary: NDArray[Any], count: int) -> Self:
        """This level, specialised by the summary of `count` crops."""


class Method(NamedTuple):
    sizes: tuple[float, ...]
    level: type[Level]
    rough_levels: int


def load_method(name: str) -> Method:
    if name not in _MODULES:
        raise LandfitError(f"There is no method {name!r}; choose from {', '.join(METHODS)}.")
    module = import_module(f"{__name__}.{_MODULES[name]}")
    return Method(module.SIZES, module.Level, getattr(module, "ROUGH_LEVELS", 0))
