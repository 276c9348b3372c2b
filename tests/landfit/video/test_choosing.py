import cv2
import numpy as np

from landfit.video.choosing import candidates, most_varied, varied_frames
from landfit.video.reading import Video
from support.videos import counting, film


def test_each_scene_is_chosen_however_short_it_is(tmp_path):
    scenes = np.random.default_rng(0).integers(0, 255, (4, 6, 8, 3), np.uint8).repeat(16, 1).repeat(16, 2)
    order = [0] * 40 + [1] * 3 + [2] * 30 + [3] * 2
    video = Video(film(tmp_path / "a.mp4", scenes[order]))
    chosen = varied_frames(video, candidates(video, 4), 4)
    assert [order[number] for number in chosen] == [0, 1, 2, 3]
    assert {*chosen} < {*varied_frames(video, candidates(video, 6), 6)}


def test_a_rare_pose_is_chosen_wherever_the_animal_is():
    def picture(x, y, angle, axes):
        return cv2.ellipse(np.full((96, 128), 200, np.float32), (x, y), axes, angle, 0, 360, 0, -1)

    places = np.random.default_rng(0).integers((20, 20, 0), (108, 76, 180), (40, 3)).tolist()
    pictures = [picture(*place, (7, 7) if index < 5 else (14, 4)) for index, place in enumerate(places)]
    assert min(most_varied(pictures, 3)) < 5


def test_taken_frames_are_no_candidates_and_a_short_video_gives_all(tmp_path):
    video = Video(counting(tmp_path / "a.mp4", 6))
    assert varied_frames(video, candidates(video, 20, taken=[1, 4]), 20) == [0, 2, 3, 5]
    assert most_varied([np.zeros((96, 128), np.float32)] * 5, 2) == [0, 1]
