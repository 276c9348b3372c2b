import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit.errors import LandfitError
from landfit.formats import read_dataset
from landfit.records import Contour, Scheme
from landfit.schemes import BUILT_IN, load_scheme, restrict, scheme_from_names


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("schemes") / "wing.toml"

    def load_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load_scheme(path)

    return load_text


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_schemes_are_whole_and_symmetric(name):
    scheme = load_scheme(name)
    template = np.array(scheme.template)
    assert name.endswith(str(len(scheme)))
    assert sorted(point for part in scheme.parts.values() for point in part) == list(range(len(scheme)))
    on_contours = [point for contour in scheme.contours for point in contour.points]
    assert len(on_contours) == len(set(on_contours))
    assert (template.min(), template.max()) == (0, 1)
    np.testing.assert_allclose(template[scheme.mirror_order] * (-1, 1) + (1, 0), template, atol=0.02)
    assert scheme_from_names(scheme.points) == scheme == Scheme.from_json(scheme.to_json())


@pytest.mark.parametrize(
    ("name", "source"), [("face68", "wild68"), ("muct76", "muct76"), ("face189", "dense189")]
)
def test_mirror_pairs_and_templates_agree_with_real_faces(shared, name, source):
    dataset = read_dataset(shared / "data" / source / "labels.csv", name)
    scheme, (first, second) = dataset.scheme, dataset.scheme.normaliser

    def levelled(shape):
        points = np.asarray(shape) @ (1, 1j)
        return (points - points.mean()) / (points[second] - points[first])

    shapes = [
        each.instances[0].shape for each in dataset if each.fields["subset"] not in ("camera-b", "camera-c")
    ]
    mean = np.mean([levelled(shape) for shape in shapes if np.isfinite(shape).all()], axis=0)
    gaps = abs(mean[:, None] + mean.conj())
    assert (gaps[range(len(scheme)), scheme.mirror_order] - gaps.min(axis=1)).max() < 0.01
    assert abs(levelled(scheme.template) - mean).mean() < 0.1


def test_the_example_in_the_docs(load):
    page = (Path(__file__).parents[3] / "docs" / "schemes.md").read_text(encoding="utf-8")
    least, whole = map(load, re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    assert least == Scheme("wing", whole.points)
    assert whole.contours == (Contour("body", (0, 1)), Contour("wings", (0, 2, 1, 3), closed=True))
    assert (whole.normaliser, whole.mirror_pairs, whole.parts["wings"]) == ((0, 1), ((2, 3),), (2, 3))
    assert whole.template == ((0.5, 0.25), (0.5, 0.75), (0, 0.4), (1, 0.4))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows(load, encoding):
    assert load('# Flügel\r\npoints = [\r\n"tête", "côté",\r\n]\r\n', encoding).points == ("tête", "côté")


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1, unique=True))
def test_any_printable_names_are_kept(load, names):
    assert load(f"points = {json.dumps(names, ensure_ascii=False)}").points == tuple(names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "points: Field required"),
        ("points = []", "1 to 2000 points"),
        ("points = []\n[template]\na = [0, 0]", "not in points"),
        ('\npoints = ["a" "b"]', "line 2"),
        ('points = ["a", "a"]', "'a' twice"),
        ('points = ["a", " "]', "points, item 2"),
        ('points = ["a"]\nmirror = []', "'mirror' is not one of"),
        ('points = ["a"]\nversion = 2', "version"),
        ('points = ["a", "b"]\nnormaliser = ["a", "a"]', "normaliser names 'a' twice"),
        ("points = [1, 2, 3]\nmirror_pairs = [[1, 2], [2, 3]]", "mirror_pairs names '2' twice"),
        ('points = ["a"]\n[parts]\nx = ["b"]', "part x names 'b'"),
        ('points = ["a", "b"]\n[template]\na = [0, 0]', "no place for 'b'"),
        ('points = ["a"]\n[template]\na = [nan, 0]', "finite"),
    ],
)
def test_faults_name_the_file_and_the_cause(load, text, cause):
    with pytest.raises(LandfitError, match=rf"wing\.toml.*{cause}"):
        load(text)


def test_an_unknown_scheme_lists_the_built_in_ones():
    with pytest.raises(LandfitError, match="face68, face189, muct76"):
        load_scheme("face69")


def test_other_names_make_a_bare_scheme():
    assert scheme_from_names(load_scheme("face68").points[::-1]).parts == {}


@given(st.sets(st.sampled_from(list(load_scheme("face189").parts)), min_size=1))
def test_restricting_keeps_each_point_s_relations(parts):
    whole = load_scheme("face189")
    part = restrict(whole, parts)
    old = part.indices_in(whole)
    assert old.tolist() == sorted(point for name in parts for point in whole.parts[name])
    assert (old[part.mirror_order] == whole.mirror_order[old]).all()
    assert (np.array(part.template) == np.array(whole.template)[old]).all()
    assert {each._replace(points=tuple(old[list(each.points)])) for each in part.contours} <= set(
        whole.contours
    )
    assert part.normaliser == ((0, 1) if "eyes" in parts else None)


def test_a_one_sided_part_is_not_mirrored():
    scheme = Scheme("s", tuple("abcd"), {"most": (0, 1, 2)}, mirror_pairs=((0, 1), (2, 3)))
    assert restrict(scheme, ["most"]).mirror_pairs == ()
    with pytest.raises(LandfitError, match="no part 'ears'; its parts are most"):
        restrict(scheme, ["ears"])


@pytest.mark.parametrize(
    "value", ["[" * 5000 + "]" * 5000, "{a=" * 5000 + "1" + "}" * 5000, "9" * 5000], ids=len
)
def test_toml_that_overwhelms_its_parser_is_a_clear_error(tmp_path, value):
    (tmp_path / "deep.toml").write_text(f"points = {value}")
    with pytest.raises(LandfitError, match=r"deep\.toml (nests|is not valid TOML)"):
        load_scheme(tmp_path / "deep.toml")
