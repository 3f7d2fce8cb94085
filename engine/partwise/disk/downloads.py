"""Fetching CUB-200-2011 into the user's data folder: resumable, checked, and never left half unpacked."""

import hashlib
import http.client
import shutil
import ssl
import tarfile
import threading
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path

import filelock
import truststore

from partwise.disk.files import patiently
from partwise.disk.folders import user_folder
from partwise.errors import PartwiseError

Progress = Callable[[str, int, int | None], None]  # the stage, its bytes so far, and in all if that is known

TITLE, SIZE = "CUB-200-2011", "1.2 GB"
URL = "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz"
MD5 = "97eceeb196236b17998738112f37df78"
TERMS = "Its images are for non-commercial research and education."

_TIMEOUT_SECONDS = 60
_MAX_FRUITLESS = 3  # attempts in a row that got no further


def downloaded() -> Path | None:
    """The folder that holds the data set, once it is whole."""
    folder = _folder()
    return folder if folder.is_dir() and any(folder.iterdir()) else None


def download(progress: Progress, mirror: str | None = None) -> Path:
    folder = _folder()
    part = folder.with_suffix(".part")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.with_suffix(".lock"), blocking=False):
            if not downloaded():
                _fetch(mirror or URL, part, progress)
                _unpack(part, folder, progress)
                part.unlink()
    except filelock.Timeout as error:
        raise PartwiseError(f"Another Partwise is already downloading into {folder}.") from error
    except OSError as error:
        cause = error.strerror or error
        raise PartwiseError(f"{folder.parent} cannot be written ({cause}). What has been fetched is kept.") from error
    return folder


class BackgroundDownload:
    """`download` on a thread, for a page to start, follow and cancel."""

    def __init__(self) -> None:
        self.error = ""
        self.progress: tuple[str, int, int | None] = ("Connecting", 0, None)
        self._thread: threading.Thread | None = None
        self._cancelled, self._starting = threading.Event(), threading.Lock()

    @property
    def is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive() and not self._cancelled.is_set()

    def start(self) -> None:
        with self._starting:
            if not self.is_running:
                self.error, self.progress, self._cancelled = "", ("Connecting", 0, None), threading.Event()
                self._thread = threading.Thread(target=self._run, args=[self._thread, self._cancelled], daemon=True)
                self._thread.start()

    def cancel(self) -> None:
        """What has been fetched is kept."""
        self._cancelled.set()

    def _run(self, earlier: threading.Thread | None, cancelled: threading.Event) -> None:
        def report(stage: str, done: int, total: int | None) -> None:
            if cancelled.is_set():
                raise PartwiseError("Cancelled.")
            self.progress = stage, done, total

        if earlier:
            earlier.join()  # though cancelled, it may still be waiting for the network
        try:
            download(report)
        except PartwiseError as error:
            if not cancelled.is_set():
                self.error = str(error)


def _folder() -> Path:
    return user_folder() / "data" / "cub"


def _fetch(url: str, part: Path, progress: Progress) -> None:
    part.touch()
    if _md5(part) == MD5:
        return
    furthest, fruitless = part.stat().st_size, 0
    while cause := _attempt(url, part, progress):
        length = part.stat().st_size
        furthest, fruitless = max(furthest, length), 0 if length > furthest else fruitless + 1
        if fruitless >= _MAX_FRUITLESS:
            raise PartwiseError(f"{url} could not be fetched ({cause}). Try again to go on from here.")
    if _md5(part) != MD5:
        part.unlink()
        raise PartwiseError(f"What arrived is not {TITLE}: its checksum differs. It was deleted; try again.")


def _attempt(url: str, part: Path, progress: Progress) -> str | None:
    """Add what is missing to `part`. Returns what went wrong on the network, if anything."""
    done = part.stat().st_size
    headers = {"User-Agent": "partwise"} | ({"Range": f"bytes={done}-"} if done else {})
    certificates = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the system's; python.org's Mac build has none
    try:
        request = urllib.request.Request(url, headers=headers)
        response = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS, context=certificates)
    except urllib.error.HTTPError as error:
        return None if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE else str(error)
    except (OSError, ValueError, http.client.HTTPException) as error:
        return str(getattr(error, "reason", error))
    if response.status != http.HTTPStatus.PARTIAL_CONTENT:  # this server starts again
        done = 0
    announced = response.headers.get("Content-Length", "")
    total = done + int(announced) if announced.isdecimal() else None
    with response, part.open("ab" if done else "wb") as file:
        while True:
            progress("Fetching", done, total)
            try:
                chunk = response.read(1 << 16)
            except (OSError, http.client.HTTPException) as error:
                return str(error)
            if not chunk:
                return "the connection broke off" if total and done < total else None
            done += file.write(chunk)


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _unpack(part: Path, folder: Path, progress: Progress) -> None:
    draft, size = folder.with_suffix(".unpacking"), part.stat().st_size
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with part.open("rb") as file, tarfile.open(fileobj=file) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            for member in archive:
                progress("Unpacking", file.tell(), size)
                archive.extract(member, draft, set_attrs=False)
        if folder.is_dir():
            folder.rmdir()  # emptied by hand
        patiently(lambda: draft.rename(folder))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
