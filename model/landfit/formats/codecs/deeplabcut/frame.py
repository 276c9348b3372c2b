"""A table as DeepLabCut holds it in pandas, whichever way it is stored."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEVELS = ("scorer", "individuals", "bodyparts", "coords")


class DataFrame(NamedTuple):
    columns: list[tuple[str, ...]]
    """Each has all of `LEVELS` or, in a table of one animal, all but the individual."""
    labels: list[str]
    """The index: each row's image, with forward slashes, or its frame's number."""
    values: NDArray[np.float64]
    lines: list[int] | None = None
    """Where each row is in a text file."""

    @property
    def levels(self) -> tuple[str, ...]:
        return LEVELS if len(self.columns[0]) == len(LEVELS) else (LEVELS[0], *LEVELS[2:])

    @property
    def by_frame(self) -> bool:
        """Whether the rows are the frames of a video."""
        return 2 * sum(map(str.isdecimal, self.labels)) > len(self.labels)

    def index_cells(self) -> list[list[str]]:
        """A project's paths go in three parts, so that they hold on any system."""
        paths = [name.split("/") for name in self.labels]
        in_project = all(len(parts) == 3 and parts[0] == "labeled-data" for parts in paths)
        return paths if in_project and paths else [[name] for name in self.labels]
