"""Our times beside the peers', both taken in this run."""

import tempfile
import time
from functools import partial
from pathlib import Path

import dlib

from benchmarks.accuracy import trained, trained_alone
from benchmarks.cases import Case, box
from benchmarks.peers import Peers, deeplabcut_peer, dlib_peer, menpo_peer
from benchmarks.tables import NOT_RUN, table
from benchmarks.timing import duration, on_cores, peak_megabytes, seconds
from landfit import Sample, load_image, load_model, train
from landfit.models import METHODS, fit_samples

MENPOFIT = {"sift": "menpofit, dense SIFT", "holistic": "menpofit, holistic"}
MENPOFIT_IMAGES = 10
REPEATS = 3
DETECTOR_CASE, TIMED_EPOCHS, TIMED_FRAMES = "tiger12:20", 2, 8

HEADER = ["Work", "Landloop", "Peer", "Peer's time", "Times as fast"]

Lines = list[list[str]]


def speed(data: Path, peers: Peers) -> str:
    faces, portraits = Case(data, "wild68:50"), Case(data, "muct76:50")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for method in METHODS:
            trained_alone(faces, method).save(folder / method)
        trained(portraits).save(folder / "portraits")
        lines = on_cores(1, _from_boxes, faces, folder, peers)
        one, two = (on_cores(cores, _from_files, portraits, folder / "portraits") for cores in (1, 2))
    theirs = on_cores(1, _dlib_from_files, portraits, peers)
    lines += [
        _line("File to landmarks, one core", one, "dlib's detector and predictor", theirs),
        _line("File to landmarks, two cores", two, "Landloop on one core", one),
        *on_cores(1, _training, data),
    ]
    return table(HEADER, lines)


def detector_speed(data: Path, peers: Peers) -> str:
    case, epochs, frame = Case(data, DETECTOR_CASE), None, None
    if peers.deeplabcut:
        few = case.test.with_samples(case.test.samples[:TIMED_FRAMES])
        theirs = deeplabcut_peer.run(peers.deeplabcut, case.train, few, TIMED_EPOCHS)
        epochs, frame = theirs.epoch_seconds * deeplabcut_peer.SETTINGS["epochs"], theirs.frame_seconds
    training, update, fit, memory = on_cores(1, _with_detector, case)
    lines = [
        _line(f"Train {case.name}, features included", training, "DeepLabCut, 100 epochs", epochs),
        _line("A fit that needs the network", fit, "DeepLabCut", frame),
        ["One more label into that model", duration(update), "", "", ""],
        ["Memory for all three", f"{memory:.0f} MB", "", "", ""],
    ]
    return table(HEADER, lines)


def _with_detector(case: Case) -> tuple[float, ...]:
    rows, one_more = case.train, Case(case.data, f"{case.name.split(':')[0]}:{len(case.train) + 1}").train
    train(rows, pretrained=False).fit(rows.samples[0].image)  # Loads the kernels.
    with tempfile.TemporaryDirectory() as cache:
        models = []
        training = seconds(lambda: models.append(train(rows, cache=Path(cache))))
        update = seconds(lambda: models[0].updated(one_more, cache=Path(cache)))
    fits = seconds(lambda: [models[0].fit(row.image) for row in case.test])
    return training, update, fits / len(case.test), peak_megabytes()


def _line(work: str, ours: float, peer: str, theirs: float | None) -> list[str]:
    if theirs is None:
        return [work, duration(ours), peer, NOT_RUN, ""]
    return [work, duration(ours), peer, duration(theirs), f"{theirs / ours:.3g}"]


def _from_boxes(case: Case, models: Path, peers: Peers) -> Lines:
    inputs = [(load_image(row.image), box(row)) for row in case.test]
    few = case.test.with_samples(case.test.samples[:MENPOFIT_IMAGES])
    menpofit = {
        kind: menpo_peer.run(peers.menpo, kind, case.train, few)[1] for kind in MENPOFIT if peers.menpo
    }

    def ours(method: str, initialise: bool) -> float:
        fit = partial(load_model(models / method).fit, initialise=initialise)
        return seconds(lambda: [fit(*each) for each in inputs], REPEATS) / len(inputs)

    lines = []
    for method in METHODS:
        kind = "holistic" if method == "aom-holistic" else "sift"
        for initialise in (True,) if method == "aom" else (True, False):
            work = f"`{method}` from a box" + ("" if initialise else ", no initialiser")
            lines.append(_line(work, ours(method, initialise), MENPOFIT[kind], menpofit.get(kind)))
    if path := peers.dlib_model(case):
        fit = partial(dlib_peer.fit, dlib_peer.load(path))
        theirs = seconds(lambda: [fit(*each) for each in inputs], REPEATS) / len(inputs)
        lines.insert(1, _line("`aom` from a box", ours("aom", True), "dlib's predictor", theirs))
    return lines


def _from_files(case: Case, path: Path) -> float:
    model, files = load_model(path), [Sample(row.image) for row in case.all_test]
    return seconds(lambda: list(fit_samples(model, files, fork=True)), REPEATS, time.perf_counter) / len(
        files
    )


def _dlib_from_files(case: Case, peers: Peers) -> float | None:
    if not (path := peers.dlib_model(case)):
        return None
    files = [row.image for row in case.all_test]
    work = partial(dlib_peer.detect_and_fit, dlib_peer.load(path), files, dlib.get_frontal_face_detector())
    return seconds(work, 2, time.perf_counter) / len(files)


def _training(data: Path) -> Lines:
    rows, one_more = Case(data, "wild68:200").train, Case(data, "wild68:201").train
    with tempfile.TemporaryDirectory() as cache:
        model = train(rows, cache=Path(cache), pretrained=False)
        update = seconds(lambda: model.updated(one_more, cache=Path(cache)))
    ours, theirs = seconds(lambda: train(rows, pretrained=False)), seconds(lambda: dlib_peer.train(rows))
    return [
        _line("Train wild68:200 with `--no-pretrained`", ours, "dlib", theirs),
        _line("One more label into that model", update, "dlib, trained again", theirs),
    ]
