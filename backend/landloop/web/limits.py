"""How large a request may be, and how quickly anyone can try passwords."""

import re
import threading
import time
from copy import copy

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

PROTOCOL_BYTES = 256 * 2**20
"""Label Studio sends a whole batch, with all its earlier predictions, in one request."""
PAGE_BYTES = 64 * 2**10
EDITOR_BYTES = 2 * 2**20
"""The editor sends all of a task's objects, at some 30 bytes a point."""
_EDITOR_PATH = re.compile(r"/projects/\d+/edits/")
_PROTOCOL_PATHS = ("/setup", "/predict", "/webhook")
MOST_GUESSES, WINDOW_SECONDS = 10, 60


class _Parser(HTTPRequestParser):
    path: str

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        self.adj = copy(self.adj)
        of_page = EDITOR_BYTES if _EDITOR_PATH.match(self.path) else PAGE_BYTES
        self.adj.max_request_body_size = PROTOCOL_BYTES if self.path in _PROTOCOL_PATHS else of_page


class LimitedChannel(HTTPChannel):
    """A connection that refuses an oversized request from its headers, before Waitress reads the body."""

    parser_class = _Parser


class RateLimiter:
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
