"""Telling an annotation's faults from a model's usual errors.

A model errs smoothly, and more on some points than on others; slips of the hand do neither. So we learn the
covariance of the residuals (annotation less fit), and ask of each point, each part and the whole shape how
much likelier the residual would be had that group been shifted: the matched filter for a shift.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from landfit.fitting.geometry import Pose, distances
from landfit.fitting.linear import MAD_TO_SD, known_mean, known_median
from landfit.records import Doubles, Indices, Scheme, Shape

Kind: TypeAlias = Literal["swapped", "mirrored", "displaced", "unreadable"]

_POINT_SLACK, _PART_SLACK = 0.002, 0.005
"""Shifts, as shares of the object's size, that are never unusual, however exact the model is."""
_MAX_FAULTS = 6
_FURTHER_FAULT = 6  # How many times its usual surprise a group must show to be named after the first fault.


class Fault(NamedTuple):
    kind: Kind
    points: tuple[int, ...]


def shifted_groups(scheme: Scheme) -> list[tuple[int, ...]]:
    """The groups of points that may have been misplaced together: each point, each part, and all."""
    everything = tuple(range(len(scheme)))
    return [*((point,) for point in everything), *scheme.parts.values(), everything]


@dataclass(frozen=True)
class ResidualModel:
    """A Gaussian over residuals, in shares of the object's size, flattened to x0, y0, x1, ..."""

    scheme: Scheme
    bias: Doubles
    precision: Doubles
    shifts: Doubles
    """(groups, 2, values): each group moved along x and along y, by one standard deviation."""

    @classmethod
    def learn(cls, scheme: Scheme, residuals: Doubles) -> Self:
        """Robustly, since the residuals include the faults that are sought."""
        values = residuals.reshape(len(residuals), -1)
        bias = np.nan_to_num(known_median(values))
        spread = MAD_TO_SD * np.nan_to_num(known_median(abs(values - bias)))
        spread = np.maximum(spread, np.median(spread) / 2 + 1e-6)
        standard = np.nan_to_num((values - bias) / spread)
        standard /= np.maximum(np.sqrt((standard**2).mean(axis=1, keepdims=True)), 1)
        count, width = standard.shape
        shrinkage = width / (width + 30 * count)
        covariance = (1 - shrinkage) * standard.T @ standard / count + shrinkage * np.eye(width)
        covariance *= np.outer(spread, spread)

        groups = shifted_groups(scheme)
        shifts = np.zeros((len(groups), 2, len(scheme), 2))
        for shift, group in zip(shifts, groups, strict=True):
            shift[:, group] = np.eye(2)[:, None]
        flat = shifts.reshape(-1, width)
        slack = np.repeat([_POINT_SLACK if len(group) == 1 else _PART_SLACK for group in groups], 2)
        precision = np.linalg.inv(covariance + (flat.T * slack**2) @ flat)
        flat /= np.sqrt(((flat @ precision) * flat).sum(axis=1, keepdims=True))
        return cls(scheme, bias, precision, flat.reshape(len(groups), 2, width))

    def surprise(self, residual: Shape) -> Doubles:
        """For each group, how far it seems shifted, in standard deviations."""
        return np.asarray(np.linalg.norm(self._matches(residual), axis=1))

    def relabelling(self, annotation: Shape, fit: Shape) -> float:
        """The gain, in standard deviations, from a swap or a mirroring that mends much of the residual."""
        cost = self._cost(annotation - fit)
        mended = [self._cost(annotation[order] - fit) for _, order in self._relabellings(annotation, fit)]
        return float(np.sqrt(max(cost - 1.5 * min(mended, default=cost), 0)))

    def explain(self, annotation: Shape, fit: Shape, usual: Doubles) -> list[Fault]:
        """Undo, one by one, the fault that leaves the most likely residual. `usual` is the usual surprise."""
        groups = shifted_groups(self.scheme)
        if _is_reflected(annotation, fit):
            return [Fault("mirrored", groups[-1])]
        faults: list[Fault] = []
        while len(faults) < _MAX_FAULTS:
            matches = self._matches(annotation - fit)
            surprise = np.linalg.norm(matches, axis=1)
            best = int(surprise.argmax())
            if faults and surprise[best] < _FURTHER_FAULT * usual[best]:
                break
            shifted = annotation - (matches[best] @ self.shifts[best]).reshape(-1, 2)
            repairs = [(Fault("displaced", groups[best]), shifted)]
            for kind, order in self._relabellings(annotation, fit):
                moved = np.flatnonzero(order != np.arange(len(order)))
                repairs.append((Fault(kind, tuple(moved.tolist())), annotation[order]))
            fault, annotation = min(repairs, key=lambda repair: self._cost(repair[1] - fit))
            faults.append(fault)
        return sorted(dict.fromkeys(faults), key=lambda fault: fault.kind == "displaced")

    def _relabellings(self, annotation: Shape, fit: Shape) -> Iterator[tuple[Kind, Indices]]:
        """The oddest point exchanged with those that belong where it lies, and left with right."""
        same, mirror = np.arange(len(fit)), self.scheme.mirror_order
        point = self.surprise(annotation - fit)[: len(fit)].argmax()
        for other in np.argsort(distances(fit, annotation[point]))[:6]:
            if other != point:
                yield "swapped", np.where(same == point, other, np.where(same == other, point, same))
        if mirror is not None:
            for part in (same, *map(np.array, self.scheme.parts.values())):
                order = same.copy()
                order[part], order[mirror[part]] = mirror[part], part
                yield "mirrored", order

    def _matches(self, residual: Shape) -> Doubles:
        return self.shifts @ (self.precision @ self._centred(residual))

    def _cost(self, residual: Shape) -> float:
        values = self._centred(residual)
        return float(values @ self.precision @ values)

    def _centred(self, residual: Shape) -> Doubles:
        """The residual less the bias, with each missing value at its conditional mean."""
        values = residual.ravel() - self.bias
        missing = np.isnan(values)
        if missing.any():
            rows = self.precision[missing]
            values[missing] = -np.linalg.solve(rows[:, missing], rows[:, ~missing] @ values[~missing])
        return values


def _is_reflected(shape: Shape, model: Shape) -> bool:
    """Whether the shape aligns far better with the model once it is turned over."""
    plain, turned = (
        known_mean(distances(Pose.between(each, model).apply(each), model))
        for each in (shape, shape * (-1, 1))
    )
    return bool(turned < plain / 2)
