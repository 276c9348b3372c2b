"""The editor's page, and the requests that its script makes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from landfit.errors import LandfitError
from landfit.records import Box, PointState
from landloop.engine.correcting import Corrector
from landloop.engine.training import training_state
from landloop.ledger import Project, ProjectLedger
from landloop.loop.records import Instances, Task
from landloop.loop.states import State
from landloop.service import Service
from landloop.sheet.editor.messages import Click, Part, Shaped, Wanted, Watching, Work, shaped
from landloop.sheet.editor.opening import Opener, Opening
from landloop.sheet.editor.pictures import picture
from landloop.sheet.editor.queue import Choices
from landloop.sheet.editor.storage import Edit, Edits
from landloop.sheet.notices import held_up
from landloop.sheet.storage import HOLD_SECONDS, Delivery, Mark, Sheets
from landloop.studio.config import read_layout
from landloop.studio.names import name_of
from landloop.web.login import signed_in
from landloop.web.site import ledger_of

FITS_AT_ONCE, PICTURES_AT_ONCE = 4, 2
"""Beyond these a request waits its turn, and the server's other threads are left to Label Studio."""
TURN_SECONDS = 5.0
_EDITS = "/projects/<id:project>/edits"


def editor_pages(service: Service) -> Blueprint:
    routes = Blueprint("editor", __name__, "static", "/sheet/editor/static", "templates")
    store, images = service.workspace.store, service.sync.images
    opener = Opener(service.engine.predictor, images)
    fitting, decoding = threading.Semaphore(FITS_AT_ONCE), threading.Semaphore(PICTURES_AT_ONCE)

    @routes.app_template_global()
    def editor_settings(project: Project) -> dict[str, Any]:
        layout = read_layout(project.config)
        return {
            "address": url_for("editor.open_task", project=project.id),
            "storage": f"landloop {store.id} {project.id} ",
            "account": signed_in().id,
            "scheme": project.scheme.to_json(),
            "schemeId": project.scheme_id,
            "several": layout.several,
            "canHide": bool(layout.tags.occluded),
            "canBeUnusable": layout.can_reject,
        }

    def task_of(ledger: ProjectLedger, edit: str) -> Task:
        task = ledger.tasks.get(_own(ledger, edit).task)
        assert task is not None
        return images.ensure(ledger, task)

    @routes.get("/projects/<id:project>/edit")
    def page(project: int) -> str:
        signed_in()
        ledger, wanted = ledger_of(service, project), Wanted.model_validate(request.args.to_dict())
        if wanted.task is not None and ledger.tasks.state(wanted.task).state is State.DELETED:
            abort(404, f"This project has no task {wanted.task}.")
        Sheets(ledger).forget_abandoned()
        return render_template("editor.html", project=ledger.project, wanted=wanted)

    @routes.post(_EDITS)
    def open_task(project: int) -> dict[str, Any]:
        ledger, wanted = ledger_of(service, project), Wanted.model_validate(request.json)
        reviewer, opening = signed_in().id, None
        if wanted.task is None:
            opening = opener.next(ledger, reviewer, Choices(wanted.order, wanted.subset, wanted.person))
        else:
            shown = Sheets(ledger).predictions(wanted.sheet or "").get(wanted.task, "")
            opening = opener.open(ledger, wanted.task, reviewer, shown)
        return {"opening": opening and _opening(ledger, opening)}

    @routes.put(f"{_EDITS}/<edit>")
    def keep(project: int, edit: str) -> ResponseReturnValue:
        ledger, work = ledger_of(service, project), Work.model_validate(request.json)
        found = _own(ledger, edit)
        Edits(ledger).keep(found, work.step, _checked(ledger, found, work), work.seconds, work.mark)
        return "", 204

    @routes.delete(f"{_EDITS}/<edit>")
    def discard(project: int, edit: str) -> ResponseReturnValue:
        ledger = ledger_of(service, project)
        Edits(ledger).discard(_own(ledger, edit))
        return "", 204

    @routes.post(f"{_EDITS}/watch")
    def watch(project: int) -> dict[str, Any]:
        """Keep or let go of the tasks of a page's edits, and say what has happened meanwhile."""
        ledger, body = ledger_of(service, project), Watching.model_validate(request.json)
        reviewer = signed_in().id
        edits = [each for each in map(Edits(ledger).get, body.edits) if each and each.reviewer == reviewer]
        with ledger.db.transaction(durable=False):
            Sheets(ledger).hold([each.id for each in edits], HOLD_SECONDS * body.hold)
        changed = (
            each
            for each in edits
            if Edits(ledger).changes(each, ledger.reviews.of(each.task)) or Edits(ledger).is_behind(each)
        )
        return {"changed": [each.id for each in changed], **_news(ledger, reviewer)}

    @routes.post(f"{_EDITS}/<edit>/refit")
    def refit(project: int, edit: str) -> dict[str, Any]:
        ledger = ledger_of(service, project)
        task, scheme = task_of(ledger, edit), ledger.project.scheme
        instance = Shaped.model_validate(request.json).instance(len(scheme))
        with _turn(fitting):
            return {"object": shaped(Corrector(store, ledger, task).refit(instance), scheme)}

    @routes.post(f"{_EDITS}/<edit>/find")
    def find(project: int, edit: str) -> dict[str, Any]:
        ledger = ledger_of(service, project)
        task, click = task_of(ledger, edit), Click.model_validate(request.json)
        box = Box.around(np.array([click.at, click.to or click.at]))
        if not box.touches(*task.size or (0, 0)):
            raise LandfitError("That lies outside the image.")
        with _turn(fitting):
            corrector = Corrector(store, ledger, task)
            fit = corrector.within(box) if click.to else corrector.at(*click.at, insist=click.insist)
        return {"object": fit and shaped(fit, ledger.project.scheme)}

    @routes.get(f"{_EDITS}/<edit>/picture")
    def part(project: int, edit: str) -> Response:
        task = task_of(ledger_of(service, project), edit)
        wanted = Part.model_validate(request.args.to_dict())
        place = wanted.x, wanted.y, wanted.width, wanted.height
        with _turn(decoding):
            return Response(picture(store.path(task.image), *place, 2**wanted.octave), mimetype="image/jpeg")

    return routes


