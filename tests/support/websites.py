"""Small web servers on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def website(pages, port=0):
    """Serves `pages`, which maps paths to content or to a redirect's address. It keeps `.requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.path, dict(self.headers)))
            page = pages.get(urlsplit(self.path).path)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            self.send_header("Location", page if isinstance(page, str) else "")
            content = page if isinstance(page, bytes) else b""
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.pages, server.requests, server.host = pages, [], f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
