"""A folder that keeps what was computed from images, for the next training."""

import contextlib
import hashlib
import zlib
from collections.abc import Callable
from pathlib import Path

from landfit.files import atomic_write
from landfit.video.paths import file_of


def file_identity(path: Path) -> tuple[str, int, int, int] | None:
    """Changes whenever the file does. None if there is no such file, which reading it will say better."""
    try:
        status = file_of(path).stat()
    except OSError:
        return None
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cached(folder: Path | None, image: Path, key: object, compute: Callable[[], bytes]) -> bytes:
    """Entries are named by the file's identity and `key`. A changed image misses, as does a damaged entry."""
    if folder is None or (identity := file_identity(image)) is None:
        return compute()
    entry = Path(folder, hashlib.sha256(repr((identity, key)).encode()).hexdigest()[:32])
    with contextlib.suppress(OSError):
        stored = entry.read_bytes()
        if len(stored) > 4 and stored[:4] == _checksum(content := stored[4:]):
            return content
    content = compute()
    with atomic_write(entry) as stream:
        stream.write(_checksum(content) + content)
    return content


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
