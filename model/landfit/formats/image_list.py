"""The IMAGES argument: a folder, one image, or a file that lists images."""

import os
import re
from dataclasses import replace

from landfit.errors import LandfitError
from landfit.formats.catalogue import recognise
from landfit.formats.codecs import csv
from landfit.formats.common.instances import gather, unlabelled
from landfit.formats.common.paths import located, visible_files
from landfit.formats.reading import read_dataset
from landfit.images import is_image
from landfit.records import Sample


def read_images(
    source: str | os.PathLike[str], person: str | None = None, subset: str | None = None
) -> tuple[Sample, ...]:
    """One sample for each image. A file's box is an instance with no points; its points are not read.

    `person` and `subset` are regular expressions that set those fields (see `with_field`).
    """
    path = located(source)
    if path.is_dir():
        files = filter(is_image, visible_files(path))
        samples = tuple(Sample(file, name=file.relative_to(path).as_posix()) for file in files)
    elif is_image(path):
        samples = (Sample(path, name=path.name),)
    else:
        ((kind, _),) = recognise(path)
        listed = csv.read_list(path) if kind.name == "csv" else map(_boxes_only, read_dataset(path))
        samples = gather(listed, by_fields=False)
    if not samples:
        raise LandfitError(f"{source} has no images.")
    return with_field(with_field(samples, "person", person), "subset", subset)


def _boxes_only(sample: Sample) -> Sample:
    boxes = (unlabelled(0, each.box, each.id) for each in sample.instances if each.box)
    return replace(sample, instances=tuple(boxes))


def with_field(samples: tuple[Sample, ...], field: str, pattern: str | None) -> tuple[Sample, ...]:
    """Set a field to the pattern's first group, or else its whole match, where it matches.

    It is searched for in the user's names for the images or, if it matches none, in their whole paths.
    """
    if not pattern or not samples:
        return samples
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise LandfitError(f"The {field} pattern {pattern} is not a regular expression: {error}.") from None
    matches = [expression.search(sample.name) for sample in samples]
    if not any(matches):
        matches = [expression.search(sample.image.as_posix()) for sample in samples]
    if not any(matches):
        raise LandfitError(f"The {field} pattern {pattern} matches no image, such as {samples[0].name}.")
    values = [match and match[1 if expression.groups else 0] for match in matches]
    return tuple(
        replace(sample, fields={**sample.fields, field: value}) if value else sample
        for sample, value in zip(samples, values, strict=True)
    )
