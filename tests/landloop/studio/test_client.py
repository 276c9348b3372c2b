"""What is tried again, and where the token goes."""

import time

import pytest

from landloop.errors import StudioError
from landloop.studio.accounts import log_in
from landloop.studio.annotations import annotate
from landloop.studio.client import Studio
from landloop.studio.identity import PROOF_ROUTE, proof
from support.servers import free_port
from support.websites import website

WHOAMI = "/api/current-user/whoami"


def test_a_read_is_repeated_until_the_trouble_passes(mock):
    mock.refusals[WHOAMI] = [429, 500, 502, 503, 504]
    assert mock.client.call("GET", WHOAMI)["email"] and len(mock.requests) == 6


def test_pauses_double_follow_the_server_and_end_within_seconds(mock, monkeypatch):
    pauses, now = [], time.monotonic()
    monkeypatch.undo()
    monkeypatch.setattr(time, "sleep", pauses.append)
    monkeypatch.setattr(time, "monotonic", lambda: now + sum(pauses))
    for replies, expected in (
        ([502] * 9, [0.25, 0.5, 1, 2]),
        ([("", 429, {"Retry-After": "3"})] * 9, [3]),
        ([("", 503, {"Retry-After": "600"})] * 9, []),
    ):
        pauses.clear()
        mock.refusals[WHOAMI] = replies
        with pytest.raises(StudioError) as failure:
            mock.client.call("GET", WHOAMI)
        assert failure.value.outage and pauses == expected
        with pytest.raises(StudioError):
            mock.client.call("GET", WHOAMI)
        assert pauses == expected, "A server that is known to be down is not waited for again."
        mock.refusals.clear()
        mock.client.call("GET", WHOAMI)


@pytest.mark.parametrize(
    ("method", "status", "tries"),
    [("GET", 403, 1), ("POST", 502, 1), ("POST", 429, 2), ("PATCH", 502, 2), ("DELETE", 429, 1)],
)
def test_only_what_is_safe_and_may_pass_is_repeated(mock, method, status, tries):
    mock.refusals["/anything"] = [status, 400]
    with pytest.raises(StudioError):
        mock.client.call(method, "/anything")
    assert len(mock.requests) == tries


def test_an_annotation_whose_answer_is_lost_is_made_once(mock):
    mock.tasks.append({"total_annotations": 0})
    mock.lost_answers["/annotations/"] = [504]
    annotate(mock.client, 1, {"result": []}, "a name")
    assert len(mock.requests) == 2 and mock.tasks == [{"total_annotations": 1}]


def test_an_access_token_that_ends_early_is_renewed_and_a_personal_one_is_named(mock):
    studio = Studio(mock.url, "a.personal.token")
    studio.check_token()
    mock.access = "second"
    studio.call("POST", "/api/projects/1/import", [{"data": {}}])
    assert len(mock.tasks) == 1 and len(mock.sent("POST", "/refresh")) == 2
    mock.access = ""
    with pytest.raises(StudioError, match="expired or been revoked"):
        studio.check_token()


def test_a_redirect_to_https_is_named_before_the_token_is_sent():
    secure = f"https://127.0.0.1:{free_port()}/studio"
    with website({"/studio/health": f"{secure}/health"}) as plain:
        with pytest.raises(StudioError, match=f"redirects to {secure}; set LABEL_STUDIO_URL"):
            Studio(f"{plain.url}/studio", "hush").check_token()
        assert "hush" not in str(plain.requests)


def test_no_redirect_is_followed_and_an_empty_answer_does_not_pass_for_one():
    with website({}) as elsewhere, website({WHOAMI: elsewhere.url + WHOAMI}) as site:
        with pytest.raises(StudioError, match="redirects"):
            Studio(site.url, "hush").check_token()
        site.pages[WHOAMI] = b""
        with pytest.raises(StudioError, match="does not answer like Label Studio"):
            Studio(site.url, "hush").check_token()
        assert not elsewhere.requests


class Proving(dict):
    """The pages of a server that knows a secret."""

    secret = "shared"

    def get(self, path):
        return proof(self.secret, path.removeprefix(PROOF_ROUTE)).encode() if PROOF_ROUTE in path else b"{}"


@pytest.mark.parametrize("token", ["hush", "hush.hush.hush"])
def test_another_program_on_our_own_port_gets_no_token_and_no_password(token):
    with website(pages := Proving()) as site:
        pages.secret = "another workspace's"
        studio = Studio(site.url, token, "shared")
        for attempt in (studio.check_token, lambda: log_in(studio, "someone@landloop.test", "hush")):
            with pytest.raises(StudioError, match="Another program answers"):
                attempt()
        assert all(path.startswith(PROOF_ROUTE) and "hush" not in str(sent) for path, sent in site.requests)


def test_a_proof_does_not_last(monkeypatch):
    monkeypatch.setattr("landloop.studio.client.PROOF_SECONDS", 0)
    with website(pages := Proving()) as site:
        studio = Studio(site.url, "hush", "shared")
        studio.check_token()
        pages.secret = "another workspace's"
        with pytest.raises(StudioError, match="Another program answers"):
            studio.check_token()
        assert sum("hush" in str(request) for request in site.requests) == 1
