"""Fitting many images, on threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

from landfit.errors import LandfitError
from landfit.fitting.threads import MAX_THREADS, thread_pool
from landfit.models.model import Model
from landfit.records import Sample


class Fitted(NamedTuple):
    sample: Sample
    """The sample with fits as its instances, or with none if it failed."""
    error: LandfitError | None = None


def fit_samples(model: Model, samples: Iterable[Sample], *, every_object: bool = False) -> Iterator[Fitted]:
    """Fit each sample's boxes, or what is found if it has none. Results keep the samples' order."""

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

    with thread_pool() as pool:
        pending: deque[Future[Fitted]] = deque()
        for sample in samples:
            pending.append(pool.submit(fit_one, sample))
            if len(pending) > 4 * MAX_THREADS:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
