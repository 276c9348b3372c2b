"""Where Label Studio's own files are found, and whom a failed download is blamed on."""

import time

import pytest

from landfit.errors import ImageError
from landloop.errors import ImageUnavailableError, StudioError
from landloop.loop.records import Task
from landloop.loop.states import State
from landloop.studio.client import Studio
from landloop.studio.downloads import download
from landloop.studio.images import FIRST_PAUSE, ImagesAhead
from landloop.studio.names import file_name
from support.desk import desk  # noqa: F401
from support.servers import free_port
from support.websites import website


@pytest.mark.parametrize("base", ["", "/tools/studio", "/d"])
@pytest.mark.parametrize(
    "address",
    [
        "/data/upload/1/0a1b2c3d-%C3%BC.jpg",
        "/tools/studio/data/upload/1/0a1b2c3d-%C3%BC.jpg",
        "upload/1/0a1b2c3d-ü.jpg",
        "{url}/data/upload/1/0a1b2c3d-%C3%BC.jpg",
        "{url}/storage-data/uploaded/?filepath=upload/1/0a1b2c3d-%C3%BC.jpg",
    ],
)
def test_an_upload_is_found_in_every_form(base, address):
    with website({f"{base}/data/upload/1/0a1b2c3d-%C3%BC.jpg": b"ours"}) as site:
        address = address.format(url=site.url + base)
        assert download(Studio(site.url + base, "token"), 1, address, ()) == b"ours"
        assert file_name(address) == "ü.jpg"


def test_a_presigned_address_gets_no_token_even_if_it_looks_like_an_upload():
    with (
        website({"/data/upload/a.jpg": b"stored"}) as storage,
        website({"/tasks/1/resolve/": f"{storage.url}/data/upload/a.jpg?signature=1"}) as site,
    ):
        assert download(Studio(site.url, "hush"), 1, "s3://data/upload/a.jpg", {storage.host}) == b"stored"
        assert "hush" not in str(storage.requests)


def test_label_studios_troubles_are_not_the_images(mock, monkeypatch):
    def get(*replies):
        mock.refusals["a.jpg"] = list(replies)
        return download(mock.client, 1, "upload/1/a.jpg", ())

    mock.files["upload/1/a.jpg"] = b"ours"
    assert get(429, 500, 502) == b"ours"
    monkeypatch.setattr("landloop.studio.retrying.PATIENCE_SECONDS", 0.001)
    secure = f"https://127.0.0.1:{free_port()}/data/upload/1/a.jpg"
    for reply in (429, 502, ("", 301, {"Location": secure})):
        with pytest.raises(StudioError):
            get(reply)
    with pytest.raises(ImageUnavailableError, match="its storage may be down"):
        get(500)
    with pytest.raises(ImageError, match="does not serve") as failure:
        get(404)
    assert not isinstance(failure.value, ImageUnavailableError)


def test_a_host_in_trouble_holds_up_nothing_and_is_asked_again(desk, mock, faces, monkeypatch):  # noqa: F811
    host, away, later = mock.url.removeprefix("http://"), f"127.0.0.1:{free_port()}", []
    monkeypatch.setenv("LANDLOOP_ALLOWED_HOSTS", f"{host} {away}")
    monkeypatch.setattr(time, "monotonic", lambda clock=time.monotonic: clock() + sum(later))
    ledger, images = desk.ledger, ImagesAhead(desk.workspace.store, Studio(f"http://{away}", "hush"))
    with pytest.raises(ImageUnavailableError, match="can't be reached"):
        download(mock.client, 1, f"http://{away}/a.jpg", {away})

    busy = ("", 429, {"Retry-After": "2"})
    mock.refusals["a.jpg"] = [busy, busy, (faces.samples[0].image.read_bytes(), 200)]
    ledger.record_task(Task(1, f"{mock.url}/a.jpg"))
    monkeypatch.setattr(desk.service.engine.predictor, "_images", images)
    assert desk.service.engine.prelabelling.tick(ledger)
    assert "127.0.0.1 is busy" in ledger.tasks.state(1).failure
    for pause in (FIRST_PAUSE, 2 * FIRST_PAUSE):
        later.append(0.6 * pause)
        assert not images.retry(ledger) and ledger.tasks.state(1).state is State.FAILED
        later.append(0.4 * pause)
        assert images.retry(ledger)
    assert desk.service.engine.prelabelling.tick(ledger) and not images.retry(ledger)
    assert ledger.tasks.get(1).size and not ledger.tasks.state(1).failure
