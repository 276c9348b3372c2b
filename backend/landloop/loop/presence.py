"""Whether the author of a review has left its task, so that we can delete it without pulling it from them.

Label Studio asks for a fit without saying for whom. But when every recent submission has been followed by a
task being opened, each of their authors has moved on.
"""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landloop.loop.records import Review

NEXT_TASK_SECONDS = 5.0
REMEMBERED = 200


class Submission(NamedTuple):
    reviewer: int
    task: int
    made_at: float
    via: str = ""


class Presence:
    """One project's latest submissions and openings."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._opened: deque[tuple[int, float]] = deque(maxlen=REMEMBERED)
        self._unfollowed: deque[float] = deque(maxlen=REMEMBERED)
        self._all_followed: deque[tuple[int, float]] = deque(maxlen=REMEMBERED)

    def saw_submitted(self, now: float) -> None:
        with self._lock:
            self._unfollowed.append(now)

    def saw_opened(self, task: int, now: float) -> None:
        with self._lock:
            self._opened.append((task, now))
            while self._unfollowed and now - self._unfollowed[0] > NEXT_TASK_SECONDS:
                self._unfollowed.popleft()
            if self._unfollowed:
                self._unfollowed.pop()  # The newest, since an older one is likelier to have stayed.
                if not self._unfollowed:
                    self._all_followed.append((task, now))

    def has_left(self, review: Review, recent: Sequence[Submission]) -> bool:
        """`recent` is everyone's latest work."""

        def soon_after(openings: Iterable[tuple[int, float]]) -> bool:
            return any(
                task != review.task and 0 <= at - review.made_at <= NEXT_TASK_SECONDS for task, at in openings
            )

        own = [each for each in recent if each.reviewer == review.reviewer]
        if any(each.task != review.task and each.made_at > review.made_at for each in own):
            return True
        with self._lock:
            return soon_after(self._opened if len(own) == len(recent) else self._all_followed)
