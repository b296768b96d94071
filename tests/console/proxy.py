"""A proxy on loopback that ends TLS, and says so in X-Forwarded-Proto."""

import ssl
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from werkzeug.serving import make_ssl_devcert


@contextmanager
def https_proxy(port, folder):
    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            upstream = HTTPConnection("127.0.0.1", port)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path, body, {**self.headers, "X-Forwarded-Proto": "https"})
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())
            upstream.close()

        do_POST = do_GET

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*make_ssl_devcert(str(folder / "proxy"), host="127.0.0.1"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        # A browser opens spare connections, and drops them halfway through the handshake.
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
