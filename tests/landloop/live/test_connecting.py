"""Attaching to existing projects, and the sentence that each mistake gets."""

import re
import socket
from dataclasses import replace

import httpx

from landfit import Scheme
from landloop.studio.config import FRAME, label_config
from landloop.studio.setup import create_project
from landloop.workspace import Workspace
from support.annotator import Annotator, sign_up
from support.projects import LiveProject
from support.servers import free_port, wait_for
from support.websites import website


def test_mistakes_get_one_clear_sentence(backend, landloop, studio):
    project = create_project(studio, "Five points", label_config(Scheme.numbered(5)))["id"]
    assert "does not match the scheme face68" in backend.error(
        "connect", "--project", project, "--scheme", "face68"
    )
    assert "has no project 99999" in backend.error("connect", "--project", 99999)
    assert "Another Landloop server" in backend.error("serve", "--port", free_port())
    assert "refused the token" in landloop.error("serve", LABEL_STUDIO_API_KEY="wrong")
    assert "refused the personal access token" in landloop.error("serve", LABEL_STUDIO_API_KEY="not.a.jwt")
    assert "can't be reached" in landloop.error("serve", LABEL_STUDIO_URL=f"http://127.0.0.1:{free_port()}")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "is in use" in landloop.error("serve", "--port", busy.getsockname()[1])
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert "can't reach the backend" in landloop.error(
        "connect", "--project", project, "--backend-url", nowhere
    )
    made = backend.run(
        "connect", "--create", "New", "--scheme", "face68", "--backend-url", nowhere, check=False
    )
    project = re.search(r"use --project (\d+) in place of --create", made.stderr)[1]
    said, workspace = backend.run("connect", "--project", project).stdout, Workspace(backend.workspace)
    assert f"{workspace.access.backend_page}/projects/{project}" in said and workspace.password not in said
    studio.call("DELETE", f"/api/projects/{project}/")


def test_a_personal_access_token_works_and_so_does_a_machine_without_redis(landloop, studio, faces):
    user = sign_up(studio, "token@landloop.test")
    token = user.call("POST", "/api/token/")["token"]
    landloop.environment["LABEL_STUDIO_API_KEY"] = token
    with landloop.serve() as server:
        project = LiveProject.create(landloop, faces, new=1)
        project.annotator().next().submit()
        project.wait_for(accepted=1, trained_on=7, finished=True)

        # A new token and new settings reach the running server.
        project.workspace.remember(studio_token=user.call("GET", "/api/current-user/token")["token"])
        new = user.call("POST", "/api/current-user/reset-token/")["token"]
        wait_for(lambda: "refuses the token" in str(project.report.warnings), "the warning")
        landloop.environment["LABEL_STUDIO_API_KEY"] = new
        with website({"/a.jpg": faces.samples[0].image.read_bytes()}) as host:
            studio.call("POST", f"/api/projects/{project.id}/import", [{"image": f"{host.url}/a.jpg"}])
            landloop.run("connect", LANDLOOP_PASSWORD="changed", LANDLOOP_ALLOWED_HOSTS=host.host)
            project.wait_for(unreviewed=1, failed=0, to_fit=0, warnings=[])
        page = project.workspace.access.backend_page
        assert httpx.get(page, auth=("landloop", "changed"), trust_env=False, timeout=60).is_success
    assert server.log.read_text().count("background thread") == 1 and token not in server.log.read_text()

    offline = landloop.run("export", "out.json", LABEL_STUDIO_URL=f"http://127.0.0.1:{free_port()}")
    assert "Could not catch up" in offline.stderr and (landloop.folder / "out.json").exists()

    remove = ("remove", "--project", project.id)
    studio.call("DELETE", f"/api/projects/{project.id}/")
    assert "1 finished tasks are kept" in landloop.run(*remove).stdout
    assert not project.workspace.ledger.project_ids() and len(project.exported()) == 1
    landloop.run(*remove, "--erase")
    assert not project.workspace.ledger.db.rows("SELECT 1 FROM reviews UNION SELECT 1 FROM projects")


