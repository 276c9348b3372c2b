"""What every format must do."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from landfit import Box, LandfitError, PointState, Sample, Scheme, load_scheme, read_dataset, write_dataset
from landfit.records import Fit
from support.datasets import HEIGHT, OUTPUTS, POINTS, SCHEME, WIDTH, dataset, instance, sample, shapes

every_format = pytest.mark.parametrize("format", OUTPUTS)
HOLD_OCCLUSION = {"csv", "coco", "yolo", "cvat", "label-studio", "labelme"}
HOLD_NAMES = set(OUTPUTS) - {"pts", "tps"}

texts = st.text(st.characters(exclude_categories=("C", "Z")) | st.sampled_from(" ,;\"'=<&"), min_size=1)
places = st.tuples(st.floats(0, WIDTH - 1), st.floats(0, HEIGHT - 1))


@st.composite
def instances(draw):
    points = np.array(draw(st.lists(places, min_size=3, max_size=3)))
    points[0, 0] = max(points[0, 0], 4)  # A shape inside the first pixels would be read as fractions.
    absent, occluded = draw(st.sets(st.integers(1, 2))), draw(st.sets(st.integers(0, 2)))
    points[list(absent)] = np.nan
    return instance(points, occluded=occluded - absent, score=draw(st.none() | st.floats(0, 1)))


def round_trip(data, folder, format, **options):
    summary = write_dataset(data, folder / OUTPUTS[format], format)
    return read_dataset(summary.path, **options), " ".join(summary.lost)


@every_format
@settings(max_examples=25)
@given(st.lists(st.tuples(st.lists(instances(), min_size=1, max_size=3), texts), min_size=1, max_size=3))
def test_shapes_states_scores_and_fields_come_back(format, rows):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = dataset(
            *(
                sample(folder, f"{index}.png", *found, made_by="corrected", note=note.strip() or "x")
                for index, (found, note) in enumerate(rows)
            )
        )
        back, lost = round_trip(data, folder, format)

    np.testing.assert_allclose(shapes(back), shapes(data), atol=0.5 if format == "dlib" else 2e-4)
    assert back.scheme.points == (SCHEME.points if format in HOLD_NAMES else ("0", "1", "2"))
    for before, after in zip(data, back, strict=True):
        assert (after.image.name, after.fields) == (before.image.name, before.fields)
        for old, new in zip(before.instances, after.instances, strict=True):
            assert new.score == pytest.approx(old.score, abs=1e-4)
            if format in HOLD_OCCLUSION or PointState.OCCLUDED not in old.states:
                assert new.states.tolist() == old.states.tolist()
            else:
                assert "Occluded points written as visible" in lost


anywhere = st.sampled_from([0.0, -1.0, -2.0, -0.5, -999.0, HEIGHT]) | st.floats(-300, 300)


@every_format
@settings(max_examples=40)
@given(st.lists(st.lists(st.tuples(anywhere, anywhere), min_size=2, max_size=2), min_size=1, max_size=3))
@example([[(0.0, 0.0), (-1.0, -1.0)], [(0.0, HEIGHT), (-0.5, -0.5)], [(-2.0, -2.0), (-999.0, -999.0)]])
def test_no_round_trip_loses_a_point_without_counting_it(format, pairs):
    with tempfile.TemporaryDirectory() as name:
        data = dataset(sample(Path(name), "a.png", *(instance([(50, 50), *pair]) for pair in pairs)))
        back, lost = round_trip(data, Path(name), format)
    kept = ~np.isnan(shapes(back))
    counted = re.search(r"outside the image written as absent: (\d+)", lost)
    assert (~kept[..., 0]).sum() == (int(counted[1]) if counted else 0)
    np.testing.assert_allclose(shapes(back)[kept], shapes(data)[kept], atol=0.5 if format == "dlib" else 2e-4)


@every_format
def test_our_own_absent_points_are_not_reported_as_flagged(tmp_path, format, caplog):
    back, _ = round_trip(
        dataset(sample(tmp_path, "a.png", instance([*POINTS[:2], [np.nan] * 2]))), tmp_path, format
    )
    assert back.samples[0].instances[0].states.tolist() == [3, 3, 1]
    assert ("read as absent" in caplog.text) == (format == "tps")


@every_format
def test_a_models_fits_stay_marked(tmp_path, format):
    data = dataset(sample(tmp_path, "a.png", instance(score=0.75), made_by="model-labelled"))
    (back,), _ = round_trip(data, tmp_path, format)
    assert (back.fields["made_by"], back.instances[0].score) == ("model-labelled", 0.75)


@every_format
def test_a_fits_confidences_come_back_and_make_no_point_absent(tmp_path, format):
    plain = instance([*POINTS[:2], [np.nan] * 2])
    fit = Fit(plain.shape, plain.states, plain.placed, score=0.5, uncertainty=np.array([0.5, 400, 1]))
    assert fit.confidence[0] > 0.99 and fit.confidence[1] < 1e-4
    (back,), _ = round_trip(dataset(sample(tmp_path, "a.png", instance(), fit)), tmp_path, format)
    by_hand, fitted = back.instances
    assert by_hand.likelihoods is None and not back.fields and fitted.states.tolist() == [3, 3, 1]
    np.testing.assert_allclose(fitted.confidence, [*fit.confidence[:2], np.nan], atol=1e-4)


@every_format
def test_points_outside_the_image_survive_or_are_counted(tmp_path, format):
    data = dataset(sample(tmp_path, "a.png", instance([[-7, 5], [50, HEIGHT + 9], [5, 5]])))
    back, lost = round_trip(data, tmp_path, format)
    if format in ("yolo", "tps"):
        assert back.samples[0].instances[0].known.tolist() == [False, False, True]
        assert "outside the image written as absent: 2." in lost
    else:
        np.testing.assert_allclose(shapes(back), shapes(data), atol=1e-4)


@every_format
def test_boxes_survive_or_are_counted(tmp_path, format):
    box = Box(10, 20, 130, 70)
    (back,), lost = round_trip(dataset(sample(tmp_path, "a.png", instance(box=box))), tmp_path, format)
    assert back.instances[0].box == (None if "Boxes left out: 1." in lost else pytest.approx(box, abs=1e-4))


@every_format
def test_an_image_with_no_object_survives_or_is_counted(tmp_path, format):
    empty = Sample(sample(tmp_path, "b.png").image, name="b.png")
    back, lost = round_trip(dataset(sample(tmp_path), empty), tmp_path, format)
    assert [len(each.instances) for each in back] == ([1] if "no shape left out: 1." in lost else [1, 0])


@every_format
def test_awkward_names_still_lead_to_their_images(tmp_path, format):
    names = [
        "a b+c.png",
        "얼굴/é.PNG",
        "100%25.png",
        "=1+1.png",
        "it's #1.png",
        "x/a.png",
        "y/a.png",
        "y/a.jpg",
    ]
    data = dataset(*(sample(tmp_path, name, instance(np.add(POINTS, at))) for at, name in enumerate(names)))
    back, _ = round_trip(data, tmp_path, format)

    assert len({each.image for each in back}) == len(names)
    assert all(each.image.is_file() for each in back)
    found = {round(each.instances[0].shape[2, 0]) - 70: each.name for each in back}
    assert all(found[at].endswith(name) for at, name in enumerate(names))


@every_format
def test_a_built_in_scheme_keeps_its_order(tmp_path, format):
    scheme = load_scheme("face189")
    data = dataset(sample(tmp_path, "a.png", instance([[x, x % 7] for x in range(189)])), scheme=scheme)
    back, _ = round_trip(data, tmp_path, format, scheme=None if format in HOLD_NAMES - {"csv"} else "face189")
    assert back.scheme == scheme
    np.testing.assert_allclose(shapes(back), shapes(data), atol=2e-4)


@pytest.mark.parametrize("format", sorted(HOLD_NAMES))
def test_named_points_match_a_changed_scheme_by_name(tmp_path, format, caplog):
    changed = Scheme("bug2", ("tail", "nose", "right_eye"))
    (back,), _ = round_trip(dataset(sample(tmp_path)), tmp_path, format, scheme=changed)
    np.testing.assert_allclose(back.instances[0].shape[[0, 2]], [POINTS[2], POINTS[0]], atol=0.5)
    assert back.instances[0].states[1] == PointState.UNLABELLED
    assert "left_eye" in caplog.text


@every_format
def test_a_scheme_that_does_not_fit_is_refused(tmp_path, format):
    with pytest.raises(LandfitError, match="3 points, but face68 has 68"):
        round_trip(dataset(sample(tmp_path), scheme=Scheme.numbered(3)), tmp_path, format, scheme="face68")


def labels_of(folder, format):
    """A written dataset, and its text files."""
    data = dataset(sample(folder, "é.png", instance(occluded=[1], score=0.5), instance(), person="Zoë"))
    path = write_dataset(data, folder / OUTPUTS[format], format).path
    texts = [each for each in path.rglob("[!.]*.*") if each.suffix != ".png"] if path.is_dir() else [path]
    return path, sorted(texts)


@every_format
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows_read_the_same(tmp_path, format, encoding):
    path, files = labels_of(tmp_path, format)
    before = read_dataset(path)
    for file in files:
        file.write_text(file.read_text("utf-8") + "\n", encoding, newline="\r\n")
    after = read_dataset(path)
    np.testing.assert_array_equal(shapes(after), shapes(before))
    assert [(each.image, each.fields) for each in after] == [(each.image, each.fields) for each in before]


@every_format
def test_any_damage_gives_a_dataset_or_a_clear_error(tmp_path, format):
    path, files = labels_of(tmp_path, format)
    originals = {file: file.read_bytes() for file in files}
    junk = st.sampled_from(
        [b"", b"null", b"[]", b"{}", b"-1", b"1e999", b"9" * 30, b'"', b"\n", b",", b"nan"]
    )

    @given(st.sampled_from(files), st.integers(0, 5000), st.integers(0, 12), junk | st.binary(max_size=4))
    def check(file, at, length, filling):
        at %= len(originals[file])
        file.write_bytes(originals[file][:at] + filling + originals[file][at + length :])
        try:
            with suppress(LandfitError):
                data = read_dataset(path)
                for each in (each for found in data for each in found.instances):
                    assert each.shape.shape == (len(data.scheme), 2)
                    assert (np.isfinite(each.shape).all(axis=1) == each.known).all()
        finally:
            file.write_bytes(originals[file])

    check()


@every_format
def test_nothing_is_overwritten_silently(tmp_path, format):
    path, _ = labels_of(tmp_path, format)
    other = dataset(sample(tmp_path, "b.png"))
    with pytest.raises(LandfitError, match="already exists"):
        write_dataset(other, path, format)
    assert len(shapes(read_dataset(path))) == 2
    write_dataset(other, path, format, overwrite=True)
    assert [each.image.name for each in read_dataset(path)] == ["b.png"]
