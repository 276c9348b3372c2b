"""What all the pages share."""

import re
from datetime import datetime

from flask import Flask, abort, redirect, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup, escape
from werkzeug.routing import IntegerConverter

from landfit.system import use_standard_mime_types
from landloop.ledger import ProjectLedger
from landloop.reports.health import plain
from landloop.service import Service


class _Id(IntegerConverter):
    """A number that SQLite can hold."""

    regex = r"[0-9]{1,18}"


def furnish(app: Flask, service: Service) -> None:
    use_standard_mime_types()
    app.url_map.converters["id"] = _Id
    app.before_request(_without_last_slash)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals["studio_page"] = service.workspace.project_page
    app.jinja_env.globals["editor_page"] = _editor_page
    app.jinja_env.filters |= {
        "number": "{:,}".format,
        "sentence": _sentence,
        "percent": "{:.0%}".format,
        "moment": lambda seconds: datetime.fromtimestamp(seconds).astimezone().strftime("%d %b, %H:%M %Z"),
    }


def _without_last_slash() -> ResponseReturnValue | None:
    """Label Studio's own addresses end in one, so people type it."""
    if not (typed := re.fullmatch(r"/projects/?|(/projects/[0-9]+(/sheet|/edit)?)/", request.path)):
        return None
    query = request.query_string.decode("latin-1")
    return redirect((typed[1] or "/") + f"?{query}" * bool(query), 308)


def _sentence(message: str) -> Markup:
    """A message that was worded for the terminal, with its `commands` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(plain(message)))))


def _editor_page(project: int, task: int | None = None) -> str:
    return f"/projects/{project}/edit" + (f"?task={task}" if task else "")


def ledger_of(service: Service, project: int) -> ProjectLedger:
    return service.workspace.ledger.find(project) or abort(404, f"This backend serves no project {project}.")
