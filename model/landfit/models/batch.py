"""Fitting many images on every core: on threads, or in forked processes that inherit the loaded model."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from landfit.errors import LandfitError
from landfit.fitting.threads import Item, Result, cores, single_threaded_blas
from landfit.formats.common.instances import with_fits
from landfit.models.model import Model
from landfit.records import Box, Instance, Sample
from landfit.system import CAN_FORK

CHUNK = 5

_work: Callable[[Any], Any]


class Fitted(NamedTuple):
    sample: Sample
    """The sample with fits as its instances; a box that failed has none."""
    error: LandfitError | None = None
    """Why the image, or the first of its boxes, failed."""


def fit_samples(
    model: Model, samples: Iterable[Sample], *, every_object: bool = False, fork: bool = False
) -> Iterator[Fitted]:
    """Fit each sample's boxes, or what is found if it has none. Results keep the samples' order.

    Threads wait for each other during a fifth of each fit. With `fork`, Linux uses processes instead, which
    is safe only while no other thread of the program is fitting.
    """

    def fit_one(sample: Sample) -> Fitted:
        fits, errors = list[Instance](), []
        boxes: list[tuple[Box | None, str]] = [(each.box, each.id) for each in sample.instances if each.box]
        for box, id in boxes or [(None, "")]:
            try:
                found = model.fit_all(sample.image) if every_object and not box else []
                fits += found or [model.fit(sample.image, box).replace(id=id)]
            except LandfitError as error:
                errors.append(error)
        return Fitted(with_fits(sample, fits), *errors[:1])

    def fit_several(chunk: Iterable[Sample]) -> list[Fitted]:
        return [fit_one(sample) for sample in chunk]

    waiting = iter(samples)
    if fork:
        yield from fit_several(islice(waiting, 1))  # The processes then start with the kernels loaded.
    for results in in_order(fit_several, iter(lambda: list(islice(waiting, CHUNK)), []), fork=fork):
        yield from results


def in_order(work: Callable[[Item], Result], items: Iterable[Item], *, fork: bool) -> Iterator[Result]:
    """Each item's result, from all cores. Only a few are worked on ahead of the caller."""
    fork = fork and CAN_FORK and cores() > 1
    with forked(work) if fork else ThreadPoolExecutor(cores()) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(call_inherited if fork else work, item))
            if len(pending) > 2 * cores():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def forked(work: Callable[[Any], Any]) -> Iterator[ProcessPoolExecutor]:
    """Processes in which `call_inherited` is `work`, which therefore need not be pickled."""
    pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("fork"), _start, (work,))
    try:
        with single_threaded_blas():  # Inherited, or each process would start threads of its own.
            yield pool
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


def call_inherited(item: Any) -> Any:
    return _work(item)
