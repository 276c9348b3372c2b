"""One table's shapes: a row for each image or frame, and columns for each individual's bodyparts.

Unique bodyparts, such as an arena's corners, belong to no animal. They travel in a field, as JSON.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from landfit.errors import LandfitError
from landfit.formats.codecs.deeplabcut import hdf, text
from landfit.formats.codecs.deeplabcut.frame import DataFrame
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record
from landfit.formats.common.coordinates import mean_confidence, off_markers
from landfit.formats.common.instances import MODEL_LABELLED, gather, is_unreviewed, object_ids, shapes_in
from landfit.formats.common.loose_points import Named
from landfit.formats.common.paths import clean_name
from landfit.formats.common.table import unescape
from landfit.formats.common.text import MALFORMED, MAX_FILE_BYTES, fault
from landfit.records import Dataset, Instance, Sample
from landfit.records.scheme import MAX_POINTS
from landfit.system import relative_path
from landfit.video.paths import FRAME, VIDEO, is_video

SCORER, UNIQUE = "scorer", "unique_bodyparts"
"""The fields that keep who labelled a table, and an image's unique bodyparts."""
SINGLE = "single"
"""The individual that has the unique bodyparts."""
US = "landloop"
"""The scorer of a table whose dataset names none."""
MAX_INDIVIDUALS = 100
"""With more ids than this, and than any image has objects, a table would be mostly empty columns."""
_COORDS = {"x": 0, "y": 1, "likelihood": 3}  # As in a record's points.
_OUR_VIDEO = f"{US}:"
"""A scorer that starts so goes on with the path of the table's video, which DeepLabCut has no place for."""
_Animal: TypeAlias = tuple[tuple[str, ...], NDArray[np.float64]]
"""An individual's bodyparts, and their points in each row."""


def load(file: AnnotationFile, path: Path) -> DataFrame:
    return hdf.read(path) if is_hdf(path) else text.read(file, path)


def is_hdf(path: Path) -> bool:
    return path.suffix.lower() in (".h5", ".hdf5")


def records(file: AnnotationFile, path: Path, table: DataFrame) -> Iterator[Named]:
    """Each animal in each row. An image with none gives a record too, but a video's frame does not."""
    animals = _individuals(table, path)
    unique = animals.pop(SINGLE, None)
    if unique and (not animals or (file.scheme and set(file.scheme.points) <= set(unique[0]))):
        animals, unique = {SINGLE: unique}, None
    scorer, name = table.columns[0][0], file.name_of(path)
    predicted = any(column[-1].lower() == "likelihood" for column in table.columns)
    fields = {"made_by": MODEL_LABELLED} if predicted else {}
    fields |= {SCORER: scorer} if scorer and not predicted and not scorer.startswith(US) else {}
    video = _video_of(file, path, scorer) if table.by_frame else ""
    present = {
        id: np.asarray(~np.isnan(points[..., :2]).all(axis=(1, 2))) for id, (_, points) in animals.items()
    }
    for row, label in enumerate(table.labels):
        source = f"{name}:{table.lines[row]}" if table.lines else f"{name}, row {row + 1}"
        own = fields | (_unique_field(unique[0], unique[1][row]) if unique else {})
        image = Record(source, video, {FRAME: label, **own}) if video else Record(source, _path(label), own)
        found = [(id, names, points[row]) for id, (names, points) in animals.items() if present[id][row]]
        for id, names, points in found:
            yield Named(image._replace(points=points, id=id, score=mean_confidence(points)), names)
        if not (found or video):
            yield Named(image, next(iter(animals.values()))[0])


def is_track(dataset: Dataset) -> bool:
    """Whether the samples are written by their videos' names and their frames' numbers."""
    return all(FRAME in sample.fields and is_video(sample.name) for sample in dataset)


