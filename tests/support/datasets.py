"""Small datasets on blank images, for the tests of formats and exports."""

import json

import numpy as np
from PIL import Image

from landfit.formats import Report, read_dataset
from landfit.records import Contour, Dataset, Instance, PointState, Sample, Scheme

WIDTH, HEIGHT = 200, 100
SCHEME = Scheme(
    "bug",
    ("right_eye", "left_eye", "tail"),
    parts={"eyes": (0, 1), "body": (2,)},
    contours=(Contour("outline", (0, 1, 2), True),),
    mirror_pairs=((0, 1),),
)
POINTS = [[20.25, 30.5], [120.75, 31.0], [70.0, 80.125]]
OUTPUTS = {
    "csv": "out.csv",
    "coco": "out.json",
    "yolo": "out",
    "pts": "out",
    "dlib": "out.xml",
    "cvat": "out.xml",
    "tps": "out.tps",
    "label-studio": "out.json",
    "labelme": "out",
}


def blank_image(path, shade=128):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (WIDTH, HEIGHT), shade).save(path)
    return path


def save_turned(path, stored, orientation, **options):
    """Save pixels as they are stored, with an EXIF orientation."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(path, exif=exif, **options)
    return path


def instance(points=POINTS, *, occluded=(), unlabelled=(), **details):
    made = Instance.from_shape(points, **details)
    made.states[list(occluded)] = PointState.OCCLUDED
    made.states[list(unlabelled)] = PointState.UNLABELLED
    made.shape[list(unlabelled)] = np.nan
    return made


def sample(folder, name="a.png", *instances, **fields):
    return Sample(blank_image(folder / name), instances or (instance(),), fields, name)


def dataset(*samples, scheme=SCHEME):
    return Dataset(scheme, samples)


def read_files(folder, files, name=None, **options):
    """Write the files, and read the first or the one named. Returns the dataset and the report's text.

    A file is a text, a document to be JSON, or None for a blank image.
    """
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            blank_image(folder / path)
        else:
            (folder / path).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    report = Report()
    return read_dataset(folder / (name or next(iter(files))), report=report, **options), str(report)


def points(data):
    """Every shape as a list of (x, y), with None for a point that has no position."""
    return [[None if x != x else (x, y) for x, y in shape.round(3).tolist()] for shape in shapes(data)]


def shapes(data):
    """Every shape of a dataset, in one array."""
    return np.array([each.shape for sample in data for each in sample.instances])
