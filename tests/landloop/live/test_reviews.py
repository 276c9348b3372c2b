"""What each thing that a person does in Label Studio comes to."""

import io
import time

import numpy as np
from PIL import Image

from landfit import PointState
from landfit.formats.regions import to_regions
from landloop.loop.records import Scope
from landloop.loop.states import State
from landloop.reports.progress import progress
from landloop.studio.results import EDITED_SECONDS
from support.annotator import sign_up
from support.servers import wait_for


def test_edits_deletions_and_skips_are_followed(new_project):
    project = new_project(new=5)
    annotator = project.annotator()
    kept, edited, withdrawn, skipped = (annotator.open(task) for task in annotator.task_ids()[:4])
    for task in (kept, edited, withdrawn):
        task.submit()
    skipped.skip()
    project.wait_for(accepted=3, skipped=1, unreviewed=1, trained_on=9)

    edited.drag(30, edited.shape[30] + 3).regions.remove(edited.region(5))
    edited.regions.append(
        {**edited.region(8), "type": "choices", "from_name": "occluded", "value": {"choices": ["occluded"]}}
    )
    edited.update()
    withdrawn.delete()
    project.studio.call("DELETE", f"/api/tasks/{kept.id}/")
    project.wait_for(tasks=4, accepted=0, corrected=1, skipped=1, unreviewed=2, trained_on=7)

    [sample] = project.exported()
    [instance] = sample.instances
    assert sample.fields["made_by"] == "corrected"
    assert (instance.states[5], instance.states[8]) == (PointState.ABSENT, PointState.OCCLUDED)
    np.testing.assert_allclose(instance.shape, edited.shape, atol=0.01)
    assert np.flatnonzero(project.ledger.history(edited.id).result[0].placed).tolist() == [30]
    assert len(project.exported("--include-annotated", "--include-unreviewed")) == 1 + 6 + 2

    version = project.report.model_version
    [backend] = project.studio.call("GET", "/api/ml/", project=project.id)
    project.studio.call("POST", f"/api/ml/{backend['id']}/train", {})
    wait_for(lambda: project.report.model_version != version, "Start training to train")


def test_a_burst_makes_one_job_and_rejections_never_train(new_project):
    project = new_project(new=8)
    annotator = project.annotator()
    *good, bad, _ = [annotator.open(task) for task in annotator.task_ids()]
    for task in good:
        task.submit()
    bad.reject()
    project.wait_for(accepted=6, rejected=1, trained_on=12)
    assert len(project.ledger.jobs.recent("train")) == 2
    assert bad.id not in {label.task for label in project.ledger.labels.sample()}


def test_a_fit_that_is_rejected_again_and_again_ends_parked(new_project):
    project = new_project(new=1)
    annotator, shown = project.annotator(), []
    while not (task := annotator.wait_for_next()).data.get("landloop_note"):
        assert all(np.abs(task.shape - earlier).max() > 0.1 for earlier in shown)
        shown.append(task.reject().shape)
    assert task.data["landloop_note"] == "Please correct by hand" and 1 <= len(shown) <= 3
    task.reject()
    project.wait_for(parked=1, finished=False)
    assert f"Parked: task {task.id}" in project.run("status").stdout
    task.drag_worst(project.truth(task).shape).update("reject")  # The editor opens it with the tick.
    project.wait_for(corrected=1, finished=True)


def test_pins_come_back_held_and_a_newer_draft_holds_the_task(new_project):
    project = new_project(new=3)
    annotator = project.annotator()
    pinned, drafted, _ = (annotator.open(task) for task in annotator.task_ids())
    for task in (drafted, pinned):
        task.drag_worst(project.truth(task).shape, 3).regions.remove(task.region(60))
        task.reject()
        if task is drafted:
            route = f"/api/tasks/{task.id}/annotations/{task.annotation}/drafts"
            draft = project.studio.call("POST", route, {"result": task.regions})

    project.wait_for(rejected=2, returning=1)
    back = annotator.open(pinned.id)
    held = project.ledger.history(pinned.id).hints[0].placed
    assert not back.task["annotations"] and back.fit != pinned.fit and held.sum() in (2, 3)
    np.testing.assert_allclose(back.shape[held], pinned.shape[held], atol=0.01)
    assert np.nanmax(np.abs(back.shape - pinned.shape)[~held]) > 0.05 and np.isnan(back.shape[60]).all()
    assert annotator.next().id == pinned.id

    time.sleep(3)  # Past the grace period.
    assert project.ledger.tasks.state(drafted.id).state is State.POSTED
    assert annotator.open(drafted.id).task["annotations"]
    project.studio.call("DELETE", f"/api/drafts/{draft['id']}/")
    project.wait_for(returning=0)


