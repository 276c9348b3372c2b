"""Images that an annotation file holds. They are unpacked into the user's cache, as ordinary files."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from landfit.files import atomic_write


def unpacked_folder() -> Path:
    return user_cache_path("landloop") / "unpacked"


def unpacked(container: Path, key: str, content: Callable[[], bytes]) -> Path:
    """The PNG that `content` gives. It is made once for each key and version of the container."""
    found = container.stat()
    version = ascii((str(container), found.st_size, found.st_mtime_ns, key))
    path = unpacked_folder() / f"{hashlib.sha256(version.encode()).hexdigest()[:24]}.png"
    if not path.is_file():
        data = content()
        with atomic_write(path) as stream:
            stream.write(data)
    return path
