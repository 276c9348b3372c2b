"""Objects as vectors of appearance parameters, for classifiers and statistics."""

import numpy as np

from landfit.errors import LandfitError
from landfit.fitting.geometry import Doubles
from landfit.fitting.linear import evenly
from landfit.fitting.shapes.shape_model import ShapeModel
from landfit.fitting.threads import single_threaded_blas
from landfit.methods.aam.appearance import Appearance
from landfit.methods.aam.search import MAX_CROPS, MODES, SIZES
from landfit.methods.deformation import Deformation
from landfit.models.labels import Layout, cut_crops, prepared
from landfit.records import Dataset


@single_threaded_blas()
def appearance_parameters(train: Dataset, other: Dataset) -> tuple[Doubles, Doubles]:
    """Learn an appearance model from `train`, and give both sets' combined parameters, without pose.

    There is one row for each instance, in order. Missing points are estimated.
    """
    layout, size = Layout.of(train, train.scheme), SIZES[-1]
    shape_modes, texture_modes = MODES[size]
    crops = cut_crops(evenly(layout.labels(train, train.scheme), MAX_CROPS), None)
    shapes = ShapeModel.train(np.array([crop.shape for crop in crops]))
    deformation = Deformation.of(shapes, size, shape_modes)
    model = Appearance.train(prepared(crops, shapes), deformation, size, texture_modes)

    def described(dataset: Dataset) -> Doubles:
        rows: list[Doubles] = [np.empty((0, len(model.axes)))]
        for sample in dataset:
            if sample.instances:
                labels = layout.labels(dataset.with_samples([sample]), train.scheme)
                if len(labels) != len(sample.instances):
                    raise LandfitError(f"A shape in {sample.image} has too few points to describe.")
                rows.append(model.describe(prepared(cut_crops(labels, None), shapes)))
        return np.vstack(rows)

    return described(train), described(other)
