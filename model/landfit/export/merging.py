"""Whole shapes from datasets that each annotate some parts of the same images."""

import filecmp
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from landfit.errors import LandfitError
from landfit.formats import MODEL_LABELLED
from landfit.formats.common.frames import frames_differ
from landfit.formats.common.instances import box_of, gather, without_unused_points
from landfit.formats.common.paths import exists, fold, inner_names
from landfit.records import Box, Dataset, Instance, PointState, Sample, Scheme, tolerance
from landfit.text import first_few
from landfit.video.paths import file_of, frame_of

_LEAST_REVIEWED_FIRST = (MODEL_LABELLED, "corrected", "accepted")


@dataclass(frozen=True)
class MergeReport:
    """As text, it is ready to print."""

    overlaps: dict[str, list[float]]
    """By point, how many pixels apart the datasets put it, for each shape in which several placed it."""
    gaps: dict[str, list[str]]
    """By image, the points that no dataset labelled."""
    scheme: Scheme
    disputes: dict[str, list[str]]
    """By image, the points that the datasets put too far apart for a mean. They are left unlabelled."""

    def __str__(self) -> str:
        lines = ["Overlaps: none.", "Gaps: none."]
        if self.overlaps:
            spreads = [spread for each in self.overlaps.values() for spread in each]
            worst = max(self.overlaps, key=lambda name: max(self.overlaps[name]))
            lines[0] = (
                f"Overlaps: {len(spreads):,} points were placed more than once, and averaged: "
                f"{self._named(list(self.overlaps))}. They lie {np.mean(spreads):.1f} px apart on average, "
                f"and at most {max(spreads):.1f} px ({worst})."
            )
        if self.gaps:
            images: dict[tuple[str, ...], list[str]] = {}
            for image, points in self.gaps.items():
                images.setdefault(tuple(points), []).append(image)
            lines[1] = f"Gaps: points that no dataset labelled remain on {len(self.gaps):,} of the images."
            lines += (
                f"- {self._named(points)}: {first_few(names, 6)}"
                for points, names in list(images.items())[:20]
            )
        if self.disputes:
            count = sum(map(len, self.disputes.values()))
            lines.append(f"Disputes: {count:,} points were placed far apart, and are left unlabelled.")
            lines += (
                f"- {image}: {self._named(points)}" for image, points in list(self.disputes.items())[:20]
            )
        return "\n".join(lines)

    def _named(self, points: Sequence[str]) -> str:
        """Whole parts by their names, and other points by theirs."""
        names, rest = [], set(points)
        for part, indices in self.scheme.parts.items():
            if (members := {self.scheme.points[index] for index in indices}) <= rest:
                names.append(part)
                rest -= members
        return first_few([*names, *(point for point in points if point in rest)], 6)


@dataclass
class _Image:
    """One image, and each of its objects as every dataset has it."""

    name: PurePosixPath
    samples: dict[int, Sample] = field(default_factory=dict)
    objects: list[list[Instance]] = field(default_factory=list)

    @property
    def path(self) -> Path:
        paths = [sample.image for sample in self.samples.values()]
        return next((path for path in paths if exists(file_of(path))), paths[0])


def merge_parts(datasets: Sequence[Dataset]) -> tuple[Dataset, MergeReport]:
    """Merge datasets of one scheme. A point that several placed goes to their mean, if they agree."""
    scheme = datasets[0].scheme
    if any(dataset.scheme.points != scheme.points for dataset in datasets):
        raise LandfitError("The datasets have different points, so give the whole scheme (--scheme).")
    overlaps: dict[str, list[float]] = {}
    gaps, disputes, samples = {}, {}, []
    for image in _images(datasets):
        disputed: list[str] = []
        instances = _without_repeated_ids(
            [_merged(parts, scheme, overlaps, disputed) for parts in image.objects]
        )
        first = next(iter(image.samples.values()))
        samples.append(replace(first, image=image.path, instances=instances, fields=_fields(image)))
        lacking = np.any([each.states == PointState.UNLABELLED for each in instances], axis=0)
        name, points = first.name or str(image.name), (scheme.points[at] for at in np.flatnonzero(lacking))
        if gap := [point for point in points if point not in disputed]:
            gaps[name] = gap
        if disputed:
            disputes[name] = disputed
    return Dataset(scheme, tuple(samples)), MergeReport(overlaps, gaps, scheme, disputes)


