"""The Flask app, and the production server round it."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from flask import Flask, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from landfit.errors import LandfitError
from landloop.errors import StudioError
from landloop.reports.health import plain
from landloop.service import Service
from landloop.sheet.editor.routes import editor_pages
from landloop.sheet.notices import SAVING
from landloop.sheet.routes import sheet_pages
from landloop.sheet.writing import write_due
from landloop.studio.client import is_loopback
from landloop.web.exports import export_pages
from landloop.web.guard import guard
from landloop.web.limits import PROTOCOL_BYTES, LimitedChannel
from landloop.web.login import Login
from landloop.web.progress import progress_pages
from landloop.web.protocol import protocol
from landloop.web.site import furnish

THREADS = 16
"""A browser asks for six crops at once, and Label Studio must not wait behind them."""


def create_app(service: Service, *, public: bool = False) -> Flask:
    """`public` is for listening beyond loopback, where Label Studio too must log in."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = PROTOCOL_BYTES
    furnish(app, service)
    login = Login(service)
    guard(app, service.workspace, login, public=public)
    app.register_blueprint(login.routes())
    service.add_periodic({"checking who is a member": login.review_members})
    for routes in (protocol, progress_pages, export_pages, sheet_pages, editor_pages):
        app.register_blueprint(routes(service))

    @app.errorhandler(LandfitError)
    def refused(error: LandfitError) -> ResponseReturnValue:
        return _problem(str(error), 502 if isinstance(error, StudioError) else 400)

    @app.errorhandler(ValidationError)
    def malformed(error: ValidationError) -> ResponseReturnValue:
        first = error.errors()[0]
        return _problem(f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}.", 400)

    @app.errorhandler(HTTPException)
    def failed(error: HTTPException) -> ResponseReturnValue:
        if request.blueprint == "protocol" or error.code == 405:
            return error
        return _problem(error.description or error.name, error.code or 500)

    return app


def _problem(message: str, status: int) -> ResponseReturnValue:
    """A page for a person, and JSON for a program."""
    if request.blueprint != "protocol" and "text/html" in request.headers.get("Accept", ""):
        return render_template("problem.html", message=message), status
    return jsonify(error=plain(message)), status


@contextmanager
def serving(service: Service, listener: socket.socket) -> Iterator[None]:
    """Run the service, and answer on a bound socket, until the block ends."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    service.add_periodic({SAVING: partial(write_due, service.sync)})
    app = create_app(service, public=not is_loopback(listener.getsockname()[0]))
    # select() would end the server at the first descriptor past 1,023.
    server = create_server(app, sockets=[listener], threads=THREADS, ident="Landloop", asyncore_use_poll=True)
    server.channel_class = LimitedChannel  # type: ignore[union-attr]
    threading.Thread(target=server.run, name="http", daemon=True).start()
    try:
        with service.running():
            yield
    finally:
        server.trigger.pull_trigger(server.close)  # type: ignore[union-attr]