@contextmanager
def _turn(turns: threading.Semaphore) -> Iterator[None]:
    if not turns.acquire(timeout=TURN_SECONDS):
        abort(503, "The server is too busy; try again.")
    try:
        yield
    finally:
        turns.release()


def _own(ledger: ProjectLedger, edit: str) -> Edit:
    account = signed_in()
    found = Edits(ledger).get(edit) or abort(404, "This task is no longer open here; reload the page.")
    return found if found.reviewer == account.id else abort(403, "Someone else opened this task.")


def _checked(ledger: ProjectLedger, edit: Edit, work: Work) -> Instances | None:
    """Refuses what Label Studio could not hold as it is shown."""
    if work.objects is None:
        if work.mark in (Mark.GOOD, Mark.UNUSABLE):
            raise LandfitError("A verdict needs the shapes that it is about.")
        return None
    instances = tuple(each.instance(edit.points) for each in work.objects)
    layout, shown = read_layout(ledger.project.config), ledger.predictions.get(edit.task, edit.prediction)
    if len({each.id for each in instances}) < len(instances):
        raise LandfitError("Two objects have the same id.")
    if not layout.several and len(instances) > max(1, len(shown.instances) if shown else 0):
        raise LandfitError("This project has one object in each image.")
    if not layout.tags.occluded and any((each.states == PointState.OCCLUDED).any() for each in instances):
        raise LandfitError("This project's labelling config can't mark a point as hidden.")
    if work.mark is Mark.UNUSABLE and not layout.can_reject:
        raise LandfitError("This project's labelling config can't mark a task as unusable.")
    if work.mark is Mark.GOOD and not any(each.known.any() for each in instances):
        raise LandfitError("There is no point to save. Mark the task unusable if it shows no object.")
    return instances


def _opening(ledger: ProjectLedger, opening: Opening) -> dict[str, Any]:
    task, resumed = opening.task, opening.resumed
    scheme = ledger.project.scheme
    return {
        "edit": opening.edit,
        "task": task.id,
        "name": name_of(task),
        "size": None if opening.unreadable else task.size,
        "boxes": task.boxes,
        "schemeId": ledger.project.scheme_id,
        "objects": [shaped(each, scheme) for each in opening.instances],
        "others": [shaped(each, scheme) for each in opening.others],
        "note": opening.unreadable or opening.note,
        "conflict": opening.conflict,
        "resumed": resumed is not None and (resumed.mark is None or resumed.delivery is not None),
        "seconds": resumed.seconds if resumed else 0,
        "hasModel": ledger.models.exist(),
    }


def _news(ledger: ProjectLedger, reviewer: int) -> dict[str, Any]:
    """Where the project stands, and which of a person's saves have not reached Label Studio."""
    counts, unsaved = ledger.tasks.counts(), Edits(ledger).unsaved(reviewer)
    saves = [each for each in unsaved if each.mark in (Mark.GOOD, Mark.UNUSABLE)]
    (waiting, obstacle), has_model = held_up(ledger, reviewer), ledger.models.exist()
    return {
        "account": reviewer,
        "done": counts.done,
        "total": counts.total,
        "skipped": len(ledger.tasks.set_aside()),
        "hasModel": has_model,
        "training": not has_model and not training_state(ledger).settled,
        "waiting": waiting,
        "obstacle": obstacle,
        "returned": [
            {"task": each.task, "why": each.reason or "Someone else changed it meanwhile."}
            for each in saves
            if each.delivery in (Delivery.OVERTAKEN, Delivery.REFUSED)
            and ledger.tasks.state(each.task).state is not State.DELETED
        ],
    }
