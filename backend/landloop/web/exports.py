"""The routes by which a project's export is asked for, followed and fetched."""

import threading
import time
from typing import Any

from flask import Blueprint, abort, request, send_file, url_for
from flask.typing import ResponseReturnValue

from landfit.errors import LandfitError
from landfit.formats import FORMATS
from landloop.service import Service
from landloop.web.downloads import Download, Downloads, Order
from landloop.web.site import ledger_of

MOST_WAITING = 4
"""More would take the threads that Label Studio's requests need."""


def export_pages(service: Service) -> Blueprint:
    routes = Blueprint("export", __name__)
    downloads, waiting = Downloads(service), threading.Semaphore(MOST_WAITING)

    def ordered(project: int) -> Download:
        if (kind := request.form.get("format", "")) not in FORMATS:
            raise LandfitError(f"Choose one of the formats {', '.join(FORMATS)}.")
        return downloads.start(Order(ledger_of(service, project).id, kind, "images" in request.form))

    def known(id: str) -> Download:
        download = downloads.find(id)
        if download and download.error:
            raise LandfitError(download.error)
        if download is None or (download.ended.is_set() and not download.size):
            abort(404, "The server no longer has this download; ask for it again.")
        return download

    @routes.post("/projects/<id:project>/exports")
    def start(project: int) -> dict[str, Any]:
        return news(ordered(project).id)

    @routes.get("/exports/<id>")
    def news(id: str) -> dict[str, Any]:
        download = known(id)
        return {
            "address": url_for(".news", id=id),
            "name": download.name,
            "started": download.started,
            "seconds": int(time.monotonic() - download.asked_at),
            "bytes": download.size,
            "file": url_for(".file", id=id) if download.ended.is_set() else None,
        }

    @routes.get("/exports/<id>/file")
    def file(id: str) -> ResponseReturnValue:
        if not (download := known(id)).ended.is_set():
            abort(409, "This download is not ready yet.")
        reply = send_file(download.file, "application/zip", as_attachment=True, download_name=download.name)
        reply.headers["Cache-Control"] = "no-store"
        download.fetched = True
        return reply

    @routes.post("/projects/<id:project>/export")
    def at_once(project: int) -> ResponseReturnValue:
        """For scripts: the reply is the file."""
        if not waiting.acquire(blocking=False):
            abort(429, "Too many requests are waiting for an export; try again when one is done.")
        try:
            (download := ordered(project)).ended.wait()
        finally:
            waiting.release()
        return file(download.id)

    return routes
