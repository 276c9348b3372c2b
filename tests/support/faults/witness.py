"""An annotator who remembers all that Label Studio took from them, and holds the ledger to it."""

import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from landloop.loop.records import Verdict
from support.annotator import Sitting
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
            sitting.drag(point, self.rig.truth(sitting)[point] + self.random.uniform(0.5, 1.5))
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

    def finish(self):
        """With no more faults, accept all that comes until the loop ends."""
        everything = self.unseen | {deed.task for deed in self.deeds.values()}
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
            latest = {review.annotation: review for review in reviews if review.made_at}
            assert latest.keys() == deeds.keys(), f"Task {task} has lost or gained an annotation."
            for annotation, deed in deeds.items():
                _check_review(latest[annotation], deed, bool(self._pins.get(task)))

            [(annotation, deed)] = [each for each in deeds.items() if each[1].habit in ("accept", "correct")]
            [kept] = self.annotator.open(task).task["annotations"]
            assert kept["id"] == annotation and kept["result"] == ledger.reviews.original(latest[annotation])
            np.testing.assert_allclose(ledger.history(task).result[0].shape, deed.shape, atol=0.01)


def _check_review(review, deed, pinned):
    verdicts = {"accept": Verdict.ACCEPTED, "correct": Verdict.CORRECTED, "blank": Verdict.BLANK}
    habit = "correct" if deed.habit == "accept" and pinned else deed.habit
    assert review.verdict is verdicts.get(habit, Verdict.REJECTED), (review, deed)
    if deed.shape is not None:
        np.testing.assert_allclose(review.instances[0].shape, deed.shape, atol=0.01)
        assert review.instances[0].placed[deed.pins].all(), f"Task {deed.task} has lost a pin."
