"""An .mp4: every frame of the dataset's videos, and each of its other images as one more."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from landfit.drawing.batches import UNREADABLE, by_file
from landfit.drawing.pen import Pen, caption
from landfit.drawing.windows import BEYOND_THE_EDGE
from landfit.errors import ImageError, LandfitError
from landfit.files import staged
from landfit.fitting.threads import Progress
from landfit.formats.common.report import Report
from landfit.images import image_size, load_image
from landfit.records import Dataset, Instance, Pixels, Sample
from landfit.video.paths import frame_of
from landfit.video.reading import Video, open_video
from landfit.video.writing import write_video

STILLS_A_SECOND = 2
LARGEST_STILL = 1920


def draw_video(
    dataset: Dataset,
    out: Path,
    overwrite: bool,
    report: Report,
    progress: Progress,
    rate: float | None = None,
) -> int:
    """At the size and, by default, the rate of its first video. Returns how many frames it has."""
    files = by_file(dataset.samples)
    sources = _sources(
        {file: [dataset.samples[index] for index in rows] for file, rows in files.items()}, report
    )
    videos = [video for video, _ in sources if video is not None]
    total, done = sum(1 if video is None else len(video) for video, _ in sources), 0
    maker = _FrameMaker(Pen(dataset), videos[0].size if videos else _still_size(sources[0][1][0]), report)

    def frames() -> Iterator[Pixels]:
        nonlocal done
        parts = (
            maker.still(rows[0]) if video is None else maker.video(video, rows) for video, rows in sources
        )
        for done, pixels in enumerate(chain.from_iterable(parts), 1):
            progress("Drawing", min(1, done / total))
            yield pixels
        if not done:
            raise LandfitError("No image could be read.")

    with (
        staged(out.parent, out.name, overwrite=overwrite, sources=files) as stage,
        (stage / out.name).open("wb") as stream,
    ):
        write_video(stream, frames(), rate or (videos[0].rate if videos else STILLS_A_SECOND))
    return done


def _sources(files: dict[Path, list[Sample]], report: Report) -> list[tuple[Video | None, list[Sample]]]:
    """Each video or image that opens, with its samples."""
    sources, errors = [], []
    for file, rows in files.items():
        try:
            image_size(rows[0].image)
            sources.append((open_video(file) if frame_of(rows[0].image) else None, rows))
        except ImageError as error:
            errors.append(error)
            report.add(UNREADABLE, file.name, len(rows))
    if not sources:
        raise LandfitError(f"No image could be read. {errors[0]}")
    return sources


def _still_size(sample: Sample) -> tuple[int, int]:
    size = image_size(sample.image)
    width, height = (max(1, round(side * min(1, LARGEST_STILL / max(size)))) for side in size)
    return width, height


class _FrameMaker:
    """Makes frames of one size."""

    def __init__(self, pen: Pen, size: tuple[int, int], report: Report) -> None:
        self._pen, self._size, self._report = pen, size, report

    def still(self, sample: Sample) -> Iterator[Pixels]:
        try:
            yield self._frame(load_image(sample.image, colour=True), sample.instances, sample.name)
        except ImageError:
            self._report.add(UNREADABLE, sample.name)

    def video(self, video: Video, rows: Sequence[Sample]) -> Iterator[Pixels]:
        """A damaged frame is left blank, so that the later ones keep their numbers."""
        shapes = {place.number: row.instances for row in rows if (place := frame_of(row.image))}
        name, expected = video.path.name, 0
        for number, frame in video.frames():
            for lost in range(expected, number):
                self._report.add("Damaged frames, left blank", name)
                yield self._frame(self._blank(), (), f"{lost} is damaged")
            expected = number + 1
            yield self._frame(video.pixels(frame), shapes.get(number, ()), str(number))
        if video.cut_short or expected < len(video):
            self._report.add("Damaged videos", f"{name} stops after frame {expected - 1}")
        beyond = sum(number >= expected for number in shapes)
        self._report.add("Frames with shapes that their video lacks", name, beyond)

    def _blank(self) -> Pixels:
        return np.full((*self._size[::-1], 3), BEYOND_THE_EDGE, np.uint8)

    def _frame(self, pixels: Pixels, instances: Sequence[Instance], title: str) -> Pixels:
        """A picture of another size is fitted into the middle."""
        size = np.array(pixels.shape[1::-1])
        fitted = np.maximum(1, np.rint(size * min(self._size / size))).astype(int)
        left, top = (self._size - fitted) // 2
        if tuple(size) != self._size:
            resized, pixels = cv2.resize(pixels, fitted.tolist(), interpolation=cv2.INTER_AREA), self._blank()
            pixels[top : top + fitted[1], left : left + fitted[0]] = resized
        self._pen.draw(pixels, instances, lambda shape: (shape + 0.5) * fitted / size - 0.5 + (left, top))
        caption(pixels, title, (0, 0))
        return pixels
