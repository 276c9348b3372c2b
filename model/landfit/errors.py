"""Errors that a user can act on. Each message is a sentence that names the cause."""


class LandfitError(Exception):
    """Bad input or a bad setting. The command line shows the message without a traceback."""


class ImageError(LandfitError):
    """An image is missing, damaged or past a limit."""


class NoObjectError(LandfitError):
    """The model found nothing to fit in an image."""


class WeightsError(LandfitError):
    """The pretrained network's weights cannot be had."""
