import pytest
from PIL import Image

from landfit import LandfitError
from landfit.formats import Report, read_images, write_dataset
from landfit.records import Dataset, Instance, Sample, Scheme
from support.datasets import blank_image


def test_whatever_a_listing_passes_over_is_counted_and_named(tmp_path):
    blank_image(tmp_path / "a.png")
    blank_image(tmp_path / ".old/b.png")
    pages = [Image.new("L", (8, 8), shade) for shade in (0, 90, 200)]
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    for name in ("1.nef", "2.CR2", "3.jxl", "clip.mov", "notes.txt", ".DS_Store"):
        (tmp_path / name).write_bytes(b"data")
    (tmp_path / "DICOMDIR").write_bytes(bytes(128) + b"DICM")

    report = Report()
    assert [each.name for each in read_images(tmp_path, report=report)] == [
        "a.png",
        "stack.tif",
    ]
    assert report.lines() == [
        "Hidden or locked files and folders passed over: 1 (.old).",
        "Files passed over, each a camera's raw image: 2 (1.nef; 2.CR2).",
        "Files passed over, each a JPEG XL image: 1 (3.jxl).",
        "Other files passed over: 2 (DICOMDIR; notes.txt).",
        "Videos passed over, as the folder has images: 1 (clip.mov).",
        "Pages or frames after the first, passed over: 2 (stack.tif).",
    ]


def test_images_that_are_not_read_are_named_as_the_cause(tmp_path):
    (tmp_path / "1.jxl").write_bytes(b"data")
    for source in (tmp_path, tmp_path / "1.jxl"):
        with pytest.raises(LandfitError, match="a JPEG XL image"):
            read_images(source)


@pytest.mark.parametrize("name", ["labels.csv", "labels.json", "labels.tps"])
def test_a_dataset_says_that_its_points_are_not_used(tmp_path, caplog, name):
    sample = Sample(blank_image(tmp_path / "a.png"), (Instance.from_shape([(2, 3), (5, 7)]),), name="a.png")
    write_dataset(Dataset(Scheme.numbered(2), (sample,)), tmp_path / name)
    assert not any(each.known.any() for each in read_images(tmp_path / name)[0].instances)
    assert "points are not used" in caplog.text and "--predictions" in caplog.text


def test_a_list_takes_an_image_folder_and_names_its_bad_rows(tmp_path, caplog):
    image = blank_image(tmp_path / "scans/a.png")
    (tmp_path / "list.csv").write_text("image,person\na.png,ann\nb.png\n")
    assert [each.image for each in read_images(tmp_path / "list.csv", image_folder=image.parent)] == [image]
    assert "list.csv, line 3: the row has 1 cells" in caplog.text
