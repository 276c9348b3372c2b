"""The models that have been trained, and the trials that compare them."""

import json
import sqlite3
from dataclasses import dataclass, field, replace
from typing import Any

from landloop.ledger.project import ProjectTable, stored_scheme
from landloop.loop.records import Scope, Task
from landloop.loop.scoring import Calibration
from landloop.loop.selection import WHOLE_MODELS, Trial

TRIALS_KEPT = 100
"""Older trials were between much older models."""
DETECTOR = "detector"
"""The name of the project's second model, whose pretrained detector joins the newest of the first."""


@dataclass(frozen=True)
class ModelEntry:
    scope: Scope
    file: str
    """Its name in the store. A subset or person whose labels are all withdrawn has none."""
    name: str = ""
    labels: int = 0
    label_version: int = 0
    full_version: int = 0
    calibration: Calibration = field(default_factory=Calibration)
    left_out: tuple[str, ...] = ()
    """Sentences on the labels that it did not learn from."""
    generation: int = 0
    made_at: float = 0.0
    outdated: bool = False
    """It was trained before the scheme last changed."""


class Models(ProjectTable):
    def add_generation(self, *entries: ModelEntry) -> int:
        with self.db.transaction():
            generation = self.generation() + 1
            for entry in entries:
                columns: dict[str, Any] = vars(entry) | {
                    "calibration": json.dumps(entry.calibration.weights),
                    "left_out": json.dumps(entry.left_out),
                    "generation": generation,
                    "made_at": self.db.now(),
                }
                del columns["outdated"]
                self.db.insert("models", project=self.id, scheme=self.project.scheme_id, **columns)
        return generation

    def generation(self) -> int:
        """0 before there is any model, or any other model's predictions."""
        return max(map(self._generation_of, (Scope.EXTERNAL, *WHOLE_MODELS)))

    def exist(self) -> bool:
        """Whether there has been a model of our own, which can fit any image."""
        return any(map(self._generation_of, WHOLE_MODELS))

    def _generation_of(self, scope: Scope) -> int:
        sql = "SELECT max(generation) FROM models WHERE project = ? AND scope = ? AND name = ''"
        return self.db.value(sql, self.id, scope) or 0

    def version(self, generation: int | None = None) -> str:
        """The one name under which Label Studio knows all the models of a generation, by default today's."""
        return f"{self.project.settings.method}-{self.generation() if generation is None else generation}"

    def newest(self, scope: Scope, name: str = "") -> ModelEntry | None:
        """None also when it has none of the points of today's scheme."""
        sql = """SELECT * FROM models WHERE project = ? AND scope = ? AND name = ?
            ORDER BY generation DESC LIMIT 1"""
        row = self.db.row(sql, self.id, scope, name)
        if row is None or not row["file"]:
            return None
        if row["scheme"] == self.project.scheme_id:
            return _entry(row)
        shared = self.project.scheme.indices_in(stored_scheme(self.db, row["scheme"])) >= 0
        return replace(_entry(row), outdated=True) if shared.any() else None

    def detector(self) -> ModelEntry | None:
        entry = self.newest(Scope.PROJECT, DETECTOR)
        return None if entry is None or entry.outdated else entry

    def candidates(self, task: Task) -> dict[Scope, ModelEntry]:
        """The models that could fit a task."""
        names = {Scope.START: ""}
        if self.newest(Scope.PROJECT):  # Without it, any adaptation is left over from withdrawn labels.
            names |= {Scope.PROJECT: "", Scope.SUBSET: task.subset, Scope.PERSON: task.person}
        return {scope: entry for scope, name in names.items() if (entry := self.newest(scope, name))}

    def history(self, limit: int) -> list[ModelEntry]:
        """The project's own models, newest first."""
        sql = """SELECT *, min(generation) FROM models WHERE project = ? AND scope = 'project' AND name = ''
            GROUP BY file ORDER BY generation DESC LIMIT ?"""
        return [_entry(row) for row in self.db.rows(sql, self.id, limit)]

    def files(self, kept: int = 2**62) -> list[str]:
        """The files of the `kept` newest versions of each model, by default of all."""
        return self.db.column(
            """SELECT file FROM (SELECT file, row_number() OVER (PARTITION BY scope, name
            ORDER BY max(generation) DESC)
            AS age FROM models WHERE project = ? GROUP BY scope, name, file) WHERE age <= ?""",
            *(self.id, kept),
        )

    def add_trial(self, trial: Trial) -> None:
        self.db.insert("trials", project=self.id, shown=trial.shown, errors=json.dumps(trial.errors))

    def trials(self) -> list[Trial]:
        sql = "SELECT shown, errors FROM trials WHERE project = ? ORDER BY serial DESC LIMIT ?"
        return [
            Trial(Scope(shown), {Scope(scope): error for scope, error in json.loads(errors).items()})
            for shown, errors in self.db.rows(sql, self.id, TRIALS_KEPT)
        ]

    def training_requested(self) -> bool:
        return bool(self.db.value("SELECT training_requested FROM projects WHERE id = ?", self.id))

    def request_training(self, requested: bool = True) -> None:
        self.db.run("UPDATE projects SET training_requested = ? WHERE id = ?", requested, self.id)


def _entry(row: sqlite3.Row) -> ModelEntry:
    plain = ("file", "name", "labels", "label_version", "full_version", "generation", "made_at")
    calibration = Calibration(tuple(json.loads(row["calibration"])))
    return ModelEntry(
        Scope(row["scope"]),
        calibration=calibration,
        left_out=tuple(json.loads(row["left_out"])),
        **{name: row[name] for name in plain},
    )
