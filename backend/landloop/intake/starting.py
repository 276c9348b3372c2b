"""What a project can start from: images that came annotated, and a model."""

import logging
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING

import numpy as np

from landfit.errors import LandfitError
from landfit.fitting.screening import outside_images
from landfit.formats.common.instances import gather
from landfit.records import Dataset, Sample
from landloop.intake.files import is_readable, keep_all
from landloop.ledger import ProjectLedger
from landloop.ledger.models import ModelEntry
from landloop.loop.records import Label, Scope
from landloop.workspace import Workspace

if TYPE_CHECKING:
    from landfit.models import Model

NAMED = 3
"""The most images that a warning names."""

log = logging.getLogger(__name__)


def add_annotated(workspace: Workspace, ledger: ProjectLedger, dataset: Dataset, source: str = "") -> None:
    """Add shapes that train but are not tasks, in place of those that `source` gave before."""
    labels: dict[str, Label] = {}
    copies, unreadable = list[Sample](), list[Sample]()
    samples = gather(dataset.samples, by_fields=False)
    for sample, (file, stored) in zip(samples, keep_all(workspace, samples), strict=True):
        key, shapes = f"file-{file.digest}", tuple(each for each in sample.instances if each.known.any())
        if shapes and key in labels:
            copies.append(sample)
        elif shapes and (ledger.labels.get(key) or is_readable(workspace, stored)):
            person, subset = (sample.fields.get(field, "") for field in ("person", "subset"))
            labels[key] = Label(key, shapes, None, stored, person, subset, sample.fields)
        elif shapes:
            unreadable.append(sample)
    _warn("Annotated images that are copies of others, whose shapes are taken", copies)
    _warn("Annotated images that are missing or can't be read, and so don't train", unreadable)
    if not labels:
        raise LandfitError("The annotated dataset has no readable image with points.")
    shown = [
        (Sample(workspace.store.path(each.image)), shape)
        for each in labels.values()
        for shape in each.instances
    ]
    outside_images(shown, np.array([instance.shape for _, instance in shown]))
    with ledger.db.transaction():  # As one change, so that the first model trains on them all.
        gone = superseded(ledger.labels.sources(), source, labels.keys())
        for label in (*labels.values(), *(Label(key, ()) for key in gone)):
            ledger.labels.save(label)
        ledger.labels.save_source(labels, source)
    log.info("%s of %s annotated images train.", f"{len(labels):,}", f"{len(samples):,}")
    if gone:
        log.warning("%s annotated images that trained before are not among them.", f"{len(gone):,}")


def _warn(what: str, samples: Sequence[Sample]) -> None:
    """One line, however many there are."""
    if samples:
        named = ", ".join(str(each.image) for each in samples[:NAMED])
        log.warning("%s: %s (%s%s)", what, f"{len(samples):,}", named, ", ..." * (len(samples) > NAMED))


def superseded(sources: Mapping[str, Set[str]], source: str, keys: Set[str]) -> set[str]:
    """The labels that a dataset has dropped. It replaces one at its path, or most of which it has."""
    earlier = (had for path, had in sources.items() if path == source or 2 * len(had & keys) > len(had))
    return {key for had in earlier for key in had - keys}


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
