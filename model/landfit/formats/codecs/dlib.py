"""dlib's XML: boxes with parts, in whole pixels. dlib sorts parts as text, so their numbers are padded."""

import json
from xml.etree.ElementTree import Element

import numpy as np

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble, stated_size
from landfit.formats.common.coordinates import Convention
from landfit.formats.common.instances import box_of, confidences, size_attributes
from landfit.formats.common.numbers import number, score_in
from landfit.formats.common.point_names import point_key, scheme_of
from landfit.formats.common.text import add, add_fields, fields_of, read_xml, render_xml
from landfit.records import Dataset, Scheme

_NAMES = "Landloop point names: "
_SIDES = ("left", "top", "width", "height")


def read(file: AnnotationFile) -> Dataset:
    root = read_xml(file.path)
    comment = root.findtext("comment", "").strip()
    if ours := comment.startswith(_NAMES):
        names = tuple(map(str, json.JSONDecoder().raw_decode(comment, len(_NAMES))[0]))
        scheme, parts = Scheme.named(names), Scheme.numbered(len(names)).points
    else:
        scheme, parts = _scheme(root, file)
    index, records = {name: point for point, name in enumerate(parts)}, list[Record]()
    for image in root.iterfind("images/image"):
        name, size = image.get("file", ""), stated_size(image.get("width"), image.get("height"))
        with file.record(source := f"{file.name}, image {name}"):
            empty = Record(source, name, fields_of(image), size=size)
            boxes = [box for box in image.iterfind("box") if box.get("ignore", "0") in ("0", "false")]
            file.report.add("Boxes marked ignore left out", source, len(image.findall("box")) - len(boxes))
            records += [empty] * (not boxes)
            for box in boxes:
                with file.record(source):
                    records.append(_record(box, empty, index))
    return assemble(file, records, scheme, Convention(ours=ours))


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
            sure = dict(enumerate(confidences(instance)))
            for point in np.flatnonzero(instance.known).tolist():
                x, y = map(round, instance.shape[point].tolist())
                part = add(box, "part", name=f"{point:0{digits}}", x=x, y=y)
                if (confidence := sure.get(point)) is not None:
                    part.set("confidence", number(confidence))
    return render_xml(root)


def _scheme(root: Element, file: AnnotationFile) -> tuple[Scheme, tuple[str, ...]]:
    """The file's scheme, and the part for each of its points.

    Numbers with gaps, such as 36, 39, 42 and 45, pick those points of the given scheme, counting from 0.
    """
    used = dict.fromkeys(
        point_key(part.attrib["name"]) for part in root.iter("part") if "name" in part.attrib
    )
    own, given = scheme_of(used, file.path), file.scheme
    if given and all(map(str.isdecimal, used)) and not set(used) <= set(given.points):
        numbers = sorted(map(int, used))
        has_gaps = numbers[0] > 1 or (numbers[0] == 0 and numbers[-1] >= len(numbers))
        if has_gaps and numbers[-1] < len(given):
            return Scheme.named(given.points[number] for number in numbers), tuple(map(str, numbers))
    return own, own.points


def _record(box: Element, image: Record, index: dict[str, int]) -> Record:
    parts = box.findall("part")
    places = {index[point_key(p.attrib["name"])]: (float(p.attrib["x"]), float(p.attrib["y"])) for p in parts}
    if len(places) < len(parts):
        raise ValueError("a box has one of its parts twice")
    shape = np.full((len(index), 2), np.nan)
    shape[list(places)] = np.reshape(list(places.values()), (-1, 2))
    sides, kind = [box.attrib[side] for side in _SIDES], box.findtext("label", "").strip()
    record = image._replace(points=shape, box=sides, score=box.get("detection_score"), kind=kind)
    sure = {
        point: score_in(p.attrib["confidence"])
        for point, p in zip(places, parts, strict=True)
        if p.get("confidence")
    }
    return record._replace(confidences=list(map(sure.get, range(len(index))))) if sure else record
