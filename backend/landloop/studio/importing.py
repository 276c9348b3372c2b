"""Importing tasks, each once and with its annotations, whatever becomes of the requests."""

import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

from pydantic_core import to_json

from landloop.errors import StudioError
from landloop.ledger import ProjectLedger
from landloop.studio.annotations import annotate
from landloop.studio.batching import send_in_batches
from landloop.studio.client import RAISE_THE_LIMIT, Json, Studio, ids_above, ids_between
from landloop.studio.retrying import retried

PATIENCE_SECONDS = 35.0
"""Time for Label Studio to restart, or to finish an import that a proxy has given up on."""
_ENDED = (429, 500, 502, 503)
"""After any other failure, such as a proxy's timeout, Label Studio may still be at work on the request."""


class _Task(NamedTuple):
    number: int
    body: Json
    encoded: bytes


def import_tasks(
    studio: Studio,
    project: int,
    tasks: Mapping[int, Json],
    made: Callable[[dict[int, int]], None] = lambda _: None,
) -> None:
    """`tasks` go by any numbers. After each request, `made` is told the id that each number got."""

    def send(batch: list[_Task]) -> None:
        new = dict(zip(_Import(studio, project, batch).run(), batch, strict=True))
        made({task.number: each for each, task in new.items()})
        sent = {each: task.body["annotations"] for each, task in new.items() if "annotations" in task.body}
        if sent:
            _restore_annotations(studio, project, sent)

    encoded = (_Task(number, task, to_json(task)) for number, task in tasks.items())
    if too_large := send_in_batches(studio, encoded, lambda task: len(task.encoded) + 1, send):
        raise StudioError(f"{len(too_large):,} of the tasks are too large to import; {RAISE_THE_LIMIT}.", 413)


def import_again(studio: Studio, ledger: ProjectLedger) -> None:
    """The reviewed tasks that were added after the backup. Their annotations are written back later."""

    def record(ids: dict[int, int]) -> None:
        with ledger.db.transaction():
            for retired, new_id in ids.items():
                ledger.record_return(retired, new_id)

    lost = ledger.tasks.get_all(ledger.tasks.to_import())
    import_tasks(studio, ledger.id, {task.id: {"data": task.data} for task in lost}, record)


class _Import:
    """One request, which Label Studio takes whole or not at all, and would take twice."""

    def __init__(self, studio: Studio, project: int, batch: list[_Task]) -> None:
        self._studio, self._project, self._batch = studio, project, batch
        self._newest_before = studio.newest_task(project)
        self._failure: StudioError

    def run(self) -> list[int]:
        try:
            return self._send()
        except StudioError as error:
            if error.retry_after is None:
                raise
        return retried(self._studio.url, self._recover, seconds=PATIENCE_SECONDS)

    def _send(self) -> list[int]:
        route, bodies = f"/api/projects/{self._project}/import", [task.encoded for task in self._batch]
        try:
            return list(self._studio.post_all(route, bodies, return_task_ids=True)["task_ids"])
        except StudioError as error:
            self._failure = error
            raise

    def _recover(self) -> list[int]:
        if ids := self._arrived():
            return ids
        if self._failure.status not in _ENDED:
            raise self._failure
        return self._send()

    def _arrived(self) -> list[int]:
        """The tasks' ids, if an earlier attempt got through."""
        found: dict[str, list[int]] = {}
        for page in self._studio.pages(self._project, ids_above(self._newest_before)):
            for task in page.tasks:
                found.setdefault(_identity(task), []).append(task["id"])
        ids = [same.pop(0) for task in self._batch if (same := found.get(_identity(task.body)))]
        return ids if len(ids) == len(self._batch) else []


def _identity(task: Json) -> str:
    return json.dumps(task["data"], sort_keys=True)


def _restore_annotations(studio: Studio, project: int, sent: Mapping[int, list[Json]]) -> None:
    """An import that meets a locked SQLite tries again without its annotations, and reports success."""
    for page in studio.pages(project, ids_between(min(sent), max(sent))):
        for bare in (task for task in page.tasks if not task["total_annotations"]):
            for number, annotation in enumerate(sent.get(bare["id"], ())):
                annotate(studio, bare["id"], annotation, f"{bare['id']} {bare['updated_at']} {number}")
