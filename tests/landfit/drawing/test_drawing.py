import json
import re

import av
import numpy as np
import pytest
from PIL import Image

from landfit import LandfitError
from landfit.drawing import page
from landfit.drawing.choosing import to_draw
from landfit.drawing.folder import draw_folder
from landfit.drawing.pen import Pen
from landfit.drawing.unfitted import REASON, load_unfitted, save_unfitted, with_reason
from landfit.drawing.video import draw_video
from landfit.fitting.threads import silent
from landfit.formats import Report, write_dataset
from landfit.records import Contour, Dataset, Instance, Sample, Scheme
from landfit.video.paths import frame_path
from landfit.video.reading import Video
from support.videos import counting, number_in

SCHEME = Scheme("pair", ("a", "b"), contours=(Contour("line", (0, 1)),))
PAIR = np.array([(20.0, 70), (60, 70)])


def photo(path, *instances, size=(128, 96)):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", size).save(path)
    return Sample(path, instances, name=path.name)


def pair(shift=0, **details):
    return Instance.from_shape(PAIR + shift, **details)


def drawn(*instances):
    pixels = np.zeros((96, 128, 3), np.uint8)
    Pen(Dataset(SCHEME, (Sample(None, instances),))).draw(pixels, instances)
    return pixels


def colour_at(pixels, place):
    return pixels[round(place[1]), round(place[0])].astype(int)


def cards_of(file):
    return json.loads(re.search(r'id="cards">(.*?)</script>', file.read_text())[1])


def test_a_point_is_drawn_where_it_is_and_an_unsure_one_is_a_ring():
    lone = drawn(Instance.from_shape([(30.5, 40), (np.nan, np.nan)])).sum(axis=2)
    rows, columns = np.indices(lone.shape)
    assert [np.average(each, weights=lone) for each in (columns, rows)] == pytest.approx([30.5, 40], abs=0.6)

    sure, unsure = (drawn(pair(score=0.9, likelihoods=np.array([each, 1]))) for each in (0.9, 0.1))
    inside = PAIR[0] - (1, 0)
    assert colour_at(sure, inside).max() > 200 > 60 > colour_at(unsure, inside).max()
    assert unsure[:, :18].max() > 150 and colour_at(sure, PAIR.mean(axis=0)).max() > 150
    assert not drawn(Instance.from_shape([(1e6, 1e6), (1e6, -1e6)])).any()


def test_a_folder_keeps_names_inside_it_and_never_replaces_an_original(tmp_path):
    samples = [photo(tmp_path / "in" / name, pair()) for name in ("a.jpg", "a.png")]
    samples += [Sample(samples[0].image.with_name("gone.png"), (pair(),), name="../../gone.png")]
    dataset, report = Dataset(SCHEME, tuple(samples)), Report()
    assert draw_folder(dataset, tmp_path / "out", False, report, silent) == 2
    assert sorted(each.name for each in (tmp_path / "out").glob("*.jpg")) == ["a-2.jpg", "a.jpg"]
    assert colour_at(np.array(Image.open(tmp_path / "out/a.jpg")), PAIR[0]).max() > 200
    assert report.lines() == ["Images that could not be read: 1 (../../gone.png)."]
    with pytest.raises(LandfitError, match="own image"):
        draw_folder(dataset, tmp_path / "in", True, report, silent)


def test_a_film_keeps_every_frame_and_each_id_its_colour(tmp_path):
    video = counting(tmp_path / "clip.mp4", 30)
    left, right = pair(id="ann"), pair((50, 15), id="bob")
    objects = {3: (left, right), 20: (right, left), 21: (right,), 99: (left,)}
    samples = tuple(Sample(frame_path(video, number), each) for number, each in objects.items())
    assert draw_video(Dataset(SCHEME, samples), tmp_path / "out.mp4", False, report := Report(), silent) == 30
    film = Video(tmp_path / "out.mp4")
    frames = [film.pixels(frame) for _, frame in film.frames()]
    assert list(map(number_in, frames)) == list(range(30)) and (film.rate, film.size) == (25, (128, 96))
    bobs = np.array([colour_at(frames[number], right.shape[1]) for number in (3, 20, 21)])
    assert np.ptp(bobs, axis=0).max() < 60 < np.abs(colour_at(frames[3], PAIR[0]) - bobs[0]).max()
    assert np.ptp(colour_at(frames[4], right.shape[1])) < 30
    assert report.lines() == ["Frames with shapes that their video lacks: 1 (clip.mp4)."]


