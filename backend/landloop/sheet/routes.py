"""The review sheet's page, and the requests that its script makes."""

import zlib
from pathlib import Path
from typing import Annotated, Any

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from landfit.drawing.windows import Window
from landfit.errors import LandfitError
from landloop.ledger import Project, ProjectLedger
from landloop.loop.records import Size, Task
from landloop.loop.states import SetAside, State
from landloop.reports.status import report
from landloop.service import Service
from landloop.sheet.assigning import LARGEST_SIZE, USUAL_SIZE, Assigner, Sheet, decide, edited_card
from landloop.sheet.drawing import DENSE, crop, thumbnail
from landloop.sheet.notices import dropped, held_up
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


class Tab(BaseModel):
    tab_id: Token
    """New with every load of the page."""


class Assignment(Choices, Tab):
    replaces: Token | None = None
    """The page that was in the tab before, which no longer shows what it held."""


class Heard(BaseModel):
    since: float = Field(0, allow_inf_nan=False)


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
            memory=f"landloop-sheet {service.workspace.store.id} {project} {signed_in().id}",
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
        if body.replaces:
            Sheets(ledger).vacate(body.replaces)
        sheet, queues = assigner.assign(ledger, wanted, body.size, body.tab_id), SheetQueues(ledger)
        shown: dict[str, Any] = {
            "project": ledger.project,
            "wanted": wanted,
            "second_looks": queues.count(wanted._replace(queue=SheetQueue.SECOND)),
        }
        if not sheet.cards:
            return render_template("empty.html", **shown, **_remaining(ledger, wanted))
        return _cards(sheet, left=queues.count(wanted), **shown)

    @routes.post(f"{_PROJECT}/sheets/<sheet>/tasks/<id:task>/edited")
    def edited(project: int, sheet: str, task: int) -> str:
        """A task's cells again, as the editor has left it."""
        ledger = own(project, sheet)
        cards = filter(None, [edited_card(ledger, task, signed_in().id)])
        return _cards(Sheet(sheet, list(cards)), project=ledger.project)

    @routes.post(f"{_PROJECT}/sheets/<sheet>")
    def mark(project: int, sheet: str) -> ResponseReturnValue:
        body = Marks.model_validate(request.json)
        decide(own(project, sheet), sheet, body.marks, body.seconds)
        return "", 204

    @routes.post(f"{_PROJECT}/sheets/<sheet>/undo")
    def undo(project: int, sheet: str) -> ResponseReturnValue:
        if not Sheets(own(project, sheet)).undo(sheet, Tab.model_validate(request.json).tab_id):
            raise LandfitError("That sheet has been saved, so its tasks can only be changed one by one.")
        return "", 204

    @routes.post(f"{_PROJECT}/sheets/notices")
    def notices(project: int) -> str:
        ledger, reviewer = ledger_of(service, project), signed_in().id
        return render_template(
            "notices.html",
            project=ledger.project,
            dropped=dropped(ledger, reviewer, Heard.model_validate(request.json).since),
            held_up=held_up(ledger, reviewer),
        )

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

    def image_of(project: int, task: int) -> tuple[Path, Size]:
        ledger = ledger_of(service, project)
        found = service.sync.images.ensure(
            ledger, ledger.tasks.get(task) or abort(404, f"No task is {task}.")
        )
        assert found.size
        return service.workspace.store.path(found.image), found.size

    @routes.get(f"{_PROJECT}/tasks/<id:task>/crop")
    def cropped(project: int, task: int) -> Response:
        window = CropRequest.model_validate(request.args.to_dict())
        return _picture(crop(image_of(project, task)[0], Window(window.x, window.y, window.side)))

    @routes.get(f"{_PROJECT}/tasks/<id:task>/thumbnail")
    def whole(project: int, task: int) -> Response:
        return _picture(thumbnail(*image_of(project, task)))

    return routes


def _cards(sheet: Sheet, project: Project, **shown: Any) -> str:
    def image_address(endpoint: str, task: Task, **place: Any) -> str:
        image = zlib.crc32(task.image.encode())  # A task that gets another image gets other addresses.
        return url_for(endpoint, project=project.id, task=task.id, image=image, **place)

    shown |= {"sheet": sheet, "project": project, "image_address": image_address, "name_of": name_of}
    return render_template("cards.html", **shown)


def _picture(jpeg: bytes) -> Response:
    return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def _remaining(ledger: ProjectLedger, wanted: Wanted) -> dict[str, Any]:
    """Where the work is that an empty sheet does not show."""
    queues, unfiltered = SheetQueues(ledger), Wanted(wanted.queue, wanted.reviewer)
    return {
        "report": report(ledger),
        "filtered_out": queues.count(unfiltered) - queues.count(wanted),
        "held": queues.count_held(wanted),
        "left_to_studio": queues.count_left_to_studio(wanted),
        "unfitted": ledger.tasks.counts().having(State.UNFITTED),
        "skipped": len(ledger.tasks.set_aside()),
        "pending": Sheets(ledger).count_pending(),
        "waiting": {queue: queues.count(unfiltered._replace(queue=queue)) for queue in SheetQueue},
    }
