"""A dataset's splits, by whatever names."""

import re
from collections.abc import Sequence

from landfit.errors import LandfitError
from landfit.records import Sample

SPLITS = ("train", "val", "test")


def split_of(name: str) -> str | None:
    """Which of `SPLITS` a name such as `Training`, `validation` or `val2017` means."""
    match = re.fullmatch(r"(train|val|test)(ing|id|idation)?\d{0,4}", name.strip().lower())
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
