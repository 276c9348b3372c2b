"""Finding a scheme by its name, its file or its points, and deriving one from another."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from landfit.errors import LandfitError
from landfit.records import Contour, Scheme

BUILT_IN = ("face68", "face189", "muct76")


def load_scheme(source: str | Path) -> Scheme:
    """The built-in scheme of that name, or the one in that TOML file."""
    from landfit.schemes.toml_file import read_scheme  # pydantic is slow to import, and fitting needs none

    if source in BUILT_IN:
        return _built_in(source)
    if not Path(source).is_file():
        raise LandfitError(f"The scheme {source} is neither a TOML file nor one of {', '.join(BUILT_IN)}.")
    return read_scheme(Path(source))


def scheme_from_names(names: Iterable[str]) -> Scheme:
    """The built-in scheme with exactly these points in this order, or else a bare scheme of them."""
    points = tuple(names)
    built_in = built_in_named(points)
    return built_in if built_in and built_in.points == points else Scheme.named(points)


def built_in_named(names: Iterable[str]) -> Scheme | None:
    """The built-in scheme that has exactly these names, in any order."""
    wanted = set(names)
    return next((each for each in map(_built_in, BUILT_IN) if set(each.points) == wanted), None)


@cache
def _built_in(name: str) -> Scheme:
    return load_scheme(Path(__file__).with_name(f"{name}.toml"))


def restrict(scheme: Scheme, part_names: Iterable[str]) -> Scheme:
    """Only those parts' points, with their names, their order and their places in the template."""
    wanted = set(part_names)
    if unknown := sorted(wanted - set(scheme.parts)):
        known = f"its parts are {', '.join(scheme.parts)}" if scheme.parts else "it names no parts"
        raise LandfitError(f"Scheme {scheme.name} has no part {unknown[0]!r}; {known}.")
    parts = {name: points for name, points in scheme.parts.items() if name in wanted}
    kept = [
        scheme.points[point] for point in sorted({point for points in parts.values() for point in points})
    ]
    return with_points(replace(scheme, parts=parts), kept, "-".join([scheme.name, *parts]))


def with_points(scheme: Scheme, names: Sequence[str], name: str) -> Scheme:
    """A scheme of these points, in which those that `scheme` has keep their parts, contours and pairs."""
    places = Scheme.named(names).indices_in(scheme).tolist()
    new = {old: position for position, old in enumerate(places) if old >= 0}

    def kept(points: Iterable[int]) -> tuple[int, ...]:
        return tuple(new[point] for point in points if point in new)

    # Without its counterpart a point would mirror onto itself, so then nothing is mirrored.
    symmetric = all((first in new) == (second in new) for first, second in scheme.mirror_pairs)
    pair, template = scheme.normaliser, scheme.template
    return Scheme(
        name,
        tuple(names),
        {part: kept(points) for part, points in scheme.parts.items() if kept(points)},
        tuple(
            Contour(contour, kept(points), closed)
            for contour, points, closed in scheme.contours
            if len(kept(points)) >= max(2, len(points) - 1)
        ),
        tuple((new[a], new[b]) for a, b in scheme.mirror_pairs if symmetric and a in new),
        (new[pair[0]], new[pair[1]]) if pair and len(kept(pair)) == 2 else None,
        tuple(template[point] for point in places) if template and min(places) >= 0 else None,
        tuple(curve.name for curve in scheme.curves if len(kept(curve.points)) == len(curve.points) > 1),
    )
