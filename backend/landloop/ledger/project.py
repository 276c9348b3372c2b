"""A project's record, and the base of the tables that belong to one project."""

import json
import sqlite3
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import BaseModel

from landfit.records import Box, Fit, Instance, Scheme, Shape
from landloop.ledger.database import Database
from landloop.loop.records import Instances, Size
from landloop.packing import pack, unpack


class ProjectSettings(BaseModel, frozen=True):
    method: str = "aom"
    created_at: str = ""
    """When Label Studio made the project, which tells it from another server's project of the same id."""
    marker_version: str = ""
    """The prediction version by whose scores Label Studio orders the queue; empty if it does not."""
    second_look: float = 0.02
    """The share of finished tasks that a second reviewer checks."""
    pretrained: bool = True
    """Whether detectors on the pretrained backbone train and serve."""
    removed: bool = False
    """Label Studio no longer has it, and the user knows. It is kept only to be exported."""


@dataclass(frozen=True)
class Project:
    id: int
    title: str
    scheme: Scheme
    scheme_id: int
    config: str
    settings: ProjectSettings


@lru_cache(maxsize=64)
def stored_scheme(database: Database, scheme_id: int) -> Scheme:
    return Scheme.from_json(json.loads(database.value("SELECT json FROM schemes WHERE id = ?", scheme_id)))


class ProjectTable:
    """One project's rows of a table."""

    def __init__(self, database: Database, project: Project) -> None:
        self.db = database
        self.project = project
        self.id = project.id

    def _shape_columns(self, instances: Instances) -> dict[str, Any]:
        return {"scheme": self.project.scheme_id, "instances": json.dumps(pack(instances))}

    def _instances(self, row: sqlite3.Row) -> Instances:
        """A row's instances in today's scheme: points match by name."""
        instances = unpack(json.loads(row["instances"]))
        if row["scheme"] == self.project.scheme_id:
            return instances
        indices = self.project.scheme.indices_in(stored_scheme(self.db, row["scheme"]))
        return tuple(instance.reordered(indices) for instance in instances)


def size_column(size: Size | None) -> str | None:
    return size and json.dumps(size)


def zoom_between(made_for: str | None, now: str | None) -> Shape | None:
    """From one stored image size to another; None if there is nothing to do."""
    return np.divide(json.loads(now), json.loads(made_for)) if made_for and now and made_for != now else None


def zoomed(instance: Instance, zoom: Shape) -> Instance:
    """In another copy of its image, at the same percentages, where Label Studio draws it."""
    box = instance.box and zoomed_box(instance.box, zoom)
    instance = instance.replace(shape=(instance.shape + 0.5) * zoom - 0.5, box=box)
    if isinstance(instance, Fit) and instance.uncertainty is not None:
        return instance.replace(uncertainty=instance.uncertainty * zoom.mean())
    return instance


def zoomed_box(box: Box, zoom: Shape) -> Box:
    return Box(*(np.add(box[:2], 0.5) * zoom - 0.5).tolist(), *(zoom * box[2:]).tolist())
