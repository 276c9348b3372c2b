"""One login: people are who they are in Label Studio.

Browsers send a host's cookies to all its ports. Where we share a host with Label Studio its session tells us
who is there, and elsewhere our form passes their credentials on to it. Either way they get a session of
ours, which asks nothing more of Label Studio.
"""

import re
import time
from contextlib import suppress
from urllib.parse import urlsplit

from flask import (
    Blueprint,
    Response,
    abort,
    after_this_request,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue

from landfit.errors import LandfitError
from landloop.errors import StudioError
from landloop.service import Service
from landloop.sheet.storage import Sheets
from landloop.studio.accounts import SESSION_COOKIE, Account, StudioSession, log_in, members, owner_of
from landloop.web.limits import RateLimiter
from landloop.web.sessions import SESSION_SECONDS, Sessions
from landloop.workspace import BACKEND_USER

REVIEW_SECONDS = 60.0
"""Someone who is removed in Label Studio keeps their session for up to this long."""


def signed_in() -> Account:
    """The Label Studio account behind this request. A script has none, and is refused."""
    account: Account | None = g.get("account")
    return account or abort(403, "This needs a person's Label Studio account; log in with one.")


def next_page() -> str:
    """Where a form leads afterwards, which can only be one of a project's pages or the list of projects."""
    wanted = request.args.get("next", "")
    return wanted if re.fullmatch(r"/projects/\d+(/sheet|/edit)?(\?[^\s\x00-\x1f]*)?", wanted) else "/"


class Login:
    def __init__(self, service: Service) -> None:
        self._workspace, self._studio = service.workspace, service.studio
        self._sessions = Sessions(service.workspace)
        self._guesses = RateLimiter()
        self._review_at = time.monotonic() + REVIEW_SECONDS

    def routes(self) -> Blueprint:
        routes = Blueprint("login", __name__)
        routes.get("/login")(self.form)
        routes.post("/login")(self.enter)
        routes.post("/logout")(self.leave)
        return routes

    def recognise(self) -> bool:
        """Whether a member has sent this request. If so, `signed_in` names them."""
        with suppress(LandfitError):  # The form says why not.
            self._recognise()
        return "account" in g

    def review_members(self, _: object) -> bool:
        """A periodic task. While Label Studio does not say who its members are, everyone goes on."""
        if time.monotonic() >= self._review_at:
            self._review_at = time.monotonic() + REVIEW_SECONDS
            with suppress(StudioError):
                self._sessions.prune(lambda: members(self._studio))
        return False

    def form(self) -> ResponseReturnValue:
        try:
            self._recognise()
        except LandfitError as error:
            return self._form(str(error))
        return redirect(next_page(), 303) if "account" in g else self._form()

    def enter(self) -> ResponseReturnValue:
        email, password = request.form.get("email", "").strip(), request.form.get("password", "")
        if email == BACKEND_USER:
            return self._form("That login is for scripts. Use your own Label Studio account."), 401
        try:
            theirs = log_in(self._studio, email, password)
            # By account too: behind a proxy everyone has one address.
            if not self._guesses.admit(f"{request.remote_addr} {email.lower()}", password, bool(theirs)):
                return self._form("Too many wrong passwords were tried; try again in a minute."), 429
            if not (theirs and (account := self._member(theirs))):
                return self._form("Label Studio has no account with that email and password."), 401
        except LandfitError as error:
            return self._form(str(error)), 502 if isinstance(error, StudioError) else 403
        self._sessions.end(self._token)
        shared = _host_of(self._studio_page) == _host_of(request.url)
        if shared:  # Then Label Studio need not ask either.
            self._set_cookie(SESSION_COOKIE, theirs.cookie, SESSION_SECONDS)
        self._start(account, theirs.login if shared else "", lasting=True)
        return redirect(next_page(), 303)

    def leave(self) -> ResponseReturnValue:
        """Out of Label Studio too, or its session would let the next person in."""
        session, theirs = self._sessions.find(self._token), _studio_session()
        self._sessions.end(self._token)
        self._set_cookie(self._sessions.cookie, "", 0)
        if session:  # Their page can no longer give back its tasks.
            for project in self._workspace.ledger.project_ids():
                Sheets(self._workspace.ledger.of(project)).release(session.account.id)
        if theirs and theirs.user:
            self._sessions.bar(theirs.login)
            if session is None or session.account.id == theirs.user:
                self._set_cookie(SESSION_COOKIE, "", 0)
        return redirect(url_for("login.form"), 303)

    def _recognise(self) -> None:
        session, theirs = self._sessions.find(self._token), _studio_session()
        if session and session.login and theirs and theirs.user != session.account.id:
            self._sessions.end(self._token)  # They logged out there, and someone else may have logged in.
        elif session:
            g.account = session.account
            return
        if not theirs or not theirs.user or self._sessions.is_barred(theirs.login):
            return
        if account := self._member(theirs):
            self._start(account, theirs.login, lasting=theirs.lasting)

    def _member(self, theirs: StudioSession) -> Account | None:
        account = owner_of(self._studio, theirs)
        if account and account not in members(self._studio):
            raise LandfitError("That account is not a member of the organisation whose projects these are.")
        return account

    def _start(self, account: Account, login: str, *, lasting: bool) -> None:
        g.account = account
        token = self._sessions.start(account, login)
        self._set_cookie(self._sessions.cookie, token, SESSION_SECONDS if lasting else None)

    def _set_cookie(self, name: str, value: str, seconds: int | None) -> None:
        """With no `seconds`, it lasts until the browser is closed."""
        secure = f"{self._workspace.access.backend_page}/".startswith(f"https://{request.host}/")
        secure &= name != SESSION_COOKIE or self._studio_page.startswith("https:")

        @after_this_request
        def add(response: Response) -> Response:
            response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="Lax")
            return response

    def _form(self, problem: str = "") -> str:
        email = request.form.get("email", "")
        own = self._workspace.has_own_studio
        return render_template("login.html", problem=problem, email=email, studio=self._studio_page, own=own)

    @property
    def _token(self) -> str:
        return request.cookies.get(self._sessions.cookie, "")

    @property
    def _studio_page(self) -> str:
        access = self._workspace.access
        return access.studio_page or access.studio_url


def _studio_session() -> StudioSession | None:
    return StudioSession.read(request.cookies.get(SESSION_COOKIE, ""))


def _host_of(address: str) -> str | None:
    return urlsplit(address).hostname
