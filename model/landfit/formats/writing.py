"""Writing a dataset in any format: its files of labels, and the images that go with them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from landfit.errors import LandfitError
from landfit.files import already_there, staged, write_durably, write_file
from landfit.formats.catalogue import format_to_write, names_a_file
from landfit.formats.common.instances import shapes_in, unlabelled
from landfit.formats.common.label_files import INDEX
from landfit.formats.common.report import Report
from landfit.formats.common.splits import MIXED, split_of
from landfit.formats.image_plan import ImageMode, ImagePlan
from landfit.morphometrics.curves import SLIDERS, render_sliders
from landfit.records import Dataset, Sample
from landfit.text import counted
from landfit.video.paths import file_of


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

    `images` and `upright` are as in `ImagePlan`. `per_split` makes a file for each split.
    `movable` names the images from the output's folder, even in a format whose readers want absolute paths.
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
        movable: bool = False,
    ) -> None:
        kind = format_to_write(path, format)
        kind = kind.variant(dataset, path) if kind.variant else kind
        self.format = kind = replace(kind, absolute_paths=False) if movable else kind
        dataset = dataset.with_samples(_in_scheme(sample, len(dataset.scheme)) for sample in dataset)
        path = path.resolve()
        if not kind.suffix and path.name in ("data.yaml", "config.yaml"):
            path = path.parent
        self.is_folder = not (names_a_file(path) and (kind.suffix or path.suffix == kind.member_suffix))
        self.folder = path if self.is_folder else path.parent
        self._file = PurePosixPath(f"labels{kind.suffix}" if self.is_folder else path.name)
        self._per_split, report = per_split, Report()
        subfolder = "" if self.is_folder else f"{self._file.stem}_images"
        self._images = ImagePlan(dataset, kind, self.folder, subfolder, images, upright, report)
        kept = self._images.sources
        self.dataset = dataset.with_samples(
            self._images.renamed(each) for each in dataset if each.image in kept
        )
        """What is written: the samples that can be, each named by its image's path from the output."""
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
            len(kept),
            len(shapes_in(self.dataset)),
            tuple(filter(None, (loss(self.dataset) for loss in kind.loses))),
            tuple(report.lines()),
        )

    def write(self, *, overwrite: bool, extra: Mapping[str, str] = {}) -> None:
        """Write the labels, the images and any `extra` texts, by name: all of them or none."""
        if not (self.is_folder or overwrite or self._per_split) and (self.folder / self._file).exists():
            raise already_there(self.folder / self._file)
        texts = self.rendered() | {name: _encoded(text) for name, text in extra.items()}
        sources, copies = set(map(file_of, self._images.sources)), self._images.copies
        if not (self.is_folder or copies) and texts.keys() == {self._file.name}:
            write_file(self.folder / self._file, texts[self._file.name], overwrite=overwrite, sources=sources)
            return
        file = None if self.is_folder else self._file.name
        with staged(self.folder, file, overwrite=overwrite, sources=sources) as stage:
            for parent in {os.path.dirname(name) for name in (*copies.values(), *texts)}:  # noqa: PTH120
                (stage / parent).mkdir(parents=True, exist_ok=True)
            for source, name in copies.items():
                self._images.write_copy(source, stage / name)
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
