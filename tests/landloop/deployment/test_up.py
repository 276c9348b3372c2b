"""One workspace's life under `up`: shared with a team, killed, restored elsewhere, and without its ledger."""

import re
import shutil
import stat
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
import pytest

import landfit
from landfit.images import load_image
from landloop.errors import StudioError
from landloop.studio.downloads import download
from support.annotator import PASSWORD, sign_up
from support.projects import LiveProject
from support.servers import Landloop, free_port, require
from support.websites import website


def test_a_team_server_is_killed_restored_elsewhere_and_rebuilt(landloop_alone, faces, tmp_path):
    require("redis-server")
    landloop, photos = landloop_alone, tmp_path / "photos"
    photos.mkdir()
    for sample in faces.samples[8:13]:
        shutil.copy(sample.image, photos)
    landfit.write_dataset(faces.with_samples(faces.samples[:8]), tmp_path / "annotated.csv")
    port = free_port()
    options = ("--annotated", tmp_path / "annotated.csv", "--scheme", "face68", "--port", port)
    options += ("--backend-port", free_port())

    with landloop.up(photos, *options, "--host", "0.0.0.0") as up:
        project = LiveProject(landloop, landloop.status()["project_id"], faces)
        colleague = project.annotator(check_team_server(project, up.log.read_text()))
        assert "Another Landloop server" in landloop.error("up", photos, "--no-browser")
        accepted = colleague.next().submit()
        corrected = colleague.next()
        corrected.drag_worst(project.truth(corrected).shape, 2).submit()
        project.wait_for(accepted=1, corrected=1)
        pinned = colleague.next()
        pinned.drag_worst(project.truth(pinned).shape, 2).reject()
        children = psutil.Process(up.pid).children(recursive=True)
        up.kill()
        assert len(children) >= 6 and not psutil.wait_procs(children, timeout=30)[1]

    restored = Landloop(tmp_path / "elsewhere")
    shutil.copytree(landloop.workspace, restored.workspace)
    shutil.rmtree(landloop.workspace)
    photos = photos.rename(tmp_path / "moved photos")
    with restored.up(photos, *options) as up:
        assert "5 tasks, 0 of them new" in up.log.read_text()
        project = LiveProject(restored, project.id, faces)
        project.wait_for(accepted=1, corrected=1, rejected=1, returning=0)
        back = project.annotator().next()
        assert back.id == pinned.id and back.fit != pinned.fit
        assert load_image(download(project.studio, back.id, back.data["image"], ())).size
        back.submit()
        waiting = project.annotator().next()
        project.wait_for(accepted=1, corrected=2)
        before = project.exported()
        assert {sample.image.parent for sample in before} == {photos}

    for file in restored.workspace.glob("ledger.sqlite*"):
        file.unlink()
    with restored.up(photos, *options) as up:
        assert "5 tasks, 0 of them new" in up.log.read_text()
        project = LiveProject(restored, project.id, faces)
        project.wait_for(accepted=1, corrected=2, unreviewed=2, trained_on=11)
        for old, new in zip(before, project.exported(), strict=True):
            assert (old.image, old.fields) == (new.image, new.fields)
            np.testing.assert_array_equal(old.instances[0].shape, new.instances[0].shape)
        assert (
            project.ledger.reviews.of(accepted.id)[0].reviewer
            != project.ledger.reviews.of(back.id)[0].reviewer
        )
        waiting.submit()  # It was open all along, with a fit of which the new ledger knows nothing.
        project.annotator().next().submit()
        project.wait_for(accepted=3, corrected=2, finished=True)


def check_team_server(project, welcome):
    """Returns the API client of a colleague who has followed the invitation."""
    access, studio = project.workspace.access, project.studio
    invitation = urlsplit(re.search(r"invite others +(\S+)", welcome)[1])
    assert invitation.geturl().startswith(access.studio_page) and "0.0.0.0" not in welcome
    assert invitation.query == urlsplit(studio.call("GET", "/api/invite")["invite_url"]).query
    with httpx.Client(base_url=studio.url, trust_env=False, timeout=60) as stranger:
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', stranger.get("/user/login/").text)[1]
        form = {"email": "stranger@landloop.test", "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert stranger.post("/user/signup/", data=form).status_code == 403
        assert stranger.post(f"{access.backend_url}/webhook", json={}).status_code == 401
    colleague = sign_up(studio, "colleague@landloop.test")
    assert len(studio.call("GET", "/api/users/")) == 2

    with website({"/tasks.json": b"[]"}) as private:
        for route in ("/api/webhooks/", "/api/ml/"):
            with pytest.raises(StudioError, match="reserved network address"):
                colleague.call("POST", route, {"project": project.id, "url": private.url})
        importing = {"data": {"url": f"{private.url}/tasks.json"}}
        with (
            pytest.raises(StudioError, match="reserved network address"),
            colleague.stream("POST", f"/api/projects/{project.id}/import", **importing),
        ):
            pass
        assert not private.requests

    root = project.workspace.root
    assert not any(stat.S_IMODE((root / name).stat().st_mode) & 0o077 for name in ("label-studio", "logs"))
    logs = "".join(log.read_text() for log in (root / "logs").iterdir())
    assert not any(
        each in logs for each in (access.studio_token, access.studio_password, access.backend_password)
    )
    assert "FAIL" not in project.run("doctor").stdout
    return colleague
