"""Datasets that keep each shape in a file of its own, named after its image."""

import re
from collections.abc import Callable
from pathlib import Path

from landfit.formats.common.faults import fault
from landfit.formats.common.index import Index
from landfit.formats.common.instances import gather, instance_of
from landfit.formats.common.paths import ImageFinder, visible_files
from landfit.images import is_image
from landfit.records import Dataset, Sample, Scheme, Shape


def read_point_files(path: Path, suffix: str, read_shape: Callable[[Path], Shape]) -> Dataset:
    """One file, or all under a folder. `face.pts` and `face_2.pts` belong to `face.jpg`."""
    folder = path if path.is_dir() else path.parent
    files = (
        [file for file in visible_files(path) if file.suffix.lower() == suffix] if path.is_dir() else [path]
    )
    if not files:
        raise fault(path, None, f"it has no {suffix} files")
    index, finder, samples = Index(folder), ImageFinder(files[0]), list[Sample]()
    for file in files:
        instances = (instance_of(read_shape(file)),)
        count, expected = (
            len(instances[0].shape),
            len((samples[0].instances if samples else instances)[0].shape),
        )
        if count != expected:
            raise fault(file, None, f"it has {count} points, but {files[0].name} has {expected}")
        if not (sample := index.sample(file, instances)):
            places = (
                file.parent,
                folder / "images" / file.parent.relative_to(folder),
                folder.parent / "images",
            )
            stems = (
                file.stem,
                Path(file.stem).stem if is_image(file.stem) else re.sub(r"_\d+$", "", file.stem),
            )
            found = (finder.with_stem(place / stem) for stem in stems for place in places)
            image = next(filter(None, found), file.with_suffix(".jpg"))
            name = image.relative_to(folder).as_posix() if image.is_relative_to(folder) else image.name
            sample = Sample(image, instances, name=name)
        samples.append(sample)
    return Dataset(Scheme.numbered(expected), gather(samples))
