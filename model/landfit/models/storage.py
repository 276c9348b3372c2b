"""Frozen dataclasses in one file: a zip of `.npy` arrays and a versioned JSON document."""

import contextlib
import dataclasses
import io
import json
import typing
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from landfit.errors import LandfitError
from landfit.files import atomic_write

VERSION = 2
"""Version 1 lacks the fields that have defaults: a driver's lean, a level's trust, an adaptation's sizes."""
DOCUMENT = "document.json"
MAX_BYTES = 1 << 30

Stored = TypeVar("Stored")


class Archive:
    """The arrays of one file. Packing a value replaces each array in it with the name of a member."""

    def __init__(self, arrays: dict[str, NDArray[Any]]):
        self.arrays = arrays

    def pack(self, value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return {field.name: self.pack(getattr(value, field.name)) for field in dataclasses.fields(value)}
        if isinstance(value, tuple):
            return [self.pack(item) for item in value]
        if isinstance(value, np.ndarray):
            name = f"{len(self.arrays)}.npy"
            with np.errstate(over="ignore"):
                halves = value.dtype == np.float32 and np.array_equal(value.astype(np.float16), value)
            self.arrays[name] = value.astype(np.float16) if halves else value
            return {"array": name, "dtype": value.dtype.name}
        return value.item() if isinstance(value, np.generic) else value

    def unpack(self, packed: Any, kind: Any, concrete: Mapping[type, type]) -> Any:
        """Rebuild a value of type `kind`. `concrete` names the class that stands behind each protocol."""
        if isinstance(packed, list):
            items = typing.get_args(kind)
            kinds = items[:1] * len(packed) if items[-1] is ... else items
            return tuple(self.unpack(*pair, concrete) for pair in zip(packed, kinds, strict=True))
        if not isinstance(packed, dict):
            return packed
        if packed.keys() == {"array", "dtype"}:
            return self.arrays[packed["array"]].astype(packed["dtype"])
        kind = concrete.get(kind, kind)
        hints = typing.get_type_hints(kind)
        return kind(**{name: self.unpack(item, hints[name], concrete) for name, item in packed.items()})


def write(path: Path, kind: str, header: Mapping[str, Any], content: Any) -> None:
    archive = Archive({})
    document = {"format": f"landfit-{kind}", "version": VERSION, **header, "content": archive.pack(content)}
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as members:
        members.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document), zipfile.ZIP_DEFLATED)
        for name, array in archive.arrays.items():
            member = io.BytesIO()
            np.save(member, array, allow_pickle=False)
            members.writestr(zipfile.ZipInfo(name), member.getvalue(), zipfile.ZIP_DEFLATED, 1)


def holds(path: Path, kind: str) -> bool:
    with contextlib.suppress(*_DAMAGE), zipfile.ZipFile(path) as members:
        return bool(json.loads(members.read(DOCUMENT))["format"] == f"landfit-{kind}")
    return False


def read(path: Path, kind: str, build: Callable[[dict[str, Any], Archive], Stored]) -> Stored:
    """Open a file and hand its document and arrays to `build`."""
    try:
        with zipfile.ZipFile(path) as members:
            if sum(member.file_size for member in members.infolist()) > MAX_BYTES:
                raise LandfitError(f"{path} holds more than the {MAX_BYTES >> 20} MB that a {kind} may.")
            document = json.loads(members.read(DOCUMENT))
            if document["format"] != f"landfit-{kind}":
                raise LandfitError(f"{path} is a {document['format']} file, not a landfit-{kind} file.")
            if document["version"] not in range(1, VERSION + 1):
                raise LandfitError(
                    f"{path} has format version {document['version']} and this release reads up to "
                    f"version {VERSION}; use the release that wrote it, or train it again."
                )
            names = set(members.namelist()) - {DOCUMENT}
            arrays = {name: np.load(io.BytesIO(members.read(name)), allow_pickle=False) for name in names}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("An array is not finite.")
        return build(document, Archive(arrays))
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise LandfitError(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise LandfitError(f"{path} is damaged, or is not a Landloop {kind}.") from error


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
