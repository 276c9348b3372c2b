"""Creating a project, or taking on an existing one."""

import logging
import os
from contextlib import suppress

from landfit.errors import LandfitError
from landfit.models import Model, load_model
from landfit.records import Scheme
from landfit.schemes import BUILT_IN
from landloop.errors import ConfigError
from landloop.intake.options import ProjectOptions
from landloop.intake.starting import add_annotated, set_start_model
from landloop.ledger import ProjectLedger, ProjectSettings
from landloop.studio.client import Json
from landloop.studio.config import image_field, is_generated, label_config, read_layout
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
    known = known and sync.catch_up(known)  # While the scheme is still the one that annotators used.
    with workspace.lock(f"project-{project}"):
        found, scheme = _configured(sync, sync.studio.project(project), known, options)
        before = known.project.settings if known else ProjectSettings()
        method = options.method or (options.start_model.method if options.start_model else None)
        changes = {"method": method, "second_look": options.second_look, "pretrained": options.pretrained}
        settings = before.model_copy(
            update={name: value for name, value in changes.items() if value is not None}
        )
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
    page = workspace.access.backend_page if backend_url == workspace.access.backend_url else backend_url
    attach(sync.studio, found, backend_url, workspace.password, page and f"{page}/projects/{project}")
    return sync.read_project(ledger)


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
    if known := sync.workspace.ledger.project_ids():  # `up` made the first of its own Label Studio's.
        return known[0] if title and sync.workspace.has_own_studio else sync.workspace.ledger.of().id
    if sync.workspace.has_own_studio:  # The ledger may have been lost.
        for project in sync.studio.call("GET", "/api/projects/", ordering="id")["results"]:
            return int(project["id"])
    return new_project(sync, title, options.scheme_of_new_project, options)


def new_project(sync: Sync, title: str, scheme: Scheme, options: ProjectOptions) -> int:
    config = label_config(scheme, several=options.several, vectors=options.vectors)
    found = create_project(sync.studio, title, config)
    return sync.workspace.ledger.save_project(
        found["id"], found["title"], scheme, config, ProjectSettings()
    ).id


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
            found = sync.studio.call("PATCH", f"/api/projects/{found['id']}/", {"label_config": wanted})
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
