"""dlib's ensemble of regression trees, tuned for small training sets."""

import math
from pathlib import Path
from typing import Any

import dlib
import numpy as np

from benchmarks.cases import truth
from landfit import Box, Dataset, load_image
from landfit.records import Pixels, Shape

SETTINGS = {
    "tree_depth": 3,
    "cascade_depth": 12,
    "nu": 0.05,
    "oversampling_amount": 5,
    "feature_pool_region_padding": 0.1,
    "num_threads": 0,
}
BOXES = 1200
"""Each shape is given in enough jittered boxes to make this many, and in two at least."""
JITTER = 0.05


def train(rows: Dataset) -> Any:
    images, shapes = [load_image(row.image) for row in rows], [truth(row) for row in rows]
    if (order := rows.scheme.mirror_order) is not None:
        shapes += [
            (image.shape[1] - 1, 0) + shape[order] * (-1, 1)
            for image, shape in zip(images, shapes, strict=True)
        ]
        images += [np.ascontiguousarray(image[:, ::-1]) for image in images]
    random, copies = np.random.default_rng(0), max(2, math.ceil(BOXES / len(shapes)))
    objects = []
    for shape in shapes:
        points = dlib.points([dlib.point(x, y) for x, y in np.rint(shape).astype(int).tolist()])
        boxes = [_rectangle(_jittered(Box.around(shape), random)) for _ in range(copies)]
        objects.append([dlib.full_object_detection(each, points) for each in boxes])
    options = dlib.shape_predictor_training_options()
    for name, value in SETTINGS.items():
        setattr(options, name, value)
    return dlib.train_shape_predictor(images, objects, options)


def load(path: Path) -> Any:
    return dlib.shape_predictor(str(path))


def fit(predictor: Any, image: Pixels, box: Box) -> Shape:
    return np.array([(point.x, point.y) for point in predictor(image, _rectangle(box)).parts()], np.float64)


def detect_and_fit(predictor: Any, files: list[Path], detector: Any) -> None:
    for file in files:
        image = dlib.load_grayscale_image(str(file))
        for face in detector(image):
            predictor(image, face)


def _jittered(box: Box, random: np.random.Generator) -> Box:
    """A square like the test rows' boxes."""
    side = math.sqrt(box.width * box.height)
    across, down, grown = random.normal(0, JITTER * side, 3).tolist()
    side += grown
    return Box(box.x + across + (box.width - side) / 2, box.y + down + (box.height - side) / 2, side, side)


def _rectangle(box: Box) -> Any:
    return dlib.rectangle(round(box.x), round(box.y), round(box.x + box.width), round(box.y + box.height))
