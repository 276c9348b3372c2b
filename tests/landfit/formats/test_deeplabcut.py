"""DeepLabCut reads and writes its tables with pandas, so pandas is the judge here."""

import pickle
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from landfit import LandfitError, Sample, Scheme, read_dataset, write_dataset
from landfit.formats import Report
from landfit.formats.common.instances import frame_sample
from landfit.formats.common.point_names import edges
from support.datasets import POINTS, SCHEME, dataset, instance, points, read_files, sample, shapes
from support.videos import counting

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")

CONFIG = """Task: reach
scorer: Ann
video_sets:
  D:\\films\\day 1.avi: {crop: "0, 200, 0, 100"}
bodyparts: [snout, ear, tail, paw]
skeleton: [[snout, ear], [ear, tail], [snout, paw], [snout, gone]]
"""
HEADER = "scorer,,,Ann,Ann,Ann,Ann\nbodyparts,,,tail,tail,snout,snout\ncoords,,,x,y,x,y\n"
TABLE = "labeled-data/day 1/CollectedData_Ann"
PROJECT = {
    "config.yaml": CONFIG,
    f"{TABLE}.csv": HEADER
    + "labeled-data,day 1,img007.png,1.5,20,30,40\nlabeled-data,day 1,img009.png,,,,\n",
    "labeled-data/day 1/img007.png": None,
    "labeled-data/day 1/img009.png": None,
}


def columns(*levels):
    names = ["scorer", "individuals", "bodyparts", "coords"]
    return pd.MultiIndex.from_product(levels, names=names if len(levels) == 4 else names[:1] + names[2:])


@pytest.mark.parametrize("way", [".", "config.yaml", "labeled-data", "labeled-data/day 1", f"{TABLE}.csv"])
def test_a_project_is_read_from_any_of_its_parts(tmp_path, way):
    data, said = read_files(tmp_path, PROJECT, way)
    assert (data.scheme.name, data.scheme.points) == ("reach", ("snout", "ear", "tail", "paw"))
    assert [each.points for each in data.scheme.contours] == [(0, 1, 2), (0, 3)]
    assert points(data) == [[(30, 40), None, (1.5, 20), None]] and len(data) == 2 and "\n" not in said
    assert data.samples[0].fields == {"video": "day 1.avi", "frame": "7", "scorer": "Ann"}
    assert data.samples[0].instances[0].states.tolist() == [3, 0, 3, 0]  # Added since it was labelled.
    assert data.samples[0].image == tmp_path / "labeled-data/day 1/img007.png"


@pytest.mark.parametrize(
    "text",
    [
        "Mice\r\rscorer;A;A\rbodyparts;a;a\rcoords;x;y\rv\\a.png;1,5;20\r",
        " scorer , A , A\n bodyparts , a , a\n coords , y , x\n v/a.png , 20 , 1.5\n",
        f"scorer,A,A{',' * 70000}\nbodyparts,a,a,\ncoords,x,y,\nv/a.png,1.5,20,\n",
    ],
    ids=["spreadsheet", "typed", "wide"],
)
def test_a_table_is_recognised_however_it_was_saved(tmp_path, text):
    data, said = read_files(tmp_path, {"t.csv": text, "v/a.png": None})
    assert points(data) == [[(1.5, 20)]] and "\n" not in said


def test_a_project_and_new_frames_go_back_to_their_places(tmp_path):
    old, _ = read_files(tmp_path / "in", PROJECT, ".")
    video = Sample(counting(tmp_path / "day 1.avi", 13, "mjpeg"), name="day 1.avi")
    new = replace(frame_sample(video, 12), instances=(instance([*POINTS, [5, 6]]),))
    write_dataset(old.with_samples([*old, new]), tmp_path / "out", "deeplabcut")

    table = pd.read_hdf(tmp_path / f"out/{TABLE}.h5")
    assert [name for *_, name in table.index] == ["img007.png", "img009.png", "img0012.png"]
    assert all((tmp_path / "out").joinpath(*parts).is_file() for parts in table.index)
    assert table.columns.equals(columns(["Ann"], old.scheme.points, ["x", "y"]))
    assert table.columns.names == ["scorer", "bodyparts", "coords"] and table.iloc[2, -1] == 6
    text = pd.read_csv(tmp_path / f"out/{TABLE}.csv", header=[0, 1, 2], index_col=[0, 1, 2])
    np.testing.assert_array_equal(text, table)
    config = yaml.safe_load((tmp_path / "out/config.yaml").read_text())
    assert (config["scorer"], list(config["video_sets"])) == ("Ann", ["videos/day 1.avi"])
    assert config["skeleton"] == yaml.safe_load(CONFIG)["skeleton"][:3]


