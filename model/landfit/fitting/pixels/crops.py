"""The part of each image that training needs."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from landfit.fitting.geometry import Pose, detail, extent, middle
from landfit.fitting.pixels.cache import cached
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.records import Box, Floats, Labelled, Mask, Pixels, Shape

CACHE_VERSION = 2
SCENE_HEADER = struct.Struct("<dI")
"""An entry in the cache is the scene's step and width, then the crop's pixels and the scene's."""
CROP_SIZE = 200
"""A crop is the finest octave in which the object's extent is at most this many pixels, times root two."""
MARGIN = 0.6  # The surroundings kept on each side, as a share of the extent.
SCENE_SIDE = 224  # The longer side of a `Scene`, in pixels.
ACCEPTED_WEIGHT = 0.15
"""Of a point that a person only accepted, against one that they placed. It repeats an earlier model's errors,
but its image adds variety."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A small copy of a whole image, from which the locator learns what is not the object."""

    pixels: Pixels
    objects: tuple[Shape, ...]
    """Every labelled shape, in these pixels."""


@dataclass(frozen=True, eq=False)
class Crop:
    """One labelled object with its surroundings."""

    pyramid: Pyramid
    shape: Shape
    """In the image's pixels. By the time that a method sees it, missing points have been estimated."""
    known: Mask
    """Which points were labelled, and not estimated."""
    placed: Mask
    """Which points a person placed."""
    scene: Scene
    box: Box | None = None
    """The box that came with the shape."""

    @property
    def weights(self) -> Floats:
        return label_weights(self.known, self.placed)

    def mirrored(self) -> "Crop":
        """With x reversed, and each point under its own name."""
        box = self.box and self.box._replace(x=-self.box.x - self.box.width)
        pyramid = self.pyramid.transformed(np.diag([-1.0, 1.0]))
        return replace(self, pyramid=pyramid, shape=self.shape * (-1, 1), box=box)


def label_weights(known: Mask, placed: Mask) -> Floats:
    """Each point's weight in training. An accepted fit mostly repeats what a model already knew."""
    return np.asarray(known * np.where(placed, 1, ACCEPTED_WEIGHT), np.float32)


def completed(crops: Sequence[Crop], shapes: ShapeModel) -> list[Crop]:
    """With their missing points estimated."""
    return [replace(crop, shape=shapes.completed(crop.shape)) for crop in crops]


def cut_crop(labelled: Labelled, cache: Path | None) -> Crop:
    image, label = labelled.sample.image, labelled.instance
    shape, size = label.shape, extent(label.shape)
    step = 2 ** max(0, round(math.log2(size / (CROP_SIZE * detail(shape)))))
    half = np.nanmax(shape, axis=0) - middle(shape) + MARGIN * size
    left, top = np.floor((middle(shape) - half) / step).astype(int).tolist()
    width, height = np.ceil(2 * half / step + 2).astype(int).tolist()
    region = (step, left, top, width, height)
    content = bytearray(cached(cache, image, (CACHE_VERSION, region), lambda: _cut(image, region)))
    scene_step, scene_width = SCENE_HEADER.unpack_from(content)
    pixels, scene = np.split(np.frombuffer(content, np.uint8, offset=SCENE_HEADER.size), [width * height])
    pixels, scene = pixels.reshape(height, width), scene.reshape(-1, scene_width)
    frame = _reduction(step).moved(1, complex(left, top))
    box = label.box and Box(*frame.undo(np.array([label.box[:2]]))[0], *np.divide(label.box[2:], step))
    return Crop(
        Pyramid.of(pixels),
        frame.undo(shape),
        np.isfinite(shape[:, 0]),
        label.placed,
        Scene(scene, tuple(_reduction(scene_step).undo(other.shape) for other in labelled.sample.instances)),
        box,
    )


def _reduction(step: float) -> Pose:
    return Pose(step, (step - 1) / 2 * (1 + 1j))


def _cut(image: Path, region: tuple[int, int, int, int, int]) -> bytes:
    pyramid = Pyramid.of(image)
    step, *window = region
    scene_step = max(pyramid.width, pyramid.height) / SCENE_SIDE
    scene_size = (math.ceil(side / scene_step) for side in (pyramid.width, pyramid.height))
    scene = pyramid.warp(_reduction(scene_step), 0, 0, *scene_size)
    header = SCENE_HEADER.pack(scene_step, scene.shape[1])
    return header + pyramid.warp(_reduction(step), *window).tobytes() + scene.tobytes()
