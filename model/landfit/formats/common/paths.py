"""Finding the images that a file names."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path

from landfit.errors import LandfitError
from landfit.images import is_image
from landfit.records import Instance, Sample

ABSOLUTE = re.compile(r"/|\w+:/")
"""The start of an absolute path on any system, or of an address."""

exists = os.path.isfile  # pathlib's own raises on a name that is too long.


def located(path: str | os.PathLike[str]) -> Path:
    """The absolute path of something that must exist. A link to a file stays in the folder that it is in."""
    given = Path(path)
    if not given.exists():
        raise LandfitError(f"{path} does not exist.")
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name


def visible_files(folder: Path) -> Iterator[Path]:
    """Every file under a folder in order of name, but for hidden files and folders."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "@eaDir")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def clean_name(written: str) -> str:
    """A path as written on any system, with forward slashes."""
    return re.sub(r"^(\./)+", "", written.strip().replace("\\", "/"))


def fold(name: str) -> str:
    """A name without its case, or how its accents and spaces are encoded, which disks and editors change."""
    return unicodedata.normalize("NFKC", name).casefold()


class ImageFinder:
    """Finds images near one annotation file. An image that is not found keeps the path as written."""

    def __init__(self, file: Path) -> None:
        folder = file.parent
        # COCO and CVAT keep `annotations/keypoints_val.json` beside `val/` or `images/val/`.
        root = folder.parent if folder.name == "annotations" else folder
        subset = file.stem.rpartition("_")[2] or "images"
        self._folders = list(
            dict.fromkeys([folder, root / "images", root, root / subset, root / "images" / subset])
        )
        self._listings: dict[str, dict[str, str]] = {}
        self._claims: dict[Path, str] = {}

    def find(self, written: str) -> Path:
        name = clean_name(written)
        for folder in self._folders:
            if found := self._existing(folder / name):
                return found
        if ABSOLUTE.match(name):  # It may be another machine's path, whose tail leads from here.
            parts = name.split("/")[-20:]
            for start, folder in product(range(1, len(parts)), self._folders):
                found = self._existing(folder.joinpath(*parts[start:]))
                if found and self._claims.setdefault(found, name) == name:
                    return found
        return Path(os.path.normpath(self._folders[0] / name))

    def sample(
        self, written: str, instances: Iterable[Instance] = (), fields: Mapping[str, str] = {}
    ) -> Sample:
        if not written.strip():
            raise ValueError("it names no image")
        return Sample(self.find(written), tuple(instances), dict(fields), clean_name(written))

    def with_stem(self, stem: Path) -> Path | None:
        """The image whose path is `stem` and any image suffix."""
        found = self._listing(str(stem.parent)).get(fold(stem.name) + "/")
        return stem.parent / found if found else None

    def _existing(self, candidate: Path) -> Path | None:
        if exists(path := os.path.normpath(candidate)):
            return Path(path)
        folder, name = os.path.split(path)
        listing = self._listing(folder)
        found = listing.get(fold(name)) or listing.get(fold(name) + "/")
        return Path(folder, found) if found else None

    def _listing(self, folder: str) -> dict[str, str]:
        """A folder's images by folded name, and by folded stem and a slash."""
        if folder not in self._listings:
            files = Path(folder).iterdir() if os.path.isdir(folder) else ()  # noqa: PTH112
            images = sorted(filter(is_image, files), reverse=True)
            self._listings[folder] = {
                fold(key): image.name for image in images for key in (image.name, f"{image.stem}/")
            }
        return self._listings[folder]
