import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from landfit import PointState, Scheme, load_scheme, read_dataset, write_dataset
from landfit.formats import Report
from landfit.formats.regions import Tags, to_regions
from landfit.schemes import restrict
from support.datasets import (
    HEIGHT,
    POINTS,
    SCHEME,
    WIDTH,
    blank_image,
    dataset,
    instance,
    points,
    read_files,
    sample,
    shapes,
)
from support.regions import box, point, tasks


def annotation(shift=0, verdict=None, **details):
    result = to_regions([instance(np.add(POINTS, shift))], SCHEME, (WIDTH, HEIGHT))
    result += [{"type": "choices", "from_name": "verdict", "value": {"choices": [verdict]}}] * bool(verdict)
    return {"result": result, **details}


def task(address, *annotations):
    return {"data": {"image": address, "landloop_note": "x"}, "annotations": annotations or [annotation()]}


def read(folder, *tasks, **options):
    (folder / "export.json").write_text(json.dumps(tasks))
    return read_dataset(folder / "export.json", **options)


def test_only_the_latest_standing_annotation_is_read(tmp_path):
    data = read(
        tmp_path,
        task("skipped.png", annotation(was_cancelled=True)),
        task("rejected.png", annotation(verdict="reject")),
        task("unusable.png", annotation(verdict="unusable")),
        {"data": {"image": "unreviewed.png"}, "predictions": [annotation(model_version="m1")]},
        task("twice.png", annotation(2, updated_at="2024-02-01"), annotation(1, updated_at="2024-01-01")),
    )
    assert [(each.name, each.fields) for each in data] == [("twice.png", {})]
    np.testing.assert_allclose(shapes(data), [np.add(POINTS, 2)])


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/19/0974c604-my_face_%C3%BC.png", "my_face_ü.png"),
        ("/data/local-files/?d=faces/a+b%2520.png", "faces/a+b%20.png"),
        ("http://localhost:8080/data/local-files/?d=%EC%96%BC%20c.png", "얼 c.png"),
        ("https://example.org/faces/c%202.png?size=1", "faces/c 2.png"),
        ("s3://bucket/faces/c3.png", "faces/c3.png"),
        ("/tasks/118/resolve/?fileuri=czM6Ly9icHJlL2MzLmpwZw==", "c3.jpg"),
        ("/tasks/118/presign/?fileuri=czM6Ly9icHJlL2MzLmpwZw==", "c3.jpg"),
    ],
)
def test_addresses_lead_to_files(tmp_path, address, name):
    image = blank_image(tmp_path / "images" / name.rpartition("/")[2])
    (found,) = read(tmp_path, task(address))
    assert (found.name, found.image) == (name, image)


@pytest.mark.parametrize("folder", ["upload/4", "media/upload/4", "images"])
def test_an_upload_is_found_under_its_stored_name(tmp_path, folder):
    image = blank_image(tmp_path / folder / "0a1b2c3d-a.png")
    (found,) = read(tmp_path, task("/data/upload/4/0a1b2c3d-a.png"))
    assert (found.name, found.image) == ("a.png", image)


def test_two_uploads_of_one_name_stay_apart(tmp_path):
    blank_image(tmp_path / "a.png")
    data = read(tmp_path, task("/data/upload/1/00000000-a.png"), task("/data/upload/1/11111111-a.png"))
    assert [each.image.name for each in data] == ["00000000-a.png", "11111111-a.png"]


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ([point("jaw", 5, 5), point("jaw", 9, 5), point("eye", 7, 9)], "2 points are labelled jaw"),
        ([box("A", 0, 0, 50, 50), point("eye", 5, 5), point("eye", 9, 5)], "two points labelled eye"),
        ([box("A", 0, 0, 50, 50), box("B", 1, 1, 50, 50), point("eye", 9, 5)], "eye lies in several boxes"),
        ([{**point("eye", 5, 5), "value": 7}], "'int' object"),
    ],
)
def test_an_ambiguous_task_is_named_and_left_out(tmp_path, result, cause):
    data, said = read_files(tmp_path, {"e.json": tasks([point("eye", 1, 2), point("jaw", 3, 4)], result)})
    assert (points(data), data.samples[0].instances[0].source) == ([[(1, 2), (3, 4)]], "e.json, task 1")
    assert "Records left out: 1.\n    e.json, task 2: " in said and cause in said


def test_points_of_one_label_are_a_shape_in_click_order(tmp_path):
    corners = [(90, 12), (10, 10), (88, 80)]
    clicks = [point("corner", *each) for each in corners]
    two = [box("A", 0, 0, 99, 99), box("B", 100, 0, 99, 99)]
    two += [point("corner", x + shift, y) for x, y in corners for shift in (100, 0)]
    data, said = read_files(tmp_path, {"e.json": tasks(clicks, clicks[:2], two)})
    assert points(data) == [corners, corners, [(x + 100, y) for x, y in corners]]
    assert "task 2: it has 2 points, and not 3" in said
    apart, _ = read_files(tmp_path, {"e.json": tasks(clicks)}, scheme=Scheme.named(["corner"]))
    assert points(apart) == [[each] for each in corners]


def test_boxes_give_classes_and_no_ids(tmp_path):
    result = [box("xY1", 0, 0, 50, 50, "cat"), box("zQ2", 60, 0, 50, 50, "dog")]
    data, _ = read_files(tmp_path, {"e.json": tasks([*result, point("eye", 70, 5), point("eye", 9, 5)])})
    assert [(each.fields["object_class"], each.instances[0].id) for each in data] == [
        ("cat", ""),
        ("dog", ""),
    ]
    assert points(data) == [[(9, 5)], [(70, 5)]]


