"""Drawing many images: in what order they are read, and what becomes of those that can't be."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from landfit.errors import ImageError
from landfit.fitting.threads import Progress, in_parallel, single_threaded_blas
from landfit.records import Sample
from landfit.video.paths import file_of, frame_of

UNREADABLE = "Images that could not be read"

Drawn = TypeVar("Drawn")


def by_file(samples: Sequence[Sample]) -> dict[Path, list[int]]:
    """The samples' indices under each image or video, with a video's in the order of its frames."""
    files = defaultdict[Path, list[int]](list)
    for index, sample in enumerate(samples):
        files[file_of(sample.image)].append(index)
    for indices in files.values():
        indices.sort(key=lambda index: frame_of(samples[index].image) or ())
    return files


@single_threaded_blas()
def draw_each(
    samples: Sequence[Sample], draw: Callable[[int], Drawn], progress: Progress
) -> dict[int, Drawn | ImageError]:
    """By index. Images are drawn on every core, and a video's frames in turn, so that it is decoded once."""
    drawn: dict[int, Drawn | ImageError] = {}

    def attempt(index: int) -> None:
        try:
            drawn[index] = draw(index)
        except ImageError as error:
            drawn[index] = ImageError(str(error))  # Without its traceback, which holds pixels.

    def show(*_: float) -> None:
        progress("Drawing", len(drawn) / len(samples))

    groups = by_file(samples).values()
    in_parallel(attempt, [group[0] for group in groups if len(group) == 1], show)
    for index in (index for group in groups if len(group) > 1 for index in group):
        attempt(index)
        show()
    return drawn
