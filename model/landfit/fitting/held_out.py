"""Keeping training and testing apart: which rows may train, and which images a model saw."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from landfit.errors import ImageError
from landfit.fitting.pixels.cache import file_identity
from landfit.fitting.threads import Result
from landfit.formats.common.splits import MIXED, links_of, split_of
from landfit.images import open_file
from landfit.records import Sample

OTHER_NAMES = (MIXED, "dev", "eval", "evaluation", "holdout", "heldout", "held-out", "held_out")
"""Held-out splits besides test and validation."""


def may_train(samples: Sequence[Sample]) -> list[bool]:
    """False for test and validation rows, and for rows with no split that share an image, video or person."""
    splits = [sample.fields.get("split", "").strip().lower() for sample in samples]
    held = [split_of(split) in ("val", "test") or split in OTHER_NAMES for split in splits]
    taken = {link for sample, out in zip(samples, held, strict=True) if out for link in links_of(sample)}
    rows = zip(samples, splits, held, strict=True)
    return [not out if split else taken.isdisjoint(links_of(sample)) for sample, split, out in rows]


def per_version(read: Callable[[Path], Result]) -> Callable[[Path], Result]:
    """Remember what `read` says of a file until the file changes, since each retraining asks again."""
    cached = lru_cache(maxsize=1 << 14)(lambda path, _: read(path))
    return lambda path: cached(path, identity) if (identity := file_identity(path)) else read(path)


@per_version
def digest(image: Path) -> int:
    """64 bits of a file's SHA-256, so the same under any name; 0 if it cannot be read."""
    with suppress(OSError, ImageError), open_file(image) as stream:
        return int.from_bytes(hashlib.file_digest(stream, "sha256").digest()[:8])
    return 0
