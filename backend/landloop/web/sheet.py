"""The review sheet's page, and the requests that its script makes."""

import zlib
from contextlib import suppress
from typing import Annotated, Any

from flask import Blueprint, Response, abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from landfit.errors import LandfitError
from landloop.errors import StudioError
from landloop.ledger.sheet.piles import Pile, Wanted
from landloop.ledger.sheet.sheets import Mark
from landloop.loop.records import Task
from landloop.service import Service
from landloop.sheet.crops import crop
from landloop.sheet.dealing import LARGEST_SIZE, USUAL_SIZE, Dealer, decide
from landloop.sheet.drawing import DENSE, Window
from landloop.sheet.writing import UNDO_SECONDS, publish_shown
from landloop.studio.config import read_layout
from landloop.studio.names import name_of
from landloop.web.login import next_page
from landloop.web.protocol import Id
from landloop.web.site import book_of

PEOPLE_SUGGESTED = 2000
_FARTHEST_PIXEL = 10**6

Token = Annotated[str, Field(pattern="^[0-9a-z]{1,40}$")]


class Choices(BaseModel):
    pile: Pile = Pile.REVIEW
    subset: str = Field("", max_length=2000)
    person: str = Field("", max_length=2000)
    size: int = Field(USUAL_SIZE, ge=1, le=LARGEST_SIZE)


class Deal(Choices):
    reviewer: Id
    seat: Token
    first: bool = False
    """The tab has just loaded, so it no longer shows what it held."""


class Decision(BaseModel):
    marks: dict[Id, Mark]
    seconds: float = Field(ge=0, allow_inf_nan=False)


class Holding(BaseModel):
    sheets: list[Token] = Field(max_length=100)


class Crop(BaseModel):
    x: int = Field(ge=-_FARTHEST_PIXEL, le=_FARTHEST_PIXEL)
    y: int = Field(ge=-_FARTHEST_PIXEL, le=_FARTHEST_PIXEL)
    side: int = Field(ge=1, le=_FARTHEST_PIXEL)


def sheet_pages(service: Service) -> Blueprint:
    routes = Blueprint("sheet", __name__, url_prefix="/projects/<id:project>")
    dealer, ledger = Dealer(service.engine.proposer, service.sync.images), service.ledger

    def known(reviewer: int | None) -> int:
        if reviewer is None or reviewer not in ledger.people():
            raise LandfitError("Choose one of Label Studio's users as the reviewer.")
        return reviewer

    @routes.get("/reviewer")
    def reviewers(project: int) -> str:
        book, people = book_of(service, project), ledger.people()
        with suppress(StudioError):  # Those that we know can go on while Label Studio is away.
            people = {user["id"]: user["email"] for user in service.studio.call("GET", "/api/users/")}
            ledger.name_people(people)
        return render_template("reviewer.html", project=book.project, people=people)

    @routes.post("/reviewer")
    def choose_reviewer(project: int) -> ResponseReturnValue:
        session["reviewer"] = known(request.form.get("reviewer", type=int))
        return redirect(next_page() if "next" in request.args else url_for(".page", project=project), 303)

    @routes.get("/sheet")
    def page(project: int) -> ResponseReturnValue:
        book, choices = book_of(service, project), Choices.model_validate(request.args.to_dict())
        change_reviewer = url_for(".reviewers", project=project, next=request.full_path)
        if (name := ledger.people().get(session.get("reviewer", 0))) is None:
            return redirect(change_reviewer, 303)
        return render_template(
            "sheet.html",
            project=book.project,
            choices=choices,
            reviewer=name,
            change_reviewer=change_reviewer,
            subsets=book.tasks.subsets(),
            people=book.statistics.people(PEOPLE_SUGGESTED),
            can_reject=read_layout(book.project.config).can_reject,
            dense=len(book.project.scheme) > DENSE,
            undo_seconds=UNDO_SECONDS,
        )

    @routes.post("/sheets")
    def deal(project: int) -> str:
        book, body = book_of(service, project), Deal.model_validate(request.json)
        wanted = Wanted(body.pile, known(body.reviewer), body.subset, body.person)
        if body.first:
            book.sheets.vacate(body.seat)
        sheet, piles = dealer.deal(book, wanted, body.size, body.seat), book.piles

        def crop_address(task: Task, window: Window) -> str:
            image = zlib.crc32(task.image.encode())  # A task that gets another image gets other addresses.
            place: dict[str, Any] = window._asdict()
            return url_for(".cropped", project=project, task=task.id, image=image, **place)

        return render_template(
            "cards.html",
            project=book.project,
            sheet=sheet,
            wanted=wanted,
            left=piles.count(wanted),
            second_looks=piles.count(wanted._replace(pile=Pile.SECOND)),
            studio_is_busy=piles.studio_is_busy(),
            has_model=book.models.generation() > 0,
            crop_address=crop_address,
            name_of=name_of,
        )

    @routes.post("/sheets/<sheet>")
    def mark(project: int, sheet: str) -> ResponseReturnValue:
        body = Decision.model_validate(request.json)
        decide(book_of(service, project), sheet, body.marks, body.seconds)
        return "", 204

    @routes.post("/sheets/<sheet>/undo")
    def undo(project: int, sheet: str) -> ResponseReturnValue:
        if not book_of(service, project).sheets.undo(sheet):
            raise LandfitError("That sheet has been saved, so it can only be changed in Label Studio.")
        return "", 204

    @routes.post("/sheets/<sheet>/tasks/<id:task>/publish")
    def publish(project: int, sheet: str, task: int) -> ResponseReturnValue:
        publish_shown(service.sync, book_of(service, project), sheet, task)
        return "", 204

    @routes.post("/sheets/hold")
    def hold(project: int) -> ResponseReturnValue:
        book_of(service, project).sheets.hold(Holding.model_validate(request.json).sheets)
        return "", 204

    @routes.post("/sheets/release")
    def release(project: int) -> ResponseReturnValue:
        book_of(service, project).sheets.hold(Holding.model_validate(request.json).sheets, 0)
        return "", 204

    @routes.get("/tasks/<id:task>/crop")
    def cropped(project: int, task: int) -> Response:
        book, window = book_of(service, project), Crop.model_validate(request.args.to_dict())
        found = service.sync.images.ensure(book, book.tasks.get(task) or abort(404, f"No task is {task}."))
        jpeg = crop(service.workspace.store.path(found.image), Window(window.x, window.y, window.side))
        return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    return routes
