"""Every feature through each of its interfaces, on a few drawn faces and on many."""

import io
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from PIL import Image
from pillow_heif import register_heif_opener

import landfit
from benchmarks.service.deployment import Deployment
from benchmarks.tables import table
from benchmarks.timing import duration, seconds
from landfit.evaluation.audit import audit
from landfit.export import export_dataset, merge_parts
from landfit.formats import FORMATS, read_images
from landfit.models import fit_samples
from landfit.schemes import restrict
from landfit.synthetic import draw_faces, draw_group
from landloop.studio.accounts import members
from landloop.web.sessions import Sessions
from landloop.workspace import BACKEND_USER
from support.projects import LiveProject
from support.scans import scan
from support.servers import Landloop, free_port

SMALL, LARGE = 20, 1000
FEW = 100
"""The most images that the slowest features are given, to keep the whole run short."""
SPLITS = ("--splits", "80,10,10")

Timed = tuple[str, str, Callable[[], object]]


def interfaces(deployment: Deployment) -> str:
    rows: dict[tuple[str, str], list[str]] = {}
    for count in (SMALL, LARGE):
        folder = deployment.folder / f"faces{count}"
        faces = draw_faces(folder / "images", count, seed=count)
        for steps in (
            _commands(deployment, folder, faces),
            _datasets(folder, faces),
            _models(folder, faces),
            _start_up(folder),
            _project(deployment, folder, faces),
        ):
            for interface, feature, work in steps:
                repeats = 5 if interface in ("HTTP", "Page") else 1
                taken = seconds(work, repeats, time.perf_counter)
                rows.setdefault((interface, feature), []).append(duration(taken))
    header = ["Interface", "Feature", f"{SMALL} images", f"{LARGE:,} images"]
    return table(header, [[*key, *times] for key, times in sorted(rows.items(), key=lambda row: row[0][0])])


def _commands(deployment: Deployment, folder: Path, faces: landfit.Dataset) -> Iterator[Timed]:
    labels, some, model, fits = (folder / name for name in ("labels.csv", "some.csv", "model", "fits.csv"))
    landfit.write_dataset(faces, labels)
    landfit.write_dataset(faces.with_samples(faces.samples[:FEW]), some)
    parts = [folder / "outline.csv", folder / "inner.csv"]
    for path, names in zip(parts, (["outline"], ["brows", "eyes", "nose", "mouth"]), strict=True):
        landfit.write_dataset(faces.in_scheme(restrict(faces.scheme, names)), path)
    scheme, few, convert = ("--scheme", "face68"), f", {FEW} at most", ("convert", labels)
    commands = {
        "`--help`": ("--help",),
        "`train`": ("train", labels, *scheme, "-o", model),
        "`fit`, one image": ("fit", model, faces.samples[0].image, "-o", folder / "one.csv"),
        "`fit`": ("fit", model, folder / "images", "-o", fits),
        f"`fit --all`{few}": ("fit", model, _without_boxes(faces, folder), "--all", "-o", folder / "all.csv"),
        "`convert` to COCO": (*convert, folder / "coco.json"),
        "`convert` to YOLO, with the images": (*convert, folder / "yolo", "--to", "yolo"),
        "`convert`, with links and splits": (*convert, folder / "split.json", *SPLITS, "--images=link"),
        "`convert`, merging two parts": ("convert", *parts, folder / "whole.csv", *scheme),
        "`draw` into a folder": ("draw", labels, *scheme, "-o", folder / "drawn"),
        "`draw` a page": ("draw", labels, *scheme, "-o", folder / "drawn.html"),
        "`draw` a film": ("draw", labels, *scheme, "-o", folder / "drawn.mp4"),
        "`evaluate` a model, with its report": (
            "evaluate",
            model,
            labels,
            "--include-seen",
            "-o",
            folder / "report.html",
        ),
        "`evaluate` a file of fits": ("evaluate", fits, labels),
        "`evaluate` it beside an annotator": ("evaluate", fits, labels, "--annotator", folder / "coco.json"),
        "`audit`": ("audit", labels, *scheme),
        f"`compare`{few}": ("compare", some, *scheme),
        f"`probe`, one method{few}": ("probe", some, *scheme, "--label", "subset", "--method", "aom"),
        f"`simulate`, one habit{few}": ("simulate", some, *scheme, "--habit", "correct"),
    }
    for feature, arguments in commands.items():
        yield "Command", feature, partial(deployment.landloop.run, *arguments)


