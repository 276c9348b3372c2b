"""What every reader does alike: markers, bad records, finding images, and files that are not ours to read."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landfit import LandfitError, read_dataset
from landfit.formats import Report
from landfit.formats.common.report import LEFT_OUT
from support.datasets import HEIGHT, WIDTH, points, read_files
from support.regions import tasks


def _each(shape, pattern, between=""):
    return between.join(pattern.format(n=n, x=x, y=y) for n, (x, y) in enumerate(shape))


def _xml(root, element, shapes):
    return root.format("".join(element(f"{n}.png", shape) for n, shape in enumerate(shapes)))


def _region(n, x, y):
    return {"type": "keypointlabels", "value": {"x": x, "y": y, "keypointlabels": [f"n{n}"]}}


WRITERS = {
    "csv": lambda shapes: {
        "t.csv": "image,x0,y0,x1,y1\n"
        + "".join(f"{n}.png{_each(s, ',{x},{y}')}\n" for n, s in enumerate(shapes))
    },
    "coco": lambda shapes: {
        "t.json": {
            "images": [{"id": n, "file_name": f"{n}.png"} for n in range(len(shapes))],
            "categories": [{"id": 1, "keypoints": ["a", "b"]}],
            "annotations": [
                {"image_id": n, "category_id": 1, "keypoints": [v for x, y in shape for v in (x, y, 2)]}
                for n, shape in enumerate(shapes)
            ],
        }
    },
    "dlib": lambda shapes: {
        "t.xml": _xml(
            "<dataset><images>{}</images></dataset>",
            lambda name, shape: (
                f"<image file='{name}'><box top='0' left='0' width='9' height='9'>"
                + _each(shape, "<part name='{n}' x='{x}' y='{y}'/>")
                + "</box></image>"
            ),
            shapes,
        )
    },
    "cvat": lambda shapes: {
        "t.xml": _xml(
            "<annotations>{}</annotations>",
            lambda name, s: (
                f"<image name='{name}'><points label='a' points='{_each(s, '{x},{y}', ';')}'/></image>"
            ),
            shapes,
        )
    },
    "tps": lambda shapes: {
        "t.tps": "".join("LM=2\n" + _each(s, "{x} {y}\n") + f"IMAGE={n}.png\n" for n, s in enumerate(shapes))
    },
    "pts": lambda shapes: {f"{n}.pts": _each(shape, "{x} {y}\n") for n, shape in enumerate(shapes)},
    "tem": lambda shapes: {f"{n}.tem": "2\n" + _each(shape, "{x} {y}\n") for n, shape in enumerate(shapes)},
    "yolo": lambda shapes: {
        "data.yaml": "kpt_shape: [2, 3]\ntrain: .",
        **{f"{n}.txt": "0 .5 .5 1 1" + _each(shape, " {x} {y} 2") for n, shape in enumerate(shapes)},
    },
    "label-studio": lambda shapes: {
        "t.json": [
            tasks([_region(n, x, y) for n, (x, y) in enumerate(shape)], image=f"{row}.png")[0]
            for row, shape in enumerate(shapes)
        ]
    },
}
every_reader = pytest.mark.parametrize("format", WRITERS)


def sound(format):
    return (0.25, 0.5) if format == "yolo" else (25, 50)


def read(folder, format, shapes, images="", **options):
    """The dataset and the report, for a file of shapes that are in the format's own numbers."""
    files = WRITERS[format](shapes) | {f"{images}{n}.png": None for n in range(len(shapes))}
    report = Report()
    read_files(folder, files, ".", **options)
    return read_dataset(folder, report=report, **options), report


@every_reader
@pytest.mark.parametrize("marker", [0, -1, -999, "nan"])
def test_a_missing_point_is_absent_however_it_is_marked(tmp_path, format, marker):
    data, report = read(tmp_path, format, [[sound(format), (marker, marker)]])
    assert data.samples[0].instances[0].states.tolist() == [3, 1]
    assert report.counts.total() == (marker != "nan" or format == "label-studio")


@every_reader
@settings(max_examples=20)
@given(st.lists(st.sampled_from(["sound", 0, -1, "x", 1e9]), min_size=1, max_size=4))
def test_no_reader_loses_a_point_without_counting_it(format, kinds):
    kinds = ["sound", *kinds]
    shapes = [[sound(format), sound(format) if kind == "sound" else (kind, kind)] for kind in kinds]
    with tempfile.TemporaryDirectory() as folder:
        data, report = read(Path(folder), format, shapes)
    kept = {int(each.image.stem): each.instances[0] for each in data}
    assert list(kept) == [row for row, kind in enumerate(kinds) if kind in ("sound", 0, -1)]
    assert all(each.source for each in kept.values())
    marked = report.counts["Points marked as missing, read as absent"]
    assert sum(each.known.sum() for each in kept.values()) + marked + 2 * report.counts[LEFT_OUT] == 2 * len(
        kinds
    )


