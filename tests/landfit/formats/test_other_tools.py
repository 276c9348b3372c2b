"""Files as other tools write them, and ours as other tools read them."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import dlib
import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from landfit import Box, LandfitError, PointState, Scheme, load_image, read_dataset, write_dataset
from landfit.export import export_dataset
from support.datasets import (
    HEIGHT,
    POINTS,
    WIDTH,
    blank_image,
    dataset,
    instance,
    points,
    read_files,
    sample,
    save_turned,
    shapes,
)


def read(folder, name, text, **options):
    blank_image(folder / "a.png")
    (folder / name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return read_dataset(folder / name, **options)


@pytest.mark.parametrize(
    ("name", "images", "points", "second_point", "states"),
    [
        ("coco-300w", 2, 68, (285.21, 470.547), {3}),
        ("coco-animalpose", 2, 20, (85, 102), {1, 3}),
        ("coco-cofw", 2, 29, (131.5252, 115.9713), {2, 3}),
        ("cvat", 2, 4, (2, 2), {1, 3}),
        ("dlib", 4, 68, (201, 110), {3}),
        ("pts", 3, 68, (115.1648, 244.7214), {3}),
        ("tem", 2, 189, (778, 624), {3}),
        ("tps", 2, 12, (100, 480 - 179), {3}),
        ("yolo", 1, 3, (4, 3.5), {3}),
    ],
)
def test_real_files_are_recognised_and_read(shared, name, images, points, second_point, states):
    data = read_dataset(shared / "samples" / name)
    first = data.samples[0].instances[0]
    assert (len(data), len(data.scheme), set(first.states)) == (images, points, states)
    assert first.shape[1] == pytest.approx(second_point, abs=1e-4)
    assert all(each.image.is_file() for each in data)


def test_pycocotools_reads_our_coco(tmp_path):
    shape = instance([POINTS[0], POINTS[1], [np.nan] * 2], occluded=[1])
    coco = COCO(write_dataset(dataset(sample(tmp_path, "a.png", shape)), tmp_path / "out.json").path)
    (annotation,), (category,), (image,) = coco.anns.values(), coco.cats.values(), coco.imgs.values()
    assert annotation["keypoints"] == [20.25, 30.5, 2, 120.75, 31, 1, 0, 0, 0]
    assert (annotation["num_keypoints"], annotation["bbox"]) == (2, [20.25, 29.75, 100.5, 2])
    assert category["keypoints"] == ["right_eye", "left_eye", "tail"]
    assert category["skeleton"] == [[1, 2], [2, 3], [3, 1]]
    assert (image["file_name"], image["width"], image["height"]) == ("a.png", WIDTH, HEIGHT)


@pytest.mark.parametrize("places", [[[5, 5]], [[5, 5], [50, 5]]])
def test_a_coco_box_always_has_an_area(tmp_path, places):
    data = dataset(sample(tmp_path, "a.png", instance(places)), scheme=Scheme.numbered(len(places)))
    (annotation,) = COCO(write_dataset(data, tmp_path / "out.json").path).anns.values()
    assert (annotation["bbox"], annotation["area"]) == (
        ([5, 4, 45, 2], 90) if places[1:] else ([4, 4, 2, 2], 4)
    )


def coco(annotations, categories, **image):
    return {
        "images": [{"id": 1, "file_name": "a.png", **image}],
        "annotations": [{"image_id": 1, "category_id": id, "keypoints": each} for id, each in annotations],
        "categories": [{"id": id, "name": f"c{id}", "keypoints": names} for id, names in categories.items()],
    }


def test_coco_categories_with_other_points_need_a_scheme(tmp_path):
    document = coco([(1, [1, 2, 2]), (2, [3, 4, 2])], {1: ["nose"], 2: ["wheel"]})
    with pytest.raises(LandfitError, match="have different points"):
        read(tmp_path, "in.json", document)
    assert shapes(read(tmp_path, "in.json", document, scheme=Scheme("car", ("wheel",)))).tolist() == [
        [[3, 4]]
    ]


def test_classes_with_the_same_points_go_from_coco_to_yolo(tmp_path):
    data = read(tmp_path, "in.json", coco([(1, [1, 2, 2]), (2, [3, 4, 2])], {1: ["nose"], 2: ["nose"]}))
    back = read_dataset(write_dataset(data, tmp_path / "out", "yolo").path)
    assert [each.fields["object_class"] for each in back] == ["c1", "c2"]


def test_coco_in_its_usual_folders_with_numbers_as_text(tmp_path):
    image = blank_image(tmp_path / "val2017/a.png")
    document = coco([(1, ["1.5", "2", "2", "3", "4", "1"])], {1: []})
    document["annotations"][0]["iscrowd"] = "0"
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/keypoints_val2017.json").write_text(json.dumps(document))
    (found,) = read_dataset(tmp_path)
    assert (found.image, found.instances[0].states.tolist()) == (image, [3, 2])


def test_coco_as_roboflow_lays_it_out(tmp_path):
    files = {f"{split}/a.png": None for split in ("train", "valid")}
    files["train/_annotations.coco.json"] = coco([(1, [10, 20, 2])], {0: [], 1: ["head"]})
    files["valid/_annotations.coco.json"] = coco([(1, [11, 21, 2])], {0: [], 1: ["head"]})
    data, _ = read_files(tmp_path, files, ".")
    assert [(each.image.parent.name, each.fields["split"]) for each in data] == [
        ("train", "train"),
        ("valid", "val"),
    ]
    assert points(data) == [[(10, 20)], [(11, 21)]]


def test_points_follow_a_resized_image_unless_its_stated_size_is_wrong(tmp_path):
    def placed(x, **size):
        return read_files(tmp_path, {"in.json": coco([(1, [x, 20, 2])], {1: []}, **size), "a.png": None})

    data, said = placed(10, width=WIDTH / 2, height=HEIGHT / 2)
    assert (points(data), "scaled to a resized copy" in said) == ([[(20.5, 40.5)]], True)
    assert points(placed(150, width=WIDTH / 2, height=HEIGHT / 2)[0]) == [[(150, 20)]]
    with pytest.raises(LandfitError, match="is 200 x 100, but was annotated at 64 x 64"):
        placed(10, width=64, height=64)


def test_a_scale_follows_a_resized_image(tmp_path):
    labels = coco([(1, [10, 20, 2])], {1: []}, width=WIDTH * 2, height=HEIGHT * 2, fields={"scale": "0.1"})
    data, _ = read_files(tmp_path, {"in.json": labels, "a.png": None})
    assert data.samples[0].fields["scale"] == "0.2"


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_points_from_a_tool_that_ignored_exif_are_turned(tmp_path, orientation):
    stored = np.zeros((20, 30), np.uint8)
    stored[4, 7] = 255
    path = save_turned(tmp_path / "b.png", stored, orientation)
    data = read(tmp_path, "in.json", coco([(1, [7, 4, 2])], {1: []}, file_name="b.png", width=30, height=20))
    x, y = shapes(data)[0, 0].astype(int)
    assert load_image(path)[y, x] == 255


def test_dlib_reads_194_points_in_our_order(tmp_path):
    places = [[x, x % 50] for x in range(194)]
    data = dataset(
        sample(tmp_path, "é b.png", instance(places), made_by="accepted"), scheme=Scheme.numbered(194)
    )
    path = write_dataset(data, tmp_path / "out.xml").path
    (image,) = dlib.image_dataset_metadata.load_image_dataset_metadata(str(path)).images
    assert image.filename == "é b.png"
    assert [[point.x, point.y] for _, point in sorted(image.boxes[0].parts.items())] == places


def test_dlib_parts_without_padding_go_in_numeric_order(tmp_path):
    parts = "".join(f"<part name='{n}' x='{n}' y='7'/>" for n in sorted(map(str, range(12))) if n != "5")
    boxes = "".join(f"<box top='0' left='0' width='9' height='9' ignore='{n}'>{parts}</box>" for n in (0, 1))
    text = f"<dataset><images><image file='a.png'>{boxes}</image></images></dataset>"
    np.testing.assert_array_equal(
        shapes(read(tmp_path, "in.xml", text))[:, :, 0], [[*range(5), np.nan, *range(6, 12)]]
    )


@pytest.mark.parametrize("numbers", [(36, 39, 42, 45), (0, 8, 16)])
def test_dlib_parts_pick_a_schemes_points_by_number(tmp_path, numbers):
    parts = "".join(f"<part name='{n:02}' x='{n}' y='30'/>" for n in numbers)
    box = f"<box top='5' left='5' width='80' height='80'>{parts}</box>"
    data = read(
        tmp_path,
        "t.xml",
        f"<dataset><images><image file='a.png'>{box}</image></images></dataset>",
        scheme="face68",
    )
    assert points(data) == [[(n, 30) if n in numbers else None for n in range(68)]]
    assert set(data.samples[0].instances[0].states) == {PointState.UNLABELLED, PointState.VISIBLE}


def test_dlib_finds_an_image_whose_name_xml_must_escape(tmp_path):
    path = write_dataset(dataset(sample(tmp_path, "R&D.png")), tmp_path / "out.xml").path
    (image,) = dlib.image_dataset_metadata.load_image_dataset_metadata(str(path)).images
    assert (tmp_path / image.filename).read_bytes() == (tmp_path / "R&D.png").read_bytes()
    assert read_dataset(path).samples[0].name == "R&D.png"


@pytest.mark.parametrize("root", ["dataset", "annotations"])
def test_xml_entities_are_not_expanded(tmp_path, root):
    with pytest.raises(LandfitError, match="entities"):
        read(tmp_path, "in.xml", f'<!DOCTYPE d [<!ENTITY a "aaaa">]><{root}>&a;</{root}>')


def test_cvat_declares_all_that_its_skeletons_use(tmp_path):
    data = dataset(sample(tmp_path, "a.png", instance(occluded=[0], unlabelled=[2]), made_by="accepted"))
    root = ElementTree.parse(write_dataset(data, tmp_path / "out.xml", "cvat").path)
    flags = [(each.get("label"), each.get("occluded"), each.get("outside")) for each in root.iter("points")]
    assert flags == [("right_eye", "1", "0"), ("left_eye", "0", "0"), ("tail", "0", "1")]
    assert [each.text for each in root.iterfind(".//label[parent='bug']/name")] == [
        name for name, *_ in flags
    ]
    assert root.findtext(".//attributes/attribute/name") == "made_by"
    assert root.findtext(".//svg").count("<circle") == 3


def test_cvat_lists_of_bare_points_are_shapes(tmp_path):
    text = '<annotations><image name="a.png"><points label="face" points="1,2;3.5,4"/></image></annotations>'
    assert shapes(read(tmp_path, "in.xml", text)).tolist() == [[[1, 2], [3.5, 4]]]


def cvat(*images):
    """The text of a file whose images are each given as their attributes and their shapes."""
    body = (f"<image {attributes}>{''.join(shapes)}</image>" for attributes, *shapes in images)
    return f"<annotations>{''.join(body)}</annotations>"


def spots(label, places, more=""):
    return f'<points label="{label}" points="{places}" {more}/>'


def test_cvat_labels_of_skeletons_are_classes(tmp_path):
    cat, dog = (
        f'<skeleton label="{name}">{spots(1, f"{x},20")}{spots(2, f"{x},40")}</skeleton>'
        for name, x in (("cat", 10), ("dog", 50))
    )
    data = read(tmp_path, "in.xml", cvat(('name="a.png"', cat, dog)))
    assert [each.fields for each in data] == [{"object_class": "cat"}, {"object_class": "dog"}]
    assert points(data) == [[(10, 20), (10, 40)], [(50, 20), (50, 40)]]
    root = ElementTree.parse(write_dataset(data, tmp_path / "out.xml", "cvat").path)
    assert [each.text for each in root.iterfind(".//label[type='skeleton']/name")] == ["cat", "dog"]


def test_cvat_labels_of_single_points_are_their_names(tmp_path):
    bird = '<box label="bird" xtl="{}" ytl="0" xbr="{}" ybr="90"/>'.format
    text = cvat(
        ('name="a.png"', spots("beak", "10,20"), spots("tail", "80,60")),
        ('name="b.png"', spots("tail", "81,61", 'occluded="1"'), spots("beak", "11,21"), '<tag label="x"/>'),
        ('name="c.png"', spots("beak", "5,5"), spots("beak", "55,5"), bird(50, 99), bird(0, 40)),
        (
            'name="d.png"',
            *(spots(n, f"{g},{len(n)}", f'group_id="{g}"') for n in ("beak", "tail") for g in (7, 8)),
        ),
        ('name="e.png"', spots("beak", "5,5"), spots("beak", "55,5"), spots("tail", "30,5")),
    )
    data, said = read_files(tmp_path, {"in.xml": text})
    assert data.scheme.points == ("beak", "tail")
    assert points(data) == [
        *([(10, 20), (80, 60)], [(11, 21), (81, 61)]),
        *([(55, 5), None], [(5, 5), None]),
        *([(7, 4), (7, 4)], [(8, 4), (8, 4)]),
    ]
    assert data.samples[1].instances[0].states.tolist() == [PointState.VISIBLE, PointState.OCCLUDED]
    assert "image e.png: 2 points are labelled beak" in said and "other kinds left out: 1 (tag x)" in said


def test_cvat_subsets_have_their_own_images(tmp_path):
    text = cvat(
        *((f'name="a.png" subset="{name}"', spots("leaf", "10,20;30,40")) for name in ("Train", "Test"))
    )
    data, _ = read_files(
        tmp_path, {"annotations.xml": text, "images/Train/a.png": None, "images/Test/a.png": None}, "."
    )
    assert [(each.image, each.fields["split"]) for each in data] == [
        (tmp_path / "images/Train/a.png", "train"),
        (tmp_path / "images/Test/a.png", "test"),
    ]


@pytest.mark.parametrize(("out", "images"), [("far/out.xml", None), ("out.xml", "copy"), ("out", "copy")])
def test_cvat_names_and_order_are_those_of_a_task_of_the_same_photos(tmp_path, out, images):
    names = ["b.png", "x/a.png", "a9.png", "a10.png"]
    data = dataset(*(replace(sample(tmp_path / "photos", name), name=f"photos/{name}") for name in names))
    path = export_dataset(data, tmp_path / out, "cvat", images=images).path
    root = ElementTree.parse(path / "labels.xml" if path.is_dir() else path)
    assert [(int(each.get("id")), each.get("name")) for each in root.iter("image")] == list(
        enumerate(sorted(names))
    )
    assert all(each.image.is_file() for each in read_dataset(path))


POSE = "kpt_shape: [2, 3]\nnames: [beetle]\npath: .\n"
LINE = "0 0.5 0.5 0.8 0.8 0.0525 0.205 2 0.1525 0.405 2"


@pytest.mark.parametrize(
    ("config", "listed", "split"),
    [
        ("train: list.txt", "data/images/x/a.png", {"split": "train"}),
        ("Train: list.txt", "images/x/a.png", {"split": "train"}),
        ("Validation: list.txt", "./images/x/a.png", {"split": "val"}),
        ("default: list.txt", "C:\\sets\\images\\x\\a.png", {}),
    ],
)
def test_yolo_as_cvat_lays_it_out(tmp_path, config, listed, split):
    files = {"data.yaml": POSE + config, "list.txt": listed, "images/x/a.png": None, "labels/x/a.txt": LINE}
    data, _ = read_files(tmp_path, files, ".")
    assert (points(data), data.samples[0].fields) == ([[(10, 20), (30, 40)]], split)
    assert (data.samples[0].name, data.samples[0].instances[0].source) == (
        "images/x/a.png",
        "labels/x/a.txt:1",
    )


@pytest.mark.parametrize("unsure", ["0 0 0.03", "0.5 0.5 0.2"])
def test_a_yolo_prediction_has_confidences_and_a_score(tmp_path, unsure):
    line = f"0 0.5 0.5 0.8 0.8 0.0525 0.205 0.97 {unsure} 0.8"
    data, said = read_files(
        tmp_path, {"data.yaml": POSE + "train: images", "images/a.png": None, "labels/a.txt": line}
    )
    assert (points(data), data.samples[0].instances[0].score) == ([[(10, 20), None]], 0.8)
    assert "read as absent: 1 (labels/a.txt:1)" in said


def test_yolo_labels_without_their_image_are_named(tmp_path):
    files = {"data.yaml": POSE + "train: images/train", "images/train/a.png": None, "elsewhere/b.png": None}
    files |= {f"labels/{name}.txt": LINE for name in ("train/a", "train/b", "old/c")}
    data, said = read_files(tmp_path, files)
    assert len(data) == 1
    assert (
        "labels/train/b.txt, line 1: its image" in said
        and "no split lists, left out: 1 (labels/old/c" in said
    )
    (found,), _ = read_files(tmp_path, files, image_folder=tmp_path / "elsewhere")
    assert found.image == tmp_path / "elsewhere/b.png"


def test_yolo_never_trains_or_validates_on_the_wrong_images(tmp_path):
    def config(name, *samples):
        write_dataset(dataset(*samples), tmp_path / name, "yolo")
        return yaml.safe_load((tmp_path / name / "data.yaml").read_text())

    unsplit = config("unsplit", *(sample(tmp_path, f"{n}.png") for n in range(40)))
    assert (unsplit["train"], unsplit["val"]) == ("images/train", "images/val")
    assert [(Path(s.name).stem, s.fields) for s in read_dataset(tmp_path / "unsplit")] == [
        (str(n), {}) for n in range(40)
    ]
    assert config("tested", sample(tmp_path, split="test"))["train"] is None


def test_our_yolo_passes_the_checks_of_ultralytics(tmp_path):
    outside = instance([[WIDTH - 0.42, 10], [49.5, 24.5], [10, 10]], occluded=[2], box=Box(-9, -9, 300, 90))
    data = dataset(sample(tmp_path, "images/x/images/é.png", outside), sample(tmp_path, "b.png", split="val"))
    folder = write_dataset(data, tmp_path / "out", "yolo").path
    config = yaml.safe_load((folder / "data.yaml").read_text())
    assert (config["kpt_shape"], config["flip_idx"], config["names"]) == ([3, 3], [1, 0, 2], {0: "bug"})
    assert "path" not in config

    rows = {}
    for split in ("train", "val"):
        (image,) = (folder / config[split]).rglob("*.png")
        rows[split] = np.loadtxt(Path("/labels/".join(str(image).rsplit("/images/", 1))).with_suffix(".txt"))
        coordinates = np.r_[rows[split][1:5], rows[split][5::3], rows[split][6::3]]
        assert len(rows[split]) == 5 + 3 * 3
        assert 0 <= coordinates.min() <= coordinates.max() <= 1
    assert rows["train"][5:].tolist() == [0, 0, 0, 0.25, 0.25, 2, 0.0525, 0.105, 1]


def test_yolo_has_no_flip_idx_without_mirror_pairs(tmp_path):
    write_dataset(dataset(sample(tmp_path), scheme=Scheme.numbered(3)), tmp_path / "out/data.yaml")
    assert "flip_idx" not in (tmp_path / "out/data.yaml").read_text()


def test_images_that_ultralytics_passes_over_become_png(tmp_path):
    write_dataset(dataset(sample(tmp_path, "a.pgm")), tmp_path / "out", "yolo")
    assert (tmp_path / "out/images/train/a.png").read_bytes().startswith(b"\x89PNG")
    assert read_dataset(tmp_path / "out").samples[0].name == "a.pgm"


def test_yolo_as_roboflow_lays_it_out(tmp_path):
    blank_image(tmp_path / "valid/images/b.png")
    (tmp_path / "valid/labels").mkdir()
    (tmp_path / "valid/labels/b.txt").write_text("0 0.5 0.5 1 1 0.25 0.5 -1 -1\n")
    data = read(tmp_path, "data.yaml", "val: ../valid/images\nkpt_shape: [2, 2]\nnames: [a]")
    np.testing.assert_array_equal(shapes(data), [[[49.5, 49.5], [np.nan, np.nan]]])
    assert data.samples[0].fields == {"split": "val"}


def test_pts_counts_from_one_unless_told(tmp_path):
    text = "version: 1\nn_points: 2\n{\n1 1\n11,5 21\n}"
    assert shapes(read(tmp_path, "a_1.pts", text)).tolist() == [[[0, 0], [10.5, 20]]]
    (found,) = data = read(tmp_path, "a_1.pts", text, format="pts0")
    assert (found.image.name, shapes(data).tolist()) == ("a.png", [[[1, 1], [11.5, 21]]])
    write_dataset(data, tmp_path / "one.pts")
    assert (tmp_path / "one.pts").read_text() == "version: 1\nn_points: 2\n{\n2 2\n12.5 22\n}\n"


@pytest.mark.parametrize("heading", ["", "2\n", "version: 1\nn_points: 2\n"])
def test_pts_needs_no_braces(tmp_path, heading):
    assert points(read(tmp_path, "a.pts", f"{heading}11 21\n31.5\t41\n")) == [[(10, 20), (30.5, 40)]]


def test_pts_folders_that_are_named_after_splits_give_them(tmp_path):
    data, _ = read_files(tmp_path, {"trainset/a.pts": "11 21", "testset/b.pts": "11 21"}, ".")
    assert {each.name: each.fields["split"] for each in data} == {
        "trainset/a.jpg": "train",
        "testset/b.jpg": "test",
    }


@pytest.mark.parametrize(
    "text",
    [
        "LM=2\n10 20\n30 40\nID=a",
        "LM=0\nOUTLINES=1\nPOINTS=2\n10 20\n30 40\nIMAGE=a.png",
        "LM=2\n10 20\n30 40\nIMAGE=IMAGE=C:\\lab\\a.png",
    ],
)
def test_tps_as_labs_keep_it(tmp_path, text):
    (found,) = data = read(tmp_path, "t.tps", text)
    assert (found.image, points(data)) == (tmp_path / "a.png", [[(10, 80), (30, 60)]])


def test_a_newline_in_a_name_does_not_break_tps(tmp_path):
    write_dataset(dataset(sample(tmp_path, "a\nLM=9.png")), tmp_path / "out.tps")
    (back,) = data = read_dataset(tmp_path / "out.tps")
    assert (back.name, back.image.is_file(), shapes(data).tolist()) == ("a\nLM=9.png", True, [POINTS])


def test_tps_says_how_geomorph_must_read_missing_points(tmp_path):
    for name, shape in {"whole": instance(), "gaps": instance(unlabelled=[1])}.items():
        summary = write_dataset(dataset(sample(tmp_path, "a.png", shape)), tmp_path / f"{name}.tps")
        assert ("negNA = TRUE" in str(summary)) == (name == "gaps")


def test_tps_flips_y_and_marks_missing_points(tmp_path):
    (found,) = data = read(
        tmp_path, "in.TPS", "lm=2\n10. 30.\n-1 -1\nCURVES=1\nPOINTS=1\n5 5\nIMAGE=a.png\nSCALE=\n"
    )
    np.testing.assert_array_equal(shapes(data), [[[10, HEIGHT - 30], [np.nan, np.nan], [5, HEIGHT - 5]]])
    assert found.instances[0].states[1] == PointState.ABSENT
    write_dataset(data, tmp_path / "out.tps")
    assert (
        tmp_path / "out.tps"
    ).read_text() == "LM=2\n10 30\n-1 -1\nCURVES=1\nPOINTS=1\n5 5\nIMAGE=a.png\nID=a\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.pts", "n_points: 2\n{\n1 2\n}", "line 1: n_points is 2, but 1 points follow"),
        ("a.pts", "n_points: 2\n{\n1 2\n3 4", "closing }"),
        ("a.pts", "{\n1 2 3\n}", "line 2: expected 2 numbers"),
        ("a.tem", "1\n1 2\n3 4\n", "the number of points that follow is not 1"),
        ("a.tps", "LM=2\n1 2\nIMAGE=a.png", "line 1: 2 points are announced, but 1 follow"),
        ("t.tps", "LM=1\n1 2\nIMAGE=gone.png", "gone.png does not exist"),
        ("a.tps", "LM3=1\n1 2 3", "LM3 is not supported"),
        ("a.json", coco([(1, [1, 2, 2])], {1: ["a", "b"]}), "3 numbers, but 2 points need 6"),
        ("a.json", {"images": []}, "lacks 'annotations'"),
        ("a.json", "[" * 100_000, "malformed"),
        ("a.json", [{"image": "a.png", "kp": []}], "no task has an annotation"),
        ("a.json", "[{}] [{}]", "more follows its list"),
        ("a.xml", "<notes></notes>", "neither dlib's nor CVAT's"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("data.yaml", "names: [a]", "needs a kpt_shape"),
        ("data.yaml", "kpt_shape: [999999999, 3]", "1 to 2000 points"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_their_cause(tmp_path, name, text, message):
    with pytest.raises(LandfitError) as error:
        read(tmp_path, name, text)
    assert message in str(error.value)
