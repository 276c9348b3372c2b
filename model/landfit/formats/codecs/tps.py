"""TPS, of tpsDig and geomorph: y runs up from the image's bottom, and a negative coordinate is missing.

A specimen is its landmarks, then any curves and closed outlines, then lines such as `IMAGE=` and `ID=`.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble_list
from landfit.formats.common.coordinates import Convention, off_markers
from landfit.formats.common.instances import ORIGINAL_NAME, confidences, shapes_in, text_fields
from landfit.formats.common.numbers import listed, number, parse_lines, scores_in
from landfit.formats.common.paths import clean_name, unique_names, with_suffix
from landfit.formats.common.report import POINTS_UNUSED
from landfit.formats.common.text import fault, read_lines
from landfit.formats.common.tracings import SPECIMEN, Tracing, assemble_tracings
from landfit.images import image_size
from landfit.morphometrics.scales import SCALE, UNITS, millimetres_per_pixel, scale_of
from landfit.records import Box, Dataset, Instance, Sample, Scheme, Shape
from landfit.text import counted
from landfit.video.paths import FRAME

ADVICE = "Missing points are -1 -1, so in geomorph use readland.tps(negNA = TRUE)."
MAX_BYTES = 256 * 2**20
_OURS = "landloop "
_TRACK = "instance_id"
"""In our COMMENT line: the id that an object keeps from frame to frame, since each ID must differ."""


class _Block(NamedTuple):
    """The landmarks, or one curve or outline."""

    stated_count: str
    closed: bool
    lines: list[tuple[int, str]]


@dataclass
class _Specimen:
    source: str
    blocks: list[_Block] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)


class _Digitised(NamedTuple):
    record: Record
    landmarks: Shape
    curves: list[Shape]
    closed: tuple[bool, ...]


def read(file: AnnotationFile) -> Dataset:
    """One file, or all under a folder."""
    found = list[_Digitised]()
    for path in file.members(".tps"):
        found += _digitised(file, path)
    count, closed = _usual_layout(found, file.scheme)
    names = [f"{'outline' if is_closed else 'curve'}{at}" for at, is_closed in enumerate(closed, start=1)]
    tracings = []
    for record, each in zip(_with_ids([each.record for each in found]), found, strict=True):
        if not (len(each.landmarks) or each.curves):
            tracings.append(Tracing(record))
        elif len(each.landmarks) != count:
            file.leave_out(record.source, f"it has {counted(len(each.landmarks), 'point')}, and not {count}")
        elif each.closed not in ((), closed):
            # Curves have no names, so nothing says which is missing.
            file.leave_out(record.source, f"it has {_in_words(each.closed)}, and not {_in_words(closed)}")
        else:
            curves = dict(zip(names, each.curves, strict=False))
            tracings.append(Tracing(record._replace(points=each.landmarks), curves))
    landmarks, curves_closed = list(map(str, range(count))), dict(zip(names, closed, strict=True))
    dataset = assemble_tracings(
        file, tracings, landmarks, curves_closed, Convention(y_up=True), numbered=True
    )
    for sample in dataset:
        for shape in shapes_in([sample]):
            outside = not Box.around(shape.shape).touches(*image_size(sample.image))
            file.report.add(
                "Shapes outside their image, which may not be the one digitised", shape.source, outside
            )
    return dataset


def read_list(file: AnnotationFile) -> tuple[Sample, ...]:
    """The images, IDs and scales, without any points: a list from tpsUtil has `LM=0` throughout."""
    records, specimens = [], list(_specimens(file, file.path))
    file.report.add(POINTS_UNUSED, file.name, any(block.lines for each in specimens for block in each.blocks))
    for each in specimens:
        with file.record(each.source):
            records.append(_record(each))
    counts = Counter(map(_image_of, records))
    for at, record in enumerate(records := _with_ids(records)):
        if counts[_image_of(record)] > 1 and SPECIMEN in record.fields:
            file.report.add("IDs left out, as their image has several specimens", record.fields[SPECIMEN])
            records[at] = record._replace(fields={k: v for k, v in record.fields.items() if k != SPECIMEN})
    return assemble_list(file, records)


def _specimens(file: AnnotationFile, path: Path) -> list[_Specimen]:
    if path.stat().st_size > MAX_BYTES:
        raise fault(path, None, f"the file is larger than {MAX_BYTES >> 20} MB")
    specimens, name, closed = list[_Specimen](), file.name_of(path), False
    for line, text in read_lines(path):
        if "=" not in text:
            if specimens:  # Any line before the first is a title.
                specimens[-1].blocks[-1].lines.append((line, text))
            continue
        key, _, value = (part.strip() for part in text.partition("="))
        if (key := key.lower()) == "lm3" and value != "0":
            raise fault(path, line, "LM3 is not supported, only 2-D landmarks, curves and outlines")
        if key == "lm":
            specimens.append(_Specimen(f"{name}:{line}"))
        if key in ("lm", "curves", "outlines"):
            closed = key == "outlines"
        if specimens and key in ("lm", "points"):
            specimens[-1].blocks.append(_Block(value, closed, []))
        elif specimens:
            specimens[-1].values[key] = value.replace(",", ".") if key == SCALE else value
    if len(specimens) == 1:
        _look_by_file_name(file, specimens[0], name[: -len(path.suffix) or None])
    return specimens


def _look_by_file_name(file: AnnotationFile, specimen: _Specimen, stem: str) -> None:
    """Collections with a file for each specimen rename it and its image alike, and leave the lines within."""
    stated = clean_name(specimen.values.get("image") or specimen.values.get("id", ""))
    if not (stated and file.finder.find([(stated,)])) and (match := file.finder.find([(stem,)]).get((stem,))):
        specimen.values["image"] = file.name_of(match.path)
        file.report.add(
            "Images found by their TPS file's name, and not as it says", match.path.name, bool(stated)
        )


def _digitised(file: AnnotationFile, path: Path) -> Iterator[_Digitised]:
    specimens, start = _specimens(file, path), 0
    places, faults = parse_lines(
        [line for s in specimens for block in s.blocks for line in block.lines], 2, path
    )
    for each in specimens:
        shapes = []
        for block in each.blocks:
            shapes.append(places[start : (start := start + len(block.lines))])
        line = (
            next((at for block in each.blocks for at, _ in block.lines if at in faults), 0) if faults else 0
        )
        with file.record(f"{file.name_of(path)}:{line}" if line else each.source):
            if line:
                raise ValueError(faults[line])
            for count, _, lines in each.blocks:
                if not (count.isdecimal() and len(count) < 10):
                    raise ValueError(f"{count[:40]!r} is not a number of points")
                if int(count) != len(lines):
                    raise ValueError(f"{int(count)} points are announced, but {len(lines)} follow")
            curves = shapes[1:] if any(map(len, shapes[1:])) or len(shapes[0]) else []
            closed = tuple(block.closed for block in each.blocks[1:])[: len(curves)]
            yield _Digitised(_record(each), shapes[0], curves, closed)


def _record(specimen: _Specimen) -> Record:
    """A specimen with no IMAGE line is on the image that is named after its ID."""
    image, id, comment, scale = (specimen.values.get(key, "") for key in ("image", "id", "comment", SCALE))
    extra = json.loads(comment.removeprefix(_OURS)) if comment.startswith(_OURS) else {"comment": comment}
    score, sure = extra.pop("instance_score", None), scores_in(extra.pop("point_confidences", ""))
    fields, aliases = text_fields({SCALE: scale, **extra}), (clean_name(id),) if id and not image else ()
    return Record(specimen.source, image, fields, score=score, id=id, aliases=aliases, confidences=sure)


def _image_of(record: Record) -> str:
    return clean_name(record.name) or clean_name(record.id)


def _with_ids(records: list[Record]) -> list[Record]:
    """Each ID as a field, which stays with its image through fits and tasks, unless all just name it.

    Specimens that share an image also keep it as their own id.
    """
    counts = Counter(map(_image_of, records))
    names = [each.fields.get(ORIGINAL_NAME) or each.name or f"{each.id}.jpg" for each in records]
    plain = [each.id for each in records] == _stems(names)

    def with_id(record: Record) -> Record:
        fields = {**record.fields, SPECIMEN: record.id} if record.id and not plain else dict(record.fields)
        id = fields.pop(_TRACK, record.id if counts[_image_of(record)] > 1 else "")
        return record._replace(fields=fields, id=id)

    return list(map(with_id, records))


def _usual_layout(found: Sequence[_Digitised], scheme: Scheme | None) -> tuple[int, tuple[bool, ...]]:
    """The scheme's number of landmarks or else most specimens', and which of their curves are closed."""
    counts = Counter(len(each.landmarks) for each in found if len(each.landmarks) or each.curves)
    wanted = (len(scheme), scheme.landmark_count) if scheme else ()
    count = max(counts, key=lambda n: (n in wanted, counts[n], n), default=0)
    kinds = Counter(each.closed for each in found if len(each.landmarks) == count and each.closed)
    return count, max(kinds, key=lambda closed: (kinds[closed], len(closed)), default=())


def _in_words(closed: tuple[bool, ...]) -> str:
    runs = (
        counted(len(list(run)), "outline" if kind else "curve") for kind, run in islice(groupby(closed), 4)
    )
    return " and ".join(runs)


def render(dataset: Dataset) -> str:
    specimens = [(sample, each) for sample in dataset for each in shapes_in([sample])]
    # SCALE has no units, so all must be in the same.
    mixed = len({sample.fields.get(UNITS) for sample, _ in specimens} - {None}) > 1
    texts = []
    for (sample, instance), id in zip(specimens, _ids(specimens), strict=True):
        fields = dict(sample.fields)
        if mixed and (scale := millimetres_per_pixel(fields)) > 0:
            fields |= {SCALE: f"{scale:.10g}", UNITS: "mm"}
        lines = [*_point_lines(instance, dataset.scheme, image_size(sample.image)), f"IMAGE={sample.name}"]
        texts.append("\n".join([*lines, *_value_lines(id, fields, instance)]) + "\n")
    return "".join(texts)


def off_image(instance: Instance, size: tuple[int, int]) -> NDArray[np.bool_]:
    """The points that would have a negative coordinate."""
    return (instance.shape[:, 0] < 0) | (instance.shape[:, 1] > size[1])


def unscaled(dataset: Dataset) -> str | None:
    """Readers multiply by SCALE where there is one, so sizes then can't be compared."""
    scales = [scale_of(sample.fields) for sample in dataset for _ in shapes_in([sample])]
    count = scales.count(None) if any(scales) else 0
    return f"Specimens with no SCALE, which stay in pixels beside the others: {count:,}." if count else None


