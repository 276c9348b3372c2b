"""Creating a project, or taking on an existing one."""

import logging
import os
from contextlib import suppress

from landfit.errors import LandfitError
from landfit.models import Model, load_model
from landfit.records import Scheme
from landfit.schemes import BUILT_IN
from landloop.errors import ConfigError, StudioError
from landloop.intake.options import ProjectOptions
from landloop.intake.starting import add_annotated, set_start_model
from landloop.ledger import ProjectLedger, ProjectSettings
from landloop.reports.probes import probe_studio
from landloop.studio.client import Json
from landloop.studio.config import NOTE, image_field, is_generated, label_config, read_layout
from landloop.studio.importing import import_tasks
from landloop.studio.setup import attach, check_config, create_project
from landloop.studio.sync import Sync
from landloop.workspace import Workspace

log = logging.getLogger(__name__)


def open_project(
    sync: Sync, project: int | None, title: str, options: ProjectOptions, backend_url: str
) -> ProjectLedger:
    """The project of that id, or the workspace's only one, or a new one; attached, and as the user asks."""
    workspace = sync.workspace
    project = project or _default_project(sync, title, options)
    known = workspace.ledger.find(project)
    for fault in probe_studio(workspace, sync.studio, [known.project]) if known else ():
        if fault.project:
            raise LandfitError(fault.message)
    known = known and sync.catch_up(known)  # While the scheme is still the one that annotators used.
    with workspace.lock(f"project-{project}"):
        found, scheme = _configured(sync, sync.studio.project(project), known, options)
        before = known.project.settings if known else ProjectSettings()
        method = options.method or (options.start_model.method if options.start_model else None)
        changes = {"method": method, "second_look": options.second_look, "pretrained": options.pretrained}
        changes = {name: value for name, value in changes.items() if value is not None}
        settings = before.model_copy(update=changes | {"removed": False})
        dataset = options.dataset(scheme)
        ledger = workspace.ledger.save_project(
            project, found["title"], scheme, found["label_config"], settings
        )
    if not settings.pretrained:
        log.info("This project trains and fits without the pretrained network; --pretrained turns it on.")
    if (settings.method, settings.pretrained) != (
        before.method,
        before.pretrained,
    ) and ledger.models.generation():
        ledger.models.request_training()
    if dataset is not None:
        add_annotated(workspace, ledger, dataset, str(options.annotated and options.annotated.resolve()))
    if options.start_model:
        set_start_model(workspace, ledger, options.start_model)
    elif (
        dataset is None
        and options.starter
        and not ledger.models.generation()
        and (starter := _starter(scheme, settings.pretrained))
    ):
        set_start_model(workspace, ledger, starter)
    attach_backend(sync, found, backend_url)
    return sync.read_project(ledger)


def attach_backend(sync: Sync, found: Json, backend_url: str) -> None:
    access = sync.workspace.access
    is_our_server = backend_url == access.backend_url and bool(access.backend_page)
    site = access.backend_page if backend_url == access.backend_url else backend_url
    page = site and f"{site}/projects/{found['id']}"
    attach(sync.studio, found, backend_url, sync.workspace.password, page, payload=not is_our_server)


def backend_address(workspace: Workspace) -> str:
    """Where Label Studio reaches the backend."""
    return os.environ.get("LANDLOOP_BACKEND_URL") or workspace.access.backend_url or "http://127.0.0.1:9090"


def _starter(scheme: Scheme, pretrained: bool) -> Model | None:
    with suppress(LandfitError):
        if (
            scheme.name in BUILT_IN
            and (model := load_model(scheme.name, pretrained=pretrained)).scheme.points == scheme.points
        ):
            return model
    return None


