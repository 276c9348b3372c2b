import numpy as np
import pytest
from typer.testing import CliRunner

from landfit import LandfitError, load_scheme, read_dataset, write_dataset
from landfit.schemes import restrict
from landloop.cli.app import app
from support.datasets import blank_image, dataset, instance, sample, shapes


def convert(*arguments):
    return CliRunner().invoke(app, ["convert", *map(str, arguments)], catch_exceptions=False).output


def test_convert_writes_one_file_and_says_what_was_lost(tmp_path):
    write_dataset(dataset(sample(tmp_path, "a.png", instance(occluded=[0]))), tmp_path / "in.csv")
    output = convert(tmp_path / "in.csv", tmp_path / "out.tps")
    assert "Wrote 1 shape on 1 image" in output
    assert "Occluded points written as visible: 1." in output
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.png", "in.csv", "out.tps"]


def test_convert_accounts_for_every_row_and_never_loses_one(tmp_path):
    blank_image(tmp_path / "scans/a.png")
    (tmp_path / "in.csv").write_text(text := "image,x0,y0,x1,y1\na.png,5,6,0,0\nb.png,5,six,7,8\n")
    assert convert(
        tmp_path / "in.csv", tmp_path / "o.csv", "--image-folder", tmp_path / "scans"
    ).splitlines() == [
        f"Read 1 shape on 1 image from {tmp_path / 'in.csv'} (csv).",
        "  Records left out: 1.",
        "    in.csv, line 3: 'six' is not a number.",
        "  Points marked as missing, read as absent: 1 (in.csv:2).",
        f"Wrote 1 shape on 1 image to {tmp_path / 'o.csv'} (csv).",
    ]
    with pytest.raises(LandfitError, match="would lose the records"):
        convert(tmp_path / "in.csv", tmp_path / "in.csv", "--overwrite")
    assert (tmp_path / "in.csv").read_text() == text


def test_convert_splits_by_the_person_in_the_path(tmp_path):
    write_dataset(dataset(*(sample(tmp_path, f"p{n // 3}_{n}.png") for n in range(9))), tmp_path / "in.csv")
    convert(
        tmp_path / "in.csv",
        tmp_path / "out",
        "--to=yolo",
        "--splits=1,1,1",
        r"--person=p(\d)",
        "--images=link",
    )
    assert (
        len({(each.fields["person"], each.fields["split"]) for each in read_dataset(tmp_path / "out")}) == 3
    )
    assert (tmp_path / "out/README.md").is_file()


def test_convert_merges_parts_from_different_formats(tmp_path):
    scheme, points = load_scheme("face68"), np.array([[x, x + 5] for x in range(68)])
    files = {"a.csv": ["outline", "brows"], "b.json": ["eyes", "brows"], "c.xml": ["mouth"]}
    for name, parts in files.items():
        part = restrict(scheme, parts)
        shape = instance(points[part.indices_in(scheme)])
        write_dataset(dataset(sample(tmp_path, "a.png", shape), scheme=part), tmp_path / name)
    output = convert(*(tmp_path / name for name in files), tmp_path / "whole.csv", "--scheme", "face68")

    assert "10 points were placed more than once, and averaged: brows." in output
    assert "nose: a.png" in output
    whole = shapes(read_dataset(tmp_path / "whole.csv"))[0]
    np.testing.assert_array_equal(np.delete(whole, range(27, 36), 0), np.delete(points, range(27, 36), 0))
