import io
import zipfile

import numpy as np
import pytest

import landfit
from landfit.formats import FORMATS
from landloop.ledger.ledger import Fault, Part
from landloop.loop.records import Verdict
from landloop.loop.states import Fitted, Ranked
from landloop.sheet.assigning import decide
from landloop.sheet.queues import SheetQueue
from landloop.sheet.storage import Mark
from landloop.sheet.writing import write_verdicts
from landloop.web.app import create_app
from landloop.web.charts import HEIGHT, WIDTH, line_chart
from support.accounts import sign_in
from support.desk import FIRST, SECOND, tasks_of, text_of, with_desk

MARKUP = "\"'><script>x</script>"
ASSIGN = {"tab_id": "a"}


@pytest.fixture
def client(desk):
    return sign_in(create_app(desk.service).test_client(), desk.workspace, FIRST)


def test_the_progress_page_says_what_is_wrong_and_when_all_is_done(desk, client):
    def page():
        return text_of(client.get("/projects/1").text)

    assert "0 of 0 tasks done" in page() and "Finished" not in page()
    desk.finish(2)
    broken = desk.add(address="torn.jpg")
    desk.ledger.tasks.apply(broken, Fitted(None, "The image is damaged."))
    desk.ledger.jobs.add("job", "train")
    desk.ledger.jobs.end("job", "failed", "Out of memory.")
    desk.workspace.ledger.beat(0, [Fault(Part.WORKER, "No worker ([Errno 111] Refused); run `<b>`.")])
    for words in (
        "2 of 3 tasks done",
        "torn.jpg The image is damaged.",
        "failed Out of memory.",
        "No worker (Refused); run &lt;b&gt; .",
    ):
        assert words in page()

    desk.review(broken, verdict=Verdict.REJECTED)
    assert "torn.jpg The image is damaged." in page()
    desk.review(broken)
    assert "Finished." in page() and "Finished" in client.get("/").text
    desk.check(SheetQueue.FINAL, SECOND, [broken])
    assert "Finished" not in page() and "Flagged by second@example.com" in page()
    client.post(f"/projects/1/tasks/{broken}/dismiss")
    assert "Finished." in page()


def test_the_pages_say_what_is_on_its_way_and_call_skipped_tasks_back(desk, client):
    desk.review(desk.add(), verdict=Verdict.REJECTED, via="sheet")
    skipped = desk.add(address="later.jpg")
    decide(desk.ledger, desk.assign().id, {skipped: Mark.LEFT}, 1)
    write_verdicts(desk.service.sync, desk.ledger)
    empty, page = (
        text_of(client.post("/projects/1/sheets", json=ASSIGN).text),
        text_of(client.get("/projects/1").text),
    )
    assert "1 on the way back" in empty and "Call back 1 skipped" in empty
    assert "1 on the way back" in page and "1 skipped on the sheet" in page and "later.jpg" in page
    client.post("/projects/1/sheets/recall")
    assert "later.jpg" in client.post("/projects/1/sheets", json=ASSIGN).text


def test_an_empty_sheet_says_where_the_work_is(desk, client):
    def empty(**choices):
        return text_of(client.post("/projects/1/sheets", json=ASSIGN | choices).text)

    assert "no tasks yet" in empty()
    task = desk.add(subset="left")
    assert "with this filter 1 outside this filter. Show all" in empty(subset="right")
    assert "1 to review. Review them" in empty(queue="final")
    theirs = desk.assign(reviewer=SECOND, tab_id="b")
    assert "1 open in another tab" in empty()
    desk.sheets.hold([theirs.id], 0)
    desk.ledger.tasks.apply(task, Ranked(0.1))
    desk.finish(1)
    assert "1 left to Label Studio's queue" in empty().replace("&#39;", "'")
    desk.ledger.tasks.apply(task, Fitted(None, "The image is damaged."))
    assert "1 could not be read or fitted. See why" in empty() and "left to" not in empty()
    desk.review(task)
    assert empty().startswith("Finished") and "2 finished and not yet checked" in empty()
    desk.check(SheetQueue.FINAL, SECOND)
    assert empty(queue="final").startswith("Finished") and "Download the dataset" in empty(queue="final")


def test_logging_out_leaves_ones_tasks_to_the_others(desk, client):
    task = desk.add()
    client.post("/projects/1/sheets", json=ASSIGN)
    assert not desk.assign(reviewer=SECOND).cards
    client.post("/logout")
    assert tasks_of(desk.assign(reviewer=SECOND)) == [task]


