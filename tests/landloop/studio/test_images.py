import threading

import pytest

from landfit.errors import ImageError
from landloop.errors import StudioError
from landloop.loop.records import Task
from landloop.studio.images import AHEAD, ImagesAhead
from support.desk import desk  # noqa: F401
from support.scans import PATIENT, scan


@pytest.fixture
def batch(desk):  # noqa: F811
    for task in range(1, AHEAD + 1):
        desk.ledger.record_task(Task(task, f"/data/upload/1/{task}.jpg"))
    return (
        desk.ledger,
        desk.ledger.tasks.get_all(range(1, AHEAD + 1)),
        ImagesAhead(desk.workspace.store, None),
    )


def test_a_downloaded_dicom_is_kept_without_its_patient(batch, desk, tmp_path, monkeypatch):  # noqa: F811
    ledger, tasks, images = batch
    content = scan(tmp_path / "a.dcm").read_bytes()
    monkeypatch.setattr("landloop.studio.images.download", lambda *_: content)
    task = images.ensure(ledger, tasks[0])
    assert task.size == (4, 2)
    assert PATIENT.encode() not in desk.workspace.store.path(task.image).read_bytes()


def test_a_batch_downloads_together_once_each_and_a_bad_image_fails_alone(batch, faces, monkeypatch):
    ledger, tasks, images = batch
    together, asked = threading.Barrier(AHEAD, timeout=30), []

    def download(_, task, *__):
        asked.append(task)
        together.wait()
        return b"damaged" if task == 2 else faces.samples[task].image.read_bytes()

    monkeypatch.setattr("landloop.studio.images.download", download)
    for task in tasks:
        if task.id == 2:
            with pytest.raises(ImageError, match="damaged"):
                images.ensure(ledger, task)
        else:
            found = images.ensure(ledger, task)
            assert found == ledger.tasks.get(task.id) and found.image.endswith(f"/{task.id}.jpg")
    assert sorted(asked) == [task.id for task in tasks]


def test_an_outage_of_label_studio_is_not_remembered(batch, faces, monkeypatch):
    ledger, tasks, images = batch
    together = threading.Barrier(AHEAD, timeout=30)

    def refuse(*_):
        together.wait()
        raise StudioError("Label Studio can't be reached.")

    monkeypatch.setattr("landloop.studio.images.download", refuse)
    with pytest.raises(StudioError):
        images.ensure(ledger, tasks[0])
    monkeypatch.setattr("landloop.studio.images.download", lambda *_: faces.samples[0].image.read_bytes())
    assert all(images.ensure(ledger, task).size for task in tasks)
