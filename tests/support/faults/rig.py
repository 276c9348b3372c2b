"""A whole deployment of its own, on five points of drawn faces, whose every part can be broken.

It starts from a released workspace, and the faults strike a new project in that.
"""

import itertools
import os
import shutil
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import psutil

import landfit
from landloop.launch.children import Child
from landloop.studio.client import answers
from landloop.workspace import Workspace
from support.faults.relay import relaying
from support.faults.upgrade import PROJECT, Upgrade
from support.projects import LiveProject
from support.servers import Landloop, free_port, running_redis, running_studio, wait_for
from support.websites import website

POINTS = (36, 45, 30, 48, 54)
ANNOTATED = 10
UPGRADES_KILLED = 3


def five_points(faces):
    return faces.in_scheme(landfit.Scheme("five", tuple(faces.scheme.points[point] for point in POINTS)))


class Rig:
    def __init__(self, stack, folder, studio_database, faces, random):
        self.faces, self.traps = five_points(faces), folder / "traps"
        self.traps.mkdir()
        home = Workspace(folder / "studio", create=True)
        shutil.copytree(studio_database, home.root / "label-studio")
        self.redis = stack.enter_context(running_redis())
        self.studio = stack.enter_context(running_studio(home))
        pages = {f"/{number}.jpg": each.image.read_bytes() for number, each in enumerate(faces)}
        self._images = stack.enter_context(website(pages))
        self._unused = itertools.cycle(range(ANNOTATED, len(faces)))
        landloop = Landloop(
            folder,
            LABEL_STUDIO_URL=home.access.studio_url,
            LABEL_STUDIO_API_KEY=home.access.studio_token,
            REDIS_URL=self.redis.url,
            LANDLOOP_ALLOWED_HOSTS=self._images.host,
            LANDLOOP_PRETRAINED="1",
        )
        port = free_port()
        self.backend_url = f"http://127.0.0.1:{port}"
        self.relay = stack.enter_context(relaying(self.backend_url))
        self.upgrade = Upgrade(folder, ledger_format=random.choice([1, 2]))
        assert home.studio().call("POST", "/api/projects/", {"title": "A stranger's"})["id"] == PROJECT
        for statement in random.sample(self.upgrade.statements, UPGRADES_KILLED):
            self.set_trap("kill", statement, "statement")
        with mock.patch.dict(os.environ, landloop.environment, clear=True):
            for command in (["serve", "--port", str(port)], ["worker"]):
                launcher = [sys.executable, "-P", str(Path(__file__).with_name("launcher.py")), self.traps]
                stack.enter_context(Child(command[0], launcher + command, folder / "logs"))
        wait_for(lambda: answers(self.relay.url), "the backend")
        with self.sprung():
            assert not any(self.traps.glob("* statement"))
        self.set_trap("kill", 0, "detector job")
        annotated = folder / "annotated.csv"
        landfit.write_dataset(self.faces.with_samples(self.faces.samples[:ANNOTATED]), annotated)
        landloop.run(
            "connect", "--create", "Faults", "--annotated", annotated, "--backend-url", self.relay.url
        )
        self.project = LiveProject(landloop, PROJECT + 1, faces)
        wait_for(lambda: self.project.report.trained_on, "the first model", 600)
        with self.sprung():
            pass

    def add_tasks(self, count):
        """Returns their ids."""
        tasks = []
        for face in itertools.islice(self._unused, count):
            box = self.faces.samples[face].instances[0].box
            fields = dict(zip(("box_x", "box_y", "box_w", "box_h"), map(float, box), strict=True))
            tasks.append({"image": f"{self._images.url}/{face}.jpg", "face": face, **fields})
        return self.project.add_tasks(*tasks)

    def truth(self, task):
        return self.faces.samples[self.project.ledger.tasks.get(task).data["face"]].instances[0].shape

    def process(self, command):
        """The process that is running `serve` or `worker` now."""

        def running():
            pid = (self.traps / f"{command}.pid").read_text()
            return pid and psutil.pid_exists(int(pid)) and psutil.Process(int(pid))

        return wait_for(running, command)

    def set_trap(self, action, task, step):
        (self.traps / f"{action} {task} {step}").touch()

    @contextmanager
    def sprung(self):
        """Waits for the trap. A paused step goes on when the block ends."""
        wait_for((self.traps / "sprung").exists, f"the trap {list(self.traps.glob('* *'))}", 300)
        yield
        (self.traps / "sprung").unlink()

    @contextmanager
    def hurrying(self):
        """Meanwhile the detector learns each new label at once."""
        (self.traps / "hurry").touch()
        yield
        (self.traps / "hurry").unlink()

    def start_training(self):
        [backend] = self.project.studio.call("GET", "/api/ml/", project=self.project.id)
        self.project.studio.call("POST", f"/api/ml/{backend['id']}/train", {})


@contextmanager
def open_rig(folder, studio_database, faces, random):
    with ExitStack() as stack:
        yield Rig(stack, folder, studio_database, faces, random)
