"""An image's scale: its field `scale` is the length of one pixel, in the units of its field `units`."""

import logging
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

from landfit.errors import LandfitError
from landfit.records import Sample

log = logging.getLogger(__name__)

SCALE, UNITS = "scale", "units"
MILLIMETRES = {"nm": 1e-6, "um": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
"""In one of each unit."""
_SPELLINGS = {"\N{GREEK SMALL LETTER MU}m": "um", "inch": "in", "inches": "in", "pixel": "px", "pixels": "px"}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LENGTH = re.compile(rf"\s*({_NUMBER})?\s*([^\W\d]+)\s*")


def parse_scale(text: str) -> dict[str, str]:
    """The fields for `0.25mm/px`, `4px/mm` or `412px=10mm`; for `mm` alone, only the units.

    Both sides are named, since tools disagree on whether a bare number is pixels or a pixel's length.
    """
    if _unit(text) in MILLIMETRES:
        return {UNITS: _unit(text)}
    sides = [_LENGTH.fullmatch(side) for side in re.split("[/=]", text[:200])]
    lengths = {_unit(side[2]): float(side[1] or 1) for side in sides if side}
    pixels = lengths.pop("px", 0)
    if len(sides) == 2 and pixels and any(side and side[1] for side in sides):
        for unit, length in lengths.items():
            if unit in MILLIMETRES and 0 < length / pixels < math.inf:
                return {SCALE: f"{length / pixels:.10g}", UNITS: unit}
    raise LandfitError(
        f"Give the scale with both its units, as 0.25mm/px, 4px/mm or 412px=10mm, and not as {text!r}. "
        f"The units are {', '.join(MILLIMETRES)}."
    )


def with_scale(samples: Iterable[Sample], text: str | None) -> tuple[Sample, ...]:
    """Give a scale (see `parse_scale`) to the images that have none, or units to the scales that have none.

    An image's own scale stays: it was measured on that image.
    """
    samples = tuple(samples)
    if text is None:
        return samples
    given = parse_scale(text)

    def lacks(fields: Mapping[str, str]) -> bool:
        return not scale_of(fields) if SCALE in given else bool(scale_of(fields)) and not fields.get(UNITS)

    if not samples:
        raise LandfitError("A scale (--scale) is given to images, so name them.")
    if SCALE not in given and not any(scale_of(sample.fields) for sample in samples):
        raise LandfitError(f"No image has a scale to be in {text}; give one, such as 0.25{text}/px.")
    if own := sum(bool(scale_of(sample.fields)) and not lacks(sample.fields) for sample in samples):
        log.warning("Images that keep their own scale, in place of %s: %s.", text, f"{own:,}")
    return tuple(replace(s, fields={**s.fields, **given}) if lacks(s.fields) else s for s in samples)


def scale_of(fields: Mapping[str, str]) -> float | None:
    """A pixel's length, in whatever units; None unless the field is a number above 0."""
    text = fields.get(SCALE, "").strip().replace(",", ".")
    return (
        float(text) if len(text) < 50 and re.fullmatch(_NUMBER, text) and 0 < float(text) < math.inf else None
    )


def millimetres_per_pixel(fields: Mapping[str, str]) -> float:
    """NaN unless both the scale and its units are known."""
    return (scale_of(fields) or math.nan) * MILLIMETRES.get(_unit(fields.get(UNITS, "")), math.nan)


def _unit(text: str) -> str:
    word = unicodedata.normalize("NFKC", text).strip().lower()
    return _SPELLINGS.get(word, word)
