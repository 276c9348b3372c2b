"""Making the store's images reachable for Label Studio: as local files, or as uploads."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import quote

from landloop.ledger import ProjectLedger
from landloop.studio.batching import send_in_batches
from landloop.studio.sync import Sync

UPLOADS_AT_ONCE = 100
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
    """Each image's path within Label Studio: a local file if that is our own, and otherwise an upload.

    One that is too large to upload has none.
    """
    addresses = {name: f"/data/local-files/?d={quote(name)}" for name in stored}
    if not sync.workspace.has_own_studio:
        sizes = {
            name: path.stat().st_size for name in stored if (path := sync.workspace.store.path(name)).exists()
        }
        too_large = send_in_batches(
            sync.studio,
            (name for name, size in sizes.items() if size),
            sizes.__getitem__,
            lambda batch: addresses.update(_upload(sync, ledger, batch)),
            UPLOADS_AT_ONCE,
        )
        for name in too_large:
            del addresses[name]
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
    # It makes no task, so a second try leaves at worst a spare file.
    made = sync.studio.call("POST", f"{route}/import", files=files, repeatable=True, commit_to_project=False)
    uploads = [
        each["file"]
        for each in sync.studio.call("GET", f"{route}/file-uploads", ids=json.dumps(made["file_upload_ids"]))
    ]
    return {
        name: next(f"/data/{quote(each)}" for each in uploads if key in each)
        for name, key in zip(stored, files, strict=True)
    }
