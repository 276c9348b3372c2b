"""The worst fits, drawn on their images."""

import io

import numpy as np
from PIL import Image, ImageDraw

from landfit.errors import ImageError
from landfit.evaluation.fits import Fits
from landfit.evaluation.report.document import Picture
from landfit.evaluation.scores import Scores, Yardstick
from landfit.fitting.geometry import middle
from landfit.images import load_image
from landfit.records import Scheme, Shape

KEY = "The truth is blue and the fit orange. Images that have no fit, or cannot be read, are not shown."
_SIDE = 520
_TRUTH, _FIT = "#2ad4ff", "#ff7a1a"


def worst_fits(scores: Scores, fits: Fits, truth: Yardstick, count: int) -> list[Picture]:
    errors, pictures = scores.errors, []
    for row in [row for row in np.argsort(-errors) if np.isfinite(errors[row])][:count]:
        sample, instance = truth.objects[row]
        try:
            image = Image.fromarray(load_image(sample.image, colour=True))
        except ImageError:
            continue
        jpeg = _overlay(image, instance.shape, fits.shapes[row], truth.scheme)
        pictures.append(
            Picture("image/jpeg", jpeg, f"{scores.name}: {errors[row]:.1f} on {scores.images[row].image}")
        )
    return pictures


def _overlay(image: Image.Image, truth: Shape, fit: Shape, scheme: Scheme) -> bytes:
    both = np.concatenate([truth, fit])
    reach = np.nanmax(np.abs(both - middle(both)))
    side = int(np.clip(2.5 * reach, 32, max(image.size)))
    left, top = (middle(both).clip(0, image.size) - side / 2).astype(int).tolist()
    large = 2 * _SIDE  # drawn large and then halved, for smooth lines
    view = image.crop((left, top, left + side, top + side)).resize((large, large), Image.Resampling.BILINEAR)
    view = view.point(lambda value: value * 0.8)  # dimmed, so that the lines stand out
    pen, radius = ImageDraw.Draw(view), np.clip(55 / np.sqrt(len(scheme)), 3.5, 8)
    for shape, colour in ((truth, _TRUTH), (fit, _FIT)):
        pixels = ((shape + 0.5 - (left, top)) * large / side).clip(-large, 2 * large)
        for _, points, closed in scheme.contours:
            line = pixels[[*points, *points[:closed]]]
            for segment in np.hstack([line[:-1], line[1:]]):
                if np.isfinite(segment).all():
                    pen.line(segment.tolist(), colour, 3)
        for point in pixels[np.isfinite(pixels[:, 0])]:
            pen.ellipse([*(point - radius), *(point + radius)], colour)
    stream = io.BytesIO()
    view.reduce(2).save(stream, "JPEG", quality=85)
    return stream.getvalue()
