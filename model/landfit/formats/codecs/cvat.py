"""CVAT for images 1.1: a skeleton for each object, with `occluded` and `outside` on its points."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from landfit.formats.common.instances import gather, instance_of, made_upright, shapes_in
from landfit.formats.common.paths import ImageFinder
from landfit.formats.common.point_names import choose_kind, edges, point_key, scheme_of
from landfit.formats.common.splits import split_of
from landfit.formats.common.table import number
from landfit.formats.common.text import add, add_fields, fault, fields_of, read_xml, reading, render_xml
from landfit.images import image_size
from landfit.records import Dataset, Instance, PointState, Sample, Scheme

_SCORE = "instance_score"


def read(path: Path, scheme: Scheme | None) -> Dataset:
    root, finder = read_xml(path), ImageFinder(path)
    if root.find("track") is not None:
        raise fault(path, None, 'it holds video tracks; export it as "CVAT for images"')
    tag = "points" if not root.findall(".//skeleton") and root.findall("image/points") else "skeleton"
    kinds = _point_names(root, tag, path)
    names = choose_kind(kinds, scheme, path)
    index = {point_key(name): point for point, name in enumerate(names)}
    samples = list[Sample]()
    for image in root.iterfind("image"):
        with reading(f"{path}: the image {image.get('name', '')}"):
            split = split_of(image.get("subset", ""))
            empty = finder.sample(image.attrib["name"], (), {"split": split} if split else {})
            found = []
            for shape in image.iterfind(tag):
                if kinds.get(shape.attrib["label"]) == names:
                    fields = {**empty.fields, **fields_of(shape)}
                    instance = _instance(shape, index, fields.pop(_SCORE, None))
                    found.append(replace(empty, instances=(instance,), fields=fields))
            samples += (
                made_upright(s, image.get("width"), image.get("height")) for s in gather(found or [empty])
            )
    return Dataset(Scheme.named(names), tuple(samples))


def render(dataset: Dataset) -> str:
    scheme = dataset.scheme
    root = Element("annotations")
    add(root, "version", "1.1")
    task = add(add(root, "meta"), "task")
    add(task, "mode", "annotation")
    labels = add(task, "labels")
    images: dict[str, Element] = {}
    for sample in dataset:
        if sample.name not in images:
            width, height = image_size(sample.image)
            images[sample.name] = add(
                root, "image", id=len(images), name=sample.name, width=width, height=height
            )
        for instance in shapes_in([sample]):
            skeleton = add(images[sample.name], "skeleton", label=scheme.name, source="file", z_order=0)
            places = np.nan_to_num(instance.shape).tolist()
            for name, (x, y), state in zip(scheme.points, places, instance.states.tolist(), strict=True):
                flags = {
                    "outside": int(state < PointState.OCCLUDED),
                    "occluded": int(state == PointState.OCCLUDED),
                }
                add(skeleton, "points", label=name, source="file", **flags, points=f"{number(x)},{number(y)}")
            add_fields(skeleton, sample.fields)
            add_fields(skeleton, {} if instance.score is None else {_SCORE: number(instance.score)})
    _declare(labels, scheme, sorted({each.attrib["name"] for each in root.iter("attribute")}))
    return render_xml(root)


def _point_names(root: Element, tag: str, path: Path) -> dict[str, tuple[str, ...]]:
    """By label, its points: as declared, or else as they are met. A list of bare points is numbered."""
    declared: dict[str, list[str]] = {}
    for label in root.iterfind("meta//label[parent]"):
        declared.setdefault(label.findtext("parent", ""), []).append(label.findtext("name", ""))
    met: dict[str, list[str]] = {}
    for shape in root.iterfind(f"image/{tag}"):
        bare = map(str, range(shape.get("points", "").count(";") + 1))
        named = (point.attrib["label"] for point in shape.iterfind("points"))
        met.setdefault(shape.attrib["label"], []).extend(named if tag == "skeleton" else bare)
    return {
        label: tuple(declared[label]) if label in declared else scheme_of(met[label], path).points
        for label in met or declared
    }


def _instance(shape: Element, index: dict[str, int], score: str | None) -> Instance:
    if shape.tag == "points":
        places = [_place(text) for text in shape.attrib["points"].split(";")]
        if len(places) != len(index):
            raise ValueError(f"a shape has {len(places)} points, but another has {len(index)}")
        return instance_of(places, shape.get("occluded") == "1", score=score)
    points, occluded = np.full((len(index), 2), np.nan), np.zeros(len(index), bool)
    for point in shape.iterfind("points"):
        if point.get("outside") != "1":
            at = index[point_key(point.attrib["label"])]
            points[at], occluded[at] = _place(point.attrib["points"]), point.get("occluded") == "1"
    return instance_of(points, occluded, score=score)


def _place(text: str) -> tuple[float, float]:
    x, y = text.split(",")
    return float(x), float(y)


def _declare(labels: Element, scheme: Scheme, attributes: list[str]) -> None:
    def declare(parent: Element, tag: str, /, **texts: str) -> Element:
        child = add(parent, tag)
        for key, text in texts.items():
            add(child, key, text)
        return child

    listed = add(
        declare(labels, "label", name=scheme.name, type="skeleton", svg=_drawing(scheme)), "attributes"
    )
    for name in attributes:
        declare(
            listed, "attribute", name=name, mutable="False", input_type="text", default_value="", values=""
        )
    for name in scheme.points:
        declare(labels, "label", name=name, type="points", attributes="", parent=scheme.name)


def _drawing(scheme: Scheme) -> str:
    """The skeleton as CVAT draws it in a square of 100: the scheme's template, or else a ring."""
    angles = np.linspace(0, 2 * np.pi, len(scheme), endpoint=False)
    unit = np.array(scheme.template or 0.5 + np.column_stack([np.cos(angles), np.sin(angles)]) / 2)
    places = (5 + 90 * unit).round(2).tolist()
    svg = Element("svg")
    for first, second in edges(scheme):
        (x1, y1), (x2, y2) = places[first], places[second]
        ends = {"data-type": "edge", "data-node-from": first + 1, "data-node-to": second + 1}
        add(svg, "line", x1=x1, y1=y1, x2=x2, y2=y2, **ends)
    for id, (name, (x, y)) in enumerate(zip(scheme.points, places, strict=True), start=1):
        node = {
            "data-type": "element node",
            "data-element-id": id,
            "data-node-id": id,
            "data-label-name": name,
        }
        add(svg, "circle", r=0.75, cx=x, cy=y, **node)
    return "".join(tostring(each, encoding="unicode", short_empty_elements=False) for each in svg)
