"""The service's errors. Each message is a sentence that names the cause."""

from landfit.errors import LandfitError


class StudioError(LandfitError):
    """Label Studio refused a request, or could not be reached (then `status` is 0)."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status

    @property
    def outage(self) -> bool:
        """Whether every other request would fail too."""
        return self.status in (0, 401)


class ConfigError(LandfitError):
    """A project's labelling config can't carry landmarks."""
