"""Reading a dataset in any format."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.instances import ORIGINAL_NAME, shapes_in
from landfit.formats.common.paths import located
from landfit.formats.common.point_names import conform, is_numbered
from landfit.formats.common.report import Report
from landfit.formats.common.scales import with_image_scales
from landfit.formats.common.splits import only_split
from landfit.formats.common.text import reading
from landfit.formats.recognition import recognise
from landfit.records import Dataset, Sample, Scheme
from landfit.schemes import load_scheme
from landfit.text import counted

log = logging.getLogger(__name__)


def read_dataset(
    path: str | os.PathLike[str],
    scheme: Scheme | str | None = None,
    split: str | None = None,
    *,
    format: str | None = None,
    image_folder: str | os.PathLike[str] | None = None,
    report: Report | None = None,
) -> Dataset:
    """Read a file or a folder, whose format is recognised unless it is given.

    Points match `scheme` by name where the file names them, and otherwise by position. Without one, the
    scheme is the file's own names, or numbers. `split` keeps only the samples with that field.
    Whatever is left out or changed goes into `report` or, without one, into a logged warning.
    """
    if isinstance(scheme, str):
        scheme = load_scheme(scheme)
    whole, images = located(path), folder_of_images(image_folder)
    parts, samples = recognise(whole, format), list[Sample]()
    kinds: dict[str, None] = {}
    with reporting(report) as account:
        for kind, file, named in parts:
            root = whole if whole.is_dir() and kind.name != "yolo" else file.parent
            other = file.is_dir() and bool(kinds)  # The specimens in a folder's second format.
            try:
                with reading(file):
                    part = kind.read(AnnotationFile(file, root, scheme, images, account))
                    dataset = conform(_by_position(part, scheme) if other else part, scheme, file, account)
            except LandfitError as error:
                if not other:
                    raise
                cause = str(error).removeprefix(f"{file}: ").rstrip(".")
                account.leave_out(f"All the {kind.name} files", cause)
                continue
            scheme, kinds[kind.name] = dataset.scheme, None
            samples += (_restored(sample, named) for sample in dataset)
        source = Path(path, parts[0].path.relative_to(whole)) if len(parts) == 1 else path
        shapes, files = (
            counted(len(shapes_in(samples)), "shape"),
            counted(len({s.image for s in samples}), "image"),
        )
        account.heading = f"Read {shapes} on {files} from {source} ({', '.join(kinds)})."
        chosen = only_split(samples, split, path)
        scaled = with_image_scales(chosen, account)
    if split is not None:
        account.add("Shapes of other splits left out", "", len(shapes_in(samples)) - len(shapes_in(chosen)))
    return dataset.with_samples(scaled)


@contextmanager
def reporting(report: Report | None) -> Iterator[Report]:
    """The caller's report, or else one that is logged if it has anything to say."""
    yield (account := report or Report())
    if report is None and account.counts:
        log.warning("%s", account)


def folder_of_images(path: str | os.PathLike[str] | None) -> Path | None:
    if path is not None and not Path(path).is_dir():
        raise LandfitError(f"The image folder {path} does not exist, or is not a folder.")
    return None if path is None else located(path)


def _by_position(dataset: Dataset, scheme: Scheme | None) -> Dataset:
    """Named points join specimens whose points are only numbered, if they are equally many."""
    same = scheme and is_numbered(scheme.points) and len(scheme) == len(dataset.scheme)
    return replace(dataset, scheme=scheme) if scheme and same else dataset


def _restored(sample: Sample, split: str) -> Sample:
    """The sample with its file's split, and under the user's own name."""
    if not split and ORIGINAL_NAME not in sample.fields:
        return sample
    fields = {"split": split, **sample.fields} if split else dict(sample.fields)
    return replace(sample, name=fields.pop(ORIGINAL_NAME, sample.name), fields=fields)
