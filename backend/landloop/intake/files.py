"""The user's own images, kept in the store so that what was annotated can't change or vanish."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from landfit.errors import ImageError
from landfit.files import atomic_write
from landfit.images import MAX_BYTES, display_copy, load_image
from landfit.records import Sample
from landloop.ledger.ledger import KeptFile
from landloop.studio.names import safe_name
from landloop.workspace import Workspace

FILES_AT_ONCE = 4


def keep_all(workspace: Workspace, samples: Sequence[Sample]) -> list[tuple[KeptFile, str]]:
    """Put images in the store. Returns each one's record and its name there, even if its file is missing."""
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        kept = list(pool.map(partial(_keep, workspace), samples))
    workspace.ledger.keep_files(file for file, _ in kept)
    return kept


def own_file(workspace: Workspace, key: str) -> Path | None:
    """The user's file behind a key, if it is still there and still the same picture."""
    files = workspace.ledger.files_with_key(key)
    same = (file for file in files if file.digest and _identify(Path(file.path), file)[1] == file.digest)
    return next((Path(file.path) for file in same), None)


def is_readable(workspace: Workspace, stored: str) -> bool:
    try:
        load_image(workspace.store.path(stored), reduce=8)
    except ImageError:
        return False
    return True


def _identify(path: Path, known: KeptFile | None) -> tuple[str, str]:
    """A file's size and time, and its digest; both empty if it can't be read."""
    try:
        found = path.stat()
        stat = f"{found.st_size} {found.st_mtime_ns}"
        if known and known.stat == stat:
            return stat, known.digest
        with path.open("rb") as stream:
            return stat, hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return "", ""


def _keep(workspace: Workspace, sample: Sample) -> tuple[KeptFile, str]:
    """The key follows from the content and the user's name, so a folder that has moved adds nothing twice."""
    name = sample.name or sample.image.name
    known = workspace.ledger.kept_file(sample.image, name)
    stat, digest = _identify(sample.image, known)
    key = hashlib.sha256(f"{digest} {name}".encode(errors="replace")).hexdigest()[:20]
    if known:
        earlier = workspace.store.only_file(f"images/{known.key}") or f"images/{known.key}/{safe_name(name)}"
        if not digest or (digest == known.digest and workspace.store.path(earlier).exists()):
            return known, earlier
        if not is_readable(workspace, earlier):  # Mended, for the same task.
            return KeptFile(str(sample.image), name, stat, digest, known.key), _copy_in(
                workspace, sample, earlier, ""
            )
    stored = workspace.store.only_file(f"images/{key}")
    wanted = f"images/{key}/{safe_name(name)}"
    if digest and not stored:
        stored = _copy_in(workspace, sample, wanted, ".png")
    return KeptFile(str(sample.image), name, stat, digest, key), stored or wanted


def _copy_in(workspace: Workspace, sample: Sample, stored: str, converted_suffix: str) -> str:
    """A link would change with an edit of the user's file. What a browser can't show becomes a PNG."""
    with suppress(ImageError):  # A damaged file goes in as it is, and fails its own task.
        if shown := display_copy(sample.image):
            workspace.store.write(stored + converted_suffix, shown)
            return stored + converted_suffix
    with sample.image.open("rb") as source, atomic_write(workspace.store.path(stored)) as stream:
        with suppress(AttributeError, OSError):  # Linux only. On Btrfs or XFS, it takes no more room.
            os.copy_file_range(source.fileno(), stream.fileno(), MAX_BYTES)
        shutil.copyfileobj(source, stream)  # Whatever is left.
    return stored
