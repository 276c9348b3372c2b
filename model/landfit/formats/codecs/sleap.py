"""SLEAP's .slp, through sleap-io: a skeleton, and instances on the frames of videos or on lists of images."""

import io
import re
import tempfile
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from landfit.errors import LandfitError
from landfit.formats.common import hdf5
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble
from landfit.formats.common.coordinates import Convention, mean_confidence
from landfit.formats.common.embedded import unpacked
from landfit.formats.common.instances import (
    MODEL_LABELLED,
    frame_sample,
    is_unreviewed,
    object_ids,
    shapes_in,
    text_fields,
)
from landfit.formats.common.paths import clean_name
from landfit.formats.common.point_names import choose_kind, edges, with_skeleton
from landfit.images import image_size
from landfit.records import Dataset, Instance, Sample, Scheme
from landfit.video.paths import FRAME, VIDEO, is_video

_OURS = "landloop"
"""The key of the fields in the provenance: by file, and by frame where they differ from its first."""
_EMBEDDED = re.compile(r"[^/]+/video")


def library() -> Any:
    try:
        import sleap_io
    except ImportError:
        raise LandfitError("SLEAP's files need an extra: pip install 'landloop[sleap]'.") from None
    return sleap_io


def read(file: AnnotationFile) -> Dataset:
    """People's instances or, in a file that has none, the predicted ones."""
    sleap = library()
    with hdf5.opened(file.path, read_in_parts=lambda name: bool(_EMBEDDED.fullmatch(name))):
        return _dataset(file, sleap.load_slp(str(file.path), open_videos=_is_package(file.path)))


def _dataset(file: AnnotationFile, labels: Any) -> Dataset:
    kinds = {f"{each.name} ({at})": tuple(each.node_names) for at, each in enumerate(labels.skeletons)}
    names = choose_kind(kinds, file.scheme, file.path)
    skeletons = [each for each in labels.skeletons if tuple(each.node_names) == names]
    ours = labels.provenance.get(_OURS) or {}
    predictions = ours.get("mixed") or not any(frame.has_user_instances for frame in labels)
    records = list[Record]()
    for position, frame in enumerate(labels, start=1):
        with file.record(source := f"{file.name}, labelled frame {position}"):
            wanted = frame.user_instances + (frame.unused_predictions if predictions else [])
            own = [each for each in wanted if any(each.skeleton is known for known in skeletons)]
            file.report.add("Predictions left out for people's labels", "", len(frame) - len(wanted))
            file.report.add("Objects with other skeletons left out", source, len(wanted) - len(own))
            if own or not len(frame):
                image = _image(file, source, frame.video, int(frame.frame_idx), ours.get("fields", {}))
                records += [_record(image, each) for each in own] or [image]
    return assemble(file, records, _scheme(skeletons[0]), Convention(ours=True))


def render(dataset: Dataset) -> bytes:
    sleap, scheme = library(), dataset.scheme
    skeleton = sleap.Skeleton(
        list(scheme.points), list(dict.fromkeys(edges(scheme))), list(scheme.mirror_pairs), scheme.name
    )
    tracked = object_ids(dataset.samples) or any(map(_is_frame, dataset))
    tracks = {each.id: sleap.Track(each.id) for each in shapes_in(dataset) if each.id and tracked}
    places, frames, fields = _places(dataset), dict[Path, Any](), dict[str, Any]()
    for sample in dataset:
        video, number = places[sample.image]
        if sample.image not in frames:
            frames[sample.image], own = sleap.LabeledFrame(video, number), _own_fields(sample)
            if fields.setdefault(sample.name, own) != own:
                fields[f"{number} {sample.name}"] = own
        predicted = is_unreviewed(sample)
        for each in shapes_in([sample]):
            frames[sample.image].instances.append(_instance(each, skeleton, tracks.get(each.id), predicted))
    videos = list({id(video): video for video, _ in places.values()}.values())
    mixed = len({is_unreviewed(sample) for sample in dataset if sample.instances}) > 1
    labels = sleap.Labels(list(frames.values()), videos, [skeleton], list(tracks.values()))
    labels.provenance[_OURS] = {"fields": fields, "mixed": mixed}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Labels metadata JSON")  # It keeps many fields in another place.
        sleap.save_slp(labels, str(path := Path(folder, "labels.slp")), verbose=False)
        return path.read_bytes()


def _is_package(path: Path) -> bool:
    """Whether its videos are inside it. Only then may sleap-io open them, as it would fetch an address."""
    from sleap_io.io.slp import read_videos

    def is_local(video: Any) -> bool:
        return video is None or ("://" not in str(video.filename) and is_local(video.source_video))

    return all(_is_embedded(each) and is_local(each) for each in read_videos(str(path), open_backend=False))


