import numpy as np
import pytest

from landfit.images import load_image
from landfit.records import Box
from landfit.synthetic import draw_faces, draw_group
from landfit.synthetic.head import Head, HeadPose
from landfit.synthetic.people import invent_person


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return draw_faces(tmp_path_factory.mktemp("faces"), 24, people=8)


def test_the_same_seed_draws_the_same_faces(faces, tmp_path):
    again, other = (draw_faces(tmp_path, 1, seed=seed).samples[0] for seed in (0, 1))
    assert again.image.read_bytes() == faces.samples[0].image.read_bytes() != other.image.read_bytes()
    assert again.fields["person"] != other.fields["person"]


def test_faces_vary_and_lie_in_their_images_and_boxes(faces):
    values = {key: {each.fields[key] for each in faces} for key in faces.samples[0].fields}
    assert {key: len(each) for key, each in values.items()} == {
        "person": 8,
        "subset": 3,
        "expression": 6,
        "glasses": 2,
    }
    for sample in faces:
        (face,) = sample.instances
        assert 0 < face.shape.min() < face.shape.max() < 479
        np.testing.assert_allclose(face.box, Box.around(face.shape), atol=0.3 * face.box.width)


def test_the_points_lie_on_what_is_drawn(faces):
    """The upper lids are thin dark lines, so the image is darkest at their points and not beside them."""
    lids = [(load_image(each.image), each.instances[0].shape[[37, 38, 43, 44]]) for each in faces]

    def brightness(shift):
        return np.mean(
            [image[tuple(np.rint(points[:, ::-1] + (shift, 0)).astype(int).T)] for image, points in lids]
        )

    assert min(range(-4, 5), key=brightness) == 0


def test_a_turned_head_hides_its_far_cheek():
    person = invent_person(np.random.default_rng(0))
    frontal, turned = (Head(person.shape, 18, HeadPose(yaw, 0, 0, 1, 0, 0)).points for yaw in (0, 0.6))
    np.testing.assert_allclose(frontal, person.shape, atol=1e-3)
    assert turned[30, 0] - turned[0, 0] > 3 * (turned[16, 0] - turned[30, 0]) > 0


@pytest.mark.parametrize("count", [0, 3])
def test_groups_and_empty_backdrops(tmp_path, count):
    group = draw_group(tmp_path / "group.jpg", count)
    assert load_image(group.image).shape == (480, 480 * max(count, 1))
    assert [each.shape[:, 0].mean() // 480 for each in group.instances] == list(range(count))
