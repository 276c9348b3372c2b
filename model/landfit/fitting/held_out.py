"""Keeping training and testing apart: which rows may train, and which images a model saw."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from landfit.formats.common.splits import split_of
from landfit.records import Sample

OTHER_NAMES = ("mixed", "dev", "eval", "evaluation", "holdout", "heldout", "held-out", "held_out")
"""Held-out splits besides test and validation. An image is `mixed` if its people are of several splits."""


def may_train(samples: Sequence[Sample]) -> list[bool]:
    """False for test and validation rows, and for rows with no split that share an image, video or person."""

    def links(sample: Sample) -> set[object]:
        names = ((key, sample.fields.get(key, "").strip().casefold()) for key in ("person", "video"))
        return {sample.image, *(link for link in names if link[1])}

    splits = [sample.fields.get("split", "").strip().lower() for sample in samples]
    held = [split_of(split) in ("val", "test") or split in OTHER_NAMES for split in splits]
    taken = {link for sample, out in zip(samples, held, strict=True) if out for link in links(sample)}
    rows = zip(samples, splits, held, strict=True)
    return [not out if split else taken.isdisjoint(links(sample)) for sample, split, out in rows]


def digest(image: Path) -> int:
    """64 bits of a file's SHA-256, so the same under any name; 0 if it cannot be read."""
    try:
        status = image.stat()
        return _digest(image, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return 0


@lru_cache(maxsize=1 << 14)
def _digest(image: Path, *version: int) -> int:
    with image.open("rb") as stream:
        return int.from_bytes(hashlib.file_digest(stream, "sha256").digest()[:8])
