"""Label Studio's users: whose a session is, whether a password is right, and who is a member."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.cookies import SimpleCookie
from typing import NamedTuple

import httpx

from landloop.errors import StudioError
from landloop.studio.client import LOGIN, Studio

SESSION_COOKIE = "sessionid"
PATIENCE_SECONDS = 15.0
"""Someone is waiting for a page."""
_SIGNED = re.compile(r"(?P<compressed>\.?)(?P<payload>[\w-]+):\w+:[\w-]+", re.ASCII)
_LARGEST_SESSION_BYTES = 4096


class Account(NamedTuple):
    """A user of Label Studio."""

    id: int
    name: str
    """Their email address."""


class StudioSession(NamedTuple):
    """What Label Studio's cookie says of itself. It proves nothing until Label Studio has accepted it."""

    cookie: str
    user: int
    """0 when nobody is logged in."""
    login: str
    """The same from logging in to logging out, though the cookie changes with every request."""
    lasting: bool
    """It outlives the browser."""

    @classmethod
    def read(cls, cookie: str) -> "StudioSession | None":
        """None for anything but Django's signed session, which is JSON in base64, a time and a signature."""
        if (parts := _SIGNED.fullmatch(cookie)) is None:
            return None
        with suppress(ValueError, TypeError, KeyError, RecursionError, zlib.error):
            text = base64.urlsafe_b64decode(parts["payload"] + "==")
            if parts["compressed"]:
                text = zlib.decompressobj().decompress(text, _LARGEST_SESSION_BYTES)
            said = dict(json.loads(text))
            user = int(str(said.get("_auth_user_id", 0)))
            login = json.dumps([user, said["uid"], said.get("last_login")])
            return cls(cookie, user, login, bool(said.get("keep_me_logged_in", True)))
        return None


def members(studio: Studio) -> set[Account]:
    """The people of our token's organisation."""
    users = studio.call("GET", "/api/users/", timeout=PATIENCE_SECONDS)
    # Those who were removed stay in the list, under this name.
    return {Account(user["id"], user["email"]) for user in users if user["email"] != "Deleted"}


def owner_of(studio: Studio, session: StudioSession) -> Account | None:
    """None if Label Studio does not accept the session."""
    with _visiting(studio) as browser:
        reply = browser.get(
            "/api/current-user/whoami", headers={"Cookie": f"{SESSION_COOKIE}={session.cookie}"}
        )
        if reply.status_code == 401:
            return None
        user = reply.raise_for_status().json()
        return Account(user["id"], user["email"])


def log_in(studio: Studio, email: str, password: str) -> StudioSession | None:
    """Fill in Label Studio's form, since its API takes no passwords. None if they don't match."""
    with _visiting(studio) as browser:
        token = _cookie(browser.get(LOGIN).raise_for_status(), "csrftoken")
        reply = browser.post(
            LOGIN,
            data={
                "email": email,
                "password": password,
                "persist_session": "on",
                "csrfmiddlewaretoken": token,
            },
            headers={"Cookie": f"csrftoken={token}", "Referer": studio.url + LOGIN},
        )
        if reply.is_redirect:
            return StudioSession.read(_cookie(reply, SESSION_COOKIE))
        reply.raise_for_status()
        return None


def _cookie(reply: httpx.Response, name: str) -> str:
    """Read by hand: a cookie jar would hold back one that is marked for Label Studio's public address."""
    return SimpleCookie("; ".join(each.split(";")[0] for each in reply.headers.get_list("Set-Cookie")))[
        name
    ].value


@contextmanager
def _visiting(studio: Studio) -> Iterator[httpx.Client]:
    """A client for one person's business, which has neither our token nor anyone else's cookies."""
    try:
        with studio.connect(PATIENCE_SECONDS) as browser:
            yield browser
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        raise StudioError(f"Label Studio answered {error.request.url.path} with {status}.", status) from None
    except httpx.HTTPError as error:
        raise StudioError(f"Label Studio at {studio.url} can't be reached ({error}).") from error
    except (ValueError, KeyError, TypeError):
        raise StudioError(f"{studio.url} does not answer like Label Studio.") from None
