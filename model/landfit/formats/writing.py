"""Writing a dataset in any format: where its labels and images go."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias

from landfit.errors import ImageError, LandfitError
from landfit.files import already_there, staged
from landfit.formats.catalogue import format_to_write
from landfit.formats.common.instances import ORIGINAL_NAME, gather, shapes_in, unlabelled
from landfit.formats.common.paths import clean_name, exists, inner_names, unique_names
from landfit.images import exif_orientation, is_image, png_copy, upright_copy
from landfit.records import Dataset, Sample

ImageMode: TypeAlias = Literal["copy", "link"] | None


@dataclass(frozen=True)
class Summary:
    """What was written. As text, it is ready to print."""

    path: Path
    format: str
    images: int
    instances: int
    lost: tuple[str, ...] = ()
    """A sentence for each thing that the format could not hold."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        shapes, images = (
            f"{n:,} {word}{'s' * (n != 1)}" for n, word in ((self.instances, "shape"), (self.images, "image"))
        )
        head = f"Wrote {shapes} on {images} to {self.path} ({self.format})."
        return "\n  ".join([head, *self.notes, *self.lost])


def write_dataset(
    dataset: Dataset, path: str | os.PathLike[str], format: str | None = None, overwrite: bool = False
) -> Summary:
    """Write the labels, in the format given or else that of the path's suffix. YOLO gets its images too."""
    writer = Writer(dataset, Path(path), format)
    writer.write(overwrite=overwrite)
    return writer.summary


