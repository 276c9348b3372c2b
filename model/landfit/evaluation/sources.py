"""Where the shapes under evaluation come from: a model, or a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from landfit.errors import LandfitError
from landfit.evaluation.fits import Fits, Start, fit_objects, match_objects
from landfit.evaluation.objects import Labelled
from landfit.evaluation.progress import Progress
from landfit.fitting.geometry import Indices
from landfit.formats import read_dataset
from landfit.formats.common.point_names import is_numbered
from landfit.models import Model, is_model_file, load_model
from landfit.records import Dataset, Scheme


def open_source(source: str, scheme: str | None) -> Model | Dataset:
    """A model file, a starter's name, or a dataset in any format."""
    path = Path(source)
    is_model = is_model_file(path) if path.exists() else not path.suffix
    return load_model(source) if is_model else read_dataset(path, scheme)


def with_names(truth: Dataset, scheme: Scheme) -> Dataset:
    """A truth that only numbers its points takes the other side's scheme, with its parts and normaliser."""
    own = truth.scheme
    bare = own == Scheme(own.name, own.points)
    unnamed = is_numbered(own.points) and len(own) == len(scheme) and set(own.points) != set(scheme.points)
    return replace(truth, scheme=scheme) if bare and (unnamed or own.points == scheme.points) else truth


def fits_from(
    source: Model | Dataset,
    name: str,
    objects: Sequence[Labelled],
    scheme: Scheme,
    start: Start,
    progress: Progress,
) -> Fits:
    """The source's shape for each object, in `scheme`."""
    order = _point_order(source.scheme, scheme, name)
    if isinstance(source, Dataset):
        fits = match_objects(objects, source, name)
    else:
        fits = fit_objects(source, objects, start, progress)
    return fits._replace(shapes=np.where(order[:, None] >= 0, fits.shapes[:, order], np.nan))


def _point_order(theirs: Scheme, ours: Scheme, name: str) -> Indices:
    """Where each of our points is among theirs: by name, or by position if either side only numbers them."""
    if set(ours.points) != set(theirs.points) and (is_numbered(ours.points) or is_numbered(theirs.points)):
        if len(ours) != len(theirs):
            raise LandfitError(f"{name} has {len(theirs)} points, but the truth has {len(ours)}.")
        return np.arange(len(ours))
    order = ours.indices_in(theirs)
    if (order < 0).all():
        raise LandfitError(f"{name} has none of the truth's points, such as {ours.points[0]!r}.")
    return order
