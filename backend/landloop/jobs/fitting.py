"""Fitting one task. Workers do it for batches, and the server for the task that someone is opening."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from landfit.errors import LandfitError, NoObjectError
from landfit.fitting.geometry import Pose
from landfit.models.model import Source
from landfit.records import Box, Fit, Instance, PointState, Scheme, Shape
from landloop.jobs.manifests import FitOrder, FitResult, ModelChoice
from landloop.jobs.store import Store
from landloop.loop.external import OURS, bent, box_for, choose_objects, completed, shown_as
from landloop.loop.records import Instances, Size
from landloop.loop.refits import same_object

NOTHING_FOUND = (
    "No object was found. Click on it in the editor, or in Label Studio place two or three points and reject."
)
HOPELESS, CONVINCING = 0.001, 0.9
"""Scores far enough apart that a hard object is not left for an easy bystander."""

log = logging.getLogger(__name__)


class ModelFitter:
    """A model of an earlier scheme serves too, with its points matched to today's by name."""

    def __init__(self, store: Store, scheme: Scheme, choice: ModelChoice, image: Source) -> None:
        self.image = image
        self.scheme = scheme
        self.model = store.fitting_model(choice.model, choice.detector)
        made_for, adaptations = (
            (self.model.method, self.model.scheme.points),
            map(store.adaptation, choice.adaptations),
        )
        self.adaptation = [each for each in adaptations if (each.method, each.names) == made_for]

    def fit(self, box: Box | None, pins: Shape | None = None, shown: Shape | None = None) -> Instance:
        order = self.model.scheme.indices_in(self.scheme)
        pins, shown = (
            x if x is None else Instance.from_shape(x).reordered(order).shape for x in (pins, shown)
        )
        fit = self.model.fit(self.image, box, pins=pins, shown=shown, adaptation=self.adaptation)
        return self._in_scheme(fit)

    def fit_all(self) -> Sequence[Instance]:
        return list(map(self._in_scheme, self.model.fit_all(self.image, adaptation=self.adaptation)))

    def _in_scheme(self, fit: Instance) -> Instance:
        same = self.model.scheme.points == self.scheme.points
        return fit if same else fit.reordered(self.scheme.indices_in(self.model.scheme))


class TemplateFitter(NamedTuple):
    """The scheme's template stands in for a model until there is a label to train one."""

    scheme: Scheme
    size: Size

    def fit(self, box: Box | None, pins: Shape | None = None) -> Instance:
        """The template in the box or the image's middle, then moved, turned and scaled onto any pins."""
        if self.scheme.template is None:
            raise NoObjectError("The scheme has no template.")
        width, height = self.size
        x, y, across, down = box or Box(width / 4, height / 4, width / 2, height / 2)
        points = np.subtract(self.scheme.template, 0.5) * min(across, down) + (x + across / 2, y + down / 2)
        return Instance.from_shape(
            points if pins is None else Pose.between(points, pins).apply(points), placed=False
        )

    def fit_all(self) -> Sequence[Instance]:
        return []


Fitter: TypeAlias = ModelFitter | TemplateFitter


def refit_external(model: ModelFitter | None, scheme: Scheme, predicted: Instance, pins: Shape) -> Instance:
    """Another model's shape, round pins."""
    held = pins if np.isfinite(pins).any() else None
    return bent(predicted, pins, _attempt(model, box_for(predicted, held), held), scheme)


def _attempt(model: ModelFitter | None, box: Box | None, pins: Shape | None = None) -> Instance | None:
    """Our own fit, where another model's shape serves if there is none."""
    with suppress(LandfitError):
        return model.fit(box, pins) if model else None
    return None


