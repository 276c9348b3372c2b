import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landfit import LandfitError, Scheme, read_dataset
from landfit.formats.codecs import stereomorph
from landfit.records import Curve
from support.datasets import points, read_files, shapes


def matrix(name, rows):
    named = isinstance(rows, dict)
    cells = [(key, *point) for key, point in rows.items()] if named else rows
    head = f"<{name} type=matrix rownames={str(named).upper()} colnames=FALSE nrow={len(rows)} ncol=2 >"
    return "\n".join([head, *("\t\t" + "\t".join(map(str, row)) for row in cells), f"</{name}>\n"])


def listed(name, *items):
    return f"<{name} type=list>\n{''.join(items)}</{name}>\n"


def value(name, text):
    return f"<{name} type=vector names=FALSE length=1 as.numeric=TRUE >{text}</{name}>\n"


def shape_file(landmarks, *others):
    return listed("shapes", *others, matrix("landmarks.pixel", landmarks))


NAMED = {"tip of nose": (10, 20), "tail": (68, 20)}
RIM = listed("curves.pixel", matrix("rim", [(x, 20) for x in range(10, 69)]))
WHOLE = shape_file(NAMED, value("scaling.units", "cm"), value("scaling", "1e-04"), RIM)


def test_a_folder_gives_landmarks_by_name_curves_and_scales(tmp_path):
    files = {
        "Shapes/a.txt": shape_file({"tail": (60, 30)}, value("scaling", "NA")),
        "Shapes/b.txt": WHOLE,
        "Shapes/notes.txt": "Digitised in May.",
        "Images/a.jpg": None,
        "Images/b.png": None,
    }
    data, report = read_files(tmp_path, files, "Shapes")
    assert data.scheme == Scheme.traced(list(NAMED), [Curve("rim", 30)])
    assert points(data) == [
        [None, (60, 30), *[None] * 30],
        [*NAMED.values(), *((x, 20) for x in range(10, 69, 2))],
    ]
    assert [(each.image.name, each.fields) for each in data] == [
        ("a.jpg", {}),
        ("b.png", {"scale": "1e-04", "units": "cm"}),
    ]
    assert "notes.txt: it is not a StereoMorph file" in report and "(rim: 30)" in report


def test_curves_with_only_their_control_points(tmp_path):
    arch, undrawn = matrix("arch", [(10, 10), (30, 50), (50, 10)]), matrix("suture", [(10, 10), (50, 10)])
    text = shape_file(NAMED, listed("curves.control", arch, undrawn))
    scheme = Scheme.traced(["tail"], [Curve("suture", 2), Curve("arch", 3)])
    data, _ = read_files(tmp_path, {"a.txt": text, "a.png": None}, scheme=scheme)
    assert points(data) == [[(68, 20), None, None, (10, 10), (30, 30), (50, 10)]]


def test_an_early_file_states_no_types_or_sizes(tmp_path):
    text = WHOLE.replace(" type=list", "").replace(" nrow=2 ncol=2", "").replace(" type=vector", "")
    early, late = (read_files(tmp_path, {"a.txt": each})[0] for each in (text, WHOLE))
    assert (points(early), early.samples[0].fields) == (points(late), late.samples[0].fields)


def test_a_real_file(shared):
    (found,) = data = read_dataset(shared / "samples/trilomorph/landmarks/AMF_124725_C.txt")
    assert (data.scheme.landmark_count, data.scheme.appended_curves) == (12, (Curve("glabella", 30),))
    assert (points(data)[0][2], points(data)[0][12], found.image.is_file()) == ((194, 117), (195, 15), True)
    assert (float(found.fields["scale"]), found.fields["units"]) == (pytest.approx(1 / 17), "mm")


names = st.from_regex(r"[A-Za-z][\w. -]{0,6}[a-z]", fullmatch=True)


@settings(max_examples=25)
@given(st.dictionaries(names, st.tuples(st.floats(4, 190), st.floats(4, 90)), min_size=1, max_size=4))
def test_any_names_and_places_are_read(landmarks):
    with tempfile.TemporaryDirectory() as name:
        data, _ = read_files(Path(name), {"a.txt": shape_file(landmarks), "a.png": None})
    assert data.scheme.points == tuple(landmarks)
    np.testing.assert_array_equal(shapes(data)[0], list(landmarks.values()))


@given(
    st.integers(0, len(WHOLE)),
    st.integers(0, 12),
    st.sampled_from(["", "<", ">", "\n", "NA", "1e999", "</x>"]),
)
def test_any_damage_gives_a_dataset_or_a_clear_error(at, length, filling):
    with tempfile.TemporaryDirectory() as name, suppress(LandfitError):
        data, _ = read_files(Path(name), {"a.txt": WHOLE[:at] + filling + WHOLE[at + length :]})
        for each in data.samples[0].instances:
            assert np.isfinite(each.shape).all(axis=1).tolist() == each.known.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WHOLE[:-10], "it ends before </shapes>"),
        (WHOLE.replace("nrow=2", "nrow=3"), "line 67: nrow is 3, but 2 rows follow"),
        (WHOLE.replace("tail\t68", "tail\tsix"), "line 69: 'six' is not a number"),
        (WHOLE.replace("tip of nose", "tail"), "names a landmark twice"),
        (listed("shapes", matrix("landmarks", NAMED)), "3-D and stereo shapes are not supported"),
        (listed("shapes"), "it has no points"),
        (shape_file({f"p{n}": (5, 6) for n in range(2001)}), "too many points"),
    ],
    ids=lambda text: text[-20:],
)
def test_bad_files_name_their_cause(tmp_path, text, message):
    with pytest.raises(LandfitError, match=message):
        read_files(tmp_path, {"a.txt": text})


def test_an_oversized_file_is_not_read(tmp_path):
    with (tmp_path / "a.txt").open("wb") as stream:
        stream.write(WHOLE.encode())
        stream.truncate(stereomorph.MAX_BYTES + 1)
    with pytest.raises(LandfitError, match="larger than 16 MB"):
        read_dataset(tmp_path / "a.txt")
