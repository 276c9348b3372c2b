import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from landfit import Instance, LandfitError, Sample, load_image, read_dataset, write_dataset
from landfit.formats import read_images
from landloop.engine import Engine
from landloop.intake.files import is_readable, keep_all, own_file
from landloop.intake.frames import first_frames
from landloop.intake.options import ProjectOptions
from landloop.intake.starting import add_annotated
from landloop.jobs.queues import InlineQueue
from landloop.ledger import ProjectSettings
from landloop.reports.status import report
from landloop.studio.config import label_config
from landloop.workspace import Workspace
from support.scans import PATIENT, scan
from support.videos import counting, number_in


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", create=True)


def keep(workspace, path):
    [(file, stored)] = keep_all(workspace, [Sample(path, name=path.name)])
    return file.key, stored


@pytest.mark.parametrize("cut", [0, 10])
def test_no_patient_field_reaches_the_store_even_from_a_damaged_dicom(workspace, tmp_path, cut):
    whole = scan(path := tmp_path / "IM0001").read_bytes()
    path.write_bytes(whole[: len(whole) - cut])
    _, stored = keep(workspace, path)
    assert is_readable(workspace, stored) == (not cut)
    assert PATIENT.encode() not in workspace.store.path(stored).read_bytes()


def test_a_missing_or_damaged_file_that_is_mended_keeps_its_task(workspace, faces, tmp_path):
    photo = tmp_path / "a.jpg"
    first = keep(workspace, photo)
    photo.write_bytes(b"damaged")
    assert keep(workspace, photo) == first and not is_readable(workspace, first[1])
    photo.unlink()
    shutil.copy(faces.samples[0].image, photo)
    assert keep(workspace, photo) == first and is_readable(workspace, first[1])
    assert own_file(workspace, first[0]) == photo


def test_another_picture_under_the_same_name_is_another_task(workspace, faces, tmp_path):
    photo = tmp_path / "a.jpg"
    shutil.copy(faces.samples[0].image, photo)
    key, stored = keep(workspace, photo)
    photo.unlink()
    assert keep(workspace, photo) == (key, stored)
    shutil.copy(faces.samples[1].image, photo)
    assert own_file(workspace, key) is None
    assert keep(workspace, photo)[0] != key
    assert workspace.store.path(stored).read_bytes() == faces.samples[0].image.read_bytes()


def test_editing_a_file_in_place_leaves_what_was_annotated(workspace, faces, tmp_path):
    photo = tmp_path / "a.jpg"
    shutil.copy(faces.samples[0].image, photo)
    key, stored = keep(workspace, photo)
    photo.write_bytes(faces.samples[1].image.read_bytes())
    assert own_file(workspace, key) is None
    assert workspace.store.path(stored).read_bytes() == faces.samples[0].image.read_bytes()


def test_an_image_has_one_key_however_it_is_reached(workspace, faces, tmp_path):
    photo, link, copy, empty, blank = (tmp_path / f"{name}.jpg" for name in "abcde")
    for path in (photo, copy):
        shutil.copy(faces.samples[0].image, path)
    link.symlink_to(photo)
    empty.touch(), blank.touch()
    ways = [Sample(photo, name="a.jpg"), Sample(photo, name="photos/a.jpg"), Sample(link, name="b.jpg")]
    keys = {(file.key, stored) for file, stored in keep_all(workspace, ways)}
    assert keys == {keep(workspace, copy)} and own_file(workspace, keys.pop()[0], "a.jpg") == photo
    assert len({file.key for file, _ in keep_all(workspace, [Sample(empty), Sample(blank)])}) == 2


