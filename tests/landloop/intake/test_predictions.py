"""Which task gets which prediction."""

import shutil

import numpy as np
import pytest
from PIL import Image

from landfit.formats import read_dataset
from landfit.images import load_image, png_copy
from landfit.records import Dataset, Instance, Sample
from landfit.video.paths import frame_path
from landloop.engine.external import digest_of
from landloop.intake.predictions import add_predictions, match_tasks
from landloop.ledger import Ledger
from landloop.ledger.ledger import KeptFile
from landloop.loop.records import Task
from landloop.simulation.project import SimulatedProject
from support.squares import SCHEME, SQUARE
from support.videos import counting, film, numbered


@pytest.fixture
def project(tmp_path):
    return SimulatedProject(tmp_path / "store", SCHEME)


def picture(path, seed, side=200):
    path.parent.mkdir(exist_ok=True)
    coarse = np.random.default_rng(seed).integers(0, 255, (6, 6), np.uint8)
    Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC).save(path)
    return path


def give(project, *rows):
    samples = (
        Sample(image, (Instance.from_shape(SQUARE + shift),), name=name) for image, name, shift in rows
    )
    add_predictions(project.store, project.ledger, Dataset(SCHEME, tuple(samples)), "other.csv")


def add(project, number, address, image, **data):
    task = Task(number, address, data)
    project.ledger.record_task(task)
    project.ledger.record_image(task, str(image), Image.open(image).size)


def corner(project, task):
    shown = project.open(project.ledger.tasks.get(task)).instances
    return shown[0].shape[0, 0] if shown else None


def test_an_image_is_known_by_its_content_and_by_its_name_only_if_it_looks_the_same(project, tmp_path):
    give(
        project,
        *((picture(tmp_path / f"{name}.png", seed), f"{name}.png", 10) for seed, name in enumerate("abc")),
    )
    add(project, 1, "/data/upload/1/renamed.png", shutil.copy(tmp_path / "a.png", tmp_path / "copy.png"))
    add(project, 2, "/data/upload/1/0123abcd-b.png", picture(tmp_path / "large/b.png", 1, side=400))
    add(project, 3, "/data/upload/1/c.png", picture(tmp_path / "other/c.png", 9))
    assert [corner(project, task) for task in (1, 2, 3)] == [10, 20.5, None]
    assert str(match_tasks(project.store, project.ledger)).split("\n  ") == [
        "There are predictions for 2 of 3 unreviewed tasks.",
        "Tasks with none, which get Landloop's own fit: 1 (c.png).",
        "Predictions for other images, kept in case they become tasks: 1.",
    ]


def test_without_their_images_names_must_tell_the_tasks_apart(project, tmp_path):
    names = ("/far/train/a.jpg", "/far/test/a.jpg", "b.jpg", "train/c.jpg")
    give(
        project, *((tmp_path / "gone" / name.lstrip("/"), name, shift) for shift, name in enumerate(names, 1))
    )
    image = picture(tmp_path / "any.png", 0)
    for number, name in enumerate(("x/test/A.JPG", "train/a.png", "x/b.jpg", "y/b.jpg", "test/c.jpg"), 1):
        add(project, number, f"/data/local-files/?d={name}", image)
    assert "Names that fit several tasks" in str(match_tasks(project.store, project.ledger))
    assert [corner(project, task) for task in range(1, 6)] == [2, 1, None, None, None]


def test_another_take_of_the_same_name_is_not_the_tasks_video(project, tmp_path):
    for day in ("1", "2", "copy"):
        (tmp_path / day).mkdir()
    own = frame_path(counting(tmp_path / "1/clip.mp4", 5), 3)
    shutil.copy(own.parent, tmp_path / "copy")
    film(tmp_path / "2/clip.mp4", (numbered(number) // 20 * 20 for number in range(5)))
    key = "0" * 20
    Ledger(project.ledger.db).keep_files([KeptFile(str(own), own.name, "", digest_of(own), key)])
    (tmp_path / "task.png").write_bytes(png_copy(own))
    add(project, 1, f"/{key}/{own.name}", tmp_path / "task.png", landloop_key=key, landloop_file=own.name)
    for day, shift, expected in (("2", 5, None), ("1", 6, 6), ("2", 7, 6), ("copy", 8, 8)):
        give(project, (frame_path(tmp_path / day / "clip.mp4", 3), own.name, shift))
        assert corner(project, 1) == expected


@pytest.mark.parametrize("found", [True, False])
def test_a_few_frames_take_their_rows_of_a_whole_videos_table(project, tmp_path, found):
    video, table = counting(tmp_path / "clip.mp4", 20), tmp_path / "track.csv"
    rows = (f"clip.mp4,{frame},{frame + 5},9,90,9,90,90,9,90\n" for frame in range(20))
    table.write_text("image,frame,x0,y0,x1,y1,x2,y2,x3,y3\n" + "".join(rows))
    for number, (frame, name) in enumerate([(7, "clip_000007.png"), (13, "img0013.png")], 1):
        Image.fromarray(load_image(frame_path(video, frame), colour=True)).save(tmp_path / name)
        add(project, number, f"/data/upload/1/{name}", tmp_path / name, video="clip.mp4", frame=str(frame))
    add(
        project,
        3,
        "/data/upload/1/other_000007.png",
        tmp_path / "clip_000007.png",
        video="other.mp4",
        frame="7",
    )
    if not found:
        video.unlink()
    add_predictions(project.store, project.ledger, read_dataset(table, SCHEME), table.name)
    assert [corner(project, task) for task in (1, 2, 3)] == [12, 18, None]
