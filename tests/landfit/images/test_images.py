import io
import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from landfit import ImageError, images
from landfit.images import display_copy, image_size, is_image, load_image, portable_copy
from support.datasets import save_turned

RAMP = np.add.outer(np.arange(48) * 2, np.arange(64) * 2).astype(np.uint8)
RAMP[:16, :24] = 255


def encoded(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_once(tmp_path, orientation, suffix):
    options = {"jpg": {"quality": 100}, "webp": {"lossless": True}}.get(suffix, {})
    path = save_turned(tmp_path / f"a.{suffix}", RAMP, orientation, **options)
    with Image.open(save_turned(tmp_path / "reference.png", RAMP, orientation)) as reference:
        expected = np.asarray(ImageOps.exif_transpose(reference), dtype=float)

    np.testing.assert_allclose(load_image(path), expected, atol=2)
    assert image_size(path) == expected.shape[::-1]
    plain = np.frombuffer(portable_copy(path) or path.read_bytes(), np.uint8)
    for flags in (cv2.IMREAD_GRAYSCALE, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION):
        np.testing.assert_allclose(cv2.imdecode(plain, flags), expected, atol=8)


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("reduce", [2, 4, 8])
@pytest.mark.parametrize("size", [(48, 64), (45, 61), (3, 5)])
def test_a_reduced_pixel_covers_its_block(tmp_path, size, reduce, orientation):
    smooth = np.add.outer(np.arange(size[0]) * 2, np.arange(size[1]) * 2).astype(np.uint8)
    path = save_turned(tmp_path / "a.jpg", smooth, orientation, quality=100)
    full, small = load_image(path), load_image(path, reduce=reduce)

    assert small.shape == tuple(-(-side // reduce) for side in full.shape)
    rows, columns = (side // reduce for side in full.shape)
    blocks = full[: rows * reduce, : columns * reduce].reshape(rows, reduce, columns, reduce)
    np.testing.assert_allclose(small[:rows, :columns], blocks.mean(axis=(1, 3)), atol=1.1)


@pytest.mark.parametrize(
    ("kind", "mode", "needs_copy"),
    [
        ("JPEG", "RGB", False),
        ("JPEG", "CMYK", True),
        ("PNG", "P", False),
        ("PNG", "RGBA", True),
        ("PNG", "LA", True),
        ("BMP", "RGB", False),
        ("WEBP", "RGB", False),
        ("GIF", "L", False),
        ("TIFF", "CMYK", True),
        ("PPM", "L", True),
        ("PPM", "RGB", True),
    ],
)
def test_kinds_of_image_load_alike(kind, mode, needs_copy):
    data = encoded(
        Image.fromarray(RAMP).convert(mode), kind, **{"quality": 100} if kind in "JPEG WEBP" else {}
    )

    np.testing.assert_allclose(load_image(data), RAMP, atol=3)
    np.testing.assert_allclose(load_image(data, colour=True), np.dstack([RAMP] * 3), atol=3)
    assert (display_copy(data) is not None) == needs_copy
    np.testing.assert_allclose(load_image(display_copy(data) or data), load_image(data), atol=1)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_grey_keeps_its_contrast(kind, bits):
    data = encoded(Image.fromarray(np.rint(RAMP / 255 * (2**bits - 1)).astype(np.uint16)), kind)
    np.testing.assert_array_equal(load_image(data), RAMP)
    np.testing.assert_array_equal(load_image(display_copy(data)), RAMP)


def test_colour_is_rgb_and_transparency_is_white():
    image = Image.new("RGBA", (2, 1), (255, 0, 0, 255))
    image.putpixel((1, 0), (0, 0, 0, 0))
    assert load_image(encoded(image, "PNG"), colour=True).tolist() == [[[255, 0, 0], [255, 255, 255]]]


def test_damaged_exif_counts_as_none():
    assert load_image(encoded(Image.fromarray(RAMP), "JPEG", exif=b"Exif\0\0junk")).shape == RAMP.shape


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM"])
def test_a_truncated_image_is_refused(kind):
    data = encoded(Image.fromarray(RAMP), kind)
    with pytest.raises(ImageError):
        load_image(data[: len(data) * 3 // 4])


def test_a_missing_image_and_a_text_are_named(tmp_path):
    with pytest.raises(ImageError, match=r"a\.jpg does not exist"):
        load_image(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_text("<html>")
    with pytest.raises(ImageError, match=r"a\.jpg is damaged"):
        image_size(tmp_path / "a.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [15_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = encoded(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(ImageError, match="more than 200,000,000 pixels"):
        load_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_too_many_bytes_are_refused(monkeypatch):
    monkeypatch.setattr(images.loading, "MAX_BYTES", 2**20)
    with pytest.raises(ImageError, match="larger than 1 MB"):
        load_image(bytes(2**20 + 1))


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM"]),
    st.dictionaries(st.integers(0, 150), st.integers(0, 255), min_size=1, max_size=3),
)
def test_damage_gives_pixels_or_an_image_error(kind, changes):
    data = bytearray(encoded(Image.fromarray(RAMP), kind))
    for at, value in changes.items():
        data[at % len(data)] = value
    with suppress(ImageError):
        assert load_image(bytes(data)).shape[::-1] == image_size(bytes(data))


def test_images_are_known_by_name():
    assert all(map(is_image, ["a.JPG", "dir/b c.tiff", "얼굴+1.webp"]))
    assert not any(map(is_image, ["._a.jpg", "Thumbs.db", "a.pts", "jpg"]))


def test_reading_files_imports_nothing_heavy():
    code = "import sys, landfit.formats; print({'scipy', 'numba', 'cv2', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
