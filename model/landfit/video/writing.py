"""Encoding an .mp4 that any player and browser shows."""

from collections.abc import Iterable
from fractions import Fraction
from typing import IO

import av
import numpy as np

from landfit.records import Pixels


def write_video(stream: IO[bytes], frames: Iterable[Pixels], rate: float) -> None:
    """RGB frames of one size, as H.264. An odd side gains a row or column, since that needs even ones."""
    with av.open(stream, "w", format="mp4") as file:
        video = file.add_stream("h264", Fraction(rate).limit_denominator(1001), {"preset": "superfast"})
        video.codec_context.thread_type = "FRAME"  # So it encodes while the next frames are made.
        for number, pixels in enumerate(frames):
            rows, columns = (side % 2 for side in pixels.shape[:2])
            even = np.pad(pixels, [(0, rows), (0, columns), (0, 0)], "edge") if rows or columns else pixels
            if not number:
                encoder = video.codec_context
                encoder.height, encoder.width, encoder.pix_fmt = *even.shape[:2], "yuv420p"
            file.mux(video.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        file.mux(video.encode())
