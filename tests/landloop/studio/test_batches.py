"""Imports, uploads and predictions, through a proxy that has a limit and fails now and then."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit.records import Sample
from landloop.errors import StudioError
from landloop.intake.tasks import Fate, add_images
from landloop.ledger.models import ModelEntry
from landloop.loop.records import Scope
from landloop.studio.batching import send_in_batches
from landloop.studio.importing import import_tasks
from landloop.studio.queue import QueueWriter
from landloop.studio.sync import Sync
from support.desk import desk  # noqa: F401

TASKS = {number: {"data": {"image": f"{number:0200}.jpg"}} for number in range(10, 40)}


@given(st.lists(st.integers(1, 300), max_size=60), st.integers(1, 1000), st.integers(1, 20))
def test_all_that_fits_is_sent_once_and_in_order(sizes, limit, most):
    sent, refused = [], []

    def send(batch):
        assert len(batch) <= most
        if (total := sum(size for _, size in batch)) > limit:
            refused.append(total)
            raise StudioError("Too large.", 413)
        sent.extend(batch)

    items = list(enumerate(sizes))
    left = send_in_batches(SimpleNamespace(request_bytes=5000), items, lambda each: each[1], send, most)
    assert sent == [each for each in items if each[1] <= limit]
    assert left == [each for each in items if each[1] > limit]
    assert refused == sorted(set(refused), reverse=True)


@pytest.mark.parametrize(
    ("refusals", "lost"), [([], []), ([429, 502, 500, 503], []), ([], [500, None, 502, 504]), ([502], [504])]
)
def test_each_task_is_imported_once(mock, refusals, lost):
    mock.client.call("POST", "/api/projects/1/import", [TASKS[10]])
    mock.limit, mock.refusals["/import"], mock.lost_answers["/import"], ids = 2000, refusals, lost, {}
    import_tasks(mock.client, 1, TASKS, ids.update)
    assert [task["data"] for task in mock.tasks[1:]] == [task["data"] for task in TASKS.values()]
    assert ids == {number: number - 8 for number in TASKS} and not refusals and not lost


def test_an_import_that_may_still_be_under_way_is_not_sent_again(mock, monkeypatch):
    monkeypatch.setattr("landloop.studio.importing.PATIENCE_SECONDS", 0.2)
    mock.refusals["/import"] = [504]
    with pytest.raises(StudioError, match="504"):
        import_tasks(mock.client, 1, TASKS)
    assert len(mock.sent("POST", "/import")) == 1


@pytest.mark.parametrize("dropped", [False, True])
def test_annotations_that_an_import_drops_are_written(mock, dropped):
    mock.drops_annotations = dropped
    import_tasks(mock.client, 1, {0: TASKS[10] | {"annotations": [{"result": []}]}, 1: TASKS[11]})
    assert [task["total_annotations"] for task in mock.tasks] == [1, 0]


@pytest.fixture
def sync(desk, mock, monkeypatch):  # noqa: F811
    desk.workspace.remember(studio_url=mock.url)
    monkeypatch.setattr(Sync, "catch_up", lambda sync, ledger, **_: sync._poll(ledger, everything=True))
    return Sync(desk.workspace, mock.client)


def test_uploads_keep_to_the_limit_and_the_sub_path(desk, sync, mock, faces, tmp_path):  # noqa: F811
    samples = [Sample(each.image, name=each.image.name) for each in faces.samples[:6]]
    mock.limit, mock.prefix = 2 * max(each.image.stat().st_size for each in samples), "/tools/studio"
    (large := tmp_path / "large.jpg").write_bytes(samples[0].image.read_bytes() + bytes(mock.limit))
    samples.insert(3, Sample(large, name="large.jpg"))
    mock.lost_answers["/import"] = [502]
    intake = add_images(sync, desk.ledger, samples)
    assert (intake.added, intake[Fate.TOO_LARGE], len(mock.tasks)) == (6, ["large.jpg"], 6)
    assert "large.jpg" in str(intake) and "client_max_body_size" in str(intake)
    assert all(task["data"]["image"].startswith("/tools/studio/data/upload/1/") for task in mock.tasks)

    mock.limit, mock.prefix = 2**30, "/moved"
    intake = add_images(sync, desk.ledger, samples)
    assert (intake.added, len(intake[Fate.UPDATED]), len(mock.tasks)) == (1, 6, 7)
    assert all(task["data"]["image"].startswith("/moved/data/upload/1/") for task in mock.tasks)


def test_each_prediction_is_published_once(desk, sync, mock):  # noqa: F811
    import_tasks(mock.client, 1, {desk.add(): task for task in TASKS.values()})
    desk.ledger.models.add_generation(ModelEntry(Scope.START, "models/start"))
    mock.limit, writer = 200_000, QueueWriter(sync)
    mock.lost_answers["/predictions"] = [None, 504]
    with pytest.raises(StudioError, match="504"):
        writer.publish(desk.ledger)
    assert writer.publish(desk.ledger) and not writer.publish(desk.ledger)
    assert [task["total_predictions"] for task in mock.tasks] == [1] * len(TASKS)
