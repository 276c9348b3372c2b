"""What jobs are given and what they return. Files are named relative to the store."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer, PlainValidator, TypeAdapter

from landfit.records import Box, Scheme
from landloop.loop.records import Scope
from landloop.packing import Packed

_Scheme = Annotated[
    Scheme,
    PlainValidator(lambda value: value if isinstance(value, Scheme) else Scheme.from_json(value)),
    PlainSerializer(Scheme.to_json),
]


class QueueName(StrEnum):
    """The queues, most urgent first."""

    REFIT = "refit"
    TRAIN = "train"
    BATCH = "batch"
    DETECTOR = "detector"
    """Its jobs are long, so each worker takes them on a second thread."""


class ModelChoice(BaseModel):
    scope: Scope
    model: str
    adaptations: tuple[str, ...] = ()
    """A subset's, a person's, or both in that order."""
    detector: str = ""
    """The model whose pretrained detector takes part, which may be `model` itself."""


class FitOrder(BaseModel):
    task: int
    revision: int
    image: str
    size: tuple[int, int]
    failure: str = ""
    """Why the image could not be had."""
    choice: ModelChoice | None
    """None before there is a model: the scheme's template stands in."""
    generation: int = 0
    label_version: int = 0
    request: int = 0
    final: bool = True
    """A rejected task returns even if this finds no better fit."""
    boxes: tuple[Box, ...] = ()
    several: bool = False
    hints: Packed = ()
    """The instances that were rejected or flagged, with their pins."""
    refit: tuple[str, ...] = ()
    """The ids of those to refit. The others stay."""
    wrong: Packed = ()
    """Fits that a person deleted before rejecting, since they were on the wrong object."""
    external: Packed = ()
    """Another model's predictions for the image or, with `hints`, those that were rejected."""
    replaces_external: bool = False
    """Our model has beaten that one, so only its objects are taken, and not their shapes."""


class FitResult(BaseModel):
    instances: Packed = ()
    failure: str = ""
    external: bool = False
    """They are another model's shapes, perhaps bent round pins."""


class FitManifest(BaseModel):
    job: Literal["fit"] = "fit"
    scheme: _Scheme
    orders: list[FitOrder]


class FitResults(BaseModel):
    results: list[FitResult | None]
    """None for an order that the job had no time for."""


class Example(BaseModel):
    name: str
    """By which people know it."""
    image: str
    instances: Packed


class Group(BaseModel):
    """A subset or a person, with what its model trains on."""

    scope: Scope
    name: str
    examples: list[Example]


class TrialOrder(BaseModel):
    example: Example
    shown: Scope
    choices: list[ModelChoice]
    external: Packed = ()


class TrainManifest(BaseModel):
    job: Literal["train"] = "train"
    scheme: _Scheme
    method: str
    base: str
    """The model to update; empty for a full retrain."""
    examples: list[Example]
    groups: list[Group]
    trials: list[TrialOrder]
    labels: int
    label_version: int
    full_version: int


class TrainResult(BaseModel):
    model: str
    adaptations: list[str]
    """One for each group; empty for a group with nothing to learn from."""
    left_out: list[str]
    """A sentence on each label that the project's model found too wild to learn from."""
    errors: list[dict[Scope, float]]
    """One for each trial."""


class DetectorManifest(BaseModel):
    job: Literal["detector"] = "detector"
    scheme: _Scheme
    model: str
    """The project's model."""
    base: str
    """The model whose detector to update; empty for a full retrain."""
    examples: list[Example]
    label_version: int
    full_version: int


class DetectorResult(BaseModel):
    model: str


Manifest = FitManifest | TrainManifest | DetectorManifest
MANIFEST: TypeAdapter[Manifest] = TypeAdapter(Annotated[Manifest, Field(discriminator="job")])


def manifest_name(job: str) -> str:
    return f"manifests/{job}.json"
