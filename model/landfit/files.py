"""Atomic writes: a reader never sees half of a file, or half of a folder of files."""

import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from landfit.errors import LandfitError

MANIFEST = ".landloop-files.json"


@contextmanager
def atomic_write(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def staged(folder: Path, *, owned: bool, overwrite: bool, sources: Collection[Path]) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` when the block ends without an error.

    An `owned` folder is the output itself. It lists what we put in it, so that overwriting removes what is
    left of an earlier export, and nothing else. No file of `sources` is ever replaced or removed.
    """
    if folder.exists() and not folder.is_dir():
        raise LandfitError(f"{folder} is a file, but a folder is needed there.")
    if owned and not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise already_there(folder)
    existed = folder.is_dir()
    stage = (folder if existed else folder.parent) / f".{uuid.uuid4().hex}.partial"
    stage.mkdir(parents=True)
    try:
        yield stage
        names = _files(stage)
        if owned:
            (stage / MANIFEST).write_text(json.dumps({"version": 1, "files": names}))
        if existed:
            stale = _listed(folder).intersection(_files(folder)).difference(names) if owned else set()
            _check(folder, [*names, *stale], overwrite, sources)
            _move(stage, folder, [*names, *[MANIFEST] * owned], stale)
        else:
            stage.rename(folder)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def already_there(path: Path) -> LandfitError:
    return LandfitError(f"{path} already exists; choose another name, or overwrite it (--overwrite).")


def _files(folder: Path) -> list[str]:
    """The deepest come first, so that images arrive before the file that names them."""
    walk = os.walk(folder, topdown=False)
    return [Path(parent, name).relative_to(folder).as_posix() for parent, _, names in walk for name in names]


def _listed(folder: Path) -> set[str]:
    try:
        return set(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def _check(folder: Path, names: list[str], overwrite: bool, sources: Collection[Path]) -> None:
    if not (taken := [folder / name for name in names if os.path.lexists(folder / name)]):
        return
    protected = {
        path for source in sources for path in (source.parent.resolve() / source.name, source.resolve())
    }
    for path in taken:
        if path.parent.resolve() / path.name in protected:
            raise LandfitError(f"Writing to {folder} would replace the dataset's own image {path}.")
        if not overwrite:
            raise already_there(path)
        if path.is_dir():
            raise LandfitError(f"{path} is a folder, but a file is needed there.")


def _move(stage: Path, folder: Path, names: list[str], stale: set[str]) -> None:
    for parent in {(folder / name).parent for name in names}:
        parent.mkdir(parents=True, exist_ok=True)
    for name in names:
        (stage / name).replace(folder / name)
    for name in stale:
        (folder / name).unlink()
        with suppress(OSError):
            os.removedirs((folder / name).parent)
