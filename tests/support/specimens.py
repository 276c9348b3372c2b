"""Drawn faces as a morphometrician's specimens: six landmarks, and the jaw as a curve."""

from landfit.images import image_size
from landfit.morphometrics.curves import resample

LANDMARKS = [30, 36, 39, 42, 45, 57]


def jaws_as_tps(samples, *, digitised=True, size=None):
    """Without `size`, the jaws have 16, 17 and 18 points in turn."""
    lines = []
    for index, sample in enumerate(samples):
        shape = sample.instances[0].shape * (1, -1) + (0, image_size(sample.image)[1])
        jaw = resample(shape[:17], size or 16 + index % 3)
        landmarks, curve = ([f"{x:.2f} {y:.2f}" for x, y in points] for points in (shape[LANDMARKS], jaw))
        lines += ["LM=6", *landmarks, "CURVES=1", f"POINTS={len(jaw)}", *curve] if digitised else ["LM=0"]
        lines += [f"IMAGE={sample.image}", f"ID=MCZ {sample.image.stem}", "SCALE=0.25"]
    return "\n".join(lines) + "\n"
