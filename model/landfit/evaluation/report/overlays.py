"""Annotations and their fits, drawn on their images."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from PIL import Image, ImageDraw

from landfit.errors import ImageError
from landfit.evaluation.audit import Finding
from landfit.evaluation.fits import Fits
from landfit.evaluation.report.document import Illustration
from landfit.evaluation.scores import GroundTruth, Scores
from landfit.fitting.geometry import middle
from landfit.formats.common.point_names import edges
from landfit.images import load_image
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
        image = Image.fromarray(load_image(labelled.sample.image, colour=True))
        yield Illustration("image/jpeg", _overlay(image, labelled.instance.shape, fit, scheme), caption)


def _overlay(image: Image.Image, truth: Shape, fit: Shape, scheme: Scheme) -> bytes:
    both = np.concatenate([truth, fit])
    reach = np.nanmax(np.abs(both - middle(both)))
    side = int(np.clip(2.5 * reach, 32, max(image.size)))
    left, top = (middle(both).clip(0, image.size) - side / 2).astype(int).tolist()
    large = 2 * _SIDE  # drawn large and then halved, for smooth lines
    view = image.crop((left, top, left + side, top + side)).resize((large, large), Image.Resampling.BILINEAR)
    view = view.point(lambda value: value * 0.8)  # dimmed, so that the lines stand out
    pen, radius = ImageDraw.Draw(view), np.clip(55 / np.sqrt(len(scheme)), 3.5, 8)
    true_pixels, fit_pixels = (
        ((shape + 0.5 - (left, top)) * large / side).clip(-large, 2 * large) for shape in (truth, fit)
    )

    def join(starts: Shape, ends: Shape, colour: str, width: int) -> None:
        segments = np.hstack([starts, ends])
        for segment in segments[np.isfinite(segments).all(axis=1)]:
            pen.line(segment.tolist(), colour, width)

    join(true_pixels, fit_pixels, "white", 2)
    starts, ends = np.array(edges(scheme), np.intp).reshape(-1, 2).T
    for pixels, colour in ((true_pixels, _TRUTH), (fit_pixels, _FIT)):
        join(pixels[starts], pixels[ends], colour, 3)
        for point in pixels[np.isfinite(pixels[:, 0])]:
            pen.ellipse([*(point - radius), *(point + radius)], colour)
    stream = io.BytesIO()
    view.reduce(2).save(stream, "JPEG", quality=85)
    return stream.getvalue()
