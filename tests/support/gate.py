"""Stands between the backend and Label Studio, which it can make seem down, forgetful or unwilling."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

_PASSED_ON = ("Authorization", "Content-Type")


class Gate(ThreadingHTTPServer):
    down = False
    """Every connection is closed with no answer."""
    refusal = 0
    """The status with which new annotations are refused."""
    loses_reply = False
    """The next new annotation gets through, and its reply does not."""

    def __init__(self, studio_url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.studio = httpx.Client(base_url=studio_url, trust_env=False, timeout=100)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        gate, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        annotating = self.command == "POST" and self.path.endswith("/annotations/")
        if gate.down:
            return
        if annotating and gate.refusal:
            reply = httpx.Response(gate.refusal, json={"detail": "Not today."})
        else:
            headers = {name: self.headers[name] for name in _PASSED_ON if name in self.headers}
            reply = gate.studio.request(self.command, self.path, content=body, headers=headers)
        if annotating and gate.loses_reply:
            gate.loses_reply = False
            return
        with suppress(OSError):
            self.send_response(reply.status_code)
            self.send_header("Content-Type", reply.headers.get("Content-Type", "text/plain"))
            self.end_headers()
            self.wfile.write(reply.content)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def gate_to(studio_url):
    with Gate(studio_url) as gate:
        threading.Thread(target=gate.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield gate
        finally:
            gate.shutdown()
