"""The list of projects, a project's progress page, and the actions on it."""

import threading
from tempfile import TemporaryFile

from flask import Blueprint, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from landfit.errors import LandfitError
from landfit.formats import FORMATS
from landloop.export.archive import write_archive
from landloop.reports.progress import progress
from landloop.reports.status import report
from landloop.service import Service
from landloop.web.charts import line_chart
from landloop.web.site import ledger_of


def progress_pages(service: Service) -> Blueprint:
    routes = Blueprint("progress", __name__)
    exporting = threading.Lock()

    def back_to(project: int, section: str) -> ResponseReturnValue:
        return redirect(url_for(".page", project=project, _anchor=section), 303)

    @routes.get("/")
    def projects() -> str:
        ledgers = map(service.workspace.ledger.of, service.workspace.ledger.project_ids())
        reports = list(map(report, ledgers))
        return render_template("projects.html", reports=reports)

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

    @routes.post("/projects/<id:project>/export")
    def export(project: int) -> ResponseReturnValue:
        ledger, kind = ledger_of(service, project), request.form.get("format", "")
        if kind not in FORMATS:
            raise LandfitError(f"Choose one of the formats {', '.join(FORMATS)}.")
        # Several at once would take the threads that Label Studio's requests need.
        if not exporting.acquire(blocking=False):
            raise LandfitError("Another export is being prepared; try again when it is done.")
        try:
            archive = TemporaryFile(dir=service.workspace.root)  # noqa: SIM115 (The response closes it.)
            write_archive(service.sync, ledger, kind, "images" in request.form, archive)
        finally:
            exporting.release()
        archive.seek(0)
        return send_file(archive, as_attachment=True, download_name=f"project-{project}-{kind}.zip")

    return routes
