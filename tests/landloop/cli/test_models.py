import json
import re
import shutil
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from landfit.errors import LandfitError
from landfit.formats import read_dataset, streaming, write_dataset
from landfit.metrics import shape_error
from landfit.models import load_model
from landfit.records import Box
from landfit.synthetic import draw_faces, draw_group
from landloop.cli.app import app
from support.videos import film, stage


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
    result = landloop("train", folder / "labels.csv", "--scheme", "face68", "-o", folder / "m")
    assert "Test and validation shapes left out (--every-split trains on them): 2" in result.stdout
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
    shutil.copy(images / "two.jpg", images / "again.jpg")
    result = landloop("fit", folder / "m", images, "--all", "-o", tmp_path / "out.csv")
    assert "broken.jpg" in result.stderr and "empty.jpg" in result.stderr
    for line in ("Fitted 4 objects in 2 of 4 images.", "could not be read: 1", "with no object: 1"):
        assert line in result.stdout
    fits = [fit for sample in read_dataset(tmp_path / "out.csv") for fit in sample.instances]
    assert len(fits) == 4 and all(0 < fit.score <= 1 for fit in fits)
    assert "Drew 4 images" in landloop("draw", tmp_path / "out.csv", "-o", tmp_path / "out.html").stdout
    assert "No object like" in (tmp_path / "out.html").read_text()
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


def test_evaluate_leaves_out_and_counts_the_images_that_trained(folder, tmp_path):
    def evaluated(model, *options):
        report = json.loads(landloop("evaluate", model, moved / "labels.csv", "--json", *options).stdout)
        return report["overall"]["count"], report["seen"]

    moved = shutil.copytree(folder, tmp_path / "moved")
    assert evaluated(folder / "m") == (2, 8) and evaluated(folder / "m", "--include-seen") == (10, 8)
    assert evaluated(folder / "m", "--split", "test") == (2, 0) and evaluated("face68") == (10, 0)
    replace(load_model(folder / "m"), seen=None).save(tmp_path / "older")
    assert evaluated(tmp_path / "older") == (10, None)
    assert "trained on are left out: 8" in " ".join(
        landloop("evaluate", folder / "m", moved / "labels.csv").stdout.split()
    )
    assert (
        "on 10 shapes"
        in landloop("train", folder / "labels.csv", "--every-split", "-o", tmp_path / "all").stdout
    )
    with pytest.raises(LandfitError, match="trained on every one of these images"):
        evaluated(tmp_path / "all", "--split", "test")


def test_a_file_of_test_rows_trains_only_when_asked(folder, tmp_path):
    write_dataset(read_dataset(folder / "labels.csv", split="test"), tmp_path / "test.csv")
    with pytest.raises(LandfitError, match="add --every-split"):
        landloop("train", tmp_path / "test.csv", "-o", tmp_path / "m")
    assert (
        "on 2 shapes"
        in landloop("train", tmp_path / "test.csv", "--split", "test", "-o", tmp_path / "m").stdout
    )


def test_train_counts_what_it_left_out(folder, tmp_path, caplog):
    rows = read_dataset(folder / "labels.csv", "face68", "train")
    rows.samples[1].instances[0].shape[30, 0] *= 100
    mirrored = rows.samples[2].instances[0].shape
    mirrored[:] = mirrored[rows.scheme.mirror_order]
    write_dataset(rows, tmp_path / "wild.csv")
    printed = landloop("train", tmp_path / "wild.csv", "--scheme", "face68", "-o", tmp_path / "m").stdout
    assert "on 7 shapes" in printed and printed.count("and named above: 1") == 2
    assert re.search(r"wild.csv:3 .*point nose_tip.*wild.csv:4 .*the shape", caplog.text, re.DOTALL)


def test_a_fit_in_which_most_images_fail_replaces_nothing(folder, tmp_path):
    images, output = tmp_path / "images", tmp_path / "out.csv"
    draw_group(images / "one.jpg", 1)
    for name in ("a.jpg", "b.jpg"):
        (images / name).write_text("not an image")
    output.write_text("earlier work")
    with pytest.raises(LandfitError, match="was not replaced"):
        landloop("fit", folder / "m", images, "-o", output, "--overwrite")
    assert output.read_text() == "earlier work"
    with pytest.raises(LandfitError, match="has only the others"):
        landloop("fit", folder / "m", images, "-o", tmp_path / "new.csv")
    assert len(read_dataset(tmp_path / "new.csv")) == 1


