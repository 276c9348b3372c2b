"""The service as `up` runs it: its own Label Studio, a Redis and one worker."""

import io
import itertools
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from functools import cached_property
from pathlib import Path

import landfit
from benchmarks.timing import seconds
from landloop.workspace import Workspace
from support.annotator import sign_up
from support.projects import LiveProject
from support.servers import Landloop, free_port, wait_for

ANNOTATED = 200
BATCH = 2000


class Deployment:
    def __init__(self, stack: ExitStack, folder: Path, data: Path) -> None:
        self._stack, self.folder, self._data = stack, folder, data
        self.peer_port = free_port()

    @cached_property
    def photos(self) -> landfit.Dataset:
        return landfit.read_dataset(self._data / "wild68/labels.csv", "face68", "train")

    @cached_property
    def landloop(self) -> Landloop:
        """Running, and warmed by a first small project."""
        landloop = Landloop(
            self.folder, LANDLOOP_PRETRAINED="1", LANDLOOP_ALLOWED_HOSTS=f"127.0.0.1:{self.peer_port}"
        )
        del landloop.environment["LANDLOOP_GRACE_SECONDS"]
        landfit.write_dataset(self.photos.with_samples(self.photos.samples[:10]), self.folder / "first.csv")
        ports = ("--port", free_port(), "--backend-port", free_port())
        running = landloop.up(self.images(20), "--annotated", "first.csv", "--scheme", "face68", *ports)
        running.__enter__()
        self._stack.callback(_quietly, running.__exit__, None, None, None)
        return landloop

    @cached_property
    def colleagues(self) -> list:
        studio = Workspace(self.landloop.workspace).studio()
        return [sign_up(studio, f"{name}@landloop.test") for name in "abc"]

    def images(self, count: int, *, boxes: bool = False) -> Path:
        """The photos that don't train, in turn, each under a name of its own."""
        folder, rows = self.folder / f"images-{time.monotonic_ns()}", ["image,box_x,box_y,box_w,box_h"]
        folder.mkdir()
        for number, sample in zip(range(count), itertools.cycle(self.photos.samples[ANNOTATED:])):
            # Bytes after a JPEG's end make it another image to Landloop.
            content = sample.image.read_bytes() + f"{folder.name} {number}".encode()
            (folder / (name := f"{number}-{sample.image.name}")).write_bytes(content)
            rows.append(",".join([name, *map(str, sample.instances[0].box)]))
        (folder / "boxes.csv").write_text("\n".join(rows))
        return folder / "boxes.csv" if boxes else folder

    def project(self) -> LiveProject:
        project = LiveProject.create(self.landloop, self.photos, annotated=ANNOTATED, new=0)
        project.wait_for(trained_on=ANNOTATED)
        return project


def _quietly(function: Callable[..., object], *arguments: object) -> None:
    with redirect_stdout(io.StringIO()):
        function(*arguments)


def wall(work: Callable[[], object]) -> float:
    return seconds(work, clock=time.perf_counter)


def settle(project: LiveProject) -> None:
    wait_for(
        lambda: not (project.report.jobs or project.report.to_fit or project.ledger.tasks.with_stale_note(1)),
        "the background to settle",
    )
