"""Finding a scheme by its name, its file or its points."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from landfit.errors import LandfitError
from landfit.records import Scheme

BUILT_IN = ("face68", "face189", "muct76")


def load_scheme(source: str | Path) -> Scheme:
    """The built-in scheme of that name, or the one in that TOML file."""
    if source in BUILT_IN:
        return _built_in(source)
    if not Path(source).is_file():
        raise LandfitError(f"The scheme {source} is neither a TOML file nor one of {', '.join(BUILT_IN)}.")
    return _read(Path(source))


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
    return _read(Path(__file__).with_name(f"{name}.toml"))


def _read(path: Path) -> Scheme:
    from landfit.schemes.toml_file import read_scheme  # pydantic is slow to import, and fitting needs none

    return read_scheme(path)
