import csv

import numpy as np
import pytest

from landfit import Box, LandfitError, PointState, Scheme, load_scheme, read_dataset, write_dataset
from landfit.formats import read_images
from support.datasets import POINTS, blank_image, dataset, instance, points, read_files, sample, shapes

CLEAN = "image,person,x0,y0,x1,y1\nphotos/a b.png,007,1.5,1200.25,,\n"


def read(folder, text, **options):
    blank_image(folder / "photos/a b.png")
    (folder / "labels.csv").write_text(text, "utf-8")
    return read_dataset(folder / "labels.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        CLEAN.replace("1.5,1200.25", '"1,5","1.200,25"'),
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",,", ",NA,nan"),
        CLEAN.replace("image,person,x0,y0,x1,y1", "File Name,Person,X1,Y1,X2,Y2"),
        CLEAN.replace("photos/", "photos\\"),
        CLEAN.replace("photos/", "C:\\Users\\me\\photos\\"),
        CLEAN.replace("a b.png", "A\xa0b.PNG"),
        CLEAN.replace("a b.png", "a b"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        "sep=,\nLandmarks, second try\n\n" + CLEAN,
        CLEAN + CLEAN.splitlines()[0],
        "image,person,x0,x1,y0,y1\nphotos/a b.png,007,1.5,,1200.25,\n",
    ],
)
def test_ordinary_files_read_like_a_clean_one(tmp_path, text):
    (found,) = data = read(tmp_path, text)
    np.testing.assert_array_equal(shapes(data), [[[1.5, 1200.25], [np.nan, np.nan]]])
    assert (found.image, found.fields) == (tmp_path / "photos/a b.png", {"person": "007"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('image,x0,y0\na.png,"1,234",5\n', "line 2: the comma in '1,234' could mark decimals or thousands"),
        (
            "image;x0;y0\na.png;1,5;2\nb.png;1.5;2\n",
            "line 2: the comma in '1,5' is not the only decimal mark",
        ),
        ("image,x0,y0\na.png,1,5,2,5\n", "line 2: the row has 5 cells, but the header has 3"),
        ("Title\nimage,x0,y0\n\na.png,1\n", "line 4: the row has 2 cells"),
        ("image,x0,y0\na.png,1,\n", "line 2: point 0 has only one of x and y"),
        ("image,x0,y0\na.png,1,two\n", "line 2: 'two' is not a number"),
        ("image,x0,y0\na.png,1,inf\n", "line 2: a coordinate is too large"),
        ("id,mask,x0,y0\na.png,m.png,1,2\n", "several columns hold images' names"),
        ("image,x1,y1,x2,y2,gaze_x,gaze_y\na.png,5,5,9,9,50,60\n", "could be two points or a box"),
        ("a.png,5,6,7\n", "its 3 unnamed columns are not pairs"),
        ("image,x0,y0,x1,y1\na.png,-0.3,0.2,0.3,-0.2\n", "aligned or scaled, and not image pixels"),
        ("image,x0,y0\ngone.png,0.3,0.2\n", "gone.png does not exist; --image-folder"),
        ('image,x0,y0\n"a.png,1,2\n', "the quoting is broken"),
        ("image,x0,y0,x2,y2\n", "the column x1 is missing"),
        ("image,x0,y0,X0\n", "line 1: the column 'X0' appears twice"),
        ("image,box_x,x0,y0\n", "a box needs all of the columns"),
        ("image,person\n", "no columns of points"),
        ("\n", "no column is named image"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(LandfitError, match=r"labels\.csv") as error:
        read(tmp_path, text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        ",0,1,2,3\na.png,10.0,20.0,30.0,40.0",
        "a.png,10,20,30,40",
        "a.png;10,0;20,0;30,0;40,0",
        "a.png,10,20,2,30,40,2",
        "id,X1,Y1,X2,Y2\na.png,10,20,30,40",
        "Wings, May\n\nx0,y0,x1,y1,Photo\n10,20,30,40,a.png",
        "photo,x0,y0,x1,y1\n-,px,px,px,px\na.png,10,20,30,40",
        "photo,x0,y0,x1,y1\nlost,1,2,3,4\na.png,10,20,30,40",
        "Wings,,,,\na.png,10,20,30,40",
        "image,occluded_points,x0,y0,x1,y1\na.png,,\uff11\uff10\uff0e\uff10,20,30,40",
        "specimen,x0,y0,x1,y1\na,10,20,30,40",
        "image,x0,y0,x1,y1\na.png,0.0525,0.205,0.1525,0.405",
        "image,x0,y0,v0,x1,y1,v1\na.png,10,20,1,30,40,1",
    ],
)
def test_tables_of_other_tools_give_their_points(tmp_path, text):
    data, _ = read_files(tmp_path, {"t.csv": text, "a.png": None})
    assert (points(data), data.samples[0].image) == ([[(10, 20), (30, 40)]], tmp_path / "a.png")
    assert (data.samples[0].fields, data.samples[0].instances[0].states.tolist()) == ({}, [3, 3])


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("x1,y1,x2,y2", "5,5,90,85"),
        ("xmin,ymin,xmax,ymax", "5,5,90,85"),
        ("x_min,y_min,x_max,y_max", "5,5,90,85"),
        ("bbox_x,bbox_y,bbox_w,bbox_h", "5,5,85,80"),
        ("Face X,Face Y,Face Width,Face Height", "5,5,85,80"),
        ("left,top,width,height", "5,5,85,80"),
    ],
)
def test_a_box_is_not_read_as_points(tmp_path, headings, cells):
    data = read(tmp_path, f"filename,{headings},nose_x,nose_y,chin_x,chin_y\na.png,{cells},50,40,50,80\n")
    assert (data.scheme.points, points(data)) == (("nose", "chin"), [[(50, 40), (50, 80)]])
    assert data.samples[0].instances[0].box == (5, 5, 85, 80)


