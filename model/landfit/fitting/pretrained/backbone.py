"""Running the frozen backbone on a view of an image."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from landfit.errors import WeightsError
from landfit.fitting.geometry import Pose, as_complex, as_points
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.pretrained.weights import graph_file
from landfit.records import Complexes, Floats, Pixels, Shape

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

CELL = 14  # A cell's side in the network's pixels.
CHANNELS = 4 * 384
LEVELS = 8  # Features have unit variance, and are rounded to this many levels a unit.
FILL = 0.78  # The share of a close view's width or height that the object's points take.
BEND_REACH = 6.0  # In cells: about half an object.
OUTSIDE = (124, 116, 104)  # The colour beyond an image's edge: the mean of the backbone's training images.

Features: TypeAlias = NDArray[np.int8]
"""(rows, columns, CHANNELS)."""


class View(NamedTuple):
    """A grid of cells laid over an image. Places in it are measured in cells from its middle."""

    pose: Pose
    rows: int
    columns: int
    mirrored: bool = False
    bend: tuple[complex, ...] = ()
    """For training: the coefficients of a smooth deformation, such as a turn in depth makes."""

    def to_image(self, points: Shape | Floats) -> Shape:
        places = as_complex(np.asarray(points, float))
        places = places + self._bending(places)
        return self.pose.apply(as_points(-places.conj() if self.mirrored else places))

    def from_image(self, points: Shape) -> Shape:
        bent = as_complex(self.pose.undo(points))
        places = bent = -bent.conj() if self.mirrored else bent
        for _ in range(12 if self.bend else 0):
            places = bent - self._bending(places)
        return as_points(places)

    def _bending(self, places: Complexes) -> Complexes | float:
        if not self.bend:
            return 0
        # Bounded, so that the deformation can be inverted everywhere.
        z = places * (BEND_REACH**2 + abs(places) ** 2 / 2) ** -0.5
        return np.asarray(
            BEND_REACH * (np.stack([z.conj(), z * z, z * z.conj(), z.conj() ** 2], -1) @ self.bend)
        )

    @property
    def reach(self) -> float:
        """The size of the object in a close view, in the image's pixels."""
        return float(FILL * self.pose.scale * (self.rows * self.columns) ** 0.5)

    def rounded(self) -> "View":
        """With a coarse pose, so that a small change of the mean shape finds its views in the cache."""
        log = np.round(np.log(self.pose.turn), 1)
        step = np.exp(log.real) / 2
        return self._replace(
            pose=Pose(complex(np.exp(log)), complex(np.round(self.pose.shift / step) * step))
        )

    def pixels(self, pyramid: Pyramid) -> Pixels:
        # Places are computed for a ring of cells more than the view has, and interpolated between.
        rows, columns = self.rows + 2, self.columns + 2
        unit = Pose(self.pose.scale / CELL, 0)
        frame = pyramid.frame(unit, colour=True)
        x, y = unit.undo(self.to_image(cell_centres(rows, columns))).T
        coarse = as_points(frame.origin + x * frame.across + y * frame.down).reshape(rows, columns, 2)
        places = cv2.resize(coarse.astype(np.float32), None, fx=CELL, fy=CELL)[CELL:-CELL, CELL:-CELL]
        pixels = cv2.remap(frame.source, places, None, cv2.INTER_LINEAR, borderValue=OUTSIDE)  # type: ignore[call-overload]
        return np.asarray(pixels, np.uint8)

    def features(self, pyramid: Pyramid) -> Features:
        pixels = self.pixels(pyramid)
        patches = pixels.reshape(self.rows, CELL, self.columns, -1).swapaxes(1, 2).astype(np.float32)
        inputs = {"rows": _resampling(self.rows), "columns": _resampling(self.columns)}
        (found,) = _session().run(None, inputs | {"patches": patches.reshape(1, -1, 3 * CELL**2)})
        rounded = np.rint(found[0, 1:] * LEVELS).clip(-127, 127)
        return np.asarray(rounded, np.int8).reshape(self.rows, self.columns, CHANNELS)


@cache
def cell_centres(rows: int, columns: int) -> Floats:
    """(rows * columns, 2), row after row."""
    across, down = (np.arange(count, dtype=np.float32) - (count - 1) / 2 for count in (columns, rows))
    return np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)


@cache
def _resampling(count: int) -> Floats:
    side = _session().get_inputs()[-1].shape[-1]
    identity = np.eye(side, dtype=np.float32)
    return np.asarray(cv2.resize(identity, (side, count), interpolation=cv2.INTER_CUBIC), np.float32)


@cache
def _session() -> "InferenceSession":
    """It has no threads of its own: ours span images and views, and it then survives a fork."""
    import onnxruntime  # Easy images never load it.

    options, graph = onnxruntime.SessionOptions(), graph_file()
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no common class.
        raise WeightsError(f"{graph} is damaged; delete it, and it will be built again.") from error