def one_table(dataset: Dataset) -> DataFrame:
    """Of images, or of one video. A video's has a row for each frame up to the last, as DeepLabCut's has."""
    samples, predicted = gather(dataset, by_fields=False), any(map(is_unreviewed, dataset))
    if not samples:
        raise LandfitError("There are no shapes to write.")
    if not is_track(dataset):
        return Layout(dataset, scorer_of(dataset), likelihoods=predicted).table(samples)
    if len(videos := {sample.name for sample in samples}) > 1:
        raise LandfitError(f"A DeepLabCut table holds one video, and not {len(videos)}; name a folder.")
    layout = Layout(dataset, _OUR_VIDEO + videos.pop(), likelihoods=predicted)
    numbers = [int(sample.fields[FRAME]) for sample in samples]
    if (max(numbers) + 1) * len(layout.columns) * 8 > MAX_FILE_BYTES:
        raise LandfitError(f"A table up to frame {max(numbers):,} is larger than {MAX_FILE_BYTES >> 30} GB.")
    values = np.full((max(numbers) + 1, len(layout.columns)), np.nan)
    values[numbers] = layout.table(samples).values
    return DataFrame(layout.columns, list(map(str, range(len(values)))), values)


def scorer_of(dataset: Dataset) -> str:
    """DeepLabCut trains on one scorer's labels, so all get the first one's name. It goes into file names."""
    named = next((sample.fields[SCORER] for sample in dataset if SCORER in sample.fields), US)
    return re.sub(r"[^\w .+-]", "_", named)[:100]


