"""Pre-labelling a batch, beside Label Studio's own route."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.service.deployment import BATCH, Deployment, settle, wall
from benchmarks.tables import table
from benchmarks.timing import duration
from landfit.formats.regions import to_regions
from landloop.loop.records import Scope, Status
from landloop.studio.setup import create_project
from support.projects import LiveProject

PEER_BATCH, UPLOADED = 200, 1000
FILES_IN_AN_UPLOAD = 100


def prelabel(deployment: Deployment) -> str:
    project, images = deployment.project(), deployment.images(BATCH)
    ours = wall(lambda: project.run("prelabel", images))
    _check_stored(project, BATCH)
    theirs, uploaded = _retrieve(deployment, project), _prelabel_uploads(deployment, project)

    def row(route: str, tasks: int, taken: float) -> list[str]:
        times = theirs / PEER_BATCH / (taken / tasks)
        return [route, f"{tasks:,}", duration(taken), duration(taken / tasks), f"{times:.1f}"]

    rows = [
        [*row('"Retrieve predictions", no fitting', PEER_BATCH, theirs)[:-1], ""],
        row("`landloop prelabel`", BATCH, ours),
        row("`connect` and `prelabel`, on photos that were uploaded before", UPLOADED, uploaded),
    ]
    return table(["Route", "Tasks", "Time", "A task", "Times as fast"], rows)


def _check_stored(project: LiveProject, tasks: int) -> None:
    stored = project.studio.call("GET", f"/api/projects/{project.id}/")["total_predictions_number"]
    assert stored >= tasks - project.report.counts[Status.FAILED] > 0.95 * tasks
    settle(project)


def _prelabel_uploads(deployment: Deployment, like: LiveProject) -> float:
    project = create_project(like.studio, "Uploads", like.ledger.project.config)["id"]
    photos = sorted(deployment.images(UPLOADED).glob("*.jpg"))
    for start in range(0, UPLOADED, FILES_IN_AN_UPLOAD):
        files = {each.name: (each.name, each.read_bytes()) for each in photos[start:][:FILES_IN_AN_UPLOAD]}
        like.studio.call("POST", f"/api/projects/{project}/import", files=files)
    model = like.workspace.store.path(like.ledger.models.newest(Scope.PROJECT).file)
    uploads = LiveProject(like.landloop, project, ())
    taken = wall(lambda: (uploads.run("connect", "--model", model), uploads.run("prelabel")))
    _check_stored(uploads, UPLOADED)
    return taken


def _retrieve(deployment: Deployment, like: LiveProject) -> float:
    studio = like.studio
    result = to_regions(deployment.photos.samples[0].instances, like.ledger.project.scheme, (999, 999))
    peer = create_project(studio, "Peer", like.ledger.project.config)["id"]
    studio.call("POST", f"/api/projects/{peer}/import", [{"image": f"{n}.jpg"} for n in range(PEER_BATCH)])
    with _idle_backend(deployment.peer_port, result) as url:
        studio.call("POST", "/api/ml/", {"project": peer, "url": url, "title": "Idle"})
        everything = {"selectedItems": {"all": True, "excluded": []}}
        action = {"id": "retrieve_tasks_predictions", "project": peer}
        theirs = wall(lambda: studio.call("POST", "/api/dm/actions", everything, **action))
    assert studio.call("GET", f"/api/projects/{peer}/")["total_predictions_number"] == PEER_BATCH
    return theirs


@contextmanager
def _idle_backend(port: int, result: list) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            results = [{"result": result, "model_version": "idle"} for _ in asked.get("tasks", ())]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"model_version": "idle", "results": results}).encode())

        do_GET = do_POST

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{port}"
        server.shutdown()
