"""The colours of points and of objects, as `#rrggbb`."""

import colorsys

from landfit.records import Scheme


def nth_colour(number: int) -> str:
    """Bright hues a golden angle apart, so that any run of them can be told apart."""
    parts = colorsys.hsv_to_rgb((0.5 + 0.382 * number) % 1, 0.85, 1)
    return "#" + bytes(round(255 * part) for part in parts).hex()


def point_groups(scheme: Scheme) -> list[tuple[int, ...]]:
    return [*scheme.parts.values(), *(contour.points for contour in scheme.contours)]


def point_colours(scheme: Scheme) -> list[str]:
    """A hue for each contour, part and point that is in neither, far from its neighbours'."""
    numbers = {point: index for index, points in enumerate(point_groups(scheme)) for point in points}
    return [nth_colour(numbers.get(point, point)) for point in range(len(scheme))]
