"""What is wrong with a deployment. The pages, `status` and `doctor` all show these very sentences.

The server's monitor runs the `probes`, and leaves what they find in the ledger. The disk is looked at here,
since a server with a full one can't write that down.
"""

import os
import re
import shutil
import time
from pathlib import Path

from landloop.jobs.manifests import QueueName
from landloop.ledger import Ledger, ProjectLedger
from landloop.ledger.ledger import SILENCE_SECONDS, Fault, Part

LEAST_ROOM = 200 * 2**20
WRITE_FAILED = "locks/write_failed"
"""An empty file in the workspace, which takes no room. The server touches it when it can't write."""
NO_SERVER = Fault(
    Part.BACKEND,
    "The server is not running, so reviews made since it stopped are not counted. "
    "Start `landloop up` or `landloop serve`.",
)


def faults(whole: Ledger) -> list[Fault]:
    """Of the servers, the disk and every project."""
    root, reported = whole.db.path.parent, whole.faults()
    if _cannot_write(root):  # Then what it last wrote is out of date, though it is running.
        reported = []
    return disk_faults(root) + ([NO_SERVER] if reported is None else reported)


def disk_faults(root: Path) -> list[Fault]:
    folders = [folder for folder in (root, root / "store") if folder.exists()]
    if min(shutil.disk_usage(folder).free for folder in folders) < LEAST_ROOM:
        cause = f"The disk of {root} has under {LEAST_ROOM >> 20} MB free, and work stops when it is full."
        return [Fault(Part.DISK, f"{cause} Make room, or lower LANDLOOP_CACHE_GB.")]
    if _cannot_write(root) or not all(os.access(folder, os.W_OK) for folder in folders):
        cause = f"The server can't write to {root}, so nothing is saved there."
        return [Fault(Part.DISK, f"{cause} Check the disk's quota and the folder's permissions.")]
    return []


def _cannot_write(root: Path) -> bool:
    try:
        return time.time() - (root / WRITE_FAILED).stat().st_mtime < SILENCE_SECONDS
    except FileNotFoundError:
        return False


def warnings(ledger: ProjectLedger) -> list[str]:
    """The faults that bear on a project, and whatever else holds up its work."""
    found = [fault for fault in faults(Ledger(ledger.db)) if fault.project in (0, ledger.id)]
    if ledger.project.settings.removed:
        return [fault.message for fault in found if fault.part is Part.DISK]
    idle = any(fault.part in (Part.BACKEND, Part.PROJECT) for fault in found)
    return [fault.message for fault in found] + ([] if idle else holdups(ledger))


def holdups(ledger: ProjectLedger) -> list[str]:
    """Activities that keep failing for a reason of their own, and tasks that can't return."""
    return [f"{name[0].upper()}{name[1:]}: {plain(message)}" for name, message in ledger.problems().items()]


def failed_jobs(ledger: ProjectLedger) -> list[str]:
    return [
        f"A {queue} job failed: {plain(job.reason)}"
        for queue in QueueName
        for job in ledger.jobs.failures(queue)[:1]
    ]


def obstacle_to_saving(ledger: ProjectLedger) -> str:
    """The fault, if any, that keeps work from reaching Label Studio."""
    return next(
        (
            fault.message
            for fault in Ledger(ledger.db).faults() or []
            if fault.part in (Part.STUDIO, Part.TOKEN) or fault.project == ledger.id
        ),
        "",
    )


def plain(message: str) -> str:
    """Without the system's error numbers, which say no more than the words beside them."""
    return re.sub(r"\[(Errno|WinError) -?\d+\] ", "", message)
