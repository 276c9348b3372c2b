"""Getting the image at a task's address, which anyone who can add a task may have chosen."""

import base64
import ipaddress
import re
import socket
import time
from collections.abc import Collection, Iterable
from functools import partial
from itertools import chain
from urllib.parse import quote

import httpx

from landfit.errors import ImageError
from landfit.images import MAX_BYTES
from landloop.errors import ImageUnavailableError, StudioError
from landloop.studio.client import Studio, certificates
from landloop.studio.names import upload_of
from landloop.studio.retrying import retried, retry_after

REDIRECTS = 5
DEADLINE_SECONDS = 60
_CLOUD = ("s3", "gs", "azure-blob")
_STUDIO_FILE = re.compile(
    r"(?P<prefix>(/[^/?]+)*?)"
    r"(?P<route>/(data/upload/[^?]+|data/local-files/?|tasks/\d+/(resolve|presign)/?)(\?.*)?)"
)
_LATER = "The download will be tried again."


def download(studio: Studio, task: int, address: str, allowed: Collection[str]) -> bytes:
    """Label Studio's own files come from the configured Label Studio, and others without its token.

    Raises `StudioError` if no image could be had now, and `ImageUnavailableError` if this one may come later.
    """
    try:
        url = _first_url(task, address)
        return retried(url.netloc.decode() or studio.url, partial(_follow, studio, url, allowed))
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError) as error:
        raise ImageError(f"The image could not be downloaded ({error or type(error).__name__}).") from error
    except StudioError as error:
        if error.outage:
            raise
        if error.retry_after is None:
            raise ImageError(f"Label Studio does not serve the image (it answers {error.status}).") from error
        cause = f"Label Studio answers {error.status}, so its storage may be down or lack the file."
        raise ImageUnavailableError(f"{cause} {_LATER}", error.status, error.retry_after) from error


def _first_url(task: int, address: str) -> httpx.URL:
    if upload := upload_of(address):  # This route serves an upload from any storage.
        return httpx.URL(f"/data/{quote(upload)}")
    if (url := httpx.URL(address)).scheme not in _CLOUD:
        return url
    encoded = base64.urlsafe_b64encode(address.encode()).decode()
    return httpx.URL(f"/tasks/{task}/resolve/", params={"fileuri": encoded})


def _follow(studio: Studio, url: httpx.URL, allowed: Collection[str]) -> bytes:
    for hop in range(REDIRECTS):
        route = _studio_route(httpx.URL(studio.url), url, redirected=hop > 0)
        found = _from_studio(studio, route) if route else _from_host(url, allowed)
        if isinstance(found, bytes):
            return found
        url = url.join(found)
    raise ImageError("The image's address redirects too many times.")


def _studio_route(base: httpx.URL, url: httpx.URL, *, redirected: bool) -> str:
    """Where under its address Label Studio serves this file; empty if it is not Label Studio's."""
    found = _STUDIO_FILE.fullmatch(url.raw_path.decode())
    if not found or ".." in url.path.split("/"):
        return ""
    # A task may name Label Studio by another of its names. A presigned address that looks alike does not.
    alias = not redirected and found["route"].startswith("/data/")
    at_base = found["prefix"] in ("", base.path.rstrip("/")) and (alias or url.netloc == base.netloc)
    return found["route"] if at_base or not url.host else ""


def _from_studio(studio: Studio, route: str) -> bytes | str:
    """The image, or the address that Label Studio redirects to."""
    with studio.stream("GET", route) as reply:
        if reply.next_request and reply.next_request.url.raw_path == reply.url.raw_path:
            studio.refuse_redirect(reply)  # As from http to https, which every file would meet.
        return _read(reply, reply.iter_bytes())


def _from_host(url: httpx.URL, allowed: Collection[str]) -> bytes | str:
    try:
        return _get(url, allowed)
    except (httpx.TransportError, OSError) as error:
        cause = f"{url.host} can't be reached ({str(error) or type(error).__name__})."
        raise ImageUnavailableError(f"{cause} {_LATER}", 0, retry_after(error)) from error


def _get(url: httpx.URL, allowed: Collection[str]) -> bytes | str:
    """The image, or the address that the server redirects to."""
    if url.scheme not in ("http", "https") or not url.host:
        raise ImageError("The task has no image address that Label Studio could show.")

    # Connect to the very address that was checked, so that a second look-up can't change it.
    port = url.port or (443 if url.scheme == "https" else 80)
    trusted = not {url.host, f"{url.host}:{port}"}.isdisjoint(allowed)
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(url.host, port, type=socket.SOCK_STREAM)]
    if not trusted and not all(map(_is_public, addresses)):
        raise ImageError(
            f"The image is at a private address; add {url.host}:{port} to LANDLOOP_ALLOWED_HOSTS."
        )
    target = url if trusted else url.copy_with(host=min(addresses, key=lambda address: ":" in address))
    with (
        httpx.Client(verify=certificates(), timeout=20, trust_env=False) as client,
        client.stream(
            "GET",
            target,
            headers={"Host": url.netloc.decode(), "Accept-Encoding": "identity"},
            extensions={"sni_hostname": url.raw_host.decode()},
        ) as reply,
    ):
        if (pause := retry_after(reply)) is not None:
            cause = f"{url.host} is busy or in trouble (it answers {reply.status_code})."
            raise ImageUnavailableError(f"{cause} {_LATER}", reply.status_code, pause)
        if reply.is_error:
            raise ImageError(f"{url.host} answers {reply.status_code} for the image.")
        return _read(reply, reply.iter_raw())  # Undecoded, since a little gzip can unpack to gigabytes.


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):  # Mapped, NAT64 and 6to4 addresses carry an IPv4 one.
        last = ipaddress.IPv4Address(address.packed[-4:])
        address = last if address.packed[0] == 0 else address.sixtofour or address
    return address.is_global and not address.is_multicast


def _read(reply: httpx.Response, chunks: Iterable[bytes]) -> bytes | str:
    if reply.has_redirect_location:
        return reply.headers["location"]
    content, deadline = bytearray(), time.monotonic() + DEADLINE_SECONDS
    declared = int(reply.headers.get("content-length", 0))
    for chunk in chain([b""], chunks):
        content += chunk
        if max(declared, len(content)) > MAX_BYTES:
            raise ImageError(f"The image is larger than {MAX_BYTES // 2**20} MB.")
        if time.monotonic() > deadline:
            raise ImageError(f"The image took more than {DEADLINE_SECONDS} seconds to download.")
    return bytes(content)
