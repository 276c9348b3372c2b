"""What a codec is given to read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats.common.finder import ImageFinder
from landfit.formats.common.paths import visible_files
from landfit.formats.common.report import Report
from landfit.formats.common.text import MALFORMED, cause_of, fault
from landfit.records import Scheme
from landfit.system import relative_path


@dataclass
class AnnotationFile:
    """A file, or a folder of label files, with the user's options and the report on it."""

    path: Path
    root: Path
    """The dataset's folder. Sources name their files from here."""
    scheme: Scheme | None
    image_folder: Path | None
    report: Report
    faults: list[tuple[str, str]] = field(default_factory=list)
    """The source and the cause of each record that was left out."""

    @cached_property
    def name(self) -> str:
        return self.name_of(self.path)

    @cached_property
    def finder(self) -> ImageFinder:
        return ImageFinder(self.path, self.image_folder)

    def members(self, suffix: str) -> list[Path]:
        """The file itself or, of a folder, all the files under it that have this suffix."""
        if not self.path.is_dir():
            return [self.path]
        if not (paths := [each for each in visible_files(self.path) if each.suffix.lower() == suffix]):
            raise fault(self.path, None, f"it has no {suffix} files")
        return paths

    def name_of(self, path: Path) -> str:
        inner = str(path).removeprefix(f"{self.root}{os.sep}")
        return (relative_path(path, self.root) if inner == str(path) else inner).replace(os.sep, "/")

    def leave_out(self, source: str, cause: str) -> None:
        self.faults.append((source, cause))
        self.report.leave_out(source, cause)

    @contextmanager
    def record(self, source: str) -> Iterator[None]:
        """An error inside the block leaves out this one record, and the reading goes on."""
        try:
            yield
        except (LandfitError, OSError, *MALFORMED) as error:
            self.leave_out(source, cause_of(error))