def test_our_two_points_are_not_taken_for_a_box(tmp_path):
    two = sample(tmp_path, "a.png", instance([[5, 5], [90, 90]]), gaze_x="10", gaze_y="20")
    back = read_dataset(write_dataset(dataset(two, scheme=Scheme.numbered(2)), tmp_path / "o.csv").path)
    assert (points(back), back.samples[0].fields) == ([[(5, 5), (90, 90)]], two.fields)


@pytest.mark.parametrize(
    ("header", "flags", "states"),
    [
        ("x0,y0,v0,x1,y1,v1,x2,y2,v2", (2, 1, 0), [3, 2, 1]),
        ("X1,Y1,Vis1,X2,Y2,Vis2,X3,Y3,Vis3", (1, 1, 0), [3, 3, 1]),
        ("a_x,a_y,a_visible,b_x,b_y,b_visible,c_x,c_y,c_visible", ("TRUE", "True", "false"), [3, 3, 1]),
        ("a_x,a_y,a_occluded,b_x,b_y,b_occluded,c_x,c_y,c_occluded", (0, 1, 0), [3, 2, 3]),
        ("a_x,a_y,a_conf,b_x,b_y,b_conf,c_x,c_y,c_conf", (0.9, 1, 0.02), [3, 3, 1]),
    ],
)
def test_flags_are_states(tmp_path, header, flags, states):
    row = "a.png,10,20,{},30,40,{},50,60,{}".format(*flags)
    data, said = read_files(tmp_path, {"t.csv": f"image,{header}\n{row}", "a.png": None})
    assert (data.samples[0].instances[0].states.tolist(), data.samples[0].fields) == (states, {})
    assert ("read as absent: 1 (t.csv:2)" in said) == (1 in states)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.png,1,two", "'two' is not a number"),
        ('b.png,"1,5",2', "'1,5' has another decimal mark"),
        ("b.png,7,", "point 0 has only one of x and y"),
        ("b.png,7", "the row has 2 cells"),
        ('"b.png,7,8', "the quoting is broken"),
        (",7,8", "it names no image"),
        ("Total,7,8", "'Total' is not the name of an image"),
        ("b.png,0.25,0.5", "its points look like fractions"),
    ],
)
def test_one_bad_row_is_named_and_left_out(tmp_path, row, cause):
    data, said = read_files(tmp_path, {"t.csv": f"image,x0,y0\na.png,10.5,20\n{row}\nc.png,30.5,40\n"})
    assert points(data) == [[(10.5, 20)], [(30.5, 40)]]
    assert [each.instances[0].source for each in data] == ["t.csv:2", "t.csv:4"]
    assert f"Records left out: 1.\n    t.csv, line 3: {cause}" in said


