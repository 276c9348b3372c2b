"""Exports for the progress page. They are made in the background, so that the page can say how they are."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from landfit.errors import LandfitError
from landloop.export.archive import write_archive
from landloop.service import Service

MOST_AT_ONCE = 8

log = logging.getLogger(__name__)


class Order(NamedTuple):
    project: int
    format: str
    with_images: bool


@dataclass
class Download:
    order: Order
    file: Path
    asked_at: float = field(default_factory=time.monotonic)
    started: bool = False
    ended: threading.Event = field(default_factory=threading.Event)
    error: str = ""
    fetched: bool = False

    @property
    def id(self) -> str:
        return self.file.stem

    @property
    def name(self) -> str:
        return f"project-{self.order.project}-{self.order.format}.zip"

    @property
    def size(self) -> int:
        """So far, in bytes."""
        with suppress(FileNotFoundError):
            return self.file.stat().st_size
        return 0


class Downloads:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._known: dict[str, Download] = {}
        self._listing, self._writing = threading.Lock(), threading.Lock()

    def start(self, order: Order) -> Download:
        """Asking again for one that is under way gives that one."""
        with self._listing:
            under_way = {each.order: each for each in self._known.values() if not each.ended.is_set()}
            if order in under_way:
                return under_way[order]
            if len(under_way) >= MOST_AT_ONCE:
                raise LandfitError(f"{MOST_AT_ONCE} exports are under way; try again when one is done.")
            for old in [each for each in self._known.values() if each.fetched]:
                with suppress(OSError):  # Any that stays is pruned later.
                    self._known.pop(old.id).file.unlink()
            download = Download(order, self._service.workspace.exports / f"{secrets.token_hex(8)}.zip")
            self._known[download.id] = download
        # Not in a pool, whose threads would hold up the exit.
        threading.Thread(target=self._write, args=(download,), name="export", daemon=True).start()
        return download

    def find(self, id: str) -> Download | None:
        return self._known.get(id)

    def _write(self, download: Download) -> None:
        project, format, with_images = download.order
        with self._writing:  # Several at once would slow the annotators' requests.
            download.started = True
            try:
                ledger = self._service.workspace.ledger.of(project)
                download.file.parent.mkdir(mode=0o700, exist_ok=True)
                with download.file.open("wb") as stream:
                    write_archive(self._service.sync, ledger, format, with_images, stream)
            except Exception as error:
                download.error = str(error)
                if not isinstance(error, LandfitError):
                    log.warning("An export failed: %s", error, exc_info=not isinstance(error, OSError))
                    download.error = f"The export failed: {getattr(error, 'strerror', None) or error}."
                with suppress(OSError):
                    download.file.unlink()
            download.ended.set()
