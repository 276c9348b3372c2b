"""TPS's curves, IDs and scales."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landfit import LandfitError, PointState, Scheme, read_dataset, write_dataset
from landfit.formats import Report, read_images
from landfit.formats.codecs import tps
from landfit.records import Curve
from support.datasets import HEIGHT, blank_image, dataset, points, read_files, sample

LANDMARKS = [(10, 20), (30, 40)]
STRAIGHT, BENT = [(10, 10), (12, 10), (50, 10)], [(10, 10), (30, 10), (30, 15), (30, 20), (30, 30)]


def specimen(image, *curves, outlines=(), landmarks=LANDMARKS, **values):
    def rows(key, line):
        return [f"{key}={len(line)}", *(f"{x} {y}" for x, y in line)]

    lines = rows("LM", landmarks)
    for key, group in (("CURVES", curves), ("OUTLINES", outlines)):
        lines += [f"{key}={len(group)}"] * bool(group) + [
            row for line in group for row in rows("POINTS", line)
        ]
    return "\n".join([*lines, f"IMAGE={image}", *(f"{key}={value}" for key, value in values.items())]) + "\n"


def read(folder, *specimens, **options):
    return read_files(
        folder, {"in.tps": "".join(specimens), **dict.fromkeys(("a.png", "b.png", "c.png"))}, **options
    )


def upward(data):
    """The points as the file has them."""
    return [[point and (point[0], HEIGHT - point[1]) for point in shape] for shape in points(data)]


def written(data, folder):
    return write_dataset(data, folder / "out.tps", overwrite=True).path.read_text()


places = st.tuples(st.integers(4, 190), st.integers(4, 90))
ids = st.sampled_from(["0", "1", "a", "b", "007", "MCZ 12/b", "=1+1", "é"])


@st.composite
def files(draw):
    count, sizes = draw(st.integers(1, 3)), draw(st.lists(st.integers(1, 5), max_size=3))
    rounds = draw(st.lists(st.integers(3, 5), max_size=2))

    def line(size):
        return draw(st.lists(places, min_size=size, max_size=size))

    return "".join(
        specimen(
            image,
            *map(line, sizes),
            outlines=list(map(line, rounds)),
            landmarks=line(count),
            ID=draw(ids),
            **draw(st.sampled_from([{}, {"SCALE": "0.104165"}, {"SCALE": "1e-05"}])),
        )
        for image in sorted(draw(st.lists(st.sampled_from(["a.png", "b.png"]), min_size=1, max_size=2)))
    )


@settings(max_examples=40)
@given(files())
def test_a_file_comes_back_to_the_letter_even_through_csv(text):
    with tempfile.TemporaryDirectory() as name:
        data, _ = read(folder := Path(name), text)
        assert written(data, folder) == text
        assert written(read_dataset(write_dataset(data, folder / "stop.csv").path), folder) == text


def test_curves_of_differing_sizes_are_resampled_to_the_middle_one(tmp_path):
    data, report = read(
        tmp_path,
        specimen("a.png", STRAIGHT, STRAIGHT),
        specimen("b.png", BENT, STRAIGHT),
        specimen("c.png", [(10, 10), (10, 50)], STRAIGHT),
    )
    assert [shape[2:] for shape in upward(data)] == [
        [(10, 10), (30, 10), (50, 10), *STRAIGHT],
        [(10, 10), (30, 10), (30, 30), *STRAIGHT],
        [(10, 10), (10, 30), (10, 50), *STRAIGHT],
    ]
    assert "Curves resampled to evenly spaced points: 3 (curve1: 3)." in report


@pytest.mark.parametrize("stop", ["in.tps", "stop.csv"])
def test_a_scheme_names_the_curves_and_sets_their_sizes(tmp_path, stop):
    write_dataset(read(tmp_path, specimen("a.png", BENT))[0], tmp_path / "stop.csv")
    scheme, report = Scheme.traced(["nose", "tail"], [Curve("back", 3)]), Report()
    data = read_dataset(tmp_path / stop, scheme, report=report)
    assert (data.scheme, upward(data)) == (scheme, [[*LANDMARKS, (10, 10), (30, 10), (30, 30)]])
    assert "resampled" in str(report)


@pytest.mark.parametrize(("count", "said"), [(2, "Curves left out"), (5, "Curves read as plain points")])
def test_a_scheme_with_no_curves_takes_the_landmarks_or_all_points(tmp_path, count, said):
    data, report = read(tmp_path, specimen("a.png", STRAIGHT), scheme=Scheme.named("abcde"[:count]))
    assert upward(data) == [[*LANDMARKS, *STRAIGHT][:count]]
    assert said in report


def test_missing_curves_are_never_guessed(tmp_path):
    data, report = read(
        tmp_path,
        specimen("a.png", BENT, STRAIGHT, ID="whole"),
        specimen("a.png", [(10, 10), (-1, -1), (50, 10)], [], ID="broken"),
        specimen("b.png", ID="landmarks only"),
        specimen("c.png", STRAIGHT, ID="which?"),
    )
    states = [set(each.instances[0].states[2:].tolist()) for each in data]
    assert states == [{PointState.VISIBLE}, {PointState.ABSENT}, {PointState.UNLABELLED}]
    assert "it has 1 curve, and not 2 curves" in report
    assert "Curves read as absent, as they lack some of their points: 1" in report


def test_a_miscounted_curve_is_named_even_if_the_total_is_right(tmp_path):
    text = specimen("a.png", STRAIGHT).replace("LM=2", "LM=3").replace("POINTS=3", "POINTS=2")
    with pytest.raises(LandfitError, match="line 1: 3 points are announced, but 2 follow"):
        read(tmp_path, text)


def test_a_list_with_no_landmarks_gives_images_with_their_ids_and_scales(tmp_path):
    for name in "ab":
        blank_image(tmp_path / f"{name}.png")
    text = specimen("a.png", landmarks=[], ID="0", SCALE="0,5") + specimen("b.png", ID="MCZ 1")
    (tmp_path / "list.tps").write_text(text)
    assert [(each.name, each.fields, each.instances) for each in read_images(tmp_path / "list.tps")] == [
        ("a.png", {"specimen": "0", "scale": "0.5"}, ()),
        ("b.png", {"specimen": "MCZ 1"}, ()),
    ]


def test_a_lone_specimen_finds_the_image_that_is_named_like_its_file(tmp_path):
    text = specimen("Before.png", landmarks=[(900, 900), (950, 900)], ID="7")
    (found,), report = read_files(tmp_path, {"landmarks/m7.tps": text, "images/m7.png": None})
    assert (found.image.name, found.fields) == ("m7.png", {"specimen": "7"})
    assert "by their TPS file's name" in report and "outside their image" in report


def test_scales_in_different_units_are_written_in_one(tmp_path):
    scaled = (
        sample(tmp_path, "a.png", scale="0,02", units="cm"),
        sample(tmp_path, "b.png", scale="0.3", units="mm"),
    )
    summary = write_dataset(dataset(*scaled, sample(tmp_path, "c.png")), tmp_path / "out.tps")
    assert [each.fields for each in read_dataset(summary.path)] == [
        {"scale": "0.2", "units": "mm"},
        {"scale": "0.3", "units": "mm"},
        {},
    ]
    assert "Specimens with no SCALE, which stay in pixels beside the others: 1." in summary.lost


@pytest.mark.parametrize("cell", ["[]", '{"a":[0,9]}', '{"a":[0,1,1,0]}', '{"a":[]}', '{"a":["0"]}', "{"])
def test_a_damaged_list_of_curves_in_a_csv_is_refused(tmp_path, cell):
    text = 'image,point_curves,x0,y0,x1,y1\na.png,"' + cell.replace('"', '""') + '",5,6,7,8\n'
    with pytest.raises(LandfitError, match="point_curves must hold"):
        read_files(tmp_path, {"in.csv": text, "a.png": None})


def test_oversized_files_are_refused(tmp_path):
    long = specimen("a.png", [(5, 6)] * 1999)
    with pytest.raises(LandfitError, match=r"2,001 points.*--scheme"):
        read(tmp_path, long)
    fewer = Scheme.traced("ab", [Curve("rim", 1998)])
    assert np.isfinite(read(tmp_path, long, scheme=fewer)[0].samples[0].instances[0].shape).all()
    with pytest.raises(LandfitError, match="20,000,000 points in all"):
        read(tmp_path, long, "LM=0\n" * 10_000, scheme=fewer)
    with (tmp_path / "in.tps").open("ab") as stream:
        stream.truncate(tps.MAX_BYTES + 1)
    with pytest.raises(LandfitError, match="larger than 256 MB"):
        read_dataset(tmp_path / "in.tps")
