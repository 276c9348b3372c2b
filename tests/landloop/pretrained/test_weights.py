"""Getting the weights, and doing without them, on the command line."""

import shutil
import socket

import pytest
from huggingface_hub import hf_hub_download

from landfit import load_model, write_dataset
from landfit.fitting.pretrained.weights import FILE, GRAPH, REPOSITORY, REVISION
from landfit.models.model import STARTERS
from landfit.synthetic import draw_faces
from support.servers import Landloop


@pytest.fixture
def offline(tmp_path):
    """A new machine whose hub accepts a connection and never answers."""
    write_dataset(draw_faces(tmp_path / "faces", 2), tmp_path / "labels.csv")
    shutil.copy(STARTERS / "face68.landmodel", tmp_path / "own.landmodel")
    with socket.create_server(("127.0.0.1", 0)) as hub:
        yield Landloop(
            tmp_path,
            LANDLOOP_PRETRAINED="1",
            HF_ENDPOINT=f"http://127.0.0.1:{hub.getsockname()[1]}",
            HF_HOME=str(tmp_path / "hub"),
            XDG_CACHE_HOME=str(tmp_path / "cache"),
        )


def warnings(done):
    return [
        line
        for line in done.stderr.splitlines()
        if not line.startswith("Compiling") and not line.endswith("%")
    ]


def test_training_goes_on_and_says_so_in_one_line(offline):
    (line,) = warnings(offline.run("train", "labels.csv", "-o", "model"))
    assert "LANDLOOP_WEIGHTS" in line and line.endswith("Training goes on without them.")
    assert load_model(offline.folder / "model").backbone is None
    done = offline.run("train", "labels.csv", "-o", "model", "--no-pretrained")
    assert not warnings(done) and "without the pretrained network" in done.stdout


def test_a_model_that_needs_them_says_how_to_supply_them_and_a_starter_serves_without(offline):
    offline.environment["HF_HUB_OFFLINE"] = "1"
    said = offline.error("fit", "own.landmodel", "faces", "-o", "a.csv")
    assert all(word in said for word in (REPOSITORY, FILE, "LANDLOOP_WEIGHTS", "--no-pretrained"))
    assert "Fitted 2" in offline.run("fit", "own.landmodel", "faces", "-o", "a.csv", "--no-pretrained").stdout
    done = offline.run("fit", "face68", "faces", "-o", "b.csv")
    assert "Fitted 2" in done.stdout and len(warnings(done)) == 1


def test_they_come_from_a_named_folder_once_and_wrong_ones_are_refused(offline, graph):
    (folder := offline.folder / "weights").mkdir()
    fit = "fit", "own.landmodel", "faces", "-o", "a.csv", "--all", "--overwrite"
    assert "No such file" in offline.error(*fit, LANDLOOP_WEIGHTS=str(folder))
    (folder / FILE).write_bytes(b"another model")
    assert "is damaged, or is another model" in offline.error(*fit, LANDLOOP_WEIGHTS=str(folder))
    shutil.copyfile(hf_hub_download(REPOSITORY, FILE, revision=REVISION), folder / FILE)
    assert "Fitted 2" in offline.run(*fit, LANDLOOP_WEIGHTS=str(folder)).stdout
    offline.run("weights", "carried")
    assert "Fitted 2" in offline.run(*fit, LANDLOOP_WEIGHTS="carried", XDG_CACHE_HOME=str(folder)).stdout
    (offline.folder / "cache" / "landloop" / GRAPH).write_bytes(b"cut short")
    assert "is damaged; delete it" in offline.run(*fit, check=False).stderr