def _images(datasets: Sequence[Dataset]) -> list[_Image]:
    """Match images by path, or else by name: each export may have its own copies, or none."""
    images: list[_Image] = []
    by_path: dict[Path, _Image] = {}
    by_name: dict[PurePosixPath, list[_Image]] = {}
    by_file_name: dict[str, list[_Image]] = {}
    for number, dataset in enumerate(datasets):
        samples = gather(without_unused_points(dataset), by_fields=False)
        names = inner_names([sample.name or sample.image.name for sample in samples])
        repeats = Counter(fold(name.name) for name in names)
        for sample, name in zip(samples, names, strict=True):
            alike = by_file_name.setdefault(fold(name.name), [])
            unique = alike if len(alike) == repeats[fold(name.name)] == 1 else []
            candidates = filter(None, [by_path.get(sample.image.resolve()), *by_name.get(name, ()), *unique])
            image = next(
                (
                    each
                    for each in candidates
                    if number not in each.samples and _same(each.path, sample.image)
                ),
                None,
            )
            if image is None:
                images.append(image := _Image(name))
                alike.append(image)
                by_name.setdefault(name, []).append(image)
            by_path[sample.image.resolve()] = image
            image.samples[number] = sample
            _join(image.objects, list(filter(box_of, sample.instances)))
    return images


def _same(first: Path, second: Path) -> bool:
    if frame_of(first) or frame_of(second):
        return first == second or not frames_differ(first, second)
    return (
        first == second or not (exists(first) and exists(second)) or filecmp.cmp(first, second, shallow=False)
    )


def _join(objects: list[list[Instance]], instances: list[Instance]) -> None:
    """Add each instance to the nearest free object, or as a new one if all are far."""
    alone = len(objects) == len(instances) == 1
    wholes, boxes = [_span(parts) for parts in objects], [_span([each]) for each in instances]
    pairs = sorted(
        (distance, at, index)
        for at, whole in enumerate(wholes)
        for index, box in enumerate(boxes)
        if (distance := math.dist(_centre(whole), _centre(box))) <= 2 * max(*whole[2:], *box[2:]) or alone
    )
    free_objects, free = set(range(len(objects))), dict(enumerate(instances))
    for _, at, index in pairs:
        if at in free_objects and index in free:
            free_objects.remove(at)
            objects[at].append(free.pop(index))
    objects += ([instance] for instance in free.values())


def _span(instances: Sequence[Instance]) -> Box:
    boxes = np.array([box_of(each) for each in instances])
    return Box.around(np.vstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))


def _centre(box: Box) -> tuple[float, float]:
    return box.x + box.width / 2, box.y + box.height / 2


def _merged(
    parts: list[Instance], scheme: Scheme, overlaps: dict[str, list[float]], disputed: list[str]
) -> Instance:
    shapes, states = np.array([each.shape for each in parts]), np.array([each.states for each in parts])
    counts = (states >= PointState.OCCLUDED).sum(axis=0)
    twice = np.flatnonzero(counts > 1)
    limit = tolerance(shapes.reshape(-1, 2)) if len(twice) else 0
    for point in twice:
        places = shapes[:, point]
        if (spread := np.nanmax(np.linalg.norm(places[:, None] - places, axis=2))) <= limit:
            overlaps.setdefault(scheme.points[point], []).append(float(spread))
        else:
            disputed.append(scheme.points[point])
            counts[point], states[:, point] = 0, PointState.UNLABELLED
    occluded = (states == PointState.OCCLUDED).any(axis=0)
    confidence = np.fmin.reduce([each.confidence for each in parts])
    return Instance(
        np.nansum(shapes, axis=0) / np.where(counts, counts, np.nan)[:, None],
        np.where(occluded, PointState.OCCLUDED, states.max(axis=0)).astype(np.uint8),
        np.any([each.placed for each in parts], axis=0) & (counts > 0),
        id=next((each.id for each in parts if each.id), ""),
        likelihoods=confidence if np.isfinite(confidence).any() else None,
        box=_span(parts) if any(each.box for each in parts) else None,
        score=min((each.score for each in parts if each.score is not None), default=None),
        source=" and ".join(each.source for each in parts if each.source),
    )


def _without_repeated_ids(instances: list[Instance]) -> tuple[Instance, ...]:
    """Each dataset numbers an image's objects in its own way, so two may come with one id."""
    counts = Counter(each.id for each in instances)
    return tuple(each.replace(id="") if counts[each.id] > 1 else each for each in instances)


def _fields(image: _Image) -> dict[str, str]:
    """The first dataset's value of each field. A shape with any unreviewed part is model-labelled."""
    fields: dict[str, str] = {}
    for sample in image.samples.values():
        fields = {**fields, **sample.fields, **fields}
    makers = {sample.fields.get("made_by") for sample in image.samples.values()}
    if maker := next((each for each in _LEAST_REVIEWED_FIRST if each in makers), None):
        fields["made_by"] = maker
    return fields
