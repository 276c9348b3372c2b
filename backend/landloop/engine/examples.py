"""From the ledger's labels to the examples that a job trains on."""

import logging
from collections.abc import Iterable
from pathlib import PurePath

from landfit.errors import ImageError
from landloop.engine.predictor import Images
from landloop.jobs.manifests import Example
from landloop.ledger import ProjectLedger
from landloop.loop.records import Label

log = logging.getLogger(__name__)


def examples_of(ledger: ProjectLedger, labels: Iterable[Label], images: Images) -> list[Example]:
    """Those of the labels whose images can be read."""
    examples = []
    for label in labels:
        image, instances = label.image, label.instances
        if task := label.task and ledger.tasks.get(label.task):
            try:
                fetched = images.ensure(ledger, task)
            except ImageError as error:
                log.warning("Task %s does not train: %s", label.task, error)
                continue
            now = label if fetched is task else ledger.labels.get(label.key)  # A new image may move it.
            image, instances = fetched.image, now.instances if now else ()
        name = f"Task {label.task}" if label.task else PurePath(image).name
        examples += [Example(name=name, image=image, instances=instances)] * bool(instances)
    return examples
