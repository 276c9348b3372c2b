"""The file of a model or an adaptation: a zip of `.npy` arrays and a versioned JSON document.

The document has `format`, `version`, `scheme`, `method`, `labels` (the number of training shapes), `points`
(those that it fits), `fitter`, `left_out`, `seen` (the images' digests) and `examples` (the shapes that judge
an adaptation's). An adaptation's has `names` for `scheme`, `summary` for `fitter`, and neither of the last
two. `fitter` is a tree of `fitting.storage` records, whose arrays are {"array": MEMBER, "dtype": TYPE}.
Large arrays are in half precision, to which training has rounded them, so a loaded model fits exactly alike.
"""

import contextlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from landfit.errors import LandfitError
from landfit.files import atomic_write
from landfit.fitting.storage import Arrays, pack
from landfit.models.migrations import MIGRATIONS, Document

VERSION = len(MIGRATIONS) + 1
DOCUMENT = "document.json"
MAX_BYTES = 1 << 30
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, OSError, RuntimeError)
_NONSENSE = (AttributeError, LookupError, TypeError, ValueError)


def write(path: Path, kind: str, header: Mapping[str, Any], **parts: Any) -> None:
    """`header` is JSON data already, and `parts` are packed."""
    arrays: Arrays = {}
    document = {"format": f"landfit-{kind}", "version": VERSION, **header}
    document |= {key: pack(part, arrays) for key, part in parts.items()}
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as members:
        members.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document), zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            np.save(member := io.BytesIO(), array, allow_pickle=False)
            members.writestr(zipfile.ZipInfo(name), member.getvalue(), zipfile.ZIP_DEFLATED, 1)


def is_model_file(path: Path) -> bool:
    """Whether a file holds a model, of whatever format version."""
    with contextlib.suppress(*_DAMAGE, *_NONSENSE), zipfile.ZipFile(path) as members:
        return bool(json.loads(members.read(DOCUMENT))["format"] == "landfit-model")
    return False


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[tuple[Document, Arrays]]:
    """The document, in the current version, and the arrays. An error in the block means a damaged file."""
    try:
        with zipfile.ZipFile(path) as members:
            if sum(member.file_size for member in members.infolist()) > MAX_BYTES:
                raise LandfitError(f"{path} holds more than the {MAX_BYTES >> 20} MB that a {kind} may.")
            document = json.loads(members.read(DOCUMENT))
            if document["format"] != f"landfit-{kind}":
                raise LandfitError(f"{path} is a {document['format']} file, not a landfit-{kind} file.")
            if document["version"] > VERSION:
                raise LandfitError(
                    f"{path} has format version {document['version']} and this release reads up to "
                    f"version {VERSION}; upgrade Landloop, or train it again."
                )
            names = set(members.namelist()) - {DOCUMENT}
            arrays = {name: np.load(io.BytesIO(members.read(name)), allow_pickle=False) for name in names}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("An array is not finite.")
        for version in range(document["version"], VERSION):
            MIGRATIONS[version](document)
        yield document, arrays
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise LandfitError(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    except (*_DAMAGE, *_NONSENSE) as error:
        raise LandfitError(f"{path} is damaged, or is not a Landloop {kind}.") from error