def _ids(specimens: Sequence[tuple[Sample, Instance]]) -> Iterator[str]:
    """The given ones, even if they repeat, as replicates' do. The others are all different."""
    ids = [instance.id.strip() for _, instance in specimens]
    if not all(ids) or len(set(ids)) < len(ids):
        ids = _stems([sample.fields.get(ORIGINAL_NAME, sample.name) for sample, _ in specimens])
    for (sample, instance), other in zip(specimens, ids, strict=True):
        given = sample.fields.get(SPECIMEN)
        own = given if len(sample.instances) == 1 else given and instance.id
        yield " ".join((own or other).splitlines()).strip()


def _stems(names: Sequence[str]) -> list[str]:
    files = [PurePosixPath(clean_name(name).rpartition("/")[2].strip(".") or "image") for name in names]
    unique = unique_names([with_suffix(file, ".tps") for file in files])
    return [" ".join(name.removesuffix(".tps").splitlines()).strip() for name in unique]


def _point_lines(instance: Instance, scheme: Scheme, size: tuple[int, int]) -> Iterator[str]:
    held = instance.known & ~off_image(instance, size)
    points = np.where(held[:, None], off_markers(instance.shape * (1, -1) + (0, size[1])), -1).tolist()
    lines = (f"{number(x)} {number(y)}" for x, y in points)
    yield f"LM={scheme.landmark_count}"
    yield from islice(lines, scheme.landmark_count)
    for closed, run in groupby(scheme.appended_curves, lambda curve: curve.closed):
        sizes = [curve.size for curve in run]
        yield f"{'OUTLINES' if closed else 'CURVES'}={len(sizes)}"
        for count in sizes:
            yield f"POINTS={count}"
            yield from islice(lines, count)


def _value_lines(id: str, fields: dict[str, str], instance: Instance) -> Iterator[str]:
    yield f"ID={id}"
    if scale_of(fields):
        yield f"SCALE={fields.pop(SCALE).strip().replace(',', '.')}"
    extra: dict[str, object] = {key: text for key, text in fields.items() if (key, text) != (SPECIMEN, id)}
    if FRAME in fields and instance.id not in ("", id):
        extra[_TRACK] = instance.id
    if instance.score is not None:
        extra["instance_score"] = round(float(instance.score), 4)
    if sure := confidences(instance):
        extra["point_confidences"] = listed(sure)
    if extra:
        # Readers search each line for keys such as `ID=`, so none may appear here.
        yield f"COMMENT={_OURS}" + json.dumps(extra).replace("=", r"\u003d")
