"""Train, validation and test splits that share no person."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from landfit.errors import LandfitError
from landfit.formats.common.paths import fold
from landfit.formats.common.splits import SPLITS
from landfit.records import Dataset, Sample

Shares: TypeAlias = tuple[float, float, float]


def parse_splits(text: str) -> Shares:
    """The shares in text such as `80,10,10`, `0.8/0.1/0.1` or, with no test split, `90,10`."""
    try:
        train, val, *test = map(float, re.split(r"[,/: ]+", text.replace("%", "").strip()))
        (last,) = test or [0.0]
    except ValueError:
        raise LandfitError(
            f"Give the splits as shares of train, val and test, such as 80,10,10, not {text}."
        ) from None
    return train, val, last


def with_splits(dataset: Dataset, shares: Shares) -> Dataset:
    """The dataset with each sample's `split` set anew. The same dataset always splits the same way."""
    if not (min(shares) >= 0 and 0 < sum(shares) < math.inf):
        raise LandfitError("The shares of the splits must not be negative, or all be 0.")
    samples = dataset.samples
    wanted = {
        split: len(samples) * share / sum(shares)
        for split, share in zip(SPLITS, shares, strict=True)
        if share
    }
    groups = sorted(
        groups_by_person(samples), key=lambda group: min(_shuffle_key(samples[index]) for index in group)
    )
    if len(groups) < len(wanted):
        raise LandfitError(
            f"{len(wanted)} splits need as many people or images, but there are {len(groups)}."
        )
    counts, splits = dict.fromkeys(wanted, 0), {}
    for done, group in enumerate(groups):
        empty = [split for split in wanted if not counts[split]]
        # A group goes where most is lacking, until the few that are left must fill the empty splits.
        choices = empty if len(groups) - done <= len(empty) else list(wanted)
        split = max(choices, key=lambda each: wanted[each] - counts[each])
        counts[split] += len(group)
        splits.update(dict.fromkeys(group, split))
    return dataset.with_samples(
        replace(s, fields={**s.fields, "split": splits[i]}) for i, s in enumerate(samples)
    )


def groups_by_person(samples: Sequence[Sample]) -> list[list[int]]:
    """The indices of samples that must stay together, since a person or an image links them.

    Names that differ only in their case or their kind of space are one person's.
    """
    parents = list(range(len(samples)))  # A union-find forest.

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    firsts: dict[object, int] = {}
    for index, sample in enumerate(samples):
        for link in filter(None, (sample.image, fold(sample.fields.get("person", "")).strip())):
            parents[root(index)] = root(firsts.setdefault(link, index))
    groups: dict[int, list[int]] = {}
    for index in range(len(samples)):
        groups.setdefault(root(index), []).append(index)
    return list(groups.values())


def _shuffle_key(sample: Sample) -> bytes:
    """A place in a shuffle that does not depend on the order of the samples."""
    return hashlib.sha256(
        ascii(sample.fields.get("person") or sample.name or sample.image.name).encode()
    ).digest()
