"""Asking Redis and Label Studio how they are. Each fault's cause and fix are worded here, and only here."""

import json
import time
from collections.abc import Sequence

import httpx
import redis

from landloop.errors import StudioError
from landloop.jobs.queues import REPORT_SECONDS, RedisQueue
from landloop.ledger.ledger import Fault, Part
from landloop.ledger.project import Project
from landloop.reports.health import plain
from landloop.studio.client import Studio
from landloop.workspace import Workspace

PATIENCE_SECONDS = 6
"""A server that takes longer over a trivial request counts as hung."""
PROJECTS_AT_ONCE = 100
"""Label Studio's largest page of projects."""


def probe_queue(workspace: Workspace, url: str) -> tuple[int, list[Fault]]:
    """How many workers are listening, and what is wrong with Redis or with them."""
    queue, own = RedisQueue(workspace.store, url, PATIENCE_SECONDS), url == workspace.access.redis_url
    try:
        queue.check_writable()  # Otherwise the workers can't report, and would get the blame.
        if not (workers := queue.workers(within=3 * REPORT_SECONDS)):
            time.sleep(1.25 * REPORT_SECONDS)  # Redis may have only just come back.
            workers = queue.workers(within=3 * REPORT_SECONDS)
    except redis.RedisError as error:
        cause, fix = _redis_trouble(error)
        name, fix = ("Redis", _own_fix(workspace, "redis")) if own else (f"Redis at {queue.address}", fix)
        return 0, [Fault(Part.REDIS, f"{name} {cause}, so nothing trains or is fitted ahead. {fix}")]
    if workers:
        return workers, []
    fix = _own_fix(workspace, "worker") if own else "Start `landloop worker` with the server's REDIS_URL."
    return 0, [Fault(Part.WORKER, f"No worker is listening, so nothing trains or is fitted ahead. {fix}")]


def _redis_trouble(error: redis.RedisError) -> tuple[str, str]:
    if isinstance(error, redis.AuthenticationError):
        return "refuses the password", "Correct REDIS_URL, and start the server and its workers again."
    if isinstance(error, redis.TimeoutError):
        return f"has not answered for {PATIENCE_SECONDS} seconds", "Restart it; no work is lost."
    if isinstance(error, redis.ConnectionError):
        return "can't be reached", "Start it, or correct REDIS_URL."
    return f"refuses requests ({str(error)[:200].rstrip('.')})", "See its log, and its memory and disk."


def probe_studio(workspace: Workspace, studio: Studio, projects: Sequence[Project]) -> list[Fault]:
    """What is wrong with Label Studio or the token, or else which of these projects it lacks."""
    try:
        with studio.connect(
            PATIENCE_SECONDS
        ) as client:  # First without the token, which must not go in clear.
            reply = client.get("/health")
        to_tls = studio.url.startswith("http:") and reply.headers.get("location", "").startswith("https:")
        if reply.is_server_error or to_tls:
            raise StudioError(reply.reason_phrase, reply.status_code)
        made = _creation_times(studio, [project.id for project in projects])
    except (httpx.HTTPError, StudioError) as error:
        return [_studio_fault(workspace, studio.url, error)]
    return [
        _project_fault(project, replaced=project.id in made)
        for project in projects
        if project.id not in made or project.settings.created_at not in ("", made[project.id])
    ]


def _creation_times(studio: Studio, ids: list[int]) -> dict[int, str]:
    """With no ids it asks all the same, which tries the token."""
    made: dict[int, str] = {}
    for start in range(0, len(ids) or 1, PROJECTS_AT_ONCE):
        asked = {"ids": ",".join(map(str, ids[start:][:PROJECTS_AT_ONCE] or [0])), "include": "id,created_at"}
        params = asked | {"page_size": str(PROJECTS_AT_ONCE)}
        with studio.stream("GET", "/api/projects/", params=params, timeout=PATIENCE_SECONDS) as reply:
            try:
                made |= {each["id"]: each["created_at"] for each in json.loads(reply.read())["results"]}
            except (ValueError, KeyError, TypeError):
                raise StudioError("It is not Label Studio that answers.", reply.status_code) from None
    return made


def _studio_fault(workspace: Workspace, url: str, error: Exception) -> Fault:
    status = error.status if isinstance(error, StudioError) else 0
    reason = error.__cause__ if isinstance(error.__cause__, httpx.HTTPError) else error
    if status == 401:
        kind = "personal access token" if "personal access" in str(error) else "token"
        return Fault(
            Part.TOKEN,
            f"Label Studio refuses the token, so no work is read or saved there. Copy a {kind} from its "
            f"Account & Settings, and run `landloop connect` with that as LABEL_STUDIO_API_KEY, and {url} as "
            "LABEL_STUDIO_URL.",
        )
    if status == 0 and isinstance(reason, StudioError):  # The client itself turned it down, and says why.
        return Fault(Part.STUDIO, str(reason))
    if "CERTIFICATE" in str(reason):
        cause, fix = (
            "has a certificate that is not trusted",
            "Renew it, or name its authority's in SSL_CERT_FILE.",
        )
    elif isinstance(reason, httpx.TimeoutException) and not isinstance(reason, httpx.ConnectTimeout):
        cause, fix = f"has not answered for {PATIENCE_SECONDS} seconds", "If it is not just busy, restart it."
    elif status == 0:
        cause = f"can't be reached ({plain(str(reason)).rstrip('.')})"
        fix = "Start it. If it has moved, run `landloop connect` with its new address as LABEL_STUDIO_URL."
    elif status >= 400:
        cause = f"answers with error {status}"
        fix = "Check LABEL_STUDIO_URL, its log, and that of any proxy in front of it."
    else:
        cause = "redirects elsewhere" if status >= 300 else "does not answer like Label Studio"
        fix = "Run `landloop connect` with its exact address as LABEL_STUDIO_URL."
    fix = _own_fix(workspace, "label-studio") if workspace.has_own_studio else fix
    return Fault(Part.STUDIO, f"Label Studio at {url} {cause}, so no work is read or saved there. {fix}")


def _project_fault(project: Project, *, replaced: bool) -> Fault:
    cause = "its id is now another project's" if replaced else "it was deleted, or the token can't see it"
    return Fault(
        Part.PROJECT,
        f"Label Studio no longer has project {project.id}: {cause}. Its finished work can still be exported. "
        f"Restore it there, or run `landloop remove --project {project.id}`.",
        project.id,
    )


def _own_fix(workspace: Workspace, program: str) -> str:
    """For what `up` starts, and starts again if it stops."""
    return f"If this lasts, see {workspace.root / 'logs' / program}.log, and run `landloop up` again."
