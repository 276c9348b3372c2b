"""Which failures of a request may pass, and trying again after them."""

from collections.abc import Callable
from typing import TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_before_delay

from landloop.errors import ServerError

Result = TypeVar("Result")

FIRST_PAUSE = 0.25
PATIENCE_SECONDS = 4.0
"""Enough for four more tries, and short enough not to hide an outage."""

_given_up: set[str] = set()
"""Until one of these servers answers, it gets one try at each request, or a batch would wait for each."""


def retry_after(failure: httpx.Response | Exception) -> float | None:
    """How long to leave a server that is busy or has dropped the connection. None for any other failure."""
    if not isinstance(failure, httpx.Response):
        dropped = httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError
        return 0.0 if isinstance(failure, dropped) else None
    if failure.status_code not in (408, 429) and not failure.is_server_error:
        return None
    asked = failure.headers.get("retry-after", "")
    return float(asked) if asked.isdecimal() else 0.0


def retried(
    server: str,
    attempt: Callable[[], Result],
    safe_after: Callable[[ServerError], bool] = lambda _: True,
    seconds: float | None = None,
) -> Result:
    """Repeat an attempt at doubling intervals, for as long as its failure may pass and repeating is safe."""

    def worth_it(error: BaseException) -> bool:
        return isinstance(error, ServerError) and error.retry_after is not None and safe_after(error)

    def pause(state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", 0.0)
        return max(asked, FIRST_PAUSE * 2.0 ** (state.attempt_number - 1))

    stop = stop_before_delay(seconds or (0 if server in _given_up else PATIENCE_SECONDS))
    try:
        result = Retrying(retry=retry_if_exception(worth_it), wait=pause, stop=stop, reraise=True)(attempt)
    except ServerError as error:
        if worth_it(error):
            _given_up.add(server)
        raise
    _given_up.discard(server)
    return result
