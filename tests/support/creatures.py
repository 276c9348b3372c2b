"""A drawn animal from the side: it has two hands, a leg that swings, and a tail that is sometimes absent."""

import cv2
import numpy as np

from landfit.records import Dataset, Instance, Sample, Scheme

SCHEME = Scheme.named(["nose", "eye", "back", "hip", "knee", "paw", "fore_paw", "tail"])
KNEE, PAW, TAIL = 4, 5, 7
WIDTH, HEIGHT = 360, 240


def creature(seed, tail=True, left=False):
    """Its RGB pixels and its shape."""
    random = np.random.default_rng(seed)
    ground = cv2.GaussianBlur(random.normal(size=(HEIGHT, WIDTH, 3)), (0, 0), 4) * 120 + (120, 160, 110)
    image = ground.clip(0, 255).astype(np.uint8)
    swing, fore = np.exp(1j * random.uniform(-1, 1, 2))
    hip = -35 + 10j
    parts = [
        78 - 18j,
        58 - 30j,
        -5 - 22j,
        hip,
        hip + 35j * swing,
        hip + 70j * swing**1.3,
        30 + 10j + 60j * fore,
    ]
    size, middle = random.uniform(0.9, 1.1), complex(*random.uniform((150, 90), (210, 120)))
    places = np.array([*parts, -85 - 40j, 0, 30 + 10j, 55 - 22j, -45]) * size + middle
    nose, eye, _, hip, knee, paw, fore_paw, tip, body, shoulder, head, rump = (
        (round(each.real), round(each.imag)) for each in places
    )
    cv2.ellipse(image, body, (round(52 * size), round(22 * size)), 0, 0, 360, (200, 120, 40), -1, cv2.LINE_AA)
    lines = [(hip, knee, 120), (knee, paw, 60), (shoulder, fore_paw, 240), (head, nose, 200)]
    for start, end, shade in lines + [(rump, tip, 20)] * tail:
        cv2.line(image, start, end, (shade, shade // 2, 30), 8, cv2.LINE_AA)
    for centre, radius, colour in [
        (head, 17, (220, 150, 70)),
        (eye, 4, (0, 0, 0)),
        (paw, 6, (255, 255, 255)),
    ]:
        cv2.circle(image, centre, radius, colour, -1, cv2.LINE_AA)
    shape = np.c_[places.real, places.imag][: len(SCHEME)].round()
    shape[TAIL] = shape[TAIL] if tail else np.nan
    return (image[:, ::-1].copy(), shape * (-1, 1) + (WIDTH - 1, 0)) if left else (image, shape)


def creatures(folder, seeds, left=()):
    """Every third has no tail. Those whose seeds are in `left` face that way."""
    samples = []
    for seed in seeds:
        image, shape = creature(seed, tail=seed % 3 > 0, left=seed in left)
        cv2.imwrite(str(path := folder / f"{seed}{'-left' * (seed in left)}.png"), image[..., ::-1])
        samples.append(Sample(path, (Instance.from_shape(shape),)))
    return Dataset(SCHEME, tuple(samples))


def errors(fit, shape):
    return np.linalg.norm(fit.shape - shape, axis=1)
