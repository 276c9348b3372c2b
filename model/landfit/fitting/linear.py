"""Statistics: averages with missing values, ridge regression, principal components and subsampling."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from landfit.records import Doubles, Floats

MAD_TO_SD = 1.48  # A Gaussian's standard deviation, over its median absolute deviation.
Item = TypeVar("Item")


def known_mean(values: Doubles, axis: int | None = None) -> Doubles:
    """The mean of the finite values; NaN where there is none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis=axis) / known.sum(axis=axis))


def known_median(values: Doubles) -> Doubles:
    """The median along the first axis, of the values that are not NaN; NaN where there is none."""
    empty = np.isnan(values).all(axis=0)
    return np.where(empty, np.nan, np.nanmedian(np.where(empty, 0, values), axis=0))


def ridge(features: Floats, targets: Floats, strength: float) -> Floats:
    """Ridge weights for centred features. The penalty is `strength` times a feature's mean sum of squares."""
    gram = features.T @ features
    gram[np.diag_indices_from(gram)] += strength * np.trace(gram) / len(gram) + 1e-6
    return np.asarray(linalg.solve(gram, features.T @ targets, assume_a="pos"), np.float32)


def principal_axes(rows: Floats | Doubles, count: int, floor: float = 1e-5) -> tuple[Floats, Floats]:
    """Up to `count` orthonormal axes (as rows) of most energy, and the rows' mean square along each.

    Axes with less than `floor` times the first one's energy are rounding errors, and are left out.
    """
    wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    if 0 < 4 * count < len(gram):  # Finding only a few is quicker.
        energies, vectors = linalg.eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    else:
        energies, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(energies > max(energies[-1] * floor, 1e-9))[::-1][:count]
    energies, axes = energies[kept], vectors[:, kept].T
    if wide:
        axes = (axes / np.sqrt(energies)[:, None]) @ rows
    return np.ascontiguousarray(axes), energies / len(rows)


def subsample(items: Iterable[Item], count: int, priority: ArrayLike = 0) -> list[Item]:
    """At most `count` items, in order. The choice is pseudo-random but fixed, as mirrored copies alternate.

    An item whose `priority` is higher by 1 is always taken first, and one that is higher by less, more often.
    """
    every = list(items)
    rank = np.argsort(np.random.default_rng(0).permutation(len(every))) - len(every) * np.asarray(priority)
    return [every[index] for index in np.sort(np.argsort(rank)[:count])]
