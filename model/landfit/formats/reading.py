"""Reading a dataset in any format, or just its images."""

import os
import re
from dataclasses import replace

from landfit.errors import LandfitError
from landfit.formats.catalogue import recognise, split_in_name
from landfit.formats.codecs import csv
from landfit.formats.common.instances import ORIGINAL_NAME, gather, unlabelled
from landfit.formats.common.paths import located, visible_files
from landfit.formats.common.point_names import conform
from landfit.formats.common.splits import only_split
from landfit.formats.common.text import reading
from landfit.images import is_image
from landfit.records import Dataset, Sample, Scheme
from landfit.schemes import load_scheme


def read_dataset(
    path: str | os.PathLike[str],
    scheme: Scheme | str | None = None,
    split: str | None = None,
    *,
    format: str | None = None,
) -> Dataset:
    """Read a file or a folder, whose format is recognised unless it is given.

    Points match `scheme` by name where the file names them, and otherwise by position. Without one, the
    scheme is the file's own names, or numbers. `split` keeps only the samples with that field.
    """
    if isinstance(scheme, str):
        scheme = load_scheme(scheme)
    files, samples = recognise(located(path), format), list[Sample]()
    for kind, file in files:
        with reading(file):
            dataset = conform(kind.read(file, scheme), scheme, file)
        scheme = dataset.scheme
        named = split_in_name(file) if len(files) > 1 else None
        samples += (_restored(sample, {"split": named} if named else {}) for sample in dataset)
    return dataset.with_samples(only_split(samples, split, path))


def _restored(sample: Sample, defaults: dict[str, str]) -> Sample:
    fields = {**defaults, **sample.fields}
    return replace(sample, name=fields.pop(ORIGINAL_NAME, sample.name), fields=fields)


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