def test_a_colleagues_rejection_sends_finished_work_back_and_a_dismissal_restores_it(new_project, studio):
    project = new_project(new=1)
    first, second = project.annotator(), project.annotator(sign_up(studio, "second@landloop.test"))
    [task] = first.task_ids()
    theirs, ours = second.open(task), first.open(task)
    ours.submit()
    theirs.reject()
    back = first.wait_for_next()
    assert back.id == task and "Flagged" in back.data["landloop_note"]
    np.testing.assert_allclose(back.shape, ours.shape, atol=0.01)
    project.wait_for(accepted=1, flagged=1, finished=False)
    assert "is flagged" in project.landloop.error("export", "none.csv", "--project", project.id)

    project.ledger.record_dismissal(task)
    [kept] = wait_for(lambda: first.open(task).task["annotations"], "the annotation")
    assert kept["result"] == ours.regions and first.next() is None
    project.wait_for(accepted=1, finished=True)
    np.testing.assert_allclose(project.exported().samples[0].instances[0].shape, ours.shape, atol=0.01)


def test_a_correction_of_a_colleagues_annotation_is_credited_to_whoever_made_it(new_project, studio):
    project, mender = new_project(new=1), sign_up(studio, "mender@landloop.test")
    task = project.annotator().next().submit()
    project.wait_for(accepted=1)
    time.sleep(EDITED_SECONDS)
    task.studio = mender
    task.drag(0, task.shape[0] + 9).update()
    project.wait_for(corrected=1)
    assert project.ledger.tasks.state(task.id).author == mender.call("GET", "/api/current-user/whoami")["id"]
    assert [
        (each.habits.reviews, each.habits.drags)
        for each in progress(project.ledger).reviewers
        if "mender" in each.name
    ] == [(1, 1)]


def test_a_finished_task_follows_a_larger_copy_of_its_image_and_reopens_for_another(
    new_project, faces, image_host
):
    project, face = new_project(new=1), faces.samples[6]
    task = project.annotator().next().submit()
    project.wait_for(accepted=1)
    Image.open(face.image).resize((960, 960)).save(larger := io.BytesIO(), "JPEG")
    image_host.pages |= {"/larger.jpg": larger.getvalue(), "/other.jpg": faces.samples[7].image.read_bytes()}

    def point_at(name):
        data = task.data | {"image": f"{image_host.url}/{name}"}
        project.studio.call("PATCH", f"/api/tasks/{task.id}/", {"data": data})

    point_at("larger.jpg")
    [sample] = project.exported()
    assert sample.image.read_bytes() == larger.getvalue()
    np.testing.assert_allclose(sample.instances[0].shape, task.shape * 2 + 0.5, atol=0.01)

    point_at("other.jpg")
    back = project.annotator().wait_for_next()
    assert back.id == task.id and "replaced" in back.data["landloop_note"]
    project.wait_for(flagged=1, trained_on=6)


def test_with_no_labels_tasks_open_with_the_template_until_the_first_submission(new_project):
    project = new_project(annotated=0, new=3)
    annotator = project.annotator()
    untouched = annotator.next().submit()
    assert untouched.fit.startswith(Scope.TEMPLATE)
    first = annotator.next()
    for point, place in enumerate(project.truth(first).shape):
        first.drag(point, place)
    first.submit()
    last = annotator.next()
    assert project.report.trained_on == 1
    project.wait_for(corrected=1, accepted=0)
    assert not last.regions or last.fit.startswith(Scope.PROJECT)
    assert last.task["predictions"] or project.report.counts["failed"]
    last.submit("unusable")
    back = annotator.wait_for_next()
    assert back.id == untouched.id and "submitted blank" in back.data["landloop_note"]
    assert not back.regions or back.fit != untouched.fit


def test_imported_annotations_train_and_imported_tasks_are_fitted(new_project, faces, image_host):
    project = new_project(annotated=0, new=0)
    image_host.pages |= {f"/{each.image.name}": each.image.read_bytes() for each in faces.samples[:11]}
    tasks = [
        {"data": {"image": f"{image_host.url}/{each.image.name}", "site": 4}} for each in faces.samples[:11]
    ]
    for task, sample in zip(tasks[:10], faces.samples, strict=False):
        regions = to_regions(sample.instances, faces.scheme, (480, 480))
        task["annotations"] = [{"result": [each | {"original_width": 100} for each in regions]}]
    *_, new = project.add_tasks(*tasks)
    project.wait_for(corrected=10, unreviewed=1, trained_on=10)
    wait_for(lambda: project.studio.call("GET", "/api/predictions/", task=new), "a prediction")

    first = project.exported().samples[0]
    assert (
        first.fields == {"site": "4", "made_by": "imported"}
        and first.image.name == faces.samples[0].image.name
    )
    np.testing.assert_allclose(first.instances[0].shape, faces.samples[0].instances[0].shape, atol=0.01)
    assert project.workspace.access.studio_token not in str(image_host.requests)


def test_a_task_that_is_opened_from_the_table_has_the_newest_models_fit(new_project):
    project = new_project(new=2)
    annotator = project.annotator()
    wait_for(lambda: len(project.ledger.tasks.ranked()) == 2, "the ranks")
    finished, waiting = map(annotator.open, annotator.task_ids())
    finished.submit()
    project.wait_for(accepted=1, trained_on=7, jobs=[])
    again = annotator.open(waiting.id)
    assert again.fit != waiting.fit and again.prediction["model_version"] == project.report.model_version
    assert project.ledger.project.settings.marker_version not in {
        each["model_version"] for each in again.task["predictions"]
    }
    assert annotator.open(waiting.id).prediction["id"] == again.prediction["id"]
    assert annotator.open(finished.id).fit == finished.fit
