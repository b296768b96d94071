"""Stand-ins for what a server posts to: a webhook's receiver, and a collector of spans."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        post = Post(self.path, dict(self.headers), self.rfile.read(int(self.headers["content-length"])))
        self.server.posts.append(post)
        if (answer := self.server.answer(post)) is None:
            return
        status, headers = answer
        self.send_response(status)
        for name, value in {"Content-Length": "0", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def receiving():
    """Keeps each post in `posts`. `answer(post)` gives a status and headers, or None to hang up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.posts, server.answer = [], lambda post: (200, {})
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def spans_in(posts):
    exports = [ExportTraceServiceRequest.FromString(post.body) for post in posts if post.path == "/v1/traces"]
    return [
        span
        for export in exports
        for resource in export.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]
