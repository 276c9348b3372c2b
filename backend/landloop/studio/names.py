"""The names of a task's image: its key in the store, and the user's own."""

import re
from pathlib import PurePosixPath
from urllib.parse import parse_qs, quote, unquote, urlsplit

from landfit.system import portable_name
from landloop.loop.records import Task

KEY, FILE, BOXES = "landloop_key", "landloop_file", "landloop_boxes"
"""Fields of the tasks that we add: the image's key in the store, the user's name for it, and its boxes."""


def key_of(task: Task) -> str:
    """The key of an image that we added, for as long as the task still shows that image."""
    key = str(task.data.get(KEY, ""))
    return key if re.fullmatch("[0-9a-f]{20}", key) and key in task.address else ""


def name_of(task: Task) -> str:
    """The user's own name for a task's image."""
    return str(task.data.get(FILE) if key_of(task) else file_name(task.address)) or f"task-{task.id}"


def safe_name(name: str) -> str:
    """The last part of a name, fit to be a file's on any system."""
    return portable_name(PurePosixPath(name).name[-60:].lstrip(".")) or "image"


def upload_of(address: str) -> str:
    """The name under which Label Studio keeps an upload in S3, GCS or Azure; empty for any other address."""
    if found := re.search(r"/storage-data/uploaded/?\?filepath=([^&]+)", address):
        address = unquote(found[1])
    return address if re.match(r"upload/\d+/", address) else ""


def under(path: str, address: str) -> str:
    """The address of one of Label Studio's own files, for browsers that find Label Studio under `path`."""
    found = re.fullmatch(r"(?:/[^/?]+)*?(/data/(?:upload|local-files)/.*)", address)
    return path + found[1] if found else address


def file_name(address: str) -> str:
    """The user's own name for the image at an address."""
    if upload := upload_of(address):
        address = f"/data/{quote(upload)}"
    try:
        parts = urlsplit(address)
    except ValueError:
        return ""
    if local := parse_qs(parts.query.replace("+", "%2B")).get("d"):
        return local[0]
    name = PurePosixPath(unquote(parts.path)).name
    return re.sub(r"^[0-9a-f]{8}-", "", name) if "/data/upload/" in parts.path else name
