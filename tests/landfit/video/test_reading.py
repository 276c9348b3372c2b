import av
import numpy as np
import pytest

from landfit.errors import ImageError
from landfit.formats import read_dataset, write_dataset
from landfit.images import image_size, load_image
from landfit.video.paths import frame_of, frame_path
from landfit.video.reading import Video
from landfit.video.writing import write_video
from support.videos import SIZE, counting, film, number_in, numbered

KINDS = [
    ("a.mp4", "h264"),
    ("a.mov", "hevc"),
    ("a.mkv", "h264"),
    ("a.avi", "h264"),
    ("a.avi", "mpeg4"),
    ("a.avi", "mjpeg"),
    ("a.mts", "h264"),
    ("a.mpg", "mpeg2video"),
    ("a.h264", "h264"),
]


def numbers_read(video):
    found = [(number, number_in(video.pixels(frame))) for number, frame in video.frames()]
    assert all(number == shown for number, shown in found)
    return [number for number, _ in found]


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_frame_has_one_number_in_order_and_out_of_it(tmp_path, name, codec):
    video = Video(counting(tmp_path / name, 60, codec))
    assert (len(video), video.size, video.cut_short) == (60, SIZE, False)
    assert numbers_read(video) == list(range(60))
    wanted = [59, 0, 13, 14, 14, 11, 12, 40, 23, 24, 35]
    assert [number_in(video.read(number)) for number in wanted] == wanted
    with pytest.raises(ImageError, match="past its last, 59"):
        video.read(60)


def test_a_varying_rate_changes_no_number(tmp_path):
    times = np.random.default_rng(0).choice([8, 33, 400], 60).cumsum()
    video = Video(counting(tmp_path / "phone.mp4", times=times))
    assert numbers_read(video) == list(range(60)) and not video.cut_short
    assert [number_in(video.read(number)) for number in range(59, 0, -7)] == list(range(59, 0, -7))


def test_frames_that_a_trim_hides_are_not_counted(tmp_path):
    video = Video(counting(tmp_path / "trimmed.mp4", times=np.arange(60) * 40 - 200))
    assert len(video) == 55 and not video.cut_short
    assert [number_in(video.read(number)) for number in (30, 0, 54)] == [35, 5, 59]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_turned_video_is_upright(tmp_path, turn, mirror):
    upright = numbered(5)
    stored = np.rot90(upright[:, ::-1] if mirror else upright, -turn // 90)
    frame = frame_path(film(tmp_path / "phone.mp4", [stored] * 3, turn=turn, mirror=mirror), 1)
    assert image_size(frame) == SIZE
    assert np.abs(load_image(frame, colour=True) - upright.astype(int)).mean() < 12


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.mkv", "h264"), ("a.avi", "mjpeg")])
def test_a_video_that_is_cut_short_keeps_its_first_frames(tmp_path, name, codec):
    path = counting(tmp_path / name, 100, codec, **{"movflags": "faststart"} if "mp4" in name else {})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = Video(path)
    read = numbers_read(video)
    assert video.cut_short and read[:30] == list(range(30)) and len(read) < 60


def test_frames_go_on_after_damage_with_their_own_numbers(tmp_path):
    path = counting(tmp_path / "a.mp4")
    with av.open(str(path)) as file:
        start, size = [(packet.pos, packet.size) for packet in file.demux()][26]
    content = bytearray(path.read_bytes())
    content[start + size // 2 : start + size] = bytes(size - size // 2)
    path.write_bytes(content)
    video = Video(path)
    lost = sorted({*range(60)} - {*numbers_read(video)})
    assert lost and lost[0] >= 20 and lost[-1] < 40
    with pytest.raises(ImageError, match="is damaged"):
        video.read(lost[-1])


@pytest.mark.parametrize("content", [b"", b"no video", b"ffconcat version 1.0\nfile other.mp4\n"])
def test_what_is_no_video_is_refused(tmp_path, content):
    counting(tmp_path / "other.mp4", 3)
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(ImageError, match=r"a\.mp4 cannot be read"):
        Video(tmp_path / "a.mp4")


def test_a_written_video_reads_back(tmp_path):
    with (tmp_path / "a.mp4").open("wb") as stream:
        write_video(stream, (numbered(number)[:95] for number in range(9)), 29.97)
    video = Video(tmp_path / "a.mp4")
    assert (numbers_read(video), video.size, round(video.rate, 2)) == (list(range(9)), SIZE, 29.97)


@pytest.mark.parametrize("output", ["b.csv", "b.json"])
def test_a_table_names_frames_and_other_formats_bring_them(tmp_path, output):
    counting(tmp_path / "clip.mp4")
    (tmp_path / "a.csv").write_text("image,frame,x0,y0\nclip.mp4,41,5,6\nclip.mp4,7,8,9\nclip.mp4,x,1,2\n")
    write_dataset(read_dataset(tmp_path / "a.csv"), tmp_path / output)
    again = read_dataset(tmp_path / output)
    assert [number_in(load_image(each.image, colour=True)) for each in again] == [41, 7]
    assert [each.fields for each in again] == [{"video": "clip.mp4", "frame": n} for n in ("41", "7")]
    assert all(bool(frame_of(each.image)) == (output == "b.csv") for each in again)
