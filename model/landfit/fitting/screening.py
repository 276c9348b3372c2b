"""From a dataset to a training set without its wild labels, and a record of what was left out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from landfit.errors import LandfitError
from landfit.fitting.hands import Hands
from landfit.fitting.held_out import per_version
from landfit.fitting.outliers import misplaced, off_the_object, outside
from landfit.fitting.storage import stored
from landfit.fitting.threads import Progress, silent
from landfit.fitting.training_set import TrainingSet, can_align, in_scheme, reading_images
from landfit.images import image_size
from landfit.records import Dataset, Floats, Indices, Instance, Mask, PointState, Sample, Scheme, Shape

MARGIN = 0.5  # A true point of a cut-off object may lie outside its image by this share of the longer side.

_image_size = per_version(image_size)


@stored("left_out", "sample instance points reason")
class LeftOut:
    """A label, or some points of one, that did not train."""

    sample: int
    instance: int
    """The label is `dataset.samples[sample].instances[instance]`."""
    points: tuple[str, ...]
    """Empty for the whole shape."""
    reason: str

    def sentence(self, dataset: Dataset) -> str:
        """With the label's file and line, if they are known, and its image."""
        sample = dataset.samples[self.sample]
        name, source = sample.name or sample.image.name, sample.instances[self.instance].source
        what = f"point{'s' * (len(self.points) > 1)} {', '.join(self.points)}" if self.points else "the shape"
        return f"{f'{source} ({name})' if source else name}: left out {what}, as {self.reason}."


def outside_images(labels: Sequence[tuple[Sample, Instance]], shapes: Shape) -> Mask:
    """Which points of the labels' `shapes` lie far outside their images. If most are outside, it raises."""
    known: Mask = ~np.isnan(shapes[..., 0])
    beyond, far = np.zeros_like(known), np.zeros_like(known)
    with reading_images():
        for row in np.flatnonzero(known.any(axis=1)):
            size = _image_size(labels[row][0].image)
            beyond[row], far[row] = outside(shapes[row], size), outside(shapes[row], size, MARGIN)
    if beyond.sum() > known.sum() / 2:
        sample, label = labels[beyond.sum(axis=1).argmax()]
        raise LandfitError(
            f"{beyond.sum() / known.sum():.1%} of the points lie outside their images, as in "
            f"{label.source or sample.image}. Were they placed on larger copies, or in other units?"
        )
    far[beyond.sum(axis=1) > known.sum(axis=1) / 2] = True
    return far


def screened(
    dataset: Dataset,
    scheme: Scheme,
    points: Indices | None = None,
    cache: Path | None = None,
    examples: Floats | None = None,
    progress: Progress = silent,
) -> tuple[TrainingSet, tuple[LeftOut, ...]]:
    """As `TrainingSet.of`. `examples` are more shapes of those `points`, for judging a small dataset."""
    dataset, own = in_scheme(dataset, scheme), np.arange(len(scheme)) if points is None else points
    places = [(row, index) for row, sample in enumerate(dataset) for index in range(len(sample.instances))]
    labels = [(dataset.samples[row], dataset.samples[row].instances[index]) for row, index in places]
    shapes = np.reshape([instance.shape[own] for _, instance in labels], (-1, len(own), 2))
    left_out = []

    def known() -> Mask:
        return ~np.isnan(shapes[..., 0])

    def leave_out(wild: Mask, point_reason: str, shape_reason: str) -> None:
        for row in np.flatnonzero((wild := wild & known()).any(axis=1)):
            whole = (wild[row] | np.isnan(shapes[row, :, 0])).all()
            names = () if whole else tuple(scheme.points[point] for point in own[wild[row]])
            left_out.append(
                LeftOut(places[row][0], places[row][1], names, shape_reason if whole else point_reason)
            )
        shapes[wild] = np.nan

    def training_set() -> TrainingSet:
        """Of what is left, with each label's row as its `id`."""
        samples = [replace(sample, instances=()) for sample in dataset]
        for row in np.flatnonzero(known().any(axis=1)):
            (sample, _), (_, label) = places[row], labels[row]
            shape = np.full_like(label.shape, np.nan)
            shape[own] = shapes[row]
            kept = Instance.from_shape(shape, id=str(row), box=label.box)
            unknown = ~kept.known & (label.states != PointState.ABSENT)
            states = np.where(unknown, PointState.UNLABELLED, kept.states).astype(np.uint8)
            kept = kept.replace(states=states, placed=label.placed & kept.known)
            samples[sample] = replace(samples[sample], instances=(*samples[sample].instances, kept))
        return replace(
            TrainingSet.of(dataset.with_samples(samples), scheme, points, cache), progress=progress
        )

    far = outside_images(labels, shapes)
    leave_out(far, "it is far outside the image", "most of it is outside the image")

    usable = np.array([can_align(shape) for shape in shapes], bool) & (known().sum(axis=1) > 1)
    wild, peers = (
        np.zeros_like(far),
        shapes[usable] if examples is None else np.vstack([shapes[usable], examples]),
    )
    hands = Hands() if scheme.mirror_pairs else Hands.of(peers)
    wild[usable] = misplaced(hands.learned_shapes(shapes[usable]), hands.learned_shapes(peers))
    leave_out(
        wild, "it is far from its place in the other shapes", "it is unlike the others, perhaps mirrored"
    )

    training = training_set()
    wild[:] = np.c_[[not can_align(shape[np.searchsorted(own, training.points)]) for shape in shapes]]
    leave_out(wild, "", "it has no two points apart")
    if (
        len(training.points) > 2
        and (unlike := off_the_object(training.hands.learned_crops(training.crops))).any()
    ):
        wild[[int(each.instance.id) for each in compress(training.objects, unlike)]] = True
        leave_out(wild, "", "the image does not show the object there")
        training = replace(training_set(), progress=silent)
    return training, tuple(sorted(left_out, key=lambda each: (each.sample, each.instance)))
