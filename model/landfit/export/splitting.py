"""Train, validation and test splits that share no person, and that stay as a dataset grows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from landfit.errors import LandfitError
from landfit.formats.common.report import Report
from landfit.formats.common.splits import MIXED, SPLITS, Link, Shares, assign_splits, given_split, links_of
from landfit.records import Dataset, Sample

__all__ = ["Shares", "describe_splits", "groups_by_person", "parse_splits", "with_splits"]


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
    """The dataset with a `split` for each sample that has none (see `assign_splits`)."""
    if not (min(shares) >= 0 and 0 < sum(shares) < math.inf):
        raise LandfitError("The shares of the splits must not be negative, or all be 0.")
    return dataset.with_samples(
        sample if given_split(sample) else replace(sample, fields={**sample.fields, "split": split})
        for sample, split in zip(dataset, assign_splits(dataset.samples, shares), strict=True)
    )


def describe_splits(before: Dataset, after: Dataset, shares: Shares) -> list[str]:
    """Sentences on what `with_splits` made of a dataset."""
    report, splits = Report(), {sample.image: given_split(sample) or MIXED for sample in after}
    counts = Counter(splits.values())
    report.add("Images that keep their given split", "", len({s.image for s in before if given_split(s)}))
    for sample in {s.image: s for s in after if splits[s.image] == MIXED}.values():
        report.add(
            f"Images in `{MIXED}`, as they or their video show people of different splits", sample.name
        )
    found = defaultdict[Link, set[str]](set)
    for sample in filter(given_split, before):
        for link in links_of(sample):
            found[link].add(given_split(sample))
    for (kind, name), own in found.items():
        report.add("People, videos and images that were given several splits", f"{kind} {name}", len(own) > 1)
    empty = [split for split, share in zip(SPLITS, shares, strict=True) if share and not counts[split]]
    return [
        f"Images in each split: {', '.join(f'{split} {count:,}' for split, count in counts.most_common())}.",
        *(
            [f"No image fell in {' or '.join(empty)}: too few people or images lack a split."]
            if empty
            else []
        ),
        *report.lines(),
    ]


def groups_by_person(samples: Sequence[Sample]) -> list[list[int]]:
    """The indices of samples that must stay together, since a person, a video or an image links them.

    Names that differ only in their case or their kind of space are one person's.
    """
    parents = list(range(len(samples)))  # A union-find forest.

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    firsts: dict[Link, int] = {}
    for index, sample in enumerate(samples):
        for link in links_of(sample):
            parents[root(index)] = root(firsts.setdefault(link, index))
    groups: dict[int, list[int]] = {}
    for index in range(len(samples)):
        groups.setdefault(root(index), []).append(index)
    return list(groups.values())