def test_a_point_with_no_position_is_absent_and_counted(tmp_path):
    nowhere = {**point("tail", 0, 0), "value": {"keypointlabels": ["tail"]}}
    export = tasks([point("head", 10, 20), point("tail", 30, 40)], [point("head", 11, 21), nowhere])
    data, said = read_files(tmp_path, {"e.json": export})
    assert points(data) == [[(10, 20), (30, 40)], [(11, 21), None]]
    assert "Points with no position, read as absent: 1 (e.json, task 2)" in said


def test_labels_may_be_a_tag_of_their_own(tmp_path):
    result = []
    for name, x in (("head", 10), ("tail", 30)):
        region = point(name, x, 20)
        place = {axis: region["value"][axis] for axis in "xy"}
        result += [{**region, "type": "keypoint", "value": place}]
        result += [{**region, "type": "labels", "value": {**place, "labels": [name]}}]
    data, _ = read_files(tmp_path, {"e.json": tasks(result)})
    assert (data.scheme.points, points(data)) == (("head", "tail"), [[(10, 20), (30, 20)]])


def test_json_min_is_read(tmp_path):
    def row(id, x, **more):
        regions = [point("head", x, 20), point("tail", 30, 40)]
        values = [{**each["value"], "original_width": WIDTH, "original_height": HEIGHT} for each in regions]
        return {"img": f"/data/upload/2/0a1b2c3d-{id}.png", "id": id, "kp": values, "annotator": 1, **more}

    rows = [row(1, 90), row(1, 10, site="x"), row(2, 10, verdict="reject"), {"img": "3.png", "id": 3}]
    data, said = read_files(tmp_path, {"e.json": rows, "1.png": None})
    assert points(data) == [[(10, 20), (30, 40)]]
    assert (data.samples[0].image, data.samples[0].fields) == (tmp_path / "1.png", {"site": "x"})
    assert "rejected or unusable: 1 (e.json, task 2)" in said and "no annotation: 1 (e.json, task 3)" in said


@pytest.mark.parametrize("second", [annotation(30), annotation(verdict="unusable")])
def test_annotations_that_disagree_are_left_out(tmp_path, second):
    disputed = task("b.png", annotation(completed_by=1), {**second, "completed_by": 2})
    settled = task("c.png", annotation(ground_truth=True), second)
    data, said = read_files(tmp_path, {"e.json": [disputed, settled]})
    assert ([each.name for each in data], shapes(data).round(4).tolist()) == (["c.png"], [POINTS])
    assert "Records left out: 1.\n    e.json, task 1: " in said


def test_percentages_follow_a_larger_copy_of_the_image(tmp_path):
    Image.new("L", (2 * WIDTH, 2 * HEIGHT)).save(tmp_path / "a.png")
    assert points(read_files(tmp_path, {"e.json": tasks([point("eye", 10, 20)])})[0]) == [[(20.5, 40.5)]]


def test_a_large_export_is_never_in_memory_whole(tmp_path):
    padded = {**annotation(), "history": ["x" * 100] * 400}
    (tmp_path / "e.json").write_text(json.dumps([task(f"{n}.png", padded) for n in range(1500)]))
    tracemalloc.start()
    data = read_dataset(tmp_path / "e.json", report=Report())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(data) == 1500
    assert peak < (tmp_path / "e.json").stat().st_size / 2


@pytest.mark.parametrize("vectors", [False, True])
def test_a_project_of_one_part_leaves_the_rest_unlabelled(tmp_path, vectors):
    eyes = restrict(load_scheme("face68"), ["eyes"])
    result = to_regions(
        [instance([[x, x] for x in range(12)])], eyes, (WIDTH, HEIGHT), tags=Tags(vectors=vectors)
    )
    ((found,),) = [
        each.instances for each in read(tmp_path, task("a.png", {"result": result}), scheme="face68")
    ]
    assert np.flatnonzero(found.states != PointState.UNLABELLED).tolist() == list(range(36, 48))


def test_unreviewed_fits_are_written_as_predictions(tmp_path):
    data = dataset(sample(tmp_path, "a.png", instance(score=0.5)), sample(tmp_path, "b.png"))
    fit, label = json.loads(write_dataset(data, tmp_path / "out.json", "label-studio").path.read_text())
    assert (set(fit) & set(label), fit["predictions"][0]["score"]) == ({"data"}, 0.5)
    assert label["data"] == {"image": "/data/local-files/?d=b.png"}


def test_a_recorded_annotation_is_read(shared, tmp_path):
    event = json.loads(
        (shared / "label-studio/payloads/webhook_annotation_created_corrected.json").read_text()
    )
    event = event.get("body", event)
    (found,) = data = read(tmp_path, {**event["task"], "annotations": [event["annotation"]]})
    first = event["annotation"]["result"][0]
    assert data.scheme.points[0] == "jaw_00"
    assert found.instances[0].shape[0, 0] == pytest.approx(first["value"]["x"] * 8 - 0.5)  # 800 pixels wide


def test_a_correction_from_the_editor_stands_in_place_of_what_it_overrules(tmp_path):
    first, second = annotation(id=4, completed_by=1), annotation(20, id=5, completed_by=2)
    for region in second["result"]:
        region["meta"] = {"overrules": "3 4"}
    both, alone = (read(tmp_path, task("a.png", *each)) for each in ((first, second), (second,)))
    np.testing.assert_array_equal(*(each.samples[0].instances[0].shape for each in (both, alone)))