def _default_project(sync: Sync, title: str, options: ProjectOptions) -> int:
    whole, own = sync.workspace.ledger, sync.workspace.has_own_studio
    known = whole.project_ids()
    if known and not (title and own):
        return whole.of().id
    if own:  # `up` made the first of its own Label Studio's, unless that has been deleted since.
        gone = {fault.project for fault in probe_studio(sync.workspace, sync.studio, whole.projects())}
        for project in sorted(set(known) - gone):
            return project
        for found in sync.studio.call("GET", "/api/projects/", ordering="id")["results"]:
            if not whole.find(found["id"]):  # The ledger may have been lost.
                return int(found["id"])
    return new_project(sync, title, options.scheme_of_new_project, options)


def new_project(sync: Sync, title: str, scheme: Scheme, options: ProjectOptions, field: str = "image") -> int:
    config = label_config(scheme, several=options.several, vectors=options.vectors, field=field)
    # A Label Studio that was reset counts from 1 again, and we may keep an old project's work under that id.
    while sync.workspace.ledger.find((found := create_project(sync.studio, title, config))["id"]):
        sync.studio.call("DELETE", f"/api/projects/{found['id']}/")
    settings = ProjectSettings(created_at=found["created_at"])
    return sync.workspace.ledger.save_project(found["id"], found["title"], scheme, config, settings).id


def copy_project(sync: Sync, source: int, title: str, options: ProjectOptions) -> int:
    """A new project with another's tasks, and none of its annotations."""
    field = image_field(sync.studio.project(source)["label_config"])
    project = new_project(sync, title, options.scheme_of_new_project, options, field)
    for page in sync.studio.pages(source):
        tasks = {task["id"]: {"data": _copied(task["data"], field)} for task in page.tasks}
        import_tasks(sync.studio, project, tasks)
    return project


def _copied(data: Json, field: str) -> Json:
    """Label Studio may keep an uploaded image's address under no field's name."""
    return {field if name == "$undefined$" else name: value for name, value in data.items() if name != NOTE}


def _replace_config(sync: Sync, project: int, config: str) -> Json:
    try:
        found: Json = sync.studio.call("PATCH", f"/api/projects/{project}/", {"label_config": config})
    except StudioError as error:
        if error.status != 400 or "annotation" not in str(error):
            raise
        raise ConfigError(
            f"Project {project} has annotations or drafts of another kind, so Label Studio keeps its config. "
            f"To annotate its images in a new project, replace --project {project} with "
            f"--create TITLE --tasks-of {project}."
        ) from None
    return found


def _configured(
    sync: Sync, found: Json, known: ProjectLedger | None, options: ProjectOptions
) -> tuple[Json, Scheme]:
    """The project and its scheme. Its config is replaced on request, or where that can lose nothing."""
    config: str = found["label_config"]
    scheme = options.stated_scheme or (known.project.scheme if known else None)
    several, vectors, replace = (
        options.several,
        options.vectors,
        options.replace_config or "<Image" not in config,
    )
    if known and scheme and not replace:
        layout = read_layout(config)
        untouched = is_generated(config, known.project.scheme)
        replace = untouched and set(known.project.scheme.points) <= set(scheme.points)
        several, vectors = several or layout.several, vectors or layout.tags.vectors
    if replace:
        scheme = scheme or options.scheme_of_new_project
        wanted = label_config(scheme, several=several, vectors=vectors, field=image_field(config))
        if wanted.strip() != config.strip():
            found = _replace_config(sync, found["id"], wanted)
    try:
        layout = read_layout(found["label_config"])
    except ConfigError as error:
        raise ConfigError(f"{str(error)[:-1]}; pass --scheme and --replace-config to get one.") from None
    scheme = scheme or layout.scheme()
    check_config(found, scheme)
    if (several and not layout.several) or (vectors and not layout.tags.vectors):
        raise ConfigError(
            f"Project {found['id']} has a config of its own; pass --replace-config to change it."
        )
    if not layout.can_reject:
        log.warning("The labelling config has no way to reject a fit; --replace-config adds one.")
    return found, scheme
