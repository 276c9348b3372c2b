"""How many damaged shapes `audit` ranks in the top 10%: `python -m benchmarks.audit DATA`.

The rows are wild68's first 310 training rows and its 224 test rows. The audit's settings were chosen on the
next 534 training rows, with other damage.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.tables import table
from landfit.evaluation.audit import audit
from landfit.evaluation.objects import as_dataset, labelled_objects
from landfit.formats import read_dataset
from landfit.metrics import object_size
from landfit.records import Scheme, Shape

RUNS = 3
DAMAGES = {  # and what the audit should call each
    "two points swapped": "swapped",
    "neighbours swapped": "swapped",
    "shape mirrored": "mirrored",
    "part mirrored": "mirrored",
    "point displaced": "displaced",
    "part displaced": "displaced",
    "shape displaced": "displaced",
}


def damaged(shape: Shape, damage: str, scheme: Scheme, rng: np.random.Generator) -> Shape:
    """Displacements are 10 to 25% of the eye distance, and swapped points are at least 10% apart."""
    size, shape = object_size(shape, scheme), shape.copy()
    point, part = rng.integers(len(shape)), scheme.parts[rng.choice(list(scheme.parts))]
    points = np.array({"point": [point], "part": part}.get(damage.split()[0], range(len(shape))))
    if damage.endswith("mirrored"):
        shape[points] = shape[scheme.mirror_order][points]
    elif damage.endswith("displaced"):
        angle = rng.uniform(0, 2 * np.pi)
        shape[points] += size * rng.uniform(0.1, 0.25) * np.array([np.cos(angle), np.sin(angle)])
    else:
        pairs = np.argwhere(np.linalg.norm(shape[:, None] - shape, axis=2) >= 0.1 * size)
        pair = rng.choice(pairs[pairs[:, 1] - pairs[:, 0] == 1] if damage.startswith("neighbours") else pairs)
        shape[pair] = shape[pair[::-1]]
    return shape


def damage_found(data: Path) -> str:
    labels = data / "wild68" / "labels.csv"
    training, test = (read_dataset(labels, "face68", split) for split in ("train", "test"))
    clean, scheme = labelled_objects(training)[:310] + labelled_objects(test), test.scheme

    made, found, named = Counter[str](), Counter[str](), Counter[str]()
    accused: list[bool] = []
    for seed in range(RUNS):
        rng, objects, damage_of = np.random.default_rng(seed), list(clean), {}
        for row in rng.choice(len(objects), round(0.05 * len(objects)), replace=False):
            damage = damage_of[objects[row].name] = list(DAMAGES)[made.total() % len(DAMAGES)]
            made[damage] += 1
            instance = objects[row].instance
            shape = damaged(instance.shape, damage, scheme, rng)
            objects[row] = objects[row]._replace(instance=instance.replace(shape=shape))
        findings = audit(as_dataset(scheme, objects))
        undamaged = [each for each in findings if each.sample.name not in damage_of]
        accused += [each.kind is not None for each in undamaged]
        for finding in findings[: len(objects) // 10]:
            if damage := damage_of.get(finding.sample.name, ""):
                found[damage] += 1
                named[damage] += finding.kind == DAMAGES[damage]

    rows = [[damage, *(str(each[damage]) for each in (made, found, named))] for damage in DAMAGES]
    total = ["all", *(str(each.total()) for each in (made, found, named))]
    return (
        table(["Damage", "Shapes", "In the top 10%", "And rightly named"], [*rows, total])
        + f"\n\nOf the shapes that were not damaged, {np.mean(accused):.1%} are called suspect."
    )


if __name__ == "__main__":
    print(damage_found(Path(sys.argv[1])))
