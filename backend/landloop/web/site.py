"""What all the pages share."""

from datetime import datetime

from flask import Flask, abort
from werkzeug.routing import IntegerConverter

from landloop.ledger import ProjectLedger
from landloop.service import Service


class _Id(IntegerConverter):
    """A number that SQLite can hold."""

    regex = r"[0-9]{1,18}"


def furnish(app: Flask, service: Service) -> None:
    app.url_map.converters["id"] = _Id
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals["studio_page"] = service.workspace.project_page
    app.jinja_env.globals["editor_page"] = _editor_page
    app.jinja_env.filters |= {
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "moment": lambda seconds: datetime.fromtimestamp(seconds).astimezone().strftime("%d %b, %H:%M %Z"),
    }


def _editor_page(project: int, task: int | None = None) -> str:
    return f"/projects/{project}/edit" + (f"?task={task}" if task else "")


def ledger_of(service: Service, project: int) -> ProjectLedger:
    return service.workspace.ledger.find(project) or abort(404, f"This backend serves no project {project}.")
