"""Matching a file's points to a scheme."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from landfit.formats.common.instances import shapes_in
from landfit.formats.common.report import Report
from landfit.formats.common.text import fault
from landfit.morphometrics.curves import RESAMPLED, with_curve_sizes
from landfit.records import Contour, Dataset, Scheme
from landfit.records.scheme import MAX_POINTS
from landfit.schemes import built_in_named


def is_numbered(names: Sequence[str]) -> bool:
    """Whether the names only count the points, from 0 or 1, as in `0, 1, 2` or `kpt-01, kpt-02`."""
    found = [re.fullmatch(r"(\D*)(\d{1,9})", name) for name in names]
    if len({match and match[1] for match in found}) != 1 or not found[0]:
        return False
    numbers = [int(match[2]) for match in found if match]
    prefix = re.fullmatch(r"(|p|pt|kp|kpt|lm|point|keypoint|landmark)[-_ ]?", found[0][1].lower())
    return bool(prefix) and numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def scheme_of(names: Iterable[str], path: Path) -> Scheme:
    """The bare scheme of the names in a file. Numbers go in numeric order, with any that are left out."""
    points = list(dict.fromkeys(map(point_key, names)))
    if not points:
        raise fault(path, None, "it has no points")
    if all(map(str.isdecimal, points)):
        numbers = sorted(map(int, points))
        whole = numbers[0] <= 1 and numbers[-1] <= MAX_POINTS
        points = [str(number) for number in (range(numbers[0], numbers[-1] + 1) if whole else numbers)]
    return Scheme.named(points)


def point_key(name: str) -> str:
    """A point's name, without the zeros that pad a number."""
    return name.lstrip("0") or "0" if name.isdecimal() else name


def choose_kind(kinds: Mapping[str, tuple[str, ...]], scheme: Scheme | None, path: Path) -> tuple[str, ...]:
    """The point names to read, from those of each kind of object in a file."""
    choices = set(kinds.values())
    if len(choices) > 1 and scheme:
        named = {names for names in choices if set(names) <= set(scheme.points)}
        choices = named or {names for names in choices if len(names) == len(scheme)} or choices
    if len(choices) > 1:
        raise fault(path, None, f"{', '.join(kinds)} have different points, so give the scheme of one")
    if not choices:
        raise fault(path, None, "it has no points")
    return choices.pop()


def edges(scheme: Scheme) -> list[tuple[int, int]]:
    """The pairs of points that the contours join."""
    return [pair for _, points, closed in scheme.contours for pair in pairwise((*points, *points[:closed]))]


def with_skeleton(scheme: Scheme, skeleton: Iterable[tuple[str, str]]) -> Scheme:
    """The scheme with contours along the pairs of names. An edge that starts where the last ended goes on."""
    index, lines = {name: point for point, name in enumerate(scheme.points)}, list[list[int]]()
    pairs = ((index[a], index[b]) for a, b in skeleton if a != b and a in index and b in index)
    for start, end in {frozenset(pair): pair for pair in pairs}.values():
        line = lines[-1] if lines else []
        if line and line[0] != line[-1] == start and end not in line[1:]:
            line.append(end)
        else:
            lines.append([start, end])
    contours = (
        Contour(f"skeleton_{at}", tuple(dict.fromkeys(line)), line[0] == line[-1])
        for at, line in enumerate(lines, start=1)
    )
    return replace(scheme, contours=tuple(contours))


def conform(dataset: Dataset, scheme: Scheme | None, path: Path, report: Report) -> Dataset:
    """The dataset in the given scheme, or else in the built-in one whose names it uses."""
    dataset = _with_curves_of(dataset, scheme, report) if scheme else dataset
    own = dataset.scheme
    numbered = is_numbered(own.points)
    scheme = scheme or (None if numbered else built_in_named(own.points))
    if scheme is None:
        counted = all(map(str.isdecimal, own.points)) and numbered
        return (
            replace(dataset, scheme=Scheme.numbered(len(own)).with_curves(own.curves)) if counted else dataset
        )
    if own.points == scheme.points or (numbered and set(own.points) != set(scheme.points)):
        if len(own) != len(scheme):
            raise fault(path, None, f"its shapes have {len(own)} points, but {scheme.name} has {len(scheme)}")
        return replace(dataset, scheme=scheme)
    foreign = [name for name in own.points if name not in scheme.points]
    if len(foreign) == len(own):
        raise fault(path, None, f"none of its point names, such as {foreign[0]!r}, is in {scheme.name}")
    if foreign:
        counts = sum((each.known for each in shapes_in(dataset)), np.zeros(len(own), int))
        for name in foreign:
            report.add(f"Points left out, as {scheme.name} lacks them", name, counts[own.points.index(name)])
    return dataset.in_scheme(scheme)


def _with_curves_of(dataset: Dataset, scheme: Scheme, report: Report) -> Dataset:
    """The dataset with as many points on its curves as the scheme has, which may be none."""
    own = dataset.scheme
    if own.curves and not scheme.curves:
        if len(scheme) == own.landmark_count < len(own):
            report.add(f"Curves left out, as {scheme.name} has none", "", len(own.appended_curves))
            return dataset.in_scheme(Scheme.named(own.points[: len(scheme)]))
        report.add(f"Curves read as plain points, as {scheme.name} has none", "", len(own.curves))
    resampled = with_curve_sizes(dataset, scheme)
    for name, size, _ in sorted(set(resampled.scheme.appended_curves) - set(own.appended_curves)):
        report.add(RESAMPLED, f"{name}: {size}", len(shapes_in(dataset)))
    return resampled
