import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sleap_io
from hypothesis import given, settings
from hypothesis import strategies as st

from landfit import LandfitError, Sample, read_dataset, write_dataset
from landfit.formats import Report
from landfit.formats.common.instances import frame_sample
from landfit.formats.common.point_names import edges
from landfit.images import load_image
from support.datasets import POINTS, SCHEME, dataset, instance, points, sample, shapes
from support.videos import counting, number_in


@pytest.fixture
def labels(tmp_path, monkeypatch):
    """Frame 3 has a person's instance, and frame 5 a prediction."""
    monkeypatch.setattr("landfit.formats.common.embedded.user_cache_path", lambda name: tmp_path / "cache")
    video = sleap_io.load_video(str(counting(tmp_path / "clip.mp4", 6)))
    skeleton = sleap_io.Skeleton(["head", "left", "right"], [("head", "left")], [("left", "right")])
    by_hand = sleap_io.Instance.from_numpy(np.array([[0.0, 0], [10, 20], [30, 40]]), skeleton)
    by_hand.points["visible"][2] = False
    predicted = sleap_io.PredictedInstance.from_numpy(
        np.array(POINTS), skeleton, np.array([0.1, 0.7, 1.2]), score=2.0, track=sleap_io.Track("male")
    )
    return sleap_io.Labels(
        [sleap_io.LabeledFrame(video, 3, [by_hand]), sleap_io.LabeledFrame(video, 5, [predicted])]
    )


def test_peoples_labels_are_read_and_predictions_only_where_there_are_none(tmp_path, labels):
    sleap_io.save_slp(labels, str(path := tmp_path / "a.slp"))
    (frame,) = data = read_dataset(path, report=(report := Report()))
    assert points(data) == [[(0, 0), (10, 20), None]] and "Predictions left out" in str(report)
    assert (edges(data.scheme), sorted(data.scheme.mirror_pairs[0])) == ([(0, 1)], [1, 2])
    assert number_in(load_image(frame.image, colour=True)) == 3

    sleap_io.save_slp(sleap_io.Labels(labels.labeled_frames[1:]), str(path))
    (frame,) = read_dataset(path)
    (fit,) = frame.instances
    assert (fit.id, fit.score, fit.confidence.tolist()) == ("male", pytest.approx(0.6), [0.1, 0.7, 1])
    assert fit.known.all() and frame.fields == {
        "video": "clip.mp4",
        "frame": "5",
        "made_by": "model-labelled",
    }


def test_a_package_needs_no_video_and_its_frames_go_with_any_export(tmp_path, labels):
    sleap_io.save_slp(labels, str(path := tmp_path / "a.pkg.slp"), embed="user", verbose=False)
    (tmp_path / "clip.mp4").unlink()
    (frame,) = data = read_dataset(path)
    assert (frame.name, frame.fields) == ("clip_000003.png", {"video": "clip.mp4", "frame": "3"})
    write_dataset(data, tmp_path / "out.csv")
    (back,) = read_dataset(tmp_path / "out.csv")
    assert back.image.parent.name == "out_images" and number_in(load_image(back.image, colour=True)) == 3


def test_sleap_opens_our_frames_stills_tracks_and_predictions(tmp_path):
    fit = instance(id="7", score=0.5, likelihoods=np.array([0.9, 0.01, 0.5]))
    frame = frame_sample(Sample(counting(tmp_path / "clip.mp4", 6), (fit,), {"subset": "a"}, "clip.mp4"), 4)
    data = dataset(frame, sample(tmp_path, "a.png"), sample(tmp_path, "b.png", person="ann"))
    write_dataset(data, path := tmp_path / "out/a.slp")

    theirs = sleap_io.load_slp(str(path))
    assert [each.image.shape[:2] for each in theirs] == [(96, 128), (100, 200), (100, 200)]
    assert number_in(theirs[0].image) == 4 and theirs[0][0].track.name == "7"
    np.testing.assert_array_equal(theirs[0][0].numpy(scores=True), np.c_[POINTS, fit.confidence])
    assert theirs[2].has_user_instances and theirs.skeleton.edge_inds == edges(SCHEME)
    back = read_dataset(path)
    assert [each.image for each in back] == [each.image for each in data]
    assert [each.fields for each in back] == [
        frame.fields | {"made_by": "model-labelled"},
        {},
        {"person": "ann"},
    ]


places = st.tuples(st.floats(-50, 300), st.floats(-50, 300)) | st.sampled_from([(0, 0), (np.nan, np.nan)])


@settings(max_examples=10)
@given(st.lists(st.tuples(places, places), min_size=1, max_size=3), st.text('aé/ "', min_size=1))
def test_any_points_come_back(pairs, name):
    with tempfile.TemporaryDirectory() as folder:
        one = sample(Path(folder), "a.png", *(instance([(9, 9), *pair]) for pair in pairs), note=name)
        data = dataset(one, scheme=replace(SCHEME, points=(name, "b", "c")))
        back = read_dataset(write_dataset(data, Path(folder, "a.slp")).path)
    np.testing.assert_array_equal(shapes(back), shapes(data))
    assert (back.scheme.points, back.samples[0].fields) == (data.scheme.points, one.fields)


def test_a_damaged_file_and_a_missing_extra_are_each_one_sentence(tmp_path, monkeypatch):
    path = write_dataset(dataset(sample(tmp_path)), tmp_path / "a.slp").path
    path.write_bytes(path.read_bytes()[:-999])
    with pytest.raises(LandfitError, match="it is damaged"):
        read_dataset(path)
    monkeypatch.setitem(sys.modules, "sleap_io", None)
    for attempt in (lambda: read_dataset(path), lambda: write_dataset(dataset(), tmp_path / "b.slp")):
        with pytest.raises(LandfitError, match=r"pip install 'landloop\[sleap\]'"):
            attempt()
