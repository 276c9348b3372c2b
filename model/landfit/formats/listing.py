"""Listing the images to work on: those of a folder, of a table or of a dataset."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats.codecs import csv, tps
from landfit.formats.common.annotation_file import AnnotationFile
from landfit.formats.common.instances import gather, unlabelled
from landfit.formats.common.paths import located, visible_files
from landfit.formats.common.report import POINTS_UNUSED, Report
from landfit.formats.common.scales import with_image_scales
from landfit.formats.foreign import foreign_kind
from landfit.formats.reading import folder_of_images, read_dataset, reporting
from landfit.formats.recognition import recognise
from landfit.images import further_pages, is_dicom, is_image
from landfit.records import Sample
from landfit.text import counted
from landfit.video.paths import VIDEO, is_video

_LITTER = ("._", ".DS_Store", ".landloop", "__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini")
"""What systems leave in folders by themselves."""


def read_images(
    source: str | os.PathLike[str],
    person: str | None = None,
    subset: str | None = None,
    *,
    image_folder: str | os.PathLike[str] | None = None,
    report: Report | None = None,
) -> tuple[Sample, ...]:
    """One sample for each image or video. A file's box is an instance with no points; points are not read.

    `person` and `subset` are regular expressions that set those fields (see `with_field`).
    Whatever is passed over goes into `report` or, without one, into a logged warning.
    """
    path = located(source)
    with reporting(report) as account:
        if path.is_dir():
            samples = _images_or_videos(tuple(_images_under(path, account)), account)
        elif is_image(path) or is_video(path) or is_dicom(path):
            samples = (Sample(path, name=path.name),)
        else:
            samples = gather(_images_in(path, folder_of_images(image_folder), account), by_fields=False)
        for sample in samples:
            account.add(
                "Pages or frames after the first, passed over", sample.name, further_pages(sample.image)
            )
        if not samples:
            raise LandfitError("\n  ".join([f"{source} has no images that can be read.", *account.lines()]))
        samples = with_image_scales(samples, account)
        kind = "video" if is_video(samples[0].image) else "image"
        account.heading = f"Found {counted(len(samples), kind)} in {source}."
    samples = tuple(map(_with_video_fields, samples))
    return with_field(with_field(samples, "person", person), "subset", subset)


def _images_or_videos(samples: tuple[Sample, ...], report: Report) -> tuple[Sample, ...]:
    """A folder of photos often has a clip among them, or a phone's live-photo video of each."""
    if not (images := tuple(sample for sample in samples if not is_video(sample.image))):
        return samples
    for sample in samples:
        report.add("Videos passed over, as the folder has images", sample.name, is_video(sample.image))
    return images


def _with_video_fields(sample: Sample) -> Sample:
    """A video is its frames' subset, unless they have one. No one box holds for all of them."""
    if not is_video(sample.image):
        return sample
    return replace(sample, instances=(), fields={VIDEO: sample.name, "subset": sample.name, **sample.fields})


def _images_under(folder: Path, report: Report) -> Iterator[Sample]:
    def pass_over(path: Path, what: str = "Hidden or locked files and folders passed over") -> None:
        if not path.name.startswith(_LITTER):
            report.add(what, path.relative_to(folder).as_posix())

    start = len(os.path.join(folder, ""))  # noqa: PTH118 (with its final slash)
    for file in visible_files(folder, pass_over):
        if is_image(file) or is_video(file) or is_dicom(file):
            yield Sample(file, name=file.as_posix()[start:])
        elif kind := foreign_kind(file):
            pass_over(file, f"Files passed over, each {kind}")
        else:
            pass_over(file, "Other files passed over")


def _images_in(file: Path, image_folder: Path | None, report: Report) -> Iterator[Sample]:
    ((kind, _, _),) = recognise(file)
    if read_list := {"csv": csv.read_list, "tps": tps.read_list}.get(kind.name):
        yield from read_list(AnnotationFile(file, file.parent, None, image_folder, report))
        return
    report.add(POINTS_UNUSED, file.name)
    for sample in read_dataset(file, image_folder=image_folder, report=report):
        boxes = (
            unlabelled(0, each.box, each.id).replace(source=each.source)
            for each in sample.instances
            if each.box
        )
        yield replace(sample, instances=tuple(boxes))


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
