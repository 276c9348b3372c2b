"""Tracks as datasets: written, read back, merged and scored, also for two videos of one name."""

from dataclasses import replace

import numpy as np
import pytest

from landfit import LandfitError
from landfit.evaluation.fits import match_objects
from landfit.evaluation.objects import labelled_objects
from landfit.export import merge_parts
from landfit.formats import read_dataset, read_images, write_dataset
from landfit.formats.common.instances import frame_sample
from support.datasets import POINTS, dataset, instance, shapes
from support.videos import film, numbered


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`a/clip.mp4` and `b/clip.mp4`, which show different things."""
    folder = tmp_path_factory.mktemp("takes")
    for name, first in (("a", 0), ("b", 100)):
        (folder / name).mkdir()
        film(folder / name / "clip.mp4", map(numbered, range(first, first + 3)))
    return folder


def track(source, **details):
    """Two objects, Ann and Bo, in each frame. No two shapes are alike."""
    samples = []
    for video in read_images(source):
        for number in range(3):
            shift = number + 10 * (video.image.parent.name == "b")
            objects = (
                instance(np.floor_divide(POINTS, 4) + shift + 40 * at, id=id, **details)
                for at, id in enumerate(("Ann", "Bo"))
            )
            samples.append(replace(frame_sample(video, number), instances=tuple(objects)))
    return dataset(*samples)


def written(data, path, format=None):
    write_dataset(data, path, format)
    return read_dataset(path)


def ids(data):
    return [each.id for sample in data for each in sample.instances]


def test_merging_keeps_two_videos_of_one_name_apart_with_their_ids_and_confidences(folder):
    first, second = (track(folder / name, likelihoods=np.array([0.2, 0.5, 0.9])) for name in "ab")
    merged, report = merge_parts([first, second])
    assert np.array_equal(shapes(merged), np.vstack([shapes(first), shapes(second)])) and not report.disputes
    assert ids(merged) == ["Ann", "Bo"] * 6
    assert merged.samples[0].instances[0].confidence.tolist() == [0.2, 0.5, 0.9]


def test_a_frame_merges_with_its_extracted_copy_and_not_with_another_video_s(folder, tmp_path):
    copies = written(track(folder / "a"), tmp_path / "a.json")
    assert len(merge_parts([track(folder / "a"), copies])[0]) == 3
    assert len(merge_parts([track(folder / "b"), copies])[0]) == 6


def test_fits_on_one_video_are_not_scored_against_another_of_its_name(folder, tmp_path):
    fits, truth = track(folder / "a"), labelled_objects(track(folder / "b"))
    for given in (fits, written(fits, tmp_path / "a.json")):
        with pytest.raises(LandfitError, match="is not the same picture"):
            match_objects(truth, given, "The file")


def test_a_track_is_scored_against_frames_that_were_extracted_under_other_names(folder, tmp_path):
    both = track(folder)
    copies = written(both, tmp_path / "both.json")
    assert np.array_equal(match_objects(labelled_objects(both), copies, "").shapes, shapes(both))
    write_dataset(labels := track(folder / "a"), tmp_path / "project", "deeplabcut")
    (tmp_path / "project" / "index.csv").unlink()  # As DeepLabCut leaves a project.
    truth = labelled_objects(read_dataset(tmp_path / "project"))
    assert truth[0].name == "labeled-data/clip/img0000.png"
    assert np.array_equal(match_objects(truth, labels, "").shapes, shapes(labels))


def test_each_video_gets_a_folder_of_its_own_in_a_deeplabcut_project(folder, tmp_path):
    copies = written(track(folder), tmp_path / "both.json")
    own_copy = copies.samples[0]
    cases = {
        "frames": track(folder),
        "copies": copies,
        "mixed": dataset(own_copy, *track(folder).samples[1:]),
    }
    for name, data in cases.items():
        write_dataset(data, tmp_path / name, "deeplabcut")
        images = sorted(
            each.relative_to(each.parents[1]).as_posix() for each in (tmp_path / name).rglob("*.png")
        )
        assert images == [f"{video}/img000{at}.png" for video in ("clip-2", "clip") for at in range(3)]


def test_a_folder_of_deeplabcut_tracks_is_read_back_but_not_two_tables_of_one_video(folder, tmp_path):
    fits = track(folder, score=0.9)
    back = written(fits, tmp_path / "tracks", "deeplabcut")
    assert {each.image: shapes([each]).tolist() for each in back} == {
        each.image: shapes([each]).tolist() for each in fits
    }
    table = tmp_path / "tracks" / "clipDLC_landloop.csv"
    table.with_stem("clipDLC_landloop_filtered").write_bytes(table.read_bytes())
    with pytest.raises(LandfitError, match="name one of its files"):
        read_dataset(tmp_path / "tracks")


def test_tps_keeps_a_track_s_ids(folder, tmp_path):
    back = written(track(folder), tmp_path / "track.tps")
    assert ids(back) == ["Ann", "Bo"] * 6 and len(back) == 6
    assert "instance_id" not in back.samples[0].fields


def test_outputs_of_one_stem_share_their_frames_if_those_are_the_same(folder, tmp_path):
    write_dataset(track(folder / "a"), tmp_path / "track.tps")
    assert len(written(track(folder / "a"), tmp_path / "track.json")) == 3
    for name, overwrite in (("track.xml", False), ("track.xml", True), ("track.json", True)):
        with pytest.raises(LandfitError, match="belongs to another output"):
            write_dataset(track(folder / "b"), tmp_path / name, overwrite=overwrite)
    (tmp_path / "track.tps").unlink()
    write_dataset(track(folder / "b"), tmp_path / "track.json", overwrite=True)
