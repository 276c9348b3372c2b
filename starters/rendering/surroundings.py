"""What a studio keeps out of its photos: clutter, uneven light, things in the way, a poor camera."""

import cv2
import numpy as np

from landfit.records import Floats, Pixels, Shape
from landfit.synthetic.canvas import Canvas, band, ellipse, spline
from starters.points import contour, named


def clouds(random: np.random.Generator, side: int, count: int) -> Floats:
    """Smooth noise with about so many features across and down."""
    coarse = random.standard_normal((count, count), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def background(random: np.random.Generator, side: int) -> Pixels:
    """Overlapping discs and bars of all sizes, whose statistics are like those of photographs."""
    tone, contrast = random.uniform(10, 230), random.uniform(5, 80)
    pixels = np.full((side, side), tone, np.uint8)
    for _ in range(random.integers(5, 70)):
        size, grey = 4 * 25 ** random.random(), float(np.clip(random.normal(tone, contrast), 0, 255))
        x, y = random.integers(side, size=2).tolist()
        if random.random() < 0.5:
            cv2.circle(pixels, (x, y), int(size / 2), (grey,), -1, cv2.LINE_AA)
        else:
            angle = random.choice([0, 90, random.uniform(0, 180)])
            corners = cv2.boxPoints(((x, y), (size * 3, size * random.random()), angle))
            cv2.fillPoly(pixels, [corners.astype(np.int32)], (grey,), cv2.LINE_AA)
    grain = sum(clouds(random, side, count) * random.uniform(0, 9) for count in (6, 24, 90))
    return _coloured(cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.5, 3)) + grain)


def paint_hair(canvas: Canvas, shape: Shape, mm: float, random: np.random.Generator) -> None:
    """Long hair down both cheeks, a fringe, both or neither."""
    jaw, hairline = shape[contour("jaw")], shape[contour("hairline")]
    down = jaw[9] - hairline[5]
    down *= mm / np.hypot(*down)
    across = np.array([down[1], -down[0]])
    locks = []
    if random.random() < 0.35:
        for sign, cheek, temple in ((-1, jaw[:7:2], hairline[3::-3]), (1, jaw[:-8:-2], hairline[7::3])):
            edge = np.vstack([temple, cheek, cheek[-1] + 50 * down])
            edge += sign * across * random.normal(1, 2.5, (len(edge), 1))
            locks.append((spline(edge), spline(edge + sign * across * random.uniform(25, 50))))
    if random.random() < 0.25:
        ends = shape[named("*brow_[135]")] + down * random.normal(-10, 7, (6, 1))
        parting = hairline[random.integers(3, 8)] - 25 * down
        start, end = sorted(random.choice(6, 2, replace=False))
        first, last = (spline([parting, (hairline[2 * at] + ends[at]) / 2, ends[at]]) for at in (start, end))
        locks.append((first, last))
    grey = np.full(3, 15 + 170 * random.random() ** 2)
    for first, last in locks:
        canvas.paint(band(first, last), grey, 0.95, blur=1.5)
        for shade in (0.55, 1.45):
            strands = [first + share * (last - first) for share in random.uniform(-0.08, 1, 12)]
            canvas.paint(strands, grey * shade, 0.5, width=1)


def paint_make_up(canvas: Canvas, shape: Shape, mm: float, random: np.random.Generator) -> None:
    for eye in ("right_eye", "left_eye"):
        outline = spline(shape[contour(eye)], closed=True)
        canvas.paint(outline, (25, 20, 20), random.uniform(0.3, 0.7), width=1.5 * mm, blur=mm)