def test_a_dataset_replaces_its_earlier_version_and_no_other(workspace, faces):
    ledger = workspace.ledger.save_project(1, "", faces.scheme, "", ProjectSettings())

    def add(source, rows):
        add_annotated(workspace, ledger, faces.with_samples(faces.samples[row] for row in rows), source)
        names = {Path(label.image).name for label in ledger.labels.imported()}
        assert len(names) == ledger.labels.count_imported() == len(ledger.labels.sample())
        return [row for row, sample in enumerate(faces) if sample.image.name in names]

    assert add("a.csv", range(6)) == [0, 1, 2, 3, 4, 5]
    assert add("b.csv", [7, 8]) == [0, 1, 2, 3, 4, 5, 7, 8]
    assert add("moved.csv", range(5)) == [0, 1, 2, 3, 4, 7, 8]
    assert add("moved.csv", [1]) == [1, 7, 8]


def test_missing_annotated_images_are_told_of_in_one_line(workspace, faces, tmp_path, caplog):
    ledger = workspace.ledger.save_project(1, "", faces.scheme, "", ProjectSettings())
    missing = [replace(faces.samples[0], image=tmp_path / f"{n}.png", name=f"{n}.png") for n in range(9)]
    add_annotated(workspace, ledger, faces.with_samples([*faces.samples[:2], *missing]))
    [line] = [each.getMessage() for each in caplog.records if each.levelname == "WARNING"]
    assert f"9 ({missing[0].image}, " in line and ledger.labels.count_imported() == 2


def test_annotated_rows_that_are_held_out_train_only_on_request(faces, tmp_path):
    def splits(given, **options):
        rows = (replace(face, fields={"split": split}) for face, split in zip(faces, given, strict=False))
        write_dataset(faces.with_samples(rows), tmp_path / "labels.csv", overwrite=True)
        asked = ProjectOptions(annotated=tmp_path / "labels.csv", scheme="face68", **options)
        asked.check()
        return [each.fields["split"] for each in asked.dataset(faces.scheme)]

    every = ["train", "test", "val"]
    assert splits(every) == ["train"]
    assert splits(every, split="test") == ["test"]
    assert splits(every, every_split=True) == every
    with pytest.raises(LandfitError, match="--every-split"):
        splits(["test"])


def test_annotations_that_cannot_be_right_are_refused_and_a_wild_point_is_named(workspace, faces, tmp_path):
    ledger = workspace.ledger.save_project(1, "", faces.scheme, label_config(faces.scheme), ProjectSettings())

    def add(change):
        samples = [
            replace(each, instances=(Instance.from_shape(change(row, each.instances[0].shape)),))
            for row, each in enumerate(faces.samples[:15])
        ]
        write_dataset(faces.with_samples(samples), tmp_path / "labels.csv", overwrite=True)
        add_annotated(workspace, ledger, read_dataset(tmp_path / "labels.csv"))

    with pytest.raises(LandfitError, match="outside their images"):
        add(lambda row, shape: shape * 10)
    assert not ledger.labels.imported()

    add(lambda row, shape: shape * np.where((row == 3) & (np.arange(68) == 8), 100, 1)[:, None])
    engine = Engine(workspace.store, InlineQueue(workspace.store), None, None, 0)
    while engine.training.tick(ledger):
        pass
    [line] = report(ledger).left_out
    assert "labels.csv:5" in line and faces.scheme.points[8] in line and faces.samples[3].image.name in line


def test_a_frame_is_kept_as_a_png_and_stays_the_same_image(workspace, tmp_path):
    frames = first_frames(read_images(counting(tmp_path / "clip.mp4")), 3)
    kept = keep_all(workspace, frames)
    assert len(kept) == 3 and kept == keep_all(workspace, first_frames(read_images(tmp_path / "clip.mp4"), 3))
    for frame, (file, stored) in zip(frames, kept, strict=True):
        number = int(frame.fields["frame"])
        assert stored.endswith(f"/clip_{number:06d}.png") and own_file(workspace, file.key) == frame.image
        assert number_in(load_image(workspace.store.path(stored), colour=True)) == number
    (tmp_path / "clip.mp4").unlink()
    assert own_file(workspace, kept[0][0].key) is None
