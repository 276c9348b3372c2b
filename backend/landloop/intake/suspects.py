"""Sending an audit's worst annotations to Label Studio, to be mended there."""

from pathlib import Path

from landfit.errors import LandfitError
from landfit.records import Dataset
from landloop.intake.opening import backend_address, new_project, open_project
from landloop.intake.options import ProjectOptions
from landloop.intake.starting import add_annotated
from landloop.intake.tasks import add_images
from landloop.loop.records import Scope
from landloop.loop.states import Remarked, State
from landloop.loop.training import SAMPLE_SIZE
from landloop.studio.sync import Sync
from landloop.workspace import Workspace


def reach_server(folder: Path) -> Sync:
    workspace = Workspace(folder)
    if workspace.ledger.workers() is None:
        raise LandfitError(
            f"No server is running on {folder}; start `landloop up` or `landloop serve` first."
        )
    return Sync(workspace, workspace.studio())


def send_suspects(sync: Sync, title: str, suspects: Dataset, whole: Dataset) -> int:
    """A new project whose tasks hold the suspect shapes and their findings. The other shapes train it."""
    options = ProjectOptions(several=any(len(sample.instances) > 1 for sample in suspects), starter=False)
    project = new_project(sync, title, suspects.scheme, options)
    ledger = open_project(sync, project, title, options, backend_address(sync.workspace))
    add_images(sync, ledger, suspects.samples, annotated=True)
    for task in ledger.tasks.get_all(ledger.tasks.in_state(State.FINISHED)):
        ledger.tasks.apply(task.id, Remarked(task.data["audit_note"]))
    sent = {sample.image for sample in suspects}
    if others := [sample for sample in whole if sample.image not in sent][: SAMPLE_SIZE[Scope.PROJECT]]:
        add_annotated(sync.workspace, ledger, whole.with_samples(others))
    return project
