"""The user's own images, kept in the store so that what was annotated can't change or vanish."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from landfit.errors import ImageError
from landfit.files import atomic_write
from landfit.images import MAX_BYTES, display_copy, is_dicom, load_image, open_file
from landfit.records import Sample
from landfit.system import copy_content
from landfit.video.paths import file_of
from landloop.ledger.ledger import KeptFile
from landloop.studio.names import safe_name
from landloop.workspace import Workspace

FILES_AT_ONCE = 4
_EMPTY = hashlib.sha256().hexdigest()


def keep_all(workspace: Workspace, samples: Sequence[Sample]) -> list[tuple[KeptFile, str]]:
    """Put images in the store. Returns each one's record and its name there, even if its file is missing.

    An image is its content: under whatever path or name it comes again, it has the key that it got first.
    """
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        files = list(pool.map(partial(_recognise, workspace), samples))
        first = {_identity(file): file for file in reversed(files)}
        stored = dict(zip(first, pool.map(partial(_store, workspace), first.values()), strict=True))
    files = [file._replace(key=first[_identity(file)].key) for file in files]
    workspace.ledger.keep_files(files)
    return [(file, stored[_identity(file)]) for file in files]


def own_file(workspace: Workspace, key: str, name: str = "") -> Path | None:
    """The user's file behind a key, if it is still there and still the same picture; by choice, `name`."""
    files = sorted(
        workspace.ledger.files_with_key(key), key=lambda file: Path(file.name).name != Path(name).name
    )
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
        found = file_of(path).stat()
        stat = f"{found.st_size} {found.st_mtime_ns}"
        if known and known.stat == stat:
            return stat, known.digest
        with open_file(path) as stream:
            return stat, hashlib.file_digest(stream, "sha256").hexdigest()
    except (OSError, ImageError):
        return "", ""


def _recognise(workspace: Workspace, sample: Sample) -> KeptFile:
    name = sample.name or sample.image.name
    known = workspace.ledger.kept_file(sample.image, name)
    stat, digest = _identify(sample.image, known)
    if known and digest in ("", known.digest):
        return known._replace(stat=stat or known.stat)
    if known and not is_readable(workspace, _stored_name(workspace, known)):  # Mended, for the same task.
        key = known.key
        _copy_in(workspace, sample.image, _stored_name(workspace, known), "")
    else:
        key = workspace.ledger.key_with_digest(digest) if digest not in ("", _EMPTY) else ""
    key = key or hashlib.sha256(f"{digest} {name}".encode(errors="replace")).hexdigest()[:20]
    return KeptFile(str(sample.image), name, stat, digest, key)


def _identity(file: KeptFile) -> str:
    """Empty files, as a failed download leaves them, are no more one image than missing ones are."""
    return file.digest if file.digest not in ("", _EMPTY) else file.key


def _stored_name(workspace: Workspace, file: KeptFile) -> str:
    return workspace.store.only_file(f"images/{file.key}") or f"images/{file.key}/{safe_name(file.name)}"


def _store(workspace: Workspace, file: KeptFile) -> str:
    stored, path = _stored_name(workspace, file), Path(file.path)
    if workspace.store.path(stored).exists() or not (file.digest and file_of(path).is_file()):
        return stored
    return _copy_in(workspace, path, stored, ".png")


def _copy_in(workspace: Workspace, image: Path, stored: str, converted_suffix: str) -> str:
    """A link would change with an edit of the user's file. What a browser can't show becomes a PNG."""
    with suppress(ImageError):  # A damaged file goes in as it is, and fails its own task.
        if shown := display_copy(image):
            stored = stored.removesuffix(converted_suffix) + converted_suffix
            workspace.store.write(stored, shown)
            return stored
    if is_dicom(image):  # But this would bring its patient's name, and an empty file fails as well.
        workspace.store.write(stored, b"")
        return stored
    with image.open("rb") as source, atomic_write(workspace.store.path(stored)) as stream:
        copy_content(source, stream, MAX_BYTES)
    return stored
