"""Logging in to our pages as a user of a real Label Studio."""

import socket
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from landloop.studio.accounts import log_in as log_in_there
from landloop.studio.client import Studio
from landloop.web.app import create_app
from landloop.web.login import Login
from landloop.web.sessions import SESSION_SECONDS
from support.annotator import PASSWORD, sign_up
from support.desk import Desk, text_of
from support.editor import Editor, chromium
from support.websites import website

ANN, BOB = "ann@landloop.test", "bob@landloop.test"
PAGE = {"Accept": "text/html"}


@pytest.fixture(scope="module", autouse=True)
def people(studio):
    for email in (ANN, BOB):
        sign_up(studio, email)


@pytest.fixture
def desk(tmp_path, faces, studio_home, monkeypatch):
    """Its Label Studio is at 127.0.0.1, and Flask's test client takes us to be at localhost."""
    desk = Desk(tmp_path, faces)
    desk.service.studio = studio_home.studio()
    desk.workspace.remember(studio_url=studio_home.access.studio_url)
    monkeypatch.setattr("landloop.web.login.REVIEW_SECONDS", 0)
    return desk


def visitor(desk, *cookies):
    """A browser, and a server that has just started."""
    client = create_app(desk.service).test_client()
    for name, value in cookies:
        client.set_cookie(name, value)
    return client


def cookies_of(client):
    return [(cookie.key, cookie.value) for cookie in client._cookies.values()]


def log_in(client, email=ANN, password=PASSWORD, address="/login"):
    return client.post(address, data={"email": email, "password": password})


def who(client):
    page = client.get("/")
    return (
        next(word for word in text_of(page.text).split() if "@" in word) if page.status_code == 200 else None
    )


def studio_cookie(desk, email=ANN):
    """What a browser holds that has logged in to Label Studio."""
    return "sessionid", log_in_there(desk.service.studio, email, PASSWORD).cookie


def test_on_another_host_the_form_takes_label_studios_credentials(desk):
    client = visitor(desk)
    form = client.get("/projects/1/sheet?size=4", headers=PAGE).location
    for email, password in ((ANN, "wröng"), ("no address", PASSWORD), ("landloop", desk.workspace.password)):
        assert log_in(client, email, password, form).status_code == 401
    entered = log_in(client, f" {ANN.upper()} ", address=form)
    assert entered.location == "/projects/1/sheet?size=4" and who(client) == ANN
    (cookie,) = entered.headers.getlist("Set-Cookie")
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie and "Secure" not in cookie
    for elsewhere in ("//example.invalid", "https://example.invalid/projects/1", "/%5Cexample"):
        assert client.get(f"/login?next={elsewhere}").location == "/"

    desk.workspace.remember(backend_page="https://localhost")
    assert "Secure" in log_in(client).headers["Set-Cookie"]


@pytest.mark.parametrize("by_form", [True, False])
def test_no_copy_of_the_cookies_works_after_logging_out_and_other_browsers_go_on(desk, by_form):
    client, other = (
        visitor(desk, *[] if by_form else [studio_cookie(desk)]),
        visitor(desk, studio_cookie(desk)),
    )
    if by_form:
        log_in(client)
    assert who(client) == who(other) == ANN
    copied = cookies_of(client)
    copies = [visitor(desk, *copied), *(visitor(desk, cookie) for cookie in copied)]
    assert {who(copy) for copy in copies} == {ANN}

    client.post("/logout")
    assert not cookies_of(client)
    assert {who(each) for each in (client, *copies, visitor(desk, *copied))} == {None}
    assert who(other) == who(visitor(desk, studio_cookie(desk))) == ANN


def test_a_cookie_that_label_studio_did_not_sign_lets_nobody_in(desk):
    name, value = studio_cookie(desk)
    assert who(visitor(desk, (name, value[:-4] + "AAAA"))) is None


