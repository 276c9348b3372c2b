"""Fitting every frame of a video, on every core and in constant memory."""

import threading
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from av import VideoFrame

from landfit.errors import LandfitError
from landfit.fitting.geometry import overlap
from landfit.fitting.linear import subsample
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.threads import Progress, silent, single_threaded_blas
from landfit.fitting.tracking import Identities, Tracker
from landfit.formats.common.instances import frame_sample, with_fits
from landfit.models.batch import fit_samples, in_order
from landfit.models.model import Model
from landfit.records import Fit, Sample
from landfit.video.reading import Video, open_video

SPAN = 32
"""The most frames from one full fit to the next."""
SPAN_PIXELS = 64_000_000  # A span's frames are in memory together, so large ones get shorter spans.
SPANS_A_SEGMENT = 6  # A segment is what one core tracks at a time. It starts with a search.

Segment = dict[int, list[Fit]]
"""The objects in each frame that could be read."""


def fit_video(
    model: Model, video: Sample, *, every_object: bool = False, span: int = SPAN, fork: bool = False
) -> Iterator[Sample]:
    """A sample for each frame that can be read, in order. An object keeps its id from frame to frame.

    With a `span` of 1, every frame gets a full fit. For `fork`, see `fit_samples`.
    """
    if span < 1:
        raise LandfitError(f"A span has at least one frame, not {span}.")
    whole, tracker = open_video(video.image), Tracker(model.fitter, every_object)
    span = max(1, min(span, SPAN_PIXELS // (whole.size[0] * whole.size[1])))
    length, own = max(span, SPAN // 4) * SPANS_A_SEGMENT, threading.local()

    @single_threaded_blas()
    def fit_segment(start: int, first: list[Fit] | None = None) -> Segment:
        """It shares its last frame with the next segment."""
        own.video = getattr(own, "video", None) or whole.copy()
        return _tracked(tracker, own.video, range(start, start + length + 1), span, first)

    if fork:  # The processes then start with the kernels loaded.
        with single_threaded_blas():
            _tracked(tracker, whole.copy(), range(1), span, None)
    identities, before, starts = Identities(), Segment(), range(0, len(whole), length)
    for start, segment in zip(starts, in_order(fit_segment, starts, fork=fork), strict=True):
        if not every_object and _strays(before.get(start), segment.get(start)):
            segment = fit_segment(start, before[start])
        for number in (number for number in segment if number not in before):
            fits = identities.assign(number, segment[number]) if every_object else segment[number]
            instances = (model.in_scheme(fit).replace(id=fit.id or "0") for fit in fits)
            yield with_fits(frame_sample(video, number), instances)
        before = segment


def doubtful_frames(
    model: Model, video: Sample, numbers: Sequence[int], count: int, progress: Progress = silent
) -> list[int]:
    """Enough to choose `count` from: those with the lowest scores, and a few in which nothing is found."""
    scores = {}
    frames = (frame_sample(video, number) for number in numbers)
    for number, (sample, _) in zip(numbers, fit_samples(model, frames), strict=True):
        scores[number] = min((fit.score or 0 for fit in sample.instances), default=-1)
        progress("Choosing frames", len(scores) / len(numbers))
    empty = [number for number in numbers if scores[number] < 0]
    fitted = sorted({*numbers} - {*empty}, key=scores.__getitem__)[: 2 * count]
    return fitted + subsample(empty, max(count, 2 * count - len(fitted)))


def _strays(followed: list[Fit] | None, found: list[Fit] | None) -> bool:
    """Whether a segment's search has missed the object that was being followed."""
    return bool(followed and not (found and overlap(followed[0].shape, found[0].shape)))


def _tracked(tracker: Tracker, video: Video, numbers: range, span: int, first: list[Fit] | None) -> Segment:
    segment, frames = Segment(), enumerate(video.frames(numbers.start, numbers.stop))
    for _, run in groupby(frames, lambda each: each[1][0] - each[0]):  # Damage ends a run.
        images = ((number, _pyramid(video, frame)) for _, (number, frame) in run)
        number, image = next(images)
        segment[number], first = first or tracker.search(image), None
        while ahead := [each for _, each in islice(images, span)]:
            segment.update(enumerate(tracker.span([image, *ahead], segment[number]), number + 1))
            number, image = number + len(ahead), ahead[-1]
    return segment


def _pyramid(video: Video, frame: VideoFrame) -> Pyramid:
    return Pyramid(*video.size, lambda _, colour: video.pixels(frame, colour=colour))
