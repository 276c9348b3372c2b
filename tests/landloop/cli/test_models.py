import shutil

import pytest
from typer.testing import CliRunner

from landfit.errors import LandfitError
from landfit.formats import read_dataset, write_dataset
from landfit.metrics import shape_error
from landfit.synthetic import draw_faces, draw_group
from landloop.cli.app import app


def landloop(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Ten faces in `labels.csv`, of which the last two have the split `test`, and a model of the others."""
    folder = tmp_path_factory.mktemp("models")
    faces = draw_faces(folder / "images", 10, people=5)
    for index, sample in enumerate(faces):
        sample.fields["split"] = "train" if index < 8 else "test"
    write_dataset(faces, folder / "labels.csv")
    result = landloop(
        "train", folder / "labels.csv", "--split", "train", "--scheme", "face68", "-o", folder / "m"
    )
    assert "on 8 shapes" in result.stdout and "100%" in result.stderr
    return folder


@pytest.mark.parametrize("output", [["out.csv"], ["out.json"], ["out.xml", "--to", "cvat"]])
def test_fit_writes_the_boxed_rows_of_a_split(folder, tmp_path, output):
    landloop(
        "fit", folder / "m", folder / "labels.csv", "--split", "test", "-o", tmp_path / output[0], *output[1:]
    )
    truths = read_dataset(folder / "labels.csv", "face68", "test")
    for fit, truth in zip(read_dataset(tmp_path / output[0], "face68"), truths, strict=True):
        assert shape_error(fit.instances[0].shape, truth.instances[0].shape, truths.scheme) < 5


def test_fit_names_bad_images_and_goes_on(folder, tmp_path):
    images = tmp_path / "images"
    draw_group(images / "two.jpg", 2)
    draw_group(images / "empty.jpg", 0)
    (images / "broken.jpg").write_bytes(b"\xff\xd8 not really")
    result = landloop("fit", folder / "m", images, "--all", "-o", tmp_path / "out.csv")
    assert "broken.jpg" in result.stderr and "empty.jpg" in result.stderr and "2 of 3" in result.stdout
    fits = [fit for sample in read_dataset(tmp_path / "out.csv") for fit in sample.instances]
    assert len(fits) == 2 and all(0 < fit.score <= 1 for fit in fits)
    with pytest.raises(LandfitError, match="nothing was written"):
        landloop("fit", folder / "m", images / "empty.jpg", "-o", tmp_path / "none.csv")


def test_a_users_file_is_not_replaced_unasked(folder, tmp_path):
    precious = shutil.copy(folder / "labels.csv", tmp_path / "precious.csv")
    for command in (["train", folder / "labels.csv"], ["fit", folder / "m", folder / "images"]):
        with pytest.raises(LandfitError, match="exists"):
            landloop(*command, "-o", precious)
    with pytest.raises(LandfitError, match="one of the inputs"):
        landloop("fit", folder / "m", precious, "-o", precious, "--overwrite")
    assert precious.read_bytes() == (folder / "labels.csv").read_bytes()
    landloop("fit", folder / "m", folder / "images", "-o", precious, "--overwrite")
    assert read_dataset(precious).samples[0].instances[0].score is not None
