"""Limiting how quickly one address can try passwords."""

import threading
import time

MOST_GUESSES, WINDOW_SECONDS = 10, 60


class Guesses:
    """A wrong password counts once however often it comes, so a client with an old one locks nobody out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wrong: dict[str, set[int]] = {}
        self._since = time.monotonic()

    def admit(self, address: str, password: str, right: bool) -> bool:
        """Take note of a try. False if the address has used up this window's, so it must learn nothing."""
        with self._lock:
            if time.monotonic() - self._since > WINDOW_SECONDS:
                self._wrong, self._since = {}, time.monotonic()
            if len(self._wrong.get(address, ())) >= MOST_GUESSES:
                return False
            if not right:
                self._wrong.setdefault(address, set()).add(hash(password))
            return True
