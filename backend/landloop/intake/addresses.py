"""Making the store's images reachable for Label Studio: as local files, or as uploads."""

import json
from collections.abc import Sequence
from itertools import accumulate
from pathlib import PurePosixPath
from urllib.parse import quote

from landloop.ledger import ProjectLedger
from landloop.studio.sync import Sync

UPLOADS_AT_ONCE, UPLOAD_BYTES = 100, 100 * 2**20
UPLOADABLE = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp")


def allow_local_files(sync: Sync, ledger: ProjectLedger) -> None:
    """Label Studio serves a local file only from a folder that is registered with a project."""
    folder = sync.workspace.store.path("images")
    folder.mkdir(exist_ok=True)
    route = "/api/storages/localfiles/"
    if all(storage["path"] != str(folder) for storage in sync.studio.call("GET", route, project=ledger.id)):
        sync.studio.call(
            "POST",
            route,
            {
                "project": ledger.id,
                "path": str(folder),
                "title": "Landloop (do not sync)",
                "regex_filter": "^$",
            },
        )


def addresses_of(sync: Sync, ledger: ProjectLedger, stored: Sequence[str]) -> dict[str, str]:
    """Where Label Studio finds each image: in the store if it is our own, and otherwise as an upload."""
    addresses = {name: f"/data/local-files/?d={quote(name)}" for name in stored}
    if not sync.workspace.has_own_studio:
        sizes = {
            name: path.stat().st_size for name in stored if (path := sync.workspace.store.path(name)).exists()
        }
        waiting = [name for name, size in sizes.items() if size]
        while waiting:
            count = sum(
                total <= UPLOAD_BYTES
                for total in accumulate(sizes[name] for name in waiting[:UPLOADS_AT_ONCE])
            )
            batch, waiting = waiting[: count or 1], waiting[count or 1 :]
            addresses |= _upload(sync, ledger, batch)
    return addresses


def _upload(sync: Sync, ledger: ProjectLedger, stored: Sequence[str]) -> dict[str, str]:
    """Each file goes under its key, by which its task is known again."""
    files = {}
    for name in stored:
        _, key, file = name.split("/")
        stem, suffix = PurePosixPath(file).stem, PurePosixPath(file).suffix
        suffix = suffix.lower() if suffix.lower() in UPLOADABLE else ".jpg"  # Browsers go by the content.
        files[key] = (f"{key}-{stem[-40:]}{suffix}", sync.workspace.store.path(name).read_bytes())
    route = f"/api/projects/{ledger.id}"
    made = sync.studio.call("POST", f"{route}/import", files=files, commit_to_project=False)
    uploads = [
        each["file"]
        for each in sync.studio.call("GET", f"{route}/file-uploads", ids=json.dumps(made["file_upload_ids"]))
    ]
    return {
        name: next(f"/data/{quote(each)}" for each in uploads if key in each)
        for name, key in zip(stored, files, strict=True)
    }
