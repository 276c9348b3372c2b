"""What someone who can reach the backend, or add a task, can't make it do."""

import re
import socket
import stat
from contextlib import contextmanager

import httpx
import psutil
import pytest
from redis import Redis

from landloop.service import Service
from landloop.web.app import create_app
from landloop.web.limits import PROTOCOL_BYTES
from support.annotator import verdict
from support.servers import wait_for
from support.websites import website

OPEN = {"/health", "/login", "/logout", "/static/1", "/sheet/static/1", "/sheet/editor/static/1"}


@pytest.fixture
def visitor(team):
    with httpx.Client(base_url=team.workspace.access.backend_url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def login(team):
    return "landloop", team.landloop.environment["LANDLOOP_PASSWORD"]


@contextmanager
def memory_cap(pid, megabytes):
    """This much address space beyond what the process has."""
    process = psutil.Process(pid)
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + megabytes * 2**20, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


def test_every_route_but_health_needs_the_login(team, visitor, login, redis_url):
    rules = list(create_app(Service(team.workspace, redis_url)).url_map.iter_rules())
    assert {"/setup", "/predict", "/webhook", "/"} < {rule.rule for rule in rules}
    for rule in rules:
        path = re.sub("<[^>]+>", "1", rule.rule.replace("<id:project>", str(team.id)))
        for method in rule.methods if path not in OPEN else ():
            for wrong in (None, ("landloop", ""), ("landloop", team.workspace.access.backend_password)):
                assert visitor.request(method, path, auth=wrong).status_code == 401, (method, path)
    assert visitor.get("/health").json() == {"status": "UP"}
    assert visitor.get(f"/projects/{team.id}", auth=login).status_code == 200


def test_forged_calls_plant_nothing_delete_nothing_and_redirect_nothing(team, visitor, login, faces):
    annotator = team.annotator()
    done, fresh = (annotator.open(task) for task in annotator.task_ids()[:2])
    done.submit()
    team.wait_for(accepted=1, trained_on=7)
    before = (
        team.ledger.labels.version(),
        team.ledger.tasks.counts().total,
        team.ledger.reviews.of(done.id)[0].serial,
    )

    with website({"/a.jpg": faces.samples[0].image.read_bytes()}) as elsewhere:
        project = {"project": f"{team.id}.1", "hostname": elsewhere.url, "access_token": "theirs"}
        tasks = [{"id": task, "data": {"image": f"{elsewhere.url}/a.jpg"}} for task in (fresh.id, 10**9)]
        rejection = [*done.regions, verdict("reject")]
        events = {
            "ANNOTATION_CREATED": {"annotation": {"id": 10**9, "task": fresh.id, "result": fresh.regions}},
            "ANNOTATION_UPDATED": {
                "annotation": {"id": done.annotation, "task": done.id, "result": rejection}
            },
            "ANNOTATIONS_DELETED": {"annotations": [{"id": done.annotation}]},
            "TASKS_DELETED": {"tasks": [{"id": done.id}]},
            "TASKS_CREATED": {"tasks": tasks},
        }
        assert visitor.post("/setup", json=project | {"schema": "<View/>"}, auth=login).is_success
        for action, body in events.items():
            event = {"action": action, "project": {"id": team.id}, **body}
            assert visitor.post("/webhook", json=event, auth=login).is_success
        real, unreal = visitor.post("/predict", json=project | {"tasks": tasks}, auth=login).json()["results"]
        assert real["result"] and not unreal
        synced = team.ledger.synced_to()
        wait_for(lambda: team.ledger.synced_to() > synced + 1, "a poll")
        assert not elsewhere.requests

    [review] = team.ledger.reviews.of(done.id)
    assert (team.ledger.labels.version(), team.ledger.tasks.counts().total, review.serial) == before
    assert len(annotator.open(done.id).task["annotations"]) == 1 and len(team.ledger.project.scheme) == 68


def test_an_oversized_request_is_refused_from_its_headers(team, visitor):
    with memory_cap(team.server.pid, 100):
        for path, size in (("/predict", PROTOCOL_BYTES + 1), ("/webhook", 2**40), ("/login", 2**20)):
            with socket.create_connection((visitor.base_url.host, visitor.base_url.port), 30) as connection:
                connection.sendall(
                    f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {size}\r\n\r\n".encode()
                )
                assert b" 413 " in connection.recv(100)
        assert visitor.get("/health").is_success


def test_secrets_stay_out_of_logs_redis_the_store_and_exports(team, login, redis_url):
    team.annotator().next().submit()
    team.exported("--include-unreviewed", "--images", "copy")
    told = "".join(team.landloop.run(*command, check=False).stdout for command in (["status"], ["doctor"]))
    redis = Redis.from_url(redis_url)
    redis.config_set("rdbcompression", "no")
    held = [redis.dump(key) or b"" for key in redis.scan_iter()]
    access = team.workspace.root / "workspace.json"
    files = [file for file in team.landloop.folder.rglob("*") if file.is_file() and file != access]
    assert held and any(file.suffix == ".log" for file in files)
    for secret in (team.workspace.access.studio_token, login[1]):
        assert secret not in told and not any(secret.encode() in value for value in held)
        assert not [file for file in files if file.exists() and secret.encode() in file.read_bytes()]
    for private in (team.workspace.root, access, team.workspace.ledger.db.path):
        assert not stat.S_IMODE(private.stat().st_mode) & 0o077
