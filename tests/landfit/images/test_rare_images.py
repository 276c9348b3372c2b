"""HEIC, AVIF and DICOM."""

import re

import av
import numpy as np
import pillow_heif
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from landfit import Sample, read_dataset
from landfit.drawing.folder import draw_folder
from landfit.errors import ImageError
from landfit.export import export_dataset
from landfit.formats import FORMATS, Report, read_images, write_dataset
from landfit.images import display_copy, image_size, load_image
from support.datasets import dataset, instance
from support.scans import COUNTS, PATIENT, scan


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
def test_a_phones_photo_is_turned_once_and_shown_as_a_png(tmp_path, name):
    pillow_heif.register_heif_opener()
    stored = np.zeros((64, 96, 3), np.uint8)
    stored[:32, :48] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(stored).save(path := tmp_path / name, exif=exif.tobytes(), quality=95)
    assert image_size(path) == (64, 96)
    for source in (path, display_copy(path)):
        assert np.abs(load_image(source) - np.rot90(stored[..., 0], -1).astype(int)).mean() < 3
    path.write_bytes(path.read_bytes()[:-80])
    with pytest.raises(ImageError):
        load_image(path)


WINDOW = {"RescaleSlope": 1, "RescaleIntercept": -1000, "WindowCenter": [200.5, 0], "WindowWidth": [401, 9]}


@pytest.mark.parametrize("syntax", [None, uid.ImplicitVRLittleEndian, uid.RLELossless])
@pytest.mark.parametrize(
    ("kind", "tags", "expected"),
    [
        ("MONOCHROME2", {}, [0, 64, 70, 76, 83, 89, 128, 255]),
        ("MONOCHROME2", {"WindowCenter": 5, "WindowWidth": 0}, [0, 64, 70, 76, 83, 89, 128, 255]),
        ("MONOCHROME2", WINDOW, [0, 0, 64, 128, 191, 255, 255, 255]),
        ("MONOCHROME1", WINDOW, [255, 255, 191, 127, 64, 0, 0, 0]),
        ("MONOCHROME2", {"WindowCenter": 4000, "WindowWidth": 8000}, [0, 32, 35, 38, 41, 45, 64, 128]),
    ],
)
def test_a_scan_is_shown_through_its_rescale_and_window(tmp_path, syntax, kind, tags, expected):
    pixels = load_image(scan(tmp_path / "a.dcm", kind=kind, syntax=syntax, **tags))
    np.testing.assert_allclose(pixels.ravel(), expected, atol=1)


def jpeg_ls(path, pixels, **tags):
    encoder = av.CodecContext.create("jpegls", "w")
    encoder.height, encoder.width, encoder.pix_fmt = *pixels.shape, "gray"
    (packet,) = encoder.encode(av.VideoFrame.from_ndarray(pixels, "gray"))
    data = pydicom.dcmread(scan(path, pixels, **tags))
    data.file_meta.TransferSyntaxUID, data.PixelData = uid.JPEGLSLossless, encapsulate([bytes(packet)])
    data.save_as(path)
    return path


def test_compressed_and_colour_scans_keep_their_pixels(tmp_path):
    colour = np.random.default_rng(0).integers(0, 255, (16, 24, 3), np.uint8)
    grey = colour[..., 0].copy()
    np.testing.assert_array_equal(load_image(jpeg_ls(tmp_path / "a.dcm", grey)), grey)
    np.testing.assert_array_equal(load_image(scan(tmp_path / "b.dcm", colour, "RGB"), colour=True), colour)


def test_what_could_unpack_to_any_size_is_refused(tmp_path):
    with pytest.raises(ImageError, match="more than 200,000,000 pixels"):
        load_image(scan(tmp_path / "a.dcm", Rows=60000, Columns=60000))
    with pytest.raises(ImageError, match="deflated"):
        load_image(scan(tmp_path / "b.dcm", syntax=uid.DeflatedExplicitVRLittleEndian))
    small = jpeg_ls(tmp_path / "c.dcm", np.zeros((16, 24), np.uint8)).read_bytes()
    with pytest.raises(ImageError, match="damaged"):
        load_image(small.replace(b"\x08\0\x10\0\x18", b"\x08\xff\xff\xff\xff"))


def test_scans_need_no_suffix_and_bring_their_scale(tmp_path):
    scan(tmp_path / "1.2.840.7", PixelSpacing=[0.25, 0.25], ImagerPixelSpacing=[0.3, 0.3])
    scan(tmp_path / "IM1", ImagerPixelSpacing=[0.3, 0.3])
    scan(tmp_path / "oblong.dcm", PixelSpacing=[0.2, 0.4])
    scan(tmp_path / "stack.dcm", np.stack([COUNTS] * 3), PixelSpacing=[0, 0])
    found = read_images(tmp_path, report=(report := Report()))
    assert [each.fields for each in found] == [
        {"scale": "0.25", "units": "mm"},
        {"scale": "0.3", "units": "mm"},
        {},
        {},
    ]
    assert "not square: 1 (oblong.dcm)" in str(report) and "passed over: 2 (stack.dcm)" in str(report)
    assert read_images(tmp_path / "IM1") == found[1:2]
    (tmp_path / "t.csv").write_text("image,scale,x0,y0\nIM1,,4,5\n1.2.840.7,2,4,5\n")
    assert [each.fields["scale"] for each in read_dataset(tmp_path / "t.csv")] == ["0.3", "2"]


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_brings_a_scans_pixels_and_nothing_else(tmp_path, format):
    pixels = np.arange(20000, dtype=np.uint16).reshape(100, 200)
    names = ("IM1", "b.dcm", "misnamed.png")
    data = dataset(*(Sample(scan(tmp_path / name, pixels), (instance(),), {}, name) for name in names))
    export_dataset(data, tmp_path / "out", format, images="link")
    assert not any(PATIENT.encode() in each.read_bytes() for each in tmp_path.glob("out/**/*.*"))
    back = read_dataset(tmp_path / "out")
    assert len(back) == 3 and all(
        (load_image(each.image) == load_image(tmp_path / "IM1")).all() for each in back
    )


def test_damage_gives_pixels_or_an_error_that_quotes_nothing(tmp_path, caplog, recwarn):
    whole = scan(tmp_path / "a.dcm", SpecificCharacterSet="ISO_IR 100", **WINDOW).read_bytes()
    length = whole.index(b"ISO_IR") - 2
    caplog.set_level(0)

    @given(st.just(length) | st.integers(132, len(whole) - 1), st.binary(min_size=1, max_size=2))
    def check(at, junk):
        try:
            assert load_image(whole[:at] + junk + whole[at + len(junk) :]).dtype == np.uint8
        except ImageError as error:
            assert PATIENT not in str(error)

    check()
    assert PATIENT not in caplog.text and not recwarn


def test_scans_that_are_named_by_numbers_keep_their_whole_names(tmp_path):
    names, shape = ["1.2.840.5", "1.2.840.6"], instance([(0.5, 0.5), (1, 0.5), (3, 1)])
    scans = dataset(*(Sample(scan(tmp_path / name), (shape,), name=name) for name in names))
    write_dataset(scans, tmp_path / "out.tps")
    write_dataset(scans, tmp_path / "pts", "pts")
    draw_folder(scans, tmp_path / "drawn", False, Report(), lambda *_: None)
    assert re.findall("ID=(.*)", (tmp_path / "out.tps").read_text()) == names
    for pattern in ("pts/*.pts", "drawn/*.jpg"):
        assert sorted(each.stem for each in tmp_path.glob(pattern)) == names
