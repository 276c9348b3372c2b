"""The four routes that Label Studio calls."""

from typing import Annotated, Any

from flask import Blueprint, request
from pydantic import BaseModel, BeforeValidator, Field

from landloop.service import Service
from landloop.studio.setup import PROJECT_HEADER

Id = Annotated[int, Field(ge=0, lt=2**63)]


def _project_id(value: Any) -> Any:
    """A project comes as `<id>.<creation time>`, or in a webhook as the whole object."""
    return value.get("id") if isinstance(value, dict) else str(value).partition(".")[0]


ProjectId = Annotated[Id, BeforeValidator(_project_id)]


class SetupRequest(BaseModel):
    project: ProjectId
    config: str | None = Field(None, alias="schema")


class TaskReference(BaseModel):
    id: Id


class Predict(BaseModel):
    project: ProjectId
    tasks: list[TaskReference]
    from_table: bool = False
    """Only the Label Studio that we run says so."""


class Event(BaseModel):
    action: str
    project: ProjectId = Field(
        default_factory=lambda: request.headers.get(PROJECT_HEADER), validate_default=True
    )


def protocol(service: Service) -> Blueprint:
    routes = Blueprint("protocol", __name__)

    @routes.get("/health")
    def health() -> dict[str, Any]:
        return {"status": "UP"}

    @routes.post("/setup")
    def setup() -> dict[str, Any]:
        body = SetupRequest.model_validate(request.json)
        return {"model_version": service.version(body.project, body.config or "")}

    @routes.post("/predict")
    def predict() -> dict[str, Any]:
        body = Predict.model_validate(request.json)
        results = service.predict(body.project, [task.id for task in body.tasks], from_table=body.from_table)
        return {"results": results, "model_version": service.version(body.project)}

    @routes.post("/webhook")
    def webhook() -> dict[str, Any]:
        body = Event.model_validate(request.json)
        service.nudge(body.project, body.action)
        return {"status": "ok"}

    return routes
