"""Small videos whose frames show their own numbers."""

from fractions import Fraction

import av
import cv2
import numpy as np

from landfit.images import load_image

SIZE = 128, 96


def numbered(number):
    """Its bits as stripes, above a gradient that shows which way up it is."""
    pixels = np.zeros((*SIZE[::-1], 3), np.uint8)
    pixels[:48] = np.repeat([255 * (number >> bit & 1) for bit in range(8)], 16)[:, None]
    pixels[48:] = np.random.default_rng(number).integers(0, 60, (48, 128, 1)) + np.arange(128)[:, None]
    return pixels


def number_in(pixels):
    return sum(int(pixels[24, 8 + 16 * bit, 0] > 127) << bit for bit in range(8))


def film(path, frames, codec="h264", *, times=None, turn=0, mirror=False, **container_options):
    """`times` are in milliseconds. `turn` and `mirror` are left to the player, as a phone leaves them."""
    with av.open(str(path), "w", container_options=container_options) as file:
        stream = file.add_stream(codec, 25, {"g": "12", "bf": "0" if codec == "mjpeg" else "2"})
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if turn or mirror:
            stream.set_display_rotation(turn, hflip=mirror)
        for number, pixels in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = number if times is None else int(times[number])
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def counting(path, count=60, codec="h264", **options):
    return film(path, map(numbered, range(count)), codec, **options)


def stage(actors, size=(640, 320)):
    """A frame and its true shapes. Each actor is a drawn face's sample, with its middle, angle and zoom."""
    pixels, shapes = np.full((*size[::-1], 3), 120, np.uint8), []
    for sample, place, angle, zoom in actors:
        face, shape = load_image(sample.image, colour=True), sample.instances[0].shape
        middle = shape.mean(axis=0)
        matrix = cv2.getRotationMatrix2D(tuple(middle), angle, zoom * 90 / np.ptp(shape[:, 0]))
        matrix[:, 2] += place - middle
        mask = cv2.circle(np.zeros(size[::-1], np.uint8), tuple(map(int, place)), int(85 * zoom), 1, -1)
        cv2.copyTo(cv2.warpAffine(face, matrix, size, borderMode=cv2.BORDER_REPLICATE), mask, pixels)
        shapes.append(shape @ matrix[:, :2].T + matrix[:, 2])
    return pixels, shapes
