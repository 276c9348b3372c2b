"""A project: `config.yaml`, and for each video a folder in `labeled-data` with frames and their table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from landfit.errors import LandfitError
from landfit.formats.codecs.deeplabcut import hdf, tables, text
from landfit.formats.codecs.deeplabcut.frame import DataFrame
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import PIXELS
from landfit.formats.common.frames import video_name
from landfit.formats.common.instances import gather
from landfit.formats.common.label_files import INDEX, Index, render_index
from landfit.formats.common.loose_points import Named, assemble_named
from landfit.formats.common.paths import clean_name, unique_names
from landfit.formats.common.point_names import edges, with_skeleton
from landfit.formats.common.text import MALFORMED, fault, read_yaml
from landfit.images import image_size
from landfit.records import Dataset, Sample
from landfit.system import relative_path
from landfit.video.paths import FRAME, VIDEO, frame_of, is_video

CONFIG, LABELLED = "config.yaml", "labeled-data"
_TABLE = "CollectedData_"
_FRAME = re.compile(r"img(\d{1,9})\.\w+")
_SETTINGS = {
    **{"engine": "pytorch", "default_net_type": "resnet_50", "default_augmenter": "default", "batch_size": 8},
    **{"TrainingFraction": [0.95], "iteration": 0, "snapshotindex": -1, "detector_snapshotindex": -1},
    **{"start": 0, "stop": 1, "numframes2pick": 20, "cropping": False},
    **{"corner2move2": [50, 50], "move2corner": True},
    **{"skeleton_color": "black", "pcutoff": 0.6, "dotsize": 12, "alphavalue": 0.7, "colormap": "rainbow"},
}
"""Those of a new project."""


def is_project(folder: Path) -> bool:
    """Whether it is a project, its `labeled-data`, or a video's folder in that."""
    return folder.name == LABELLED or (folder / LABELLED).is_dir() or bool(_tables_in(folder))


def are_tracks(files: Sequence[Path]) -> bool:
    """Whether each is named as the predictions for a video of its own, as `clipDLC_resnet50.h5` is."""
    videos = {each.stem.rpartition("DLC_")[0] for each in files}
    return "" not in videos and len(videos) == len(files)


def read(file: AnnotationFile) -> Dataset:
    """A project or a part of one, or any one table."""
    whole = file.path.is_dir() or file.path.suffix.lower() in (".yaml", ".yml")
    here = file.finder.folder
    root = next((each for each in (here, *here.parents[:3]) if (each / LABELLED).is_dir()), here)
    given = whole and file.path.is_file()
    config = _config(file.path if given else root / CONFIG) if given or (root / LABELLED).is_dir() else {}
    videos, named = _videos(root, config), list[Named]()
    index = Index(file, root)
    for path, table in _tables(file, root, _name(config.get("scorer"))) if whole else _one(file):
        with file.record(file.name_of(path)) if whole else nullcontext():
            rows = tables.records(file, path, table)
            named += rows if table.by_frame else _in_project(file, rows, path, root, videos, index)
    declared = _declared(config, named)
    lacking = cache(lambda names: [at for at, name in enumerate(declared) if name not in names])
    named = [Named(record._replace(unlabelled=lacking(names)), names) for record, names in named]
    dataset = assemble_named(file, named, PIXELS, declared)
    skeleton = [each for each in config.get("skeleton") or () if isinstance(each, list) and len(each) == 2]
    scheme = with_skeleton(dataset.scheme, ((_name(first), _name(second)) for first, second in skeleton))
    return replace(dataset, scheme=replace(scheme, name=_name(config.get("Task")) or scheme.name))


def image_paths(samples: Sequence[Sample], names: Sequence[PurePosixPath]) -> Iterator[PurePosixPath]:
    """A frame goes into its video's folder, under its number. Another image's folder stands for a video."""
    videos = list(map(_video_parts, samples))
    folders = _video_folders(videos)
    for sample, name, video in zip(samples, names, videos, strict=True):
        frame, own = sample.fields.get(FRAME, ""), _FRAME.fullmatch(name.name)
        if video and re.fullmatch(r"\d{1,9}", frame) and not (own and int(own[1]) == int(frame)):
            name = name.with_stem(f"img{int(frame):04d}")
        folder = folders[video] if video else _folder_name(name.parent.name)
        yield PurePosixPath(LABELLED, folder, re.sub(r"^[-=+@#'\s]+", "_", name.name))


