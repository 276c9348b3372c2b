"""Where a task's image address can lead. Every server here is one that the test starts on loopback."""

import gzip
import socket
import struct
import subprocess
import sys
import threading
import zlib
from contextlib import contextmanager, suppress

import pytest

from landfit.errors import ImageError
from landloop.studio.client import Studio
from landloop.studio.downloads import _is_public, download
from landloop.studio.names import file_name
from support.websites import website

TOKEN = "the-token"


@pytest.fixture
def sites():
    """Label Studio, a host that the operator has allowed, and a private one."""
    with website({"/data/upload/1/a.jpg": b"ours"}) as studio, website({"/a.jpg": b"theirs"}) as allowed:
        with website({"/a.jpg": b"private", "/data/upload/1/a.jpg": b"private"}) as private:
            studio.get = lambda address: download(Studio(studio.url, TOKEN), 1, address, {allowed.host})
            yield studio, allowed, private
        assert not private.requests
        assert not any(TOKEN in str(request) for request in allowed.requests)


def test_a_private_host_is_refused_however_it_is_spelled_or_reached(sites):
    studio, allowed, private = sites
    port = private.server_port
    hosts = ("127.0.0.1", "localhost", "127.1", "2130706433", "0x7f000001", "[::ffff:127.0.0.1]")
    addresses = [f"http://{host}:{port}/a.jpg" for host in hosts]
    addresses.append(f"http://{allowed.host}@{private.host}/a.jpg")
    allowed.pages |= {"/away": addresses[0], "/twice": "/away", "/schemeless": f"//{private.host}/a.jpg"}
    studio.pages["/tasks/1/resolve/"] = addresses[0]
    addresses += [f"{allowed.url}/{page}" for page in ("away", "twice", "schemeless")] + ["s3://bucket/a.jpg"]
    for address in addresses:
        with pytest.raises(ImageError, match="private address"):
            studio.get(address)


@pytest.mark.parametrize(
    "address",
    ["10.0.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1", "fd00::1", "64:ff9b::a00:1", "2002:a00:1::"],
)
def test_these_are_not_public(address):
    assert not _is_public(address)


def test_these_are_public():
    assert all(map(_is_public, ["1.2.3.4", "64:ff9b::102:304", "2a00::1"]))


def test_no_address_reads_a_file_or_another_route_of_label_studio(sites, tmp_path):
    studio, allowed, _ = sites
    (secret := tmp_path / "a.jpg").write_bytes(b"secret")
    allowed.pages |= {"/file": secret.as_uri(), "/api": f"{studio.url}/api/users/", "/loop": "/loop"}
    climbing = [f"/data/upload/{up}/{up}/api/users/" for up in ("..", "%2e%2e")]
    others = [str(secret), secret.as_uri(), "../a.jpg", "/api/users/", f"{studio.url}/api/users/"]
    malformed = ["", "http://[", "http://", "\0", f"{allowed.url}{'9' * 30}/a.jpg"]
    for address in [
        *climbing,
        *others,
        *malformed,
        *(allowed.url + page for page in ("/file", "/api", "/loop")),
    ]:
        with pytest.raises(ImageError):
            studio.get(address)
        assert isinstance(file_name(address), str)
    assert not studio.requests


def test_the_token_goes_to_label_studio_alone(sites):
    studio, allowed, private = sites
    studio.pages["/tasks/1/resolve/"] = f"{allowed.url}/a.jpg"
    assert studio.get("s3://bucket/a.jpg") == studio.get(f"{allowed.url}/a.jpg") == b"theirs"
    assert studio.get(f"{private.url}/data/upload/1/a.jpg") == studio.get("/data/upload/1/a.jpg") == b"ours"
    assert all(headers["Authorization"] == f"Token {TOKEN}" for _, headers in studio.requests)


@contextmanager
def raw_server(headers, body, *, endless=False):
    def answer():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(f"HTTP/1.1 200 OK\r\n{headers}Connection: close\r\n\r\n".encode() + body)
            while endless:
                connection.sendall(body)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def huge_png():
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(2**20))) + chunk(b"IEND")


def gzip_bomb():
    packer = zlib.compressobj(1, wbits=31)
    return gzip.compress(b"".join(packer.compress(bytes(2**20)) for _ in range(200)) + packer.flush())


CAPPED = """
import sys, psutil
from landfit.errors import ImageError
from landfit.images import load_image
from landloop.studio.client import Studio
from landloop.studio.downloads import download
host, room = sys.argv[1], int(sys.argv[2]) * 2**20
psutil.Process().rlimit(psutil.RLIMIT_AS, (psutil.Process().memory_info().vms + room,) * 2)
try:
    load_image(download(Studio(f"http://{host}", "token"), 1, f"http://{host}/a.png", {host}))
except ImageError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("headers", "body", "endless", "megabytes", "sentence"),
    [
        (f"Content-Length: {2**40}\r\n", lambda: b"x", False, 100, "larger than 512 MB"),
        ("", lambda: bytes(2**20), True, 800, "larger than 512 MB"),
        ("", huge_png, False, 100, "more than 200,000,000 pixels"),
        ("Content-Encoding: gzip, gzip\r\n", gzip_bomb, False, 100, "damaged"),
    ],
    ids=["declared", "endless", "pixels", "gzip"],
)
def test_an_image_past_a_limit_is_refused_under_a_memory_cap(headers, body, endless, megabytes, sentence):
    with raw_server(headers, body(), endless=endless) as host:
        done = subprocess.run(
            [sys.executable, "-c", CAPPED, host, str(megabytes)], capture_output=True, text=True
        )
    assert sentence in done.stdout, done.stderr
