"""Choosing the frames that are worth labelling: a few that stand for all the others."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from landfit.errors import ImageError
from landfit.records import Doubles, Floats, Pixels
from landfit.video.reading import Video

CANDIDATES = 240  # How many frames are decoded to choose from.
FEWEST_KEYFRAMES = 80  # With so many, only they are candidates, which spares decoding the rest.
THUMBNAIL, SCENE, CROP = (128, 96), (32, 24), 33
"""In pixels: a frame as it is decoded, as whole frames are compared, and the crop round what moves."""
NOISE = 6  # A change of so many grey levels may be the codec's alone.


def candidates(video: Video, count: int, taken: Collection[int] = ()) -> list[int]:
    """Frames that are spread evenly over the video, enough to choose `count` from."""
    keys, every = (np.setdiff1d(each, list(taken)) for each in (video.keyframes, np.arange(len(video))))
    pool = keys if len(keys) >= max(FEWEST_KEYFRAMES, 3 * count) else every
    places = np.linspace(0, len(pool), min(len(pool), max(CANDIDATES, 3 * count)), endpoint=False)
    return list(map(int, pool[places.astype(int)]))


def varied_frames(video: Video, numbers: Sequence[int], count: int) -> list[int]:
    """The `count` of those frames that stand best for them all, in order. Damaged ones are passed over."""
    pictures = {}
    for number in sorted(numbers):
        with suppress(ImageError):
            pictures[number] = thumbnail(video.read(number, shrink=max(1, video.size[0] // THUMBNAIL[0])))
    return sorted(np.array(list(pictures))[most_varied(list(pictures.values()), count)].tolist())


def thumbnail(pixels: Pixels) -> Floats:
    small = cv2.resize(pixels, THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.asarray(np.atleast_3d(small).mean(axis=2), np.float32)


def most_varied(thumbnails: Sequence[Floats], count: int) -> list[int]:
    """Greedy k-medoids: each choice most reduces all pictures' distances to their nearest chosen one.

    So a larger `count` only adds to the same choices. Pictures differ by their scene, and by the pose of
    whatever moves in it.
    """
    if len(thumbnails) <= count:
        return list(range(len(thumbnails)))
    scenes = np.array(
        [cv2.resize(each, SCENE, interpolation=cv2.INTER_AREA) for each in thumbnails], np.float32
    )
    crops = _moving_parts(np.array(thumbnails))
    poses = np.minimum(_apart(crops, crops), _apart(crops, crops[:, ::-1, ::-1]))  # An axis has two ends.
    gaps = np.sum([each / (each.mean() or 1) for each in (_apart(scenes, scenes), poses)], axis=0) ** 2
    chosen, nearest = list[int](), np.full(len(thumbnails), np.inf)
    for _ in range(count):
        costs = np.minimum(gaps, nearest).sum(axis=1)
        costs[chosen] = np.inf
        chosen.append(int(costs.argmin()))
        nearest = np.minimum(nearest, gaps[chosen[-1]])
    return chosen


def _moving_parts(thumbnails: Floats) -> Floats:
    """A crop round what differs from the background in each, turned to lie along its long axis."""
    changes = np.abs(thumbnails - np.median(thumbnails, axis=0))
    weights = (changes - changes.max(axis=(1, 2), keepdims=True).clip(3 * NOISE) / 3).clip(1e-6)
    moments = [cv2.moments(each) for each in weights]
    step = 4 / CROP * float(np.median([np.sqrt((m["mu20"] + m["mu02"]) / m["m00"]) for m in moments]))

    def crop(picture: Floats, m: dict[str, float]) -> Floats:
        angle = np.arctan2(2 * m["mu11"], m["mu20"] - m["mu02"]) / 2
        turn = step * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = np.c_[turn, np.array([m["m10"], m["m01"]]) / m["m00"] - turn.sum(axis=1) * (CROP // 2)]
        smooth, flags = (
            cv2.GaussianBlur(picture, (0, 0), max(step / 2, 0.5)),
            cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        )
        return np.asarray(
            cv2.warpAffine(smooth, matrix, (CROP, CROP), None, flags, cv2.BORDER_REPLICATE), np.float32
        )

    return np.array(list(map(crop, thumbnails, moments)))


def _apart(first: Floats, second: Floats) -> Doubles:
    return np.asarray(cdist(first.reshape(len(first), -1), second.reshape(len(second), -1)))
