"""What a project can start from: images that came annotated, and a model."""

import logging
from typing import TYPE_CHECKING

from landfit.errors import LandfitError
from landfit.formats.common.instances import gather
from landfit.records import Dataset
from landloop.intake.files import is_readable, keep_all
from landloop.ledger import ProjectLedger
from landloop.ledger.models import ModelEntry
from landloop.loop.records import Label, Scope
from landloop.workspace import Workspace

if TYPE_CHECKING:
    from landfit.models import Model

log = logging.getLogger(__name__)


def add_annotated(workspace: Workspace, ledger: ProjectLedger, dataset: Dataset) -> int:
    """Add shapes that train but are not tasks. Returns how many images had some."""
    labels = []
    samples = gather(dataset.samples, by_fields=False)
    for sample, (file, stored) in zip(samples, keep_all(workspace, samples), strict=True):
        if shapes := tuple(instance for instance in sample.instances if instance.known.any()):
            if ledger.labels.get(f"file-{file.digest}") or is_readable(workspace, stored):
                person, subset = (sample.fields.get(field, "") for field in ("person", "subset"))
                labels.append(
                    Label(f"file-{file.digest}", shapes, None, stored, person, subset, sample.fields)
                )
            else:
                log.warning("The annotated image %s can't be read, so it does not train.", sample.image)
    if not labels:
        raise LandfitError("The annotated dataset has no readable image with points.")
    with ledger.db.transaction():  # As one change, so that the first model trains on them all.
        for label in {label.key: label for label in labels}.values():
            ledger.labels.save(label)
    return len(labels)


def set_start_model(workspace: Workspace, ledger: ProjectLedger, model: "Model") -> None:
    """The model that fits until the project's own is better."""
    if model.scheme.points != ledger.project.scheme.points:
        raise LandfitError(
            f"The model is for the scheme {model.scheme.name} ({len(model.scheme)} points), "
            f"but the project's is {ledger.project.scheme.name} ({len(ledger.project.scheme)} points)."
        )
    file, known = workspace.store.save(model), ledger.models.newest(Scope.START)
    if known and workspace.store.path(known.file).read_bytes() == workspace.store.path(file).read_bytes():
        workspace.store.path(file).unlink()
        return
    ledger.models.add_generation(ModelEntry(Scope.START, file, labels=model.label_count))
    ledger.retry_unfitted()
