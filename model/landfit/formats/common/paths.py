"""Paths as files give them, and the names that images get in the files that we write."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from landfit.errors import LandfitError
from landfit.system import allowed_name

ABSOLUTE = re.compile(r"/|\w+:/")
"""The start of an absolute path on any system, or of an address."""
_HIDDEN = (".", "__MACOSX", "@eaDir")

exists = os.path.isfile  # pathlib's own raises on a name that is too long.


def located(path: str | os.PathLike[str]) -> Path:
    """The absolute path of something that must exist. A link to a file stays in the folder that it is in."""
    given = Path(path)
    if not given.exists():
        raise LandfitError(f"{path} does not exist.")
    return given.resolve() if given.is_dir() else given.parent.resolve() / given.name


def visible_files(folder: Path, passed_over: Callable[[Path], None] = lambda path: None) -> Iterator[Path]:
    """Every file under a folder, in order of name. Hidden entries and locked folders go to `passed_over`."""
    seen = set()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: passed_over(Path(error.filename)), followlinks=True
    ):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        here = Path(parent)
        for name in sorted(name for name in (*folders, *names) if name.startswith(_HIDDEN)):
            passed_over(here / name)
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        yield from (here / name for name in sorted(names) if not name.startswith(_HIDDEN))


def clean_name(written: str) -> str:
    """A path as written on any system, with forward slashes."""
    name = written.strip().replace("\\", "/")
    return re.sub(r"^(\./)+", "", name) if name.startswith("./") else name


def fold(name: str) -> str:
    """A name without its case, or how its accents and spaces are encoded, which disks and editors change."""
    return unicodedata.normalize("NFKC", name).casefold()


def inner_names(names: Sequence[str]) -> list[PurePosixPath]:
    """Users' names for images as paths that stay inside any folder, with no `images` folder of their own.

    Names that start outside their folder lose the part that they all share.
    """
    paths = [PurePosixPath(clean_name(name)) for name in names]
    outside = {path for path in paths if ABSOLUTE.match(str(path)) or ".." in path.parts}
    shared = len(os.path.commonprefix([path.parts[:-1] for path in outside]))  # noqa: RUF071 (of parts)

    def inner(path: PurePosixPath) -> PurePosixPath:
        parts = [re.sub(r"^[./]+|:", "", part) for part in path.parts[shared * (path in outside) :]] or [""]
        parts = list(map(allowed_name, parts))
        return PurePosixPath(*(part for part in parts[:-1] if part != "images"), parts[-1] or "image")

    return [inner(path) for path in paths]


def with_suffix(name: PurePosixPath, suffix: str) -> PurePosixPath:
    """The name with another suffix. A number is none: scanners call their files `1.2.840.7`."""
    return name.with_name(name.name + suffix) if name.suffix[1:].isdecimal() else name.with_suffix(suffix)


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
