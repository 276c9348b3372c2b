"""The detector on real Label Studio, Redis and RQ."""

from landfit.synthetic import draw_faces
from landloop.jobs.manifests import QueueName
from landloop.loop.records import Scope
from support.projects import LiveProject
from support.servers import Landloop, wait_for


def test_a_detector_joins_without_holding_up_the_quick_model(graph, studio_home, redis_url, tmp_path):
    access, faces = studio_home.access, draw_faces(tmp_path / "faces", 5, people=5)
    settings = {"REDIS_URL": redis_url, "LANDLOOP_PRETRAINED": "1"}
    server = Landloop(
        tmp_path, LABEL_STUDIO_URL=access.studio_url, LABEL_STUDIO_API_KEY=access.studio_token, **settings
    )
    cut_off = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    with server.serve(), Landloop(tmp_path, **settings, **cut_off).running("worker"):
        project = LiveProject.create(server, faces, annotated=1, new=0)
        ledger = project.ledger
        wait_for(lambda: ledger.jobs.running(QueueName.DETECTOR), "the detector's job")
        ledger.models.request_training()
        wait_for(lambda: ledger.models.generation() > 1, "another quick model")
        assert ledger.models.detector() is None

        (tmp_path / "new.csv").write_text(
            "image\n" + "".join(f"{each.image}\n" for each in faces.samples[1:])
        )
        project.run("prelabel", tmp_path / "new.csv", "--wait")
        assert ledger.models.detector().labels == ledger.models.newest(Scope.PROJECT).labels == 1
        fits = [ledger.predictions.current(task).instances[0] for task in ledger.tasks.in_state("fitted")]
        assert len(fits) == 4 and any(fit.evidence[-3] for fit in fits)
        assert not project.report.warnings
        project.studio.call("DELETE", f"/api/projects/{project.id}/")
