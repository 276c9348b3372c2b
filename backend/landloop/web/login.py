"""Who may ask for what: the login, and the guards against other sites."""

import hashlib
import hmac
import re
from collections import defaultdict
from datetime import timedelta

from flask import Blueprint, Flask, Response, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from landloop.web.limits import RateLimiter
from landloop.web.sessions import Account, Sessions
from landloop.workspace import BACKEND_USER, Workspace

SESSION_DAYS = 14
_OPEN = ("protocol.health", "login.form", "login.enter", "static", "sheet.static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def signed_in() -> Account:
    """The Label Studio account behind this request. A script has none, and is refused."""
    return g.get("account") or abort(403, "This needs a person's Label Studio account; sign in with one.")


def guard(app: Flask, workspace: Workspace, *, public: bool) -> None:
    """Pages always need the login. Label Studio's routes need it when `public`."""
    password, access = workspace.password.encode(), workspace.access
    sessions = Sessions(workspace)
    app.config.update(
        # The random part keeps a cookie from betraying a weak password. A new password ends all sessions.
        SECRET_KEY=hashlib.sha256(access.backend_password.encode() + b"\0" + password).digest(),
        # Browsers share cookies between a host's ports, with Label Studio and with other workspaces.
        SESSION_COOKIE_NAME=f"landloop_{workspace.store.id}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=SESSION_DAYS),
    )

    # Label Studio may share an address with visitors, who must not use up its tries.
    guesses: dict[bool, RateLimiter] = defaultdict(RateLimiter)
    guessable = workspace.password != access.backend_password  # A random one needs no limit.

    def is_password(given: str | None) -> bool:
        right = hmac.compare_digest((given or "").encode(), password)
        tries = guesses[request.blueprint == "protocol"]
        if guessable and not tries.admit(request.remote_addr or "", given or "", right):
            abort(429, "Too many wrong passwords came from this address; try again in a minute.")
        return right

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        is_page = request.blueprint != "protocol"
        if is_page and request.method not in ("GET", "HEAD") and _is_from_elsewhere():
            abort(403, "This request came from another site.")
        if request.endpoint in _OPEN or not (is_page or public):
            return None
        g.account = sessions.find(request.cookies.get(sessions.cookie, ""))
        if is_page and (g.account or session.get("logged_in")):
            return None
        if request.authorization and is_password(request.authorization.password):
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

    routes = Blueprint("login", __name__)

    @routes.get("/login")
    def form() -> str:
        return render_template("login.html", user=BACKEND_USER)

    @routes.post("/login")
    def enter() -> ResponseReturnValue:
        if not is_password(request.form.get("password")) or request.form.get("user") != BACKEND_USER:
            return render_template("login.html", user=BACKEND_USER, refused=True), 401
        session.permanent = session["logged_in"] = True
        return redirect(next_page(), 303)

    @routes.post("/logout")
    def leave() -> ResponseReturnValue:
        session.clear()
        return redirect(url_for("login.form"), 303)

    app.register_blueprint(routes)


def next_page() -> str:
    """Where a form leads afterwards, which can only be one of a project's pages or the list of projects."""
    wanted = request.args.get("next", "")
    return wanted if re.fullmatch(r"/projects/\d+(/sheet)?(\?[^\s\x00-\x1f]*)?", wanted) else "/"


def _is_from_elsewhere() -> bool:
    """Browsers say where a request comes from, and a page can't forge that. Another port is elsewhere too."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    return request.origin is not None and request.origin.partition("://")[2] != request.host