def test_a_session_lasts_two_weeks(desk, monkeypatch):
    client = visitor(desk)
    assert f"Max-Age={SESSION_SECONDS}" in log_in(client).headers["Set-Cookie"]
    monkeypatch.setattr("landloop.web.sessions.SESSION_SECONDS", 0)
    assert who(client) is None


@contextmanager
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield Studio(f"http://127.0.0.1:{bound.getsockname()[1]}", "token")


@pytest.mark.parametrize(
    ("trouble", "words"), [("down", "be reached"), ("failing", "with 404"), ("token", "refused the token")]
)
def test_those_who_are_in_go_on_through_trouble_and_a_restart_and_the_others_hear_why(desk, trouble, words):
    theirs = studio_cookie(desk)
    client = visitor(desk, theirs)
    assert who(client) == ANN
    with closed_port() as down, website({}) as failing:
        desk.service.studio = {
            "down": down,
            "failing": Studio(f"http://{failing.host}", "token"),
            "token": Studio(desk.service.studio.url, "revoked"),
        }[trouble]
        Login(desk.service).review_members(desk.ledger)
        restarted = visitor(desk, *cookies_of(client))
        assert who(restarted) == ANN
        desk.add()
        assert "data-task" in restarted.post("/projects/1/sheets", json={"tab_id": "a"}).text

        assert words in visitor(desk, theirs).get("/", headers=PAGE, follow_redirects=True).text
        refused = log_in(visitor(desk))
        assert refused.status_code == 502 and words in refused.text
        restarted.post("/logout")
        assert who(client) is None


def test_someone_who_is_removed_from_the_organisation_is_put_out_and_kept_out(desk, studio):
    leaver = "leaver@landloop.test"
    user = sign_up(studio, leaver).call("GET", "/api/current-user/whoami")
    theirs = studio_cookie(desk, leaver)
    client, colleague = visitor(desk, theirs), visitor(desk, studio_cookie(desk))
    assert (who(client), who(colleague)) == (leaver, ANN)

    studio.call("DELETE", f"/api/organizations/{user['active_organization']}/memberships/{user['id']}/")
    Login(desk.service).review_members(desk.ledger)
    assert (who(client), who(colleague), who(visitor(desk, theirs))) == (None, ANN, None)
    refused = log_in(visitor(desk), leaver)
    assert refused.status_code == 403 and "not a member" in refused.text


def test_guessing_one_accounts_password_stops_nobody_else(desk, monkeypatch):
    client = visitor(desk)
    monkeypatch.setattr("landloop.web.limits.MOST_GUESSES", 2)
    assert [log_in(client, ANN, each).status_code for each in ("a", "b", PASSWORD)] == [401, 401, 429]
    assert log_in(client, BOB).status_code == 303


def test_on_one_host_a_browser_logs_in_and_out_of_both_at_once(new_project, studio):
    project = new_project(new=1)
    sheet = f"{project.workspace.access.backend_page}/projects/{project.id}/sheet"
    with chromium() as browser:
        page = Editor(browser, studio.url, ANN, PASSWORD, None).page

        def user_of_label_studio():
            return page.request.get("/api/current-user/whoami").json().get("email")

        page.goto(sheet)
        expect(page.locator("#account")).to_have_text(ANN)
        page.locator(".cell").wait_for()
        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Email")).to_be_visible()
        assert user_of_label_studio() is None

        page.goto(sheet)
        page.get_by_label("Email").fill(BOB)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("#account")).to_have_text(BOB)
        assert page.url == sheet and user_of_label_studio() == BOB

        page.locator(".cell").wait_for()
        page.wait_for_timeout(400)
        anns = log_in_there(studio, ANN, PASSWORD).cookie  # As if in another tab.
        page.context.add_cookies([{"name": "sessionid", "value": anns, "url": studio.url}])
        page.keyboard.press("Enter")
        expect(page.locator("#problem")).to_contain_text("someone else")
        page.reload()
        expect(page.locator("#account")).to_have_text(ANN)

        page.request.get("/logout")
        page.reload()
        expect(page.get_by_label("Email")).to_be_visible()
