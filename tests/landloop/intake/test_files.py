import shutil

import pytest

from landfit import Sample
from landloop.intake.files import is_readable, keep_all, own_file
from landloop.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", create=True)


def keep(workspace, path):
    [(file, stored)] = keep_all(workspace, [Sample(path, name=path.name)])
    return file.key, stored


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
