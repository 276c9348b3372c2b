import re
import socket

import pytest

from landloop.web.app import create_app, serving
from landloop.web.limits import MOST_GUESSES
from support.accounts import sign_in
from support.desk import FIRST


@pytest.mark.parametrize("public", [False, True])
def test_every_route_needs_the_login_but_the_few_that_cannot(desk, public):
    app = create_app(desk.service, public=public)
    answered = {
        rule.rule
        for rule in app.url_map.iter_rules()
        for method in rule.methods & {"GET", "POST"}
        if app.test_client().open(re.sub("<.*?>", "1", rule.rule), method=method).status_code != 401
    }
    protocol = set() if public else {"/setup", "/predict", "/webhook"}
    files = {rule.rule for rule in app.url_map.iter_rules() if rule.rule.endswith("/static/<path:filename>")}
    assert answered == {"/health", "/login", "/logout"} | files | protocol


def test_a_webhook_names_its_project_in_its_payload_or_else_in_a_header(desk, monkeypatch):
    heard = []
    monkeypatch.setattr(desk.service, "nudge", lambda *event: heard.append(event))
    client, basic = create_app(desk.service).test_client(), ("landloop", desk.workspace.password)

    def post(header=None, **body):
        headers = {"Landloop-Project": header} if header else {}
        return client.post("/webhook", json={"action": "A", **body}, headers=headers, auth=basic).status_code

    assert [post("7"), post("7", project={"id": 8}), post(), post("seven")] == [200, 200, 400, 400]
    assert heard == [(7, "A"), (8, "A")]


def test_basic_auth_opens_everything_and_a_session_only_the_pages(desk):
    client = create_app(desk.service, public=True).test_client()
    basic, setup = ("landloop", desk.workspace.password), {"project": "1.0"}
    assert client.get("/", auth=("landloop", "wrong")).headers["WWW-Authenticate"].startswith("Basic")
    assert client.get("/", auth=basic).status_code == 200
    assert client.post("/setup", json=setup, auth=basic).status_code == 200
    sign_in(client, desk.workspace, FIRST)
    assert client.post("/setup", json=setup).status_code == 401


def test_a_script_can_read_and_export_but_gives_no_verdict(desk):
    desk.finish(1)
    client, basic = create_app(desk.service).test_client(), ("landloop", desk.workspace.password)
    with client.post("/projects/1/export", data={"format": "csv"}, auth=basic) as reply:
        assert reply.status_code == 200
    reply = client.post("/projects/1/sheets", json={"tab_id": "a", "reviewer": FIRST}, auth=basic)
    assert reply.status_code == 403 and "Label Studio account" in reply.json["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:8080"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost"}, 303),
        ({"Sec-Fetch-Site": "same-origin"}, 303),
    ],
)
def test_only_our_own_pages_can_act(desk, headers, status):
    desk.finish(1)
    client = create_app(desk.service).test_client()
    sign_in(client, desk.workspace, FIRST)
    reply = client.post("/projects/1/reviewers/1/reopen", headers=headers)
    assert (reply.status_code, bool(desk.checks.count_reopened())) == (status, status == 303)
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


def test_an_oversized_body_is_refused_before_it_is_sent(desk):
    def status(path, length, body=b""):
        with socket.create_connection(listener.getsockname(), timeout=30) as connection:
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
            connection.sendall(f"{head}\r\nContent-Length: {length}\r\n\r\n".encode() + body)
            return int(connection.recv(100).split()[1])

    with socket.create_server(("127.0.0.1", 0)) as listener, serving(desk.service, listener):
        assert status("/login", 10**6) == status("/predict", 10**9) == 413
        assert status("/setup", 10**6, b'{"project": 1}'.ljust(10**6)) == 200


def test_guessing_stops_one_address_for_a_minute_but_an_old_password_stops_nobody(desk, monkeypatch):
    monkeypatch.setenv("LANDLOOP_PASSWORD", "a chosen one")
    app, right = create_app(desk.service), ("landloop", desk.workspace.password)
    guesser, colleague = app.test_client(), sign_in(app.test_client(), desk.workspace, FIRST)
    for _ in range(2 * MOST_GUESSES):
        assert guesser.get("/", auth=("landloop", "old")).status_code == 401
    assert guesser.get("/", auth=right).status_code == 200

    for guess in range(MOST_GUESSES - 1):
        assert guesser.get("/", auth=("landloop", str(guess))).status_code == 401
    assert guesser.get("/", auth=right).status_code == 429
    assert colleague.get("/").status_code == 200
    assert guesser.get("/", auth=right, environ_base={"REMOTE_ADDR": "127.0.0.2"}).status_code == 200
    monkeypatch.setattr("landloop.web.limits.WINDOW_SECONDS", 0)
    assert guesser.get("/", auth=right).status_code == 200


@pytest.mark.parametrize(("chosen", "route"), [("", "/setup"), ("a chosen one", "/projects/1/export")])
def test_guesses_do_not_lock_out_label_studio(desk, monkeypatch, chosen, route):
    monkeypatch.setenv("LANDLOOP_PASSWORD", chosen)
    client = create_app(desk.service, public=True).test_client()
    for guess in map(str, range(2 * MOST_GUESSES)):
        client.post(route, auth=("landloop", guess))
    reply = client.post(
        "/setup", auth=("landloop", desk.workspace.password), json={"project": desk.ledger.id}
    )
    assert reply.status_code == 200
