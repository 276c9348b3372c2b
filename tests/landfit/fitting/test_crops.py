import cv2
import numpy as np
import pytest

from landfit.errors import ImageError
from landfit.fitting.pixels import pyramid
from landfit.fitting.pixels.crops import cut_crop
from landfit.records import Box, Instance, Labelled, Sample
from support.patterns import PATTERN, POINTS


def labelled(image, shape=POINTS, **details):
    instance = Instance.from_shape(shape, **details)
    return Labelled(Sample(image, (instance,)), instance)


@pytest.fixture
def label(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), PATTERN)
    return labelled(tmp_path / "a.png")


@pytest.fixture
def decodes(monkeypatch):
    calls, load = [], pyramid.load_image
    monkeypatch.setattr(pyramid, "load_image", lambda *args, **kw: calls.append(args) or load(*args, **kw))
    return calls


def test_a_large_object_is_reduced_with_its_points_and_box(label):
    pixels = np.zeros((1500, 1500), np.uint8)
    cv2.circle(pixels, (480, 480), 15, 255, -1)
    cv2.imwrite(str(label.sample.image), pixels)
    crop = cut_crop(labelled(label.sample.image, POINTS * 8, box=Box.around(POINTS * 8)), None)
    moments = cv2.moments(crop.pyramid.octave(0))
    assert crop.shape[0] == pytest.approx(
        [moments[name] / moments["m00"] for name in ("m10", "m01")], abs=0.05
    )
    assert crop.box == pytest.approx(Box.around(crop.shape))
    assert crop.box.width == 200


def test_the_cache_decodes_once_and_notices_changes(label, decodes, tmp_path):
    first, again = (cut_crop(label, tmp_path / "cache") for _ in range(2))
    assert len(decodes) == 1
    np.testing.assert_array_equal(first.pyramid.octave(0), again.pyramid.octave(0))
    moved = cut_crop(labelled(label.sample.image, POINTS + 20), tmp_path / "cache")
    np.testing.assert_array_equal(
        moved.pyramid.octave(0)[:100, :100], first.pyramid.octave(0)[20:120, 20:120]
    )
    cv2.imwrite(str(label.sample.image), 255 - PATTERN)
    np.testing.assert_array_equal(
        cut_crop(label, tmp_path / "cache").pyramid.octave(0), 255 - first.pyramid.octave(0)
    )


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:900], lambda b: b[:5000] + b"oops" + b[5004:]]
)
def test_a_damaged_entry_is_rebuilt(label, decodes, tmp_path, damage):
    first = cut_crop(label, tmp_path / "cache")
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        np.testing.assert_array_equal(
            cut_crop(label, tmp_path / "cache").pyramid.octave(0), first.pyramid.octave(0)
        )
    assert len(decodes) == 2


def test_a_missing_image_is_named(label, tmp_path):
    with pytest.raises(ImageError, match=r"gone\.png"):
        cut_crop(labelled(tmp_path / "gone.png"), tmp_path / "cache")
