"""Long work: running it on threads, and telling how far it is.

Our threads span images and parts of a model. The arrays are small, so BLAS and OpenCV keep to one each.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from typing import TypeAlias, TypeVar

import cv2
from threadpoolctl import ThreadpoolController

from landfit.system import usable_cores

MAX_CORES = 8
AHEAD = 3

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_limit = ExitStack()
_users = 0
_controller = cache(ThreadpoolController)

Progress: TypeAlias = Callable[[str, float], None]
"""Is told the step's name, and the share of all the work that is done."""


def cores() -> int:
    """How many this process may use."""
    return min(usable_cores(), MAX_CORES)


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], progress: Callable[[float], None] = lambda _: None
) -> list[Result]:
    """The results in order. `progress` is told the share that is done, on the calling thread."""
    results, waiting = list[Result](), iter(items)
    with ThreadPoolExecutor(cores()) as pool:
        # Only a few items ahead, since a program cannot end until its executors' queues are empty.
        pending = deque(pool.submit(work, item) for item in islice(waiting, AHEAD * cores()))
        while pending:
            results.append(pending.popleft().result())
            pending.extend(pool.submit(work, item) for item in islice(waiting, 1))
            progress(len(results) / len(items))
    return results


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so the first thread in sets it and the last one out lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            _limit.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


def silent(step: str, done: float) -> None:
    """The `Progress` that shows nothing."""


def scaled(progress: Progress, share: float) -> Progress:
    """The progress of the first `share` of the work."""
    return lambda step, done: progress(step, share * done)


def portion(progress: Progress, name: str, index: int, count: int) -> Progress:
    """The progress of one of `count` equal pieces of work."""
    return lambda _, done: progress(name, (index + done) / count)
