"""The linear algebra of training."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from scipy import linalg

from landfit.fitting.geometry import Doubles, Floats

Item = TypeVar("Item")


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


def compact(values: Floats | Doubles) -> Floats:
    """Round to half precision, in which the model file then stores the array."""
    return np.ascontiguousarray(values, np.float16).astype(np.float32)


def evenly(items: Iterable[Item], count: int) -> list[Item]:
    """At most `count` items, in order. The choice is fixed but irregular, as mirrored copies alternate."""
    every = list(items)
    return [every[index] for index in np.sort(np.random.default_rng(0).permutation(len(every))[:count])]
