"""Reading a scheme's TOML file, whose layout is in docs/schemes.md."""

import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, StringConstraints, ValidationError

from landfit.errors import LandfitError
from landfit.formats.common.text import read_text
from landfit.records import Contour, Curve, Scheme

MAX_BYTES = 2_000_000

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^\P{Cc}*$")]


class SchemeFile(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """The file's content, in which points are referred to by name."""

    version: Literal[1] = 1
    name: Name | None = None
    points: list[Name]
    normaliser: tuple[Name, Name] | None = None
    mirror_pairs: list[tuple[Name, Name]] = []
    semilandmarks: list[Name] = []
    curves: dict[Name, Annotated[int, Field(ge=2, strict=True)]] = {}
    outlines: dict[Name, Annotated[int, Field(ge=3, strict=True)]] = {}
    parts: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    contours: dict[Name, Annotated[list[Name], Field(min_length=2)]] = {}
    template: dict[Name, tuple[FiniteFloat, FiniteFloat]] = {}


def read_scheme(path: Path) -> Scheme:
    if path.stat().st_size > MAX_BYTES:
        raise LandfitError(f"{path} is over {MAX_BYTES // 10**6} MB, which is too large for a scheme.")
    text = read_text(path)
    try:
        return _resolve(SchemeFile.model_validate(tomllib.loads(text)), path.stem)
    except tomllib.TOMLDecodeError as error:
        raise LandfitError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise LandfitError(f"{path} nests its lists or tables too deeply to be a scheme.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        place = ", item ".join(str(key + 1 if isinstance(key, int) else key) for key in problem["loc"])
        if problem["type"] == "extra_forbidden":
            keys = ", ".join(SchemeFile.model_fields)
            raise LandfitError(f"{path}: {place!r} is not one of a scheme's keys ({keys}).") from None
        raise LandfitError(f"{path}: {place}: {problem['msg']}.") from None
    except ValueError as error:  # A number too long to convert.
        raise LandfitError(f"{path} is not valid TOML: {str(error)[:80]}.") from None
    except LandfitError as error:
        raise LandfitError(f"{path}: {error}") from None


def _resolve(file: SchemeFile, default_name: str) -> Scheme:
    """Turn names into indices."""
    lines = Counter([*file.curves, *file.outlines, *file.contours])
    if repeated := [name for name, count in lines.items() if count > 1]:
        raise LandfitError(f"{repeated[0]!r} is in more than one of curves, outlines and contours.")
    curves = [Curve(*each) for each in file.curves.items()]
    curves += (Curve(*each, closed=True) for each in file.outlines.items())
    traced = Scheme.traced(file.points, curves) if curves else None
    names = traced.points if traced else tuple(file.points)
    index = {name: position for position, name in enumerate(names)}

    def indices(given: Iterable[str], place: str) -> tuple[int, ...]:
        counts = Counter(given)
        for name, count in counts.items():
            if name not in index:
                raise LandfitError(f"{place} names {name!r}, which is not in points.")
            if count > 1:
                raise LandfitError(f"{place} names {name!r} twice.")
        return tuple(index[name] for name in counts)

    def pairs(rows: Iterable[tuple[str, str]], place: str) -> tuple[tuple[int, int], ...]:
        flat = indices((name for row in rows for name in row), place)
        return tuple(zip(flat[::2], flat[1::2], strict=True))

    def contour(name: str, points: list[str]) -> Contour:
        closed = len(points) > 3 and points[0] == points[-1]
        return Contour(name, indices(points[:-1] if closed else points, f"contour {name}"), closed)

    indices(file.template.keys(), "template")
    return Scheme(
        file.name or default_name,
        names,
        {name: indices(points, f"part {name}") for name, points in file.parts.items()},
        (*(contour(*each) for each in file.contours.items()), *(traced.contours if traced else ())),
        pairs(file.mirror_pairs, "mirror_pairs"),
        file.normaliser and pairs([file.normaliser], "normaliser")[0],
        _unit_template(file, names) if file.template else None,
        tuple(dict.fromkeys([*file.semilandmarks, *(curve.name for curve in curves)])),
    )


def _unit_template(file: SchemeFile, names: tuple[str, ...]) -> tuple[tuple[float, float], ...]:
    """The template, given in any units, centred in the unit square with its proportions kept."""
    if missing := [name for name in names if name not in file.template]:
        raise LandfitError(f"template has no place for {missing[0]!r}.")
    shape = np.array([file.template[name] for name in names])
    centre = (shape.min(axis=0) + shape.max(axis=0)) / 2
    unit = (shape - centre) / (np.ptp(shape, axis=0).max() or 1) + 0.5
    return tuple((x, y) for x, y in unit.clip(0, 1).round(6).tolist())