def test_a_damaged_frame_keeps_its_place(tmp_path):
    video = counting(tmp_path / "clip.mp4", 40)
    with av.open(str(video)) as file:
        start, size = [(packet.pos, packet.size) for packet in file.demux()][16]
    content = bytearray(video.read_bytes())
    content[start : start + size] = b"\xff" * size
    video.write_bytes(content)
    dataset, report = Dataset(SCHEME, (Sample(frame_path(video, 0), (pair(),)),)), Report()
    assert draw_video(dataset, tmp_path / "out.mp4", False, report, silent) == 40
    assert number_in(Video(tmp_path / "out.mp4").read(39)) == 39 and "Damaged frames" in str(report)


def test_still_images_of_any_size_make_a_film(tmp_path):
    samples = photo(tmp_path / "a.png", pair()), photo(tmp_path / "b.png", pair((44, 70)), size=(128, 192))
    draw_video(Dataset(SCHEME, samples), tmp_path / "out.mp4", False, Report(), silent, 5)
    film = Video(tmp_path / "out.mp4")
    assert (len(film), film.rate) == (2, 5) and colour_at(film.read(1), (64, 70)).max() > 150


def test_a_page_has_the_unfitted_and_then_the_doubtful_and_puts_further_pictures_beside_it(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(page, "EMBEDDED", 2)
    scores = {"plain": None, "sure": 0.9, "doubtful": 0.1}
    samples = [photo(tmp_path / f"{name}.png", pair(score=score)) for name, score in scores.items()]
    samples += [with_reason(photo(tmp_path / "empty.png"), "Nothing is there.")]
    out = tmp_path / "my fits.html"
    page.draw_page(Dataset(SCHEME, tuple(samples)), out, False, Report(), silent)
    cards = cards_of(out)
    assert [card["name"] for card in cards] == ["empty.png", "doubtful.png", "sure.png", "plain.png"]
    assert cards[0]["note"] == "Nothing is there." and cards[3]["picture"] == "my%20fits_files/3.jpg"
    assert [each.name for each in (tmp_path / "my fits_files").iterdir()] == ["3.jpg"]
    page.draw_page(Dataset(SCHEME, tuple(samples[1:])), out, True, Report(), silent)
    assert not (tmp_path / "my fits_files").exists()


def test_the_unfitted_come_from_the_list_beside_a_dataset_or_from_the_images_that_are_named(tmp_path):
    fitted, failed, _ = (photo(tmp_path / "in" / name, pair()) for name in ("a.png", "b.png", "c.png"))
    write_dataset(Dataset(SCHEME, (fitted,)), fits := tmp_path / "fits.csv")
    save_unfitted(fits, [with_reason(failed, "why")])

    def chosen(images):
        return [
            (each.image.name, len(each.instances), each.fields.get(REASON)) for each in to_draw(fits, images)
        ]

    assert chosen(None) == [("a.png", 1, None), ("b.png", 0, "why")]
    assert chosen(tmp_path / "in") == [*chosen(None), ("c.png", 0, None)]
    with pytest.raises(LandfitError, match="no shape on any image"):
        chosen(counting(tmp_path / "clip.mp4", 3))
    (tmp_path / ".fits.csv.unfitted.json").write_text('{"images": [1]}')
    with pytest.raises(LandfitError, match="is damaged"):
        chosen(None)
    save_unfitted(fits, [])
    assert load_unfitted(fits) == []
