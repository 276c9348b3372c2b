"""The fits that someone waits for in the editor: round their pins, and at their click."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator

from landfit.errors import NoObjectError
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.models.model import Source
from landfit.records import Box, Instance, Shape
from landloop.engine.predictor import external_shapes, model_choices
from landloop.jobs.fitting import ModelFitter, TemplateFitter, refit_external
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger
from landloop.loop.corrections import following, holds, pins_of, search_box
from landloop.loop.external import shown_as
from landloop.loop.records import Size, Task

TEMPLATE_PINS = 2
"""So many give a template its size and its angle."""
CLICK_MARGIN = 0.15
"""A click this far outside the box of an object's points, as on the forehead, is still on the object."""
CLICK_SIZES = (0.7, 0.4, 0.22, 0.12, 0.06)
"""The sides of the boxes that are tried round a click, as shares of the image's shorter side."""
IMAGES_KEPT = 12
"""Decoded, and with what the detector saw in them: enough for a few people's open and next tasks."""
LEAST_SIDE = 16
CONVINCING, PLAUSIBLE = 0.5, 0.005
"""A fit with the first score ends the search round a click. Clicks on the background score under the second,
and nearly all those on hard faces over it."""


class Corrector:
    """For one task, whose image has been fetched. It writes nothing."""

    def __init__(self, store: Store, ledger: ProjectLedger, task: Task) -> None:
        assert task.size is not None
        choices, serving = model_choices(ledger, task)
        self._scheme, self._boxes = ledger.project.scheme, task.boxes
        self._size: Size = task.size
        self._external = external_shapes(ledger.predictions.current(task.id))
        self._model = (
            ModelFitter(store, self._scheme, choices[serving], _opened(store.path(task.image)))
            if choices
            else None
        )

    def refit(self, instance: Instance) -> Instance:
        """With its free points fitted round the placed ones. It is unchanged if nothing can propose them."""
        pins = pins_of(instance)
        count = int(np.isfinite(pins[:, 0]).sum())
        if predicted := shown_as(instance, self._external):
            return following(instance, refit_external(self._model, self._scheme, predicted, pins))
        if self._model and instance.known.any():
            box = search_box(instance, self._boxes)
            box = box if box and box.touches(*self._size) else None
            shown = instance.shape if box == Box.around(instance.shape) else None  # Or a pin has left it.
            with suppress(NoObjectError):
                return following(instance, self._model.fit(box, pins if count else None, shown))
        elif self._scheme.template is not None and count >= TEMPLATE_PINS:
            return following(instance, _bent(TemplateFitter(self._scheme, self._size).fit(None, pins), pins))
        return instance

    def within(self, box: Box) -> Instance | None:
        """The object in a box that someone drew."""
        with suppress(NoObjectError):
            return self._model.fit(box) if self._model else None
        return None

    def at(self, x: float, y: float, *, insist: bool) -> Instance | None:
        """The object that was clicked. Unless they `insist`, it must be one that the model believes in."""
        if self._model is None:
            return None
        click = np.array([x, y])

        def is_clicked(fit: Instance) -> bool:
            return bool(fit.known.any()) and holds(fit.box or Box.around(fit.shape), click, CLICK_MARGIN)

        def distance(fit: Instance) -> float:
            return float(np.linalg.norm(np.nanmean(fit.shape, axis=0) - click))

        if found := list(filter(is_clicked, self._model.fit_all())):
            return min(found, key=distance)
        tries = []
        for fit in filter(None, map(self.within, self._boxes_round(click))):
            if is_clicked(fit) and (fit.score or 0) >= CONVINCING:
                return fit
            tries.append(fit)
        tries = [fit for fit in tries if insist or (is_clicked(fit) and (fit.score or 0) >= PLAUSIBLE)]
        return max(tries, key=lambda fit: (is_clicked(fit), fit.score or 0), default=None)

    def _boxes_round(self, click: Shape) -> Iterator[Box]:
        yield from [box for box in self._boxes if holds(box, click)][:1]
        for share in CLICK_SIZES:
            if (side := share * min(self._size)) >= LEAST_SIDE:
                yield Box(click[0] - side / 2, click[1] - side / 2, side, side)


@lru_cache(maxsize=IMAGES_KEPT)
def _opened(image: Path) -> Source:
    """A file in the store never changes."""
    return Pyramid.of(image)


def _bent(template: Instance, pins: Shape) -> Instance:
    """A template that lies near the pins, bent smoothly to pass through them."""
    pinned = np.isfinite(pins[:, 0])
    sources = template.shape[pinned]
    # The smoothing is for pins that coincide in the template, such as those of closed lips.
    bend = RBFInterpolator(sources, pins[pinned] - sources, kernel="linear", smoothing=1e-3)
    return template.replace(shape=template.shape + bend(template.shape))
