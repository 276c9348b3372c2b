"""Another program takes Label Studio's port while `up` starts."""

import subprocess

import pytest

from landloop.workspace import Workspace
from support.servers import LANDLOOP, Landloop, free_port
from support.websites import website


@pytest.mark.parametrize(
    ("pages", "sentence"), [({"/health": b"{}"}, "Another program answers"), ({}, "is in use")]
)
def test_it_is_named_and_gets_no_token(faces, tmp_path, pages, sentence):
    landloop, port = Landloop(tmp_path), free_port()
    command = [*LANDLOOP, "up", faces.samples[0].image.parent, "--scheme", "face68", "--no-browser"]
    command += ["--port", str(port), "--backend-port", str(free_port())]
    with subprocess.Popen(command, env=landloop.environment, stderr=subprocess.PIPE, text=True) as up:
        try:
            assert any("Starting Label Studio" in line for line in up.stderr)
            with website(pages, port) as other:
                assert up.wait(600) == 1 and sentence in up.stderr.read()
                assert "Another program answers" in landloop.error("connect", "--project", 1)
        finally:
            up.terminate()
    assert other.requests and Workspace(landloop.workspace).access.studio_token not in str(other.requests)
