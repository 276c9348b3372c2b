"""Who may ask for what: people, scripts and Label Studio, and no other site."""

import hmac
from collections import defaultdict

from flask import Flask, Response, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from landloop.web.limits import RateLimiter
from landloop.web.login import Login
from landloop.workspace import Workspace

_OPEN = ("protocol.health", "login.form", "login.enter", "login.leave")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def guard(app: Flask, workspace: Workspace, login: Login, *, public: bool) -> None:
    """Pages need a person's account or the backend's password. Other routes need that when `public`."""
    # Label Studio may share an address with visitors, who must not use up its tries.
    guesses: dict[bool, RateLimiter] = defaultdict(RateLimiter)

    def is_password(given: str) -> bool:
        password = workspace.password  # `connect` may have changed it.
        guessable = password != workspace.access.backend_password  # A random one needs no limit.
        right = hmac.compare_digest(given.encode(), password.encode())
        tries = guesses[request.blueprint == "protocol"]
        if guessable and not tries.admit(request.remote_addr or "", given, right):
            abort(429, "Too many wrong passwords came from this address; try again in a minute.")
        return right

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        is_page, endpoint = request.blueprint != "protocol", request.endpoint or ""
        if is_page and request.method not in ("GET", "HEAD") and _is_from_elsewhere():
            abort(403, "This request came from another site.")
        if endpoint in _OPEN or endpoint.rpartition(".")[2] == "static" or not (is_page or public):
            return None
        if is_page and login.recognise():
            return None
        if request.authorization and is_password(request.authorization.password or ""):
            return None
        if is_page and "text/html" in request.headers.get("Accept", ""):
            wanted = request.full_path.rstrip("?") if request.method == "GET" else None
            return redirect(url_for("login.form", next=wanted), 303)
        # Our own pages' requests get no challenge, at which the browser would open a dialog.
        challenge = {} if request.referrer else {"WWW-Authenticate": 'Basic realm="Landloop"'}
        return Response("Log in first.", 401, challenge)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _is_from_elsewhere() -> bool:
    """Browsers say where a request comes from, and a page can't forge that. Another port is elsewhere too."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host
