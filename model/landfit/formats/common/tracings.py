"""Specimens with curves, each traced with any number of points, as shapes that all have the same points."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import numpy as np

from landfit.errors import LandfitError
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.assembly import Record, assemble, refusal
from landfit.formats.common.coordinates import MARKERS, Convention
from landfit.formats.common.text import MALFORMED, fault
from landfit.morphometrics.curves import RESAMPLED, resample, sizes_in
from landfit.records import MAX_COORDINATE, Contour, Curve, Dataset, Scheme, Shape
from landfit.records.scheme import MAX_POINTS

SPECIMEN = "specimen"
"""The field with the ID of an image's specimen."""
USUAL_SIZE = 30
"""The most points that a resampled curve gets, unless a scheme says otherwise."""
MAX_TOTAL_POINTS = 20_000_000


class Tracing(NamedTuple):
    """One specimen."""

    record: Record
    """Its points are the landmarks, or None if it has neither landmarks nor curves."""
    curves: Mapping[str, Shape] = {}
    """By name. A curve with no points is absent, and one that is not here is not yet labelled."""


def assemble_tracings(
    file: AnnotationFile,
    tracings: Sequence[Tracing],
    landmarks: Sequence[str],
    closed: Mapping[str, bool],
    convention: Convention,
    *,
    numbered: bool = False,
    dense: bool = False,
) -> Dataset:
    """`closed` names the curves, in order. `dense` ones have a point at every pixel, so are always resampled.

    A curve keeps its points if every specimen has equally many, and the scheme asks for no other number.
    """
    if len(landmarks) + len(closed) > MAX_POINTS:
        raise fault(file.path, None, f"its specimens have more than {MAX_POINTS:,} points")
    counts: dict[str, list[int]] = {name: [] for name in closed}
    for name, line in (item for each in tracings for item in each.curves.items() if len(item[1])):
        counts[name].append(len(line))
    stated, curves, kept = sizes_in(file.scheme, list(closed)), list[Curve](), set[str]()
    for name, found in counts.items():
        regular = len(set(found)) == 1 and not dense
        usual = found[0] if regular else min(max(median_high(found), 2), USUAL_SIZE) if found else 0
        if size := stated.get(name, usual):
            curves.append(Curve(name, size, closed[name]))
            kept |= {name} if regular and size == usual else set()
    total = len(landmarks) + sum(curve.size for curve in curves)
    if not total:
        raise refusal(file)
    if total > MAX_POINTS:
        cause = f"its specimens have {total:,} points, of {MAX_POINTS:,} at most"
        raise fault(file.path, None, f"{cause}; a scheme (--scheme) can give each curve fewer")
    if total * len(tracings) > MAX_TOTAL_POINTS:
        raise fault(file.path, None, f"it has more than {MAX_TOTAL_POINTS:,} points in all")
    records = []
    for each in tracings:
        with file.record(each.record.source):
            records.append(_record(file, each, curves, kept, convention))
    return assemble(file, records, Scheme.traced(landmarks, curves, numbered=numbered), convention)


def _record(
    file: AnnotationFile, tracing: Tracing, curves: list[Curve], kept: set[str], convention: Convention
) -> Record:
    record = tracing.record
    if record.points is None or not curves:
        return record
    lines, unlabelled, start = [record.points], list[int](), len(record.points)
    for name, size, closed in curves:
        line = tracing.curves.get(name, np.empty((0, 2)))
        if not len(line):
            line = np.full((size, 2), np.nan)
            unlabelled += range(start, start + size) if name not in tracing.curves else ()
        elif name not in kept:
            line = resample(_without_markers(line, convention), size, closed)
            if np.isnan(line).any():
                file.report.add("Curves read as absent, as they lack some of their points", record.source)
            else:
                file.report.add(RESAMPLED, f"{name}: {size}")
        lines.append(line)
        start += size
    return record._replace(points=np.vstack(lines), unlabelled=unlabelled)


def _without_markers(line: Shape, convention: Convention) -> Shape:
    if (np.abs(line) > MAX_COORDINATE).any():
        raise ValueError("a coordinate is too large")
    x, y = line.T
    marked = ((x == y) & np.isin(x, MARKERS)) | (convention.y_up & ((x < 0) | (y < 0)))
    return np.where(marked[:, None], np.nan, line)


def curves_cell(scheme: Scheme) -> str:
    """For a table: each curve's points by its name, with the first again at the end of a closed one."""
    curves = {name: [*points, *points[:closed]] for name, points, closed in scheme.curves}
    return json.dumps(curves, ensure_ascii=False, separators=(",", ":")) if curves else ""


def with_curves_in(scheme: Scheme, cells: Sequence[str], path: Path) -> Scheme:
    """The scheme with the curves of a column that has one `curves_cell`, in any of its rows."""
    if not (written := set(cells) - {""}):
        return scheme
    try:
        (cell,) = written
        curves = []
        for name, line in json.loads(cell).items():
            closed = len(line) > 1 and line[0] == line[-1]
            points = tuple(range(len(scheme)).index(point) for point in line[: len(line) - closed])
            if not 0 < len(set(points)) == len(points):
                raise ValueError(cell)
            curves.append(Contour(name, points, closed))
        return scheme.with_curves(curves)
    except (LandfitError, *MALFORMED):
        cause = (
            f"point_curves must hold one table of curves, each a list of points from 0 to {len(scheme) - 1}"
        )
        raise fault(path, None, cause) from None
