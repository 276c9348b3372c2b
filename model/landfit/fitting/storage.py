"""How a fitter's parts become JSON and arrays, under names that stay when the code is renamed."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeAlias, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from landfit.records import Doubles, Floats

Record = TypeVar("Record")
Arrays: TypeAlias = dict[str, NDArray[Any]]

_classes: dict[str, type] = {}
_names: dict[type, tuple[str, dict[str, str]]] = {}


@dataclass_transform(frozen_default=True, eq_default=False)
def stored(name: str, keys: str) -> Callable[[type[Record]], type[Record]]:
    """Make a frozen dataclass that a model file can hold: as `name`, with one of `keys` for each field.

    A field holds a finite array, a number, text, None, another such record, or a tuple of these. Derived
    values belong in a `cached_property`. A change to `name` or `keys` needs a step in `models.migrations`.
    """

    def register(cls: Any) -> Any:
        cls = _classes[name] = dataclass(frozen=True, eq=False)(cls)
        _names[cls] = name, {key: field.name for key, field in zip(keys.split(), fields(cls), strict=True)}
        return cls

    return register


def compact(values: Floats | Doubles) -> Floats:
    """Round to half precision, in which the model file then stores the array."""
    return np.ascontiguousarray(values, np.float16).astype(np.float32)


def pack(value: Any, arrays: Arrays) -> Any:
    """`value` as JSON data. Each array in it is added to `arrays`, and replaced by its name there."""
    if type(value) in _names:
        name, keys = _names[type(value)]
        return {"type": name} | {key: pack(getattr(value, field), arrays) for key, field in keys.items()}
    if isinstance(value, tuple):
        return [pack(item, arrays) for item in value]
    if isinstance(value, np.ndarray):
        with np.errstate(over="ignore"):
            halves = value.dtype == np.float32 and np.array_equal(value.astype(np.float16), value)
        arrays[name := f"{len(arrays)}.npy"] = value.astype(np.float16) if halves else value
        return {"array": name, "dtype": value.dtype.name}
    return value.item() if isinstance(value, np.generic) else value


def unpack(packed: Any, arrays: Arrays) -> Any:
    """The inverse of `pack`. The modules that define the records must have been imported."""
    if isinstance(packed, list):
        return tuple(unpack(item, arrays) for item in packed)
    if not isinstance(packed, dict):
        return packed
    if "array" in packed:
        return arrays[packed["array"]].astype(packed["dtype"])
    cls = _classes[packed["type"]]
    return cls(*(unpack(packed[key], arrays) for key in _names[cls][1]))
