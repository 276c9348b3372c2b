"""What holds whatever three reviewers do, whatever is edited, and whatever becomes of the jobs.

The real engine and ledger run against a record of its own that the test keeps, as Label Studio would.
"""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from landloop.engine.predictor import has_taken_over
from landloop.jobs.manifests import MANIFEST, QueueName, manifest_name
from landloop.loop.history import BLANKS_RETURNED
from landloop.loop.records import FLAGS, Prediction, Review, Scope, Verdict
from landloop.loop.refits import IDLE_SECONDS, REFITS
from landloop.loop.reviews import same_shapes
from landloop.loop.states import OPEN, SETTLED, State
from support.bench import edited, open_bench
from support.squares import SQUARE

TASKS = (1, 2, 3)
FINISHED = (Verdict.ACCEPTED, Verdict.CORRECTED)
ACTS = {
    "accept": (Verdict.ACCEPTED, 0),
    "correct": (Verdict.ACCEPTED, 1),
    "reject": (Verdict.REJECTED, 0),
    "pin": (Verdict.REJECTED, 1),
    "wipe": (Verdict.REJECTED, None),
    "blank": (Verdict.ACCEPTED, None),
    "unusable": (Verdict.UNUSABLE, None),
    "skip": (Verdict.SKIPPED, None),
}
"""Each with its verdict, and how many points it drags; None deletes them all."""

tasks, reviewers = st.sampled_from(TASKS), st.sampled_from([1, 2, 3])
acts = st.sampled_from([*ACTS, "accept", "correct", "reject", "reject", "pin"])
drags = st.sampled_from([1.0, 60.0])


class Annotation(NamedTuple):
    review: Review
    shown: Prediction
    picture: str
    side: int


