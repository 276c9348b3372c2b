"""Annotations and their fits, drawn on their images."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from landfit.drawing.pen import dots, strokes
from landfit.drawing.windows import close_up, cut_out, jpeg
from landfit.errors import ImageError
from landfit.evaluation.audit import Finding
from landfit.evaluation.fits import Fits
from landfit.evaluation.report.document import Illustration
from landfit.evaluation.scores import GroundTruth, Scores
from landfit.formats.common.point_names import edges
from landfit.images import image_size
from landfit.records import Labelled, Scheme, Shape

KEY = (
    "The annotation is blue and the fit orange, with a white line between each point's two places. "
    "Images that have no fit, or cannot be read, are not shown."
)
_SIDE = 520
_TRUTH, _FIT = "#2ad4ff", "#ff7a1a"


def worst_fits(scores: Scores, fits: Fits, truth: GroundTruth, count: int) -> Iterator[Illustration]:
    errors = scores.errors
    for row in [row for row in np.argsort(-errors) if np.isfinite(errors[row])][:count]:
        caption = f"{scores.name}: {errors[row]:.1f} on {scores.images[row].image}"
        yield from _pictured(truth.objects[row], fits.shapes[row], truth.scheme, caption)


def suspects(findings: Sequence[Finding], scheme: Scheme) -> Iterator[Illustration]:
    for each in findings:
        if each.kind != "unreadable":
            labelled = Labelled(each.sample, each.instance)
            yield from _pictured(labelled, each.fit, scheme, f"{labelled.name}. {each.note}")


def _pictured(labelled: Labelled, fit: Shape, scheme: Scheme, caption: str) -> Iterator[Illustration]:
    """One picture, or none if the image cannot be read."""
    with suppress(ImageError):
        overlay = _overlay(labelled.sample.image, labelled.instance.shape, fit, scheme)
        yield Illustration("image/jpeg", overlay, caption)


def _overlay(image: Path, truth: Shape, fit: Shape, scheme: Scheme) -> bytes:
    window = close_up(np.concatenate([truth, fit]), image_size(image))
    view = (cut_out(image, window, _SIDE) * 0.8).astype(np.uint8)  # dimmed, so that the lines stand out
    places = window.places(np.array([truth, fit]), _SIDE)
    strokes(view, places.swapaxes(0, 1), "#ffffff", 1)
    for shape, colour in zip(places, (_TRUTH, _FIT), strict=True):
        strokes(view, shape[np.array(edges(scheme), np.intp).reshape(-1, 2)], colour, 1)
        dots(view, shape, [colour] * len(shape), np.clip(27 / np.sqrt(len(scheme)), 1.5, 4))
    return jpeg(view, 85)