@every_reader
def test_the_image_folder_names_any_place(tmp_path, format):
    shapes = [[sound(format)] * 2]
    data, report = read(tmp_path / "set", format, shapes, "../scans/may/", image_folder=tmp_path / "scans")
    assert data.samples[0].image == tmp_path / "scans/may/0.png"
    try:
        said = str(read_files(tmp_path / "set", {}, ".")[1])
    except LandfitError as error:
        said = str(error)
    assert "--image-folder" in said and "--image-folder" not in str(report)


@pytest.mark.parametrize("format", ["csv", "coco", "pts", "tem"])
def test_fractions_are_read_as_such(tmp_path, format):
    data, report = read(tmp_path, format, [[(0.25, 0.5), (0.75, 1.01)]])
    assert points(data) == [[(WIDTH / 4 - 0.5, HEIGHT / 2 - 0.5), (WIDTH * 0.75 - 0.5, HEIGHT + 0.5)]]
    assert "read as fractions" in str(report)


@pytest.mark.parametrize(
    ("written", "images", "found"),
    [
        ("a.png", ["photos/a.png"], "photos/a.png"),
        ("a.png", ["marks/Images/day1/A.PNG"], "marks/Images/day1/A.PNG"),
        ("pics/a.png", ["pics/a.png"], "pics/a.png"),
        ("data/images/a.png", ["marks/images/a.png"], "marks/images/a.png"),
        ("D:\\lab\\x\\a.png", ["images/p/x/a.png", "images/p/y/a.png"], "images/p/x/a.png"),
        ("a.png", ["images/x/a.png", "images/y/a.png"], None),
        ("train/a.png", ["images/test/a.png"], None),
    ],
)
def test_images_are_found_in_the_usual_places_and_never_guessed(tmp_path, written, images, found):
    (sample,), said = read_files(
        tmp_path, {"marks/t.csv": f"image,x0,y0\n{written},5,6", **dict.fromkeys(images)}
    )
    assert sample.image == tmp_path / (found or f"marks/{written}")
    assert ("not found" in said) == (not found)


def test_one_image_is_not_given_to_two_names(tmp_path):
    data, _ = read_files(tmp_path, {"t.csv": "image,x0,y0\nv1/a.png,5,6\nv2/a.png,7,8", "a.png": None})
    assert [each.image.exists() for each in data] == [False, False]


def test_without_a_report_what_was_left_out_is_logged(tmp_path, caplog):
    read_files(tmp_path, {"t.csv": "image,x0,y0\na.png,5,6\na.png,5,x", "a.png": None})
    assert not caplog.text
    read_dataset(tmp_path / "t.csv")
    assert "Read 1 shape on 1 image" in caplog.text and "t.csv, line 3: 'x' is not a number" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.json", b'[{"image_id": 1, "keypoints": [1, 2, 2]}]', "a COCO result list"),
        ("a.xml", b"<?xml version='1.0'?><annotation></annotation>", "a Pascal VOC"),
        ("a.xlsx", b"PK\3\4\x81", "a workbook"),
        ("a.csv", b"PK\3\4\x81", "an archive"),
        ("a.nwb", b"\x89HDF\r\n\x81", "an HDF5 file"),
        ("a.mat", b"MATLAB 5.0\x81", "a MATLAB file"),
        ("a.mp4", b"\0\0\0 ftyp\x81", "a video"),
        ("IM0001", b"\0" * 128 + b"DICM\x81", "a DICOM image"),
    ],
)
def test_a_file_that_we_do_not_read_is_called_what_it_is(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    for path in (tmp_path / name, tmp_path):
        with pytest.raises(LandfitError, match=f"is {kind}"):
            read_dataset(path)


def test_the_shared_cases_lose_no_image_and_no_record(shared):
    read = 0
    for case in sorted((shared / "cases").iterdir()):
        source = (case / "EXPECT.md").read_text().split("landloop convert ")[1].split()[0]
        data = read_dataset(case / source, report=(report := Report()))
        assert all(each.image.is_file() for each in data) and not report.counts[LEFT_OUT], case.name
        read += any(np.any(each.known) for sample in data for each in sample.instances)
    assert read >= 26
