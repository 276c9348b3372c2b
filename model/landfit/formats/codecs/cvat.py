"""CVAT for images 1.1: a skeleton for each object, with `occluded` and `outside` on its points."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from os.path import commonprefix
from xml.etree.ElementTree import Element, tostring

import numpy as np

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, stated_size
from landfit.formats.common.coordinates import OCCLUDED, VISIBLE, Convention
from landfit.formats.common.grouping import Mark, Spot
from landfit.formats.common.instances import CLASS_FIELD, confidences, shapes_in
from landfit.formats.common.loose_points import (
    CONFIDENCE,
    KIND,
    SCORE,
    Named,
    assemble_named,
    in_click_order,
    named_records,
    objects_of,
)
from landfit.formats.common.numbers import number, score_in
from landfit.formats.common.paths import clean_name
from landfit.formats.common.point_names import choose_kind, edges, point_key, scheme_of
from landfit.formats.common.splits import split_of
from landfit.formats.common.text import add, add_fields, fault, fields_of, read_xml, render_xml
from landfit.images import image_size
from landfit.records import Box, Dataset, PointState, Scheme

_FOLDER = "landloop_image_folder"
"""The element that says where our names start from. CVAT passes over it."""


def read(file: AnnotationFile) -> Dataset:
    root = read_xml(file.path)
    if root.find("track") is not None:
        raise fault(file.path, None, 'it holds video tracks; export it as "CVAT for images"')
    tag = "points" if root.find(".//skeleton") is None and root.findall("image/points") else "skeleton"
    counts = _usual_counts(root) if tag == "points" else {}
    by_order, names = False, tuple[str, ...]()
    mark_of: Callable[[Element], Mark | None]
    if counts and _labels_name_points(root, counts):
        by_order = set(counts.values()) == {1} and in_click_order(counts, file.scheme)
        mark_of = partial(_part, counts=counts)
        declared = [each.text for each in root.iterfind("meta//label/name") if each.text in counts]
        names = () if by_order else tuple(n for label in declared for n in _part_names(label or "", counts))
    else:
        kinds = {label: Scheme.numbered(n).points for label, n in counts.items()} or _skeletons(root, file)
        names = choose_kind(kinds, file.scheme, file.path)
        wanted = {label for label in kinds if kinds[label] == names}
        mark_of = partial(_whole, wanted=wanted, names={point_key(name): name for name in names})

    named, folder = list[Named](), root.findtext(f"meta/{_FOLDER}")
    for image in root.iterfind("image"):
        with file.record(source := f"{file.name}, image {image.get('name', image.get('id'))}"):
            faults = len(file.faults)
            objects = _objects(file, source, list(_marks(file, source, image, tag, mark_of)), by_order)
            if objects or len(file.faults) == faults:
                named += named_records(_image(image, source, folder or ""), objects)
    return assemble_named(
        file, named, Convention(occludes=True, ours=folder is not None), names, by_order=by_order
    )


def render(dataset: Dataset) -> str:
    """CVAT matches frames by their path in what was uploaded, or else by their number in order of name."""
    scheme = dataset.scheme
    root = Element("annotations")
    add(root, "version", "1.1")
    meta = add(root, "meta")
    task = add(meta, "task")
    add(task, "mode", "annotation")
    labels = add(task, "labels")
    shared = commonprefix([sample.name.split("/")[:-1] for sample in dataset])  # noqa: RUF071 (of parts)
    folder = add(meta, _FOLDER, "".join(f"{part}/" for part in shared)).text or ""
    images: dict[str, Element] = {}
    for sample in sorted(dataset, key=lambda sample: sample.name):
        if (name := sample.name.removeprefix(folder)) not in images:
            width, height = image_size(sample.image)
            images[name] = add(root, "image", id=len(images), name=name, width=width, height=height)
        for instance in shapes_in([sample]):
            label = sample.fields.get(CLASS_FIELD, scheme.name)
            skeleton = add(images[name], "skeleton", label=label, source="file", z_order=0)
            places = np.nan_to_num(instance.shape).tolist()
            states, sure = instance.states.tolist(), confidences(instance) or [None] * len(scheme)
            for point, (x, y), state, confidence in zip(scheme.points, places, states, sure, strict=True):
                flags = {
                    "outside": int(state < PointState.OCCLUDED),
                    "occluded": int(state == PointState.OCCLUDED),
                }
                place = f"{number(x)},{number(y)}"
                spot = add(skeleton, "points", label=point, source="file", **flags, points=place)
                add_fields(spot, {} if confidence is None else {CONFIDENCE: number(confidence)})
            add_fields(skeleton, sample.fields)
            add_fields(skeleton, {} if instance.score is None else {SCORE: number(instance.score)})
    attributes = [
        sorted({each.attrib["name"] for each in root.iterfind(f"image/{owner}/attribute")})
        for owner in ("skeleton", "skeleton/points")
    ]
    for label in dict.fromkeys(each.attrib["label"] for each in root.iter("skeleton")) or [scheme.name]:
        _declare(labels, label, scheme, *attributes)
    return render_xml(root)


def _usual_counts(root: Element) -> dict[str, int]:
    """By label, how many points its lists mostly have."""
    lists = root.iterfind("image/points")
    counts = Counter((each.get("label", ""), each.get("points", "").count(";") + 1) for each in lists)
    usual = {label: count for (label, count), _ in sorted(counts.items(), key=lambda it: (it[1], it[0][1]))}
    return {label: usual[label] for label, _ in counts}


def _labels_name_points(root: Element, counts: dict[str, int]) -> bool:
    """Whether lists are single points or the parts of a group, and not each a whole object."""
    groups = defaultdict[tuple[Element, str], set[str | None]](set)
    for image in root.iterfind("image"):
        for each in image.iterfind("points[@group_id]"):
            groups[image, each.attrib["group_id"]].add(each.get("label"))
    return set(counts.values()) == {1} or any(len(labels) > 1 for labels in groups.values())


def _skeletons(root: Element, file: AnnotationFile) -> dict[str, tuple[str, ...]]:
    """By label, its points: as declared, or else as they are met."""
    declared, met = defaultdict[str, dict[str, None]](dict), defaultdict[str, list[str]](list)
    for label in root.iterfind("meta//label[parent]"):
        declared[label.findtext("parent", "")][label.findtext("name", "")] = None
    for shape in root.iterfind("image/skeleton[@label][points]"):
        own = () if shape.attrib["label"] in declared else shape.iterfind("points[@label]")
        met[shape.attrib["label"]] += (point.attrib["label"] for point in own)
    return {
        label: tuple(declared[label]) if label in declared else scheme_of(met[label], file.path).points
        for label in met or declared
    }


def _image(image: Element, source: str, folder: str) -> Record:
    """A project's export keeps each subset's images in a folder of that name."""
    name, subset = folder + clean_name(image.attrib["name"]), image.get("subset", "")
    return Record(
        source,
        name,
        {"split": split_of(subset) or subset} if subset not in ("", "default") else {},
        size=stated_size(image.get("width"), image.get("height")),
        aliases=(posixpath.join(subset, name),) if subset else (),
    )


def _marks(
    file: AnnotationFile, source: str, image: Element, tag: str, mark_of: Callable[[Element], Mark | None]
) -> Iterator[Mark]:
    """A whole object is a group by itself, unless it is the first of one of CVAT's groups."""
    with_object = set[str]()
    for position, shape in enumerate(image):
        with file.record(source):
            mark = mark_of(shape) if shape.tag in (tag, "box") else None
            if not mark:
                file.report.add(
                    "Shapes of other kinds left out", f"{shape.tag} {shape.get('label', '')}".strip()
                )
            elif mark.box or mark.points:
                mark.id, mark.group = f"shape{position}", shape.get("group_id", "").lstrip("0")
                if mark.points and KIND in mark.details:
                    mark.group = mark.group if mark.group and mark.group not in with_object else mark.id
                    with_object.add(mark.group)
                mark.details |= fields_of(shape)
                yield mark