def test_a_box_outside_its_image_fails_only_itself(folder, tmp_path):
    rows = read_dataset(folder / "labels.csv", split="test")
    first, second = rows
    lost = first.instances[0].replace(box=Box(900, 900, 100, 100))
    write_dataset(
        rows.with_samples([replace(first, instances=(lost, *first.instances)), second]), tmp_path / "in.csv"
    )
    result = landloop("fit", folder / "m", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert "The box 900, 900, 100, 100 lies outside" in result.stderr
    assert "2 objects in 2 of 2" in result.stdout and "Boxes that were refused: 1" in result.stdout
    report = json.loads(landloop("evaluate", folder / "m", tmp_path / "in.csv", "--json").stdout)
    assert (report["overall"]["count"], report["overall"]["no_fit"]) == (3, 1)


def test_fit_writes_a_row_for_each_frame_of_each_video_and_says_where_one_stops(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(streaming, "BATCH_POINTS", 68 * 3)
    face = read_dataset(folder / "labels.csv").samples[0]
    frames = [stage([(face, (200 + 4 * t, 160), 0, 1.2)] * (t >= 5))[0] for t in range(50)]
    (videos := tmp_path / "videos").mkdir()
    film(videos / "a.mp4", frames[:10])
    cut = film(videos / "b.avi", frames, "mjpeg")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    (videos / "c.mov").write_bytes(b"")
    result = landloop("fit", folder / "m", videos, "-o", tmp_path / "track.csv")
    assert "Fitted 5 of 10 frames in a.mp4." in result.stdout and "c.mov cannot be read" in result.stderr
    last = int(re.search(r"Reading stopped after frame (\d+)", result.stdout)[1])
    track = read_dataset(tmp_path / "track.csv")
    assert track.scheme.points == load_model(folder / "m").scheme.points and 20 < last < 35
    assert [
        (x.fields["video"], int(x.fields["frame"]), [each.id for each in x.instances]) for x in track
    ] == [
        (name, number, ["0"] * (number >= 5))
        for name, count in (("a.mp4", 10), ("b.avi", last + 1))
        for number in range(count)
    ]

    before = (tmp_path / "track.csv").read_bytes()
    with pytest.raises(LandfitError, match="The video gave no fit"):
        landloop("fit", folder / "m", videos / "c.mov", "-o", tmp_path / "track.csv", "--overwrite")
    assert (tmp_path / "track.csv").read_bytes() == before


def test_fits_are_not_credited_to_whoever_made_the_labels_that_they_replace(folder, tmp_path):
    (tmp_path / "in.csv").write_text(f"image,made_by\n{folder}/images/face_0_0000.jpg,corrected\n")
    landloop("fit", folder / "m", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert read_dataset(tmp_path / "out.csv").samples[0].fields == {"made_by": "model-labelled"}


def test_fit_takes_a_list_of_videos_and_images(folder, tmp_path):
    face = read_dataset(folder / "labels.csv").samples[0]
    film(tmp_path / "clip.mp4", [stage([(face, (150, 160), 0, 1)])[0]] * 2)
    (tmp_path / "in.csv").write_text(f"image\nclip.mp4\n{face.image}\n")
    landloop("fit", folder / "m", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    fits = read_dataset(tmp_path / "out.csv")
    assert [len(each.instances) for each in fits] == [1, 1, 1] and fits.samples[2].image == face.image


@pytest.mark.parametrize(("output", "cause"), [("out.h5", "holds one video"), ("out.pts", "name a folder")])
def test_an_output_that_cannot_hold_the_tracks_is_refused_before_fitting(
    folder, tmp_path, monkeypatch, output, cause
):
    monkeypatch.delattr("landloop.cli.tracks.fit_video")
    for name in ("a.mp4", "b.mp4"):
        film(tmp_path / name, [stage([])[0]])
    with pytest.raises(LandfitError, match=cause):
        landloop("fit", folder / "m", tmp_path, "-o", tmp_path / output)
