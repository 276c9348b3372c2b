"""From a file's records to samples: the part of reading that is the same in every format."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landfit.errors import ImageError, LandfitError
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.coordinates import MARKED, Convention, Coordinates
from landfit.formats.common.finder import Names
from landfit.formats.common.instances import CLASS_FIELD, frame_sample, gather
from landfit.formats.common.paths import clean_name
from landfit.formats.common.report import in_words
from landfit.formats.common.sizes import overflows, resized, turned
from landfit.formats.common.text import fault
from landfit.images import image_size, is_image, storage_of
from landfit.morphometrics.scales import SCALE, scale_of
from landfit.records import MAX_COORDINATE, Box, Dataset, Instance, PointState, Sample, Scheme, Size
from landfit.text import counted
from landfit.video.paths import FRAME, is_video

PIXELS = Convention()


class Record(NamedTuple):
    """One object as its file states it or, without `points`, an image that has none."""

    source: str
    name: str
    """The image's path as written; empty if the file gives none. A video's goes with the field `frame`."""
    fields: Mapping[str, str] = {}
    points: NDArray[np.float64] | None = None
    """Rows of x, y and perhaps a visibility flag and then a confidence. NaN where the file has none."""
    box: Sequence[Any] | None = None
    score: Any = None
    id: str = ""
    kind: str = ""
    """The object's class."""
    size: Size | None = None
    """Of the image, as stated."""
    aliases: Names = ()
    """Paths at which to look for the image before its name."""
    unlabelled: Sequence[int] = ()
    image: Path | None = None
    """The image's file, if it need not be looked for."""
    confidences: Sequence[float | None] = ()
    """For each point, if they are not in `points`. A list of another length is passed over."""


def stated_size(width: Any, height: Any) -> Size | None:
    with suppress(TypeError, ValueError, OverflowError):
        size = int(float(width)), int(float(height))
        return size if min(size) > 0 and max(size) <= MAX_COORDINATE else None
    return None


def assemble(
    file: AnnotationFile,
    records: Iterable[Record],
    scheme: Scheme | None = None,
    convention: Convention = PIXELS,
) -> Dataset:
    """The dataset of the sound records. Without a scheme, shapes have the file's usual number of points."""
    records = list(records)
    if scheme is None:
        counts = Counter(len(each.points) for each in records if each.points is not None and len(each.points))
        if not counts:
            raise refusal(file)
        wanted = len(file.scheme or ())
        scheme = Scheme.numbered(wanted if wanted in counts else max(counts, key=lambda n: (counts[n], n)))
    samples = _samples(file, records, len(scheme), convention)
    if file.faults and not any(each.known.any() for sample in samples for each in sample.instances):
        raise refusal(file)
    return Dataset(scheme, samples)


def refusal(file: AnnotationFile) -> LandfitError:
    """The error for a file that gives no shape."""
    if not file.faults:
        return LandfitError("\n  ".join([f"{file.path}: it has no points.", *file.report.lines()]))
    (source, cause), others = file.faults[0], len(file.faults) - 1
    rest = f" {counted(others, 'more record')} cannot be read either." * bool(others)
    return LandfitError(f"{file.root}{os.sep}{in_words(source)}: {cause}.{rest}")


def assemble_list(file: AnnotationFile, records: Iterable[Record]) -> tuple[Sample, ...]:
    """The images of a file whose points are not wanted, with their fields and boxes."""
    samples = _samples(file, records, 0, PIXELS)
    if file.faults and not samples:
        raise refusal(file)
    return samples


def _samples(
    file: AnnotationFile, records: Iterable[Record], count: int, convention: Convention
) -> tuple[Sample, ...]:
    whole = [each for each in records if _is_whole(file, each, count)]
    return _Assembly(file, whole, count, convention).run()


def _is_whole(file: AnnotationFile, record: Record, count: int) -> bool:
    if not (record.name.strip() or record.aliases):
        file.leave_out(record.source, "it names no image")
    elif record.points is not None and len(record.points) not in (0, count):
        file.leave_out(record.source, f"it has {counted(len(record.points), 'point')}, and not {count}")
    else:
        return True
    return False


