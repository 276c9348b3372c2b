"""Reading a dataset in any format."""

import os
from dataclasses import replace

from landfit.formats.catalogue import recognise, split_in_name
from landfit.formats.common.faults import reading
from landfit.formats.common.instances import ORIGINAL_NAME
from landfit.formats.common.paths import located
from landfit.formats.common.point_names import conform
from landfit.formats.common.splits import only_split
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
