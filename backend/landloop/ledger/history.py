"""The two append-only tables: the fits that were shown, and what people made of them."""

import json
import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any

from landloop.ledger.project import ProjectTable, size_column, zoom_between, zoomed
from landloop.loop.presence import Submission
from landloop.loop.records import Instances, Prediction, Review, Scope, Size, Verdict

_PREDICTION = ("id", "task", "generation", "label_version", "request")
_REVIEW = ("task", "annotation", "prediction", "reviewer", "made_at", "drags", "seconds", "via", "request")


class _Shapes(ProjectTable):
    """A table of shapes that are read in the pixels of their task's image as it is now."""

    table: str

    def _insert(self, task: int, instances: Instances, size: Size | None, **columns: Any) -> None:
        known = self.db.value("SELECT size FROM tasks WHERE project = ? AND id = ?", self.id, task)
        columns |= self._shape_columns(instances)
        self.db.insert(self.table, project=self.id, task=task, size=size_column(size) or known, **columns)

    def _select(self, condition: str, *values: Any, index: str = "by_task") -> list[sqlite3.Row]:
        return self.db.rows(
            f"""SELECT *, (SELECT size FROM tasks WHERE (project, id) = (own.project, own.task)) AS size_now
            FROM {self.table} AS own INDEXED BY {self.table}_{index} WHERE project = ? AND {condition}""",
            *(self.id, *values),
        )

    def _instances(self, row: sqlite3.Row) -> Instances:
        instances, zoom = super()._instances(row), zoom_between(row["size"], row["size_now"])
        return instances if zoom is None else tuple(zoomed(instance, zoom) for instance in instances)


class Predictions(_Shapes):
    table = "predictions"

    def add(self, prediction: Prediction) -> None:
        plain = {name: getattr(prediction, name) for name in (*_PREDICTION, "scope", "by_hand")}
        self._insert(instances=prediction.instances, size=None, made_at=self.db.now(), **plain)

    def get(self, task: int, prediction: str) -> Prediction | None:
        for row in self._select("task = ? AND id = ? ORDER BY serial DESC LIMIT 1", task, prediction):
            plain: dict[str, Any] = {name: row[name] for name in _PREDICTION} | {
                "by_hand": bool(row["by_hand"])
            }
            return Prediction(instances=self._instances(row), scope=Scope(row["scope"]), **plain)
        return None

    def is_of_another_picture(self, prediction: Prediction) -> bool:
        """Whether its task's picture has been replaced since it was made."""
        sql = """SELECT 1 FROM predictions JOIN reviews USING (project, task) WHERE project = ? AND task = ?
            AND id = ? AND verdict = 'replaced' AND predictions.made_at < recorded_at"""
        return bool(self.db.value(sql, self.id, prediction.task, prediction.id))

    def current(self, task: int) -> Prediction | None:
        """The one that a task opens with."""
        sql = "SELECT prediction FROM tasks WHERE project = ? AND id = ?"
        return self.get(task, self.db.value(sql, self.id, task))


class Reviews(_Shapes):
    table = "reviews"

    def add(self, review: Review, original: Sequence[Any] = (), size: Size | None = None) -> None:
        """`size` is that of the image which its shapes are in, if that is not the task's."""
        self._insert(
            instances=review.instances,
            size=size,
            recorded_at=self.db.now(),
            touched=json.dumps(review.touched),
            original=zlib.compress(json.dumps(original).encode(), 1),
            **{name: getattr(review, name) for name in (*_REVIEW, "verdict", "by_hand", "ticked")},
        )

    def of(self, task: int) -> list[Review]:
        return [self._review(row) for row in self._select("task = ? ORDER BY serial", task)]

    def original(self, review: Review) -> Any:
        """The annotation's result, exactly as Label Studio gave it."""
        stored = self.db.value("SELECT original FROM reviews WHERE serial = ?", review.serial)
        return json.loads(zlib.decompress(stored))

    def recent(self, limit: int) -> list[Review]:
        """People's latest submissions, newest first."""
        rows = self._select("made_at ORDER BY serial DESC LIMIT ?", limit, index="by_project")
        return [self._review(row) for row in rows]

    def submitted_since(self, moment: float, limit: int = 100) -> list[Submission]:
        """Those of the latest `limit` submissions that were recorded after a moment."""
        rows = self.db.rows(
            """SELECT reviewer, task, made_at, via FROM (SELECT * FROM reviews INDEXED BY reviews_by_project
            WHERE project = ? AND made_at ORDER BY serial DESC LIMIT ?) WHERE recorded_at > ?""",
            *(self.id, limit, moment),
        )
        return [Submission(*row) for row in rows]

    def _review(self, row: sqlite3.Row) -> Review:
        return Review(
            verdict=Verdict(row["verdict"]),
            instances=self._instances(row),
            touched=tuple(json.loads(row["touched"])),
            by_hand=bool(row["by_hand"]),
            ticked=bool(row["ticked"]),
            **{name: row[name] for name in (*_REVIEW, "serial", "recorded_at")},
        )
