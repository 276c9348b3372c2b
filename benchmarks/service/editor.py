"""Our editor in Chromium, worked with the real mouse while models train and two colleagues drag too."""

import itertools
import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import httpx
import numpy as np

import landfit
from benchmarks.service.deployment import Deployment, settle, wall
from benchmarks.tables import table
from benchmarks.timing import duration
from landfit.records import Instance, Scheme
from landloop.simulation import Annotator, Habit, Setup, SimulationResult, simulate
from landloop.studio.accounts import members
from landloop.web.sessions import Sessions
from landloop.workspace import STUDIO_USER
from support.editor import Editor, chromium
from support.projects import LiveProject
from support.workbench import EditorPage

ANNOTATED, HARD_PHOTOS, STUDIO_PHOTOS = 10, 100, 6
LOOK_SECONDS, DRAG_SECONDS = 1.5, 2.0
"""What a person is allowed."""
HURRIED_SECONDS = 0.26
"""On hard68 the script looks for only this long. That leaves the server less time than a person would."""
DENSE_POINTS, PIXELS = 252, 24e6

# A wait ends at the start of the frame after the one that drew its result.
_CLOCKS = """() => {
    window.waits = { next: [], refit: [] };
    let entered, released;
    const editor = document.getElementById("editor");
    const stop = (name, since) => requestAnimationFrame(() => waits[name].push(performance.now() - since));
    addEventListener("keydown", (event) => { if (event.key === "Enter") entered = event.timeStamp; }, true);
    addEventListener("pointerup", (event) => { released = event.timeStamp; }, true);
    let task = editor.dataset.task;
    new MutationObserver(() => {
        if (editor.dataset.task && editor.dataset.task !== task) stop("next", entered);
        task = editor.dataset.task;
    }).observe(editor, { attributeFilter: ["data-task"] });
    const mark = performance.mark.bind(performance);
    performance.mark = (name) => {
        const since = released;
        requestAnimationFrame(() => stop("refit", since));
        return mark(name);
    };
}"""


@dataclass
class Sitting:
    """The waits are in seconds."""

    next: np.ndarray
    refit: np.ndarray
    drags: int


def editor(deployment: Deployment, data: Path, timed: int) -> str:
    """`timed` is how many dense photos are done, and how many large ones."""
    hard = landfit.read_dataset(data / "hard68/labels.csv", "face68")
    hard = hard.with_samples(hard.samples[: ANNOTATED + HARD_PHOTOS])
    photos = deployment.photos.with_samples(deployment.photos.samples[: ANNOTATED + timed])
    with ThreadPoolExecutor() as pool:  # While Label Studio starts.
        setup = replace(Setup.of(hard, ANNOTATED, HARD_PHOTOS), pretrained=False)
        pins = pool.submit(simulate, setup, Annotator(hard.scheme, Habit.PINS))
        large = pool.submit(_enlarged, photos, deployment.folder / "large")
        assert deployment.landloop and deployment.colleagues
    dense, scheme = _dense(photos, deployment.folder / "dense.toml")
    with chromium() as browser:
        sittings = {
            "68 points, hurried": _work(
                browser, deployment, hard, HURRIED_SECONDS, _until_acceptable(hard.scheme)
            ),
            f"{DENSE_POINTS} points": _work(
                browser, deployment, dense, LOOK_SECONDS, _once, "--scheme", scheme
            ),
            "24 megapixels": _work(browser, deployment, large.result(), LOOK_SECONDS, _once),
        }
        studio = _in_label_studio(browser, deployment, hard)
    return f"{_waits(sittings)}\n\n{_whole_job(sittings['68 points, hurried'], pins.result(), studio)}"


def _waits(sittings: dict[str, Sitting]) -> str:
    rows = []
    for title, field in (("Enter to the next task", "next"), ("Release to the refit", "refit")):
        for name, sitting in sittings.items():
            median, slow = np.percentile(waits := getattr(sitting, field), [50, 95])
            rows.append([title, name, str(len(waits)), duration(median), duration(slow)])
    return table(["Wait, until painted", "Photos", "Times", "Median", "95th percentile"], rows)