def test_nobody_marks_or_undoes_someone_elses_sheet(desk, client):
    task = desk.add()
    sheet = f"/projects/1/sheets/{desk.assign(reviewer=SECOND).id}"
    for path, body in ((sheet, {"marks": {task: "good"}, "seconds": 1}), (f"{sheet}/undo", ASSIGN)):
        assert "someone else" in client.post(path, json=body).json["error"]
    assert desk.sheets.count_pending() == 0


@with_desk(title=MARKUP)
def test_users_text_stays_text(desk, client):
    desk.workspace.ledger.name_people({FIRST: MARKUP})
    sign_in(client, desk.workspace, FIRST)
    fields = {"person": MARKUP, "subset": MARKUP, "address": "<img src=x>.jpg"}
    desk.review(desk.add(**fields))
    desk.add(**fields)
    desk.ledger.tasks.apply(desk.add(**fields), Fitted(None, MARKUP))
    pages = [client.get(path) for path in ("/", "/projects/1")]
    pages.append(client.get("/projects/1/sheet", query_string={"person": MARKUP}))
    pages.append(client.post("/projects/1/sheets", json=ASSIGN))
    for page in pages:
        assert "&lt;script&gt;x" in page.text
        assert "<script>x" not in page.text and "<img src=x" not in page.text


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/projects/2", None, 404),
        (f"/projects/{2**70}", None, 404),
        ("/projects/1/sheet?size=999", None, 400),
        ("/projects/1/sheet?queue=other", None, 400),
        ("/projects/1/tasks/9/crop?x=0&y=0&side=50", None, 404),
        ("/projects/1/tasks/1/crop?x=0&y=0&side=0", None, 400),
        ("/projects/1/sheets", ASSIGN | {"person": "\ud800"}, 400),
        ("/projects/1/sheets/none", {"marks": {"1": "good"}, "seconds": 1}, 400),
        ("/projects/1/sheets/none/undo", ASSIGN, 400),
        ("/projects/1/export", {}, 400),
    ],
)
def test_a_bad_request_gets_a_sentence(desk, client, path, body, status):
    desk.add()
    reply = client.get(path) if body is None else client.post(path, json=body)
    assert reply.status_code == status and reply.json["error"].endswith(".")


@pytest.mark.parametrize("kind", FORMATS)
def test_the_download_is_a_dataset_with_its_card(desk, client, kind, tmp_path):
    def download(**options):
        with client.post("/projects/1/export", data={"format": kind, **options}) as reply:
            return zipfile.ZipFile(io.BytesIO(reply.data))

    assert "nothing to export" in client.post("/projects/1/export", data={"format": kind}).json["error"]
    desk.finish(1, via="sheet")
    whole = download(images="on")
    whole.extractall(tmp_path / "out")
    (sample,) = landfit.read_dataset(
        tmp_path / "out", "face68", **({"format": kind} if kind == "pts0" else {})
    )
    assert sample.image.read_bytes() == desk.face.image.read_bytes()
    np.testing.assert_allclose(sample.instances[0].shape, desk.face.instances[0].shape, atol=0.51)
    assert not any(desk.workspace.root.as_posix().encode() in whole.read(name) for name in whole.namelist())
    card = whole.read("README.md").decode()
    assert all(words in card for words in ("accepted-on-sheet", "## Quality control", "could not be read"))
    needed = [name for name in whole.namelist() if kind in ("yolo", "tps") or not name.endswith(".jpg")]
    assert download().namelist() == needed
    assert not list(desk.workspace.root.glob(".*.partial*"))


def test_an_address_may_end_in_a_slash(client):
    for typed, meant in (
        ("/projects/1/", "/projects/1"),
        ("/projects/1/edit/?task=2", "/projects/1/edit?task=2"),
    ):
        assert client.get(typed).location == meant
    assert "Projects" in client.get("/projects/", follow_redirects=True).text


def test_a_chart_ends_on_a_round_number():
    chart = line_chart([0, 15], [10, 30])
    assert chart.points == [(WIDTH / 8, HEIGHT), (WIDTH * 5 / 8, HEIGHT / 4)]
    assert [value for _, value in chart.levels] == [0, 10, 20]
    assert line_chart([0], [1]).points == [(WIDTH / 2, HEIGHT)]