def _without_boxes(faces: landfit.Dataset, folder: Path) -> Path:
    bare = faces.with_samples(replace(sample, instances=()) for sample in faces.samples[:FEW])
    return landfit.write_dataset(bare, folder / "bare.csv").path


def _datasets(folder: Path, faces: landfit.Dataset) -> Iterator[Timed]:
    for name in (name for name in FORMATS if name != "pts0"):
        path = folder / f"as-{name}"
        yield "Python", f"`write_dataset`, {name}", partial(landfit.write_dataset, faces, path, name)
        yield "Python", f"`read_dataset`, {name}", partial(landfit.read_dataset, path)
    export = partial(export_dataset, faces, folder / "export", "coco", images="copy", splits=(80, 10, 10))
    parts = [landfit.read_dataset(folder / name, faces.scheme) for name in ("outline.csv", "inner.csv")]
    yield "Python", "`export_dataset`, with copies and splits", export
    yield "Python", "`merge_parts`", partial(merge_parts, parts)
    yield "Python", "`read_images`, a folder", partial(read_images, folder / "images")
    yield "Python", "`load_image`, one file", partial(landfit.load_image, faces.samples[0].image)
    register_heif_opener()
    photo = Image.open(faces.samples[0].image)
    photo.save(folder / "photo.heic")
    scan(folder / "scan.dcm", np.asarray(photo.convert("L"), np.uint16) * 16)
    for kind, name in (("HEIC", "photo.heic"), ("DICOM", "scan.dcm")):
        yield "Python", f"`load_image`, one {kind}", partial(landfit.load_image, folder / name)


def _models(folder: Path, faces: landfit.Dataset) -> Iterator[Timed]:
    model, image = landfit.load_model(folder / "model"), faces.samples[1].image
    truth, group = faces.samples[1].instances[0], draw_group(folder / "group.jpg", 3).image
    pins = np.where(np.isin(np.arange(68), (8, 30))[:, None], truth.shape, np.nan)
    person = faces.samples[0].fields["person"]
    own = faces.with_samples(sample for sample in faces if sample.fields["person"] == person)
    fit, cache = partial(model.fit, image, truth.box), folder / "crops"
    first, adaptation = fit(), model.adapt(own)  # These load the kernels, as any program does once.
    calls = {
        "`train`, filling its cache": partial(landfit.train, faces, cache=cache),
        "`model.updated`, with its cache": partial(model.updated, faces, cache=cache),
        f"`model.with_method`, `aam`, {FEW} at most": partial(
            model.with_method, "aam", faces.with_samples(faces.samples[:FEW])
        ),
        f"`model.adapt`, to {len(own)} images": partial(model.adapt, own),
        "`model.save`": partial(model.save, folder / "again"),
        "`load_model`": partial(landfit.load_model, folder / "model"),
        "`model.fit`, one file with no box": partial(model.fit, image),
        "`model.fit`, from a box": fit,
        "`model.fit`, with two pins": partial(fit, pins=pins),
        "`model.fit`, avoiding a rejected fit": partial(fit, avoid=[first.shape]),
        "`model.fit`, first with an adaptation": partial(fit, adaptation=adaptation),
        "`model.fit_all`, three faces": partial(model.fit_all, group),
        "`fit_samples`, from boxes": lambda: list(fit_samples(model, faces)),
        "`audit`": partial(audit, faces),
    }
    for feature, call in calls.items():
        yield "Python", feature, call


