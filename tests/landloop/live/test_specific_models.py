"""Subset and person models, pins and the queue's order, on real Label Studio and RQ."""

import numpy as np

import landfit
from landloop.loop.records import Scope
from support.servers import wait_for


def test_subset_and_person_models_and_a_pinned_refit_are_each_used(new_project, faces, tmp_path):
    project = new_project(annotated=12, new=0)
    [known] = [
        each for each in faces.samples[20:30] if each.fields["person"] == faces.samples[0].fields["person"]
    ]
    rows = [(known.image, known.fields["person"], ""), (faces.samples[31].image, "new", "")]
    rows += [(each.image, "", "lamp") for each in faces.samples[32:39]]
    (tmp_path / "new.csv").write_text("image,person,subset\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    project.run("prelabel", tmp_path / "new.csv")
    annotator = project.annotator()
    of_known, of_stranger, *under_lamp = annotator.task_ids()

    for task in map(annotator.open, under_lamp[:-1]):
        task.submit()
    project.wait_for(accepted=6, trained_on=18)
    wait_for(lambda: len(project.ledger.tasks.ranked()) == 3, "the ranks")
    head = [each.task for each in project.ledger.tasks.ranked()]

    kinds = {}
    while len(kinds) < 3:
        task = annotator.next()
        kinds[task.id] = project.ledger.predictions.get(task.id, task.fit).scope
        if task.id == of_stranger:
            pinned = task.drag(8, task.shape[8] + (0, 9)).drag(36, task.shape[36] - (5, 0))
        task.submit() if task.id != of_stranger else task.skip()
    assert list(kinds) == head
    assert kinds == {of_known: Scope.PERSON, of_stranger: Scope.PROJECT, under_lamp[-1]: Scope.SUBSET}

    pinned.delete()
    pinned.reject()
    back = annotator.wait_for_next()
    assert back.id == pinned.id and back.fit != pinned.fit
    np.testing.assert_allclose(back.shape[[8, 36]], pinned.shape[[8, 36]], atol=0.01)
    assert back.shape[7, 1] > pinned.shape[7, 1]


def test_an_audit_sends_its_suspects_to_be_mended(backend, faces, tmp_path, studio):
    samples = list(faces.samples[:24])
    [instance] = samples[5].instances
    true = instance.shape
    swapped = true.copy()
    swapped[[36, 54]] = true[[54, 36]]
    samples[5] = landfit.Sample(samples[5].image, (instance.replace(shape=swapped),), samples[5].fields)
    landfit.write_dataset(faces.with_samples(samples), tmp_path / "labels.csv")
    sent = backend.run("audit", tmp_path / "labels.csv", "--scheme", "face68", "--top", 1, "--send").stdout
    project = int(sent.split("/projects/")[-1].split("/")[0])

    [task] = studio.call("GET", "/api/tasks/", project=project, fields="all")["tasks"]
    route = f"/api/tasks/{task['id']}/"
    assert "right_eye_outer" in wait_for(
        lambda: studio.call("GET", route)["data"].get("landloop_note"), "a note"
    )
    [annotation] = task["annotations"]
    eye, mouth = annotation["result"][36]["value"], annotation["result"][54]["value"]
    for axis in "xy":
        eye[axis], mouth[axis] = mouth[axis], eye[axis]
    studio.call("PATCH", f"/api/annotations/{annotation['id']}/", {"result": annotation["result"]})
    backend.run("export", tmp_path / "fixed.csv", "--project", project)
    [fixed] = landfit.read_dataset(tmp_path / "fixed.csv")
    np.testing.assert_allclose(fixed.instances[0].shape, true, atol=0.02)
    studio.call("DELETE", f"/api/projects/{project}/")
