"""Folders with one file for each specimen."""

import pytest

from landfit import LandfitError
from support.datasets import points, read_files

IMAGES = dict.fromkeys(f"images/{name}.png" for name in "abc")


def tps(name, count=2):
    return f"LM={count}\n" + "10 70\n" * count + f"IMAGE={name}.png\n"


def stereomorph(count=2):
    rows = "".join(f"LM{at}\t40\t50\n" for at in range(count))
    matrix = f"<landmarks.pixel type=matrix rownames=TRUE colnames=FALSE nrow={count} ncol=2 >\n{rows}"
    return f"<shapes type=list>\n{matrix}</landmarks.pixel>\n</shapes>\n"


@pytest.mark.parametrize("way", [".", "marks"])
def test_a_folder_may_mix_tps_and_stereomorph(tmp_path, way):
    files = {"marks/a.tps": tps("a"), "marks/b.TPS": tps("b"), "marks/c.txt": stereomorph(), **IMAGES}
    data, said = read_files(tmp_path, files | {"marks/notes.txt": "LM", "marks/sites.csv": "site\nA"}, way)
    assert [each.image.name for each in data] == ["a.png", "b.png", "c.png"] and "(tps, stereomorph)" in said
    assert [shape[0] for shape in points(data)[:2]] == [(10, 30)] * 2


def test_the_rarer_format_is_left_out_and_named_if_its_points_differ(tmp_path):
    files = {"a.tps": tps("a"), "b.tps": tps("b"), "c.txt": stereomorph(3), **IMAGES}
    data, said = read_files(tmp_path, files, ".")
    assert len(data) == 2 and "All the stereomorph files: its shapes have 3 points" in said


def test_specimens_are_not_read_twice_from_a_file_that_appends_them(tmp_path):
    files = {"a.tps": tps("a"), "b.tps": tps("b"), "all.tps": tps("a") + tps("b"), **IMAGES}
    with pytest.raises(LandfitError, match=r"all\.tps has several specimens"):
        read_files(tmp_path, files, ".")
