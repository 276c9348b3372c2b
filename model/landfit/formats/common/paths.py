"""Finding the images that a file names, and naming them in the files that we write."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path, PurePosixPath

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


def inner_names(names: Sequence[str]) -> list[PurePosixPath]:
    """Users' names for images as paths that stay inside any folder, with no `images` folder of their own.

    Names that start outside their folder lose the part that they all share.
    """
    paths = [PurePosixPath(clean_name(name)) for name in names]
    outside = {path for path in paths if ABSOLUTE.match(str(path)) or ".." in path.parts}
    shared = len(os.path.commonprefix([path.parts[:-1] for path in outside]))  # noqa: RUF071 (of parts)

    def inner(path: PurePosixPath) -> PurePosixPath:
        parts = [re.sub(r"^[./]+|:", "", part) for part in path.parts[shared * (path in outside) :]] or [""]
        return PurePosixPath(*(part for part in parts[:-1] if part != "images"), parts[-1] or "image")

    return [inner(path) for path in paths]


def unique_names(paths: Sequence[PurePosixPath], *, stems: bool = False) -> list[str]:
    """The paths, with `-2`, `-3` and so on added to any that a disk could take for an earlier one.

    With `stems`, paths that differ only in their suffix count as the same.
    """

    def key(path: PurePosixPath) -> str:
        return fold(str(path.with_suffix("") if stems else path))

    taken, counts, names = set(map(key, paths)), Counter[str](), []
    for path in paths:
        name, wanted = path, key(path)
        counts[wanted] += 1
        while counts[wanted] > 1 and key(name := path.with_stem(f"{path.stem}-{counts[wanted]}")) in taken:
            counts[wanted] += 1
        taken.add(key(name))
        names.append(str(name))
    return names
