from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from landfit import ImageError, LandfitError, Sample, load_image, read_dataset
from landfit.export import export_dataset
from landfit.export.splitting import with_splits
from landfit.system import WINDOWS
from support.datasets import OUTPUTS, dataset, instance, sample, save_turned, shapes

every_format = pytest.mark.parametrize("format", OUTPUTS)


def listing(folder):
    return sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file())


@every_format
def test_an_export_with_copies_and_splits_can_be_moved(tmp_path, format):
    data = dataset(*(sample(tmp_path / "in", f"{n}.png", person=f"p{n // 2}") for n in range(20)))
    export_dataset(data, tmp_path / "out", format, images="copy", splits=(1, 1, 1))
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    back = read_dataset(moved)
    assert all(each.image.is_file() and each.image.is_relative_to(moved) for each in back)
    splits = {each.name: each.fields["split"] for each in with_splits(data, (1, 1, 1))}
    assert {each.image.name: each.fields["split"] for each in back} == splits
    assert set(splits.values()) == {"train", "val", "test"}
    assert len({(each.fields["person"], each.fields["split"]) for each in back}) == 10


@every_format
def test_two_images_of_one_name_are_kept_apart(tmp_path, format):
    samples = [
        sample(tmp_path / folder, name)
        for folder, name in zip("xyz", ["a.png", "A.png", "a-2.png"], strict=True)
    ]
    export_dataset(dataset(*samples), tmp_path / "out", format, images="link")
    back = read_dataset(tmp_path / "out")
    assert len({each.image.name.lower() for each in back}) == 3
    if format != "yolo":
        assert all(each.image.is_symlink() != WINDOWS for each in back)
    assert {Path(each.name).name for each in back} == {s.name for s in samples}
    if not WINDOWS:  # There they are copies.
        assert {e.image.resolve(): Path(e.name).name for e in back} == {s.image: s.name for s in samples}


def test_the_users_names_are_kept_and_stay_inside(tmp_path):
    names = ["trip/é 1.png", "../../up.png", "/root/abs.png"]
    samples = [
        replace(sample(tmp_path / "cache", f"{n}.png", camera="x"), name=name) for n, name in enumerate(names)
    ]
    export_dataset(dataset(*samples), tmp_path / "deep/out", "csv", images="copy")
    assert listing(tmp_path / "deep/out/images") == ["root/abs.png", "trip/é 1.png", "up.png"]
    export_dataset(dataset(*samples), tmp_path / "plain.csv")
    back = read_dataset(tmp_path / "plain.csv")
    assert [(each.name, each.image, each.fields) for each in back] == [
        (s.name, s.image, s.fields) for s in samples
    ]


@pytest.mark.parametrize(
    ("format", "images"), [("coco", None), ("dlib", "link"), ("yolo", None), ("pts", None), ("csv", "copy")]
)
def test_pixels_and_points_agree_without_exif(tmp_path, format, images):
    stored = np.zeros((40, 60), np.uint8)
    stored[8:13, 18:23] = 255
    path = save_turned(tmp_path / "phone.jpg", stored, 6)
    place = np.argwhere(load_image(path) > 128).mean(axis=0)[::-1]
    export_dataset(dataset(Sample(path, (instance([place] * 3),))), tmp_path / "out", format, images=images)
    (found,) = read_dataset(tmp_path / "out")
    x, y = found.instances[0].shape[0].round().astype(int)
    assert cv2.imread(str(found.image), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)[y, x] > 200


def test_a_failed_export_changes_nothing(tmp_path):
    good = sample(tmp_path)
    broken = dataset(good, *(replace(good, image=tmp_path / name) for name in ("gone.png", "lost.png")))
    export_dataset(dataset(good), tmp_path / "old", "coco", images="copy")
    before = {name: (tmp_path / name).read_bytes() for name in listing(tmp_path)}
    for out in ("new", "new.json", "old"):
        with pytest.raises(ImageError, match=r"gone\.png does not exist"):
            export_dataset(broken, tmp_path / out, "coco", images="copy", overwrite=True)
    assert {name: (tmp_path / name).read_bytes() for name in listing(tmp_path)} == before


def test_overwriting_removes_the_earlier_export_and_nothing_else(tmp_path):
    out = tmp_path / "out"
    export_dataset(dataset(sample(tmp_path, "old/a.png")), out, "coco", images="copy")
    (out / "notes.txt").write_text("mine")
    export_dataset(dataset(sample(tmp_path, "b.png")), out, "csv", images="copy", overwrite=True)
    assert listing(out) == [".landloop-files.json", "README.md", "images/b.png", "labels.csv", "notes.txt"]


def test_an_export_never_destroys_its_own_source_images(tmp_path):
    export_dataset(dataset(sample(tmp_path)), tmp_path / "out", "csv", images="copy")
    with pytest.raises(LandfitError, match="own image"):
        export_dataset(
            read_dataset(tmp_path / "out"), tmp_path / "out", "coco", images="link", overwrite=True
        )
    export_dataset(read_dataset(tmp_path / "out"), tmp_path / "out", "coco", overwrite=True)
    assert load_image(tmp_path / "out/images/a.png").any()


def test_the_card_says_how_each_shape_was_made(tmp_path):
    makers = ["accepted", "accepted", "model-labelled", "<b>|x"]
    data = dataset(*(sample(tmp_path, f"{n}.png", made_by=maker) for n, maker in enumerate(makers)))
    export_dataset(data, tmp_path / "out.xml", card={"Credit": "Our lab."})
    card = (tmp_path / "out.xml.md").read_text()
    for expected in ("| accepted | 2 |", "| model-labelled | 1 |", r"\<b\>\|x", "right_eye, left_eye, tail"):
        assert expected in card
    assert "rounded to whole pixels: 12" in card
    assert card.endswith("## Credit\n\nOur lab.\n")
    assert len(shapes(read_dataset(tmp_path / "out.xml"))) == 4


def test_a_few_missing_images_are_named_and_left_out(tmp_path):
    good = sample(tmp_path)
    data = dataset(good, replace(good, image=tmp_path / "gone.png", name="gone.png"))
    summary = export_dataset(data, tmp_path / "out", "tps")
    assert (summary.instances, len(read_dataset(summary.path))) == (1, 1)
    assert "left out with their shapes, as they are missing or unreadable: 1 (gone.png)" in str(summary)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_deep_images_are_exported_as_they_were_annotated(tmp_path, format, suffix):
    Image.fromarray(np.arange(4096, dtype=np.uint16).reshape(64, 64)).save(path := tmp_path / f"x.{suffix}")
    export_dataset(dataset(Sample(path, (instance([[9, 9]] * 3),))), tmp_path / "out", format, images="link")
    exported = cv2.imread(str(read_dataset(tmp_path / "out").samples[0].image), cv2.IMREAD_GRAYSCALE)
    np.testing.assert_array_equal(exported, load_image(path))
    assert exported.max() == 255


def test_overwriting_a_file_removes_its_earlier_companions(tmp_path):
    old, new = (dataset(sample(tmp_path / "in", name, split="train")) for name in ("a.png", "b.png"))
    out = tmp_path / "out/labels.json"
    export_dataset(old, out, images="copy", splits=(1, 1, 1))
    export_dataset(new, out, images="copy", overwrite=True)
    assert listing(out.parent)[1:] == ["labels.json", "labels.json.md", "labels_images/b.png"]
    export_dataset(new, out, overwrite=True, card=None)
    assert [each.name for each in out.parent.iterdir()] == ["labels.json"]
