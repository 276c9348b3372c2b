"""A stock Label Studio behind nginx, with TLS and a sub-path, on PostgreSQL, and with its uploads in S3."""

import re
import time
from functools import partial

import httpx
import numpy as np
import pytest
from PIL import Image

from landloop.studio.annotations import annotate
from landloop.studio.client import Studio
from landloop.studio.importing import import_tasks
from support.deployment import ACCESS_KEY, ACCESS_SECONDS, BUCKET, PREFIX, SECRET_KEY
from support.editor import Editor, chromium
from support.projects import LiveProject
from support.servers import STOCK_PASSWORD, STOCK_TOKEN, STOCK_USER, Landloop, wait_for


@pytest.fixture(scope="module")
def admin(site):
    """A client that goes round nginx, with a legacy token."""
    return Studio(site.studio.url, STOCK_TOKEN)


@pytest.fixture(scope="module")
def landloop(site, admin, tmp_path_factory):
    landloop = Landloop(
        tmp_path_factory.mktemp("landloop"),
        LABEL_STUDIO_URL=site.nginx.url,
        LABEL_STUDIO_API_KEY=admin.call("POST", "/api/token/")["token"],
        LANDLOOP_ALLOWED_HOSTS=site.s3.host,
    )
    with landloop.serve():
        yield landloop


@pytest.fixture
def new_project(landloop, faces):
    return partial(LiveProject.create, landloop, faces)


def refused(site, route, status):
    return re.search(rf'"\w+ {PREFIX}{route}\S* HTTP/1.1" {status}', site.nginx.requests.read_text())


def test_the_whole_loop(site, new_project, landloop, faces):
    project = new_project(new=74)
    assert refused(site, f"/api/projects/{project.id}/import\\?", 413)
    assert refused(site, f"/api/projects/{project.id}/import/predictions", 413)
    assert site.s3.client.list_objects_v2(Bucket=BUCKET, Prefix=f"upload/{project.id}/")["KeyCount"] == 74
    annotator = project.annotator()
    ids = annotator.task_ids()
    assert len(ids) == 74
    for task in project.studio.whole_tasks(project.id, ids):
        assert [each["model_version"] for each in task["predictions"]].count("aom-1") == 1
    assert "FAIL" not in project.run("doctor").stdout

    wait_for(lambda: project.ledger.tasks.ranked(), "the ranks")
    with chromium() as browser:  # It waits until the image has loaded.
        editor = Editor(
            browser, site.nginx.url, STOCK_USER, STOCK_PASSWORD, faces.scheme, ignore_https_errors=True
        )
        editor.label_all_tasks(project.id)
        assert len([each for each in editor.regions if each["type"] == "keypointlabels"]) == 68
    with httpx.Client(base_url=project.workspace.access.backend_url, trust_env=False, timeout=60) as pages:
        pages.post("/login", data={"email": STOCK_USER, "password": STOCK_PASSWORD})
        assert STOCK_USER in pages.get(f"/projects/{project.id}").text

    spare = {"selectedItems": {"all": False, "included": ids[4:]}}
    project.studio.call("POST", "/api/dm/actions", spare, id="delete_tasks", project=project.id)
    project.wait_for(tasks=4)
    time.sleep(ACCESS_SECONDS)  # Everyone's access token has now expired.
    pinned = annotator.next()
    pinned.drag(8, pinned.shape[8] + 5).reject()
    site.nginx.busy.touch()
    wait_for(lambda: "429" in " ".join(project.report.warnings), "the outage to be told", 15)
    site.nginx.busy.unlink()
    project.wait_for(rejected=1, returning=0)
    back = annotator.next()
    assert back.id == pinned.id and np.allclose(back.shape[8], pinned.shape[8], atol=0.01)
    back.submit()
    for _ in range(3):
        annotator.next().submit()
    project.wait_for(accepted=3, corrected=1, finished=True)
    assert refused(site, "/api/tasks/", 401)
    exported = {sample.image.name: sample.instances[0].shape for sample in project.exported()}
    assert len(exported) == 4
    np.testing.assert_allclose(exported[back.data["landloop_file"].split("/")[-1]], back.shape, atol=0.01)


