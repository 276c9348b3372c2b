"""Forked processes, which start at once with the model and the kernels that their parent has loaded."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from landfit.errors import LandfitError
from landfit.fitting.threads import Item, Result, cores, single_threaded_blas

_work: Callable[[Any], Any]


def can_fork() -> bool:
    return sys.platform == "linux" and cores() > 1


@contextmanager
def forked(work: Callable[[Item], Result]) -> Iterator[Callable[[Item], Future[Result]]]:
    """A function that hands an item to `work` in one of the processes."""
    pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("fork"), _start, (work,))
    try:
        with single_threaded_blas():  # Inherited, or each process would start threads of its own.
            yield lambda item: pool.submit(_call, item)
    except BrokenExecutor:
        raise LandfitError("A fitting process was ended, perhaps for want of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    gc.freeze()  # Or a collection would copy every page of the parent's objects.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to answer.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(item: Any) -> Any:
    return _work(item)
