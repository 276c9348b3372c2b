"""The list of projects, a project's progress page, and the actions on it."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from landfit.formats import FORMATS
from landloop.intake.removing import remove_project
from landloop.reports.health import faults
from landloop.reports.progress import progress
from landloop.reports.status import report
from landloop.service import Service
from landloop.web.charts import line_chart
from landloop.web.site import ledger_of


def progress_pages(service: Service) -> Blueprint:
    routes = Blueprint("progress", __name__)

    def back_to(project: int, section: str) -> ResponseReturnValue:
        return redirect(url_for(".page", project=project, _anchor=section), 303)

    @routes.get("/")
    def projects() -> str:
        whole = service.workspace.ledger
        served, removed = (list(map(report, whole.ledgers(removed=each))) for each in (False, True))
        common = [fault.message for fault in faults(whole) if not fault.project]
        return render_template("projects.html", reports=served, removed=removed, warnings=common)

    @routes.get("/projects/<id:project>")
    def page(project: int) -> str:
        ledger = ledger_of(service, project)
        found = progress(ledger, request.args.get("every", ""))
        return render_template(
            "progress.html", project=ledger.project, progress=found, formats=FORMATS, line_chart=line_chart
        )

    @routes.post("/projects/<id:project>/reviewers/<id:reviewer>/reopen")
    def reopen(project: int, reviewer: int) -> ResponseReturnValue:
        ledger_of(service, project).checks.reopen(reviewer)
        return back_to(project, "reviewers")

    @routes.post("/projects/<id:project>/reviewers/<id:reviewer>/close")
    def close(project: int, reviewer: int) -> ResponseReturnValue:
        ledger_of(service, project).checks.close(reviewer)
        return back_to(project, "reviewers")

    @routes.post("/projects/<id:project>/tasks/<id:task>/dismiss")
    def dismiss(project: int, task: int) -> ResponseReturnValue:
        ledger_of(service, project).record_dismissal(task)
        return back_to(project, "attention")

    @routes.post("/projects/<id:project>/remove")
    def remove(project: int) -> ResponseReturnValue:
        remove_project(service.workspace, service.studio, ledger_of(service, project))
        return redirect(url_for(".projects"), 303)

    return routes
