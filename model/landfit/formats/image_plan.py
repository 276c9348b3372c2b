"""What becomes of a dataset's images when it is written: which are copied, where to, and in what form."""

import os
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias

from landfit.errors import ImageError
from landfit.formats.catalogue import Format
from landfit.formats.common.embedded import unpacked_folder
from landfit.formats.common.instances import ORIGINAL_NAME, gather
from landfit.formats.common.paths import clean_name, exists, inner_names, unique_names
from landfit.formats.common.report import Report
from landfit.images import COMMON_SUFFIXES, Storage, is_image, png_copy, portable_copy, storage_of
from landfit.records import Dataset, Sample
from landfit.system import link
from landfit.text import counted
from landfit.video.paths import FRAME, file_of, frame_of

ImageMode: TypeAlias = Literal["copy", "link"] | None


class ImagePlan:
    """For one output. An image that the format's readers could not use where it is gets a copy.

    With a `mode`, every image does. With `upright`, so do those that EXIF turns, if the readers might not.
    Copies go into `subfolder` of `folder` or, without one, where the format keeps its images.
    """

    def __init__(
        self,
        dataset: Dataset,
        format: Format,
        folder: Path,
        subfolder: str,
        mode: ImageMode,
        upright: bool,
        report: Report,
    ) -> None:
        self._format, self._folder = format, folder
        self._mode = mode or ("copy" if format.brings_images else None)
        self._upright = upright and not format.readers_apply_exif
        self._unpacked = f"{unpacked_folder()}{os.sep}"
        self._video_path = cache(self._path_to)
        self._as_png: set[Path] = set()
        self.sources = {sample.image: sample for sample in gather(dataset, by_fields=False)}
        """The images that the output has, each with its first sample."""
        self._stored = self._readable(report)
        self.copies = self._place(
            [self.sources[each] for each in self._stored if self._is_copied(each)], subfolder
        )
        """Each copy's path within the folder, by its source."""
        self._describe(report)

    def _is_out_of_reach(self, image: Path) -> bool:
        """Whether the format's readers could not open it where it is."""
        if frame_of(image):
            return not self._format.holds_frames
        suffixes = self._format.image_suffixes
        return bool(suffixes and image.suffix.lower() not in suffixes) or str(image).startswith(
            self._unpacked
        )

    def _is_copied(self, image: Path) -> bool:
        unsafe = set(self._format.unsafe_characters)
        return bool(
            self._mode
            or (unsafe and unsafe & set(self._path_to(image)))
            or self._is_out_of_reach(image)
            or (self._upright and self._stored[image].orientation > 1)
        )

    def _describe(self, report: Report) -> None:
        for image, (orientation, deep, rare) in self._stored.items():
            if image in self.copies:
                for_its_name = not self._mode and orientation == 1 and not self._is_out_of_reach(image)
                report.add("Images written upright, so that readers need no EXIF", "", orientation > 1)
                report.add("Images of more than 8 bits written in 8, as they were annotated", "", deep)
                report.add("HEIC, AVIF and DICOM images written as PNGs, with no metadata", "", rare)
                report.add("Images copied, as the format can't hold their names", "", for_its_name)
            elif not self._format.readers_apply_exif:
                report.add("Images to be turned by their EXIF before the points fit", "", orientation > 1)

    def _readable(self, report: Report) -> dict[Path, Storage]:
        """The images that can be read. An output that needs them does without a few, but not most."""
        stored, errors, by_file = {}, {}, dict[Path, Storage]()  # A video's frames are all alike.
        for image in self.sources:
            try:
                file = file_of(image)
                stored[image] = by_file[file] = by_file.get(file) or storage_of(image)
            except ImageError as error:
                errors[image] = error
        needed = self._mode or self._format.needs_sizes
        if needed and len(errors) > len(stored):
            count = f"{len(errors):,} of {counted(len(self.sources), 'image')}"
            raise ImageError(
                f"{next(iter(errors.values()))} {count} cannot be read; --image-folder names their folder."
            )
        for image in errors:
            sample = self.sources.pop(image) if needed else self.sources[image]
            what = "Images left out with their shapes, as they" if needed else "Images that"
            report.add(f"{what} are missing or unreadable", sample.name or image.name)
        return stored

    def _place(self, samples: list[Sample], subfolder: str) -> dict[Path, str]:
        """Where each image goes in the folder."""
        safe = str.maketrans(dict.fromkeys(self._format.unsafe_characters, "_"))
        names = inner_names([(sample.name or sample.image.name).translate(safe) for sample in samples])
        folders = (
            [subfolder.translate(safe)] * len(samples) if subfolder else self._format.image_folders(samples)
        )
        names = [
            name if is_image(name) else PurePosixPath(f"{name}{sample.image.suffix}")
            for sample, name in zip(samples, names, strict=True)
        ]
        arrange = self._format.image_paths
        wanted = arrange(samples, names) if arrange else map(PurePosixPath, folders, names)
        paths = []
        for sample, path in zip(samples, wanted, strict=True):
            opened = path.suffix.lower() in (self._format.image_suffixes or COMMON_SUFFIXES)
            if frame_of(sample.image) or self._stored[sample.image].rare or not opened:
                self._as_png.add(sample.image)
                path = path.with_suffix(".png")
            paths.append(path)
        unique = unique_names(paths, stems=not self._format.suffix)
        return {sample.image: name for sample, name in zip(samples, unique, strict=True)}

    def renamed(self, sample: Sample) -> Sample:
        """The sample named by its image's path from the output. A changed file name is kept in a field."""
        own = clean_name(sample.name) or sample.image.name
        if sample.image in self.copies:
            name = self.copies[sample.image]
            name = (self._folder / name).as_posix() if self._format.absolute_paths else name
        elif frame := frame_of(sample.image):
            fields = {**sample.fields, FRAME: str(frame.number)}
            return replace(sample, name=self._video_path(frame.video), fields=fields)
        else:
            name = self._path_to(sample.image) if exists(sample.image) else own
        changed = name.rpartition("/")[2] != own.rpartition("/")[2]
        return replace(
            sample, name=name, fields={**sample.fields, ORIGINAL_NAME: own} if changed else sample.fields
        )

    def _path_to(self, image: Path) -> str:
        """From the output, unless the two share no folder but the root."""
        if self._format.absolute_paths:
            return image.as_posix()
        if (inner := str(image).removeprefix(f"{self._folder}{os.sep}")) != str(image):
            return os.path.normpath(inner).replace(os.sep, "/")
        near = image.parts[:2] == self._folder.parts[:2]
        return os.path.relpath(image, self._folder).replace(os.sep, "/") if near else image.as_posix()

    def write_copy(self, source: Path, target: Path) -> None:
        if source in self._as_png:
            target.write_bytes(png_copy(source))
        elif self._stored[source] != (1, False, False) and (portable := portable_copy(source)):
            target.write_bytes(portable)
        elif self._mode == "link":
            link(source, target)
        else:
            shutil.copyfile(source, target)