def _start_up(folder: Path) -> Iterator[Timed]:
    """Until it says where to annotate. `demo` is the same, after drawing its faces."""
    ports = ("--port", free_port(), "--backend-port", free_port())
    start = partial(Landloop(folder).up, folder / "images", "--scheme", "face68", *ports)
    for feature in ("`up`, with a new Label Studio", "`up`, resuming"):
        with redirect_stdout(io.StringIO()), ExitStack() as stack:
            yield "Command", feature, partial(stack.enter_context, start())


def _project(deployment: Deployment, folder: Path, faces: landfit.Dataset) -> Iterator[Timed]:
    seeds = draw_faces(folder / "seeds", 30, seed=1)
    project = LiveProject.create(deployment.landloop, seeds, annotated=len(seeds), new=0)
    project.wait_for(trained_on=len(seeds))
    yield "Command", "`prelabel`", lambda: project.run("prelabel", folder / "images")
    predictions = ("--predictions", folder / "fits.csv")
    yield "Command", "`prelabel --predictions`", lambda: project.run("prelabel", *predictions)
    yield "Command", "`status`", lambda: project.run("status")
    yield "Command", "`doctor`", lambda: project.run("doctor")
    exports = {
        "`export`, unreviewed fits included": ("export.csv", "--include-unreviewed"),
        "`export` those, with copies and splits": (
            "copied.json",
            "--include-unreviewed",
            *SPLITS,
            "--images=copy",
        ),
        f"`export --refine`, of {len(seeds)} annotated": ("refined.csv", "--include-annotated", "--refine"),
    }
    for feature, (name, *options) in exports.items():
        yield "Command", feature, partial(project.run, "export", folder / name, *options)

    tasks, annotator = iter(project.annotator().task_ids()), project.annotator()
    annotator.open(next(tasks)).submit()
    project.wait_for(trained_on=len(seeds) + 1)
    workspace, page, named = project.workspace, f"/projects/{project.id}", {"project": project.id}
    sessions = Sessions(workspace)
    cookies = {sessions.cookie: sessions.start(min(members(project.studio)))}
    with httpx.Client(
        base_url=workspace.access.backend_url, auth=(BACKEND_USER, workspace.password), cookies=cookies
    ) as web:

        def ask(path: str, **body: object) -> str:
            return web.request("POST" if body else "GET", path, timeout=60, **body).raise_for_status().text

        def assign() -> str:
            return ask(f"{page}/sheets", json={"tab_id": "timing", "replaces": "timing"})

        def sheet() -> None:
            for crop in re.findall(r'"(/projects/[^"]+/(?:crop|thumbnail)[^"]+)"', assign()):
                ask(crop.replace("&amp;", "&"))

        def accept_and_undo(cards: str) -> None:
            address = f"{page}/sheets/" + re.findall(r'data-id="([^"]+)"', cards)[0]
            marks = dict.fromkeys(re.findall(r'data-task="(\d+)"', cards), "good")
            ask(address, json={"marks": marks, "seconds": 20})
            ask(f"{address}/undo", json={"tab_id": "timing"})

        yield "HTTP", "`/health`", lambda: ask("/health")
        yield "HTTP", "`/setup`", lambda: ask("/setup", json=named)
        yield "HTTP", "`/webhook`", lambda: ask("/webhook", json=named | {"action": "TASKS_CREATED"})
        yield (
            "HTTP",
            "`/predict`, a fresh fit",
            lambda: ask("/predict", json=named | {"tasks": [{"id": next(tasks)}]}),
        )
        yield "Page", "Progress", lambda: ask(page)
        yield "Page", "A sheet with its 12 crops", sheet
        yield "Page", "Accepting a sheet, and undoing that", partial(accept_and_undo, assign())
        yield (
            "Page",
            "The download, of one finished task",
            lambda: ask(f"{page}/export", data={"format": "csv"}),
        )
