"""Instances as plain data, for the ledger and for jobs."""

from base64 import b64decode, b64encode
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from landfit.records import Box, Fit, Instance
from landloop.loop.records import Instances

_KEYS = (
    "shape",
    "states",
    "placed",
    "id",
    "box",
    "score",
    "uncertainty",
    "evidence",
    "source",
    "likelihoods",
)
"""Ledgers hold these names, so they are part of its format."""
_ARRAYS = {"shape": "<f8", "states": "u1", "placed": "?", "uncertainty": "<f8", "likelihoods": "<f8"}


def pack(instances: Instances) -> list[dict[str, Any]]:
    return [
        {
            name: b64encode(value.astype(_ARRAYS[name]).tobytes()).decode() if name in _ARRAYS else value
            for name in _KEYS
            if (value := getattr(instance, name, None)) is not None and (name != "source" or len(value))
        }
        for instance in instances
    ]


def unpack(packed: list[dict[str, Any]]) -> Instances:
    instances = []
    for each in packed:
        fields: dict[str, Any] = {
            name: np.frombuffer(b64decode(value), _ARRAYS[name]) if name in _ARRAYS else value
            for name, value in each.items()
        }
        fields["shape"] = fields["shape"].reshape(-1, 2)
        if "box" in fields:
            fields["box"] = Box(*fields["box"])
        if "evidence" in fields:
            fields["evidence"] = tuple(fields["evidence"])
        instances.append(Fit(**fields) if "evidence" in fields else Instance(**fields))
    return tuple(instances)


Packed = Annotated[
    Instances,
    PlainValidator(lambda value: value if isinstance(value, tuple) else unpack(value)),
    PlainSerializer(pack),
]
"""A pydantic field that holds instances."""
