"""The service's errors. Each message is a sentence that names the cause."""

from landfit.errors import ImageError, LandfitError


class ServerError(LandfitError):
    """A server refused a request, or could not be reached (then `status` is 0)."""

    def __init__(self, message: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        """The seconds after which the same request may succeed; None if that is not to be expected soon."""


class StudioError(ServerError):
    """That server is Label Studio, or a proxy in front of it."""

    @property
    def outage(self) -> bool:
        """Whether every other request would fail too."""
        return self.status in (0, 401, 429, 502, 503, 504)


class ImageUnavailableError(ServerError, ImageError):
    """The server that holds an image is busy or away. The image itself may be sound."""


class ConfigError(LandfitError):
    """A project's labelling config can't carry landmarks."""
