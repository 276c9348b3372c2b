"""An annotator who remembers all that Label Studio took from them, and holds the ledger to it."""

import os
import time
from collections import Counter
from dataclasses import dataclass
from unittest import mock

import numpy as np

from landloop.jobs.manifests import QueueName
from landloop.ledger.models import DETECTOR
from landloop.loop.corrections import edit_of
from landloop.loop.records import Verdict
from support.annotator import Sitting
from support.faults.corrector import Corrector
from support.servers import wait_for

HABITS = {"accept": 4, "correct": 3, "pin": 1, "reject": 1, "blank": 0.3}


@dataclass
class Deed:
    """The latest state of one annotation."""

    task: int
    habit: str
    shape: np.ndarray | None
    pins: list[int]


class Witness:
    def __init__(self, rig, random):
        self.rig, self.random = rig, random
        self.annotator = rig.project.annotator()
        self.corrector = Corrector(rig, random)
        self.deeds = {}
        self.unseen = set()
        self.finished = set()
        self.tally = Counter()
        self._rejected_fits = set()
        self._pins = {}

    def open(self):
        """The next task with a fit on it. It may open empty only while the backend is out."""
        if len(self.unseen) < 3:
            self.unseen.update(self.rig.add_tasks(10))
        return self._wait_for_fit()

    def _wait_for_fit(self):
        def load():
            start = time.monotonic()
            sitting = self.annotator.next()
            if sitting and sitting.id in self.corrector.saves:  # Its save is on its way.
                return None
            if sitting and not sitting.regions:
                assert self.rig.relay.was_out_since(start), f"Task {sitting.id} opened empty."
                self.tally["reloads while the backend was out"] += 1
                return None
            return sitting

        sitting = wait_for(load, "a task with a fit", 300)
        self.unseen.discard(sitting.id)
        assert sitting.id not in self.finished, f"The finished task {sitting.id} came back."
        assert sitting.fit not in self._rejected_fits, f"Task {sitting.id} came back with its rejected fit."
        for point, place in self._pins.get(sitting.id, {}).items():
            np.testing.assert_allclose(sitting.shape[point], place, atol=0.01, err_msg="A pin has moved.")
        return sitting

    def open_rejectable(self):
        while (sitting := self.open()).data.get("landloop_note"):
            self.review(sitting)
        return sitting

    def review(self, sitting, habit=None):
        if sitting.data.get("landloop_note"):
            habit = "correct"
        self._act(sitting, habit or self.random.choices(list(HABITS), HABITS.values())[0], Sitting.submit)

    def edit(self, sitting, habit):
        self._act(sitting, habit, Sitting.update)

    def _act(self, sitting, habit, save):
        pins = self.random.sample(range(len(sitting.shape)), 2) if habit in ("pin", "correct") else []
        for point in pins:
            place = self.rig.truth(sitting.id)[point] + self.random.uniform(0.5, 1.5)
            there_already = np.linalg.norm(place - sitting.shape[point]) < 0.1  # That would be no drag.
            sitting.drag(point, place + there_already)
        if habit == "blank":
            sitting.regions = []
        save(sitting, "reject" if habit in ("pin", "reject") else None)
        shape = sitting.shape if sitting.regions else None
        self.deeds[sitting.annotation] = Deed(sitting.id, habit, shape, pins)
        self.tally["reviews"] += 1
        if habit in ("pin", "reject"):
            self._rejected_fits.add(sitting.fit)
            self._pins.setdefault(sitting.id, {}).update({point: shape[point] for point in pins})
        elif habit != "blank":
            self.finished.add(sitting.id)

    def start_correcting(self, kind=None):
        """Open a task in our editor and drag its points. It is new, rejected a moment ago, or finished."""
        kind = kind or self.random.choice(["new", "rejected", "finished"])
        if kind == "finished":
            while not self.finished:
                self.review(self.open(), "accept")
            task = self.random.choice(sorted(self.corrector.drafts) or sorted(self.finished))
        else:
            sitting = self.open_rejectable()
            task = sitting.id
            if kind == "rejected":
                self.review(sitting, self.random.choice(["pin", "reject"]))
        work = self.corrector.open(task)
        self.corrector.drag(work)
        return work

    def draft(self, work):
        self.corrector.draft(work)
        self.tally["drafts in the editor"] += 1

    def save(self, work):
        self.corrector.save(work)
        self.finished.add(work.task)
        self.tally["saves in the editor"] += 1

    def finish(self):
        """With no more faults, save the drafts and accept all that comes until the loop ends."""
        for task in list(self.corrector.drafts):
            self.save(self.corrector.open(task))
        self.corrector.wait_until_written()
        everything = self.unseen | self.finished | {deed.task for deed in self.deeds.values()}
        while self.finished != everything:
            self.review(self._wait_for_fit(), "accept")
        self.tally["tasks"] = len(everything)
        self.rig.project.wait_for(finished=True, tasks=len(everything), returning=0, to_fit=0, warnings=[])
        assert self.annotator.next() is None

    def check(self):
        ledger = self.rig.project.ledger
        for task in self.finished:
            reviews = ledger.reviews.of(task)
            states = Counter((review.annotation, review.made_at) for review in reviews)
            assert max(states.values()) == 1, f"Task {task} has a review twice."
            assert Verdict.WITHDRAWN not in {review.verdict for review in reviews}, "Nobody withdrew one."
            deeds = {annotation: deed for annotation, deed in self.deeds.items() if deed.task == task}
            latest = {
                review.annotation: review for review in reviews if review.made_at and not edit_of(review)
            }
            assert latest.keys() == deeds.keys(), f"Task {task} has lost or gained an annotation."
            for annotation, deed in deeds.items():
                _check_review(latest[annotation], deed, bool(self._pins.get(task)))

            if task in self.corrector.saves:
                final = self.corrector.check(task)
            else:
                [final] = [latest[each] for each in deeds if deeds[each].habit in ("accept", "correct")]
            [kept] = self.annotator.open(task).task["annotations"]
            assert kept["id"] == final.annotation and kept["result"] == ledger.reviews.original(final)
            np.testing.assert_allclose(
                ledger.history(task).result[0].shape, final.instances[0].shape, atol=0.01
            )
        self.rig.upgrade.check(self.rig.project.workspace.ledger)

    def check_detector(self):
        """It catches up with the labels, each job that was done counts once, and its file loads."""
        ledger = self.rig.project.ledger
        version = ledger.labels.version()
        wait_for(lambda: (x := ledger.models.detector()) and x.label_version == version, "the detector", 300)
        states = Counter(job.state for job in ledger.jobs.recent(QueueName.DETECTOR, 10**6))
        files = ledger.db.column(
            "SELECT file FROM models WHERE project = ? AND name = ?", ledger.id, DETECTOR
        )
        assert states["done"] == len(files) == len(set(files)) and states["lost"] and not states["running"]
        with mock.patch.dict(os.environ, LANDLOOP_PRETRAINED="1"):
            assert self.rig.project.workspace.store.model(
                ledger.models.detector().file, pretrained=True
            ).backbone
        self.tally.update({f"detector jobs {state}": count for state, count in states.items()})


def _check_review(review, deed, pinned):
    verdicts = {"accept": Verdict.ACCEPTED, "correct": Verdict.CORRECTED, "blank": Verdict.BLANK}
    habit = "correct" if deed.habit == "accept" and pinned else deed.habit
    assert review.verdict is verdicts.get(habit, Verdict.REJECTED), (review, deed)
    if deed.shape is not None:
        np.testing.assert_allclose(review.instances[0].shape, deed.shape, atol=0.01)
        assert review.instances[0].placed[deed.pins].all(), f"Task {deed.task} has lost a pin."
