"""A frame's path. It lies under its video's, so a frame goes wherever an image's path does."""

import os
import re
from pathlib import Path
from typing import NamedTuple

SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".h264"),
)
VIDEO, FRAME = "video", "frame"
"""The fields in which a frame keeps its video's name and its number, which counts from 0."""

_FRAME = re.compile(r"_(\d{6,9})\.png$")


class Frame(NamedTuple):
    video: Path
    number: int


def is_video(path: str | os.PathLike[str]) -> bool:
    """Whether the name is that of a video, and not of a hidden file."""
    name = os.path.basename(path)  # noqa: PTH119 (for speed)
    return not name.startswith(".") and name.lower().endswith(SUFFIXES)


def frame_path(video: Path, number: int) -> Path:
    """As in `clip.mp4/clip_000012.png`. No such file exists, but `landfit.images` reads it."""
    return video / f"{video.stem}_{number:06d}.png"


def frame_of(path: str | os.PathLike[str]) -> Frame | None:
    """The frame that a path stands for; None for an image's own file."""
    parent, name = os.path.split(path)
    if is_video(parent) and (match := _FRAME.search(name)) and not os.path.isdir(parent):  # noqa: PTH112
        return Frame(Path(parent), int(match[1]))
    return None


def file_of(image: Path) -> Path:
    """The file that holds an image: its own, or its video."""
    return frame.video if (frame := frame_of(image)) else image
