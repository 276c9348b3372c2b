"""A dataset's splits: their names, and the one that each image falls in."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from landfit.errors import LandfitError
from landfit.formats.common.paths import fold
from landfit.records import Sample

SPLITS = ("train", "val", "test")
MIXED = "mixed"
"""The split of an image that shows people of different splits, and so can be in none of theirs."""
Shares: TypeAlias = tuple[float, float, float]
Link: TypeAlias = tuple[str, str]
"""`image`, `video` or `person`, and which one."""


def split_of(name: str) -> str | None:
    """Which of `SPLITS` a name such as `Training`, `validation` or `val2017` means."""
    match = re.fullmatch(r"(train|val|test)(ing|id|idation)?[-_ ]?(set)?\d{0,4}", fold(name).strip(" .\t\n"))
    return match[1] if match else None


def only_split(samples: Sequence[Sample], split: str | None, source: object) -> Sequence[Sample]:
    """The samples of a split, in any case; if it has none, those of its other names. None keeps all."""
    if split is None:
        return samples
    splits = {sample.fields["split"] for sample in samples if "split" in sample.fields}
    wanted = {each for each in splits if each.strip().lower() == split.lower()} or {
        each for each in splits if split_of(split) and split_of(each) == split_of(split)
    }
    if not wanted:
        known = f"its splits are {', '.join(sorted(splits))}" if splits else "it has no splits"
        raise LandfitError(f"{source} has no split {split}; {known}.")
    return [sample for sample in samples if sample.fields.get("split") in wanted]


def given_split(sample: Sample) -> str:
    """The sample's own split, under our name for it if we have one; empty if it has none."""
    given = sample.fields.get("split", "").strip()
    return "" if given == MIXED else split_of(given) or given


def links_of(sample: Sample) -> list[Link]:
    """What ties a sample to others: its image, its video and its person, however their names are typed."""
    named = ((key, fold(sample.fields.get(key, "")).strip()) for key in ("video", "person"))
    return [("image", str(sample.image)), *((key, name) for key, name in named if name)]


def assign_splits(samples: Sequence[Sample], shares: Shares) -> list[str]:
    """Each sample's split: the given one, else its people's, else that of its video or image.

    A name's hash decides, and not its rank among the others, so added images move none of the earlier ones.
    """
    links = [dict(links_of(sample)) for sample in samples]
    # A scene is a video, or an image that is in none. All of it goes one way.
    videos = {own["image"]: ("video", own["video"]) for own in links if "video" in own}
    scenes = [videos.get(own["image"], ("image", own["image"])) for own in links]
    people = [("person", own.get("person", "")) for own in links]
    with_people = {own["image"] for own in links if "person" in own}

    given, claims = defaultdict[Link, set[str]](set), defaultdict[Link, set[str]](set)
    for sample, scene, person in zip(samples, scenes, people, strict=True):
        for link in (scene, person) if (split := given_split(sample)) else ():
            given[link].add(split)
    for sample, own, scene, person in zip(samples, links, scenes, people, strict=True):
        if "person" in own:
            claims[scene] |= given.get(person) or {_drawn(ascii(person), shares)}
        elif own["image"] not in with_people:
            name = ascii(scene) if scene[0] == "video" else _image_key(sample)
            claims[scene] |= given.get(scene) or {_drawn(name, shares)}

    def split_for(scene: Link) -> str:
        first, *others = claims[scene] | given.get(scene, set())
        return MIXED if others else first

    return [given_split(sample) or split_for(scene) for sample, scene in zip(samples, scenes, strict=True)]


def _image_key(sample: Sample) -> str:
    """The image's name, without what changes when its dataset is converted or exported."""
    parts = fold(sample.name or sample.image.name).rsplit(".", 1)[0].split("/")
    return ascii([part for part in parts if part not in ("..", "images", *SPLITS)])


def _drawn(name: str, shares: Shares) -> str:
    """Test comes first, so that it keeps its images when only the other two shares change."""
    draw = int.from_bytes(hashlib.sha256(name.encode()).digest()[:6]) / 2**48 * sum(shares)
    _, val, test = shares
    return "test" if draw < test else "val" if draw < test + val else "train"