class Layout:
    """The columns that all the tables of a dataset have."""

    def __init__(self, dataset: Dataset, scorer: str, *, likelihoods: bool) -> None:
        samples = gather(dataset, by_fields=False)
        self.unique = list(dict.fromkeys(name for sample in samples for name in _unique_in(sample)))
        self.individuals = individuals_of(samples)
        self.several = len(self.individuals) > 1 or bool(self.unique)
        self._position = {id: at for at, id in enumerate(self.individuals)}
        self._coords = list(_COORDS)[: 2 + likelihoods]
        parts = [(id, name) for id in self.individuals for name in dataset.scheme.points]
        parts += [(SINGLE, name) for name in self.unique]
        self._count = len(dataset.scheme)
        self.columns = [
            (scorer, *part[not self.several :], coord) for part in parts for coord in self._coords
        ]

    def placed(self, sample: Sample) -> dict[int, Instance]:
        """Its shapes by individual, in order. One whose id is no individual's takes the first free one."""
        shapes = shapes_in([sample])
        found = {self._position[each.id]: each for each in reversed(shapes) if each.id in self._position}
        others = [each for each in shapes if each not in found.values()]
        found |= dict(zip([at for at in range(len(shapes)) if at not in found], others, strict=False))
        return dict(sorted(found.items()))

    def table(self, samples: Sequence[Sample]) -> DataFrame:
        values = np.full((len(samples), len(self.columns) // len(self._coords), 3), np.nan)
        for row, sample in zip(values, samples, strict=True):
            for at, instance in self.placed(sample).items():
                points = row[at * self._count : (at + 1) * self._count]
                points[:, :2] = off_markers(instance.shape)
                # DeepLabCut hides a point with no likelihood, so one that a person placed gets 1.
                sure = np.nan_to_num(instance.confidence, nan=1 if instance.score is None else instance.score)
                points[:, 2] = np.where(instance.known, sure, np.nan)
            for name, place in _unique_in(sample).items():
                row[self.unique.index(name) - len(self.unique)] = (*place, 1)[:3]
        cells = values[..., : len(self._coords)].reshape(len(samples), -1)
        return DataFrame(self.columns, [sample.name for sample in samples], cells.round(4))


def individuals_of(samples: Sequence[Sample]) -> list[str]:
    """The objects' ids, and as many more as the fullest image needs. Photos of one object each need one."""
    most = max((len(shapes_in([sample])) for sample in samples), default=0)
    ids = dict.fromkeys(each.id for each in shapes_in(samples) if each.id not in ("", SINGLE))
    lone_stills = most <= 1 and not any(FRAME in sample.fields for sample in samples)
    if len(ids) > (1 if lone_stills else max(most, MAX_INDIVIDUALS)):
        ids = {}
    spare = (name for name in map("individual{}".format, count(1)) if name not in ids)
    return [*ids, *islice(spare, max(0, max(most, 1) - len(ids)))]


def lost_ids(dataset: Dataset) -> str | None:
    samples = gather(dataset, by_fields=False)
    lost = {each.id for each in shapes_in(samples)} - {"", *individuals_of(samples)}
    return f"Object ids left out: {len(lost):,}." if lost and object_ids(samples) else None


def lost_fields(dataset: Dataset) -> str | None:
    held = {SCORER, UNIQUE, "made_by", *((VIDEO, FRAME) if is_track(dataset) else ())}
    lost = {key for s in dataset for key, value in s.fields.items() if value != s.fields.get(VIDEO)} - held
    return f"Columns left out: {', '.join(sorted(lost))}." if lost else None


def _individuals(table: DataFrame, path: Path) -> dict[str, _Animal]:
    found: dict[str, dict[str, dict[int, int]]] = {}
    for at, (_, *individual, name, coord) in enumerate(table.columns):
        if coord.lower() not in _COORDS:
            raise fault(
                path, None, f"it has the coordinate {coord[:20]!r}; only x, y and likelihood are read"
            )
        parts = found.setdefault("".join(individual), {})
        if parts.setdefault(name, {}).setdefault(_COORDS[coord.lower()], at) != at:
            raise fault(path, None, f"two columns hold {coord} of {name[:40]}")
        if len(parts) > MAX_POINTS:
            raise fault(path, None, f"it has more than {MAX_POINTS:,} bodyparts")
    animals: dict[str, _Animal] = {}
    for id, parts in found.items():
        points = np.full((len(table.labels), len(parts), 4), np.nan)
        for point, (name, columns) in enumerate(parts.items()):
            if not columns.keys() >= {0, 1}:
                raise fault(path, None, f"{name[:40]} lacks a column for x or y")
            points[:, point, list(columns)] = table.values[:, list(columns.values())]
        points[(points[..., :2] == -1).all(axis=2) & (points[..., 3] <= 0)] = np.nan  # Not detected.
        animals[id] = tuple(parts), points
    return animals


def _path(label: str) -> str:
    return clean_name(unescape(label))


def _unique_field(names: Sequence[str], points: NDArray[np.float64]) -> dict[str, str]:
    places = {
        name: [x, y] + [sure] * (0 <= sure <= 1)
        for name, (x, y, _, sure) in zip(names, points.round(4).tolist(), strict=True)
        if np.isfinite(x + y)
    }
    return {UNIQUE: json.dumps(places, ensure_ascii=False)} if places else {}


def _unique_in(sample: Sample) -> dict[str, tuple[float, ...]]:
    if UNIQUE not in sample.fields:
        return {}
    with suppress(*MALFORMED):
        places = json.loads(sample.fields[UNIQUE]).items()
        return {name: tuple(map(float, (x, y, *rest))) for name, (x, y, *rest) in places}
    raise LandfitError(f'The column {UNIQUE} of {sample.name} must be JSON such as {{"corner": [3, 4]}}.')


def _video_of(file: AnnotationFile, path: Path, scorer: str) -> str:
    """DeepLabCut names a table after its video and its scorer. A renamed one has the only video there."""
    if scorer.startswith(_OUR_VIDEO):
        return scorer.removeprefix(_OUR_VIDEO)
    stem, *rest = re.split(f"{re.escape(scorer) or '$^'}|DLC_|DeepCut_", path.stem, maxsplit=1)
    folder = file.image_folder or path.parent
    if stem and (match := file.finder.find([(stem,)]).get((stem,))) and is_video(match.path):
        return Path(relative_path(match.path, folder)).as_posix()
    if stem and rest:
        return f"{stem}.mp4"  # It is reported as not found.
    videos = [each.name for each in folder.iterdir() if is_video(each) and not each.stem.endswith("_labeled")]
    if len(videos) != 1:
        raise fault(
            path, None, "its rows are frames, so put it beside its video, and give it the video's name"
        )
    file.report.add("Tables taken to be of the only video beside them", videos[0])
    return videos[0]
