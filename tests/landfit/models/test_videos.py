import numpy as np

from landfit.fitting.tracking import MAX_AGE, Identities
from landfit.formats import read_images
from landfit.metrics import shape_error
from landfit.models import videos
from landfit.models.videos import doubtful_frames, fit_video
from landfit.records import Fit
from support.videos import film, stage


def shot(tmp_path, script):
    frames, truths = zip(*map(stage, script), strict=True)
    return read_images(film(tmp_path / "clip.mp4", frames))[0], truths


def errors(model, frames, truths):
    """Against the true shape with each fit's id."""
    return np.array(
        [
            shape_error(fit.shape, shapes[int(fit.id)], model.scheme)
            for frame, shapes in zip(frames, truths, strict=True)
            for fit in frame.instances
        ]
    )


def test_a_face_is_followed_lost_and_found_again(model, strangers, tmp_path):
    face = strangers.samples[0]
    walk = [
        [(face, (120 + 5 * t, 160 + 20 * np.sin(t / 6)), 20 * np.sin(t / 9), 1 + t / 200)] for t in range(45)
    ]
    still = [[(face, (500, 150), 0, 1)]] * 12
    video, truths = shot(tmp_path, [*walk, *[[]] * 13, *still, *[[]] * 3, *still, *walk[:9]])
    frames = list(fit_video(model, video, span=16, fork=True))
    assert [frame.fields["frame"] for frame in frames] == [str(number) for number in range(len(truths))]
    assert [len(frame.instances) for frame in frames] == list(map(len, truths))
    assert errors(model, frames, truths).max() < 6
    assert frames[0].fields == {"video": "clip.mp4", "subset": "clip.mp4", "frame": "0"}


def test_two_faces_keep_their_ids_as_they_change_sides(model, strangers, tmp_path):
    first, second = strangers.samples[:2]
    script = [
        [(first, (90 + 11 * t, 80), 0, 0.8), *[(second, (550 - 11 * t, 235), 0, 0.8)] * (t > 4)]
        for t in range(42)
    ]
    video, truths = shot(tmp_path, script)
    frames = list(fit_video(model, video, every_object=True))
    assert [len(frame.instances) for frame in frames] == list(map(len, truths))
    assert errors(model, frames, truths).max() < 8


def test_one_track_stays_on_its_face_when_a_clearer_one_comes(model, faces, strangers, tmp_path, monkeypatch):
    monkeypatch.setattr(videos, "SPANS_A_SEGMENT", 1)
    script = [
        [(strangers.samples[0], (110, 160), 12, 0.7), *[(faces.samples[0], (420, 160), 0, 1.5)] * (t > 2)]
        for t in range(26)
    ]
    video, truths = shot(tmp_path, script)
    frames = list(fit_video(model, video, span=8))
    assert model.fit(frames[8].image).shape[0, 0] > 250
    assert len(found := errors(model, frames, truths)) == 26 and found.max() < 8


def test_the_frames_to_label_are_those_in_doubt(model, strangers, tmp_path):
    clear, small = ([(strangers.samples[0], (300, 160), 0, zoom)] for zoom in (1.5, 0.5))
    video, _ = shot(tmp_path, [clear] * 6 + [small] * 4 + [[]] * 6)
    chosen = doubtful_frames(model, video, range(16), 2)
    assert sorted(chosen[:4]) == [6, 7, 8, 9] and len(chosen) == 6 and min(chosen[4:]) >= 10


def test_an_id_waits_for_its_object_and_is_never_given_to_another():
    def at(*places):
        return [Fit.from_shape([[x, 0], [x + 10, 10]]) for x in places]

    def ids(frame, *places):
        return {fit.shape[0, 0]: fit.id for fit in identities.assign(frame, at(*places))}

    identities = Identities()
    assert ids(0, 0, 100) == {0: "0", 100: "1"}
    assert ids(1, 98) == {98: "1"}
    assert ids(2, 500, 96) == {96: "1", 500: "2"}
    assert ids(3, 94) == {94: "1"} and ids(20, 30, 95) == {30: "0", 95: "1"}
    assert ids(21 + MAX_AGE, 30) == {30: "3"}
