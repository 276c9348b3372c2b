"""Decoding a video. A frame's number is its place in the order of showing, whatever the frame rate does."""

import copy
import os
import threading
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from landfit.errors import ImageError
from landfit.records import Pixels

_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,h264,hevc"
"""FFmpeg would also open playlists, which name other files and addresses."""
_TIMED = ("mov", "matroska")
"""Those that store when each frame is shown. For the others, FFmpeg guesses if frames are reordered."""
MAX_PIXELS = 8192 * 8192
SLACK_SECONDS = 0.5  # By so much may a whole video's packets fall short of its stated length.
USUAL_RATE = 25


class _Index(NamedTuple):
    length: int
    times: NDArray[np.int64] | None
    """Each frame's timestamp. Without them, frames can only be counted from the start."""
    keys: NDArray[np.intp]
    """The frames at which decoding can begin."""
    cut_short: bool


class Video:
    """Frames are upright RGB pixels, as a player shows them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as container:
            stream = container.streams.video[0]
            self.rate = float(stream.average_rate or stream.guessed_rate or USUAL_RATE)
            first = next((each for each in _decoded(container) if each), None)
        if first is None:
            raise ImageError(f"The video {path} has no frame that can be read.")
        matrix = first.side_data.get("DISPLAYMATRIX")
        # A phone stores its frames as its sensor saw them, with a matrix that turns them for the player.
        self._turn = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]] if matrix else (1, 0, 0, 1)
        self._stored_size = first.width, first.height
        self._rewind()
        height, width, _ = self.pixels(first).shape
        self.size = width, height

    def _rewind(self) -> None:
        self._lock, self._converter = threading.Lock(), VideoReformatter()
        self._cursor: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._next: tuple[int, av.VideoFrame] | None = None
        self._passed = 0  # The cursor has nothing before this frame.

    def copy(self) -> Self:
        """With a place of its own in the file, for another thread or process."""
        other = copy.copy(self)
        other._rewind()
        return other

    def __len__(self) -> int:
        return self._index.length

    @property
    def keyframes(self) -> NDArray[np.intp]:
        """The frames that are quickest to reach."""
        return self._index.keys

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, av.VideoFrame]]:
        """The sound frames in a range, for `pixels`. Read one range at a time, and best in order."""
        behind, ahead = np.searchsorted(self.keyframes, [self._passed, start], "right")
        if self._next is None or start < self._passed or ahead > behind:
            self._cursor = self._from(start)
            self._next, self._passed = next(self._cursor, None), start
        stop = len(self) if stop is None else stop
        while self._next and (number := self._next[0]) < stop:
            if number >= start:
                yield self._next
            if number == stop - 1:
                return  # The next range may begin with it.
            self._next, self._passed = next(self._cursor, None), number + 1

    def _from(self, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """After damage, frames go on at the next keyframe."""
        times, keys = self._index.times, self._index.keys
        number, key = -1, keys[np.searchsorted(keys, start, "right") - 1]
        with self._opened() as container:
            if key and times is not None:
                next(_decoded(container), None)  # It names the encoder, whose quirks the decoder must know.
                container.seek(int(times[key]), stream=container.streams.video[0])
            for frame in _decoded(container):
                if frame is None and times is None and number >= 0:
                    return  # What follows could not be numbered.
                if frame is not None:
                    number = number + 1 if times is None else int(np.searchsorted(times, frame.pts or 0))
                    if number >= start:
                        yield number, frame

    def pixels(self, frame: av.VideoFrame, *, colour: bool = True, shrink: int = 1) -> Pixels:
        width, height = (max(1, side // shrink) for side in self._stored_size)
        form = "rgb24" if colour else "gray"
        pixels = self._converter.reformat(
            frame, width, height, form, interpolation="AREA", threads=1
        ).to_ndarray()
        a, b, c, d = self._turn  # The shown x is ax + cy, and y is bx + dy.
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        return np.ascontiguousarray(pixels[:: 1 if d > 0 else -1, :: 1 if a > 0 else -1], np.uint8)

    def read(self, number: int, shrink: int = 1) -> Pixels:
        """One frame's pixels. Any thread may ask."""
        with self._lock:
            for _, frame in self.frames(number, number + 1):
                return self.pixels(frame, shrink=shrink)
        cause = "is damaged" if number < len(self) else f"is past its last, {len(self) - 1}"
        raise ImageError(f"Frame {number} of the video {self.path} {cause}.")

    @property
    def cut_short(self) -> bool:
        """Whether the file ends before the length that it states."""
        return self._index.cut_short

    @cached_property
    def _index(self) -> _Index:
        """From the packets alone, which takes a small part of the time that decoding does."""
        times, keys, first, last, whole = array("q"), array("q"), np.inf, 0.0, False
        with self._opened() as container:
            stream = container.streams.video[0]
            timed = container.format.name.startswith(_TIMED) or not stream.codec_context.has_b_frames
            stated = max((container.duration or 0) / av.time_base, stream.frames / self.rate)
            with suppress(av.FFmpegError):
                for packet in container.demux():
                    if packet.pts is not None and packet.time_base:
                        first = min(first, float(packet.pts * packet.time_base))
                        last = max(last, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                    if packet.stream is stream and packet.size and not packet.is_discard:
                        timed &= packet.pts is not None
                        times.append(packet.pts or 0)
                        keys.extend(times[-1:] if packet.is_keyframe else ())
                whole = True
        cut_short = not whole or 0 <= last - first < stated - SLACK_SECONDS
        if not timed or len(ordered := np.unique(times)) < len(times):
            return _Index(len(times), None, np.zeros(1, np.intp), cut_short)
        return _Index(len(times), ordered, np.union1d(0, np.searchsorted(ordered, keys)), cut_short)

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        name, options = f"The video {self.path}", {"format_whitelist": _CONTAINERS}
        try:
            with av.open(f"file:{self.path}", container_options=options) as file:
                if not (file.streams.video and (decoder := file.streams.video[0].codec_context)):
                    raise ImageError(f"{name} has no pictures in a form that FFmpeg reads.")
                if decoder.width * decoder.height > MAX_PIXELS:
                    raise ImageError(f"{name} has more than {MAX_PIXELS:,} pixels in a frame.")
                decoder.options = {"max_pixels": str(MAX_PIXELS), "err_detect": "explode"}
                decoder.thread_count = 1  # Threads would hide damage.
                yield file
        except FileNotFoundError:
            raise ImageError(f"{name} does not exist.") from None
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged, unfinished or no video"
            raise ImageError(f"{name} cannot be read: {cause}.") from error


def _decoded(container: InputContainer) -> Iterator[av.VideoFrame | None]:
    """The frames, with None for damage. Those up to the next keyframe build on it, so they are left out."""
    sound = True
    with suppress(av.FFmpegError):  # The index has met the same end.
        for packet in container.demux(container.streams.video[0]):
            try:
                frames: list[av.VideoFrame | None] = [*packet.decode()]
            except av.FFmpegError:
                frames = [None]
            for frame in frames:
                sound = frame is not None and not frame.is_corrupt and (sound or bool(frame.key_frame))
                yield frame if sound else None


def open_video(path: Path) -> Video:
    """The last few stay open, for as long as their files don't change."""
    try:
        found = path.stat()
    except OSError:
        return Video(path)
    return _open_video(path, found.st_size, found.st_mtime_ns, os.getpid())


@lru_cache(maxsize=8)
def _open_video(path: Path, *version: int) -> Video:
    return Video(path)
