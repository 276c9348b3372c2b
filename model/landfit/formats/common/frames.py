"""Recognising a video's frame in another dataset, which may have a copy of it under another name."""

import filecmp
from pathlib import Path, PurePosixPath

import numpy as np

from landfit.errors import ImageError
from landfit.formats.common.paths import clean_name
from landfit.images import load_image
from landfit.records import Sample
from landfit.video.paths import FRAME, VIDEO, frame_of, is_video

_DECODER_NOISE = 24
"""The grey levels by which two copies of a frame may differ, after another decoder or JPEG's compression."""


def video_name(sample: Sample) -> PurePosixPath:
    """The field `video` without its suffix, which DeepLabCut's folders lack; `.` if there is none."""
    video = PurePosixPath(clean_name(sample.fields.get(VIDEO, "")))
    return video.with_suffix("") if is_video(video) else video


def frame_name(sample: Sample) -> str:
    """The same for a frame and for an image that any tool has extracted from it; empty for other images."""
    video, number = video_name(sample), sample.fields.get(FRAME)
    return f"{video}, frame {number}" if video.name and number else ""


def frames_differ(first: Path, second: Path) -> bool:
    """Whether two frames, each in a video or extracted, are known not to be one. Unreadable ones may be.

    Two takes from a fixed camera look alike, so videos are compared as files.
    """
    ours, theirs = frame_of(first), frame_of(second)
    try:
        if ours and theirs:
            return ours.number != theirs.number or not filecmp.cmp(ours.video, theirs.video, shallow=False)
        one, other = (load_image(each).astype(np.int16) for each in (first, second))
    except (OSError, ImageError):
        return False
    return one.shape != other.shape or bool((np.abs(one - other) > _DECODER_NOISE).mean() > 0.001)
