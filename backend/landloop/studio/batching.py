"""Sending many items in requests that a proxy lets through."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from landloop.errors import StudioError
from landloop.studio.client import Studio

Item = TypeVar("Item")


def send_in_batches(
    studio: Studio,
    items: Iterable[Item],
    size: Callable[[Item], int],
    send: Callable[[list[Item]], None],
    most: int | None = None,
) -> list[Item]:
    """Send items in order, at `most` so many at once. Returns those that are too large even alone.

    No proxy says what its limit is, so each refusal halves `studio.request_bytes`.
    """
    waiting, too_large, least_refused = deque(items), [], float("inf")
    while waiting:
        batch = [waiting.popleft()]
        total = size(batch[0])
        while waiting and len(batch) != most and total + size(waiting[0]) <= studio.request_bytes:
            total += size(waiting[0])
            batch.append(waiting.popleft())
        try:
            if total < least_refused:
                send(batch)
                continue
        except StudioError as error:
            if error.status != 413:
                raise
            least_refused = total
            studio.request_bytes = min(studio.request_bytes, total // 2)
        if len(batch) == 1:
            too_large += batch
        else:
            waiting.extendleft(reversed(batch))
    return too_large
