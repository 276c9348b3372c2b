import base64
import json

import pytest

from landfit import Box, LandfitError, Scheme, read_dataset, write_dataset
from landfit.export import export_dataset
from support.datasets import blank_image, dataset, points, read_files, sample


def shape(label, *places, kind="point", **more):
    return {"label": label, "points": places, "shape_type": kind, "group_id": None, **more}


def document(*shapes, image="a.png", **more):
    return {"version": "5.4.1", "shapes": shapes, "imagePath": image, "imageData": None, **more}


def test_points_find_their_box_whichever_corner_it_was_drawn_from(tmp_path):
    boxes = [
        shape("dial", *corners, kind="rectangle") for corners in [([90, 80], [5, 5]), ([100, 5], [190, 80])]
    ]
    marks = [
        shape("hub", [140, 30]),
        shape("hub", [40, 30], flags={"occluded": True}),
        shape("tip", [70, 10]),
    ]
    files = {"a.json": document(*boxes, *marks, shape("glare", [1, 1], [5, 5], kind="circle")), "a.png": None}
    data, said = read_files(tmp_path, files)
    assert points(data) == [[(40, 30), (70, 10)], [(140, 30), None]] and "(circle glare)" in said
    first = data.samples[0].instances[0]
    assert (first.box, first.states.tolist()) == (Box(5, 5, 85, 75), [2, 3])


def test_x_anylabeling_has_four_corners_scores_and_difficult_points(tmp_path):
    marks = [
        shape("cat", [5, 5], [90, 5], [90, 80], [5, 80], kind="rectangle", group_id=0, score=0.8),
        shape("nose", [150, 30], group_id=0, score=0.1, difficult=True, kie_linking=[]),
        shape("ear", [20, 30], group_id=0, score=None, difficult=False),
    ]
    data, _ = read_files(tmp_path, {"a.json": document(*marks), "a.png": None})
    (cat,) = data.samples[0].instances
    assert (cat.box, cat.score, cat.confidence[0], cat.states.tolist()) == (
        Box(5, 5, 85, 75),
        0.8,
        0.1,
        [2, 3],
    )


def test_a_folder_is_one_dataset_and_a_bad_file_spoils_only_itself(tmp_path):
    files = {
        "train/a.json": document(shape("1", [9, 9]), shape("0", [5, 5]), image="..\\photos\\a.png"),
        "train/b.json": document(shape("1", [7, 7]), image="C:\\old\\name.png", flags={"blurred": True}),
        "train/c.json": '{"shapes": [',
        "photos/a.png": None,
        "train/b.png": None,
    }
    data, said = read_files(tmp_path, files, ".")
    assert points(data) == [[(5, 5), (9, 9)], [None, (7, 7)]] and "train/c.json" in said
    assert [each.image for each in data] == [tmp_path / "photos/a.png", tmp_path / "train/b.png"]
    assert data.samples[1].fields == {"split": "train", "blurred": "true"}


def test_lines_are_points_if_nothing_else_is_or_if_the_scheme_names_them(tmp_path):
    jaw = shape("jaw", [10, 10], [20, 30], kind="linestrip")
    assert points(read_files(tmp_path, {"a.json": document(jaw)})[0]) == [[(10, 10), (20, 30)]]
    files = {"a.json": document(jaw, shape("nose", [15, 5]))}
    assert points(read_files(tmp_path, files)[0]) == [[(15, 5)]]
    data, _ = read_files(tmp_path, files, scheme=Scheme("face", ("nose", "jaw_0", "jaw_1")))
    assert points(data) == [[(15, 5), (10, 10), (20, 30)]]


def test_the_image_inside_a_file_serves_when_there_is_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("landfit.formats.common.embedded.user_cache_path", lambda name: tmp_path / "cache")
    inside = base64.b64encode(blank_image(tmp_path / "other.png").read_bytes()).decode()
    data, _ = read_files(tmp_path, {"a.json": document(shape("hub", [40, 30]), imageData=inside)})
    assert data.samples[0].image.is_file() and data.samples[0].name == "a.png"
    blank_image(tmp_path / "a.png")
    assert read_dataset(tmp_path / "a.json").samples[0].image == tmp_path / "a.png"


@pytest.mark.parametrize("images", [None, "copy"])
def test_each_written_path_leads_from_its_own_file_to_its_image(tmp_path, images):
    data = dataset(sample(tmp_path / "in", "a.png"), sample(tmp_path / "in", "deep/a.png"))
    export_dataset(data, tmp_path / "out", "labelme", images=images)
    write_dataset(dataset(data.samples[1]), tmp_path / "one.json", "labelme")
    files = [*tmp_path.glob("out/**/a.json"), tmp_path / "one.json"]
    assert len(files) == 3
    assert all((each.parent / json.loads(each.read_text())["imagePath"]).is_file() for each in files)
    with pytest.raises(LandfitError, match="can hold one image, not 2"):
        write_dataset(data, tmp_path / "two.json", "labelme")


def test_more_loose_shapes_than_can_be_grouped_are_refused(tmp_path):
    with pytest.raises(LandfitError, match="more than 2,500"):
        read_files(tmp_path, {"a.json": document(*(shape("p", [at, 5]) for at in range(2501)))})
