"""Checks of a deployment. Each returns what it found, or raises a sentence that names the fix."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from redis import RedisError

from landfit.errors import ImageError, LandfitError
from landfit.images import image_size
from landloop.errors import StudioError
from landloop.jobs.manifests import QueueName
from landloop.jobs.queues import RedisQueue
from landloop.ledger import ProjectLedger
from landloop.settings import allowed_hosts
from landloop.studio.client import Json, Studio, answers
from landloop.studio.downloads import download
from landloop.studio.results import read_task
from landloop.studio.setup import check_config
from landloop.workspace import Workspace

WEBHOOK_SECONDS = 5
LEAST_ROOM = 200 * 2**20
RECONNECT = "run `landloop connect`"


class Finding(NamedTuple):
    check: str
    passed: bool
    detail: str


def examine(workspace: Workspace, project: int | None = None) -> Iterator[Finding]:
    """Check the servers, and then one project or all. A check is left out if one that it needs has failed."""
    servers = _Servers(workspace)
    yield _try("Disk", servers.disk)
    yield (backend := _try("Backend", servers.backend))
    yield (redis := _try("Redis", servers.redis))
    if redis.passed and (backend.passed or servers.redis_url):
        yield _try("Worker", servers.worker)
    for name, check in (("Label Studio", servers.studio), ("Token", servers.token)):
        yield (finding := _try(name, check))
        if not finding.passed:
            return

    for each in [project] if project else workspace.ledger.project_ids() or [0]:
        checks = _Project(workspace, each)
        yield (found := _try("Project", checks.exists))
        if not found.passed:
            continue
        yield _try("Config", checks.config)
        yield _try("Image", checks.image)
        yield (guards := _try("Address guards", checks.guards))
        if guards.passed and backend.passed:
            yield _try("Predictions", checks.predictions)
            yield _try("Webhook", checks.webhook)
            yield _try("Work", checks.work)


def _try(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except LandfitError as error:
        return Finding(name, False, str(error))


class _Servers:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.redis_url = os.environ.get("REDIS_URL") or workspace.access.redis_url

    def disk(self) -> str:
        root = self._workspace.root
        room = min(shutil.disk_usage(folder).free for folder in (root, self._workspace.store.root))
        if room < LEAST_ROOM:
            raise LandfitError(
                f"Only {room >> 20} MB are free for {root}; make room, or lower LANDLOOP_CACHE_GB."
            )
        return f"{room / 2**30:,.1f} GB free"

    def backend(self) -> str:
        if self._workspace.ledger.workers() is None:
            raise LandfitError("No server is using this workspace; start `landloop up` or `landloop serve`.")
        return "running"

    def redis(self) -> str:
        if not self.redis_url:
            return "REDIS_URL is not set here. A server without it runs jobs on a thread of its own."
        try:
            RedisQueue(self._workspace.store, self.redis_url).workers()
        except RedisError as error:
            raise LandfitError(f"It can't be used ({error}); start it, or correct REDIS_URL.") from None
        return "answers"

    def worker(self) -> str:
        workspace = self._workspace
        listening = RedisQueue(workspace.store, self.redis_url).workers() if self.redis_url else None
        if not (count := workspace.ledger.workers() if listening is None else listening):
            raise LandfitError(
                "None is listening; start `landloop worker` with the server's REDIS_URL and its store."
            )
        return f"{count} listening"

    def studio(self) -> str:
        if not answers(url := self._workspace.studio().url):
            fix = (
                "run `landloop up`"
                if self._workspace.has_own_studio
                else "start it, or correct LABEL_STUDIO_URL"
            )
            raise LandfitError(f"Nothing answers at {url}; {fix}.")
        return url

    def token(self) -> str:
        return f"of {self._workspace.studio().call('GET', '/api/current-user/whoami')['email']}"


class _Project:
    def __init__(self, workspace: Workspace, project: int) -> None:
        self._workspace = workspace
        self._studio: Studio = workspace.studio()
        self._id = project

    @cached_property
    def _ledger(self) -> ProjectLedger:
        return self._workspace.ledger.of(self._id)

    @cached_property
    def _settings(self) -> Json:
        fields = "id,title,label_config,created_at,sampling,model_version,show_collab_predictions"
        found: Json | None = self._studio.find("GET", f"/api/projects/{self._ledger.id}/", include=fields)
        if found is None or self._ledger.project.settings.created_at not in ("", found["created_at"]):
            raise LandfitError(
                f"This Label Studio does not have the workspace's project {self._id}; "
                "correct LABEL_STUDIO_URL, or restore its data."
            )
        return found

    @cached_property
    def _backend(self) -> Json:
        """Listing a project's backends makes Label Studio call each."""
        backends: list[Json] = self._studio.call("GET", "/api/ml/", project=self._id)
        if not backends:
            raise LandfitError(f"The project has no ML backend; {RECONNECT}.")
        return min(backends, key=lambda backend: backend["id"])

    @cached_property
    def _webhook(self) -> Json | None:
        hooks = self._studio.call("GET", "/api/webhooks/", project=self._id)
        return next(
            (hook for hook in hooks if hook["url"] == f"{self._backend['url'].rstrip('/')}/webhook"), None
        )

    def exists(self) -> str:
        return f"{self._id}, {self._settings['title']}"

    def config(self) -> str:
        check_config(self._settings, self._ledger.project.scheme)
        return f"matches the scheme {self._ledger.project.scheme.name}"

    def image(self) -> str:
        for found in self._studio.page(self._id, size=1).tasks:
            task = read_task(found, self._ledger.project)
            try:
                width, height = image_size(download(self._studio, task.id, task.address, allowed_hosts()))
            except ImageError as error:
                raise LandfitError(
                    f"Task {task.id}: {error} Check its address, and the project's storage settings."
                ) from None
            return f"task {task.id}'s downloads, at {width} by {height} pixels"
        return "there is no task to try yet"

    def guards(self) -> str:
        """Saving an address as it is changes nothing, but puts it to the guard."""
        saved = [("ML_BLOCK_LOCAL_IP", f"/api/ml/{self._backend['id']}", self._backend)]
        if self._webhook:
            saved.append(("SSRF_PROTECTION_ENABLED", f"/api/webhooks/{self._webhook['id']}/", self._webhook))
        blocking = []
        for setting, route, holder in saved:
            try:
                self._studio.call("PATCH", route, {"url": holder["url"], "project": self._id})
            except StudioError as error:  # Any other refusal is for the next checks to explain.
                blocking += [f"{setting}=false"] * (error.status == 403)
        if blocking:
            fix = "run `landloop up` again" if self._workspace.has_own_studio else ""
            fix = fix or f"restart it with {' and '.join(blocking)}"
            raise LandfitError(f"Label Studio refuses to call {self._backend['url']}; {fix}.")
        return "let Label Studio call the backend"

    def predictions(self) -> str:
        backend, settings = self._backend, self._settings
        if backend["state"] == "DI":
            raise LandfitError(
                f"Label Studio can't reach {backend['url']}; {RECONNECT} with the address by which it "
                "knows the backend as --backend-url."
            )
        if backend["state"] != "CO":
            raise LandfitError(f"The backend refuses Label Studio ({backend['error_message']}); {RECONNECT}.")
        if settings["model_version"] != backend["title"] or not settings["show_collab_predictions"]:
            raise LandfitError(
                f"The project does not show live predictions, so tasks open empty; {RECONNECT}."
            )
        if settings["sampling"] != "Uncertainty sampling":
            raise LandfitError(f"The queue is not ordered by score, so refits come back late; {RECONNECT}.")
        return f"live, from {backend['url']}"

    def webhook(self) -> str:
        """Saving the project's title as it is sends a real event."""
        if not (self._webhook and self._webhook["is_active"]):
            raise LandfitError(f"The project has none that is active, so reviews are read late; {RECONNECT}.")
        webhook_probe, deadline = self._workspace.webhook_probe, time.monotonic() + WEBHOOK_SECONDS
        webhook_probe.parent.mkdir(exist_ok=True)
        webhook_probe.touch()
        self._studio.call("PATCH", f"/api/projects/{self._id}/", {"title": self._settings["title"]})
        while webhook_probe.exists():
            if time.monotonic() > deadline:
                raise LandfitError(f"An event did not arrive, so reviews are read late; {RECONNECT}.")
            time.sleep(0.05)
        return "an event arrived"

    def work(self) -> str:
        problems = [f"{activity}: {message}" for activity, message in self._ledger.problems().items()]
        problems += [
            f"{queue_name}: {job.reason}"
            for queue_name in QueueName
            for job in self._ledger.jobs.failures(queue_name)[:1]
        ]
        if problems:
            raise LandfitError(f"{problems[0]} See `landloop status`.")
        return "nothing is held up"
