"""The tables on video: tracking's speed, memory and accuracy, and the choice of frames to label."""

import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.accuracy import trained
from benchmarks.cases import Case, read_rows
from benchmarks.objects import fits_of, misplaced, point_errors
from benchmarks.peers import Peers, deeplabcut_peer
from benchmarks.tables import NOT_RUN, table
from landfit import Sample, load_image, train
from landfit.fitting.threads import cores
from landfit.models.videos import SPAN, fit_video
from landfit.video.choosing import most_varied, thumbnail
from landfit.video.reading import open_video
from landfit.video.writing import write_video

VIDEO, VIDEO_CASE = "../samples/deeplabcut/videos/m3v1mp4.mp4", "openfield4:20"
ANIMALS, LABELS = ("openfield4", "mouse17", "tiger12"), 20
TIMED_FRAMES = 8


def tracking(data: Path, peers: Peers) -> str:
    case, video, theirs = Case(data, VIDEO_CASE), open_video((data / VIDEO).resolve()), None
    if peers.deeplabcut:
        few = (rows.with_samples(rows.samples[:TIMED_FRAMES]) for rows in (case.train, case.test))
        theirs = cores() / deeplabcut_peer.run(peers.deeplabcut, *few, 1).frame_seconds
    with tempfile.TemporaryDirectory() as scratch:
        trained(case).save(model := Path(scratch, "model"))
        with (short := Path(scratch, "short.mp4")).open("wb") as stream:
            write_video(stream, (video.pixels(frame) for _, frame in islice(video.frames(), 400)), video.rate)
        lines = []
        for path in (short, video.path):
            frames, (seconds, memory) = (
                len(open_video(path)),
                _fit_command(model, path, Path(scratch, "a.csv")),
            )
            peer = [f"{theirs:.1f}", f"{frames / seconds / theirs:.0f}"] if theirs else [NOT_RUN, ""]
            lines.append([f"{frames:,}", f"{memory:.0f} MB", f"{frames / seconds:.0f}", *peer])
    return table(["Frames", "Largest process", "Frames a second", "DeepLabCut", "Ratio"], lines)


def _fit_command(model: Path, video: Path, output: Path) -> tuple[float, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "landloop", "fit", model, video, "-o", output, "--overwrite"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def tracking_accuracy(data: Path, _: Peers) -> str:
    """tiger12's rows in order are a video, at half its frame rate. Its legs are the hard case for a track."""
    case, rows = Case(data, "tiger12:20"), read_rows(data, "tiger12", None)
    ordered = sorted(rows, key=lambda row: int(re.sub(r"\D", "", row.image.stem)))
    tested = [index for index, row in enumerate(ordered) if row.fields["split"] == "test"]
    model, lines, absent = trained(case), [], np.full((len(rows.scheme), 2), np.nan)
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "tiger.mp4")).open("wb") as stream:
            write_video(stream, (load_image(row.image, colour=True) for row in ordered), 15)
        for span in (SPAN, 1):
            frames = list(fit_video(model, Sample(path), span=span))
            fits = [
                frames[index].instances[0].shape if frames[index].instances else absent for index in tested
            ]
            errors = point_errors(np.array(fits), rows.with_samples(ordered[index] for index in tested))
            lines.append([f"`--span {span}`", f"{misplaced(errors):.1f}% ({np.median(errors):.2f})"])
    return table([case.name, "Misplaced (median error)"], lines)


def chosen_frames(data: Path, _: Peers) -> str:
    lines = []
    for name in ANIMALS:
        case, rows = Case(data, f"{name}:{LABELS}"), read_rows(data, name, "train")
        chosen = sorted(most_varied([thumbnail(load_image(row.image)) for row in rows], LABELS))
        models = trained(case), train(rows.with_samples(rows.samples[index] for index in chosen))
        shares = (misplaced(point_errors(fits_of(model, case.all_test), case.all_test)) for model in models)
        lines.append([name, *(f"{share:.1f}%" for share in shares)])
    return table(["Misplaced points", f"From the first {LABELS}", f"From {LABELS} chosen"], lines)
