"""When to read Label Studio: on a nudge, and on a timer for the nudges that never came."""

import time
from collections import defaultdict

from landloop.ledger import ProjectLedger
from landloop.studio.sync import Sync

POLL_SECONDS = 4.0
THOROUGH_SECONDS = 20.0
SOONEST_SECONDS = 0.3
"""A flood of nudges makes no more polls than one in this long."""


class Polling:
    def __init__(self, sync: Sync) -> None:
        self._sync = sync
        self._polled: dict[int, float] = defaultdict(lambda: float("-inf"))
        self._checked: dict[int, float] = defaultdict(lambda: float("-inf"))
        self._nudged: set[int] = set()
        self._to_check: set[int] = set()
        self._to_train: set[int] = set()

    def nudge(self, project: int, *, thorough: bool = False, train: bool = False) -> None:
        if train:
            self._to_train.add(project)
        if thorough:
            self._to_check.add(project)
        self._nudged.add(project)

    def tick(self, ledger: ProjectLedger) -> bool:
        now = time.monotonic()
        if now - self._polled[ledger.id] < (SOONEST_SECONDS if ledger.id in self._nudged else POLL_SECONDS):
            return False
        thorough = ledger.id in self._to_check or now - self._checked[ledger.id] >= THOROUGH_SECONDS
        train = ledger.id in self._to_train
        self._nudged.discard(ledger.id)
        self._to_check.discard(ledger.id)
        self._checked[ledger.id], checked_at = float("-inf"), self._checked[ledger.id]
        self._sync.catch_up(ledger, thorough=thorough)  # If it fails, the next is thorough.
        self._polled[ledger.id] = time.monotonic()
        self._checked[ledger.id] = time.monotonic() if thorough else checked_at
        if train:  # Only now, so that "Start training" takes in every review made before it.
            self._to_train.discard(ledger.id)
            ledger.models.request_training()
        return True
