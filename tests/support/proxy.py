"""A real relay in front of a test's server: a bare port forward, or with a header, a proxy."""

import contextlib
import re
import select
import socket
import threading
from collections.abc import Iterator
from socketserver import BaseRequestHandler, ThreadingTCPServer

from support.server import Server

REQUEST_LINE = re.compile(rb"\A[A-Z]+ \S+ HTTP/1\.1\r\n")  # a browser sends a request's head in one piece


@contextlib.contextmanager
def relay(server: Server, header: bytes = b"") -> Iterator[str]:
    """Its address. The header is added to every request, a WebSocket's too."""

    class Connection(BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", server.port)) as upstream:
                while data := (source := select.select([self.request, upstream], [], [])[0][0]).recv(65536):
                    if source is upstream:
                        self.request.sendall(data)
                    else:
                        upstream.sendall(REQUEST_LINE.sub(lambda line: line[0] + header, data))

    with ThreadingTCPServer(("127.0.0.1", 0), Connection) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.url.replace(f":{server.port}", f":{listener.server_address[1]}")
        finally:
            listener.shutdown()