def _video_parts(sample: Sample) -> tuple[str, ...]:
    """As much of its video's path as is known, without the suffix."""
    return (frame.video.with_suffix("") if (frame := frame_of(sample.image)) else video_name(sample)).parts


def _video_folders(videos: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """A folder for each video: `a/clip` and `b/clip` are two, but a bare `clip` is the first of them."""
    paths = list(dict.fromkeys(filter(None, videos)))
    longest_first = sorted(paths, key=len, reverse=True)
    fullest = {path[at:]: path for path in reversed(longest_first) for at in range(len(path))}
    distinct = list(dict.fromkeys(fullest[path] for path in paths))
    names = unique_names([PurePosixPath(f"{_folder_name(path[-1])}.mp4") for path in distinct])
    folders = {path: name.removesuffix(".mp4") for path, name in zip(distinct, names, strict=True)}
    return {path: folders[fullest[path]] for path in paths}


def _folder_name(name: str) -> str:
    return re.sub(r"^[-=+@#./\s]+|[:\t\r\n]", "", name) or "images"


def render(dataset: Dataset) -> Iterator[tuple[str, str | bytes]]:
    scorer, folders = tables.scorer_of(dataset), defaultdict[str, list[Sample]](list)
    layout, samples = tables.Layout(dataset, scorer, likelihoods=False), gather(dataset, by_fields=False)
    for sample in samples:
        folders[sample.name.split("/")[1]].append(sample)
    for folder, own in folders.items():
        yield from _both_ways(f"{LABELLED}/{folder}/{_TABLE}{scorer}", layout.table(own))
    rows = (replace(sample, instances=tuple(layout.placed(sample).values())) for sample in samples)
    yield INDEX, render_index([(sample.name, sample) for sample in rows])
    yield CONFIG, _render_config(dataset, scorer, layout, folders)


def render_tracks(dataset: Dataset) -> Iterator[tuple[str, str | bytes]]:
    """A table of predictions for each video, named as DeepLabCut names its own."""
    videos = defaultdict[str, list[Sample]](list)
    for sample in dataset:
        videos[sample.name].append(sample)
    stems = unique_names([PurePosixPath(PurePosixPath(name).name) for name in videos], stems=True)
    for stem, samples in zip(stems, videos.values(), strict=True):
        table = tables.one_table(dataset.with_samples(samples))
        yield from _both_ways(f"{PurePosixPath(stem).stem}DLC_{tables.US}", table)


def _both_ways(stem: str, table: DataFrame) -> Iterator[tuple[str, str | bytes]]:
    yield f"{stem}.csv", text.render(table)
    yield f"{stem}.h5", hdf.render(table)


def _config(path: Path) -> dict[str, Any]:
    config = read_yaml(path) if path.is_file() else {}
    if not isinstance(config, dict):
        raise fault(path, None, "this is not a DeepLabCut project's configuration")
    return config


def _name(value: Any) -> str:
    """Only a plain value is made text: YAML's references can make a small file's list endless."""
    return str(value) if isinstance(value, str | int | float) else ""


def _declared(config: dict[str, Any], named: list[Named]) -> list[str]:
    """The project's bodyparts, of which a table may lack the newest; unless the tables have quite others."""
    listed = config.get("multianimalbodyparts" if config.get("multianimalproject") else "bodyparts")
    names = list(map(_name, listed)) if isinstance(listed, list) else []
    return names if named and set(names) & set(named[0].names) else []


def _videos(root: Path, config: dict[str, Any]) -> dict[str, str]:
    """By their folder in `labeled-data`, the names of the videos that the project lists or holds."""
    paths = [*map(str, root.glob("videos/*")), *map(_name, config.get("video_sets") or ())]
    return {path.stem: path.name for path in map(PurePosixPath, map(clean_name, paths)) if is_video(path)}


def _tables_in(folder: Path) -> list[Path]:
    """Each .h5 before its CSV."""
    found = (each for each in folder.glob(f"{_TABLE}*") if each.suffix.lower() in (".h5", ".csv"))
    return sorted(found, key=lambda path: (path.stem, not tables.is_hdf(path)))


def _one(file: AnnotationFile) -> Iterator[tuple[Path, DataFrame]]:
    yield file.path, tables.load(file, file.path)


def _tables(file: AnnotationFile, root: Path, scorer: str) -> Iterator[tuple[Path, DataFrame]]:
    """Each folder's table: by choice the project's scorer's, and the .h5, as DeepLabCut trains from that."""
    here = file.finder.folder
    folders = [here] if _tables_in(here) else sorted(root.glob(f"{LABELLED}/*"))
    if not (found := list(filter(None, map(_tables_in, folders)))):
        raise fault(file.path, None, f"no folder in {LABELLED} has a {_TABLE}*.csv or .h5")
    for paths in found:
        stem = next((path.stem for path in paths if path.stem == _TABLE + scorer), paths[0].stem)
        for other in {path.with_suffix("") for path in paths if path.stem != stem}:
            file.report.add("Tables of other scorers left out", file.name_of(other))
        *first, last = (path for path in paths if path.stem == stem)
        with file.record(file.name_of(last)):
            yield _first_sound(file, first, last)


def _first_sound(file: AnnotationFile, first: list[Path], last: Path) -> tuple[Path, DataFrame]:
    for path in first:
        try:
            return path, tables.load(file, path)
        except (LandfitError, *MALFORMED):
            file.report.add("Tables read from their CSV, as their .h5 cannot be", file.name_of(path))
    return last, tables.load(file, last)


def _in_project(
    file: AnnotationFile,
    rows: Iterator[Named],
    table: Path,
    root: Path,
    videos: Mapping[str, str],
    index: Index,
) -> Iterator[Named]:
    """The rows with their videos and frames. An image is in the project, or else beside the table."""
    top, beside = (Path(relative_path(each, file.finder.folder)).as_posix() for each in (root, table.parent))
    for name, group in groupby(rows, lambda each: each.record.name):
        named, parts = list(group), name.split("/")
        records = index.completed(name, [each.record for each in named])
        fields, aliases = {}, tuple[str, ...]()
        if len(parts) == 3 and parts[0] == LABELLED:
            aliases = (f"{top}/{name}", f"{beside}/{parts[2]}")
            if frame := _FRAME.fullmatch(parts[2]):
                fields = {VIDEO: videos.get(parts[1], parts[1]), FRAME: str(int(frame[1]))}
        for each, record in zip(named, records, strict=True):
            own = {**fields, **each.record.fields, **record.fields}
            yield Named(record._replace(fields=own, aliases=aliases), each.names)


def _render_config(
    dataset: Dataset, scorer: str, layout: tables.Layout, folders: Mapping[str, list[Sample]]
) -> str:
    """All that DeepLabCut needs to train. It sets `project_path` itself, and finds the frames by video."""
    import yaml

    scheme, videos = dataset.scheme, {}
    for folder, (first, *_) in folders.items():
        video = first.fields.get(VIDEO, "")
        suffix = PurePosixPath(video).suffix if is_video(video) else ".mp4"
        videos[f"videos/{folder}{suffix}"] = {"crop": "0, {}, 0, {}".format(*image_size(first.image))}
    animals: dict[str, Any] = {"bodyparts": list(scheme.points)}
    if layout.several:
        animals = {
            "individuals": layout.individuals,
            "uniquebodyparts": layout.unique,
            "multianimalbodyparts": list(scheme.points),
            "bodyparts": "MULTI!",
            "default_track_method": "ellipse",
        }
    config = {
        "Task": re.sub(r"[^\w-]", "_", scheme.name),
        "scorer": scorer,
        "date": date.today().strftime("%b%d"),
        "multianimalproject": layout.several,
        "identity": False,
        "project_path": ".",
        "video_sets": videos,
        **animals,
        "skeleton": [[scheme.points[first], scheme.points[second]] for first, second in edges(scheme)],
        **_SETTINGS,
    }
    return str(yaml.safe_dump(config, sort_keys=False))
