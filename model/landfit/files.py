"""Atomic writes: a reader never sees half of a file, or half of a folder of files."""

import filecmp
import json
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from landfit.errors import LandfitError
from landfit.system import when_free

MANIFEST = ".landloop-files.json"
_SMALL = 2**23
_SCRATCH = re.compile(r"(\.[0-9a-f]{32}\.partial)(\.lock)?")


@contextmanager
def atomic_write(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with _errors_naming(path):
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            when_free(partial.replace, path)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder that is removed afterwards or, if the process is killed, by the next one made."""
    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    folder = parent / f".{uuid.uuid4().hex}.partial"
    try:
        with FileLock(f"{folder}.lock"):
            folder.mkdir()
            yield folder
    finally:
        _remove_scratch(folder)


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders whose locks nobody holds."""
    with suppress(OSError):
        for name in {found[1] for found in map(_SCRATCH.fullmatch, os.listdir(parent)) if found}:  # noqa: PTH208
            from filelock import FileLock

            if not (parent / name).is_file():  # A file of such a name is an atomic write's.
                with suppress(OSError):
                    with FileLock(parent / f"{name}.lock", blocking=False):
                        pass
                    _remove_scratch(parent / name)


@contextmanager
def staged(folder: Path, file: str | None, *, overwrite: bool, sources: Collection[Path]) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` when the block ends without an error.

    The output is that `file` with its companions or, without one, the folder itself. A manifest lists what we
    put there, so that overwriting removes what is left of an earlier export, and nothing else. No file of
    `sources` is ever replaced or removed.
    """
    if folder.exists() and not folder.is_dir():
        raise LandfitError(f"{folder} is a file, but a folder is needed there.")
    existed, manifest = folder.is_dir(), f".{file}{MANIFEST}" if file else MANIFEST
    if not file:
        remove_abandoned(folder.parent if existed else folder)
    with (
        _errors_naming(folder / (file or ""), folder),
        scratch_folder(folder if existed else folder.parent) as stage,
    ):
        if not (file or overwrite) and existed and not is_empty(folder):
            raise already_there(folder)
        yield stage
        names = _files(stage)
        if existed:
            _replace(stage, folder, names, manifest, overwrite, sources, listed=names != [file])
        else:
            if names != [file]:
                _list(stage / manifest, names)
            when_free(stage.rename, folder)


def write_file(path: Path, data: bytes, *, overwrite: bool, sources: Collection[Path]) -> None:
    """Write an output that is one file. A small one is written too quickly to need a lock on its remains."""
    if (
        len(data) < _SMALL
        and not path.parent.is_file()
        and not path.with_name(f".{path.name}{MANIFEST}").exists()
    ):
        _check(path.parent, [path.name], overwrite, sources)
        remove_abandoned(path.parent)
        with atomic_write(path) as stream:
            stream.write(data)
    else:
        with staged(path.parent, path.name, overwrite=overwrite, sources=sources) as stage:
            write_durably(stage / path.name, data)


def write_durably(path: Path, data: bytes) -> None:
    with path.open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


def is_empty(folder: Path) -> bool:
    """Whether a folder holds nothing but what an unfinished write keeps there."""
    return all(_SCRATCH.fullmatch(each.name) for each in folder.iterdir())


def already_there(path: Path) -> LandfitError:
    return LandfitError(f"{path} already exists; choose another name, or overwrite it (--overwrite).")


def _files(folder: Path) -> list[str]:
    """The deepest come first, so that images arrive before the file that names them."""
    walk = os.walk(folder, topdown=False)
    return [Path(parent, name).relative_to(folder).as_posix() for parent, _, names in walk for name in names]


def _listed(manifest: Path) -> set[str]:
    """The files that a manifest lists. One that leads out of its folder is not ours to remove."""
    try:
        names = {name for name in json.loads(manifest.read_bytes())["files"] if isinstance(name, str)}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    folder = manifest.parent.resolve()
    parents = {
        parent
        for parent in {Path(name).parent for name in names}
        if (folder / parent).resolve() == folder / parent
    }
    return {n for n in names if Path(n).parent in parents and not Path(n).anchor}


def _list(manifest: Path, names: Collection[str]) -> None:
    manifest.write_text(json.dumps({"version": 1, "files": sorted(names)}), "utf-8")


def _replace(
    stage: Path,
    folder: Path,
    names: list[str],
    manifest: str,
    overwrite: bool,
    sources: Collection[Path],
    *,
    listed: bool,
) -> None:
    """Move the files in, and remove those of the earlier export that no other output beside it uses."""
    earlier = _listed(folder / manifest) if overwrite else set()
    others = _of_other_outputs(folder, manifest)
    stale, shared = earlier.difference(names, others), _shared(stage, folder, others.intersection(names))
    _check(folder, [name for name in names if name not in shared], overwrite, sources)
    stale = {name for name in stale if os.path.lexists(folder / name)}
    in_use = _sources_among(folder, stale, sources)

    def keep_list(files: set[str]) -> None:
        _list(stage / manifest, files)
        when_free((stage / manifest).replace, folder / manifest)

    if listed or earlier:
        keep_list({*names, *earlier})  # First, so that a run that is killed leaves nothing unlisted.
    for parent in {(folder / name).parent for name in names}:
        parent.mkdir(parents=True, exist_ok=True)
    for name in (name for name in names if name not in shared):
        when_free((stage / name).replace, folder / name)
    for name in stale - in_use:
        if (folder / name).is_symlink() or (folder / name).is_file():
            when_free((folder / name).unlink)
        with suppress(OSError):
            os.removedirs((folder / name).parent)
    if earlier and (listed or in_use):
        keep_list({*names, *in_use})
    elif earlier:
        (folder / manifest).unlink()


def _of_other_outputs(folder: Path, manifest: str) -> set[str]:
    """The files that the folder's other manifests list, but for outputs whose labels have been deleted."""
    lists = (_listed(each) for each in folder.glob(f".*{MANIFEST}") if each.name != manifest)
    alive = (names for names in lists if any("/" not in name and (folder / name).exists() for name in names))
    return set[str]().union(*alive)


def _shared(stage: Path, folder: Path, names: Collection[str]) -> set[str]:
    """The images that another output has written already, as `a.json` and `a.tps` both use `a_images`."""
    present = {name for name in names if "/" in name and (folder / name).is_file()}
    for name in sorted(present):
        if not filecmp.cmp(stage / name, folder / name, shallow=False):
            raise LandfitError(f"{folder / name} belongs to another output beside it; choose another name.")
    return present


def _check(folder: Path, names: list[str], overwrite: bool, sources: Collection[Path]) -> None:
    taken = [name for name in names if os.path.lexists(folder / name)]
    for name in sorted(_sources_among(folder, taken, sources)):
        raise LandfitError(f"Writing to {folder} would replace the dataset's own image {folder / name}.")
    for path in (folder / name for name in taken):
        if not overwrite:
            raise already_there(path)
        if path.is_dir():
            raise LandfitError(f"{path} is a folder, but a file is needed there.")


def _sources_among(folder: Path, names: Collection[str], sources: Collection[Path]) -> set[str]:
    """The files that are source images, or that source images link to."""

    def identity(path: Path) -> tuple[int, ...]:
        """Not the path: on macOS and Windows one file has many spellings. Some drives number no files."""
        found = path.lstat()
        return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns

    if not names:
        return set()
    paths = (path for source in filter(os.path.lexists, sources) for path in (source, source.resolve()))
    identities = set(map(identity, filter(os.path.lexists, paths)))
    return {name for name in names if identity(folder / name) in identities}


def _remove_scratch(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        Path(f"{folder}.lock").unlink()


@contextmanager
def _errors_naming(output: Path, folder: Path | None = None) -> Iterator[None]:
    """Let an error name the place that the user chose, and not the hidden one in which it is prepared."""
    try:
        yield
    except OSError as error:
        parts = Path(str(error.filename2 or error.filename or "")).parts
        hidden = [at for at, part in enumerate(parts) if _SCRATCH.fullmatch(part)]
        if not error.errno or (parts and not hidden and not error.filename2):
            raise
        inner = parts[hidden[-1] + 1 :] if hidden else ()
        place = folder.joinpath(*inner) if folder and inner else output
        raise OSError(error.errno, error.strerror, str(place)) from error
