"""The files behind the addresses that Label Studio gives its images."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from landfit.formats.common.assembly import Record
from landfit.formats.common.paths import clean_name
from landfit.images import is_image

_UPLOAD = re.compile(r"upload/(?:\d+/)?((?:[0-9a-f]{8}-)?([^/]+))")


def image_key(data: dict[str, Any]) -> str:
    """The field of a task that holds its image."""
    if "image" in data:
        return "image"
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    keys = [key for key, text in texts.items() if is_image(_path_in(text))]
    if not (keys := keys or [key for key, text in texts.items() if "/" in text]):
        raise ValueError("it names no image")
    return keys[0]


def with_found_names(records: Sequence[Record]) -> list[Record]:
    """The records named by path. An upload loses Label Studio's prefix, unless that tells two apart."""
    paths = {record.name: clean_name(_path_in(record.name)) for record in records}
    uploads = {path: found for path in paths.values() if (found := _UPLOAD.fullmatch(path))}
    counts = Counter(found[2] for found in uploads.values())

    def renamed(record: Record) -> Record:
        path = paths[record.name]
        if found := uploads.get(path):
            return record._replace(name=found[2 if counts[found[2]] == 1 else 1], aliases=(path,))
        # The folder that an address starts from is not known, and may be the root.
        return record._replace(name=path, aliases=(path, f"/{path.lstrip('/')}") if path else ())

    return list(map(renamed, records))


def _path_in(address: str) -> str:
    """Decoded once."""
    if found := re.search(r"/(?:resolve|presign)/?\?fileuri=([^&]+)", address):
        with suppress(ValueError):
            address = base64.urlsafe_b64decode(unquote(found[1])).decode()
    if found := re.search(r"/data/local-files/?\?d=([^&]+)|/data/(upload/[^?]+)", address):
        return unquote(found[1] or found[2])
    if found := re.match(r"https?://[^/]*/([^?#]*)", address):
        return unquote(found[1])
    return re.sub(r"^\w{2,}://[^/]*/", "", address)
