"""Label Studio as its makers ship it, with none of the changes that `up` makes."""

import shutil
import sqlite3
import threading

import httpx
import numpy as np
import pytest

from landloop.studio.client import answers
from landloop.studio.importing import import_tasks
from support.annotator import sign_up
from support.projects import LiveProject
from support.servers import STOCK_TOKEN, Landloop, free_port, running_stock_studio, wait_for


@pytest.fixture
def stock(tmp_path, studio_database):
    data = shutil.copytree(studio_database, tmp_path / "data")
    with running_stock_studio(tmp_path, free_port(), {}) as child:
        child.database = data / "label_studio.sqlite3"
        yield child


def test_the_loop_runs_on_it_and_work_that_a_restored_backup_lacks_is_written_back(stock, tmp_path, faces):
    landloop = Landloop(tmp_path, LABEL_STUDIO_URL=stock.url, LABEL_STUDIO_API_KEY=STOCK_TOKEN)
    with landloop.serve():
        project = LiveProject.create(landloop, faces, new=4)
        project.run("doctor")
        pages = httpx.Client(base_url=project.workspace.access.backend_url, trust_env=False, timeout=60)
        pages.post("/login", data={"email": "stock@landloop.test", "password": "a-test-password"})
        by_its_cookie = {"sessionid": pages.cookies["sessionid"]}
        assert "stock@landloop.test" in httpx.get(pages.base_url, cookies=by_its_cookie, trust_env=False).text
        annotator = project.annotator()
        wait_for(lambda: len(project.ledger.tasks.ranked()) == 4, "the ranks")
        pinned = annotator.next()
        assert pinned.id == project.ledger.tasks.ranked()[0].task
        pinned.drag(8, pinned.shape[8] + 5).reject()
        project.wait_for(rejected=1, returning=0)
        back = annotator.next()
        assert back.id == pinned.id and np.allclose(back.shape[8], pinned.shape[8], atol=0.01)
        back.submit()
        project.wait_for(corrected=1)

        backup = shutil.copy(stock.database, tmp_path / "backup")
        (tmp_path / "later.csv").write_text(
            "image\n" + "".join(f"{each.image}\n" for each in faces.samples[20:24])
        )
        project.run("prelabel", "later.csv")
        back.drag(30, back.shape[30] + 4).update()
        newcomer = project.annotator(sign_up(project.studio, "newcomer@landloop.test"))
        *older, _, second, _, fourth = [task for task in annotator.task_ids() if task != back.id]
        annotator.open(older[0]).submit("unusable")
        for task in (*older[1:], second, fourth):  # Label Studio will give these two the others' ids.
            newcomer.open(task).submit()
        project.wait_for(accepted=4, corrected=1, unusable=1, unreviewed=2)
        before = {sample.name: sample for sample in project.exported()}

        stock.stop()
        assert "stock@landloop.test" in pages.get("/").text
        shutil.copy(backup, stock.database)
        stock.start()
        stock.wait_until(lambda: answers(stock.url), 600)
        wait_for(lambda: project.studio.page(project.id).annotations == 6, "the work to be written back")
        project.wait_for(accepted=4, corrected=1, unusable=1, finished=True, warnings=[])
        after = {sample.name: sample for sample in project.exported()}
        assert after.keys() == before.keys() and annotator.next() is None
        for name, sample in after.items():
            assert sample.fields == before[name].fields
            np.testing.assert_allclose(sample.instances[0].shape, before[name].instances[0].shape, atol=0.01)
        [mended] = annotator.open(back.id).task["annotations"]
        assert mended["result"] == back.regions
        assert "Added 2 tasks" in project.run("prelabel", "later.csv").stdout
    check_an_import_that_meets_a_locked_database(stock, project, back)


def check_an_import_that_meets_a_locked_database(stock, project, sitting):
    writer, made = sqlite3.connect(stock.database, isolation_level=None, check_same_thread=False), {}
    post_all = project.studio.post_all

    def post_while_locked(*request, **params):
        writer.execute("BEGIN IMMEDIATE")
        threading.Timer(1.5, writer.close).start()
        return post_all(*request, **params)

    project.studio.post_all = post_while_locked
    task = {"data": sitting.data, "annotations": [{"result": sitting.regions}]}
    import_tasks(project.studio, project.id, {0: task}, made.update)
    [found] = project.studio.whole_tasks(project.id, [made[0]])
    assert [each["result"] for each in found["annotations"]] == [sitting.regions]
