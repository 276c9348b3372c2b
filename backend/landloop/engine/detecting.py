"""Keeping a project's pretrained detector up with its labels, beside the quick models."""

import logging
import time

from landfit.fitting.pretrained import weights
from landfit.text import counted
from landloop.engine.dispatch import Dispatcher
from landloop.engine.examples import examples_of
from landloop.engine.predictor import Images
from landloop.engine.training import refit_after, training_state
from landloop.jobs.manifests import DetectorManifest, DetectorResult, QueueName
from landloop.jobs.queues import Ending
from landloop.jobs.store import Store
from landloop.ledger import ProjectLedger
from landloop.ledger.models import DETECTOR, ModelEntry
from landloop.loop.records import Scope
from landloop.loop.training import Retrain, plan_detector

WEIGHTS_RETRY_SECONDS = 3600

log = logging.getLogger(__name__)


def uses_detector(ledger: ProjectLedger) -> bool:
    return ledger.project.settings.pretrained and weights.wanted()


def first_detector_due(ledger: ProjectLedger) -> bool:
    """Whether one is yet to train, given the weights. Its job follows that of the project's first model."""
    failed = any(ledger.jobs.failures(queue) for queue in (QueueName.TRAIN, QueueName.DETECTOR))
    wanted = uses_detector(ledger) and ledger.models.detector() is None
    return wanted and training_state(ledger).labels > 0 and not failed


def provide_weights(store: Store) -> bool:
    """Fetch them into the store, where workers find them. False if they can't be had."""
    if not store.has_weights and weights.can_pretrain("Training goes on without them."):
        store.add_weights()
    return store.has_weights


class Detecting:
    def __init__(self, store: Store, dispatcher: Dispatcher, images: Images) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._images = images
        self._fetch_after = 0.0

    def tick(self, ledger: ProjectLedger) -> bool:
        ended = self._dispatcher.collect(ledger, QueueName.DETECTOR, self._record)
        project, detector = ledger.models.newest(Scope.PROJECT), ledger.models.detector()
        if not (uses_detector(ledger) and self._has_weights() and project) or project.outdated:
            return ended
        if detector and not self._store.path(detector.file).exists():
            detector = None
        elif ended and detector:
            self._store.model(detector.file, pretrained=True)  # Now, and not while someone waits for a task.
        retrain = plan_detector(training_state(ledger, QueueName.DETECTOR, detector), ledger.db.now())
        if retrain is None:
            return ended
        # Only labels that the project's model has, since newer ones are yet to test the models.
        version, earlier = project.label_version, detector if retrain is Retrain.QUICK else None
        if detector and version <= detector.label_version:
            return ended
        manifest = DetectorManifest(
            scheme=ledger.project.scheme,
            model=project.file,
            base=earlier.file if earlier else "",
            examples=examples_of(ledger, ledger.labels.sample(up_to=version), self._images),
            label_version=version,
            full_version=earlier.full_version if earlier else version,
        )
        self._dispatcher.submit(ledger, QueueName.DETECTOR, manifest)
        return True

    def _has_weights(self) -> bool:
        if not self._store.has_weights and time.monotonic() >= self._fetch_after:
            self._fetch_after = time.monotonic() + WEIGHTS_RETRY_SECONDS
            provide_weights(self._store)
        return self._store.has_weights

    def _record(self, ledger: ProjectLedger, manifest: DetectorManifest, ending: Ending) -> None:
        project = ledger.models.newest(Scope.PROJECT)
        if not ending.result or project is None or project.outdated:
            return
        file, first = DetectorResult.model_validate(ending.result).model, ledger.models.detector() is None
        labels = len(manifest.examples)
        entry = ModelEntry(
            Scope.PROJECT, file, DETECTOR, labels, manifest.label_version, manifest.full_version
        )
        generation = ledger.models.add_generation(project, entry)
        if not manifest.base:
            refit_after(ledger, first=first)
        version = ledger.models.version(generation)
        log.info(
            "Project %s: the detector of %s learned from %s.", ledger.id, version, counted(labels, "label")
        )