class Writer:
    """The plan of one output: a file if the path has a suffix and the format fits in one, else a folder.

    `images` brings the images along. `upright` brings those that EXIF turns, even without `images`,
    if the format's readers might not turn them. `per_split` makes a file for each split.
    """

    def __init__(
        self,
        dataset: Dataset,
        path: Path,
        format: str | None,
        *,
        images: ImageMode = None,
        upright: bool = False,
        per_split: bool = False,
    ) -> None:
        self.format = kind = format_to_write(path, format)
        dataset = dataset.with_samples(_in_scheme(sample, len(dataset.scheme)) for sample in dataset)
        path = path.resolve()
        if kind.name == "yolo" and path.name == "data.yaml":
            path = path.parent
        names_file = (
            path.suffix[1:].isalpha() if kind.suffix else path.suffix == ".pts" and kind.name != "yolo"
        )
        self.is_folder = path.is_dir() or not names_file
        self.folder = path if self.is_folder else path.parent
        self._file = PurePosixPath(f"labels{kind.suffix}" if self.is_folder else path.name)
        self._mode = images or ("copy" if kind.needs_images else None)
        self._per_split = per_split
        self._as_png: set[Path] = set()
        self._sources = {sample.image: sample for sample in gather(dataset, by_fields=False)}
        orientations = {image: _orientation(image) for image in self._sources}
        self._turned = {image for image, orientation in orientations.items() if orientation > 1}
        upright = upright and not kind.readers_apply_exif
        self._placed = self._place(
            [s for i, s in self._sources.items() if self._mode or (upright and i in self._turned)]
        )
        self._dataset = dataset.with_samples(map(self._renamed, dataset))
        counts = {
            "Images written upright, so that readers need no EXIF": len(self._turned & self._placed.keys()),
            "Images to be turned by their EXIF before the points fit": len(
                self._turned - self._placed.keys()
            ),
            "Images that are missing or unreadable": list(orientations.values()).count(0),
        }
        self.summary = Summary(
            path.with_stem(f"{path.stem}_*") if per_split and not self.is_folder else path,
            kind.name,
            len(self._sources),
            len(shapes_in(dataset)),
            tuple(filter(None, (loss(self._dataset) for loss in kind.loses))),
            tuple(f"{what}: {count:,}." for what, count in counts.items() if count),
        )

    def write(self, *, overwrite: bool, extra: Mapping[str, str] = {}) -> None:
        """Write the labels, the images and any `extra` texts, by name: all of them or none."""
        if not (self.is_folder or overwrite or self._per_split) and (self.folder / self._file).exists():
            raise already_there(self.folder / self._file)
        with staged(self.folder, owned=self.is_folder, overwrite=overwrite, sources=self._sources) as stage:
            for source, name in self._placed.items():
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                self._write_image(source, stage / name)
            for name, text in (*self._render(), *extra.items()):
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                with (stage / name).open("wb") as stream:
                    stream.write(_encoded(text))
                    if not self.is_folder:  # The one file may replace the only other copy.
                        stream.flush()
                        os.fsync(stream.fileno())

    def _render(self) -> Iterator[tuple[str, str]]:
        dataset, render = self._dataset, self.format.render
        if self.format.render_folder and not self.is_folder:
            if self.summary.instances != 1:
                raise LandfitError(
                    f"{self._file} can hold one shape, not {self.summary.instances}; name a folder."
                )
            yield str(self._file), next(self.format.render_folder(dataset))[1]
        elif self.format.render_folder:
            yield from self.format.render_folder(dataset)
        elif render and self._per_split:
            for split in dict.fromkeys(sample.fields["split"] for sample in dataset):
                part = dataset.with_samples(sample for sample in dataset if sample.fields["split"] == split)
                yield f"{self._file.stem}_{split}{self._file.suffix}", render(part)
        elif render:
            yield str(self._file), render(dataset)

    def _place(self, samples: list[Sample]) -> dict[Path, str]:
        """Where each image goes in the folder."""
        names = inner_names([sample.name or sample.image.name for sample in samples])
        paths = []
        for sample, name in zip(samples, names, strict=True):
            folder = self.format.image_folder(sample) if self.is_folder else f"{self._file.stem}_images"
            path = PurePosixPath(folder, name if is_image(name) else f"{name}{sample.image.suffix}")
            if path.suffix.lower() not in self.format.image_suffixes:
                self._as_png.add(sample.image)
                path = path.with_suffix(".png")
            paths.append(path)
        unique = unique_names(paths, stems=not self.format.suffix)
        return {sample.image: name for sample, name in zip(samples, unique, strict=True)}

    def _renamed(self, sample: Sample) -> Sample:
        """The sample named by its image's path from the output. A changed file name is kept in a field."""
        own = clean_name(sample.name) or sample.image.name
        if sample.image in self._placed:
            name = self._placed[sample.image]
        elif not exists(sample.image):
            name = own
        elif sample.image.parts[:2] == self.folder.parts[:2]:
            name = Path(os.path.relpath(sample.image, self.folder)).as_posix()
        else:
            name = sample.image.as_posix()
        changed = PurePosixPath(name).name != PurePosixPath(own).name
        return replace(
            sample, name=name, fields={**sample.fields, ORIGINAL_NAME: own} if changed else sample.fields
        )

    def _write_image(self, source: Path, target: Path) -> None:
        if source in self._as_png:
            target.write_bytes(png_copy(source))
        elif upright := upright_copy(source):  # This also refuses what is missing, or is no image.
            target.write_bytes(upright)
        elif self._mode == "link":
            target.symlink_to(source.resolve())
        else:
            shutil.copyfile(source, target)


def _in_scheme(sample: Sample, count: int) -> Sample:
    """The sample with each bare box, as `read_images` gives them, an object that is not yet labelled."""
    if wrong := {len(each.shape) for each in sample.instances} - {0, count}:
        raise LandfitError(f"A shape on {sample.image} has {wrong.pop()} points, but the scheme has {count}.")
    instances = (
        each if len(each.shape) else unlabelled(count, each.box, each.id) for each in sample.instances
    )
    return replace(sample, instances=tuple(instances))


def _orientation(image: Path) -> int:
    """0 for an image that cannot be read."""
    try:
        return exif_orientation(image)
    except ImageError:
        return 0


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        name = text[max(0, error.start - 30) : error.end + 10]
        raise LandfitError(f"A name is not valid Unicode, so rename it: {name!a}.") from None
