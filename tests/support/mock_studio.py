"""A stand-in for the routes of Label Studio that take batches, behind a proxy that can be made to fail."""

import json
import logging
import threading
from contextlib import contextmanager

from flask import Flask, g, redirect, request
from werkzeug.serving import make_server

from landloop.studio.client import Studio

TOKEN = "the-token"


class MockStudio:
    def __init__(self):
        self.tasks, self.files, self.annotations, self.requests = [], {}, {}, []
        self.limit, self.prefix, self.drops_annotations = 2**30, "", False
        self.access = "first"
        """The access token that is valid now."""
        self.refusals, self.lost_answers = {}, {}
        """By the end of a path: the next replies, given in place of the work or after it."""

    def sent(self, method, ending):
        return [each for each in self.requests if each[0] == method and each[1].endswith(ending)]

    def before(self):
        login = request.headers.get("Authorization")
        self.requests.append((request.method, request.path, login, len(request.get_data())))
        if len(request.get_data()) > self.limit:
            return "<html>Request Entity Too Large</html>", 413
        if refusal := _next(self.refusals):
            return refusal
        if request.path == "/":
            return redirect(f"{self.prefix}/user/login/")
        if request.path == "/api/token/refresh":
            return {"access": self.access} if self.access else ({}, 401)
        if login not in (f"Token {TOKEN}", f"Bearer {self.access}"):
            return {}, 401
        g.lost_answer = _next(self.lost_answers)
        return None

    def whoami(self):
        return {"email": "someone@landloop.test"}

    def import_(self):
        if request.files:
            self.files |= {f"upload/1/{each.filename}": each.read() for each in request.files.values()}
            return {"file_upload_ids": []}
        first = len(self.tasks) + 1
        for each in request.json:
            count = 0 if self.drops_annotations else len(each.get("annotations", ()))
            counts = {"total_annotations": count, "cancelled_annotations": 0, "total_predictions": 0}
            stamp = {"id": len(self.tasks) + 1, "updated_at": "2026-01-01T00:00:00Z"}
            self.tasks.append({"data": each["data"], **stamp, **counts})
        return {"task_ids": list(range(first, len(self.tasks) + 1))}

    def uploads(self):
        return [{"file": name} for name in self.files]

    def file(self, name):
        return self.files.get(name) or ({"detail": "'NoneType' object has no attribute"}, 500)

    def predictions(self):
        for each in request.json:
            self.tasks[each["task"] - 1]["total_predictions"] += 1
        return {"created": len(request.json)}

    def annotate(self, task):
        if self.annotations.setdefault(request.json["unique_id"], request.json) is not request.json:
            return {}, 409
        self.tasks[task - 1]["total_annotations"] += 1
        return {}

    def patch(self, task):
        self.tasks[task - 1]["data"] = request.json["data"]
        return {}

    def list(self):
        query = json.loads(request.args["query"])
        found = self.tasks[::-1] if query["ordering"] == ["-tasks:id"] else self.tasks
        for each in query.get("filters", {}).get("items", ()):
            field, value = each["filter"].split(":")[-1], each["value"]
            found = [task for task in found if _OPERATORS[each["operator"]](task[field], value)]
        page = found[: int(request.args["page_size"])]
        return {"tasks": page, "total": len(found), "total_annotations": 0}


_OPERATORS = {
    "equal": lambda own, value: own == value,
    "greater": lambda own, value: own > value,
    "in": lambda own, value: value["min"] <= own <= value["max"],
}


def _next(replies):
    """A status, or a whole reply as Flask takes it."""
    waiting = next((each for ending, each in replies.items() if request.path.endswith(ending)), None)
    reply = waiting.pop(0) if waiting else None
    return ("", reply) if isinstance(reply, int) else reply


@contextmanager
def mock_studio():
    """It has project 1. `.client` is ours."""
    mock, app = MockStudio(), Flask(__name__)
    app.before_request(mock.before)
    app.after_request(lambda reply: app.make_response(g.get("lost_answer") or reply))
    app.get("/api/current-user/whoami")(mock.whoami)
    app.post("/api/projects/1/import")(mock.import_)
    app.get("/api/projects/1/file-uploads")(mock.uploads)
    app.get("/data/<path:name>")(mock.file)
    app.post("/api/projects/1/import/predictions")(mock.predictions)
    app.post("/api/tasks/<int:task>/annotations/")(mock.annotate)
    app.patch("/api/tasks/<int:task>/")(mock.patch)
    app.get("/api/tasks/")(mock.list)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with make_server("127.0.0.1", 0, app, threaded=True) as server:
        mock.url = f"http://127.0.0.1:{server.port}"
        mock.client = Studio(mock.url, TOKEN)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()
