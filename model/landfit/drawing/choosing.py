"""Which images to draw: a dataset's, and those that it has no shape for."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from landfit.drawing.unfitted import load_unfitted
from landfit.errors import LandfitError
from landfit.formats import read_dataset, read_images
from landfit.formats.common.instances import frame_sample, gather
from landfit.records import Dataset, Sample
from landfit.video.paths import is_video


def to_draw(
    source: Path,
    images: Path | None = None,
    scheme: str | None = None,
    split: str | None = None,
    image_folder: Path | None = None,
) -> Dataset:
    """One sample for each image: those of `images`, or else the dataset's and those that `fit` left out."""
    dataset = read_dataset(source, scheme, split, image_folder=image_folder)
    if images is None:
        unfitted = load_unfitted(source) if split is None else []
        return dataset.with_samples(gather([*dataset, *unfitted], by_fields=False))
    known = {
        each.image.resolve(): each for each in gather([*dataset, *load_unfitted(source)], by_fields=False)
    }
    samples = [known.get(each.image.resolve()) or replace(each, instances=()) for each in _listed(images)]
    if not any(each.instances for each in samples):
        raise LandfitError(
            f"{source} has no shape on any image of {images}; --image-folder says where its own are."
        )
    return dataset.with_samples(samples)


def _listed(images: Path) -> Iterator[Sample]:
    """With every frame of each video."""
    for sample in read_images(images):
        if is_video(sample.image):
            from landfit.video.reading import open_video

            yield from (frame_sample(sample, number) for number in range(len(open_video(sample.image))))
        else:
            yield sample
