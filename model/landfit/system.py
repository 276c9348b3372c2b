"""All that differs between Linux, macOS and Windows, and the oldest Python and SQLite that will do."""

import io
import os
import re
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from landfit.errors import LandfitError

Result = TypeVar("Result")

WINDOWS = sys.platform == "win32"
CAN_FORK = sys.platform == "linux"
"""Windows has no fork, and the system libraries of macOS don't survive one."""
HAS_UNIX_SOCKETS = not WINDOWS
BUSY_FILE_SECONDS = 3.0 if WINDOWS else 0.0
WAIT_SECONDS = 1
"""The longest that a main thread waits on a lock or a socket at once: on Windows, Ctrl+C waits with it."""

OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 13)  # Label Studio 1.23 does not start on 3.14.
OLDEST_SQLITE = (3, 35)  # For RETURNING.

_FORBIDDEN = re.compile(r'[\\:*?"<>|\x00-\x1f]|[. ]\Z')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z)", re.IGNORECASE)

if sys.platform == "win32":
    import subprocess

    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
    OWN_PROCESS_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
    OWN_PROCESS_GROUP: dict[str, Any] = {"process_group": 0}
    """Options of `Popen` for a child that Ctrl+C does not reach."""


def check_versions() -> None:
    """For the service. Not every installer refuses a Python that is too new, and none looks at SQLite."""
    import sqlite3

    def dotted(version: tuple[int, ...]) -> str:
        return ".".join(map(str, version))

    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        raise LandfitError(
            f"Landloop needs Python {dotted(OLDEST_PYTHON)} to {dotted(NEWEST_PYTHON)}, "
            f"and this is {dotted(sys.version_info[:2])}."
        )
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise LandfitError(
            f"Landloop needs SQLite {dotted(OLDEST_SQLITE)} or newer, and this Python has "
            f"{dotted(sqlite3.sqlite_version_info)}; conda-forge's and uv's Pythons have one."
        )


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def lower_process_priority() -> None:
    if sys.platform == "win32":
        import ctypes

        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.SetPriorityClass(this_process, subprocess.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)


def lower_thread_priority() -> None:
    """Of this thread and those that it starts. Only Linux lets threads inherit one."""
    if sys.platform == "linux":
        os.nice(2)  # More would starve it on a busy machine.


def print_any_character() -> None:
    """Windows would write redirected output in a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if WINDOWS and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def use_standard_mime_types() -> None:
    """Windows takes them from its registry, where scripts are often plain text, which browsers won't run."""
    import mimetypes

    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(kind, suffix)


def when_free(action: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Act on a file that another thread or a virus scanner may have open, which on Windows bars the way."""
    deadline = time.monotonic() + BUSY_FILE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action(*arguments, **options)
        time.sleep(0.01)
    return action(*arguments, **options)


def link(source: Path, target: Path) -> None:
    """A symbolic link; or a copy on Windows, where links take an administrator."""
    if WINDOWS:
        shutil.copyfile(source, target)
    else:
        target.symlink_to(source.resolve())


def copy_content(source: BinaryIO, target: BinaryIO, size: int) -> None:
    """Between files that were just opened. On Btrfs or XFS, the first `size` bytes take no more room."""
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):  # Some builds of Python and some file systems lack it.
            os.copy_file_range(source.fileno(), target.fileno(), size)
    shutil.copyfileobj(source, target)  # Whatever is left.


def relative_path(path: Path, start: Path) -> str:
    """The way from `start`, or the whole path if it is on another drive."""
    return os.path.relpath(path, start) if path.drive.lower() == start.drive.lower() else str(path)


def portable_name(name: str) -> str:
    """A name that a file can have on any system."""
    return "_" * bool(_DEVICE.match(name)) + _FORBIDDEN.sub("_", name)


def allowed_name(name: str) -> str:
    """A name that a file can have on this system."""
    return portable_name(name) if WINDOWS else name
