"""The log and the signals of a command that keeps running."""

import logging
import signal
import sys

from landfit.system import STOP_SIGNALS


def start_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.getLogger("landloop").addHandler(handler)
    logging.getLogger("landloop").setLevel(logging.INFO)


def stop_on_signals() -> None:
    """Make SIGTERM work like Ctrl+C, and keep a second one from cutting the shutdown short."""

    def stop(*_: object) -> None:
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(0)

    for each in STOP_SIGNALS:
        signal.signal(each, stop)