def fractions(instances, side):
    return np.array([(each.shape + 0.5) / side for each in instances if each.known.any()])


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.held: dict[int, Annotation] = {}
        """What Label Studio would hold."""
        self.cleared: list[Annotation] = []
        self.made = set()
        self.flagged = set()
        """Flagged, and untouched by any reviewer since."""
        self.fields = {task: {"picture": "a", "side": 500, "person": f"person {task}"} for task in TASKS}

    @initialize(
        annotated=st.sampled_from([0, 12]),
        several=st.booleans(),
        stubborn=st.booleans(),
        poisoned=st.booleans(),
        predicted=st.sets(tasks),
        first_round=st.lists(
            st.sampled_from(["accept", "flag", "correct", "reject", "pin"]), min_size=2, max_size=3
        ),
    )
    def start(self, annotated, several, stubborn, poisoned, predicted, first_round):
        self.bench = bench = self.stack.enter_context(
            open_bench(0, annotated, several=several, stubborn=stubborn)
        )
        self.ledger = bench.ledger
        bench.world.poisoned = {"3.png"} if poisoned else set()
        delete, put = bench.delete, bench.queue.put

        def on_delete(review):
            assert self.state(review.task).reason, "An annotation was deleted for no reason."
            self.cleared.append(self.held.pop(review.annotation))
            delete(review)

        def on_write_back(ledger, review):
            [earlier] = [each for each in self.cleared if each.review.annotation == review.annotation]
            again = bench.submit(
                earlier.shown,
                Verdict.ACCEPTED if review.verdict in FINISHED else review.verdict,
                review.instances,
                review.reviewer,
            )
            self.held[again.annotation] = self.annotation(again, earlier.shown)

        def on_put(name, job):
            if name is QueueName.TRAIN:
                self.check_training(MANIFEST.validate_json(bench.store.path(manifest_name(job)).read_bytes()))
            assert len(bench.queue.names) < 400, "Jobs are sent without end."
            put(name, job)

        def on_prediction(*arguments):
            self.predictions += 1
            assert self.predictions < 400, "Fits are written without end."
            record(*arguments)

        self.predictions, record = 0, self.ledger.record_prediction
        bench.delete, bench.write_back, bench.queue.put = on_delete, on_write_back, on_put
        self.ledger.record_prediction = on_prediction
        for task in TASKS:
            bench.add(task, **self.fields[task])
        self.predict(predicted, 0)
        bench.wait()
        for task, act in zip(TASKS, first_round, strict=False):  # So that the steps find work to disturb.
            self.review(task, act.replace("flag", "accept"), 60, 1)
            if act == "flag":
                self.flag(task, 2)
        bench.wait()

    def state(self, task):
        return self.ledger.tasks.state(task)

    def annotation(self, review, shown):
        fields = self.fields[review.task]
        return Annotation(review, shown, fields["picture"], fields["side"])

    def save(self, shown, act, drag, reviewer, earlier=None):
        verdict, count = ACTS[act]
        self.bench.now += 0.1
        dragged = [(0, each.shape[0] + drag) for each in shown.instances[: count or 0] if each.known[0]]
        instances = () if count is None else edited(shown, *dragged)
        if earlier:
            update = Review(shown.task, earlier, verdict, instances, shown.id, reviewer, self.bench.now)
            review = self.ledger.record_submission(update)
        else:
            review = self.bench.submit(shown, verdict, instances, reviewer)
        self.held[review.annotation] = self.annotation(review, shown)
        self.made.add((review.task, review.annotation, review.made_at))
        if act != "skip" or earlier:
            self.flagged.discard(review.task)
        return review

    # The reviewers.

    @rule(task=tasks, act=acts, drag=drags, reviewer=reviewers)
    def review(self, task, act, drag, reviewer):
        """From the queue or from the table, so also a task that someone else has just reviewed."""
        before = self.state(task)
        shown = self.bench.show(task)
        if before.state is State.WAITING:
            assert self.state(task) == before, "Opening a waiting task changed it."
        self.save(shown, act, drag, reviewer)

    @precondition(lambda self: self.held)
    @rule(data=st.data(), act=acts, drag=drags, reviewer=reviewers)
    def update(self, data, act, drag, reviewer):
        review, shown, *_ = self.held[data.draw(st.sampled_from(sorted(self.held)))]
        self.save(
            self.ledger.predictions.get(review.task, shown.id) or shown,
            act,
            drag,
            reviewer,
            review.annotation,
        )

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def withdraw(self, data):
        review = self.held.pop(data.draw(st.sampled_from(sorted(self.held, reverse=True)))).review
        self.bench.withdraw(review)
        self.flagged.discard(review.task)

    @rule(task=tasks, checker=reviewers)
    def flag(self, task, checker):
        if self.state(task).state in SETTLED and self.ledger.history(task).result:
            self.bench.flag(task, checker)
            self.flagged.add(task)

    @rule(task=tasks)
    def dismiss(self, task):
        def vouched(each):
            return each._replace(picture=self.fields[task]["picture"]) if each.review.task == task else each

        if self.state(task).reason in FLAGS:  # Whoever dismisses a flag vouches for the work as it is shown.
            self.held = {key: vouched(each) for key, each in self.held.items()}
            self.cleared = list(map(vouched, self.cleared))
            self.ledger.record_dismissal(task)
            self.flagged.discard(task)

    # Everything else.

    @rule(chosen=st.sets(tasks, min_size=1), shift=st.sampled_from([0, 7]))
    def predict(self, chosen, shift):
        """Another model's predictions come, or come again, and leave every reviewed task as it is."""
        self.bench.wait(0)
        reviewed = {
            task: self.ledger.history(task).result for task in TASKS if self.state(task).state not in OPEN
        }
        self.bench.predict({task: [SQUARE + 20 + shift, SQUARE + np.array([320, 20])] for task in chosen})
        assert all(same_shapes(self.ledger.history(task).result, work) for task, work in reviewed.items())
        for task in chosen - reviewed.keys():
            shown = self.bench.show(task)
            if not has_taken_over(self.ledger, self.ledger.tasks.get(task)):
                assert (
                    shown.scope is Scope.EXTERNAL and (shown.instances[0].shape == SQUARE + 20 + shift).all()
                )

    @rule(
        task=tasks,
        pause=st.sampled_from([0, 5]),
        change=st.sampled_from(
            [{"person": "bob"}, {"subset": "left"}, {"side": 1000}, {"side": 250}, {"picture": "b"}]
        ),
    )
    def edit(self, task, pause, change):
        self.bench.wait(pause)
        self.fields[task] |= change
        self.bench.add(task, **self.fields[task])

    @rule(
        seconds=st.sampled_from([0, 5, 30, IDLE_SECONDS]),
        jobs=st.sampled_from(["run", "run", "run", "hold", "lose", "fail"]),
    )
    def wait(self, seconds, jobs):
        queue = self.bench.queue
        queue.held, self.bench.world.broken = jobs in ("hold", "lose"), jobs == "fail"
        {"lose": queue.lose, "hold": list}.get(jobs, queue.release)()
        self.bench.wait(seconds)

    # What must hold.

    def check_training(self, manifest):
        for example in [*manifest.examples, *(each for group in manifest.groups for each in group.examples)]:
            if example.image.endswith(".png"):
                self.check_label(int(example.image[0]), example.instances)

    def check_label(self, task, instances):
        """It is what someone finished on this very picture, at the same percentages, and is not flagged."""
        fields = self.fields[task]
        assert task not in self.flagged, "Flagged work trains."
        shapes = fractions(instances, fields["side"])
        finished = [
            fractions(each.review.instances, each.side)
            for each in [*self.held.values(), *self.cleared]
            if each.review.task == task
            and each.review.verdict in FINISHED
            and each.picture == fields["picture"]
        ]
        assert any(
            each.shape == shapes.shape and np.nanmax(np.abs(each - shapes)) < 0.013 for each in finished
        )

    @invariant()
    def only_good_work_is_a_label_and_the_counts_are_true(self):
        for task in TASKS:
            if label := self.ledger.labels.get(f"task-{task}"):
                self.check_label(task, label.instances)
        assert self.ledger.tasks.counts() == Counter(self.state(task).kind for task in TASKS)

    @invariant()
    def the_ledger_has_every_submission_and_knows_what_label_studio_holds(self):
        entries = [entry for task in TASKS for entry in self.ledger.reviews.of(task)]
        assert self.made <= {(each.task, each.annotation, each.made_at) for each in entries}
        assert {each for task in TASKS for each in self.ledger.history(task).live} == self.held.keys()

    def teardown(self):
        with self.stack:
            if hasattr(self, "bench") and not self.bench.queue.names[390:] and self.predictions < 390:
                self.finish()

    def finish(self):
        """With healthy workers and a reviewer who rejects everything, the loop ends, and then rests."""
        bench, looks = self.bench, Counter()

        def rest():
            for _ in range(4):
                self.wait(2 * IDLE_SECONDS, "run")

        rest()
        assert not self.ledger.tasks.in_state(State.FITTING), "A task waits for ever for its fit."
        while task := bench.next_task():
            history, shown = self.ledger.history(task.id), bench.open(task)
            for hint in history.hints:
                [kept] = [each for each in shown.instances if each.id == hint.id]
                assert np.allclose(kept.shape[hint.placed], hint.shape[hint.placed]), "A pin was lost."
            self.save(shown, "reject", 0, 1)
            looks[task.id] += 1
            assert looks[task.id] <= 2 + REFITS + BLANKS_RETURNED, "The loop does not end."
            rest()

        for task in TASKS:
            state, holds = self.state(task), any(each.review.task == task for each in self.held.values())
            assert state.state in (State.FINISHED, State.PARKED, State.SKIPPED) and holds, state
        people = {label.person for label in self.ledger.labels.sample()}
        for person in ("bob", *(f"person {task}" for task in TASKS)):
            candidates = self.ledger.models.candidates(replace(self.ledger.tasks.get(1), person=person))
            assert person in people or Scope.PERSON not in candidates, "A model serves with no labels."
        changes = self.ledger.db.value("SELECT total_changes()")
        rest()
        assert self.ledger.db.value("SELECT total_changes()") == changes, "It works with nothing due."


TestTeam = Team.TestCase
TestTeam.settings = settings(max_examples=200, stateful_step_count=25)