@pytest.mark.parametrize("layout", ["csv", "fixed", "table"])
def test_predictions_keep_their_frames_individuals_and_doubtful_points(tmp_path, layout):
    scorer, coords = "DLC_Resnet50_reachshuffle1", ["x", "y", "likelihood"]
    rows = [[10, 20, 0.01, 30, 40, 1.02, -1, -1, -1, -1, -1, -1], [np.nan] * 6 + [5, 6, 0.5] + [np.nan] * 3]
    table = pd.DataFrame(
        rows, columns=columns([scorer], ["m1", "m2"], ["snout", "tail"], coords), dtype=float
    )
    table = table.join(
        pd.DataFrame([[7.0, 8.0, 0.9]] * 2, columns=columns([scorer], ["single"], ["cup"], coords))
    )
    path = tmp_path / f"clip1{scorer}_el.{'csv' if layout == 'csv' else 'h5'}"
    table.to_csv(path) if layout == "csv" else table.to_hdf(path, key="df_with_missing", format=layout)
    for name in ("clip.mp4", "clip1.mp4", f"clip1{scorer}_labeled.mp4"):
        (tmp_path / name).touch()

    first, second = data = read_dataset(path)
    assert points(data) == [[(10, 20), (30, 40)], [(5, 6), None]]
    assert (second.image.parent.name, second.fields["frame"], second.instances[0].id) == (
        "clip1.mp4",
        "1",
        "m2",
    )
    assert first.instances[0].confidence.tolist() == [0.01, 1] and first.fields["made_by"] == "model-labelled"
    assert points(read_dataset(path, Scheme("arena", ("cup",)))) == [[(7, 8)]] * 2

    write_dataset(data, tmp_path / "again.h5")
    again = pd.read_hdf(tmp_path / "again.h5").droplevel("scorer", axis=1)
    pd.testing.assert_frame_equal(again, table.droplevel("scorer", axis=1).replace({-1: np.nan, 1.02: 1}))


def track(video, *numbers):
    fits = [instance(id="0", score=0.5, likelihoods=np.array([0.9, 0.001, 0.5]))]
    return [frame_sample(Sample(video, tuple(fits), name=video.name), number) for number in numbers]


def test_a_track_is_a_row_for_every_frame_and_finds_its_video_again(tmp_path):
    one, other = (counting(tmp_path / name, 4) for name in ("one.mp4", "other.mp4"))
    write_dataset(dataset(*track(one, 1, 3)), path := tmp_path / "out/x.csv", "deeplabcut")
    table = pd.read_csv(path, header=[0, 1, 2], index_col=0).droplevel("scorer", axis=1)
    np.testing.assert_array_equal(table["left_eye", "likelihood"], [np.nan, 0.001, np.nan, 0.001])
    assert [each.image for each in read_dataset(path)] == [each.image for each in track(one, 1, 3)]

    both = dataset(*track(one, 0), *track(other, 2))
    with pytest.raises(LandfitError, match="holds one video, and not 2; name a folder"):
        write_dataset(both, tmp_path / "y.csv", "deeplabcut")
    write_dataset(both, tmp_path / "tracks", "deeplabcut")
    assert [each.image for each in read_dataset(tmp_path / "tracks/otherDLC_landloop.h5")] == [
        both.samples[1].image
    ]
    with pytest.raises(LandfitError, match="larger than 2 GB"):
        write_dataset(dataset(*track(one, 999_999_999)), tmp_path / "z.h5")


