"""Someone in our editor, who sends what its script sends and remembers all that the backend acknowledged."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import httpx
import numpy as np

from landloop.loop.corrections import edit_of
from landloop.loop.records import Verdict
from landloop.studio.results import saved_at
from landloop.web.sessions import Account, Sessions
from support.servers import wait_for


@dataclass
class Work:
    """One opening of a task, with its one object as it is on the screen."""

    task: int
    edit: str
    object: dict
    step: int = 0

    def message(self, mark=None):
        self.step += 1
        return {"step": self.step, "objects": [self.object], "seconds": self.step, "mark": mark}


class Corrector:
    def __init__(self, rig, random):
        self.rig, self.random = rig, random
        me, sessions = (
            rig.project.studio.call("GET", "/api/current-user/whoami"),
            Sessions(rig.project.workspace),
        )
        self.browser = httpx.Client(
            base_url=f"{rig.backend_url}/projects/{rig.project.id}",
            cookies={sessions.cookie: sessions.start(Account(me["id"], me["email"]))},
            trust_env=False,
            timeout=100,
        )
        self.drafts = {}
        self.saves = {}
        """For each task, oldest first."""

    def attempt(self, method, path, body):
        """The reply, unless the backend is down or failing. It must refuse nothing."""
        with suppress(httpx.TransportError):
            reply = self.browser.request(method, path, json=body)
            assert not reply.is_client_error, reply.text
            return reply if reply.is_success else None
        return None

    def _send(self, method, path, body):
        return wait_for(lambda: self.attempt(method, path, body), f"{method} {path}")

    def open(self, task):
        """It must start with the last work that was acknowledged, whether or not Label Studio has that."""
        if task not in self.saves:
            wait_for(lambda: self._is_read(task), f"the reading of task {task}")
        opening = self._send("POST", "/edits", {"task": task}).json()["opening"]
        [shown] = opening["objects"]
        assert not opening["conflict"], f"Task {task}: {opening['conflict']}"
        assert opening["resumed"] == (task in self.drafts), f"Task {task} has lost or gained a draft."
        if last := self.drafts.get(task) or self.saves.get(task, [None])[-1]:
            _check_object(shown["points"], shown["placed"], last)
        return Work(task, opening["edit"], shown)

    def _is_read(self, task):
        """Otherwise a review that was made a moment ago would count as a conflict."""
        annotations = self.rig.project.annotator().open(task).task["annotations"]
        seen = self.rig.project.ledger.history(task).seen
        return all((each["id"], saved_at(each)) in seen for each in annotations)

    def drag(self, work):
        """Two points, and the others follow."""
        truth = self.rig.truth(work.task).tolist()
        for point in self.random.sample(range(len(truth)), 2):
            work.object["points"][point] = [each + self.random.uniform(-1.5, 1.5) for each in truth[point]]
            work.object["placed"][point] = True
        work.object = self._send("POST", f"/edits/{work.edit}/refit", work.object).json()["object"]

    def draft(self, work):
        self._send("PUT", f"/edits/{work.edit}", work.message())
        self.drafts[work.task] = work

    def save(self, work):
        """Until it is acknowledged. Then a copy arrives too, and a draft that was held up on its way."""
        late, message = work.message(), work.message("good")
        for each in (message, message, late):
            self._send("PUT", f"/edits/{work.edit}", each)
        self.drafts.pop(work.task, None)
        self.saves.setdefault(work.task, []).append(work)

    def wait_until_written(self):
        def written():
            news = self._send("POST", "/edits/watch", {"edits": []}).json()
            assert not news["returned"], news["returned"]
            return not news["waiting"]

        wait_for(written, "the editor's saves")

    def check(self, task):
        """Returns the review that the task's last save became. That may have overtaken an earlier one."""
        reviews = [each for each in self.rig.project.ledger.reviews.of(task) if edit_of(each)]
        assert max(Counter(map(edit_of, reviews)).values(), default=0) == 1, (
            f"Task {task} lost or doubled a save."
        )
        for review in reviews:
            [work] = [each for each in self.saves[task] if each.edit.startswith(edit_of(review))]
            assert review.verdict is Verdict.CORRECTED, review
            _check_object(review.instances[0].shape, review.instances[0].placed, work)
        assert work is self.saves[task][-1], f"Task {task} has lost its last save."
        return reviews[-1]


def _check_object(points, placed, work):
    np.testing.assert_allclose(points, work.object["points"], atol=0.01, err_msg=f"Task {work.task}")
    assert list(placed) == work.object["placed"], f"Task {work.task} has other pins."
