"""The editor's requests, with no browser and no Label Studio."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from landloop.ledger.ledger import Ledger
from landloop.loop.corrections import baseline_id
from landloop.loop.records import EDITOR, Verdict
from landloop.loop.states import Fitted
from landloop.sheet.editor import routes
from landloop.sheet.editor.pictures import picture
from landloop.sheet.editor.storage import Edits
from landloop.sheet.storage import UNDECIDED_KEPT_SECONDS
from landloop.web.app import create_app
from support.accounts import sign_in
from support.desk import FIRST, SECOND

EDITS = "/projects/1/edits"


@pytest.fixture
def app(desk):
    return create_app(desk.service)


@pytest.fixture
def first(desk, app):
    return sign_in(app.test_client(), desk.workspace, FIRST)


@pytest.fixture
def second(desk, app):
    return sign_in(app.test_client(), desk.workspace, SECOND)


def opened(client, **wanted):
    return client.post(EDITS, json=wanted).json["opening"]


def dragged(opening, x):
    (fit,) = opening["objects"]
    return fit | {"points": [[x, 1], *fit["points"][1:]], "placed": [True, *fit["placed"][1:]]}


def keep(client, opening, step, *objects, mark=None):
    body = {"step": step, "objects": objects, "seconds": 2, "mark": mark}
    return client.put(f"{EDITS}/{opening['edit']}", json=body)


@pytest.mark.parametrize("order", ["surest", "hardest"])
def test_the_queue_comes_to_every_unfinished_task_and_gives_each_to_one_person(desk, first, second, order):
    desk.finish(1)
    doubtful, sure, failed = desk.add(0.1), desk.add(0.9), desk.add()
    desk.ledger.tasks.apply(failed, Fitted(None, "Nothing was found."))
    rejected, skipped = (
        desk.review(desk.add(), verdict=each).task for each in (Verdict.REJECTED, Verdict.SKIPPED)
    )
    reviewed_first = [rejected, doubtful, sure] if order == "hardest" else [sure, doubtful, rejected]
    openings = [opened(client, order=order) for client in (first, second) * 3]
    assert [each and each["task"] for each in openings] == [*reviewed_first, failed, skipped, None]
    assert "second@example.com has it open too" in opened(first, task=openings[1]["task"])["note"]


def test_a_draft_is_its_authors_next_task_however_old_and_late_messages_change_nothing(desk, first, second):
    sure, drafted = desk.add(0.9), desk.add(0.1)
    opening = opened(first, task=drafted)
    for step, x in ((2, 20), (1, 10), (2, 30)):
        assert keep(first, opening, step, dragged(opening, x)).status_code == 204
    desk.now += 2 * UNDECIDED_KEPT_SECONDS
    assert first.get("/projects/1/edit").status_code == 200
    assert opened(second)["task"] == sure
    again = opened(first)
    assert (again["task"], again["resumed"], again["objects"][0]["points"][0]) == (drafted, True, [20, 1])
    assert opened(second, task=drafted)["objects"] == opening["objects"]

    keep(first, again, 1, dragged(again, 40), mark="good")
    keep(first, again, 2, dragged(again, 50), mark="good")
    (saved,) = Edits(desk.ledger).unsaved(FIRST)
    assert (saved.work[0].shape[0, 0], desk.sheets.count_pending()) == (40, 1)


def test_ones_own_save_is_news_to_a_tab_that_had_the_task_open_and_not_to_a_later_one(desk, first):
    task = desk.add()
    earlier, saving = (opened(first, task=task) for _ in range(2))
    desk.now += 1
    keep(first, saving, 1, dragged(saving, 40), mark="good")
    later, fit = opened(first, task=task), desk.ledger.predictions.current(task)
    desk.ledger.record_prediction(replace(fit, id=baseline_id(fit, saving["edit"])))
    desk.review(task, via=EDITOR)
    news = first.post(f"{EDITS}/watch", json={"edits": [each["edit"] for each in (earlier, saving, later)]})
    assert news.json["changed"] == [earlier["edit"]]


def test_a_tab_hears_of_a_draft_in_another_and_never_replaces_one_that_it_has_not_shown(desk, first):
    def behind(*openings):
        edits = [each["edit"] for each in openings]
        changed = first.post(f"{EDITS}/watch", json={"edits": edits}).json["changed"]
        return [each in changed for each in edits]

    def xs(objects):
        return [each["points"][0][0] for each in objects]

    task = desk.add()
    one, other = (opened(first, task=task) for _ in range(2))
    keep(first, one, 1, dragged(one, 10))
    assert behind(one, other) == [False, True]
    other = opened(first, task=task)
    assert (xs(other["objects"]), other["conflict"], behind(one, other)) == ([10], "", [False, False])

    keep(first, one, 2, dragged(one, 20))
    keep(first, other, 1, dragged(other, 30))
    assert behind(one, other) == [True, True]
    both = opened(first, task=task)
    assert (xs(both["objects"]), xs(both["others"])) == ([30], [20]) and "another tab" in both["conflict"]
    first.delete(f"{EDITS}/{both['edit']}")
    left = opened(first, task=task)
    assert (xs(left["objects"]), left["others"], left["conflict"]) == ([20], [], "")
    keep(first, left, 1, dragged(left, 40))
    assert [each.id for each in Edits(desk.ledger).unsaved(FIRST)] == [left["edit"]]


def test_a_task_that_is_opened_again_at_once_says_that_it_was_marked_unusable(desk, first):
    opening = opened(first, task=desk.add())
    keep(first, opening, 1, *opening["objects"], mark="unusable")
    assert "You marked it unusable" in opened(first, task=opening["task"])["note"]


def test_a_draft_follows_its_task_to_a_larger_copy_and_to_an_edited_scheme(desk, first):
    opening = opened(first, task=desk.add())
    ledger, project = desk.ledger, desk.ledger.project
    ledger.record_image(ledger.tasks.get(1), "images/face.jpg", (960, 960))
    scheme = project.scheme.named(project.scheme.points[::-1])
    ledger = Ledger(ledger.db).save_project(1, project.title, scheme, project.config, project.settings)
    assert keep(first, opening, 1, dragged(opening, 10)).status_code == 204
    assert Edits(ledger).unsaved(FIRST)[0].work[0].shape[-1].tolist() == [20.5, 2.5]


def test_only_the_person_who_opened_a_task_can_use_its_routes(desk, app, first, second):
    opening = opened(first, task=desk.add())
    edit, script = f"{EDITS}/{opening['edit']}", {"auth": ("landloop", desk.workspace.password)}
    for method, path, body in (
        ("POST", f"{edit}/refit", opening["objects"][0]),
        ("POST", f"{edit}/find", {"at": [5, 5]}),
        ("GET", f"{edit}/picture?x=0&y=0&width=9&height=9&octave=0", None),
        ("PUT", edit, {"step": 1, "objects": None, "seconds": 0}),
        ("DELETE", edit, None),
    ):
        asking = (app.test_client(), {}), (app.test_client(), script), (second, {}), (first, {})
        statuses = [each.open(path, method=method, json=body, **more).status_code for each, more in asking]
        assert statuses[:3] == [401, 403, 403] and statuses[3] in (200, 204), path


def test_bad_input_is_named_and_keeps_nothing(desk, first):
    opening = opened(first, task=desk.add())
    (fit,) = opening["objects"]
    edit = f"{EDITS}/{opening['edit']}"
    for changes, cause in (
        ({name: fit[name][1:] for name in ("points", "states", "placed")}, "68 points, not 67"),
        ({"points": fit["points"][1:]}, "each point needs a state"),
        ({"points": [None, *fit["points"][1:]]}, "needs a place"),
        ({"points": [[float("nan"), 0], *fit["points"][1:]]}, "points.0.0"),
        ({"points": [[1e9, 0], *fit["points"][1:]]}, "points.0.0"),
        ({"states": [7] * 68}, "states.0"),
    ):
        refit = first.post(f"{edit}/refit", data=json.dumps(fit | changes), content_type="application/json")
        for reply in (refit, keep(first, opening, 1, fit | changes)):
            assert reply.status_code == 400 and cause in reply.json["error"]
    for reply, cause in (
        (keep(first, opening, 1, fit, fit | {"id": "1"}), "one object in each image"),
        (keep(first, opening, 1, fit, fit), "the same id"),
        (keep(first, opening, 1, fit | {"states": [1] * 68}, mark="good"), "no point to save"),
        (keep(first, opening, 1, fit, mark="bad"), "mark"),
        (first.post(f"{edit}/find", json={"at": [-50, 5]}), "outside the image"),
        (first.get(f"{edit}/picture?x=0&y=0&width=99999&height=9&octave=0"), "width"),
        (first.post(EDITS, json={"task": 99}), "no task 99"),
    ):
        assert reply.status_code == 400 and cause in reply.json["error"]
    assert not Edits(desk.ledger).unsaved(FIRST)


def test_a_refit_that_gets_no_turn_is_refused(desk, monkeypatch):
    monkeypatch.setattr(routes, "FITS_AT_ONCE", 0)
    monkeypatch.setattr(routes, "TURN_SECONDS", 0.01)
    client = sign_in(create_app(desk.service).test_client(), desk.workspace, FIRST)
    opening = opened(client, task=desk.add())
    assert client.post(f"{EDITS}/{opening['edit']}/refit", json=opening["objects"][0]).status_code == 503


@pytest.mark.parametrize("reduce", [1, 4, 16])
def test_a_picture_is_the_part_that_was_asked_for_and_ends_with_the_image(tmp_path, reduce):
    pixels = np.zeros((320, 480), np.uint8)
    pixels[64:128, 160:256] = 255
    Image.fromarray(pixels).save(tmp_path / "image.png")
    jpeg = picture(tmp_path / "image.png", 96 // reduce, 32 // reduce, 2000, 2000, reduce)
    shown = np.array(Image.open(io.BytesIO(jpeg)).convert("L")) > 128
    assert np.array_equal(shown, pixels[32::reduce, 96::reduce] > 128)