class _Assembly:
    def __init__(self, file: AnnotationFile, records: list[Record], count: int, convention: Convention):
        self.file, self.records, self.convention = file, records, convention
        widths = (
            4 if each.confidences else each.points.shape[1] for each in records if each.points is not None
        )
        values = np.full((len(records), count, max(3, max(widths, default=3))), np.nan)
        for row, record in zip(values, records, strict=True):
            if record.points is not None and len(record.points):
                row[:, : record.points.shape[1]] = record.points
                if len(record.confidences) == count:
                    row[:, 3] = record.confidences
        self.coordinates = Coordinates(values, convention)
        if self.coordinates.fractions and not convention.fractions:
            if self.coordinates.centred or convention.y_up:
                raise fault(file.path, None, "its coordinates are aligned or scaled, and not image pixels")
            file.report.add("Shapes read as fractions of their images", "", len(records))
        self.size_of = cache(_size_of)
        self.images = self._find_images()
        # Points beyond a wrong size show that the file's sizes are wrong, and not its points.
        self.sizes_hold = not any(
            overflows(shape, record.size)
            for record, shape, (image, _) in zip(records, self.coordinates.places, self.images, strict=True)
            if record.size and self.size_of(image) not in (None, record.size)
        )

    def run(self) -> tuple[Sample, ...]:
        several_kinds = len({record.kind for record in self.records} - {""}) > 1
        samples = []
        for row, (record, (image, name)) in enumerate(zip(self.records, self.images, strict=True)):
            with self.file.record(record.source):
                kind = {CLASS_FIELD: record.kind} if several_kinds and record.kind else {}
                sample = Sample(image, (), {**record.fields, **kind}, name)
                if is_video(image) and (number := record.fields.get(FRAME)):
                    sample = frame_sample(sample, _frame_number(number))
                instances = () if record.points is None else (self._instance(row, record, sample.image),)
                fields = self._with_own_scale(sample, record.size)
                samples.append(Sample(sample.image, instances, fields, sample.name))
        return gather(samples)

    def _with_own_scale(self, sample: Sample, stated: Size | None) -> Mapping[str, str]:
        """The fields, with the scale of the image that is here, if that is a resized copy."""
        if not (stated and self.sizes_hold and (scale := scale_of(sample.fields))):
            return sample.fields
        size = self.size_of(sample.image) or stated
        if max(size) == max(stated):
            return sample.fields
        return {**sample.fields, SCALE: f"{scale * max(stated) / max(size):.10g}"}

    def _find_images(self) -> list[tuple[Path, str]]:
        """Each record's image and its name. One that is not found keeps the path as written."""
        finder, report = self.file.finder, self.file.report
        names = [clean_name(record.name) for record in self.records]
        wanted = [
            (*r.aliases, name) if name else r.aliases for r, name in zip(self.records, names, strict=True)
        ]
        sought = {key: name for key, name, r in zip(wanted, names, self.records, strict=True) if not r.image}
        matches, images = finder.find(sought), dict[Names, tuple[Path, str]]()
        for key, name in sought.items():
            if match := matches.get(key):
                near = self.file.name_of(match.path) if not (name and match.exact) else ""
                images[key] = match.path, name or (match.path.name if near.startswith("../") else near)
                moved = bool(name) and not (match.exact or self.file.image_folder)
                report.add("Images found elsewhere than the file says", near, moved)
            else:
                name = name or key[0] + ".jpg" * (not is_image(key[0]) and not is_video(key[0]))
                images[key] = Path(os.path.normpath((self.file.image_folder or finder.folder) / name)), name
                report.add("Images not found (--image-folder names their folder)", name)
        return [
            (record.image, name) if record.image else images[key]
            for record, key, name in zip(self.records, wanted, names, strict=True)
        ]

    def _instance(self, row: int, record: Record, image: Path) -> Instance:
        coordinates, report = self.coordinates, self.file.report
        if row in coordinates.faults:
            raise ValueError(coordinates.faults[row])
        shape, box = self._in_pixels(coordinates.places[row], _box(record.box), record, image)
        states, score = coordinates.states[row], _score(record.score)
        for point in record.unlabelled:
            states[point] = PointState.UNLABELLED if states[point] == PointState.ABSENT else states[point]
        placed = (states >= PointState.OCCLUDED) & (score is None)
        instance = Instance(
            shape, states, placed, record.id, box, score, record.source, coordinates.confidences(row)
        )
        if (
            record.size
            and not coordinates.fractions
            and (size := self.size_of(image)) not in (None, record.size)
        ):
            instance = self._on_image(instance, image, record.size, size or record.size)
        report.add(MARKED, record.source, coordinates.markers[row])
        report.add(
            "Points flagged 0 or with a confidence under 0.5, read as absent",
            record.source,
            coordinates.flagged[row],
        )
        return instance

    def _in_pixels(
        self, places: NDArray[np.float64], box: Box | None, record: Record, image: Path
    ) -> tuple[NDArray[np.float64], Box | None]:
        if not (self.coordinates.fractions or self.convention.y_up):
            return places - self.convention.origin, box
        if not (size := self.size_of(image) or record.size):
            if not os.path.lexists(image):
                raise ValueError(f"its image {image} does not exist; --image-folder names its folder")
            size = image_size(image)  # This says what is wrong with it.
        width, height = size
        if self.convention.y_up:
            return places * (1, -1) + (0, height), box
        if box and (self.convention.fractions or max(box) <= 2):
            box = Box(box.x * width - 0.5, box.y * height - 0.5, box.width * width, box.height * height)
        return places * size - 0.5, box

    def _on_image(self, instance: Instance, image: Path, stated: Size, size: Size) -> Instance:
        """The instance on an image whose size is not the stated one."""
        if stated == size[::-1] and (orientation := storage_of(image).orientation) >= 5:
            instance, what = turned(instance, size, orientation), "turned, as their tool ignored EXIF"
        elif self.sizes_hold:
            instance, what = resized(instance, stated, size), "scaled to a resized copy of their image"
        else:
            what = "kept as they are, though the file has their image's size wrong"
        self.file.report.add(f"Shapes {what}", image.name)
        return instance


def _frame_number(text: str) -> int:
    if not (match := re.fullmatch(r"(\d{1,9})([.,]0+)?", text.strip())):
        raise ValueError(f"{text[:40]!r} is not a frame's number")
    return int(match[1])


def _size_of(image: Path) -> Size | None:
    try:
        return image_size(image)
    except ImageError:
        return None


def _box(sides: Sequence[Any] | None) -> Box | None:
    if not sides:
        return None
    numbers = list(map(float, sides))
    if len(numbers) != 4 or not all(abs(each) <= MAX_COORDINATE for each in numbers) or min(numbers[2:]) < 0:
        raise ValueError("a box needs all four numbers, and a size that is not negative")
    return Box(*numbers)


def _score(value: Any) -> float | None:
    """A score outside 0 to 1 is some other tool's measure."""
    return float(value) if value not in (None, "") and 0 <= float(value) <= 1 else None
