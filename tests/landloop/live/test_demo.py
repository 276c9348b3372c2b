import os

from landfit import load_scheme
from landloop.workspace import Workspace
from support.annotator import Annotator
from support.servers import wait_for


def test_the_demo_runs_with_nothing_but_python(landloop_alone):
    landloop_alone.environment["PATH"] = os.devnull
    with landloop_alone.running("demo", "--no-browser", ready="Ctrl+C") as demo:
        task = Annotator(Workspace(landloop_alone.workspace).studio(), 1, load_scheme("face68")).next()
        assert task.instances[0].known.all()
        task.submit()
        wait_for(lambda: landloop_alone.status()["trained_on"] == 11, "a retrain")
    assert "/projects/1/edit?order=hardest" in demo.log.read_text() and demo.returncode == 0
    assert not landloop_alone.status()["server_running"]


def test_up_names_a_bad_input_before_it_starts_anything(landloop_alone, faces):
    photos = faces.samples[0].image.parent
    assert "does not exist" in landloop_alone.error("up", "nowhere", "--scheme", "face68")
    assert "no method 'magic'" in landloop_alone.error(
        "up", photos, "--scheme", "face68", "--method", "magic"
    )
    assert "needs --scheme" in landloop_alone.error("up", photos, "--workspace", "other")
    assert "not a workspace" in landloop_alone.error("status")
