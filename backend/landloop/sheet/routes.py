"""The review sheet's page, and the requests that its script makes."""

import zlib
from typing import Annotated, Any

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from landfit.errors import LandfitError
from landloop.ledger import ProjectLedger
from landloop.loop.records import Task
from landloop.loop.states import SetAside
from landloop.reports.status import report
from landloop.service import Service
from landloop.sheet.assigning import LARGEST_SIZE, USUAL_SIZE, Assigner, decide
from landloop.sheet.drawing import DENSE, Window, crop
from landloop.sheet.queues import SheetQueue, SheetQueues, Wanted
from landloop.sheet.storage import Mark, Sheets
from landloop.sheet.writing import UNDO_SECONDS, prepare_opening
from landloop.studio.config import read_layout
from landloop.studio.names import name_of
from landloop.web.login import next_page, signed_in
from landloop.web.protocol import Id
from landloop.web.site import ledger_of

PEOPLE_SUGGESTED = 2000
_FARTHEST_PIXEL = 10**6
_PROJECT = "/projects/<id:project>"

Token = Annotated[str, Field(pattern="^[0-9a-z]{1,40}$")]


class Choices(BaseModel):
    queue: SheetQueue = SheetQueue.REVIEW
    subset: str = Field("", max_length=2000)
    person: str = Field("", max_length=2000)
    size: int = Field(USUAL_SIZE, ge=1, le=LARGEST_SIZE)


class Assignment(Choices):
    tab_id: Token
    first: bool = False
    """The tab has just loaded, so it no longer shows what it held."""


class Marks(BaseModel):
    marks: dict[Id, Mark]
    seconds: float = Field(ge=0, allow_inf_nan=False)


class Holding(BaseModel):
    sheets: list[Token] = Field(max_length=100)


class CropRequest(BaseModel):
    x: int = Field(ge=-_FARTHEST_PIXEL, le=_FARTHEST_PIXEL)
    y: int = Field(ge=-_FARTHEST_PIXEL, le=_FARTHEST_PIXEL)
    side: int = Field(ge=1, le=_FARTHEST_PIXEL)


def sheet_pages(service: Service) -> Blueprint:
    routes = Blueprint("sheet", __name__, "static", "/sheet/static", "templates")
    assigner = Assigner(service.engine.predictor, service.sync.images)

    def own(project: int, sheet: str) -> ProjectLedger:
        """Someone else may have logged in since a tab was given its sheet."""
        ledger = ledger_of(service, project)
        if Sheets(ledger).reviewer(sheet) not in (None, signed_in().id):
            raise LandfitError("This sheet was given to someone else than is logged in now; reload the page.")
        return ledger

    @routes.get(f"{_PROJECT}/sheet")
    def page(project: int) -> ResponseReturnValue:
        ledger, choices = ledger_of(service, project), Choices.model_validate(request.args.to_dict())
        return render_template(
            "sheet.html",
            project=ledger.project,
            choices=choices,
            memory=f"landloop {service.workspace.store.id} {project} {signed_in().id}",
            subsets=ledger.tasks.subsets(),
            people=ledger.statistics.people(PEOPLE_SUGGESTED),
            can_reject=read_layout(ledger.project.config).can_reject,
            dense=len(ledger.project.scheme) > DENSE,
            undo_seconds=UNDO_SECONDS,
        )

    @routes.post(f"{_PROJECT}/sheets")
    def assign(project: int) -> str:
        ledger, body = ledger_of(service, project), Assignment.model_validate(request.json)
        wanted = Wanted(body.queue, signed_in().id, body.subset, body.person)
        if body.first:
            Sheets(ledger).vacate(body.tab_id)
        sheet, queues = assigner.assign(ledger, wanted, body.size, body.tab_id), SheetQueues(ledger)

        def crop_address(task: Task, window: Window) -> str:
            image = zlib.crc32(task.image.encode())  # A task that gets another image gets other addresses.
            place: dict[str, Any] = window._asdict()
            return url_for(".cropped", project=project, task=task.id, image=image, **place)

        return render_template(
            "cards.html",
            project=ledger.project,
            sheet=sheet,
            wanted=wanted,
            left=queues.count(wanted),
            second_looks=queues.count(wanted._replace(queue=SheetQueue.SECOND)),
            studio_is_busy=queues.studio_is_busy(),
            has_model=ledger.models.generation() > 0,
            report=None if sheet.cards else report(ledger),
            skipped=len(ledger.tasks.set_aside()),
            pending=Sheets(ledger).count_pending(),
            crop_address=crop_address,
            name_of=name_of,
        )

    @routes.post(f"{_PROJECT}/sheets/<sheet>")
    def mark(project: int, sheet: str) -> ResponseReturnValue:
        body = Marks.model_validate(request.json)
        decide(own(project, sheet), sheet, body.marks, body.seconds)
        return "", 204

    @routes.post(f"{_PROJECT}/sheets/<sheet>/undo")
    def undo(project: int, sheet: str) -> ResponseReturnValue:
        if not Sheets(own(project, sheet)).undo(sheet):
            raise LandfitError("That sheet has been saved, so it can only be changed in Label Studio.")
        return "", 204

    @routes.post(f"{_PROJECT}/sheets/<sheet>/tasks/<id:task>/publish")
    def publish(project: int, sheet: str, task: int) -> ResponseReturnValue:
        prepare_opening(service.sync, ledger_of(service, project), sheet, task)
        return "", 204

    @routes.post(f"{_PROJECT}/sheets/recall")
    def recall(project: int) -> ResponseReturnValue:
        tasks = ledger_of(service, project).tasks
        tasks.apply_all(tasks.set_aside(), SetAside(0))
        return redirect(next_page() if "next" in request.args else url_for(".page", project=project), 303)

    @routes.post(f"{_PROJECT}/sheets/hold")
    def hold(project: int) -> ResponseReturnValue:
        Sheets(ledger_of(service, project)).hold(Holding.model_validate(request.json).sheets)
        return "", 204

    @routes.post(f"{_PROJECT}/sheets/release")
    def release(project: int) -> ResponseReturnValue:
        Sheets(ledger_of(service, project)).hold(Holding.model_validate(request.json).sheets, 0)
        return "", 204

    @routes.get(f"{_PROJECT}/tasks/<id:task>/crop")
    def cropped(project: int, task: int) -> Response:
        ledger, window = ledger_of(service, project), CropRequest.model_validate(request.args.to_dict())
        found = service.sync.images.ensure(
            ledger, ledger.tasks.get(task) or abort(404, f"No task is {task}.")
        )
        jpeg = crop(service.workspace.store.path(found.image), Window(window.x, window.y, window.side))
        return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    return routes
