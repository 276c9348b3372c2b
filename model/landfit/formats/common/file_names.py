"""Naming images in the files and folders that we write."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from landfit.formats.common.paths import ABSOLUTE, clean_name, fold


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
