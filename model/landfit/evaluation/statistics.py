"""Estimates with 95% intervals. One person's images are alike, so people are the independent units."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from landfit.fitting.linear import known_mean
from landfit.records import Doubles, Indices


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval; NaN where the data give none."""

    value: float
    low: float = np.nan
    high: float = np.nan


def person_means(values: Doubles, people: Indices) -> Doubles:
    members = np.unique(people, return_inverse=True)[1]
    return np.asarray(np.bincount(members, values) / np.bincount(members))


def mean_with_interval(values: Doubles, people: Indices, floor: float = -np.inf) -> Estimate:
    """The mean of the finite values, with Student's interval from the cluster-robust standard error."""
    known = np.isfinite(values)
    mean = float(known_mean(values))
    members = np.unique(people[known], return_inverse=True)[1]
    sums = np.bincount(members, values[known] - mean)
    if len(sums) < 2:
        return Estimate(mean)
    error = np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) / known.sum()
    margin = float(stdtrit(len(sums) - 1, 0.975) * error)
    return Estimate(mean, max(mean - margin, floor), mean + margin)


def holm(p_values: list[float]) -> list[float]:
    """P-values corrected for being tested together, by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(value) for value in corrected[np.argsort(order)]]
