"""A ring of hidden points, fitted with a shape whose own are too few to show its size, angle and look."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from landfit.fitting.geometry import Pose, as_points, extent
from landfit.fitting.hands import Hands, reflected
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.storage import stored
from landfit.fitting.symmetry import Symmetry
from landfit.fitting.threads import silent
from landfit.fitting.training_set import TrainingSet, shapes_of
from landfit.images import image_size
from landfit.records import Instance, Labelled, Shape

FEW_POINTS = 6
RING = as_points(np.exp(2j * np.pi * np.arange(8) / 8))
RING_MIRRORED = (4 - np.arange(8)) % 8
RING_IN_BOX = 0.5  # The ring's radius, as a fraction of the box's size.


@stored("anchors", "reference")
class Anchors:
    reference: Shape
    """The mean of the points, followed by the ring; empty when there is no ring."""

    @classmethod
    def train(cls, training: TrainingSet, fewer_than: int = FEW_POINTS) -> Self:
        """The ring is as large as the objects' boxes, within reason."""
        if len(training.points) >= fewer_than:
            return cls(np.empty((0, 2)))
        if len(training.points) == 1:
            return cls(np.vstack([[0, 0], RING_IN_BOX * RING]))
        shapes, symmetry = training.hands.learned_shapes(shapes_of(training.objects)), training.symmetry
        mean = ShapeModel.train(np.vstack([shapes, symmetry.reflected(shapes)]) if symmetry else shapes).mean
        side = np.ptp(mean, axis=0).max()
        boxes = [each.box.size / extent(each.shape) for _, each in training.objects if each.box]
        radius = np.clip(RING_IN_BOX * np.median(boxes or 0), 0.8 * side, 3 * side)
        return cls(np.vstack([mean, radius * RING + (symmetry.centre(mean) if symmetry else 0)]))

    @property
    def count(self) -> int:
        return len(RING) if len(self.reference) else 0

    def padded(self, shape: Shape) -> Shape:
        """The shape with NaN for the anchors."""
        return np.vstack([shape, np.full((self.count, 2), np.nan)])

    def added_to(self, training: TrainingSet, hands: Hands) -> TrainingSet:
        count, symmetry = len(training.points), training.symmetry

        @cache
        def anchored(image: Path, instance: Instance) -> Instance:
            whole, box, reference = self.padded(instance.shape), instance.box, self.reference
            reference = reflected(reference) if hands.are_other(instance.shape) else reference
            if count == 1:  # Without a box, the object is taken to be half the image across.
                reference = reference * (box.size if box else max(min(image_size(image)) / 2, 8))
            whole[count:] = Pose.between(reference, whole).apply(reference[count:])
            return Instance.from_shape(whole, box=box).replace(placed=np.resize(instance.placed, len(whole)))

        if not self.count:
            return training
        objects = []
        for sample, instance in training.objects:
            instances = tuple(anchored(sample.image, each) for each in sample.instances)
            objects.append(Labelled(replace(sample, instances=instances), anchored(sample.image, instance)))
        if symmetry:
            order, one_sided = symmetry
            symmetry = Symmetry(np.append(order, RING_MIRRORED + count), np.pad(one_sided, (0, self.count)))
        return replace(training, objects=objects, symmetry=symmetry, progress=silent)