def _objects(file: AnnotationFile, source: str, marks: list[Mark], by_order: bool) -> list[Mark]:
    objects = objects_of(marks, by_order=by_order)
    file.report.add("Boxes with no points left out", source, sum(not each.points for each in objects))
    for each in objects:
        each.id = ""
    return [each for each in objects if each.points]


def _box(shape: Element) -> Mark:
    left, top, right, bottom = (float(shape.attrib[side]) for side in ("xtl", "ytl", "xbr", "ybr"))
    return Mark(box=Box(left, top, right - left, bottom - top), details={KIND: shape.get("label", "")})


def _whole(shape: Element, wanted: set[str], names: dict[str, str]) -> Mark | None:
    """A skeleton, or a list of all an object's points. A box is its own only by its group or its label."""
    label = shape.attrib["label"]
    if shape.tag == "box" and (label in wanted or shape.get("group_id", "").lstrip("0")):
        return _box(shape)
    if label not in wanted:
        return None
    if shape.tag == "points":
        points = dict(zip(names.values(), _spots(shape, len(names)), strict=True))
    else:
        shown = [each for each in shape.findall("points") if each.get("outside") != "1"]
        points = {
            names[point_key(each.attrib["label"])]: _spot(each.attrib["points"], each) for each in shown
        }
        if len(points) < len(shown):
            raise ValueError("a skeleton has one of its points twice")
    return Mark(points=points, details={KIND: label})


def _part(shape: Element, counts: dict[str, int]) -> Mark:
    if shape.tag == "box":
        return _box(shape)
    label = shape.get("label", "")
    points = dict(zip(_part_names(label, counts), _spots(shape, counts[label]), strict=True))
    return Mark(points=points if shape.get("outside") != "1" else {})


def _part_names(label: str, counts: dict[str, int]) -> list[str]:
    return [f"{label}_{index}" for index in range(counts[label])] if counts[label] > 1 else [label]


def _spots(shape: Element, count: int) -> list[Spot]:
    if len(places := shape.attrib["points"].split(";")) != count:
        raise ValueError(f"its {shape.get('label')} has {len(places)} points, and not {count}")
    return [_spot(place, shape) for place in places]


def _spot(place: str, shape: Element) -> Spot:
    x, _, y = place.partition(",")
    spot = float(x), float(y), OCCLUDED if shape.get("occluded") == "1" else VISIBLE
    confidence = score_in(fields_of(shape).get(CONFIDENCE, "")) if len(shape) else None
    return spot if confidence is None else (*spot, confidence)


def _declare(
    labels: Element, label: str, scheme: Scheme, attributes: list[str], of_points: list[str]
) -> None:
    def declare(parent: Element, tag: str, /, **texts: str) -> Element:
        child = add(parent, tag)
        for key, text in texts.items():
            add(child, key, text)
        return child

    def declare_label(names: list[str], /, **texts: str) -> None:
        listed = add(declare(labels, "label", **texts), "attributes")
        for name in names:
            declare(
                listed,
                "attribute",
                name=name,
                mutable="False",
                input_type="text",
                default_value="",
                values="",
            )

    declare_label(attributes, name=label, type="skeleton", svg=_drawing(scheme))
    for name in scheme.points:
        declare_label(of_points, name=name, type="points", parent=label)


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
