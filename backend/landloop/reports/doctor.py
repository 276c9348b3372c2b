"""Checks of a deployment. Each returns what it found, or raises a sentence that names the fix."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from landfit.errors import ImageError, LandfitError
from landfit.images import image_size
from landloop.errors import ImageUnavailableError, StudioError
from landloop.ledger import ProjectLedger
from landloop.ledger.ledger import Part
from landloop.reports.health import failed_jobs, faults, holdups, plain
from landloop.reports.probes import probe_queue, probe_studio
from landloop.settings import allowed_hosts
from landloop.studio.client import Json, Studio
from landloop.studio.downloads import download
from landloop.studio.names import key_of, under
from landloop.studio.results import read_task
from landloop.studio.setup import check_config
from landloop.workspace import Workspace

WEBHOOK_SECONDS = 5
RECONNECT = "run `landloop connect`"
_NO_REDIS_HERE = "REDIS_URL is not set here. A server without it runs jobs on a thread of its own."


class Finding(NamedTuple):
    check: str
    passed: bool
    detail: str


def examine(workspace: Workspace, project: int | None = None) -> Iterator[Finding]:
    """Check the servers, and then one project or all. A check is left out if one that it needs has failed.

    A fault that the server tells of comes first, as on its pages. Our own probes try this shell's settings.
    """
    known, redis_url = faults(workspace.ledger), os.environ.get("REDIS_URL") or workspace.access.redis_url
    workers = workspace.ledger.workers() or 0

    def found(part: Part, detail: str, project: int = 0) -> Finding:
        fault = next((each for each in known if (each.part, each.project) == (part, project)), None)
        return Finding(part, not fault, fault.message if fault else detail)

    yield found(Part.DISK, f"{shutil.disk_usage(workspace.root).free / 2**30:,.1f} GB free")
    yield (backend := found(Part.BACKEND, "running"))
    if redis_url and not any(fault.part in (Part.REDIS, Part.WORKER) for fault in known):
        workers, more = probe_queue(workspace, redis_url)
        known += more
    yield (redis := found(Part.REDIS, "answers" if redis_url else _NO_REDIS_HERE))
    if redis.passed and (backend.passed or redis_url):
        yield found(Part.WORKER, f"{workers} listening")

    try:
        studio = workspace.studio()
    except LandfitError as error:
        yield Finding(Part.STUDIO, False, str(error))
        return
    if not any(fault.part in (Part.STUDIO, Part.TOKEN) for fault in known):
        known += probe_studio(workspace, studio, workspace.ledger.projects())
    for part, detail in ((Part.STUDIO, studio.url), (Part.TOKEN, "accepted")):
        yield (finding := found(part, detail))
        if not finding.passed:
            return

    for each in [project] if project else workspace.ledger.project_ids() or [0]:
        checks, listed = _Project(workspace, each), found(Part.PROJECT, "", each)
        yield (finding := _try(Part.PROJECT, checks.exists) if listed.passed else listed)
        if not finding.passed:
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
        return Finding(name, False, plain(str(error)))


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
        if self._ledger.project.settings.removed:
            raise LandfitError(f"Project {self._id} is removed, and kept only to be exported.")
        fields = "id,title,label_config,created_at,sampling,model_version,show_collab_predictions"
        found: Json = self._studio.call("GET", f"/api/projects/{self._ledger.id}/", include=fields)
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
            if (shown := under(self._studio.public_path(), task.address)) != task.address:
                fix = "run `landloop prelabel` on the same images" if key_of(task) else "correct the task"
                raise LandfitError(
                    f"Task {task.id}'s image is at {shown}, but browsers are sent to {task.address}; {fix}."
                )
            try:
                hosts = allowed_hosts(self._workspace.access.settings)  # The server's, not this shell's.
                width, height = image_size(download(self._studio, task.id, task.address, hosts))
            except ImageUnavailableError:  # It names the server, and the address may well be right.
                raise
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
        if problems := holdups(self._ledger) + failed_jobs(self._ledger):
            raise LandfitError(f"{problems[0]} See `landloop status`.")
        return "nothing is held up"