def test_a_project_with_annotations_of_another_kind_gives_its_tasks_to_a_new_one(backend, studio, faces):
    config = """<View><Image name="i" value="$photo"/>
        <Choices name="c" toName="i"><Choice value="cat"/></Choices></View>"""
    old = create_project(studio, "Cats", config)["id"]
    result = [{"from_name": "c", "to_name": "i", "type": "choices", "value": {"choices": ["cat"]}}]
    task = {"data": {"photo": "a.jpg", "person": "ann"}}
    [annotated] = studio.call("POST", f"/api/projects/{old}/import", [task], return_task_ids=True)["task_ids"]
    studio.call("POST", f"/api/tasks/{annotated}/annotations/", {"result": result})
    options = ("--scheme", "face68", "--replace-config", "--no-starter")
    assert f"--create TITLE --tasks-of {old}" in backend.error("connect", "--project", old, *options)
    said = backend.run("connect", "--create", "Points", "--tasks-of", old, *options).stdout
    new = int(re.search(r"Project (\d+)", said)[1])
    [copy] = studio.page(new).tasks
    assert task["data"].items() <= copy["data"].items() and not copy["total_annotations"]
    assert studio.page(old).annotations == 1
    for project in (old, new):
        studio.call("DELETE", f"/api/projects/{project}/")


def test_a_project_is_adopted_only_once_it_is_really_attached(backend, studio, faces):
    workspace = Workspace(backend.workspace)
    url = workspace.access.backend_url
    project = create_project(studio, "By hand", label_config(faces.scheme))["id"]
    studio.call(
        "POST", f"/api/projects/{project}/import", files={"f": ("a.jpg", faces.samples[0].image.read_bytes())}
    )
    forged = httpx.post(f"{url}/predict", json={"project": f"{project}.1", "tasks": [{"id": 1}]}, timeout=60)
    assert forged.status_code == 400 and workspace.ledger.find(project) is None

    studio.call("POST", "/api/ml/", {"project": project, "url": url, "title": "My model"})
    assert Annotator(studio, project, faces.scheme).next().fit.startswith("template")
    assert workspace.ledger.of(project).project.scheme == faces.scheme
    studio.call("DELETE", f"/api/projects/{project}/")


def test_a_point_added_in_mid_project_is_learned(new_project, faces):
    project = new_project(new=2)
    before = project.annotator().next().submit()
    project.wait_for(accepted=1)
    larger = Scheme("larger", ("brow_middle", *faces.scheme.points))
    project.studio.call("PATCH", f"/api/projects/{project.id}/", {"label_config": label_config(larger)})
    wait_for(lambda: len(project.ledger.project.scheme) == 69 and project.report.trained_on == 7, "a retrain")

    scheme = project.ledger.project.scheme
    assert (
        replace(scheme, name="face68", points=scheme.points[:68], template=faces.scheme.template)
        == faces.scheme
    )

    task = project.annotator().next()
    region = task.regions[0]
    task.regions.append(
        region | {"id": "new", "value": region["value"] | {"keypointlabels": ["brow_middle"]}}
    )
    task.submit()
    project.wait_for(corrected=1, trained_on=8)
    known = {each.instances[0].known.sum() for each in project.exported()}
    assert known == {68, 69} and before.instances[0].known.all()
    model = project.workspace.store.model(project.ledger.models.newest("project").file)
    assert model.fit(faces.samples[0].image).known.all()


def test_connecting_again_renews_the_config_and_instructions_of_an_earlier_release(new_project):
    project = new_project("--vectors", annotated=0, new=1)
    route, current = f"/api/projects/{project.id}/", project.ledger.project.config
    earlier = re.sub(
        f'<Style>.*?</Style>|<RectangleLabels name="{FRAME}".*?</RectangleLabels>', "", current, flags=re.S
    )
    project.studio.call(
        "PATCH", route, {"label_config": earlier, "expert_instruction": '<p class="landloop">'}
    )
    wait_for(lambda: FRAME not in project.ledger.project.config, "the earlier config")
    annotator = project.annotator()
    opened = annotator.wait_for_next()
    opened.regions[0]["value"]["vertices"][0]["x"] += 2
    opened.submit()
    project.wait_for(corrected=1)

    project.run("connect")
    found = project.studio.project(project.id)
    assert found["label_config"].strip() == current.strip() and "press 4" in found["expert_instruction"]
    project.wait_for(corrected=1)
