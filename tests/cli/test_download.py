"""`partwise download`, against a small server of the test's own."""

import errno
import hashlib
import io
import json
import os
import random
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import filelock
import pytest

from partwise.cli import main
from partwise.disk import downloads

FILES = {"CUB_200_2011/images/a.jpg": random.Random(0).randbytes(300_000), "attributes.txt": b"1 has_bill\n"}


def packed():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, contents in FILES.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(contents)
            archive.addfile(entry, io.BytesIO(contents))
    return file.getvalue()


ARCHIVE = packed()


class Mirror(BaseHTTPRequestHandler):
    """Redirects, as the real one does. `server.lengths` cuts the next answers short."""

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
        self.wfile.write(mirror.body[start:][: mirror.lengths.pop(0) if mirror.lengths else None])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.body, server.resumes, server.lengths, server.starts = ARCHIVE, True, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        own = downloads.ARCHIVES["cub"]._replace(url=f"{server.url}/cub.tgz", md5=hashlib.md5(ARCHIVE).hexdigest())
        monkeypatch.setitem(downloads.ARCHIVES, "cub", own)
        monkeypatch.setenv("PARTWISE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def download(*options):
    return main(["download", "cub", *options])


def unpacked():
    folder = downloads.downloaded("cub")
    return folder and {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def test_it_is_fetched_once_and_leaves_only_the_data(mirror, tmp_path, capsys):
    assert download() == download() == 0
    assert (unpacked(), mirror.starts) == (FILES, [0])
    assert {path.name for path in (tmp_path / "data").iterdir()} <= {"cub", "cub.lock"}
    assert str(tmp_path / "data" / "cub") in capsys.readouterr().out


def test_a_broken_connection_goes_on_where_it_stopped(mirror):
    mirror.lengths = [50_000] * 5
    assert download() == 0
    assert (unpacked(), mirror.starts) == (FILES, list(range(0, 300_000, 50_000)))


@pytest.mark.parametrize(("resumes", "start"), [(True, 100_000), (False, 0)])
def test_a_second_command_finishes_what_the_first_could_not(mirror, resumes, start, capsys):
    mirror.lengths = [100_000, 0, 0, 0]
    assert (download(), unpacked()) == (1, None)
    assert "again to go on" in capsys.readouterr().err
    mirror.resumes = resumes
    assert (download(), unpacked(), mirror.starts[-1]) == (0, FILES, start)


@pytest.mark.parametrize("left", [b"", bytes(len(ARCHIVE))], ids=["nothing", "a spoilt copy"])
def test_wrong_bytes_are_never_unpacked_or_built_upon(mirror, left, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "cub.part").write_bytes(left)
    mirror.body = b"<html>Please sign in</html>"
    assert (download(), unpacked()) == (1, None)
    assert "checksum" in capsys.readouterr().err
    mirror.body = ARCHIVE
    assert (download(), unpacked()) == (0, FILES)


def test_a_wrong_address_is_named(mirror, capsys):
    assert download("--url", f"{mirror.url}/moved") == download("--url", "cub.tgz") == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "404" in first and "cub.tgz could not be fetched" in second


def test_a_full_disk_is_named_and_costs_no_second_download(mirror, tmp_path, capsys):
    def half_written(_, entry, path):
        Path(path).touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tarfile.TarFile, "makefile", half_written)
        assert (download(), unpacked()) == (1, None)
    assert f"{tmp_path / 'data'} cannot be written (No space left" in capsys.readouterr().err
    assert (download(), unpacked(), mirror.starts) == (0, FILES, [0])


def test_two_commands_do_not_write_into_one_file(tmp_path, capsys):
    with filelock.FileLock(tmp_path / "data" / "cub.lock"):
        assert download() == 1
    assert "already downloading" in capsys.readouterr().err


def test_the_dashboard_finds_it_unless_given_other_data(tmp_path, monkeypatch):
    def data_of(*options):
        with pytest.raises(SystemExit) as started:
            main(["dashboard", *options])
        return json.loads(started.value.code["PARTWISE_DASHBOARD"])["data"]

    def start(program, command, environment):
        raise SystemExit(environment)

    monkeypatch.setattr(os, "execve", start)
    assert data_of() is None
    download()
    assert (data_of(), data_of("--data", str(tmp_path))) == (str(tmp_path / "data" / "cub"), str(tmp_path))
