"""dlib's XML: boxes with parts, in whole pixels. dlib sorts parts as text, so their numbers are padded."""

import json
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from landfit.formats.common.instances import box_of, instance_of, made_upright, size_attributes
from landfit.formats.common.paths import ImageFinder
from landfit.formats.common.point_names import point_key, scheme_of
from landfit.formats.common.table import number
from landfit.formats.common.text import add, add_fields, fields_of, read_xml, reading, render_xml
from landfit.records import Dataset, Instance, Scheme

_NAMES = "Landloop point names: "
_SIDES = ("left", "top", "width", "height")


def read(path: Path, scheme: Scheme | None) -> Dataset:
    root, finder = read_xml(path), ImageFinder(path)
    comment = root.findtext("comment", "").strip()
    if comment.startswith(_NAMES):
        names = tuple(map(str, json.JSONDecoder().raw_decode(comment, len(_NAMES))[0]))
        own, parts = Scheme.named(names), Scheme.numbered(len(names))
    else:
        own = parts = scheme_of((part.attrib["name"] for part in root.iter("part")), path)
    index = {name: point for point, name in enumerate(parts.points)}
    samples = []
    for image in root.iterfind("images/image"):
        with reading(f"{path}: the image {image.get('file', '')}"):
            boxes = (box for box in image.iterfind("box") if box.get("ignore", "0") in ("0", "false"))
            sample = finder.sample(
                image.attrib["file"], (_instance(b, index) for b in boxes), fields_of(image)
            )
            samples.append(made_upright(sample, image.get("width"), image.get("height")))
    return Dataset(own, tuple(samples))


def render(dataset: Dataset) -> str:
    root = Element("dataset")
    add(root, "name", dataset.scheme.name)
    add(root, "comment", _NAMES + json.dumps(dataset.scheme.points))
    images, digits = add(root, "images"), max(2, len(str(len(dataset.scheme) - 1)))
    for sample in dataset:
        image = add(images, "image", file=sample.name, **size_attributes(sample))
        add_fields(image, sample.fields)
        for instance in filter(box_of, sample.instances):
            left, top, width, height = map(round, box_of(instance) or ())
            box = add(image, "box", top=top, left=left, width=max(width, 1), height=max(height, 1))
            if instance.score is not None:
                box.set("detection_score", number(instance.score))
            for point in np.flatnonzero(instance.known).tolist():
                x, y = map(round, instance.shape[point].tolist())
                add(box, "part", name=f"{point:0{digits}}", x=x, y=y)
    return render_xml(root)


def _instance(box: Element, index: dict[str, int]) -> Instance:
    shape = np.full((len(index), 2), np.nan)
    for part in box.iterfind("part"):
        point = index[point_key(part.attrib["name"])]
        if not np.isnan(shape[point, 0]):
            raise ValueError(f"a box has the part {part.get('name')} twice")
        shape[point] = float(part.attrib["x"]), float(part.attrib["y"])
    return instance_of(shape, box=[box.attrib[side] for side in _SIDES], score=box.get("detection_score"))