def paint_beard(canvas: Canvas, shape: Shape, mm: float, random: np.random.Generator) -> None:
    """A moustache and a beard on the chin, as short strokes of hair."""
    mouth, down = shape[contour("outer_lips")], np.array([0, mm])
    above, chin = spline(mouth[:7]), spline(shape[contour("jaw")][7:12])
    below = spline(mouth[[11, 10, 9, 8, 7]]) + 5 * down
    top, bottom = random.integers(len(above), size=250), random.integers(len(chin), size=500)
    roots = np.vstack(
        [
            above[top] - random.uniform(3, 11, (len(top), 1)) * down,
            below[bottom] + random.random((len(bottom), 1)) * (chin - below)[bottom],
        ]
    )
    roots[:, 0] += random.normal(0, 2 * mm, len(roots))
    hairs = np.stack([roots, roots + random.normal(3 * down, mm, roots.shape)], axis=1)
    canvas.paint(list(hairs), np.full(3, random.choice([20, 50, 200])), random.uniform(0.5, 0.9), width=1)


def paint_glasses(canvas: Canvas, shape: Shape, mm: float, random: np.random.Generator) -> None:
    right, left = shape[named("*_pupil")]
    across = (left - right) / 63
    axes = np.array([across, np.array([-across[1], across[0]]) * mm / np.hypot(*across)])
    circle = ellipse((0, 0), 1)
    lens = np.sign(circle) * np.abs(circle) ** random.uniform(0.5, 1) * (25, random.uniform(13, 21))
    lenses = [pupil + (lens + np.array([0, 3])) @ axes for pupil in (right, left)]
    temples = shape[named("*face_side_1")]
    bars = [(lenses[0][30], lenses[1][18]), (lenses[0][18], temples[0]), (lenses[1][30], temples[1])]
    canvas.paint(lenses, (20, 20, 20), random.choice([0.05, 0.1, 0.2, 0.6, 0.9]))
    frame = [*(np.vstack([each, each[0]]) for each in lenses), *map(np.array, bars)]
    canvas.paint(frame, np.full(3, 200 * random.random() ** 3), 0.85, width=random.uniform(0.8, 3) * mm)


def paint_obstacle(canvas: Canvas, shape: Shape, mm: float, random: np.random.Generator) -> None:
    """A blob, such as a hand or a microphone, on the face's edge."""
    centre = random.choice(shape[contour("jaw")]) + random.normal(0, 12 * mm, 2)
    corners = ellipse((0, 0), random.uniform(10, 35, 2) * mm)[::4] * random.uniform(0.6, 1.3, (8, 1))
    canvas.paint(spline(centre + corners, closed=True), np.full(3, random.uniform(10, 230)), blur=1)


def light(random: np.random.Generator, relief: Floats, mm: float) -> Floats:
    """A gain for each pixel: light from one side on a relief in millimetres, and patches of shade."""
    side = len(relief)
    relief = np.asarray(cv2.blur(cv2.blur(relief, (7, 7)), (7, 7)), np.float32)
    x, y = random.normal(0, (0.7, 0.4)).astype(np.float32) * np.float32(mm / 8)
    slope = x * cv2.Sobel(relief, -1, 1, 0) + y * cv2.Sobel(relief, -1, 0, 1)
    shade = np.tanh(clouds(random, side, 7) * random.uniform(1, 5)) * random.exponential(0.12)
    return np.asarray(np.exp(np.tanh(slope) + 0.2 * clouds(random, side, 4) + shade), np.float32)


def photograph(pixels: Pixels, gain: Floats, random: np.random.Generator) -> Pixels:
    """Grey pixels, with any colour balance, contrast, focus and noise."""
    grey = cv2.transform(pixels, random.dirichlet((3, 5, 1.5))[None]) * gain
    third = len(grey) // 3
    grey /= grey[third:-third, third:-third].mean() + 1
    grey = cv2.pow(grey, np.exp(random.normal(0, 0.25))) * np.float32(random.uniform(70, 165))
    soft = cv2.GaussianBlur(grey, (0, 0), 0.3 + random.exponential(0.45))
    noise = random.standard_normal(grey.shape, np.float32) * np.float32(random.exponential(1.5))
    return np.asarray((soft + noise).clip(0, 255), np.uint8)


def _coloured(grey: Floats) -> Pixels:
    return np.asarray(cv2.cvtColor(grey.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB), np.uint8)
