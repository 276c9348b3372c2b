"""The scale that an image states itself."""

import math
from collections.abc import Iterable
from dataclasses import replace

from landfit.formats.common.report import Report
from landfit.images import pixel_spacing
from landfit.morphometrics.scales import SCALE, UNITS
from landfit.records import Sample

_SQUARE = 1e-3  # By this share may a pixel's sides differ.


def with_image_scales(samples: Iterable[Sample], report: Report) -> tuple[Sample, ...]:
    """A DICOM's pixel spacing as the fields `scale` and `units` of each sample that has no scale."""

    def scaled(sample: Sample) -> Sample:
        if SCALE in sample.fields or not (spacing := pixel_spacing(sample.image)):
            return sample
        if not math.isclose(*spacing, rel_tol=_SQUARE):
            report.add("Images with no scale, as their pixels are not square", sample.name)
            return sample
        return replace(sample, fields={**sample.fields, SCALE: f"{sum(spacing) / 2:.8g}", UNITS: "mm"})

    return tuple(map(scaled, samples))
