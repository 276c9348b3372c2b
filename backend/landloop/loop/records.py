"""What the loop knows about tasks, the fits shown for them and what people made of those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

from landfit.records import Box, Instance

Instances: TypeAlias = tuple[Instance, ...]
Size: TypeAlias = tuple[int, int]
"""An image's width and height."""
IMPORTED = "imported"
"""The `Review.via` of an annotation that nobody made in an editor."""
EDITOR = "editor"
"""That of one made in our own editor."""


class Verdict(StrEnum):
    """What one entry in a task's history says."""

    # A person submitted or updated an annotation.
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"
    UNUSABLE = "unusable"
    SKIPPED = "skipped"
    BLANK = "blank"
    """An empty submission or an untouched template."""

    # An annotation left Label Studio, or came back.
    WITHDRAWN = "withdrawn"
    """A person deleted it."""
    CLEARED = "cleared"
    """We deleted it, to put its task back in the queue."""
    LOST = "lost"
    """Label Studio was restored from a backup that lacks it."""
    RESTORED = "restored"
    """We wrote it back."""

    # These concern the task, and no one annotation.
    FLAGGED = "flagged"
    DISMISSED = "dismissed"
    UNCLEAR = "unclear"
    """The annotation before this entry does not say which object each of its points belongs to."""
    REPLACED = "replaced"
    """The task shows another picture from here on."""


class Status(StrEnum):
    """What reports count a task as."""

    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"
    PARKED = "parked"
    UNUSABLE = "unusable"
    SKIPPED = "skipped"
    FAILED = "failed"
    UNREVIEWED = "unreviewed"
    DELETED = "deleted"


DONE = (Status.ACCEPTED, Status.CORRECTED, Status.UNUSABLE)


class Reason(StrEnum):
    """Why a task that has been reviewed needs another look."""

    NONE = ""
    REJECTED = "rejected"
    BY_HAND = "by hand"
    """It was rejected, and refitting has not helped."""
    BLANK = "blank"
    FLAGGED = "flagged"
    """Someone found its finished work wanting."""
    DISPUTED = "disputed"
    """People finished it in ways that disagree."""
    REPLACED = "replaced"
    """It was finished on another picture."""
    UNCLEAR = "unclear"
    """Its points could be grouped into objects in another way."""


FLAGS = (Reason.FLAGGED, Reason.DISPUTED, Reason.REPLACED, Reason.UNCLEAR)
"""With one of these, finished work neither trains nor is exported."""


class Scope(StrEnum):
    """What made a prediction, from the least specific to the most."""

    TEMPLATE = "template"
    EXTERNAL = "external"
    """Another model, whose predictions the project was given."""
    START = "start"
    """The model that the project was given to start from."""
    PROJECT = "project"
    SUBSET = "subset"
    PERSON = "person"
    REVIEW = "review"
    """No model: it is flagged work, shown again."""


@dataclass(frozen=True)
class Task:
    id: int
    address: str
    """The image's address in Label Studio."""
    data: dict[str, Any] = field(default_factory=dict)
    person: str = ""
    subset: str = ""
    boxes: tuple[Box, ...] = ()
    image: str = ""
    """The name in the store of the image that was last fetched for it."""
    size: Size | None = None
    """Of that image. The ledger gives all the task's shapes in its pixels."""
    fetched_from: str = ""
    """That image's address, which is not `address` for a moment after an edit."""


@dataclass(frozen=True)
class Prediction:
    """The fits proposed for a task."""

    id: str
    task: int
    instances: Instances
    scope: Scope
    generation: int = 0
    """The project's model generation when it was made."""
    label_version: int = 0
    """How many label changes the models had learned from."""
    request: int = 0
    """The `Review.serial` of the rejection or flag that it answers; 0 for a first fit."""
    by_hand: bool = False
    """It goes out with the request to correct it by hand."""

    @property
    def score(self) -> float:
        """The chance that it is accepted, which its worst fit decides."""
        return min((instance.score or 0.0 for instance in self.instances), default=0.0)


@dataclass(frozen=True)
class Review:
    """One entry in a task's history. Editing or deleting an annotation adds another."""

    task: int
    annotation: int
    """Label Studio's id for it; 0 for an entry on the task itself."""
    verdict: Verdict
    instances: Instances = ()
    prediction: str = ""
    reviewer: int = 0
    made_at: float = 0.0
    """When Label Studio last saved the annotation, by its clock."""
    touched: tuple[str, ...] = ()
    """The ids of the instances that the person changed or added."""
    drags: int = 0
    seconds: float = 0.0
    by_hand: bool = False
    """The prediction had asked for correction by hand."""
    request: int = 0
    """That prediction's."""
    ticked: bool = False
    """`reject` was ticked, whatever the verdict."""
    via: str = ""
    """Where it was made, if not in Label Studio's editor on one of our fits."""
    unclear: bool = False
    """Its points could be grouped in another way. The ledger keeps this as an entry of its own."""
    serial: int = 0
    """Its place in the ledger."""
    recorded_at: float = 0.0


@dataclass(frozen=True)
class Label:
    """Shapes that may train: a finished task's, or those of an image that came annotated."""

    key: str
    instances: Instances
    task: int | None = None
    image: str = ""
    person: str = ""
    subset: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The user's columns, for an image that came annotated."""
