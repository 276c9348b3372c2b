"""Fitting one task. Workers do it for batches, and the server for the task that someone is opening."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from landfit.errors import LandfitError, NoObjectError
from landfit.records import Box, Instance, PointState, Scheme, Shape
from landloop.jobs.manifests import FitOrder, FitOutcome, ModelChoice
from landloop.jobs.store import Store
from landloop.jobs.template import TemplateFitter
from landloop.loop.records import Instances

NOTHING_FOUND = "No object was found. Place two or three points and reject to get a fit, or mark it unusable."


class Fitter(Protocol):
    """Fits objects in one image."""

    def fit(self, box: Box | None, pins: Shape | None = None, avoid: Sequence[Shape] = ()) -> Instance: ...

    def fit_all(self) -> Sequence[Instance]: ...


class ModelFitter:
    def __init__(self, store: Store, choice: ModelChoice, image: str) -> None:
        self.image = store.path(image)
        self.model = store.model(choice.model)
        adaptations = map(store.adaptation, choice.adaptations)
        self.adaptation = [each for each in adaptations if each.method == self.model.method]

    def fit(self, box: Box | None, pins: Shape | None = None, avoid: Sequence[Shape] = ()) -> Instance:
        return self.model.fit(self.image, box, pins=pins, avoid=avoid, adaptation=self.adaptation)

    def fit_all(self) -> Sequence[Instance]:
        return self.model.fit_all(self.image, adaptation=self.adaptation)


def fit_task(store: Store, scheme: Scheme, order: FitOrder) -> FitOutcome:
    if order.failure:
        return FitOutcome(failure=order.failure)
    fitter: Fitter
    fitter = (
        ModelFitter(store, order.choice, order.image) if order.choice else TemplateFitter(scheme, order.size)
    )
    try:
        instances = _second_try(fitter, order) if order.hints else _first_try(fitter, order)
    except NoObjectError:
        instances = ()
    except LandfitError as error:  # One bad image or box must not fail the other tasks of its job.
        return FitOutcome(failure=str(error))
    return FitOutcome(instances=instances, failure=NOTHING_FOUND if order.choice and not instances else "")


def _first_try(fitter: Fitter, order: FitOrder) -> Instances:
    """Also for a task whose fits were all deleted before it was rejected."""
    fits: Sequence[Instance]
    if not order.several:
        fits = [fitter.fit(next(iter(order.boxes), None), avoid=[each.shape for each in order.avoid])]
    else:
        fits = [fitter.fit(box) for box in order.boxes] or fitter.fit_all() or [fitter.fit(None)]
    return tuple(fit.replace(id=str(index)) for index, fit in enumerate(fits))


def _second_try(fitter: Fitter, order: FitOrder) -> Instances:
    """Refit the instances that a person touched, or all of them if they touched none."""

    def refit(hint: Instance) -> Instance:
        box = hint.box if order.several else next(iter(order.boxes), None)
        pins = np.where(hint.placed[:, None], hint.shape, np.nan) if hint.placed.any() else None
        rejected = [each.shape for each in order.avoid if each.id == hint.id or not order.several]
        return _with_states_of(hint, fitter.fit(box, pins, [] if order.touched else rejected))

    return tuple(
        refit(hint) if hint.id in order.touched or not order.touched else hint for hint in order.hints
    )


def _with_states_of(hint: Instance, fit: Instance) -> Instance:
    """Keep what the person said: their pins, and the points that are absent or occluded."""
    absent = hint.states == PointState.ABSENT
    shape = np.where(hint.placed[:, None], hint.shape, np.where(absent[:, None], np.nan, fit.shape))
    said = absent | hint.placed | ((hint.states == PointState.OCCLUDED) & fit.known)
    return fit.replace(
        id=hint.id, shape=shape, states=np.where(said, hint.states, fit.states), placed=hint.placed
    )