def test_our_file_reads_the_same_after_pandas_saved_it(tmp_path):
    data = read(tmp_path, ",image,score,occluded_points,x0,y0\n0,a.png,NaN,0.0,5,6\n1,b.png,0.5,,7,8\n")
    assert [(each.instances[0].score, each.instances[0].states[0]) for each in data] == [(None, 2), (0.5, 3)]


def test_every_object_has_an_id_or_none_has(tmp_path):
    def ids(*given):
        rows = [sample(tmp_path, "a.png", *(instance(id=id) for id in given)), sample(tmp_path, "b.png")]
        write_dataset(dataset(*rows), tmp_path / "o.csv", overwrite=True)
        return [
            row.get("instance_id") for row in csv.DictReader((tmp_path / "o.csv").read_text().splitlines())
        ]

    assert ids("0", "", "2") == [None] * 4
    assert ids("1", "", "queen") == ["1", "2", "queen", "0"]


def test_a_plain_file_stays_as_it_was(tmp_path):
    write_dataset(read(tmp_path, CLEAN), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == CLEAN


def test_points_may_be_named_in_the_header(tmp_path):
    data = read(tmp_path, "image,Nose_x,Nose_y,x_tail,y_tail\na.png,1,2,3,4\n")
    assert (data.scheme.points, shapes(data).tolist()) == (("Nose", "tail"), [[[1, 2], [3, 4]]])


def test_all_four_states_ids_and_bare_boxes_are_kept(tmp_path):
    first = instance([*POINTS, [np.nan] * 2], occluded=[1], unlabelled=[2], id="left")
    second = instance([[0, 0]] * 4, unlabelled=range(4), box=Box(1, 2, 3, 4))
    write_dataset(
        dataset(sample(tmp_path, "a.png", first, second), scheme=Scheme.numbered(4)), tmp_path / "o.csv"
    )
    ((one, two),) = [each.instances for each in read_dataset(tmp_path / "o.csv")]
    assert (one.id, one.states.tolist()) == ("left", [3, 2, 0, 1])
    assert (two.box, set(two.states)) == ((1, 2, 3, 4), {PointState.UNLABELLED})


def test_rows_that_differ_in_a_column_keep_their_own(tmp_path):
    data = read(tmp_path, "image,person,score,x0,y0\na.png,ann,87,1,2\na.png,bob,12,3,4\n")
    assert [each.fields for each in data] == [
        {"person": "ann", "score": "87"},
        {"person": "bob", "score": "12"},
    ]


@pytest.mark.parametrize("text", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "'=quoted"])
def test_text_cannot_run_as_a_formula(tmp_path, text):
    write_dataset(dataset(sample(tmp_path, f"{text}.png", **{text: text, "yaw": "-15"})), tmp_path / "o.csv")
    cells = [cell for row in csv.reader((tmp_path / "o.csv").read_text().splitlines()) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-15"]
    (back,) = read_dataset(tmp_path / "o.csv")
    assert (back.fields, back.name) == ({text: text, "yaw": "-15"}, f"{text}.png")


def test_a_split_filters_only_when_asked(tmp_path):
    text = "image,split,x0,y0\na.png,Train,1,2\nb.png,validation,3,4\n"
    assert len(read(tmp_path, text)) == 2
    assert [each.name for each in read(tmp_path, text, split="val")] == ["b.png"]
    with pytest.raises(LandfitError, match="no split test; its splits are Train, validation"):
        read(tmp_path, text, split="test")


def test_a_folder_lists_its_images_with_patterns(tmp_path):
    for name in ["side/i007qa.JPG", "i012qb.png", "other.png", ".cache/i1.png", "._i2.png"]:
        blank_image(tmp_path / name)
    (tmp_path / "notes.txt").touch()
    (tmp_path / "side/loop").symlink_to(tmp_path)
    found = read_images(tmp_path, person=r"i(\d+)", subset="q[ab]")
    assert {each.name: each.fields for each in found} == {
        "i012qb.png": {"person": "012", "subset": "qb"},
        "other.png": {},
        "side/i007qa.JPG": {"person": "007", "subset": "qa"},
    }
    assert read_images(tmp_path / "other.png")[0].name == "other.png"
    for pattern, message in [("(", "not a regular expression"), ("nobody", "matches no image")]:
        with pytest.raises(LandfitError, match=message):
            read_images(tmp_path, person=pattern)


def test_a_list_gives_boxes_and_never_points(tmp_path):
    read(tmp_path, "image,box_x,box_y,box_w,box_h,x0,y0\na.png,1,2,3,4,5,6\na.png,5,6,7,8,,\nb.png,,,,,5,6\n")
    first, second = read_images(tmp_path / "labels.csv")
    assert [(each.box, len(each.shape)) for each in first.instances] == [((1, 2, 3, 4), 0), ((5, 6, 7, 8), 0)]
    assert (first.fields, second.instances) == ({}, ())
    write_dataset(dataset(first), tmp_path / "out.csv")
    assert np.isnan(shapes(read_dataset(tmp_path / "out.csv"))).sum() == 2 * 3 * 2


def test_a_shape_of_another_scheme_is_not_written(tmp_path):
    with pytest.raises(LandfitError, match="has 3 points, but the scheme has 4"):
        write_dataset(dataset(sample(tmp_path), scheme=Scheme.numbered(4)), tmp_path / "out.csv")


@pytest.mark.parametrize("heading", ["LABEL_FILE", "Label File"])
def test_an_index_that_a_spreadsheet_saved_keeps_people_and_scores(tmp_path, heading):
    write_dataset(
        dataset(sample(tmp_path, "a.png", instance(score=0.5), person="ann")), tmp_path / "o", "pts"
    )
    index = tmp_path / "o/index.csv"
    text = index.read_text().replace("label_file", heading).replace("person", "Person")
    index.write_text(text.replace(",", ";").replace("0.5", "0,5"))
    (back,) = read_dataset(tmp_path / "o")
    assert (back.fields, back.instances[0].score) == ({"person": "ann"}, 0.5)


def test_a_split_is_chosen_in_any_case_or_by_another_name(tmp_path):
    names = "train", "Train", "validation"
    data = dataset(*(sample(tmp_path, f"{row}.png", split=name) for row, name in enumerate(names)))
    write_dataset(data, tmp_path / "labels.csv")
    assert [len(read_dataset(tmp_path / "labels.csv", split=each)) for each in ("train", "val")] == [2, 1]


def test_any_dataset_file_lists_images_and_boxes(tmp_path):
    box = Box(1, 2, 30, 40)
    write_dataset(dataset(sample(tmp_path, "a.png", instance(box=box), person="ann")), tmp_path / "a.json")
    (listed,) = read_images(tmp_path / "a.json")
    assert listed.fields == {"person": "ann"}
    assert [(each.box, len(each.shape)) for each in listed.instances] == [(box, 0)]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.xml"])
def test_an_empty_file_is_called_that(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(LandfitError, match="the file is empty"):
        read_dataset(tmp_path / name)


def test_a_built_in_scheme_comes_back_without_being_named(tmp_path):
    scheme = load_scheme("face68")
    face = sample(tmp_path, "a.png", instance(np.multiply(scheme.template, 90)))
    assert read_dataset(write_dataset(dataset(face, scheme=scheme), tmp_path / "o.csv").path).scheme == scheme
