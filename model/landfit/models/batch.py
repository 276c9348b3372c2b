"""Fitting many images, on every core."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from landfit.errors import LandfitError
from landfit.fitting.threads import cores, threaded
from landfit.models.forking import can_fork, forked
from landfit.models.model import Model
from landfit.records import Sample

CHUNK = 5


class Fitted(NamedTuple):
    sample: Sample
    """The sample with fits as its instances, or with none if it failed."""
    error: LandfitError | None = None


def fit_samples(
    model: Model, samples: Iterable[Sample], *, every_object: bool = False, fork: bool = False
) -> Iterator[Fitted]:
    """Fit each sample's boxes, or what is found if it has none. Results keep the samples' order.

    Threads wait for each other during a fifth of each fit. With `fork`, Linux uses processes instead, which
    is safe only while no other thread of the program is fitting.
    """

    def fit_one(sample: Sample) -> Fitted:
        try:
            fits = [
                model.fit(sample.image, each.box).replace(id=each.id) for each in sample.instances if each.box
            ]
            if not fits and every_object:
                fits = model.fit_all(sample.image)
            return Fitted(replace(sample, instances=tuple(fits or [model.fit(sample.image)])))
        except LandfitError as error:
            return Fitted(replace(sample, instances=()), error)

    def fit_several(chunk: Iterable[Sample]) -> list[Fitted]:
        return [fit_one(sample) for sample in chunk]

    waiting = iter(samples)
    if fork := fork and can_fork():
        yield from fit_several(islice(waiting, 1))  # The processes then start with the kernels loaded.
    with (forked if fork else threaded)(fit_several) as submit:
        pending: deque[Future[list[Fitted]]] = deque()
        while chunk := list(islice(waiting, CHUNK)):
            pending.append(submit(chunk))
            if len(pending) > 2 * cores():
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
