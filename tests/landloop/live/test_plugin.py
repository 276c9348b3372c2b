"""The loop under `label-studio-ml`'s server: the published 1.0.9, or a 2.x that is first on the path."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from landloop.studio.client import answers
from support.projects import LiveProject
from support.servers import free_port, wait_for

SERVER = """
import sys
from label_studio_ml.api import init_app
from landloop.plugin import LandloopModel
options = {} if hasattr(LandloopModel, "setup") else {"model_dir": "jobs"}  # For 2.x, or for 1.0.9.
init_app(LandloopModel, **options).run(port=int(sys.argv[1]))
"""


def test_a_rejected_task_is_refitted_by_a_retrained_model(landloop, faces, redis_url):
    if not find_spec("label_studio_ml"):
        pytest.skip("label-studio-ml is not installed: pip install --no-deps label-studio-ml==1.0.9")
    url = f"http://127.0.0.1:{(port := free_port())}"
    landloop.environment |= {"REDIS_URL": redis_url, "LANDLOOP_BACKEND_URL": url}
    command = [sys.executable, "-c", SERVER, str(port)]
    with subprocess.Popen(command, env=landloop.environment, cwd=landloop.folder) as server:
        try:
            wait_for(lambda: server.poll() is not None or answers(url), "the server")
            with landloop.running("worker", ready="Listening"):
                project = LiveProject.create(landloop, faces, new=4)
                annotator = project.annotator()
                assert "an event arrived" in project.run("doctor").stdout
                first, again = annotator.next(), annotator.next()
                assert (first.id, first.prediction["id"]) == (again.id, again.prediction["id"])
                rejected = again.reject()
                for _ in range(3):
                    task = annotator.next()
                    task.drag_worst(project.truth(task).shape, 30).submit()
                back = annotator.wait_for_next()
                assert back.id == rejected.id and back.fit != rejected.fit
                assert (
                    project.ledger.predictions.get(back.id, back.fit).label_version
                    == project.report.trained_on
                    == 9
                )
                back.submit()
                project.wait_for(finished=True)
        finally:
            server.terminate()
    project.studio.call("DELETE", f"/api/projects/{project.id}/")
