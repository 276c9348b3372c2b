"""Writing a dataset in any format: where its labels and images go."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias

from landfit.curves import SLIDERS, render_sliders
from landfit.errors import ImageError, LandfitError
from landfit.files import already_there, staged, write_durably, write_file
from landfit.formats.catalogue import format_to_write, names_a_file
from landfit.formats.common.embedded import unpacked_folder
from landfit.formats.common.instances import ORIGINAL_NAME, gather, shapes_in, unlabelled
from landfit.formats.common.label_files import INDEX
from landfit.formats.common.paths import clean_name, exists, inner_names, unique_names
from landfit.formats.common.report import Report, counted
from landfit.formats.common.splits import MIXED, split_of
from landfit.images import COMMON_SUFFIXES, Storage, is_image, png_copy, portable_copy, storage_of
from landfit.records import Dataset, Sample
from landfit.system import link
from landfit.video.paths import FRAME, file_of, frame_of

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
        shapes, images = counted(self.instances, "shape"), counted(self.images, "image")
        head = f"Wrote {shapes} on {images} to {self.path} ({self.format})."
        return "\n  ".join([head, *self.notes, *self.lost])


def write_dataset(
    dataset: Dataset, path: str | os.PathLike[str], format: str | None = None, overwrite: bool = False
) -> Summary:
    """Write the labels, in the format given or else that of the path's suffix. Images go too if needed."""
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
        kind = format_to_write(path, format)
        self.format = kind = kind.variant(dataset, path) if kind.variant else kind
        dataset = dataset.with_samples(_in_scheme(sample, len(dataset.scheme)) for sample in dataset)
        path = path.resolve()
        if not kind.suffix and path.name in ("data.yaml", "config.yaml"):
            path = path.parent
        self.is_folder = not (names_a_file(path) and (kind.suffix or path.suffix == kind.member_suffix))
        self.folder = path if self.is_folder else path.parent
        self._file = PurePosixPath(f"labels{kind.suffix}" if self.is_folder else path.name)
        self._mode = images or ("copy" if kind.brings_images else None)
        self._per_split = per_split
        self._as_png: set[Path] = set()
        self._sources = {sample.image: sample for sample in gather(dataset, by_fields=False)}
        report = Report()
        self._stored = stored = self._readable(report)
        dataset = dataset.with_samples(sample for sample in dataset if sample.image in self._sources)
        upright, unpacked = upright and not kind.readers_apply_exif, f"{unpacked_folder()}{os.sep}"
        self._video_path = cache(self._path_to)

        def is_unopened(image: Path) -> bool:
            """Whether the format's readers could not get at it where it is."""
            if frame_of(image):
                return not kind.holds_frames
            odd = kind.image_suffixes and image.suffix.lower() not in kind.image_suffixes
            return bool(odd) or str(image).startswith(unpacked)

        def is_brought(image: Path) -> bool:
            unsafe = kind.unsafe_characters and set(kind.unsafe_characters) & set(self._path_to(image))
            return bool(
                self._mode or unsafe or is_unopened(image) or (upright and stored[image].orientation > 1)
            )

        self._placed = self._place([self._sources[image] for image in filter(is_brought, stored)])
        self.dataset = dataset.with_samples(map(self._renamed, dataset))
        """What is written: the samples that can be, each named by its image's path from the output."""
        for image, (orientation, deep, rare) in stored.items():
            if image in self._placed:
                report.add("Images written upright, so that readers need no EXIF", "", orientation > 1)
                report.add("Images of more than 8 bits written in 8, as they were annotated", "", deep)
                report.add("HEIC, AVIF and DICOM images written as PNGs, with no metadata", "", rare)
                report.add(
                    "Images copied, as the format can't hold their names",
                    "",
                    not self._mode and orientation == 1 and not is_unopened(image),
                )
            elif not kind.readers_apply_exif:
                report.add("Images to be turned by their EXIF before the points fit", "", orientation > 1)
        self.sliders = {}
        if (curves := len(dataset.scheme.curves)) and kind.holds_curves:
            name = SLIDERS if self.is_folder else f"{self._file}.{SLIDERS}"
            self.sliders[name] = render_sliders(dataset.scheme)
            report.add("Curves in the sliders table for geomorph", name, curves)
        else:
            report.add("Curves written as plain points", "", curves)
        self.summary = Summary(
            path.with_stem(f"{path.stem}_*") if per_split and not self.is_folder else path,
            kind.name,
            len(self._sources),
            len(shapes_in(dataset)),
            tuple(filter(None, (loss(self.dataset) for loss in kind.loses))),
            tuple(report.lines()),
        )

    def write(self, *, overwrite: bool, extra: Mapping[str, str] = {}) -> None:
        """Write the labels, the images and any `extra` texts, by name: all of them or none."""
        if not (self.is_folder or overwrite or self._per_split) and (self.folder / self._file).exists():
            raise already_there(self.folder / self._file)
        texts = self.rendered() | {name: _encoded(text) for name, text in extra.items()}
        sources = set(map(file_of, self._sources))
        if not (self.is_folder or self._placed) and texts.keys() == {self._file.name}:
            write_file(self.folder / self._file, texts[self._file.name], overwrite=overwrite, sources=sources)
            return
        file = None if self.is_folder else self._file.name
        with staged(self.folder, file, overwrite=overwrite, sources=sources) as stage:
            for parent in {os.path.dirname(name) for name in (*self._placed.values(), *texts)}:  # noqa: PTH120
                (stage / parent).mkdir(parents=True, exist_ok=True)
            for source, name in self._placed.items():
                self._write_image(source, stage / name)
            for name, data in texts.items():
                # Beside other files, each may replace the only other copy, so it must reach the disk.
                (write_durably if file else Path.write_bytes)(stage / name, data)

    def rendered(self) -> dict[str, bytes]:
        """The content of each file of labels, by name."""
        return {name: _encoded(text) for name, text in (*self._render(), *self.sliders.items())}

    def _render(self) -> Iterator[tuple[str, str | bytes]]:
        dataset, render = self.dataset, self.format.render
        if self.format.render_folder and not self.is_folder:
            files = [text for name, text in self.format.render_folder(dataset) if name != INDEX]
            if len(files) != 1:
                what = "shape" if self.format.member_suffix == ".pts" else "image"
                raise LandfitError(f"{self._file} can hold one {what}, not {len(files)}; name a folder.")
            yield str(self._file), files[0]
        elif self.format.render_folder:
            yield from self.format.render_folder(dataset)
        elif render and self._per_split:
            for split in dict.fromkeys(map(_file_split, dataset)):
                part = dataset.with_samples(sample for sample in dataset if _file_split(sample) == split)
                yield f"{self._file.stem}_{split}{self._file.suffix}", render(part)
        elif render:
            yield str(self._file), render(dataset)

    def _readable(self, report: Report) -> dict[Path, Storage]:
        """The images that can be read. An output that needs them does without a few, but not most."""
        stored, errors, by_file = {}, {}, dict[Path, Storage]()  # A video's frames are all alike.
        for image in self._sources:
            try:
                file = file_of(image)
                stored[image] = by_file[file] = by_file.get(file) or storage_of(image)
            except ImageError as error:
                errors[image] = error
        needed = self._mode or self.format.needs_sizes
        if needed and len(errors) > len(stored):
            count = f"{len(errors):,} of {counted(len(self._sources), 'image')}"
            raise ImageError(
                f"{next(iter(errors.values()))} {count} cannot be read; --image-folder names their folder."
            )
        for image in errors:
            sample = self._sources.pop(image) if needed else self._sources[image]
            what = "Images left out with their shapes, as they" if needed else "Images that"
            report.add(f"{what} are missing or unreadable", sample.name or image.name)
        return stored

    def _place(self, samples: list[Sample]) -> dict[Path, str]:
        """Where each image goes in the folder."""
        safe = str.maketrans(dict.fromkeys(self.format.unsafe_characters, "_"))
        names = inner_names([(sample.name or sample.image.name).translate(safe) for sample in samples])
        beside = [f"{self._file.stem}_images".translate(safe)] * len(samples)
        folders, paths = self.format.image_folders(samples) if self.is_folder else beside, []
        names = [
            name if is_image(name) else PurePosixPath(f"{name}{sample.image.suffix}")
            for sample, name in zip(samples, names, strict=True)
        ]
        arrange = self.format.image_paths
        wanted = arrange(samples, names) if arrange else map(PurePosixPath, folders, names)
        for sample, path in zip(samples, wanted, strict=True):
            opened = path.suffix.lower() in (self.format.image_suffixes or COMMON_SUFFIXES)
            if frame_of(sample.image) or self._stored[sample.image].rare or not opened:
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
            name = (self.folder / name).as_posix() if self.format.absolute_paths else name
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
        if self.format.absolute_paths:
            return image.as_posix()
        if (inner := str(image).removeprefix(f"{self.folder}{os.sep}")) != str(image):
            return os.path.normpath(inner).replace(os.sep, "/")
        near = image.parts[:2] == self.folder.parts[:2]
        return os.path.relpath(image, self.folder).replace(os.sep, "/") if near else image.as_posix()

    def _write_image(self, source: Path, target: Path) -> None:
        if source in self._as_png:
            target.write_bytes(png_copy(source))
        elif self._stored[source] != (1, False, False) and (portable := portable_copy(source)):
            target.write_bytes(portable)
        elif self._mode == "link":
            link(source, target)
        else:
            shutil.copyfile(source, target)


def _in_scheme(sample: Sample, count: int) -> Sample:
    """The sample with each bare box, as `read_images` gives them, an object that is not yet labelled."""
    if wrong := {len(each.shape) for each in sample.instances} - {0, count}:
        raise LandfitError(f"A shape on {sample.image} has {wrong.pop()} points, but the scheme has {count}.")
    if all(len(each.shape) for each in sample.instances):
        return sample
    instances = (
        each if len(each.shape) else unlabelled(count, each.box, each.id) for each in sample.instances
    )
    return replace(sample, instances=tuple(instances))


def _file_split(sample: Sample) -> str:
    """The word in the name of the sample's file. Users' own names for splits share one."""
    return split_of(split := sample.fields["split"]) or (MIXED if split == MIXED else "other")


def _encoded(text: str | bytes) -> bytes:
    if isinstance(text, bytes):
        return text
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        name = text[max(0, error.start - 30) : error.end + 10]
        raise LandfitError(f"A name is not valid Unicode, so rename it: {name!a}.") from None