def fit_task(store: Store, scheme: Scheme, order: FitOrder) -> FitResult:
    if order.failure:
        return FitResult(failure=order.failure)
    choice = order.choice
    fitter = (
        ModelFitter(store, scheme, choice, store.path(order.image))
        if choice
        else TemplateFitter(scheme, order.size)
    )
    try:
        if order.hints:
            instances = _second_try(fitter, order)
        else:
            instances = _from_external(fitter, order) or _first_try(fitter, order)
    except NoObjectError:
        instances = ()
    except LandfitError as error:
        return FitResult(failure=str(error))
    except Exception as error:  # Whatever goes wrong with one task must not fail the others of its job.
        log.exception("Task %s could not be fitted.", order.task)
        return FitResult(failure=f"Fitting failed ({type(error).__name__}: {error}).")
    if order.external and {each.source for each in instances} - {"", OURS}:
        return FitResult(instances=tuple(map(_credited, instances)), external=True)
    return FitResult(
        instances=instances, failure=NOTHING_FOUND * bool(choice and not instances and not order.wrong)
    )


def _credited(instance: Instance) -> Instance:
    """Among another model's shapes, each of ours says that it is ours."""
    return instance.replace(source=OURS) if isinstance(instance, Fit) else instance


def _from_external(fitter: Fitter, order: FitOrder) -> Instances:
    """Another model's shapes or, once ours has beaten it, our fits of the same objects."""
    model = fitter if isinstance(fitter, ModelFitter) else None

    def first_fit(predicted: Instance) -> Instance:
        needed = order.replaces_external or (predicted.states == PointState.UNLABELLED).any()
        ours = _attempt(model, box_for(predicted)) if needed else None
        if ours is None or not ours.known.any() or not same_object(ours, predicted):
            return predicted
        return ours if order.replaces_external else completed(predicted, ours)

    left = [each for each in order.external if not any(same_object(each, fit) for fit in order.wrong)]
    objects = choose_objects(left, order.boxes, several=order.several)
    if all(isinstance(each, Box) for each in objects):
        return ()
    fits = (_attempt(model, each) if isinstance(each, Box) else first_fit(each) for each in objects)
    return tuple(fit.replace(id=str(index)) for index, fit in enumerate(filter(None, fits)))


def _first_try(fitter: Fitter, order: FitOrder) -> Instances:
    fits: Sequence[Instance]
    if order.wrong:
        fits = [fit for fit in fitter.fit_all() if not any(same_object(fit, each) for each in order.wrong)]
    elif order.boxes:
        fits = [fitter.fit(box) for box in (order.boxes if order.several else order.boxes[:1])]
    else:
        fits = (fitter.fit_all() if order.several else []) or [fitter.fit(None)]
    return tuple(fit.replace(id=str(index)) for index, fit in enumerate(fits if order.several else fits[:1]))


def _second_try(fitter: Fitter, order: FitOrder) -> Instances:
    """Each refit stays on its object: that of its pins, or else that of the fit which it replaces."""

    def refit(hint: Instance) -> Instance:
        box = hint.box if order.several else next(iter(order.boxes), None)
        pins = np.where(hint.placed[:, None], hint.shape, np.nan) if hint.placed.any() else None
        if pins is not None and (predicted := shown_as(hint, order.external)):
            model = fitter if isinstance(fitter, ModelFitter) else None
            return _with_states_of(hint, refit_external(model, fitter.scheme, predicted, pins))
        free = box is None and pins is None and hint.known.sum() > 1 and order.choice
        return _with_states_of(hint, _on_its_object(fitter, hint) if free else fitter.fit(box, pins))

    return tuple(refit(hint) if hint.id in order.refit else hint for hint in order.hints)


def _on_its_object(fitter: Fitter, rejected: Instance) -> Instance:
    """A fit in the same place, unless nothing is there and there is a convincing object elsewhere."""
    fit = fitter.fit(Box.around(rejected.shape))
    found = fitter.fit_all() if (fit.score or 0) < HOPELESS else []
    if found and (found[0].score or 0) >= CONVINCING and not any(same_object(fit, each) for each in found):
        return found[0]
    return fit


def _with_states_of(hint: Instance, fit: Instance) -> Instance:
    """Keep what the person said: their pins, and the points that are absent or occluded."""
    absent = hint.states == PointState.ABSENT
    shape = np.where(hint.placed[:, None], hint.shape, np.where(absent[:, None], np.nan, fit.shape))
    said = absent | hint.placed | ((hint.states == PointState.OCCLUDED) & fit.known)
    return fit.replace(
        id=hint.id, shape=shape, states=np.where(said, hint.states, fit.states), placed=hint.placed
    )