def _is_embedded(video: Any) -> bool:
    return bool(video.backend_metadata.get("filename") == ".")


def _scheme(skeleton: Any) -> Scheme:
    scheme = with_skeleton(Scheme.named(skeleton.node_names), skeleton.edge_names)
    return replace(scheme, mirror_pairs=tuple((first, second) for first, second in skeleton.symmetry_inds))


def _image(file: AnnotationFile, source: str, video: Any, number: int, stored: dict[str, Any]) -> Record:
    if "crop" in video.backend_metadata:
        raise ValueError("its video is a crop of another")
    origin = video
    while _is_embedded(origin) and origin.source_video is not None:
        origin = origin.source_video
    listed = isinstance(origin.filename, list)
    name = clean_name(origin.filename[number] if listed else origin.filename)
    fields = text_fields(stored.get(f"{number} {name}", stored.get(name, {})))
    if _is_embedded(video):
        sample = Sample(Path(name), (), fields, PurePosixPath(name).name)
        sample = sample if listed else frame_sample(sample, number)
        key = f"{video.backend_metadata.get('dataset')} {number}"
        image = unpacked(file.path, key, lambda: _embedded_png(file.path, video, number))
        return Record(source, str(PurePosixPath(sample.name).with_suffix(".png")), sample.fields, image=image)
    if is_video(name):
        return Record(source, name, {**fields, FRAME: str(number)})
    if number and not listed:
        raise ValueError(f"{name} is not a video that can be read; save the project with its images")
    return Record(source, name, fields)


def _embedded_png(path: Path, video: Any, number: int) -> bytes:
    from sleap_io.io.video_reading import HDF5Video

    video.backend = video.backend or HDF5Video(str(path), dataset=video.backend_metadata["dataset"])
    if not video.backend.has_frame(number):
        raise ValueError("its image is not in the file")
    if (encoded := video.backend.get_frame_raw_bytes(number)) is not None:
        image_size(encoded.tobytes())  # This refuses one that is too large to decode.
    pixels = video.backend.get_frame(number)
    stream = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels).save(stream, "PNG", compress_level=1)
    return stream.getvalue()


def _record(image: Record, instance: Any) -> Record:
    """A point that is not visible is absent, since SLEAP leaves it wherever it happened to be."""
    own, points = instance.points, np.full((len(instance.points), 4), np.nan)
    points[own["visible"], :2] = own["xy"][own["visible"]]
    image = image._replace(points=points, id=str(instance.track.name) if instance.track else "")
    if "score" not in own.dtype.names:
        return image
    points[own["visible"], 3] = own["score"][own["visible"]]
    score = float(instance.score) if 0 < instance.score <= 1 else mean_confidence(points)  # Some are sums.
    return image._replace(score=score, fields={**image.fields, "made_by": MODEL_LABELLED})


def _is_frame(sample: Sample) -> bool:
    return is_video(sample.name)


def _own_fields(sample: Sample) -> dict[str, str]:
    """Those that reading does not give by itself."""
    given = {FRAME: sample.fields[FRAME], VIDEO: PurePosixPath(sample.name).name} if _is_frame(sample) else {}
    given["made_by"] = MODEL_LABELLED
    return {key: value for key, value in sample.fields.items() if given.get(key) != value}


def _places(dataset: Dataset) -> dict[Path, tuple[Any, int]]:
    """Each image's video and its frame there. Stills of one size make one video, as SLEAP needs."""
    groups = defaultdict[str | tuple[int, int], dict[Path, Sample]](dict)
    for sample in dataset:
        groups[sample.name if _is_frame(sample) else image_size(sample.image)][sample.image] = sample
    places = {}
    for key, samples in groups.items():
        names = [sample.name for sample in samples.values()]
        listed = {} if isinstance(key, str) else {"filenames": names, "type": "ImageVideo"}
        metadata = {"filename": names[0], "type": "MediaVideo", "grayscale": False, **listed}
        video = library().Video(names if listed else key, backend_metadata=metadata, open_backend=False)
        for at, sample in enumerate(samples.values()):
            places[sample.image] = video, at if listed else int(sample.fields[FRAME])
    return places


def _instance(instance: Instance, skeleton: Any, track: Any, predicted: bool) -> Any:
    sleap = library()
    if not predicted:
        return sleap.Instance.from_numpy(instance.shape, skeleton, track=track)
    return sleap.PredictedInstance.from_numpy(
        instance.shape, skeleton, point_scores=instance.confidence, score=instance.score or 0, track=track
    )
