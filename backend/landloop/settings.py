"""Settings that come from the environment, or to a running server from `connect`."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress

from landfit.errors import LandfitError

CHANGEABLE = ("LANDLOOP_PASSWORD", "LANDLOOP_ALLOWED_HOSTS", "LANDLOOP_CACHE_GB", "LANDLOOP_GRACE_SECONDS")
"""Those that `connect` passes on."""

overrides: dict[str, str] = {}
"""What it has passed on to this process."""
_current = ChainMap(overrides, os.environ)


def changeable() -> dict[str, str]:
    """As this process's environment has them."""
    return {name: os.environ[name] for name in CHANGEABLE if name in os.environ}


def check() -> None:
    """So that a bad number shows now, and not when it is first needed."""
    for name in ("LANDLOOP_CACHE_GB", "LANDLOOP_GRACE_SECONDS"):
        number(name, 0)


def number(name: str, default: float) -> float:
    text = _current.get(name, "").strip()
    with suppress(ValueError):
        if (value := float(text or default)) >= 0:
            return value
    raise LandfitError(f"{name} must be a number, 0 or more, and not {text!r}.")


def address(name: str, default: str) -> str:
    """For where a proxy or a container gives a server another address than the one that it listens on."""
    url = os.environ.get(name, "").strip().rstrip("/")
    if url and not re.fullmatch(r"https?://[^/\s@]+(/\S*)?", url):
        raise LandfitError(f"{name} must start with http:// or https://, and hold no login.")
    return url or default


def allowed_hosts(among: Mapping[str, str] = _current) -> set[str]:
    """The private hosts that the operator lets us fetch from, each as `host` or `host:port`."""
    return set(among.get("LANDLOOP_ALLOWED_HOSTS", "").lower().replace(",", " ").split())
