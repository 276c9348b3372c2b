"""Finding the images that an annotation file names."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple, TypeAlias

from landfit.formats.common.paths import ABSOLUTE, exists, fold, visible_files
from landfit.images import is_image
from landfit.video.paths import is_video

Names: TypeAlias = tuple[str, ...]
"""The paths that one image may have, the likeliest first. They need no suffix."""

_USUAL_FOLDERS = (
    *("images", "image", "imgs", "img", "JPEGImages", "photos", "pictures", "frames", "videos"),
    *("upload", "media"),  # Label Studio's
)


class Match(NamedTuple):
    path: Path
    exact: bool
    """False if only the end of the written path leads there."""


def _is_media(path: str | Path) -> bool:
    return is_image(path) or is_video(path)


class ImageFinder:
    """Looks in `image_folder` or, without one, in the usual places near a file."""

    def __init__(self, file: Path, image_folder: Path | None = None) -> None:
        self.folder = file if file.is_dir() else file.parent
        self._file, self._image_folder = file, image_folder
        self._listings: dict[str, dict[str, str]] = {}
        self._absent: set[str] = set()

    def find(self, wanted: Iterable[Names]) -> dict[Names, Match]:
        """The images that are found. A file that the ends of two paths lead to is given to neither."""
        found, claims = dict[Names, Match](), defaultdict[Path, dict[Names, str]](dict)
        for names in dict.fromkeys(wanted):
            if path := next(filter(None, map(self._by_path, names)), None):
                found[names] = Match(path, exact=True)
                continue
            for name in names:
                if path := self._by_end(name):
                    claims[path][names] = name
                    break
        taken = {match.path for match in found.values()} if claims else ()
        for path, claimants in claims.items():
            name, *rivals = set(claimants.values())
            if not rivals and (path not in taken or ABSOLUTE.match(name)):
                found |= dict.fromkeys(claimants, Match(path, exact=False))
        return found

    def _by_path(self, name: str) -> Path | None:
        if self._image_folder and ABSOLUTE.match(name):
            return None
        first = self._in(str(self._image_folder or self.folder), name)
        return first or next(filter(None, (self._in(folder, name) for folder in self._folders[1:])), None)

    def _by_end(self, name: str) -> Path | None:
        """For a path from another folder or machine, and for an image that was sorted into a subfolder."""
        parts = name.split("/")[-20:]
        for start, folder in product(range(1, len(parts)), self._folders):
            if found := self._in(folder, "/".join(parts[start:])):
                return found
        folders = [fold(part) for part in reversed(parts[:-1]) if part not in ("", "..")]
        by_likeness = defaultdict[int, list[Path]](list)
        for image in self._nested.get(fold(parts[-1]), ()):
            own = [fold(part) for part in reversed(image.parts[:-1])]
            by_likeness[len(os.path.commonprefix([folders, own]))].append(image)  # noqa: RUF071 (of parts)
        likeness = max(by_likeness, default=0)
        # `train/a.png` is not `test/a.png`, but another machine's folders say little.
        alike = likeness == len(folders) or ABSOLUTE.match(name) or self._image_folder
        return by_likeness[likeness][0] if alike and len(by_likeness[likeness]) == 1 else None

    @cached_property
    def _folders(self) -> list[str]:
        """Where a relative path may start."""
        if self._image_folder:
            return [str(self._image_folder)]
        # COCO and CVAT keep `annotations/keypoints_val.json` beside `val/` or `images/val/`.
        root = self.folder.parent if self.folder.name == "annotations" else self.folder
        subset = self._file.stem.rpartition("_")[2] or "images"
        near = [self.folder, root / "images", root, root / subset, root / "images" / subset]
        return list(filter(os.path.isdir, map(str, dict.fromkeys([*near, *self._trees, root.parent]))))

    @cached_property
    def _trees(self) -> list[Path]:
        """The folders that are searched to any depth."""
        if self._image_folder:
            return [self._image_folder]
        names = [each for name in _USUAL_FOLDERS for each in (name, name.capitalize())]
        trees = (parent / name for parent in (self.folder, self.folder.parent) for name in names)
        return list({tree.resolve(): tree for tree in filter(os.path.isdir, trees)}.values())

    @cached_property
    def _nested(self) -> dict[str, set[Path]]:
        """The images in those folders, by folded name and by folded stem."""
        images = defaultdict[str, set[Path]](set)
        for image in filter(_is_media, (file for tree in self._trees for file in visible_files(tree))):
            images[fold(image.name)].add(image)
            images[fold(image.stem)].add(image)
        return images

    def _in(self, folder: str, name: str) -> Path | None:
        path = os.path.normpath(os.path.join(folder, name))  # noqa: PTH118 (for speed)
        parent, _, name = path.rpartition(os.sep)
        if parent in self._absent:
            return None
        if exists(path):
            return Path(path)
        found = self._listing(parent).get(fold(name))
        return Path(parent, found) if found else None

    def _listing(self, folder: str) -> dict[str, str]:
        """A folder's images, by folded name and by folded stem."""
        if folder not in self._listings:
            try:
                names = sorted(filter(_is_media, os.listdir(folder)), reverse=True)  # noqa: PTH208
            except (OSError, ValueError) as error:
                self._absent.update([folder] if folder and isinstance(error, FileNotFoundError) else ())
                names = []
            stems = {fold(name.rpartition(".")[0]): name for name in sorted(names, key=is_image)}
            self._listings[folder] = stems | {fold(name): name for name in names}
        return self._listings[folder]
