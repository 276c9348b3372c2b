"""What the editor's script sends, checked, and what it is sent."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from landfit.errors import LandfitError
from landfit.records import MAX_COORDINATE, Fit, Instance, PointState, Scheme
from landfit.records.scheme import MAX_POINTS
from landloop.sheet.drawing import doubtful_points
from landloop.sheet.editor.pictures import LARGEST_SIDE
from landloop.sheet.editor.queue import Order
from landloop.sheet.routes import Token
from landloop.sheet.storage import Mark
from landloop.web.protocol import Id

MOST_OBJECTS = 200
DECIMALS = 3
_FARTHEST = MAX_COORDINATE / 10

Coordinate = Annotated[float, Field(ge=-_FARTHEST, le=_FARTHEST)]


class Shaped(BaseModel):
    """One object. An absent point may keep a place, at which the page shows that it is absent."""

    id: str = Field(min_length=1, max_length=200)
    points: list[tuple[Coordinate, Coordinate] | None] = Field(max_length=MAX_POINTS)
    states: list[PointState] = Field(max_length=MAX_POINTS)
    placed: list[bool] = Field(max_length=MAX_POINTS)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not len(self.points) == len(self.states) == len(self.placed):
            raise ValueError("each point needs a state, and whether it was placed")
        pairs = zip(self.points, self.states, strict=True)
        if any(point is None and state >= PointState.OCCLUDED for point, state in pairs):
            raise ValueError("a visible or hidden point needs a place")
        return self

    def instance(self, points: int) -> Instance:
        if len(self.points) != points:
            raise LandfitError(f"The scheme has {points} points, not {len(self.points)}; reload the page.")
        states = np.array(self.states, np.uint8)
        known = states >= PointState.OCCLUDED
        shape = np.array([point or (np.nan, np.nan) for point in self.points], np.float64)
        return Instance(np.where(known[:, None], shape, np.nan), states, known & self.placed, self.id)


class Wanted(BaseModel):
    task: Id | None = None
    """With none, the next."""
    sheet: Token | None = None
    """The sheet on which the task was seen."""
    order: Order = Order.SUREST
    subset: str = Field("", max_length=2000)
    person: str = Field("", max_length=2000)


class Work(BaseModel):
    step: Id
    objects: list[Shaped] | None = Field(max_length=MOST_OBJECTS)
    """None if nothing was changed."""
    seconds: float = Field(ge=0, le=1e7)
    mark: Literal[Mark.GOOD, Mark.UNUSABLE, Mark.LEFT] | None = None


class Click(BaseModel):
    at: tuple[Coordinate, Coordinate]
    to: tuple[Coordinate, Coordinate] | None = None
    """The other corner, if a box was drawn."""
    insist: bool = False


class Watching(BaseModel):
    edits: list[Token] = Field(max_length=20)
    hold: bool = True


class Part(BaseModel):
    x: int = Field(ge=0, le=_FARTHEST)
    y: int = Field(ge=0, le=_FARTHEST)
    width: int = Field(ge=1, le=LARGEST_SIDE)
    height: int = Field(ge=1, le=LARGEST_SIDE)
    octave: int = Field(ge=0, le=6)
    """The image is first reduced `2 ** octave` times."""


def shaped(instance: Instance, scheme: Scheme) -> dict[str, Any]:
    """An object for the page: a `Shaped`, with each point's expected error if that is known."""
    places = zip(instance.shape.round(DECIMALS).tolist(), instance.known, strict=True)
    errors = instance.uncertainty if isinstance(instance, Fit) else None
    return {
        "id": instance.id,
        "points": [place if known else None for place, known in places],
        "states": instance.states.tolist(),
        "placed": (instance.placed & instance.known).tolist(),
        "errors": None if errors is None else np.nan_to_num(errors, posinf=0).round(DECIMALS).tolist(),
        "doubtful": doubtful_points(instance, scheme).tolist(),
    }