def test_a_table_is_given_a_video_only_if_it_can_be_no_other(tmp_path):
    text = "scorer,net,net\nbodyparts,a,a\ncoords,x,y\n0,10,20\n"
    data, said = read_files(tmp_path, {"walk.csv": text, "a.mp4": ""})
    assert data.samples[0].image.parent.name == "a.mp4" and "the only video" in said
    assert "not found" in read_files(tmp_path, {"bDLC_net.csv": text})[1]
    with pytest.raises(LandfitError, match="give it the video's name"):
        read_files(tmp_path, {"walk.csv": text, "b.mp4": ""})


names = st.text("abé =,'\"1", min_size=1, max_size=4).map(str.strip).filter(bool)
animals = st.tuples(st.sampled_from(["", "m1", "m2", "0"]), st.floats(4, 90), st.sets(st.integers(1, 2)))


@settings(max_examples=20)
@given(
    st.lists(st.lists(animals, min_size=1, max_size=3), min_size=1, max_size=3),
    st.lists(names, min_size=3, max_size=3, unique=True),
)
def test_any_animals_names_and_fields_come_back_from_a_project(images, bodyparts):
    def animal(id, shift, absent):
        shape = np.add(POINTS, shift).round(3)
        shape[list(absent)] = np.nan
        return instance(shape, id=id, score=round(shift / 100, 3), likelihoods=np.full(3, 0.25))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        samples = [
            sample(folder, f"{at}.png", *(animal(*each) for each in own), note=bodyparts[0])
            for at, own in enumerate(images)
        ]
        write_dataset(
            dataset(*samples, scheme=replace(SCHEME, points=tuple(bodyparts))), folder / "out", "deeplabcut"
        )
        binary = read_dataset(folder / "out")
        next(folder.glob("out/*/*/*.h5")).unlink()
        text = read_dataset(folder / "out")

    def described(sample):
        found = sorted((each.shape.tobytes(), each.score, each.confidence[0]) for each in sample.instances)
        return sample.fields, found

    for back in (binary, text):
        assert back.scheme.points == tuple(bodyparts) and edges(back.scheme) == edges(SCHEME)
        assert list(map(described, back)) == list(map(described, samples))


def test_a_bad_row_or_table_is_left_out_and_named(tmp_path):
    files = PROJECT | {
        f"{TABLE}.csv": PROJECT[f"{TABLE}.csv"]
        + "labeled-data,day 1,img1.png,1,2,x,4\nlabeled-data,day 1,img2.png,1\n",
        f"{TABLE}.h5": "damaged",
        "labeled-data/day 1/CollectedData_Abe.csv": HEADER,
        "labeled-data/day 2/CollectedData_Ann.csv": HEADER.replace("x,y\n", "x,z\n"),
    }
    data, said = read_files(tmp_path, files, ".")
    assert len(shapes(data)) == 1
    for part in (
        "line 6: 'x' is not",
        "line 7: the row has 4",
        "from their CSV",
        "other scorers",
        "coordinate 'z'",
    ):
        assert part in said


def test_hdf5_runs_no_code_and_unpacks_no_more_than_the_limit(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tmp_path / "a.h5"
    pd.DataFrame([[1.0, 2]], ["a.png"], columns(["A"], ["a"], ["x", "y"])).astype(float).to_hdf(
        path, key="df", format="table"
    )
    with h5py.File(path, "a") as file:
        file["df/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps(Trap(), 0))
    with pytest.raises(LandfitError, match="not plain text"):
        read_dataset(path)
    assert not (tmp_path / "ran").exists()
    with h5py.File(path, "a") as file:
        file.create_dataset("df/vast", (2**20, 2**20), "f8", chunks=(64, 64))
    with pytest.raises(LandfitError, match="larger than 2 GB"):
        read_dataset(path)


@pytest.mark.parametrize("name", ["config.yaml", f"{TABLE}.csv"])
def test_any_damage_gives_a_dataset_or_a_clear_error(tmp_path, name):
    read_files(tmp_path, PROJECT, ".")
    whole = PROJECT[name]

    @given(st.integers(0, len(whole)), st.integers(0, 12), st.text(',\n"[]{}:-1e9x&*', max_size=3))
    def check(at, length, junk):
        (tmp_path / name).write_text(whole[:at] + junk + whole[at + length :])
        with suppress(LandfitError):
            data = read_dataset(tmp_path, report=Report())
            assert all(each.shape.shape == (len(data.scheme), 2) for s in data for each in s.instances)

    check()
