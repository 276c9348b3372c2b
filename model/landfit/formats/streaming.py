"""Writing samples as they come, for a table that is too long to hold."""

import csv
import io
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from landfit.errors import ImageError
from landfit.files import atomic_write, staged
from landfit.formats.codecs.csv import render
from landfit.formats.common.instances import frame_sample, with_fits
from landfit.formats.writing import Summary, Writer, write_dataset
from landfit.records import Dataset, Instance, Sample, Scheme
from landfit.video.paths import is_video

BATCH_POINTS = 20_000


def write_samples(
    scheme: Scheme,
    samples: Iterable[Sample],
    path: str | os.PathLike[str],
    format: str | None = None,
    overwrite: bool = False,
) -> Summary:
    """As `write_dataset`. A CSV file takes constant memory, and other formats gather the samples first."""
    plan, waiting = Writer(Dataset(scheme, ()), Path(path), format), iter(samples)
    if plan.format.name != "csv" or plan.is_folder:
        return write_dataset(Dataset(scheme, tuple(waiting)), path, format, overwrite)
    summary, header, batches = plan.summary, list[str](), list[tuple[list[str], int]]()
    with (
        staged(plan.folder, summary.path.name, overwrite=overwrite, sources=()) as stage,
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=stage) as spool,
    ):
        # A batch has only the columns that it needs, so the header is known only at the end.
        while batch := tuple(islice(waiting, 1 + BATCH_POINTS // len(scheme))):
            part = Writer(Dataset(scheme, batch), Path(path), format)
            columns, *rows = csv.reader(io.StringIO(render(part.dataset), newline=""))
            csv.writer(spool).writerows(rows)
            header = _merged(header, columns)
            batches.append((columns, len(rows)))
            counts = {
                key: getattr(summary, key) + getattr(part.summary, key) for key in ("images", "instances")
            }
            summary = replace(summary, **counts)
        for name, sliders in plan.sliders.items():
            (stage / name).write_text(sliders, "utf-8")
        spool.seek(0)
        with atomic_write(stage / summary.path.name) as stream:
            text, spooled = io.TextIOWrapper(stream, "utf-8", newline=""), csv.reader(spool)
            table = csv.DictWriter(text, header, lineterminator="\n")
            table.writeheader()
            for columns, count in batches:
                table.writerows(dict(zip(columns, row, strict=True)) for row in islice(spooled, count))
            text.detach()
    return summary


def check_track_output(scheme: Scheme, videos: Sequence[Sample], path: Path, format: str | None) -> None:
    """Raise now, and not after the fitting, if the output can't hold tracks of these videos.

    Two frames of each stand in for them.
    """
    fit = Instance.from_shape(np.ones((len(scheme), 2)), score=1.0)
    frames = (
        with_fits(frame_sample(video, number), [fit])
        for video in videos
        if is_video(video.image)
        for number in range(2)
    )
    with suppress(ImageError):  # Fitting says what is wrong with a video.
        Writer(Dataset(scheme, tuple(frames)), path, format).rendered()


def _merged(header: list[str], columns: list[str]) -> list[str]:
    """With each new column after the one that it follows."""
    merged = header.copy()
    for place, name in enumerate(columns):
        if name not in merged:
            merged.insert(merged.index(columns[place - 1]) + 1 if place else 0, name)
    return merged