def test_images_that_label_studio_got_by_itself(site, new_project, faces):
    """An upload from its own page, and files in a bucket: by a presigned address, and through its proxy."""
    project, photo = new_project(new=0), faces.samples[7].image.read_bytes()
    project.studio.call("POST", f"/api/projects/{project.id}/import", files={"file": ("my ü.jpg", photo)})
    keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY, "region_name": "us-east-1"}
    for bucket, presign in (("data", True), ("proxied", False)):
        site.s3.client.create_bucket(Bucket=bucket)
        site.s3.client.put_object(Bucket=bucket, Key="upload/a.jpg", Body=photo)
        storage = {"project": project.id, "bucket": bucket, "s3_endpoint": site.s3.url, "presign": presign}
        project.studio.call("POST", "/api/storages/s3/", storage | keys)
        project.add_tasks({"image": f"s3://{bucket}/upload/a.jpg"})
    project.wait_for(tasks=3, unreviewed=3, failed=0, to_fit=0)
    upload = project.ledger.tasks.get(project.annotator().task_ids()[0])
    assert upload.address.startswith("upload/") and upload.image.endswith("/my_ü.jpg")
    assert "FAIL" not in project.run("doctor").stdout


def test_an_image_that_nginx_refuses_is_named_and_the_others_go_in(site, new_project, faces, tmp_path):
    project, noise = new_project(new=0), np.random.default_rng(0).integers(256, size=(2000, 2000, 3))
    landloop = project.landloop
    Image.fromarray(noise.astype(np.uint8)).save(tmp_path / "large.png")
    (tmp_path / "small.jpg").write_bytes(faces.samples[7].image.read_bytes())
    done = landloop.run("prelabel", tmp_path, "--project", project.id, check=False)
    assert done.returncode == 1 and "Added 1 tasks" in done.stdout
    assert "large.png" in done.stdout and "client_max_body_size" in done.stdout

    round_nginx = {"LABEL_STUDIO_URL": site.studio.url, "LABEL_STUDIO_API_KEY": STOCK_TOKEN}
    landloop.run("prelabel", tmp_path, "--project", project.id, "--no-wait", **round_nginx)
    addresses = [task["data"]["image"] for task in project.studio.page(project.id).tasks]
    assert len(addresses) == 2
    shown = httpx.get(site.nginx.origin + addresses[1], headers={"Authorization": f"Token {STOCK_TOKEN}"})
    assert shown.content == (tmp_path / "large.png").read_bytes()


def test_a_write_whose_answer_is_lost_is_made_once(new_project, monkeypatch):
    project = new_project(new=0)
    studio, send, lost = project.studio, httpx.Client.send, set()

    def lose_the_first_answer(client, request, **options):
        reply = send(client, request, **options)
        if request.method == "POST" and reply.status_code == 201 and request.url.path not in lost:
            lost.add(request.url.path)
            return httpx.Response(502, request=request)
        return reply

    monkeypatch.setattr(httpx.Client, "send", lose_the_first_answer)
    tasks, ids = {number: {"data": {"image": "none", "n": number}} for number in range(3)}, {}
    import_tasks(studio, project.id, tasks, ids.update)
    annotate(studio, ids[2], {"result": []}, "a name")
    found = {task["data"]["n"]: task["id"] for task in studio.page(project.id).tasks}
    assert len(lost) == 2 and found == ids
    assert (studio.page(project.id).total, studio.page(project.id).annotations) == (3, 1)


def test_wrong_settings_are_named(site, tmp_path):
    other = Landloop(tmp_path, LABEL_STUDIO_URL=site.nginx.url, LABEL_STUDIO_API_KEY=STOCK_TOKEN)
    assert f"redirects to {site.nginx.url};" in other.error("serve", LABEL_STUDIO_URL=site.nginx.plain_url)
    assert "SSL_CERT_FILE" in other.error("serve", SSL_CERT_FILE="")
