"""Getting the image at a task's address, which anyone who can add a task may have chosen."""

import base64
import ipaddress
import re
import socket
import time
from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain
from ssl import SSLContext

import httpx

from landfit.errors import ImageError
from landfit.images import MAX_BYTES
from landloop.errors import StudioError
from landloop.studio.client import Studio

REDIRECTS = 5
DEADLINE_SECONDS = 60
_CLOUD = ("s3", "gs", "azure-blob")
_STUDIO_FILE = re.compile(
    r"/(data/upload/[^?#]+|data/local-files/?|storage-data/uploaded/?|tasks/\d+/(resolve|presign)/?)"
)


def download(studio: Studio, task: int, address: str, allowed: Collection[str]) -> bytes:
    """Label Studio's own files come from the configured Label Studio, and others without its token."""
    try:
        url = httpx.URL(address)
        if url.scheme in _CLOUD:
            url = httpx.URL(
                f"/tasks/{task}/resolve/",
                params={"fileuri": base64.urlsafe_b64encode(address.encode()).decode()},
            )
        for _ in range(REDIRECTS):
            found = _get(studio, url, allowed)
            if isinstance(found, bytes):
                return found
            url = url.join(found)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError) as error:
        raise ImageError(f"The image could not be downloaded ({error or type(error).__name__}).") from error
    except StudioError as error:
        if error.status in (0, 401, 502, 503, 504):  # The fault is not this image's.
            raise
        raise ImageError(f"Label Studio does not serve the image (it answers {error.status}).") from error
    raise ImageError("The image's address redirects too many times.")


def _get(studio: Studio, url: httpx.URL, allowed: Collection[str]) -> bytes | str:
    """The image, or the address that the server redirects to."""
    base = httpx.URL(studio.url)
    path = url.path.removeprefix(base.path.rstrip("/"))
    at_studio = (
        not url.host or url.netloc == base.netloc or path.startswith(("/data/upload/", "/data/local-files"))
    )
    if at_studio and _STUDIO_FILE.fullmatch(path) and ".." not in path.split("/"):
        with studio.stream("GET", url.raw_path.decode().removeprefix(base.path.rstrip("/"))) as reply:
            return _read(reply, reply.iter_bytes())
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
        httpx.Client(verify=_certificates(), timeout=20, trust_env=False) as client,
        client.stream(
            "GET",
            target,
            headers={"Host": url.netloc.decode(), "Accept-Encoding": "identity"},
            extensions={"sni_hostname": url.raw_host.decode()},
        ) as reply,
    ):
        if reply.is_error:
            raise ImageError(f"{url.host} answers {reply.status_code} for the image.")
        return _read(reply, reply.iter_raw())  # Undecoded, since a little gzip can unpack to gigabytes.


@cache
def _certificates() -> SSLContext:
    return httpx.create_ssl_context()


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
