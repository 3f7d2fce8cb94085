"""A small server that stands in for the home of CUB, so that no test asks the real one."""

import contextlib
import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def packed(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, contents in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return file.getvalue()


class Mirror(BaseHTTPRequestHandler):
    """Redirects, as the real one does. `server.lengths` cuts the next answers short.

    While `server.flowing` is clear, an answer stops half way.
    """

    def do_GET(self):
        mirror = self.server
        if self.path == "/cub.tgz":
            self.send_response(302)
            self.send_header("Location", "/store")
            return self.end_headers()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if mirror.resumes else 0
        mirror.starts.append(start)
        if self.path != "/store" or start >= len(mirror.body):
            return self.send_error(416 if self.path == "/store" else 404)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(mirror.body) - start))
        self.end_headers()
        answer = mirror.body[start:][: mirror.lengths.pop(0) if mirror.lengths else None]
        with contextlib.suppress(ConnectionError):
            self.wfile.write(answer[: len(answer) // 2])
            mirror.flowing.wait()
            self.wfile.write(answer[len(answer) // 2 :])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(body):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.body, server.resumes, server.lengths, server.starts = body, True, [], []
        server.url, server.md5 = f"http://127.0.0.1:{server.server_port}", hashlib.md5(body).hexdigest()
        server.flowing = threading.Event()
        server.flowing.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.flowing.set()
        server.shutdown()
