"""The 189 points by name, and the 68 points that follow from them."""

from fnmatch import fnmatch
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from landfit.records import Indices, Shape
from landfit.schemes import load_scheme

FACE189, FACE68 = load_scheme("face189"), load_scheme("face68")

SIDE_BLENDS = {
    "brow_1": {"brow_1": 0.65, "brow_2": 0.35},
    "brow_2": {"brow_2": 0.55, "brow_3": 0.45},
    "brow_3": {"brow_3": 0.5, "brow_4": 0.5},
    "brow_4": {"brow_4": 0.65, "brow_5": 0.35},
    "brow_5": {"brow_5": 0.9, "nose_side_1": 0.1},
    "eye_outer": {"eye_outer": 0.85, "eye_bottom_1": 0.15},
    "eye_inner": {"eye_inner": 0.7, "eye_bottom_3": 0.25, "eye_top_3": 0.05},
    "eye_top_outer": {"eye_top_1": 0.65, "eye_top_2": 0.35},
    "eye_top_inner": {"eye_top_2": 0.35, "eye_top_3": 0.65},
    "eye_bottom_outer": {"eye_bottom_1": 0.65, "eye_bottom_2": 0.3, "under_eye_1": 0.05},
    "eye_bottom_inner": {"eye_bottom_2": 0.4, "eye_bottom_3": 0.55, "under_eye_2": 0.05},
    "nose_wing": {"nose_wing_4": 0.8, "nostril_1": 0.2},
    "nostril": {"nose_wing_4": 0.35, "nostril_3": 0.45, "philtrum_1": 0.2},
    "lower_lip_side": {"lower_lip_side": 0.7, "lower_lip_low": 0.3},
    "lower_lip_low": {"lower_lip_low": 0.7, "lower_lip": 0.3},
    "inner_mouth_corner": {"mouth_corner": 0.6, "inner_upper_lip_1": 0.15, "inner_lower_lip_1": 0.25},
    "inner_upper_lip": {"inner_upper_lip_2": 0.85, "inner_upper_lip": 0.15},
    "inner_lower_lip": {"inner_lower_lip_2": 0.85, "inner_lower_lip": 0.15},
}
"""face68 points as weighted means of face189 points on the same side or on the midline."""
MIDLINE_BLENDS = {
    "nose_top": {"nose_side_1": 0.4, "nose_side_2": 0.6},
    "nose_bridge_1": {"nose_side_2": 0.1, "nose_side_3": 0.9},
    "nose_bridge_2": {"nose_side_4": 1.0},
    "nose_tip": {"nose_side_5": 0.75, "nostril_2": 0.25},
    "nose_base": {"nose_base": 0.2, "philtrum_1": 0.8},
}
"""Points on the midline take from both sides alike. Any other point has a namesake in face189."""
JAW_START = 0.02  # Where face68's jaw begins, as a share of the way along face189's.


@cache
def named(*patterns: str) -> Indices:
    """The face189 points whose names match any of the patterns."""
    return np.flatnonzero([any(fnmatch(name, each) for each in patterns) for name in FACE189.points])


@cache
def contour(name: str) -> Indices:
    return np.array(next(each.points for each in FACE189.contours if each.name == name))


def to_face68(shape: Shape) -> Shape:
    jaw = shape[contour("jaw")]
    chin = len(jaw) // 2
    halves = _evenly_along(jaw[: chin + 1]), _evenly_along(jaw[: chin - 1 : -1])
    return np.vstack([halves[0], halves[1][-2::-1], _blends() @ shape])


def _evenly_along(line: Shape) -> Shape:
    """Nine points at equal steps along half of the jaw, from the temple to the chin."""
    lengths = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T) + 1e-9))
    return np.asarray(CubicSpline(lengths / lengths[-1], line)(np.linspace(JAW_START, 1, 9)))


@cache
def _blends() -> Shape:
    """(51, 189): the weights of the points inside the face."""
    weights = np.zeros((51, len(FACE189)))
    for row, name in zip(weights, FACE68.points[17:], strict=True):
        stem = name.removeprefix("right_").removeprefix("left_")
        side = name.removesuffix(stem)
        for source, weight in (SIDE_BLENDS if side else MIDLINE_BLENDS).get(stem, {stem: 1}).items():
            found = named(source, *(each + source for each in ([side] if side else ["right_", "left_"])))
            row[found] = weight / len(found)
    return weights