def _whole_job(ours: Sitting, pins: SimulationResult, studio_wait: float) -> str:
    jobs = {
        "Label Studio's, `pins`": (pins.looks * HARD_PHOTOS, pins.drags * HARD_PHOTOS, None),
        "Ours, `live`": (HARD_PHOTOS, ours.drags, ours.next.sum() + ours.refit.sum()),
    }
    rows = []
    for name, (looks, drags, waiting) in jobs.items():
        waiting = looks * studio_wait if waiting is None else waiting
        total = looks * LOOK_SECONDS + drags * DRAG_SECONDS + waiting
        rows.append([name, f"{looks:.0f}", f"{drags:.0f}", f"{waiting:.0f} s", f"{total:.0f} s"])
    return table([f"{HARD_PHOTOS} hard68 photos", "Looks", "Drags", "Waiting", "Time"], rows)


Habitual = Callable[[np.ndarray, Instance, int], bool]
"""Whether to drag again, given the shape, the truth and the drags so far."""


def _until_acceptable(scheme: Scheme) -> Habitual:
    annotator = Annotator(scheme)
    return lambda shape, truth, drags: (
        annotator.error(shape, truth) > annotator.threshold and drags < len(scheme)
    )


def _once(shape: np.ndarray, truth: Instance, drags: int) -> bool:
    return not drags


def _project(deployment: Deployment, photos: landfit.Dataset, *options: object) -> LiveProject:
    """The first photos come annotated, and the others with their boxes."""
    project = LiveProject.create(deployment.landloop, photos, *options, annotated=ANNOTATED, new=0)
    listed = deployment.folder / f"tasks{project.id}.csv"
    rows = (",".join(map(str, (each.image, *each.instances[0].box))) for each in photos.samples[ANNOTATED:])
    listed.write_text("\n".join(["image,box_x,box_y,box_w,box_h", *rows]))
    project.run("prelabel", listed)
    return project


def _work(
    browser: object,
    deployment: Deployment,
    photos: landfit.Dataset,
    look: float,
    again: Habitual,
    *options: object,
) -> Sitting:
    project, drags = _project(deployment, photos, *options), 0
    address = f"{project.workspace.access.backend_url}/projects/{project.id}"
    page = EditorPage.open(browser, f"{address}/edit", project.workspace, min(members(project.studio)))
    page.page.evaluate(_CLOCKS)
    with _colleagues_dragging(project, address):
        for left in reversed(range(len(photos) - ANNOTATED)):
            task = page.task
            truth = project.truth(project.ledger.tasks.get(task))
            time.sleep(look)
            for count in itertools.count():
                if not again(shape := page.shape, truth, count):
                    break
                worst = int(np.nan_to_num(np.linalg.norm(shape - truth.shape, axis=1), nan=np.inf).argmax())
                page.part("points").locator(f'[data-point="{worst}"]').dispatch_event("click")  # Into view.
                page.carry(shape[worst], truth.shape[worst])
                time.sleep(look / 4)
                page.refitted(page.page.mouse.up)
            drags += count
            page.press("Enter")
            if left:
                page.wait(task, look=0)
    waits = page.page.evaluate("waits")
    project.wait_for(finished=True)
    page.page.context.close()
    settle(project)
    return Sitting(np.divide(waits["next"], 1000), np.divide(waits["refit"], 1000), drags)


@contextmanager
def _colleagues_dragging(project: LiveProject, address: str) -> Iterator[None]:
    """Two more people ask for refits as their pages would: one as a drag starts, and one as it ends."""
    sessions, stopped = Sessions(project.workspace), threading.Event()

    def drag(account: object, task: int) -> None:
        with httpx.Client(
            base_url=address, cookies={sessions.cookie: sessions.start(account)}, timeout=60
        ) as web:
            opening = web.post("/edits", json={"task": task}).raise_for_status().json()["opening"]
            web.post("/edits/watch", json={"edits": [opening["edit"]], "hold": False})
            fit = opening["objects"][0]
            fit["placed"][8] = True
            while not stopped.wait(DRAG_SECONDS / 2):
                web.post(f"/edits/{opening['edit']}/refit", json=fit).raise_for_status()

    tasks = [each.task for each in project.ledger.tasks.surest() + project.ledger.tasks.ranked()]
    with ThreadPoolExecutor() as pool:
        dragging = [
            pool.submit(drag, *pair)
            for pair in zip(sorted(members(project.studio))[1:3], tasks[-2:], strict=True)
        ]
        try:
            yield
        finally:
            stopped.set()
    for each in dragging:
        each.result()


def _in_label_studio(browser: object, deployment: Deployment, hard: landfit.Dataset) -> float:
    """The median wait from submitting to the next task, in Label Studio's own editor."""
    project = _project(deployment, hard.with_samples(hard.samples[: ANNOTATED + STUDIO_PHOTOS + 1]))
    access = project.workspace.access
    theirs = Editor(browser, access.studio_url, STUDIO_USER, access.studio_password, hard.scheme)
    theirs.label_all_tasks(project.id)
    waits = [wall(theirs.submit) - Editor.SETTLING_MS / 1000 for _ in range(STUDIO_PHOTOS)]
    theirs.page.context.close()
    return float(np.median(waits))


def _dense(photos: landfit.Dataset, file: Path) -> tuple[landfit.Dataset, Path]:
    """With more points, evenly spread between those of each contour; and the file of their scheme."""
    contours = photos.scheme.contours
    ends = [(each.points + each.points[:1] * each.closed) for each in contours]
    weights, lines = list(np.eye(len(photos.scheme))), []
    spans, done = sum(len(each) - 1 for each in ends), 0
    for points in ends:
        lines.append([points[0]])
        for start, end in itertools.pairwise(points):
            done += 1
            added = (
                len(photos.scheme) + round((DENSE_POINTS - len(photos.scheme)) * done / spans) - len(weights)
            )
            for share in np.linspace(0, 1, added + 2)[1:-1]:
                lines[-1].append(len(weights))
                weights.append((1 - share) * weights[start] + share * weights[end])
            lines[-1].append(end)
    scheme = Scheme.numbered(len(weights))
    rows = (f"line{index} = {json.dumps(line)}" for index, line in enumerate(lines))
    file.write_text("\n".join([f"points = {json.dumps(scheme.points)}", "[contours]", *rows]))
    samples = (
        replace(each, instances=(Instance.from_shape(np.array(weights) @ face.shape, box=face.box),))
        for each in photos
        for face in each.instances[:1]
    )
    return landfit.Dataset(scheme, tuple(samples)), file


def _enlarged(photos: landfit.Dataset, folder: Path) -> landfit.Dataset:
    """Those that are to be done, with a camera's grain, so that their files are as slow to decode as its."""
    folder.mkdir()
    samples = list(photos.samples[:ANNOTATED])
    grain = np.random.default_rng(0).integers(0, 8, 4 * int(PIXELS), np.uint8)
    for sample in photos.samples[ANNOTATED:]:
        pixels, face = cv2.imread(str(sample.image)), sample.instances[0]
        zoom = math.sqrt(PIXELS / (pixels.size / 3))
        pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom)
        cv2.imwrite(
            str(file := folder / sample.image.name),
            cv2.add(pixels, grain[: pixels.size].reshape(pixels.shape)),
        )
        large = Instance.from_shape(
            (face.shape + 0.5) * zoom - 0.5, box=landfit.Box(*np.multiply(face.box, zoom))
        )
        samples.append(replace(sample, image=file, instances=(large,)))
    return photos.with_samples(samples)
